"""Sources and stores at s3:// addresses, on a real server."""

import secrets
from pathlib import Path

import httpx2 as httpx
import numpy as np
import pytest
from samples import MINILM, NOTES, write_files
from servers import dask_cluster, s3_server
from serving import serving, write_film, write_library
from stores import rows_of

import polyvec
from polyvec.core.places import located
from polyvec.store import lock
from polyvec.store.labels import Label, LabelBook

pytestmark = pytest.mark.large


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")) as variables:
        yield variables


@pytest.fixture
def bucket(server, monkeypatch):
    for name, value in server.items():
        monkeypatch.setenv(name, value)
    return f"s3://tests/{secrets.token_hex(4)} é"


def upload(folder, address):
    for path in filter(Path.is_file, folder.rglob("*")):
        (located(address) / path.relative_to(folder)).put(path.read_bytes())
    return address


def test_a_bucket_gives_the_rows_of_the_same_folder(bucket, tmp_path, tiny_siglip, command):
    folder = write_library(tmp_path / "library")
    write_files(folder, {"sub/it's 100% #1 + ü?.TXT": "Odd names work.", ".hidden/a.txt": "no", "b.jpg": "x"})
    write_film(folder / "film.mp4")
    source, address = upload(folder, f"{bucket}/files"), f"{bucket}/files/store"
    [here] = command("index", folder, "--image-model", tiny_siglip, "--store", "here", "--json")
    [there] = command("index", source, "--image-model", tiny_siglip, "--store", address, "--json")
    assert there["encoded"] == here["encoded"] > 10
    assert list(there["skipped"]) == [f"{source}/b.jpg"]
    assert rows_of(address, source) == rows_of("here", folder)

    assert command("index", "--store", address, "--json")[0]["unchanged"] == here["encoded"] + 1  # a copy
    [hit] = command("search", "odd names", "--under", f"{source}/sub", "--store", address, "--json")
    assert hit["path"] == f"{source}/sub/it's 100% #1 + ü?.TXT"
    like = command("search", "--like", f"{source}/rocket.tif", "--store", address, "--json")
    assert like[0]["path"] == f"{source}/rocket.tif"
    assert source in command("status", "--store", address)
    assert "copy of bread.txt" in command("duplicates", "--store", address)
    assert not Path("s3:").exists()

    with serving("--store", address) as (page, _), httpx.Client(base_url=page, timeout=120) as client:
        key = polyvec.Store(address).search(like=f"{source}/rocket.tif")[0].key
        assert client.get(f"/api/items/{key}/picture").content[:2] == b"\xff\xd8"
        assert client.get(f"/api/items/{key}/file").content == (folder / "rocket.tif").read_bytes()


def test_changes_in_a_bucket_are_followed(bucket, notes):
    source, store = upload(notes, f"{bucket}/notes"), polyvec.Store(f"{bucket}/store")
    upload(notes, f"{bucket}/notes and more")
    located(f"{source}/code.txt").put(b"The code is A1.")
    store.index(source)
    located(f"{source}/code.txt").put(b"The code is B2.")  # of the same size, and often the same second
    located(f"{source}/bread.txt").unlink()
    located(f"{source}/moved/bread.txt").put(NOTES["bread.txt"].encode())
    summary = store.index()
    assert (summary.encoded, summary.reused, summary.unchanged) == (1, 1, len(NOTES) - 1)
    assert store.search("code")[0].text == "The code is B2."
    assert len([*(store.path / "items.lance/_versions").iterdir()]) <= 2  # one, and Lance's hint


def test_wrong_keys_lose_nothing_and_other_roots_need_none(bucket, notes, monkeypatch, command):
    command("index", upload(notes, bucket))
    before = rows_of(".polyvec")
    assert "There is no file or folder s3://tests/absent" in command("index", "s3://tests/absent", status=1)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert "check the address, the keys" in command("index", status=1)
    assert "check the address, the keys" in command("status", "--store", bucket, status=1)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert "needs AWS_ACCESS_KEY_ID" in command("index", "--prune", status=1)
    assert rows_of(".polyvec") == before
    assert command("index", notes, "--json")[0]["reused"] == len(NOTES)
    assert len(rows_of(".polyvec")) == 2 * len(before)


def test_a_store_needs_a_prefix_of_its_own_and_outputs_a_disk(bucket, notes, command):
    assert "is not a store" in command("index", notes, "--store", upload(notes, bucket), status=1)
    assert "on this machine" in command("embed", notes, "-o", f"{bucket}/out.npy", status=2)


def test_one_writer_at_a_time_and_a_dead_one_is_replaced(bucket, notes, monkeypatch):
    monkeypatch.setattr(lock, "RENEWAL", 0.1)
    store = polyvec.Store(bucket)
    with lock.writing(store.path), pytest.raises(polyvec.PolyvecError, match="Another `polyvec index`"):
        store.index(notes)

    monkeypatch.setattr(lock, "EXPIRY", 0.5)
    monkeypatch.setattr(lock.Lease, "_keep", lambda _: None)  # as on a laptop that has gone to sleep
    with lock.writing(store.path) as check:
        assert store.index(notes).encoded == len(NOTES)
        with pytest.raises(polyvec.PolyvecError, match="another took over"):
            check()


def test_labels_are_kept_in_the_bucket(bucket):
    labels = [Label(str(number), None, {}, "007") for number in range(2)]
    for label in labels:
        LabelBook(located(bucket)).write([label])
    assert LabelBook(located(bucket)).read() == labels


def test_embed_and_workers_read_from_a_bucket(bucket, notes, tmp_path, command):
    source = upload(write_files(notes, {"list/t.csv": "file\n../bread.txt\n"}), bucket)
    command("embed", notes, "--model", MINILM, "-o", "here.npy")
    command("index", notes, "--store", "here")
    command("embed", f"{source}/list/t.csv", "--file-column", "file", "--model", MINILM, "-o", "listed.npy")
    with dask_cluster(tmp_path) as (address, _):
        command("embed", source, "--model", MINILM, "-o", "there.npy", "--scheduler", address)
        command("index", source, "--store", f"{bucket}/store", "--scheduler", address)
    np.testing.assert_allclose(np.load("there.npy"), np.load("here.npy"), atol=0.005)
    np.testing.assert_allclose(np.load("listed.npy")[0], np.load("here.npy")[0], atol=0.005)
    assert rows_of(f"{bucket}/store", source) == rows_of("here", notes)
