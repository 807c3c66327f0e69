"""A download that fails says what to do, the next one works, and neither tells the hub about the user."""

import os
import socket
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
from huggingface_hub import constants
from mock_hub import CUT_OFF, HOST, Hub
from servers import free_ports

from polyvec.encoders.downloading import failed_download, locate

NAME, WEIGHTS = "someone/tiny", "model.safetensors"
EMBED = "embed", "private.txt", "--model", NAME, "-o", "a.npy"


def point_at(address, monkeypatch):
    """The hub's client has read its environment by now."""
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
    )
    monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", address)


@pytest.fixture
def hub(tiny_siglip, tmp_path, monkeypatch):
    def loopback_only(host, *arguments, look_up=socket.getaddrinfo, **options):
        assert host == HOST
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr("time.sleep", lambda _: None)  # between the client's own tries
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    Path("private.txt").write_text("a secret\n")
    files = {path.name: path.read_bytes() for path in tiny_siglip.iterdir()} | {"modeling.py": b"code"}
    huggingface_hub.close_session()
    with Hub(NAME, files) as server:
        point_at(server.address, monkeypatch)
        yield server
        server.shutdown()
    huggingface_hub.close_session()


@pytest.fixture
def fails(command):
    def check(advice):
        said = " ".join(command(*EMBED, status=1).split())
        assert f"Could not download the model {NAME}" in said
        assert advice in said
        assert not Path("a.npy").exists()

    return check


def check_next_try(hub):
    found = {path.name: path.read_bytes() for path in locate(NAME).folder.iterdir()}
    assert found == {name: own for name, own in hub.files.items() if name != "modeling.py"}


@pytest.mark.parametrize(
    ("fault", "faulty", "advice"),
    [
        (404, "", "Check its name"),
        (401, "", "hf auth login"),
        (401, "/resolve/", "hf auth login"),  # a gated model shows its list of files
        (403, "/resolve/", "Accept the terms"),
        (429, "", "error 429. Try again later"),
        (500, "", "error 500. Try again later"),
        (503, WEIGHTS, "error 503. Try again later"),
        (CUT_OFF, "/tree/", "Check the connection"),
        (CUT_OFF, "tokenizer.json", "Check the connection"),
        (CUT_OFF, WEIGHTS, "Check the connection"),
    ],
)
def test_a_fault_of_the_hub(hub, fails, fault, faulty, advice):
    hub.fault, hub.faulty = fault, faulty
    fails(advice)
    fails(advice)  # what did arrive is not taken for a whole model
    hub.fault = None
    check_next_try(hub)


def test_a_refused_connection(hub, fails, monkeypatch):
    point_at(f"http://{HOST}:{free_ports(1)[0]}", monkeypatch)
    fails("Check the connection")
    point_at(hub.address, monkeypatch)
    check_next_try(hub)


def test_offline_mode(hub, fails, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    fails("Unset HF_HUB_OFFLINE")
    assert not hub.requests
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    check_next_try(hub)


@pytest.mark.skipif(os.name == "nt", reason="needs a limit on the size of files")
def test_a_full_disk(hub, fails):
    from broken_saves import little_room

    with little_room(len(hub.files[WEIGHTS]) // 2):
        fails("Free some space")
    check_next_try(hub)


def test_a_full_disk_as_the_hubs_rust_client_reports_it():
    error = RuntimeError("Data processing error: No space left on device (os error 28)")
    assert "Free some space" in str(failed_download(NAME, error))


def test_a_cache_that_cannot_be_written(hub, fails):
    Path("cache").write_text("a file in its place")
    fails("set HF_HOME")
    Path("cache").unlink()
    check_next_try(hub)


def test_a_download_asks_for_the_model_once_and_tells_nothing(hub, command):
    assert f"Downloading {NAME}" in command(*EMBED)
    assert np.load("a.npy").shape == (1, 32)
    assert any(WEIGHTS in path for _, path, _ in hub.requests)
    for method, path, headers in hub.requests:
        assert method in ("GET", "HEAD")
        assert path.startswith((f"/api/models/{NAME}", f"/{NAME}/resolve/"))
        agent = {name.lower(): own for name, own in headers.items()}["user-agent"]
        assert {own.partition("/")[0] for own in agent.split("; ")} == {"unknown", "hf_hub", "python"}
    assert not any(own in str(hub.requests) for own in ("secret", "private", Path.cwd().name))
    assert not constants.HF_HUB_DISABLE_TELEMETRY  # the setting of the program that called us

    hub.requests.clear()
    assert "Downloading" not in command(*EMBED)
    assert not hub.requests
