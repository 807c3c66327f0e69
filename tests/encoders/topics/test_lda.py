import csv
import gzip
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from samples import DATA, TOPICS, needs, topic_texts, write_files
from sklearn.metrics import normalized_mutual_info_score

from polyvec import LDA, PolyvecError

LINES = topic_texts(400)


@pytest.fixture(scope="module")
def model():
    return LDA(topics=4, iterations=100).fit(LINES)


def test_planted_topics_are_found(model):
    assert sorted(sorted(word for word, _ in words) for words in model.topic_words(8)) == sorted(TOPICS)
    assert model.shares_.tolist() == sorted(model.shares_, reverse=True)
    assert model.components_.sum(1) == pytest.approx(1, abs=1e-5)
    assert model.perplexity_ == pytest.approx(8, rel=0.05)  # eight equal words in a topic
    assert model.alpha_.max() < 0.02  # since every document has one topic


def test_a_vector_is_a_text_s_shares_as_in_training(model):
    texts = ["fruita metalb metalc " * 3, "", "unknown", *LINES]
    together = model.encode(texts)
    assert together.sum(1) == pytest.approx(1, abs=1e-5)
    assert np.array_equal(together[3:], model.document_topics_)
    assert np.sort(together[0])[-2:] == pytest.approx([1 / 3, 2 / 3], abs=0.02)
    assert together[1] == pytest.approx(model.alpha_ / model.alpha_.sum())


def test_the_same_seed_gives_the_same_bytes_and_another_does_not():
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        LDA(topics=7, iterations=20, seed=seed, threads=2).fit(topic_texts(4000)).save(name)
    a, b, c = ([path.read_bytes() for path in sorted(Path(name).iterdir())] for name in "abc")
    assert a == b != c


def test_auto_compares_counts_and_takes_the_most_coherent():
    rng = np.random.default_rng(0)
    texts = [[f"t{n % 5}w{word}" for word in rng.integers(0, 12, 15)] for n in range(300)]
    model = LDA(topics="auto", iterations=60, stop_words=None).fit(texts)
    assert [run["topics"] for run in model.comparison_] == [2, 3, 5, 8, 12, 20, 30]
    assert model.dim == 5


@pytest.mark.parametrize(
    ("texts", "topics"),
    [
        (["word"], 1),
        (["word"], 50),
        (["word", "", "the"], "auto"),
        (["red hat"] * 300, 3),
        ([[1, 2], [3]], 2),
    ],
)
def test_tiny_and_odd_corpora_give_finite_results(texts, topics):
    model = LDA(topics=topics, iterations=30).fit(texts, groups=["a"] * len(texts))
    numbers = model.components_, model.document_topics_, model.coherences_, model.log_likelihood_
    assert all(np.isfinite(own).all() for own in numbers)
    model.report("report.html")
    assert "nan" not in Path("report.html").read_text().lower().replace("dominant", "")


def test_evaluation_counts_what_it_could_not_score(model):
    scores = model.evaluate([*topic_texts(100, seed=5), "two strangers"])
    assert (scores["documents"], scores["tokens"], scores["unknown_tokens"]) == (101, 1200, 1)
    assert scores["perplexity"] == pytest.approx(8, rel=0.05)
    with pytest.raises(PolyvecError, match="knows no word in these 1 document"):
        model.evaluate(["strangers"])


def test_news_falls_into_its_sections_with_no_preparation():
    with gzip.open(path := needs(DATA / "text/bbc-news.tsv.gz"), "rt") as file:
        sections = [line.split("\t")[1] for line in file][1:]
    model = LDA(topics=5).fit(path)
    assert normalized_mutual_info_score(sections, model.document_topics_.argmax(1)) > 0.7
    words = {word for topic in model.topic_words() for word, _ in topic}
    assert {"election", "film", "market"} <= words
    assert not {"the", "said", "mr"} & words


def table(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_commands_keep_the_users_ids_as_text(command):
    ids = ["007", "=1+1", "-5", 'Zoë, "Z"', *map(str, range(396)), "wordless"]
    with open("a.csv", "w", encoding="cp1252", newline="") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerows([["Export"], ["Ref", "When", "Desk", "Story"]])
        for number, (id, text) in enumerate(zip(ids, [*LINES, "42"], strict=True)):
            writer.writerow([id, f"{number % 28 + 1}/03/2026", ["Home", "home ", "World"][number % 3], text])
    columns = "--id-column", "ref", "--date-column", "when", "--group-by", "desk"
    said = command("train", "lda", "a.csv", "-o", "m", "--topics", 4, "--iterations", 50, *columns)
    assert "401 documents; the vocabulary has 32 terms" in said
    assert "no known word in 1 document" in said
    topics = command("topics", "m", "-k", 8, "--json")
    assert sorted(sorted(topic["words"]) for topic in topics) == sorted(TOPICS)
    assert sum(topic["share"] for topic in topics) == pytest.approx(1, abs=1e-4)

    command("export", "m", "--documents", "-o", "documents.csv")
    documents = table("documents.csv")
    assert [row["id"] for row in documents] == [ids[0], "'=1+1", *ids[2:]]
    assert (documents[1]["date"], documents[1]["group"], documents[-1]["topic"]) == ("2026-03-02", "Home", "")
    predicted = command("predict", "m", "a.csv", "--text-column", "story", "--json")
    assert [str(row["label"] or "") for row in predicted] == [row["topic"] for row in documents]
    command("export", "m", "-o", "words.csv")
    assert sum(float(row["topic_4"]) for row in table("words.csv")) == pytest.approx(1, abs=1e-4)
    [scores] = command("evaluate", "m", "a.csv", "--text-column", "story", "--json")
    assert scores["perplexity"] == pytest.approx(8, rel=0.05)
    assert "an .html file" in command("topics", "m", "-o", "a.csv", status=2)


def test_a_folder_groups_by_sub_folder_and_lines_keep_their_numbers():
    folder = write_files(Path("docs"), {"x/a.txt": LINES[0], "y/z/b.md": LINES[1], "c.txt": LINES[2]})
    model = LDA(topics=2, iterations=5).fit(folder, group_by="folder")
    assert (model.document_ids_, model.document_groups_) == (["c.txt", "x/a.txt", "y/z/b.md"], ["", "x", "y"])
    Path("a.txt").write_bytes(b"red hat\r\n\r\nblue fox\r\n")
    assert LDA(iterations=5).fit(Path("a.txt")).document_ids_ == ["1", "3"]
    with pytest.raises(PolyvecError, match="txt is not a table"):
        LDA().fit(Path("a.txt"), date_column="day")
    with pytest.raises(PolyvecError, match="1 dates for 2 documents"):
        LDA().fit(Path("a.txt"), dates=[2020])


def test_without_excerpts_no_document_is_quoted():
    LDA(topics=2, iterations=5, excerpts=0).fit(["secret plan here"]).save("m")
    assert "secret plan" not in Path("m/polyvec-model.json").read_text()


def test_topics_fill_a_store_where_unknown_words_match_nothing(model, store):
    model.save("m")
    files = write_files(Path("docs"), {"a.txt": "fruita fruitb", "b.txt": "rivera", "c.txt": "strange words"})
    store.index(files, text_model="m")
    assert Path(store.search("riverh")[0].path).name == "b.txt"
    assert all(hit.score < 0.5 for hit in store.search("otherwise unknown"))


def test_counts_and_topics_need_neither_pytorch_nor_scikit_learn():
    program = (
        "import sys, polyvec; polyvec.TfIdf().fit_transform(['a b']); assert 'numba' not in sys.modules;"
        "polyvec.LDA(iterations=10).fit(['red hat']); assert not {'torch', 'sklearn'} & {*sys.modules}"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_a_much_repeated_answer_is_never_held_out():
    for answer in ("price", "staff", "noise", "wifi"):
        model = LDA(topics=5, iterations=40, held_out=0.5).fit([*LINES, *[answer] * 150])
        assert answer in [words[0][0] for words in model.topic_words(1)]


def test_numpy_values_describe_documents():
    days = np.array(["2026-01-05", "NaT"], "datetime64[ns]")
    model = LDA(iterations=5).fit(["red", None], ids=np.arange(2), dates=days, groups=np.array([1.5, np.nan]))
    assert (model.document_ids_, model.document_dates_) == (["0", "1"], ["2026-01-05", ""])
    assert model.document_groups_ == ["1.5", ""]
