import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from samples import TOPICS, cosines, topic_lines, topic_purity, write_files
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import polyvec
from polyvec import Doc2Vec, FastText, PolyvecError, Word2Vec
from polyvec.encoders.load import trained_class
from polyvec.encoders.words import training

LINES = topic_lines()
TEXTS = [" ".join(line) for line in LINES]
LOSSES = ["negative", "hierarchical", "nce", "softmax"]


@pytest.fixture(scope="module", params=["word2vec", "fasttext", "doc2vec"])
def model(request):
    model = trained_class(request.param)(dim=20, sample=0, threads=1)
    # Here the neighbours tell the topic, which leaves a dm document's vector nothing to learn.
    return (model.set_params(architecture="dbow") if request.param == "doc2vec" else model).fit(LINES)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
@pytest.mark.parametrize("method", [Word2Vec, FastText])
def test_planted_topics_are_found(method, architecture, loss):
    model = method(dim=20, architecture=architecture, loss=loss, sample=0, threads=2).fit(LINES)
    assert topic_purity(model) == 1
    assert len(model.losses_) == 5
    assert model.losses_[-1] < model.losses_[0]


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("architecture", ["dm", "dbow"])
def test_paragraph_vectors_find_documents_of_the_same_topic(architecture, loss):
    def spaced(lines):
        """With a filler between the words, only the document can tell the topic."""
        return [" and ".join(line) for line in lines]

    model = Doc2Vec(dim=20, architecture=architecture, loss=loss, sample=0, window=1).fit(
        spaced(topic_lines(200, 60))
    )
    before = model.vectors_.copy(), model.output_vectors_.copy()
    found = [model.similar_documents(line, k=5) for line in spaced(topic_lines(8, 60, seed=1))]
    assert np.mean([(int(name) - 1) % 4 == n % 4 for n, hits in enumerate(found) for name, _ in hits]) > 0.9
    frozen = model._frozen.parameters()
    assert np.array_equal(frozen.inputs, before[0])
    assert np.array_equal(frozen.outputs, before[1])


def test_tokens_count_as_their_text_and_threads_change_no_vector(model):
    texts = [*TEXTS[:5], "", "unheard", " ".join(TEXTS[:800])]
    vectors = model.encode(texts)
    assert not vectors[5].any()
    assert np.array_equal(vectors[:5], model.encode(LINES[:5]))
    model.save("saved")
    copy = polyvec.load("saved", threads=2)
    assert np.array_equal(copy.encode(texts[::-1])[::-1], vectors)
    assert (copy.vocabulary_, copy.losses_) == (model.vocabulary_, model.losses_)


def test_one_thread_and_a_seed_give_identical_bytes(model):
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        clone(model).set_params(seed=seed).fit(iter(TEXTS)).save(name)
    a, b, c = ([path.read_bytes() for path in sorted(Path(name).iterdir())] for name in "abc")
    assert a == b != c


def test_a_model_feeds_a_classifier(model):
    pipeline = make_pipeline(clone(model), LogisticRegression())
    assert cross_val_score(pipeline, TEXTS, np.arange(len(TEXTS)) % 4, cv=2).mean() > 0.9


def test_a_model_fills_a_store_without_pytorch(model):
    model.save("saved")
    write_files(
        Path("notes"),
        {f"{n}.txt": " ".join(topic * 3) for n, topic in enumerate(TOPICS)} | {"x.txt": "?!"},
    )
    Path("example.txt").write_text(TEXTS[2])
    script = (
        "import sys, polyvec; store = polyvec.Store('store'); store.index('notes', text_model='saved');"
        "print(store.search(like='example.txt')[0].path.name, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "2.txt False\n"


@pytest.mark.parametrize("how", ["Ctrl-C", "a crash"])
def test_a_resumed_run_ends_like_an_unbroken_one(model, how, monkeypatch, caplog):
    def stop(done, total, note):
        assert "million words/s, loss" in note
        if done > total / 2:
            raise KeyboardInterrupt if how == "Ctrl-C" else MemoryError

    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0 if how == "a crash" else 999)
    again = clone(model)
    with pytest.raises((KeyboardInterrupt, MemoryError)):
        again.fit(LINES, checkpoint="half", progress=stop)
    with pytest.raises(PolyvecError, match="not a checkpoint of this corpus"):
        again.fit(LINES[1:], checkpoint="half")
    again.fit(LINES, checkpoint="half")
    assert "Carrying on" in caplog.text
    assert np.array_equal(again.encode(LINES), model.encode(LINES))
    assert again.losses_ == model.losses_
    assert not Path("half").exists()


@pytest.mark.parametrize("loss", ["negative", "hierarchical"])
@pytest.mark.parametrize("method", [Word2Vec, FastText])
def test_further_training_adds_words_and_keeps_the_old(method, loss):
    method(dim=20, sample=0, loss=loss).fit(LINES).save("saved")
    model = polyvec.load("saved")
    untouched = model["metala"]
    model.update([[*line[:6], "quince", *line[6:]] for line in LINES[::4]])
    assert model.similar("quince")[0][0] in TOPICS[0]
    assert cosines(model["metala"], untouched) > 0.999
    assert model.counts_.tolist() == sorted(model.counts_, reverse=True)
    model.save("saved")
    assert "quince" in polyvec.load("saved")
    assert len(list(Path("saved").iterdir())) == 2


@pytest.mark.parametrize("rate", [0.6, 50])
def test_divergence_is_an_error_and_leaves_the_model_as_it_was(rate):
    model = Word2Vec(dim=20, sample=0).fit(LINES)
    before, model.learning_rate = model.vectors_.copy(), rate
    with pytest.raises(PolyvecError, match=r"diverged.*learning rate"):
        model.update(LINES)
    assert np.array_equal(model.vectors_, before)


def test_idle_threads_do_not_slow_the_learning_of_a_small_corpus():
    one, many = (Word2Vec(dim=20, sample=0, threads=n).fit(LINES[:300]) for n in (1, 32))
    assert many.losses_ == one.losses_


def test_the_checkpoint_outlives_a_failed_save(monkeypatch):
    def full_disk(model, folder):
        raise OSError("No space left on device")

    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    with monkeypatch.context() as patch:
        patch.setattr(Word2Vec, "save", full_disk)
        with pytest.raises(OSError, match="No space"):
            Word2Vec().fit(LINES, checkpoint="half", save_to="whole")
    assert Path("half").exists()
    Word2Vec().fit(LINES, checkpoint="half", save_to="whole")
    assert [path.name for path in Path().iterdir()] == ["whole"]


def test_integers_are_the_same_items_in_arrays_and_in_text():
    model = Word2Vec(dim=4, sample=0)
    assert model.fit_transform(np.arange(600).reshape(-1, 6) % 9).shape == (100, 4)
    assert sorted(model.update(["1 2 3"] * 9).vocabulary_) == list(range(9))
    assert not model.encode(["7" * 5000]).any()


def test_one_enormous_line_is_trained_to_its_end():
    line = [word for topic in range(4) for own in topic_lines(4000)[topic::4] for word in own]
    model = Word2Vec(dim=20, sample=0).fit([" ".join(line)])
    assert (model.tokens_, topic_purity(model)) == (48_000, 1)


def test_baskets_of_integer_items():
    random = np.random.default_rng(0)
    model = Word2Vec(dim=20, window=0, sample=0).fit(
        random.permutation(30)[:20] + 100 * (n % 3) for n in range(600)
    )
    model.save("items")
    assert all(100 <= item < 130 for item, _ in polyvec.load("items").similar("107", k=29))
    assert type(model.vocabulary_[0]) is int


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        ("corpus.txt", "pathlib.Path"),
        (Path("absent.txt"), "no file or folder"),
        ([], "no words"),
        (["a b c a b"], "Lower min_count to 2"),
        ([["a"], ["b"]] * 9, "nothing to learn"),
        ([[1.5, 2.5]] * 9, "string or an integer"),
        ([[["a"]]], "string or an integer"),
        (["a b", 1.5], "not 1.5"),
    ],
)
def test_a_wrong_corpus_is_explained(corpus, message):
    with pytest.raises(PolyvecError, match=message):
        Word2Vec().fit(corpus)


def test_wrong_uses_are_explained(notes):
    with pytest.raises(PolyvecError, match="not trained yet"):
        Word2Vec().similar("a")
    with pytest.raises(ValueError, match="choose one of skipgram, cbow"):
        Word2Vec(architecture="dm")
    dbow = Doc2Vec(architecture="dbow", sample=0, epochs=1).fit(LINES)
    with pytest.raises(PolyvecError, match="none for words"):
        dbow.similar("fruita")
    with pytest.raises(PolyvecError, match="not a polyvec model"):
        dbow.save(notes)
