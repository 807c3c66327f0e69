"""`index` and `embed` on a real Dask scheduler, with two worker processes."""

import subprocess
import sys

import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest
from samples import MINILM, topic_lines, write_files
from scipy.sparse import load_npz
from servers import HOST, dask_cluster, eventually, free_ports
from serving import write_film, write_library
from stores import rows_of

import polyvec
from polyvec.store import scattering

pytestmark = pytest.mark.large


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("workers")) as (address, _):
        yield address


def many_notes(folder, count):
    return write_files(folder, {f"{n:04}.txt": f"Note number {n} is about {n * n}." for n in range(count)})


def test_workers_give_the_rows_of_a_single_process(scheduler, tmp_path, tiny_siglip, command, monkeypatch):
    monkeypatch.setattr(scattering, "LARGE", 1000)
    folder = write_files(write_library(tmp_path / "library"), {"broken.pdf": "%PDF", "odd.xyz": "?"})
    write_film(folder / "film.mp4")
    one = command("index", folder, "--image-model", tiny_siglip, "--store", "one", "--json")
    options = "--image-model", tiny_siglip, "--store", "many", "--scheduler", scheduler, "--json"
    assert command("index", folder, *options) == one
    assert rows_of("many") == rows_of("one")
    stores = [polyvec.Store(name) for name in ("one", "many")]
    assert stores[0].snapshot().records() == stores[1].snapshot().records()
    assert stores[1].search("volcano")[0].path == stores[0].search("volcano")[0].path


def test_workers_embed_in_order(scheduler, tmp_path, tiny_siglip, command):
    write_files(tmp_path, {"lines.txt": "\n".join(map(" ".join, topic_lines(6000, 2))), "films/bad.mp4": "x"})
    write_film(tmp_path / "films/a.mp4")
    command("train", "tfidf", "lines.txt", "-o", "counts")
    video = "--level", "frame", "--image-model", tiny_siglip, "--audio-model", "none"
    for name, more in {"one": (), "many": ("--scheduler", scheduler)}.items():
        command("embed", "lines.txt", "--model", MINILM, "-o", f"{name}.npy", *more)
        command("embed", "lines.txt", "--model", "counts", "-o", f"{name}.npz", *more)
        command("embed", "films", *video, "-o", f"{name}.parquet", *more)
    np.testing.assert_allclose(np.load("many.npy"), np.load("one.npy"), atol=0.005)
    assert not (load_npz("many.npz") != load_npz("one.npz")).nnz
    one, many = (pq.read_table(f"{name}.parquet") for name in ("one", "many"))
    assert many.drop(["picture"]) == one.drop(["picture"])
    np.testing.assert_allclose(*(own["picture"].drop_null().to_pylist() for own in (one, many)), atol=0.005)


def test_a_worker_that_cannot_see_a_file_loses_none_of_its_rows(scheduler, store, tmp_path, monkeypatch):
    notes = many_notes(tmp_path / "notes", 2)
    store.index(notes)
    before = rows_of(store.path)
    (notes / "0001.txt").write_text("Changed.")

    def as_if_still_here(record):
        return True

    def vanish(records, *others):
        (notes / "0001.txt").unlink()
        return scattering.scattered(records, *others)

    monkeypatch.setattr(scattering, "is_unchanged", as_if_still_here)  # in this process only
    monkeypatch.setattr("polyvec.store.indexing.scattered", vanish)
    with pytest.raises(polyvec.PolyvecError, match=r"A worker does not see .*0001\.txt"):
        store.index(notes, scheduler=scheduler)
    assert rows_of(store.path) == before


def test_a_killed_worker_loses_nothing(tmp_path):
    notes, killed = many_notes(tmp_path / "notes", 4000), []
    polyvec.Store("one").index(notes)
    with dask_cluster(tmp_path) as (address, workers):

        def kill_one(done, total):
            if 0 < done < total and not killed:
                workers[0].kill()
                killed.append(done)

        assert polyvec.Store("many").index(notes, scheduler=address, progress=kill_one).encoded == 4000
    assert killed
    assert rows_of("many") == rows_of("one")


def test_a_local_cluster_listens_on_loopback_only_and_ends_with_its_command(notes):
    polyvec.Store("one").index(notes)
    command = [sys.executable, "-m", "polyvec", "index", notes, "--store", "many", "--scheduler", "local"]
    hosts, family = set(), set()
    with psutil.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:

        def has_ended():
            family.update(process.children(recursive=True))
            pids = {process.pid, *(own.pid for own in family)}
            found = (own for own in psutil.net_connections() if own.pid in pids)
            hosts.update(end.ip for own in found for end in (own.laddr, own.raddr) if end)
            return process.poll() is not None

        eventually(has_ended)
        assert (process.returncode, process.stderr.read()) == (0, b"")
    assert hosts == {HOST}
    assert len(family) >= 2
    eventually(lambda: not any(own.is_running() and own.status() != "zombie" for own in family))
    assert rows_of("many") == rows_of("one")


def test_a_scheduler_that_does_not_answer_is_named(notes, command):
    import dask

    address = f"tcp://{HOST}:{free_ports(1)[0]}"
    with dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        told = command("index", notes, "--scheduler", address, status=1)
    assert f"Cannot reach a Dask scheduler at {address}" in told
