import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from samples import NOTES, cosines, photo, write_files
from saved_samples import SAVED, unpacked

from polyvec.cli.app import app
from polyvec.core.catalogue import TRAINED

ROOT = Path(__file__).parents[2]


def test_index_search_status_and_export(command, notes):
    write_files(notes, {"tool.exe": "MZ"})
    assert "Indexed 3 files: 3 encoded.\nSkipped 1 file:\n  notes/tool.exe: .exe files" in command(
        "index", "notes"
    )
    assert "notes/bread.txt\n          Knead the dough" in command("search", "making", "bread", "-k", 1)
    [hit] = command("search", "making bread", "-k", 1, "--json")
    assert 0 < hit.pop("score") < 1
    text = NOTES["bread.txt"]
    place = {"path": str(notes / "bread.txt"), "start_char": 0, "end_char": len(text), "text": text}
    assert hit == {"query": "making bread", "rank": 1, "kind": "text", "match": "text"} | place
    assert "3 vectors from sentence-transformers/all-MiniLM-L6-v2" in command("status")
    assert list(command("status", "--json")[0]["skipped"]) == [str(notes / "tool.exe")]
    command("export", ".polyvec", "-o", "out.npy")
    assert np.load("out.npy").shape == (3, 384)


def test_queries_from_a_file_and_the_store_from_the_environment(command, notes, monkeypatch):
    monkeypatch.setenv("POLYVEC_STORE", "elsewhere")
    command("index", notes)
    Path("queries.txt").write_bytes("baking\r\n\r\nthe sea\r\n".encode("utf-16"))
    hits = command("search", "--queries", "queries.txt", "-k", 1, "--json")
    assert [(hit["query"], Path(hit["path"]).name) for hit in hits] == [
        ("baking", "bread.txt"),
        ("the sea", "tides.txt"),
    ]
    assert Path("elsewhere").is_dir()


def test_a_file_cannot_steer_the_terminal(command):
    write_files(
        Path("notes"),
        {"\x1b[2Jname.txt": "Words \x1b]0;title\x07 and [bold]markup[/bold]. " + "A plain note. " * 30},
    )
    command("index", "notes")
    printed = command("search", "words")
    assert "\x1b" not in printed
    assert "[bold]markup" in printed


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["search", "words"], 1, "There is no store"),
        (["status"], 1, "There is no store"),
        (["index", "absent"], 1, "no file or folder"),
        (["index"], 2, "Give a file or folder"),
        (["search"], 2, "Give one of"),
        (["search", "a", "--kind", "photo"], 2, "photo"),
        (["index", ".", "--threads", "0"], 2, "at least 1"),
        (["embed", "a.txt", "-o", "out.csv"], 2, ".npy or .parquet"),
        (["embed", "a.txt", "-o", "out.npy"], 1, "no file or folder"),
        (["serach"], 2, "search"),
    ],
)
def test_mistakes_get_a_message_and_a_status(command, arguments, status, message):
    assert message in command(*arguments, status=status)


def test_embed_gives_a_row_for_each_line_in_order(command, minilm):
    lines = ["a short one", "a very long one " * 300, "odd\u2028separators\x0care text"]
    Path("lines.txt").write_text("\n".join(lines) + "\n")
    assert "Read 3 inputs" in command("embed", "lines.txt", "--model", "minilm", "-o", "out.npy")
    assert cosines(np.load("out.npy"), minilm.encode(lines)).min() > 0.9999


def test_embed_a_table_keeps_its_ids(command, minilm):
    Path("table.csv").write_text("ID;Text;label\n007;first thing;a\n008;;b\n009;third thing;a\n")
    assert "no text in 1 row" in command("embed", "table.csv", "-o", "out.parquet")
    table = pq.read_table("out.parquet").to_pydict()
    assert table["id"] == ["007", "008", "009"]
    assert cosines(table["vector"], minilm.encode(["first thing", "", "third thing"])).min() > 0.9999


def test_an_unreadable_input_fails_a_npy_and_is_a_null_in_parquet(command):
    write_files(Path("photos"), {"b.jpg": "not a picture", "list.csv": "file\nc.png\na.png\n"})
    photo("chelsea.png").save("photos/a.png")
    photo("coffee.png").save("photos/c.png")
    command("embed", "photos/list.csv", "--model", "resnet18", "-o", "out.npy")
    before = np.load("out.npy")
    Path("photos/list.csv").unlink()
    assert "b.jpg" in command("embed", "photos", "--model", "resnet18", "-o", "out.npy", status=1)
    assert np.array_equal(np.load("out.npy"), before)
    command("embed", "photos", "--model", "resnet18", "-o", "out.parquet")
    first, broken, last = pq.read_table("out.parquet").to_pylist()
    assert (broken["input"], broken["vector"]) == ("photos/b.jpg", None)
    assert "damaged" in broken["error"]
    assert cosines([last["vector"], first["vector"]], before).min() > 0.9999
    assert sorted(path.name for path in Path().iterdir()) == ["out.npy", "out.parquet", "photos"]


def test_no_output_overwrites_an_input(command, notes):
    command("embed", notes / "bread.txt", "-o", notes / "bread.parquet")
    assert "one of the inputs" in command(
        "embed", notes / "bread.parquet", "-o", notes / "bread.parquet", status=1
    )
    command("index", notes)
    assert "one of the indexed files" in command("export", "-o", notes / "bread.parquet", status=1)


def test_models_lists_the_catalogue(command):
    assert "google/siglip2-base-patch16-224" in command("models")
    assert command("models", "--json")[0]["name"] == "minilm"


def every_command(group=app):
    for name in (own for own in group if not own.startswith("-")):
        yield from [group[name]] if group[name].default_command else every_command(group[name])


def test_the_commands_agree_on_their_options():
    for command in every_command():
        options = [own for own in command.assemble_argument_collection(parse_docstring=True) if own.show]
        names = {name: own for own in options for name in own.names}
        assert "--json" in names, command.name
        assert names.get("--output") is names.get("-o"), command.name
        assert [own.name for own in options if not own.parameter.help] == [], command.name


def test_every_kind_in_the_catalogue_can_be_trained():
    assert {name for name in app["train"] if not name.startswith("-")} == set(TRAINED)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict tfidf a.txt --each-second", "--each-second does not apply to a tfidf model"),
        ("predict grammar a.txt -k 2", "-k does not apply to a grammar model"),
        ("explain translator a.txt --label x", "--label does not apply to a translator model"),
        ("explain store bread --label x", "--label does not apply to a store"),
        ("export word2vec -o a.vec --space text", "--space does not apply to a model"),
        ("export word2vec -o a.vec --documents", "--documents does not apply to a word2vec model"),
        ("export store -o a.npy --documents", "--documents does not apply to a store"),
        ("similar word2vec dog --documents", "--documents does not apply to a word2vec model"),
        ("similar word2vec dog -k 0", "k is 0"),
        ("detect a.txt --threshold 2", "from 0 to 1"),
    ],
)
def test_an_option_that_would_be_passed_over_is_refused(command, line, message):
    if not (name := line.split()[1]).endswith(".txt"):
        unpacked(SAVED / "format-1", name, Path())
    Path("a.txt").write_text("The dog likes the cat.")
    assert message in command(*line.split(), status=2)


def test_help_imports_nothing_heavy():
    script = "import sys; from polyvec.cli.app import run; run(['index', '--help']); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "--prune" in printed
    assert {"numpy", "torch", "lance", "PIL"}.isdisjoint(printed)


def test_the_command_reference_is_current():
    written = subprocess.check_output([sys.executable, ROOT / "docs/write_commands.py"], text=True)
    assert written == (ROOT / "docs/commands.md").read_text(), "Run `make docs`."
