"""Whatever ends a run of `index`, what it committed opens, and the next run finishes the job."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path

import lance
import pytest
from samples import topic_lines, topic_texts, write_files
from stores import rows_of

import polyvec
from polyvec.store import reading
from polyvec.store.versions import manifests_of

# The command, with a commit after every few files. It waits for a line, so that no moment falls in imports.
INDEX = """
import resource, sys, polyvec
from polyvec.cli import app
from polyvec.store import reading, store, writer
writer.COMMIT_SECONDS, reading.work = 0, lambda _: 1 / 8
polyvec.load(sys.argv[-1]).encode(["fruita"])
print(flush=True)
resource.setrlimit(resource.RLIMIT_FSIZE, [int(input())] * 2)
app.main()
"""
ROOM = 2**30


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Word vectors, which need no PyTorch."""
    polyvec.Word2Vec(dim=16, epochs=1).fit(topic_lines(200)).save(path := tmp_path_factory.mktemp("m") / "m")
    return path


class Job:
    """A store called `before`, a folder that has changed since, and the rows that one run ends with."""

    def __init__(self, model):
        texts, self.model = iter(topic_texts()), model
        self.folder = write_files(Path("files"), {f"{n}.txt": next(texts) for n in range(12)})
        write_files(self.folder, {"table.csv": "text\n" + "\n".join(next(texts) for _ in range(30))})
        self.index("before")
        write_files(self.folder, {f"{n}.txt": next(texts) for n in range(8, 30)})
        write_files(self.folder, {"table.csv": "text\n" + "\n".join(next(texts) for _ in range(40))})
        (self.folder / "0.txt").unlink()
        (self.folder / "1.txt").rename(self.folder / "moved.txt")
        self.index("after")
        self.old, self.new = rows_of("before"), rows_of("after")

    def index(self, store):
        return polyvec.Store(store).index(self.folder, text_model=self.model)

    def waiting(self, store, is_first=False):
        if not is_first:
            shutil.copytree("before", store)
        command = [sys.executable, "-c", INDEX, "index", self.folder, "--store", store, "--text-model"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([*command, self.model], text=True, **pipes)

    def check(self, store, is_first=False):
        """Every file has all its old rows or all its new ones, and a second run gives the usual result."""
        try:
            held = by_file(rows_of(store))
            polyvec.Store(store).search("fruita")
        except polyvec.PolyvecError:
            assert is_first
            held = {}
        old, new = by_file([] if is_first else self.old), by_file(self.new)
        assert all(rows in (old.get(path), new.get(path)) for path, rows in held.items())
        assert held.keys() >= old.keys() & new.keys()
        self.index(store)
        assert rows_of(store) == self.new
        assert found_in(store) == found_in("after")
        assert sorted(os.listdir(store)) == sorted(os.listdir("after"))
        return held not in (old, new)


@pytest.fixture
def job(model):
    return Job(model)


def by_file(rows):
    return {path: list(own) for path, own in groupby(rows, lambda row: row["path"])}


def found_in(store):
    return {(hit.path, hit.row) for hit in polyvec.Store(store).search("fruita metalb", k=100)}


def started(process, room=ROOM):
    process.stdout.readline()
    print(room, file=process.stdin, flush=True)
    return process


@pytest.mark.large
@pytest.mark.parametrize(("sent", "times"), [(signal.SIGKILL, 50), (signal.SIGINT, 10)])
def test_a_signal_at_random_moments(job, sent, times):
    process, start = started(job.waiting("timed")), time.monotonic()
    process.communicate()
    lasts, chance, halfway = time.monotonic() - start, random.Random(0), 0
    following = job.waiting("0", is_first=True)
    for number in range(times + 200):
        started(process := following)
        time.sleep(chance.uniform(0, lasts))
        process.send_signal(sent)
        assert "Traceback" not in (told := process.communicate()[1]), told
        following = job.waiting(str(number + 1), is_first=number % 3 == 2)
        halfway += job.check(str(number), is_first=number % 3 == 0)
        if halfway and number + 1 >= times:  # few moments fall between two commits
            break
    following.kill()
    following.communicate()
    assert halfway


@pytest.mark.parametrize("room", [0, 3000, pytest.param(6000, marks=pytest.mark.large)])
def test_a_full_disk(job, room):
    process = started(job.waiting("store"), room)
    told = process.communicate()[1]
    assert process.returncode == 1
    assert "too large" in told
    assert "Traceback" not in told
    job.check("store")


@pytest.mark.parametrize("share", [0, pytest.param(0.5, marks=pytest.mark.large)])
def test_a_power_cut_that_leaves_any_new_file_short(job, monkeypatch, share):
    with monkeypatch.context() as patched:  # the power fails before the old versions are removed
        patched.setattr(lance.LanceDataset, "cleanup_old_versions", lambda *_, **__: None)
        synced = set()
        commit = lance.LanceDataset.commit

        def note_what_is_synced(*arguments, **options):
            synced.update(Path("cut").rglob("*"))
            return commit(*arguments, **options)

        patched.setattr(lance.LanceDataset, "commit", note_what_is_synced)
        job.index(shutil.copytree("before", "cut"))
    unsynced = [own for own in Path("cut").rglob("*") if own.is_file() and own not in synced]
    newest = manifests_of(Path("cut/items.lance"))[0]
    assert newest in unsynced
    for number, cut in enumerate([[own] for own in unsynced] + [unsynced]):
        store = shutil.copytree("cut", str(number))
        for path in (Path(store, *own.parts[1:]) for own in cut):
            os.truncate(path, int(share * path.stat().st_size))
        job.check(store)


def test_a_power_cut_in_the_first_version(job):
    store = polyvec.Store("store")
    store.path.mkdir()
    shutil.copy("before/polyvec-store.json", store.path)
    store._table.create()
    os.truncate(manifests_of(store._table.path)[0], 0)
    job.check("store", is_first=True)


@pytest.mark.parametrize("change", ["grows", "shrinks", "goes"])
def test_a_file_that_changes_while_it_is_read(job, monkeypatch, change):
    table, whole = job.folder / "table.csv", (job.folder / "table.csv").read_text()
    table.write_text(
        {"grows": whole[: len(whole) // 2], "shrinks": whole + whole[4:], "goes": "text\nx"}[change]
    )
    contents = reading.Contents.__iter__

    def changing(self):
        for item in contents(self):
            yield item
            if item.row == 1:
                table.unlink() if change == "goes" else table.write_text(whole)

    with monkeypatch.context() as patched:
        patched.setattr(reading.Contents, "__iter__", changing)
        job.index("before")
    if change == "goes":
        table.write_text(whole)
    job.index("before")
    assert rows_of("before") == job.new


def test_two_runs_at_once_never_duplicate_rows(job):
    runs = [job.waiting("store", is_first=True) for _ in range(2)]
    told = [process.communicate()[1] for process in list(map(started, runs))]
    assert any(process.returncode == 0 for process in runs)
    assert all(
        own.returncode == 0 or "Another `polyvec index`" in why for own, why in zip(runs, told, strict=True)
    )
    assert rows_of("store") == job.new


def test_search_works_during_a_write(job):
    process, store, searches = job.waiting("store"), polyvec.Store("store"), 0
    staying = {own for own in found_in("before") & found_in("after") if not own[1]}
    with ThreadPoolExecutor() as pool:
        run = pool.submit(started(process).communicate)
        while not run.done():
            hits = [(hit.path, hit.row) for hit in store.search("fruita metalb", k=100)]
            assert staying <= set(hits)
            assert len(hits) == len(set(hits))
            searches += 1
    assert searches > 1
    assert process.returncode == 0


@pytest.mark.parametrize("updates", [25, pytest.param(1000, marks=pytest.mark.large)])
def test_many_small_updates_leave_the_store_under_twice_its_compacted_size(job, updates):
    store, chance, texts = polyvec.Store("after"), random.Random(0), topic_texts(updates, seed=1)
    for number, text in enumerate(texts):  # first new files only, and then edits too
        name = chance.randrange(number) if number > updates // 2 and number % 10 == 0 else number
        store.index(write_files(job.folder, {f"diary/{name}.txt": f"{text} Q{number}Z"}))
        if number in (updates // 2, updates - 1):
            job.index(anew := f"anew-{number}")
            assert store.status().bytes < 2 * polyvec.Store(anew).status().bytes
            assert rows_of("after") == rows_of(anew)
            assert store.search(f"Q{number}Z")[0].text.endswith(f"Q{number}Z")


def test_ctrl_c_inside_lance_is_not_taken_for_damage(job, monkeypatch, command):
    def interrupted(*_, **__):
        raise ValueError("External error: KeyboardInterrupt: ")

    with monkeypatch.context() as patched:
        patched.setattr(lance.LanceDataset, "cleanup_old_versions", lambda *_, **__: None)
        job.index("before")
        versions = manifests_of(Path("before/items.lance"))
        patched.setattr(lance.LanceDataset, "validate", interrupted)
        with pytest.raises(KeyboardInterrupt):
            job.index("before")
    assert manifests_of(Path("before/items.lance")) == versions
    monkeypatch.setattr(lance.LanceDataset, "to_batches", interrupted)
    assert "Interrupted" in command("export", "--store", "after", "-o", "all.parquet", status=130)
