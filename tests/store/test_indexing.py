import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import lancedb
import pytest
from archive_samples import zipped
from filelock import FileLock
from samples import MINILM, NOTES, photo, write_files, write_pdf

import polyvec
from polyvec import PolyvecError
from polyvec.encoders.downloading import locate
from polyvec.store import reading, writer
from polyvec.store.lock import NAME as LOCK


def counts(summary):
    return summary.encoded, summary.reused, summary.unchanged, summary.removed


def held(store):
    """The store's items, as LanceDB itself reads them."""
    rows = lancedb.connect(store.path).open_table("items").to_arrow().to_pylist()
    return sorted((os.path.relpath(row["path"], "notes"), row["text"]) for row in rows if row["match"])


def test_only_what_changed_is_encoded(store, notes):
    assert counts(store.index(notes)) == (3, 0, 0, 0)
    assert counts(store.index(notes)) == (0, 0, 3, 0)
    write_files(notes, {"bread.txt": "Now it is about cake.", "new.txt": "A new note."})
    (notes / "lease.md").unlink()
    assert counts(store.index()) == (2, 0, 1, 1)
    assert held(store) == [
        ("bread.txt", "Now it is about cake."),
        ("new.txt", "A new note."),
        ("sea/tides.txt", NOTES["sea/tides.txt"]),
    ]


def test_an_edit_that_keeps_size_and_time_is_seen(store, notes):
    store.index(notes)
    before = (notes / "bread.txt").stat()
    (notes / "bread.txt").write_text(NOTES["bread.txt"].upper())
    os.utime(notes / "bread.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert counts(store.index(notes)) == (1, 0, 2, 0)


def test_moves_copies_and_swaps_need_no_model(store, notes):
    store.index(notes)
    shutil.copy(notes / "bread.txt", notes / "copy.txt")
    (notes / "sea").rename(notes / "ocean")
    for old, new in (("bread.txt", "spare"), ("lease.md", "bread.txt"), ("spare", "lease.md")):
        (notes / old).rename(notes / new)
    script = (
        "import sys, polyvec; print(polyvec.Store('store').index('notes').reused, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "4 False\n"
    bread, lease, tides = NOTES.values()
    assert held(store) == [
        ("bread.txt", lease),
        ("copy.txt", bread),
        ("lease.md", bread),
        ("ocean/tides.txt", tides),
    ]
    assert store.search("paying for a flat")[0].path.name == "bread.txt"


def test_twins_in_one_run_are_encoded_once(store, notes):
    shutil.copy(notes / "bread.txt", notes / "twin.txt")
    assert counts(store.index(notes)) == (3, 1, 0, 0)


def test_a_file_moved_between_roots_leaves_its_old_place(store, notes):
    store.index(notes)
    Path("other").mkdir()
    (notes / "bread.txt").rename("other/bread.txt")
    assert counts(store.index("other")) == (0, 1, 0, 0)
    assert [name for name, _ in held(store)] == ["../other/bread.txt", "lease.md", "sea/tides.txt"]


@pytest.mark.parametrize("left", [None, "", "sea"], ids=["nothing", "an empty folder", "empty folders"])
def test_an_unplugged_drive_deletes_nothing_without_prune(store, notes, left, caplog):
    store.index(notes)
    shutil.rmtree(notes)
    if left is not None:
        (notes / left).mkdir(parents=True)
    assert store.index(notes).offline == {str(notes): 3}
    assert "--prune" in caplog.text
    assert len(held(store)) == 3
    assert store.index(notes, prune=True).removed == 3
    assert held(store) == store.search("bread") == []


def test_a_root_with_only_hidden_files_and_its_store_left_counts_as_empty(notes):
    store = polyvec.Store(notes / "vectors")
    store.index(notes)
    write_files(notes, {".Trash/old.txt": "Thrown away."})
    for name in NOTES:
        (notes / name).unlink()
    assert store.index(notes).offline == {str(notes): 3}


def test_an_unplugged_root_inside_another_is_kept(store, notes):
    store.index(notes / "sea")
    shutil.rmtree(notes / "sea")
    assert store.index(notes).offline == {str(notes / "sea"): 1}
    assert len(held(store)) == 3


def test_a_folder_that_cannot_be_opened_keeps_its_files(store, notes, monkeypatch):
    store.index(notes)
    scandir = os.scandir

    def closed(path):
        if str(path).endswith("sea"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", closed)
    assert store.index(notes).offline == {str(notes / "sea"): 1}
    assert len(held(store)) == 3


def test_bad_files_are_listed_with_their_cause_until_they_are_mended(store, notes):
    write_files(
        notes, {"broken.pdf": "not a PDF", "tool.exe": "MZ", "empty.txt": "", ".hidden.txt": "secret"}
    )
    write_files(notes, {"half.zip": zipped({"a.txt": "Typed words", "b.pdf": "not a PDF"})})
    (notes / "dead.txt").symlink_to("nothing")
    for _ in range(2):
        summary, status = store.index(notes), store.status()
        assert (summary.skipped, summary.partly_read) == (status.skipped, status.partly_read)
        assert [Path(path).name for path in status.skipped] == [
            "broken.pdf",
            "dead.txt",
            "empty.txt",
            "tool.exe",
        ]
        assert [own[:7] for own in status.partly_read.values()] == ["b.pdf: "]
        assert status.files == {"text": 4}
    for name in ("dead.txt", "tool.exe", "empty.txt"):
        (notes / name).unlink()
    write_pdf(notes / "broken.pdf", ["Whole again"])
    assert store.index(notes).skipped == store.status().skipped == {}


def test_odd_names_are_stored_replaced_and_filtered_exactly(store):
    names = ["it's", 'a "b"', "back\\slash", "100%_", "100", "new\nline", "ünï", os.fsdecode(b"caf\xe9")]
    notes = write_files(
        Path("notes").resolve(), {f"{name}/{name}.txt": f"note {n}" for n, name in enumerate(names)}
    )
    store.index(notes)
    write_files(notes, {f"{name}/{name}.txt": f"changed {n}" for n, name in enumerate(names)})
    store.index(notes)
    for n, name in enumerate(names):
        [hit] = store.search("note", under=notes / name)
        assert hit.text == hit.path.read_text() == f"changed {n}"


def test_an_interrupted_run_keeps_whole_files_and_resumes(store, monkeypatch):
    rows = "text\n" + "".join(f"row number {n}\n" for n in range(40))
    notes = write_files(Path("notes"), {"a.txt": "first", "b.csv": "text\nthe old row\n"})
    store.index(notes / "b.csv")
    write_files(notes, {"b.csv": rows, "c.csv": "text\nlast"})
    monkeypatch.setattr(reading, "work", lambda _: 1 / 8)
    monkeypatch.setattr(writer, "COMMIT_SECONDS", 0)
    monkeypatch.setattr(writer, "ROWS_AT_ONCE", 2)
    reports = []

    def interrupt(done, total):
        reports.append(done)
        if len(reports) == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.index(notes, progress=interrupt)
    assert held(store) == [("a.txt", "first"), ("b.csv", "the old row")]
    assert counts(store.index(notes)) == (2, 0, 1, 0)
    assert [text for _, text in held(store)] == ["first", *sorted(rows.splitlines()[1:]), "last"]


def test_a_table_is_read_as_it_was_before_unless_told_otherwise(store):
    notes = write_files(Path("notes"), {"t.csv": "question,answer\nwhy is it so,because it is so\n"})
    store.index(notes, text_column="answer")
    write_files(notes, {"t.csv": "question,answer\nhow is it done,with great care\n"})
    store.index(notes)
    assert held(store) == [("t.csv", "with great care")]
    store.index(notes, text_column="question")
    assert held(store) == [("t.csv", "how is it done")]


def test_one_writer_at_a_time_while_search_goes_on(store, notes):
    store.index(notes)
    with FileLock(store.path / LOCK):
        with pytest.raises(PolyvecError, match="Another `polyvec index`"):
            store.index(notes)
        assert store.search("baking")


def test_an_open_store_sees_what_another_writes(store, notes):
    store.index(notes)
    assert store.search("zebra")[0].path.name != "zoo.txt"
    polyvec.Store(store.path).index(write_files(notes, {"zoo.txt": "The zebra has stripes."}))
    assert store.search("zebra")[0].path.name == "zoo.txt"


def test_a_store_inside_its_folder_is_passed_over_and_private(notes):
    store = polyvec.Store(notes / "vectors")
    store.index(notes)
    summary = store.index(notes)
    assert (counts(summary), summary.skipped) == ((0, 0, 3, 0), {})
    assert store.path.stat().st_mode & 0o077 == 0


def test_mistakes_make_no_store_and_harm_no_folder(store, notes):
    with pytest.raises(PolyvecError, match="no file or folder"):
        store.index("absent")
    assert not store.path.exists()
    with pytest.raises(PolyvecError, match="not a store, and is not empty"):
        polyvec.Store(notes).index(notes)
    assert sorted(os.listdir(notes)) == ["bread.txt", "lease.md", "sea"]


def test_a_newer_format_is_refused(store, notes):
    store.index(notes)
    manifest = store.path / "polyvec-store.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    for action in (store.status, store.index, lambda: store.search("bread")):
        with pytest.raises(PolyvecError, match=r"format 99.*Upgrade"):
            action()


def models(store):
    return {Path(space["model"]).name: space["vectors"] for space in store.status().spaces}


def test_a_new_model_encodes_again_and_files_out_of_reach_keep_their_own_space(store, notes, tiny_siglip):
    drive = write_files(Path("drive"), {"bees.txt": "Bees dance to tell each other where the flowers are."})
    photo("coffee.png").save(notes / "cup.jpg")
    store.index(notes, drive, image_model=tiny_siglip)
    drive.rename("unplugged")
    assert counts(store.index(text_model="e5-small")) == (3, 0, 1, 0)
    assert models(store) == {"all-MiniLM-L6-v2": 1, "e5-small-v2": 3, tiny_siglip.name: 1}
    assert store.search("how insects communicate", kind="text")[0].path.name == "bees.txt"
    assert store.search("paying for a flat", kind="text")[0].path.name == "lease.md"
    Path("unplugged").rename(drive)
    store.index()
    assert models(store) == {"e5-small-v2": 4, tiny_siglip.name: 1}


def test_a_model_folder_that_changes_is_never_mixed_with_its_old_vectors(store, notes):
    folder = Path(shutil.copytree(locate(MINILM).folder, "mine"))
    store.index(notes, text_model="mine")
    (folder / "1_Pooling/config.json").write_text('{"pooling_mode": "cls"}')
    with pytest.raises(PolyvecError, match="has changed since"):
        polyvec.Store(store.path).search("bread")
    assert counts(polyvec.Store(store.path).index()) == (3, 0, 0, 0)
    assert models(store) == {"mine": 3}


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"text_model": "resnet18"}, "cannot encode text"),
        ({"text_model": "e5-small", "image_model": "./absent"}, "no model folder"),
    ],
)
def test_a_wrong_model_changes_nothing(store, notes, option, message):
    store.index(notes)
    with pytest.raises(PolyvecError, match=message):
        store.index(notes, **option)
    assert counts(store.index(notes)) == (0, 0, 3, 0)


def test_a_hidden_folder_that_was_named_outright_stays(store, notes):
    write_files(notes, {".drafts/poem.txt": "A poem."})
    store.index(notes / ".drafts")
    assert counts(store.index(notes, prune=True)) == (3, 0, 1, 0)


@pytest.mark.parametrize("link_left", [False, True])
def test_a_renamed_root_leaves_no_ghosts(store, notes, link_left):
    store.index(notes)
    store.index(notes / "sea")
    renamed = notes.rename(notes.with_name("renamed"))
    (renamed / "sea").rename(renamed / "ocean")
    if link_left:
        (renamed / "ocean").rename(renamed / "sea")
        notes.symlink_to(renamed)
    assert counts(store.index(renamed)) == (0, 3, 0, 0)
    assert all(name.startswith("../renamed/") for name, _ in held(store))
    assert store.status().roots == [str(renamed)]


def test_a_copy_of_an_unplugged_drive_does_not_remove_it(store, notes):
    store.index(notes)
    shutil.copytree(notes, "backup")
    notes.rename("unplugged")
    assert store.index("backup").offline == {str(notes): 3}
    assert len(held(store)) == 6


def test_pruning_a_link_whose_file_is_gone(store, notes):
    write_files(Path(), {"far.txt": "Far away."})
    (notes / "link.txt").symlink_to("../far.txt")
    store.index(notes)
    Path("far.txt").unlink()
    assert store.index(notes).offline == {str(notes / "link.txt"): 1}
    assert store.index(notes, prune=True).skipped == {str(notes / "link.txt"): "a link to nothing"}
    assert len(held(store)) == 3


def test_column_options_spare_other_tables_and_follow_a_moved_one(store):
    notes = write_files(
        Path("notes"), {"t.csv": "key,body\nk1,the body\n", "u.csv": "name,remark\nOslo,cold\n"}
    )
    store.index(notes)
    write_files(notes, {"v.csv": "city\nRome\n"})
    assert (
        "no column 'key'"
        in store.index(notes, text_column="body", id_column="key").skipped[str(notes.resolve() / "v.csv")]
    )
    (notes / "t.csv").rename(notes / "t2.csv")
    assert counts(store.index(notes)) == (1, 1, 1, 0)
    assert held(store) == [("t2.csv", "the body"), ("u.csv", "Oslo\ncold"), ("v.csv", "Rome")]


def test_an_open_store_survives_being_made_anew(store, notes):
    store.index(notes)
    assert len(store.search("bread")) == 3
    shutil.rmtree(store.path)
    polyvec.Store(store.path).index(notes / "sea")
    assert len(store.search("bread")) == 1


def test_a_few_foreign_files_that_the_sample_happens_to_meet_do_not_switch_models(store):
    english, german = (
        "Note {} is written in perfectly ordinary English.",
        "Notiz {} ist in gewöhnlichem Deutsch geschrieben.",
    )
    files = {
        f"{n:03}.txt": (german if n in (10, 50, 120, 200, 300) else english).format(n) for n in range(400)
    }
    store.index(write_files(Path("notes"), files))
    assert models(store) == {"all-MiniLM-L6-v2": 400}
