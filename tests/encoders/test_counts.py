import gzip
from pathlib import Path

import numpy as np
import pytest
from samples import DATA, NOTES, needs, topic_texts, write_files
from scipy.sparse import load_npz
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import polyvec
from polyvec import BagOfWords, PolyvecError, TfIdf
from polyvec.text import corpus

TEXTS = [
    *NOTES.values(),
    "",
    "Größe, İstanbul & naïve_x 東京 हिन्दी; a b-c",
    "to be or not to be",
    *topic_texts(40),
]
SHARED = [
    {},
    {"lowercase": False, "stop_words": "english"},
    {"ngram_range": (1, 3), "min_df": 2},
    {"ngram_range": (2, 2), "binary": True, "max_features": 50},
    {"ngram_range": (1, 8), "max_df": 0.2, "stop_words": ["to", "fruita"]},
    {"max_features": 20, "min_df": 0.03, "max_df": 12},
    {"strip_accents": "unicode"},
]
WEIGHTS = [{"sublinear_tf": True, "norm": "l1"}, {"smooth_idf": False, "norm": None}, {"use_idf": False}]


def assert_alike(ours, theirs, texts, others):
    for got, wanted in ((ours.fit_transform(iter(texts)), theirs.fit_transform(texts)),
                        (ours.transform(others), theirs.transform(others))):  # fmt: skip
        assert (got.shape, got.dtype, got.has_canonical_format) == (wanted.shape, np.float32, True)
        assert abs(got - wanted).max() < 1e-6 * max(1, wanted.max())
    assert ours.vocabulary_ == theirs.vocabulary_
    assert ours.get_feature_names_out().tolist() == theirs.get_feature_names_out().tolist()


@pytest.mark.parametrize(
    ("ours", "theirs", "settings"),
    [(BagOfWords, CountVectorizer, own) for own in SHARED]
    + [(TfIdf, TfidfVectorizer, own) for own in SHARED + WEIGHTS],
)
def test_scikit_learns_settings_give_its_matrix(ours, theirs, settings, monkeypatch):
    monkeypatch.setattr(corpus, "IDS_AT_ONCE", 50)
    others = [*topic_texts(20, seed=1), "to be unknown or not", ""]
    assert_alike(ours(tokenizer="scikit-learn", **settings), theirs(**settings), TEXTS, others)


@pytest.mark.parametrize(
    "settings", [{}, {"ngram_range": (1, 2), "max_features": 5000, "stop_words": "english"}]
)
def test_and_on_real_news(settings):
    with gzip.open(needs(DATA / "text/bbc-news.tsv.gz"), "rt") as file:
        texts = [line.split("\t")[3] for line in file]
    assert_alike(
        TfIdf(tokenizer="scikit-learn", **settings), TfidfVectorizer(**settings), texts[::2], texts[1::2]
    )


@pytest.mark.parametrize(
    "encoder",
    [BagOfWords(), TfIdf(), polyvec.LDA(topics=4, iterations=50), polyvec.Word2Vec(dim=16, sample=0)],
)
def test_a_grid_search_over_a_pipeline(encoder):
    texts = topic_texts(400)
    pipeline = make_pipeline(encoder, LogisticRegression())
    grid = {f"{pipeline.steps[0][0]}__stop_words": [None, ["fruita"]]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(texts, [text[:5] for text in texts])
    assert search.best_score_ > 0.95
    assert search.predict(["rivera riverb"]) == ["river"]


def test_a_hand_worked_case_of_ngrams_after_saving():
    model = TfIdf(norm=None, smooth_idf=False, ngram_range=(1, 2)).fit(["a b b", "a c"])
    model.save("model")
    [(first, weight), *others] = polyvec.load("model").top_terms("B b a new")
    assert (first, weight) == ("b", pytest.approx(2 * (1 + np.log(2))))
    assert [term for term, _ in others] == ["b b", "a"]
    assert model.encode(["new", ""]).nnz == 0


@pytest.mark.parametrize(
    "model", [TfIdf(), polyvec.Word2Vec(dim=4, min_count=1, sample=0)], ids=["tfidf", "word2vec"]
)
def test_a_model_of_words_encodes_whatever_it_can_learn_from(model, command):
    folder = write_files(Path("docs"), {"a.tok": "red hat", "b": "blue fox"})
    wanted = model.fit_transform(folder)
    mixed = model.encode([folder / "a.tok", ["blue", "fox"], None])
    assert abs(mixed[:2] - wanted).max() == abs(mixed[2:]).max() == 0
    assert abs(model.transform(folder) - wanted).max() == 0
    model.save("m")
    command("embed", folder, "--model", "m", "-o", "a.npy")
    assert abs(wanted - np.load("a.npy")).max() == 0


def test_token_lists_and_files_are_inputs_too():
    folder = write_files(Path("docs"), {"a.txt": "Red hat", "b.html": "<p>red red</p>"})
    model = BagOfWords().fit(folder)
    assert model.encode([folder / "b.html", ["hat", 7], "HAT"]).toarray().tolist() == [[0, 2], [1, 0], [1, 0]]
    assert BagOfWords().fit([[7, "New York"], np.array([7])]).vocabulary_ == {7: 0, "New York": 1}


@pytest.mark.parametrize("kind", [BagOfWords, TfIdf, polyvec.LDA])
@pytest.mark.parametrize(
    ("texts", "settings", "message"),
    [
        ([], {}, "has no documents"),
        (["", "?!"], {}, "No term is left in the corpus's 2 documents"),
        (["the and", "of it"], {"stop_words": "english"}, "only stop words"),
        (["red hat", "red"], {"min_df": 3}, "remove every term: terms appear in 1 to 2 of the 2 documents"),
        (["red", "red"], {"max_df": 1}, "1.0 is all of them"),
        (["red", 7], {}, "not 7"),
        ({"id": "red"}, {}, "values()"),
        (np.eye(3, dtype=int), {}, "not a matrix of counts"),
        (BagOfWords().fit_transform(["red"]), {}, "not a matrix of counts"),
        ("one text", {}, "A string is one text"),
    ],
)
def test_nothing_to_learn_from_says_why_and_keeps_the_old_model(kind, texts, settings, message):
    model = kind().fit(["apple pear"])
    vars(model).update(settings)
    with pytest.raises(PolyvecError, match=message):
        model.fit(texts)
    assert list(model.vocabulary_) == ["apple", "pear"]


def test_the_commands(command):
    Path("a.csv").write_text("Split;ID;Text\ntrain;007;red hat\ntrain;2;red fox\ntest;3;blue hat\n")
    assert "Taking the 2 train rows of 3" in command("train", "tfidf", "a.csv", "-o", "m", "--max-df", "1")
    assert list(polyvec.load("m").vocabulary_) == ["fox", "hat"]
    arguments = "--split", "all", "--max-df", "1.0", "--no-lowercase", "--ngram-range", 1, 2, "--json"
    assert command("train", "bow", "a.csv", "-o", "b", *arguments) == [
        {"documents": 3, "tokens": 6, "terms": 7}
    ]
    for name in ("out.npz", "out.npy", "out.parquet"):
        command("embed", "a.csv", "--model", "m", "-o", name)
    assert load_npz("out.npz").toarray().tolist() == np.load("out.npy").tolist() == [[0, 1], [1, 0], [0, 1]]
    first = command("predict", "m", "a.csv", "--json")[0]
    assert (first["id"], first["labels"]) == ("007", ["hat"])
    command("export", "b", "-o", "terms.csv")
    assert Path("terms.csv").read_text().splitlines()[:2] == ["term,documents", "blue,1"]
    assert "sparse counts" in command("index", "a.csv", "--text-model", "m", status=2)
    assert "this takes word vectors" in command("similar", "m", "hat", status=1)
    assert "no split 'dev'" in command("train", "bow", "a.csv", "-o", "b", "--split", "dev", status=1)


SURVEY = (
    "Person,Region,Answer\np1,North,the food was cold today\np2,South,our waiter was very kind\np3,East,\n"
)


@pytest.mark.parametrize("kind", ["bow", "lda"])
def test_a_model_reads_the_columns_it_was_trained_on_and_never_overwrites_its_table(kind, command):
    Path("a.csv").write_text(SURVEY)
    command("train", kind, "a.csv", "-o", "m", "--id-column", "person")
    model = polyvec.load("m")
    assert "north" not in model.vocabulary_
    first = command("predict", "m", "a.csv", "--json")[0]
    assert (first["id"], first["input"]) == ("p1", "the food was cold today")
    texts = ["the food was cold today", "our waiter was very kind", float("nan")]
    assert abs(model.transform(Path("a.csv")) - model.transform(texts)).max() == 0
    assert "was trained on a.csv" in command("export", "m", "-o", "a.csv", status=1)
    assert Path("a.csv").read_text() == SURVEY


def test_texts_find_the_words_of_token_lists_and_a_text_pipeline_is_a_step():
    assert BagOfWords().fit([["Cat", "dog"]]).encode(["Cat dog"]).toarray().tolist() == [[1, 1]]
    steps = make_pipeline(polyvec.TextPipeline(stem=True, language="en"), BagOfWords())
    assert steps.fit_transform(["cats cat"]).toarray().tolist() == [[2]]
