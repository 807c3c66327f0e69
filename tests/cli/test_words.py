from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from samples import TOPICS, topic_lines

import polyvec


@pytest.fixture
def corpus():
    Path("corpus.txt").write_text("\n".join(map(" ".join, topic_lines(400, 30))), "utf-8")
    return "corpus.txt"


def test_train_ask_evaluate_and_export(command, corpus):
    printed = command(
        "train", "word2vec", corpus, "-o", "m", "--dim", 12, "--sample", 0, "--architecture", "cbow"
    )
    assert "Read 12,000 tokens in 400 sequences; the vocabulary has 32 words." in printed
    assert [hit["word"] in TOPICS[1] for hit in command("similar", "m", "metala", "-k", 3, "--json")] == [
        True
    ] * 3
    assert command("similar", "m", "rivera", "metala", "--minus", "metalb", "--json")[0]["word"] in TOPICS[2]
    assert command("similar", "m", "fruita", "rivera", "fruitb", "--odd-one-out") == "rivera\n"
    assert len(command("similar", "m", "--json")) == 32
    assert "Did you mean 'metala'" in command("similar", "m", "Metala", status=1)
    command("similar", "m", "fruita", "--plot", "words.png")
    assert np.asarray(Image.open("words.png")).std() > 0

    Path("pairs.csv").write_text(
        "a,b,score\nfruita,fruitb,9\nfruita,metala,1\nfruita,absent,5\nrivera,riverc,9\n"
    )
    [scores] = command("evaluate", "m", "pairs.csv", "--json")
    assert (scores["coverage"], scores["spearman"] > 0.8) == (0.75, True)
    command("export", "m", "-o", "m.vec")
    command("export", "m.vec", "-o", "again")
    command("embed", corpus, "--model", "again", "-o", "lines.npy")
    assert np.load("lines.npy") == pytest.approx(polyvec.load("m").encode(topic_lines(400, 30)))


def test_training_further(command, corpus):
    command("train", "fasttext", corpus, "-o", "m", "--dim", 12, "--epochs", 2)
    [facts] = command("train", "fasttext", corpus, "-o", "m", "--start-from", "m", "--epochs", 5, "--json")
    assert len(facts["losses"]) == 7
    assert "cannot change" in command(
        "train", "fasttext", corpus, "-o", "m", "--start-from", "m", "--dim", 100, status=2
    )
    assert "not a word2vec model" in command(
        "train", "word2vec", corpus, "-o", "n", "--start-from", "m", status=1
    )


def test_documents_keep_their_ids(command):
    rows = "".join(f"d{n},{' '.join(line)}\n" for n, line in enumerate(topic_lines(100, 60)))
    Path("docs.csv").write_text(f"id,text\n{rows}", "utf-8")
    command("train", "doc2vec", "docs.csv", "-o", "m", "--architecture", "dbow", "--sample", 0)
    assert int(command("similar", "m", *TOPICS[1], "--documents", "--json")[0]["id"][1:]) % 4 == 1
    command("export", "m", "-o", "docs.vec")
    assert polyvec.load("docs.vec").vocabulary_[:2] == ["d0", "d1"]


def test_nothing_is_saved_over_other_files_or_after_divergence(command, corpus, notes):
    for output in (corpus, notes):
        assert "not a polyvec model" in command("train", "word2vec", corpus, "-o", output, status=1)
    assert "diverged" in command(
        "train", "word2vec", corpus, "-o", "m", "--learning-rate", 99, "--sample", 0, status=1
    )
    assert not Path("m").exists()
