"""What someone who knows gensim tries first."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import polyvec
from polyvec import Doc2Vec, Word2Vec
from polyvec.core.errors import UsageError


def test_words_are_counted_compared_and_looked_up_together():
    Path("words.txt").write_text("a 3 4\nb 0 2\nc 1 0\n")
    model = polyvec.load("words.txt")
    assert (len(model), bool(Word2Vec())) == (3, True)
    assert model.similarity("a", "b") == pytest.approx(0.8)
    assert model.similarity("a", np.array([2, 0])) == pytest.approx(0.6)
    assert (model[["c", "a"]].tolist(), model[[]].shape) == ([[1, 0], [3, 4]], (0, 2))


def test_documents_can_be_given_ids():
    texts, model = ["a b c", "", "b c d"], Doc2Vec(dim=4, min_count=1, epochs=1, sample=0)
    assert model.fit(texts, ids=["x", "y", 7]).document_ids_ == ["x", "y", "7"]
    with pytest.raises(UsageError, match="2 ids for 3 documents"):
        model.fit(texts, ids=["x", "y"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Word2Vec(vector_size=64), "^Word2Vec has no setting vector_size; it has .*dim"),
        (lambda: Word2Vec([["a", "b"]]), "Give the data to fit"),
        (lambda: Word2Vec().fit(["a b"], total_examples=1), "^There is no option total_examples"),
        (lambda: Word2Vec().fit(["a b"], ids=["x"]), "documents of a Doc2Vec"),
    ],
)
def test_a_wrong_argument_is_refused_in_the_users_terms(call, message):
    with pytest.raises(UsageError, match=message):
        call()


def test_a_pickle_is_refused_with_the_way_round():
    Path("gensim.model").write_bytes(pickle.dumps({"wv": [1.0]}))
    with pytest.raises(polyvec.UnreadableFile, match=r"a pickle.*save_word2vec_format"):
        polyvec.load("gensim.model")
