import csv
import random
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import seqeval.metrics
import sklearn.base
import torch
import transformers
from conftest import TINY
from language_samples import bio, complaints, entities, official_scores, treebank
from samples import DATA, MINILM, needs, write_files

import polyvec
from polyvec import Linker, Parser, PolyvecError, Tagger
from polyvec.encoders.downloading import locate
from polyvec.nets.trainable.words import HIDDEN, MOVES, SLOTS
from polyvec.tasks.annotate.decoding import NOTHING
from polyvec.tasks.annotate.lemmas import Lemmatizer
from polyvec.tasks.annotate.transitions import projective_order, walk

SMALL = {"width": 32, "layers": 1, "epochs": 30, "dropout": 0.1, "learning_rate": 0.01}
STORY = "The old dog doesn't like the saw.  The cat saw the big bird."


@pytest.fixture(scope="module")
def parser_folder(tmp_path_factory):
    folder = write_files(tmp_path_factory.mktemp("parser"), {"toy.conllu": treebank()})
    Parser(**SMALL).fit(folder / "toy.conllu", save_to=folder / "model")
    return folder / "model"


@pytest.fixture(scope="module")
def parser(parser_folder):
    return polyvec.load(parser_folder)


@pytest.fixture(scope="module")
def finder():
    return Tagger(network="lstm", **SMALL).fit(*entities())


def random_tree(size, choose):
    order = choose.sample(range(1, size + 1), size)
    heads = {word: choose.choice(order[:place]) if place else 0 for place, word in enumerate(order)}
    return [heads[word] for word in range(1, size + 1)]


def walked(size, seed, heads=None, strays=False):
    numbers = np.random.default_rng(seed)
    shapes = (size + 1, SLOTS, HIDDEN), (MOVES, HIDDEN), (MOVES,)
    teaching = NOTHING, NOTHING, NOTHING > 0
    if heads:
        teaching = (np.array(heads) - 1) % (size + 1), projective_order(heads), np.array([strays])
    found, _, marks = walk(
        np.array([size]), *(numbers.normal(size=own).astype("f") for own in shapes), *teaching
    )
    return ((found + 1) % (size + 1)).tolist(), marks


def is_tree(heads):
    above = list(heads)
    for _ in range(len(heads).bit_length()):
        above = [own and above[own - 1] for own in above]
    return heads.count(0) == 1 and not any(above)


def test_the_oracle_rebuilds_any_tree_whatever_its_crossings():
    choose = random.Random(0)
    for seed in range(500):
        heads = random_tree(choose.randint(1, 7), choose)
        assert walked(len(heads), seed, heads)[0] == heads


def test_any_weights_give_one_tree_in_linear_time():
    choose = random.Random(0)
    for seed in range(200):
        size = choose.randint(1, 60)
        found, marks = walked(size, seed, random_tree(size, choose), strays=seed % 2)
        assert is_tree(found)
        assert is_tree(walked(size, seed)[0])
        assert (marks.max(1) == 2).all()
        assert len(marks) <= 6 * size


def test_a_parser_reads_raw_text_and_keeps_offsets(parser):
    [document] = parser.predict([STORY])
    assert [word.head for word in document.words] == [3, 3, 6, 6, 6, 0, 8, 6, 6, 2, 3, 0, 6, 6, 3, 3]
    assert all(STORY[word.start_char : word.end_char] == word.text for word in document.words)
    assert [(own.upos, own.lemma) for own in document.words if own.text == "saw"] == [
        ("NOUN", "saw"),
        ("VERB", "see"),
    ]
    assert [own.words for own in parser.predict(["", " \n", []])] == [[], [], []]
    [long] = parser.predict([["the", "dog"] * 5000])
    assert is_tree(long.sentences[0].tags["head"])
    assert len(long.words) == 10_000


def test_the_commands_write_valid_conllu_and_draw(command, parser_folder):
    write_files(Path(), {"gold.conllu": treebank(30, seed=5), "raw.txt": f"{STORY}\n<b>&amp;</b> dog\n"})
    for source in ("gold.conllu", "raw.txt"):
        command("predict", parser_folder, source, "-o", f"from-{source}.conllu")
        assert not complaints(f"from-{source}.conllu")
    assert "4-5\tdoesn't" in command("predict", parser_folder, "raw.txt")
    [scores] = command("evaluate", parser_folder, "gold.conllu", "--json")
    assert min(scores["las"], scores["lemmas"], scores["upos"]) > 0.97
    command("predict", parser_folder, "raw.txt", "-o", "trees.svg")
    assert {"nsubj", "<", "dog"} <= {*ElementTree.parse("trees.svg").getroot().itertext()}
    assert "one of the inputs" in command(
        "predict", parser_folder, "gold.conllu", "-o", "gold.conllu", status=1
    )
    assert ".conllu, .svg" in command("predict", parser_folder, "raw.txt", "-o", "a.png", status=2)
    assert "does not apply" in command("predict", parser_folder, "raw.txt", "--beams", 2, status=2)
    assert "makes no vectors" in command(
        "embed", "raw.txt", "--model", parser_folder, "-o", "a.npy", status=1
    )
    assert "makes no vectors" in command("index", "raw.txt", "--text-model", parser_folder, status=1)


def test_scores_are_the_official_ones_on_a_real_treebank(command):
    import gzip

    blocks = (
        gzip.decompress(needs(DATA / "syntax/en_ewt-ud-dev.conllu.gz").read_bytes()).decode().split("\n\n")
    )
    write_files(
        Path(),
        {
            name: "\n\n".join(blocks[first:-1:5]) + "\n\n"
            for first, name in enumerate(["a.conllu", "b.conllu"])
        },
    )
    command("train", "parser", "a.conllu", "-o", "m", "--width", 32, "--layers", 1, "--epochs", 3)
    command("predict", "m", "b.conllu", "-o", "found.conllu")
    official = official_scores(Path("b.conllu").read_text(), Path("found.conllu").read_text())
    [ours] = command("evaluate", "m", "b.conllu", "--json")
    assert {name: ours[name] for name in official} == pytest.approx(official)
    assert not complaints("found.conllu")


@pytest.mark.parametrize("network", ["window", "lstm"])
def test_a_tagger_changes_only_its_own_columns(command, network):
    Path("toy.conllu").write_text(treebank())
    said = command(
        "train", "tagger", "toy.conllu", "-o", "m", "--network", network, "--width", 32, "--epochs", 25
    )
    assert "Read 150 sentences" in said
    gold = treebank(10, seed=3)
    Path("new.conllu").write_text(gold.replace("\tNOUN\t", "\t_\t").replace("\tsee\tVERB", "\t_\t_"))
    command("predict", "m", "new.conllu", "-o", "out.conllu")
    assert Path("out.conllu").read_text() == gold


def test_unseen_words_get_the_edit_that_suits_their_ending():
    seen = {"gesagt": "sagen", "gefragt": "fragen", "gemacht": "machen", "gekocht": "kochen"}
    lemmas = Lemmatizer.learn([(word, "VERB", "Part", lemma) for word, lemma in seen.items()])
    assert [lemmas.lemma("gelacht", "VERB", "Part"), lemmas.lemma("Gicht", "NOUN", "")] == ["lachen", "Gicht"]


def test_a_tagger_gives_the_text_pipeline_its_lemmas(command, parser, parser_folder):
    pipeline = sklearn.base.clone(polyvec.TextPipeline(tagger=parser))
    assert " ".join(pipeline.tokenize(STORY)) == "the old dog do not like the saw the cat see the big bird"
    assert pipeline.transform([["The", "cat", "saw", "the", "saw"]]) == [["the", "cat", "see", "the", "saw"]]
    Path("a.txt").write_text(f"{STORY}\n" * 20)
    for kind in ("tfidf", "word2vec"):
        command("train", kind, "a.txt", "-o", kind, "--tagger", parser_folder)
        assert "see" in polyvec.load(kind).vocabulary_
        assert "see" in polyvec.load(kind).tokenize("The dog saw the tree.")


def test_entities_are_spans_of_the_text(finder):
    text = "Nobody came today.\n\n  We met Grace Hopper near San José, twice."
    [document] = finder.predict([text])
    assert [(text[own.start_char : own.end_char], own.label) for own in document.entities] == [
        ("Grace Hopper", "person"),
        ("San José", "place"),
    ]


def test_entity_scores_are_seqevals(command, finder):
    words, tags = entities(40, seed=1)
    for own in tags[::3]:
        own[1] = "B-place"
    finder.save("m")
    Path("test.txt").write_text(bio(words, tags))
    command("predict", "m", "test.txt", "-o", "out.bio")
    found = [
        [line.split()[1] for line in own.splitlines()]
        for own in Path("out.bio").read_text().strip().split("\n\n")
    ]
    [scores] = command("evaluate", "m", "test.txt", "--json")
    for name in ("precision", "recall", "f1"):
        assert 0 < scores[name] < 1
        assert scores[name] == pytest.approx(getattr(seqeval.metrics, f"{name}_score")(tags, found))
    Path("toy.conllu").write_text(treebank(3))
    assert "nothing that this tagger predicts" in command("evaluate", "m", "toy.conllu", status=2)


def test_a_pretrained_encoder_is_trained_further_and_saved_whole(command):
    Path("a.bio").write_text(bio(*entities(), between=""))  # with no empty line between sentences
    command("train", "tagger", "a.bio", "-o", "m", "--encoder", "minilm", "--epochs", 8, "--batch-size", 16)
    model = polyvec.load("m")
    assert model.evaluate(*entities(30, seed=2))["f1"] > 0.9
    [long] = model.predict([["Euler", "lives", "in", "Paris", "."] * 200 + ["\u200b"]])
    assert long.entities[-1].start_char > 4000
    assert len(long.sentences[0].tags["bio"]) == 1001


@pytest.mark.parametrize("family", ["Bert", "Roberta", "Electra"])
def test_a_tagger_of_transformers_gives_its_own_tags(family):
    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(locate(MINILM).folder)
    names = dict(enumerate(["O", "B-a", "I-a", "B-b", "I-b"]))
    config = getattr(transformers, f"{family}Config")(
        **TINY, vocab_size=len(tokenizer), id2label=names, pad_token_id=0
    )
    theirs = transformers.AutoModelForTokenClassification.from_config(config).eval()
    for part in (theirs, tokenizer):
        part.save_pretrained("hf")
    words = ["Zorkington", "and", "the", "unbelievable", "dog", "went", "home", "!"]
    inputs = tokenizer(words, is_split_into_words=True, return_tensors="pt")
    best = (
        theirs(**inputs).logits[0].argmax(1)[[inputs.word_ids().index(place) for place in range(len(words))]]
    )
    ours = polyvec.load("hf", precision="float32")
    ours.save("m")
    for model in (ours, polyvec.load("m", precision="float32")):
        assert model.predict([words])[0].sentences[0].tags["bio"] == [names[own] for own in best.tolist()]


@pytest.mark.large
def test_a_pretrained_tagger_loads_by_name(command):
    Path("a.txt").write_text("My name is Wolfgang Schmidt, and I work for Siemens in Berlin.")
    [found] = command("predict", "dslim/bert-base-NER", "a.txt", "--json")
    assert [(own["text"], own["label"], own["start_char"]) for own in found["entities"]] == [
        ("Wolfgang Schmidt", "PER", 11),
        ("Siemens", "ORG", 44),
        ("Berlin", "LOC", 55),
    ]


NAMES = """ID;Name;Aliases;Description
fr;Paris;"City of Light;Lutèce";capital of France, on the Seine, with the Louvre
tx;Paris;;small town in Texas, near Dallas
ny;New York;NYC|Big Apple;city in the United States
w;Will Hunting;Will;
"""


def test_names_are_linked_by_spelling_and_namesakes_by_context(command, finder):
    Path("names.csv").write_bytes(NAMES.encode("cp1252"))
    linker = Linker("names.csv")
    assert [own.id for own in linker.link(["lutece", "the Big Apple", "N.Y.C.", "Rome", "Paris"])] == [
        "fr",
        "ny",
        "ny",
        None,
        None,
    ]
    texts = [
        "Euler lives in Paris. He drove there from Houston to see a rodeo.",
        "Gauss lives in Paris. He loves the art in its museums, and his baguette.",
    ]
    found = finder.predict([*texts, "Nobody came to the City of Light today."], names=linker)
    assert [own.id for document in found for own in document.entities if own.id] == ["tx", "fr", "fr"]
    finder.save("m")
    Path("a.csv").write_text(f"id,text\n007,{texts[1]}\n008,Nobody came today.\n")
    command("predict", "m", "a.csv", "--names", "names.csv", "-o", "out.csv")
    rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    assert [(own["id"], own["entity"], own["linked id"]) for own in rows] == [
        ("007", "Gauss", ""),
        ("007", "Paris", "fr"),
        ("008", "", ""),
    ]


def test_wrong_data_is_refused_before_training(command):
    write_files(Path(), {"a.bio": bio(*entities()), "a.txt": "Only prose.\n", "none.bio": "a\tO\n"})
    assert "learns from CoNLL-U" in command("train", "parser", "a.bio", "-o", "m", status=1)
    assert "neither CoNLL-U nor BIO" in command("train", "tagger", "a.txt", "-o", "m", status=1)
    assert "every tag is O" in command("train", "tagger", "none.bio", "-o", "m", status=1)
    with pytest.raises(PolyvecError, match="a tag for each"):
        Tagger().fit([["a", "b"]], [["O"]])
    assert not Path("m").exists()


def test_a_treebank_folder_is_read_as_words_and_never_overwritten(command):
    write_files(
        Path(),
        {
            "ud/a-train.conllu": treebank(30),
            "ud/README.md": "About.",
            "dev.conllu": treebank(5),
            "a.txt": STORY,
        },
    )
    command("train", "tagger", "ud", "--validation", "dev.conllu", "-o", "m", "--width", 4, "--epochs", 1)
    assert len(command("predict", "m", "ud", "--json")) == 30
    for gold in ("ud/a-train.conllu", "dev.conllu"):
        assert "was trained on" in command("predict", "m", "a.txt", "-o", gold, status=1)


def test_a_long_text_stands_once_in_a_table_and_its_id_in_conllu(command, parser_folder):
    Path("a.csv").write_text(f"id,text\nx7,{STORY * 50}\n")
    command("predict", parser_folder, "a.csv", "-o", "out.csv")
    assert Path("out.csv").read_text().count(STORY) == 50
    assert command("predict", parser_folder, "a.csv").startswith("# newdoc id = x7\n")


def test_commas_part_only_lists_of_aliases():
    cells = {
        "John Smith": "Smith, John",
        "Apple": "AAPL, Apple Computer, Inc.",
        "IBM": "['Big Blue']",
        "Dell": ("DL",),
    }
    linker = Linker([{"name": name, "aliases": own} for name, own in cells.items()])
    found = linker.link(["John", "Inc.", "Smith, John", "AAPL", "Apple Computer Inc", "Big Blue", "DL"])
    assert [own.name for own in found] == [None, None, "John Smith", "Apple", "Apple", "IBM", "Dell"]
    with pytest.raises(PolyvecError, match="row 2 has no id"):
        Linker([{"id": 2, "name": "Apple"}, {"name": "IBM"}])
