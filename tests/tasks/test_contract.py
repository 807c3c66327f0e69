"""What every task in the catalogue promises. A new one needs its data here, and a model in tests/saved."""

import json
import pickle
from pathlib import Path

import language_samples as language
import numpy as np
import pytest
from picture_samples import write_scenes
from samples import write_files
from saved_samples import SAVED, answers, inputs_for, opened, unpacked
from sklearn.base import clone

from polyvec import PolyvecError
from polyvec.core.catalogue import TRAINED
from polyvec.core.errors import NotTrained, UsageError

TASKS = [kind for kind, method in TRAINED.items() if method.place.startswith("tasks.")]
MAKERS = ["gan"]  # these take no input, so they have `generate` in the place of `predict`
FIXTURES = max(SAVED.glob("format-*"))
QUICK = {"epochs": 1, "backbone": "resnet18", "precision": "float32", "device": "cpu"}
DATA = {
    "classifier": "labelled.csv",
    "tagger": "toy.conllu",
    "parser": "toy.conllu",
    "grammar": "toy.mrg",
    "translator": "pairs.csv",
    "language-model": "texts.txt",
    "captioner": "captions.csv",
    "detector": "two/instances.json",
    "segmenter": "two",
    "gan": "ten/images",
}

every_task = pytest.mark.parametrize("kind", TASKS)
those_with_inputs = pytest.mark.parametrize("kind", [own for own in TASKS if own not in MAKERS])


def near(answer):
    if isinstance(answer, dict):
        return {name: near(own) for name, own in answer.items()}
    if isinstance(answer, list):
        return list(map(near, answer))
    return pytest.approx(answer, rel=1e-3, abs=1e-3) if isinstance(answer, float) else answer


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, pairs = tmp_path_factory.mktemp("tasks"), list(language.pairs(24))
    write_scenes(folder / "two", 2)
    write_scenes(folder / "ten", 10)
    for kind in TASKS:
        unpacked(FIXTURES, kind, folder)
    files = {
        "labelled.csv": "text,label\n"
        + "".join(f"{own},{'dog' if 'dog' in own else 'other'}\n" for own, _ in pairs),
        "toy.conllu": language.treebank(24),
        "toy.mrg": "".join(f"(S (NP (DT The) (NN {own})) (VBZ likes) (. .))\n" for own in language.NOUNS),
        "pairs.csv": "source,target\n" + "".join(f"{one},{other}\n" for one, other in pairs),
        "texts.txt": "".join(f"{own}\n" for own, _ in pairs),
        "captions.csv": "file,text\n" + "".join(f"two/images/s{at}.png,A disc on grey.\n" for at in (0, 1)),
    }
    return write_files(folder, files)


@pytest.fixture(scope="module")
def models(folder):
    return {kind: opened(folder / kind) for kind in TASKS}


@pytest.fixture
def model(kind, models):
    return models[kind]


@pytest.fixture
def data(kind, folder):
    return folder / DATA[kind]


@pytest.fixture
def inputs(model):
    return inputs_for(model, FIXTURES)


@every_task
def test_what_is_learned_survives_saving_pickling_and_a_failed_fit(model, data, inputs, monkeypatch):
    monkeypatch.setattr("polyvec.core.charts.draw_curves", lambda *_: None)  # it takes most of the time
    new, reports = clone(model), []
    new.set_params(**{name: own for name, own in QUICK.items() if name in new.get_params()})
    settings = new.get_params()
    assert new.fit(data, save_to="m", progress=lambda *own: reports.append(own)) is new
    assert new.get_params() == settings
    assert all(0 <= done <= total for done, total, *_ in reports)
    summary = json.loads(json.dumps(new.summary(), allow_nan=False))
    assert 0 < summary["trained_on"] <= summary["read"]

    found = answers(new, inputs)
    with pytest.raises(PolyvecError, match="no file or folder"):
        new.fit(Path("absent"))
    for copy in (new, opened("m"), pickle.loads(pickle.dumps(new))):
        assert answers(copy, inputs) == found


@every_task
def test_a_clone_has_the_settings_and_says_that_it_is_not_trained(model, data, inputs, monkeypatch):
    monkeypatch.setattr("polyvec.encoders.load.load_any", lambda *_: pytest.fail("An encoder was loaded."))
    new = clone(model)
    assert new.get_params() == model.get_params()
    for use in (lambda: answers(new, inputs), lambda: new.evaluate(data), new.summary, lambda: new.save("m")):
        with pytest.raises(NotTrained, match="Call fit first"):
            use()
    assert not Path("m").exists()
    with pytest.raises(UsageError, match="no setting colour"):
        new.set_params(colour="red")


@those_with_inputs
def test_an_answer_does_not_depend_on_its_batch(model, inputs):
    alone = [answers(model, [own])[0] for own in inputs]
    assert answers(model, inputs[::-1] * 2) == near(alone[::-1] * 2)


@those_with_inputs
def test_predict_takes_any_iterable_and_reports_its_progress(model, inputs):
    reports = []
    assert len(model.predict(iter(inputs), progress=lambda *own: reports.append(own))) == len(inputs)
    assert reports[-1][0] == reports[-1][1]
    assert len(model.predict([])) == 0


@those_with_inputs
def test_wrong_inputs_are_refused(model, inputs):
    takes_text = isinstance(inputs[0], str)
    other_kind = [np.zeros((8, 8, 3), np.uint8), FIXTURES / "inputs/0.png"] if takes_text else ["A text."]
    wrong = ["not in a list", None, 42, {"a": 1}, [object()], Path("absent.csv"), [Path("absent.png")]]
    for given in (*wrong, *([own] for own in other_kind)):
        with pytest.raises(PolyvecError):
            model.predict(given)


@every_task
@pytest.mark.parametrize("verb", ["fit", "evaluate"])
def test_wrong_data_is_refused(model, verb):
    write_files(Path(), {"empty.csv": "", "empty.txt": ""})
    Path("empty").mkdir()
    files = map(Path, ("absent.csv", "empty.csv", "empty.txt", "empty"))
    for given in ("not a Path", None, 42, [], [object()], *files):
        with pytest.raises(PolyvecError):
            getattr(clone(model) if verb == "fit" else model, verb)(given)


@every_task
def test_evaluate_gives_plain_numbers_and_the_command_the_same(command, kind, model, data, folder):
    scores = json.loads(json.dumps(model.evaluate(data), allow_nan=False))
    line = "evaluate", folder / kind, data, "--precision", "float32", "--device", "cpu"
    assert command(*line, "--json") == [scores]
    assert any(isinstance(own, float) for own in scores.values())


@those_with_inputs
def test_the_predict_command_answers_each_file_or_says_why_not(command, kind, inputs, folder):
    ending = ".md" if isinstance(inputs[0], str) else ".png"
    good, bad = Path(f"in/a{ending}"), Path(f"in/b{ending}")
    write_files(
        Path(),
        {str(good): inputs[0] if ending == ".md" else inputs[0].read_bytes(), str(bad): bytes(range(256))},
    )
    answered, failed = command("predict", folder / kind, "in", "--json", "-o", "out.csv")
    assert (answered["input"], "error" in answered) == (str(good), False)
    assert (failed["input"], "error" in failed) == (str(bad), True)
    assert failed["error"] in Path("out.csv").read_text("utf-8-sig")
    said = command("predict", folder / kind, "in")
    assert f"Read 2 inputs.\nNo answer for 1 input:\n  {bad}: {failed['error']}\n" in said
    assert failed["error"] in command("predict", folder / kind, bad, status=1)
    assert "no file or folder" in command("predict", folder / kind, "absent", status=1)
