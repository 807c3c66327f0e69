import random

import pytest
from samples import MINILM
from tokenizers import Tokenizer

from polyvec.encoders.downloading import locate
from polyvec.text.language import language_shares
from polyvec.text.passages import Splitter

PIECES = [
    "word ",
    "unbelievably ",
    "Größe ",
    "東京",
    "。",
    ". ",
    "\n\n",
    "\r\n",
    "İ",
    "😀",
    "x" * 150,
    "  ",
    "\x00",
]


@pytest.fixture(scope="module")
def splitter():
    return Splitter(Tokenizer.from_file(str(locate(MINILM).folder / "tokenizer.json")), 32)


@pytest.mark.parametrize("prefix", ["", "passage: "])
@pytest.mark.parametrize("seed", range(10))
def test_passages_fit_and_hold_every_character_and_token(splitter, seed, prefix):
    text = "".join(random.Random(seed).choices(PIECES, k=400))
    passages = splitter.split([text], prefix)
    head = splitter.tokenizer.encode(prefix).ids[:-1]
    assert "".join(text[passage.start : passage.end] for passage in passages) == text
    assert all(len(passage.ids) <= 32 and passage.ids[: len(head)] == head for passage in passages)
    tokens = [token for passage in passages for token in passage.ids[len(head) : -1]]
    assert tokens == splitter.tokenizer.encode(text).ids[1:-1]


def test_cuts_fall_between_sentences_and_tokens_match_the_span(splitter):
    text = " ".join(f"Sentence number {n} has unremarkably few words." for n in range(30))
    for passage in splitter.split([text]):
        assert text[passage.start : passage.end].endswith("words.")
        assert splitter.tokenizer.encode(text[passage.start : passage.end]).ids == passage.ids


def test_every_text_gets_a_passage(splitter):
    assert [passage.owner for passage in splitter.split(["", " ", "\ud83d half an emoji"])] == [0, 1, 2]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The committee will meet on Thursday to discuss the new budget.\x00", (1, 0)),
        ("Der Ausschuss trifft sich am Donnerstag, um den Haushalt zu besprechen.", (0, 1)),
        ("委員会は木曜日に新しい予算について話し合います。", (0, 1)),
        ("Привет как дела", (0, 1)),
        ("Oslo\ncold", (0, 0)),
        ("4711 0x3f 12:30 #### 99.5", (0, 0)),
    ],
)
def test_language_shares(text, expected):
    assert language_shares(text) == pytest.approx(expected, abs=0.05)
