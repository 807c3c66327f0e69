"""Seeded properties of passage spans, the corpus reader and the readers of vector files."""

import gzip
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from samples import MINILM
from tokenizers import Tokenizer

from polyvec import UnreadableFile
from polyvec.encoders.downloading import locate
from polyvec.encoders.words.reading import read_vectors
from polyvec.encoders.words.writing import write_vectors
from polyvec.read import text as text_files
from polyvec.read.columns import CorpusColumns
from polyvec.read.files import read_file
from polyvec.read.vectors import VectorSource
from polyvec.text.corpus import Corpus
from polyvec.text.numbering import END
from polyvec.text.passages import Splitter
from polyvec.text.sources import read_corpus
from polyvec.text.tokens import Tokens

seeded = settings(max_examples=40, derandomize=True, database=None, deadline=None)

WORDS = st.text("abcXYZ09éßЖ東😀'-.,", min_size=1, max_size=8)
GAPS = st.sampled_from([" ", "  ", ". ", "\n", "\r\n", "\n\n", "\t", "\xa0", "。"])
PROSE = st.lists(WORDS | GAPS, min_size=1, max_size=120).map("".join)
MARKED = st.sampled_from(["utf-8-sig", "utf-16", "utf-32"])  # a few random letters tell no other encoding


@st.composite
def named_vectors(draw):
    words = draw(st.lists(WORDS, min_size=1, max_size=6, unique=True))
    numbers = st.floats(-(2**20), 2**20, width=32)
    return words, draw(arrays(np.float32, (len(words), draw(st.integers(1, 5))), elements=numbers))


@pytest.fixture(scope="module")
def tokenizer():
    return Tokenizer.from_file(str(locate(MINILM).folder / "tokenizer.json"))


@seeded
@given(
    st.lists(PROSE | st.text(), min_size=1, max_size=3), st.integers(6, 40), st.sampled_from(["", "query: "])
)
def test_passages_tile_each_text_and_fit_the_model(tokenizer, texts, limit, prefix):
    passages = Splitter(tokenizer, limit).split(texts, prefix)
    assert max(len(own.ids) for own in passages) <= limit
    for owner, text in enumerate(texts):
        starts, ends = zip(*((own.start, own.end) for own in passages if own.owner == owner), strict=True)
        assert [*starts, len(text)] == [0, *ends] == sorted([0, *ends])


@seeded
@given(PROSE, st.integers(2, 50))
def test_sections_tile_a_text(text, size):
    parts = list(text_files.sections(text, size))
    assert "".join(part for _, part in parts) == text
    assert all(text.startswith(part, start) and len(part) <= size for start, part in parts)


@seeded
@given(PROSE.filter(str.strip), MARKED)
def test_a_span_counts_the_characters_of_the_decoded_file(text, encoding):
    Path("a.txt").write_bytes(text.encode(encoding))
    assert [(item.start_char, item.content) for item in read_file(Path("a.txt"))] == [(0, text)]


@seeded
@given(
    st.lists(st.lists(WORDS, max_size=6), min_size=1, max_size=8).filter(any),
    st.sampled_from(["\n", "\r\n", "\r"]),
    MARKED,
    st.booleans(),
    st.sampled_from(range(8, 65, 4)),  # like the real size, each holds whole units of UTF-32
)
def test_a_corpus_is_its_lines_wherever_its_blocks_end(lines, line_end, encoding, is_zipped, block):
    content = line_end.join(map(" ".join, lines)).encode(encoding)
    (path := Path("a.txt" + ".gz" * is_zipped)).write_bytes(gzip.compress(content) if is_zipped else content)
    with patch.object(text_files, "BLOCK", block), closing(Corpus(Tokens(tokenizer="whitespace"))) as corpus:
        read_corpus(corpus, path, CorpusColumns(), whole_files=False)
        found = [None if id == END else corpus.tokens[id] for id in corpus.ids().tolist()]
    assert found == [word for line in lines if line for word in (*line, None)]


@seeded
@given(named_vectors(), st.sampled_from(["a.vec", "a.bin"]))
def test_word_vectors_come_back_exactly(named, name):
    write_vectors(Path(name), *named, "word")
    model = read_vectors(Path(name))
    assert (list(model.vocabulary_), model.vectors_.tolist()) == (named[0], named[1].tolist())


@seeded
@given(named_vectors(), st.sampled_from(["a.vec", "a.bin"]), st.data())
def test_word_vectors_cut_before_their_last_row_are_refused(named, name, data):
    words, vectors = named
    write_vectors(path := Path(name), [*words, "last_one"], np.vstack([vectors, vectors[:1]]), "word")
    whole = path.read_bytes()
    path.write_bytes(whole[: data.draw(st.integers(0, whole.index(b"last_one")))])
    with pytest.raises(UnreadableFile):
        read_vectors(path)


@seeded
@given(named_vectors(), st.sampled_from(["a.npy", "a.parquet"]))
def test_arrays_of_vectors_come_back_exactly(named, name):
    write_vectors(Path(name), *named, "word")
    assert np.concatenate(list(VectorSource(Path(name)).blocks())).tolist() == named[1].tolist()
