"""Files and answers, against the real gensim and fastText."""

import gzip
from pathlib import Path

import fasttext
import gensim
import numpy as np
import pyarrow.parquet as pq
import pytest
from gensim.models import KeyedVectors
from samples import TOPICS, topic_lines

import polyvec
from polyvec import PolyvecError

UNSEEN = ["fruitz", "músicaz", "東京", "Größe", "a", "😀x", "l’e\u0301cole"]


@pytest.fixture(scope="module")
def theirs():
    random = np.random.default_rng(0)
    words = [f"w{n}" for n in range(60)] + ["W1", "naïve", "東京", "#", "12"]
    vectors = KeyedVectors(7)
    vectors.add_vectors(words, random.normal(0, 1, (len(words), 7)).astype(np.float32))
    return vectors


@pytest.fixture
def ours(theirs):
    theirs.save_word2vec_format("theirs.vec")
    return polyvec.load("theirs.vec")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.txt", {}),
        ("a.bin", {"binary": True}),
        ("a.bin.gz", {"binary": True}),
        ("glove.txt", {"write_header": False}),
    ],
)
def test_gensim_s_files_are_read_exactly(theirs, name, options):
    theirs.save_word2vec_format(name, **options)
    ours = polyvec.load(name)
    assert ours.vocabulary_ == theirs.index_to_key
    assert np.array_equal(ours.vectors_, theirs.vectors)


@pytest.mark.parametrize("name", ["out.vec", "out.bin"])
def test_gensim_reads_our_files_exactly(ours, name):
    ours.export(name)
    for back in (KeyedVectors.load_word2vec_format(name, binary=name.endswith("bin")), polyvec.load(name)):
        assert np.array_equal([back[word] for word in ours], ours.vectors_)


def test_parquet_and_npy(ours):
    ours.export("out.parquet")
    ours.export("out.npy")
    table = pq.read_table("out.parquet").to_pydict()
    assert (table["word"], table["vector"]) == (ours.vocabulary_, np.load("out.npy").tolist())


def test_untidy_vector_files():
    Path("a.txt").write_bytes(
        b"\xef\xbb\xbfthe 1 2 \r\n\r\n. . . 3 4\r\ncaf\xc3 5 6\ncaf\xc4\t7\t8\nthe 9 9\n"
    )
    model = polyvec.load("a.txt")
    assert model.vocabulary_ == ["the", ". . .", "caf\\xc3", "caf\\xc4"]
    assert model["The"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"3 2\na 1 2\nb 3 4\n", "promises 3 words, and it has 2"),
        (b"2 2\na " + bytes(8) + b"b " + bytes(5), "promises 2 words, and it has 1"),
        (b"a 1 2\nb 3\n", "vector 2 has 1 numbers"),
        (b"a 1 nan\n", "not finite"),
        (b"Dear reader, hello.\n", "not a word2vec"),
        (gzip.compress(b"x"), "not a word2vec"),
    ],
)
def test_broken_vector_files_are_refused(content, message):
    Path("a.vec").write_bytes(content)
    with pytest.raises(PolyvecError, match=message):
        polyvec.load("a.vec")


@pytest.mark.parametrize(("minn", "maxn"), [(3, 6), (1, 2)])
def test_fasttext_s_files_give_its_vectors_for_any_word(minn, maxn):
    Path("corpus.txt").write_text("\n".join(map(" ".join, topic_lines())), "utf-8")
    theirs = fasttext.train_unsupervised(
        "corpus.txt", dim=10, bucket=5003, minn=minn, maxn=maxn, thread=10, verbose=0
    )
    theirs.save_model("theirs.bin")
    polyvec.load("theirs.bin").save("converted")
    for ours in (polyvec.load("theirs.bin"), polyvec.load("converted")):
        assert ours.vocabulary_ == theirs.words
        for word in theirs.words + UNSEEN:
            assert ours[word] == pytest.approx(theirs[word], abs=1e-6)


def test_gensim_s_fasttext_file_too():
    theirs = gensim.models.FastText(topic_lines(), vector_size=10, bucket=1000)
    gensim.models.fasttext.save_facebook_model(theirs, "theirs.bin")
    assert polyvec.load("theirs.bin")["músicaz"] == pytest.approx(theirs.wv["músicaz"], abs=1e-6)


def test_an_unseen_word_lands_among_its_kin():
    model = polyvec.FastText(dim=20, sample=0).fit(topic_lines())
    assert "músicaz" not in model
    assert model.similar("músicaz")[0][0] in TOPICS[3]
    with pytest.raises(KeyError, match="not in the vocabulary"):
        model["東京"]


def test_questions_get_gensim_s_answers(ours, theirs):
    def same(got, expected):
        assert [word for word, _ in got] == [word for word, _ in expected]
        assert [score for _, score in got] == pytest.approx([score for _, score in expected], abs=1e-5)

    same(ours.similar("w1", "w2", minus=["w3"]), theirs.most_similar(["w1", "w2"], ["w3"]))
    same(ours.analogy("w3", "w1", "w2", k=3), theirs.most_similar(["w1", "w2"], ["w3"], topn=3))
    same(ours.similar(np.ones(7)), theirs.similar_by_vector(np.ones(7, np.float32)))
    assert ours.odd_one_out("w1", "w5", "w9", "w11") == theirs.doesnt_match(["w1", "w5", "w9", "w11"])
    assert ours.encode([["w1", "w2", "absent"]])[0] == pytest.approx(
        theirs.get_mean_vector(["w1", "w2"], pre_normalize=False)
    )
    dots = theirs.vectors @ theirs["w1"]
    assert ours.similar("w1", metric="dot")[0][1] == pytest.approx(np.delete(dots, 1).max())
    for metric in ("cosine", "dot"):
        places, scores = ours.neighbours(5, metric)
        same(
            list(zip(np.array(ours.vocabulary_)[places[9]], scores[9], strict=True)),
            ours.similar("w9", k=5, metric=metric),
        )


def test_an_unknown_word_gets_a_suggestion(ours):
    with pytest.raises(KeyError, match=r"'naive' is not in the vocabulary\. Did you mean 'naïve'"):
        ours.similar("naive")


def test_evaluation_gives_gensim_s_scores(ours, theirs):
    random = np.random.default_rng(0)
    questions = [[f"w{n}" for n in random.permutation(64)[:4]] for _ in range(3000)]
    Path("questions.txt").write_text(": all\n" + "".join(" ".join(words) + "\n" for words in questions))
    accuracy, sections = theirs.evaluate_word_analogies("questions.txt")
    scores = ours.evaluate("questions.txt")
    assert scores["accuracy"] == pytest.approx(accuracy, abs=0.001)
    assert scores["coverage"] == (len(sections[-1]["correct"]) + len(sections[-1]["incorrect"])) / 3000

    rows = [(a, b, str(random.integers(100) / 10)) for a, b, _, _ in questions[:200]]
    Path("pairs.tsv").write_text("# rated\n" + "".join("\t".join(row) + "\n" for row in rows))
    Path("pairs.csv").write_text(
        "Word 1;Word 2;Rating\n" + "".join(";".join(row).replace(".", ",") + "\n" for row in rows)
    )
    _, spearman, unknown = theirs.evaluate_word_pairs("pairs.tsv")
    scores = ours.evaluate("pairs.tsv")
    assert (scores["spearman"], scores["coverage"]) == pytest.approx(
        (spearman[0], 1 - unknown / 100), abs=1e-4
    )
    assert ours.evaluate("pairs.csv") == scores


def test_words_in_another_encoding_and_lines_above_the_pairs_are_named(caplog):
    Path("a.vec").write_bytes("3 2\nking 1 0\nqueen 1 1\ncafé 0 1\n".encode("cp1252"))
    polyvec.load("a.vec")
    assert "1 word that UTF-8 cannot spell, such as caf\\xe9" in caplog.text
    Path("a.vec").write_bytes("3 2\nking 1 0\nqueen 1 1\ncafé 0 1\n".encode())
    Path("pairs.csv").write_bytes("a,b,score\nking,tea,n/a\nking,queen,9E-1\nking,cafe\u0301,0.1\n".encode())
    assert polyvec.load("a.vec").evaluate("pairs.csv")["coverage"] == 1
    assert "up to 'king,tea,n/a'" in caplog.text
