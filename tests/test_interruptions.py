"""A save that is killed, interrupted or out of room leaves a whole model, and no litter stays."""

import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from samples import labelled_texts, topic_texts

import polyvec
from polyvec import PolyvecError
from polyvec.core.model_folder import open_model
from polyvec.core.saving import replacing, write_text
from polyvec.core.sheets import write_sheet

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs fork and signals")


@pytest.mark.parametrize(
    ("model", "fault", "trials"),
    [
        ("toy", "kill", 50),
        ("toy", "interrupt", 30),
        ("toy", "full", 10),
        pytest.param("word2vec", "kill", 50, marks=pytest.mark.large),
        pytest.param("word2vec", "interrupt", 30, marks=pytest.mark.large),
    ],
)
@pytest.mark.parametrize("start", ["new", "old"])
def test_a_broken_save_leaves_a_whole_model(model, fault, trials, start):
    script = Path(__file__).with_name("broken_saves.py")
    outcomes = json.loads(subprocess.check_output([sys.executable, script, model, fault, start, str(trials)]))
    assert len(outcomes) == trials
    earlier = "old" if start == "old" else "none"
    assert {own["left"] for own in outcomes} == {earlier, "new"}
    for own in outcomes:
        assert own["is_mended"], own
        assert own["status"] == {"kill": -signal.SIGKILL, "interrupt": 130, "full": 1}[fault], own
        assert "Traceback" not in own["said"], own
        if fault == "full":
            assert "Free some space" in own["said"], own
            assert not own["litter"], own


def test_the_next_writer_removes_what_a_killed_one_left():
    killed = [replacing(Path("a.txt")) for _ in range(2)]
    for own in killed:
        own.__enter__().write_text("half")
    write_text(Path("a.txt"), "whole")
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"a.txt": "whole"}


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet", "a.jsonl"])
def test_a_full_disk_keeps_the_old_output_and_says_what_to_do(name):
    from broken_saves import little_room

    Path(name).write_text("old")
    with pytest.raises(PolyvecError, match=f"Cannot write {name}.*Free some space"), little_room(1000):
        write_sheet(Path(name), ["text"], [[own] for own in topic_texts(100)])
    assert {path.name: path.read_text() for path in Path().iterdir()} == {name: "old"}


def test_a_picture_never_shows_an_earlier_model(monkeypatch):
    def full_disk(*_, **__):
        raise OSError(errno.ENOSPC, "")

    model = polyvec.Classifier(encoder=["bow"]).fit(*labelled_texts(40))
    model.save("m")
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", full_disk)
    with pytest.raises(PolyvecError, match=r"confusion\.png: no space left"):
        model.save("m")
    assert sorted(os.listdir("m")) == ["model-2.safetensors", "polyvec-model.json"]


@pytest.mark.parametrize("step", [3, 12])
def test_ctrl_c_within_a_step_of_a_network_changes_nothing(step, monkeypatch):
    import torch

    def trained(folder):
        model = polyvec.Rotation(layers=1, size=8, epochs=3, batch_size=9, threads=1, precision="float32")
        model.fit(pictures, checkpoint="half", save_to=folder)
        return open_model(Path(folder))

    def interrupting(self, *arguments):
        steps.append(usual(self, *arguments))
        if len(steps) == step:
            signal.raise_signal(signal.SIGINT)

    pictures, steps = list(np.random.default_rng(0).integers(0, 255, (40, 8, 8, 3), np.uint8)), []
    monkeypatch.setattr("polyvec.core.charts.draw_curves", lambda *_: None)
    description, arrays = trained("whole")
    usual = torch.amp.GradScaler.update
    monkeypatch.setattr(torch.amp.GradScaler, "update", interrupting)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    try:
        with pytest.raises(KeyboardInterrupt):
            trained("resumed")
    finally:
        signal.signal(signal.SIGINT, before)
    resumed = trained("resumed")
    assert len(steps) == 12
    assert resumed[0] == description
    assert all(np.array_equal(resumed[1][name], own) for name, own in arrays.items())
    assert sorted(os.listdir()) == ["resumed", "whole"]
