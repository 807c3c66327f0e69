import gzip
import random
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from samples import write_files

from polyvec import PolyvecError
from polyvec.read import text
from polyvec.read.columns import CorpusColumns
from polyvec.text import interning, numbering
from polyvec.text.corpus import SPAN, Corpus
from polyvec.text.sources import read_corpus
from polyvec.text.tokens import Tokens

LINES = [["The", "café", "is", "closed"], ["Zoë", "doesn't", "mind"]]
TEXT = "The café is closed.\nZoë doesn’t mind!\n"


def read(data, tokens=None, whole_files=False, **columns):
    with closing(Corpus(tokens or Tokens())) as corpus:
        read_corpus(corpus, data, CorpusColumns(**columns), whole_files=whole_files)
        ids, words = np.array(corpus.ids()), corpus.tokens
    ends = np.flatnonzero(ids == numbering.END)
    sequences = [[words[number] for number in part[:-1]] for part in np.split(ids, ends + 1)[:-1]]
    assert corpus.counts.tolist() == np.bincount(ids[ids >= 0]).tolist()
    assert (corpus.sequences, corpus.longest) == (len(sequences), max(map(len, sequences)))
    assert corpus.first_sequences().tolist() == np.searchsorted(ends, np.arange(0, len(ids), SPAN)).tolist()
    return dict(zip(corpus.names, sequences, strict=True)) if corpus.names else sequences


@pytest.mark.parametrize(
    ("written", "tokens"),
    [
        ("Order SKU-12.A, don't wait... (now)!", "Order SKU-12.A don't wait now"),
        ("3.5 or 1,000 at 12:30; a,b", "3.5 or 1,000 at 12:30 a b"),
        ("C++ and C# -- new_york", "C++ and C# new_york"),
        ("cafe\u0301\xa0Привет, हिन्दी भाषा", "café Привет हिन्दी भाषा"),
        ("東京タワーは333m", "東 京 タワー は 333m"),
    ],
)
def test_the_default_tokenizer(written, tokens):
    assert Tokens().split(written) == tokens.split()


def test_whitespace_keeps_tokens_exactly_and_lists_are_never_tokenised():
    assert read(["a, B’s  (c)"], Tokens(tokenizer="whitespace")) == [["a,", "B’s", "(c)"]]
    assert read([["New York!", 7], "Two Words", np.array([7]), []], Tokens(lowercase=True)) == [
        ["New York!", 7],
        ["two", "words"],
        [7],
        [],
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", TEXT.encode()),
        ("corpus", TEXT.rstrip().encode("utf-8-sig")),
        ("a.TXT", TEXT.replace("\n", "\r\n \r\n").encode("utf-16")),
        ("a.txt", TEXT.encode("cp1252")),
        ("a.en.gz", gzip.compress(TEXT.encode())),
        ("a.csv", f"Text\n{TEXT}".encode()),
    ],
)
def test_a_corpus_file_however_it_was_saved(name, content):
    Path(name).write_bytes(content)
    assert read(Path(name)) == LINES


@pytest.mark.parametrize("kernel_from", [0, 20_000, 2**60])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"tokenizer": "whitespace"},
        {"tokenizer": "scikit-learn", "lowercase": True},
        {"casefold": True, "normalization": "NFKC", "strip_accents": True},
        {"punctuation": "keep", "symbols": "keep"},
    ],
)
def test_the_fast_readers_agree_with_the_tokenizer(settings, kernel_from, monkeypatch):
    monkeypatch.setattr(numbering.Numbering, "bytes_read", 0)
    monkeypatch.setattr(numbering.Numbering, "_is_worth_loading", lambda own: own.bytes_read >= kernel_from)
    monkeypatch.setattr(numbering, "WORTH_A_TABLE", 0)
    monkeypatch.setattr(interning, "FIRST_SLOTS", 16)
    monkeypatch.setattr(interning, "MOST_SLOTS", 256)
    monkeypatch.setattr(text, "BLOCK", 997)
    pieces = [*"aBé東ﬁ¨-!'7,.#+_$(\0\x1f\xa0    \t\n", "\r\n", "bc", "12345678", "abcdefg"]
    whole = "".join(random.Random(kernel_from).choices(pieces, k=30_000))
    Path("a.txt").write_bytes(whole.replace("\0", "").encode())
    tokens = Tokens(**settings)
    lines = [tokens.split(line) for line in whole.replace("\0", "").split("\n")]
    assert read(Path("a.txt"), tokens) == list(filter(None, lines))
    assert read(iter(whole.split("\n")), tokens) == [tokens.split(line) for line in whole.split("\n")]


def test_ascii_splits_alike_with_or_without_other_scripts_beside_it():
    whole = "".join(random.Random(0).choices("aB7-.'@&,:/+#_! ", k=20_000))
    assert Tokens().split(f"{whole} é") == [*Tokens().split(whole), "é"]


def test_a_folder_by_lines_or_by_files(caplog):
    folder = write_files(
        Path("texts"), {"b/two.txt": TEXT, "a.html": "<p>One page</p>", "c.png": b"\x89PNG\0\0"}
    )
    assert read(folder) == [["One", "page"], *LINES]
    assert read(folder, whole_files=True) == {"a.html": ["One", "page"], "b/two.txt": LINES[0] + LINES[1]}
    assert "Skipped 1 file" in caplog.text


def test_events_become_ordered_baskets():
    Path("events.csv").write_text("User;When;Product\nu1;10;Red Hat!\nu2;1;007\nu1;9;NA\nu2;;lost\n")
    assert read(Path("events.csv"), group_column="user", order_column="when") == {
        "u1": ["NA", "Red Hat!"],
        "u2": ["007"],
    }
    with pytest.raises(PolyvecError, match="give --text-column for the items: one of When, Product"):
        read(Path("events.csv"), group_column="user")


def test_ambiguous_dates_are_refused_and_iso_dates_ordered():
    Path("a.csv").write_text("user,day,item\nu,2026-10-01,late\nu,2026-02-01 08:00,early\n")
    assert read(Path("a.csv"), group_column="user", order_column="day") == {"u": ["early", "late"]}
    Path("a.csv").write_text("user,day,item\nu,01/02/2026,x\n")
    with pytest.raises(PolyvecError, match="01/02/2026 could begin with its day or its month"):
        read(Path("a.csv"), group_column="user", order_column="day")
