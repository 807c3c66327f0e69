import gzip
from pathlib import Path

import conllu
import pytest
from language_samples import bio, entities, treebank
from samples import DATA, needs, write_files
from seqeval.metrics.sequence_labeling import get_entities

from polyvec import PolyvecError
from polyvec.read.annotated.bio import entity_spans
from polyvec.read.annotated.conllu import as_conllu
from polyvec.read.annotated.files import read_sentences, read_tagged

WORDS, TAGS = entities(12)
WORDS[0][-1], TREEBANK = "#", treebank(4).replace("red", "röd")


def read(name, content):
    return read_tagged(write_files(Path(), {name: content}) / name, "train")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.CONLLU", TREEBANK.replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.txt", TREEBANK.encode("utf-16")),
        ("a.conllu", TREEBANK.rstrip().replace("\t", "   ")),
        ("a.tsv", "\n\n" + TREEBANK.replace("\n", "\t\t\n")),
        ("a.conllu.gz", gzip.compress(TREEBANK.replace("\n\n", "\n\n \n").encode())),
    ],
)
def test_conllu_as_people_save_it(name, content):
    assert "".join(as_conllu(own, "") for own in read(name, content)) == TREEBANK


def test_a_real_treebank_reads_as_the_conllu_library_reads_it():
    path = needs(DATA / "syntax/en_ewt-ud-dev.conllu.gz")
    theirs = conllu.parse(gzip.decompress(path.read_bytes()).decode())
    for ours, own in zip(read_tagged(path, "train"), theirs, strict=True):
        words = own.filter(id=lambda id: isinstance(id, int))
        assert (ours.words, ours.tags["head"]) == tuple(
            [word[name] for word in words] for name in ("form", "head")
        )
        assert ours.spelled()[0].split() == own.metadata["text"].split()


def word(number, head, form="a"):
    return f"{number}\t{form}\t_\tX\t_\t_\t{head}\tdep\t_\t_\n"


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (word(1, 0) + "2\tb\t_\n", "line 4 has 3 of CoNLL-U's 10 columns"),
        (word(1, 0) + word(3, 1), "line 4 has the id '3' where word 2 is due"),
        (word(1, 0) + word(2, 7), "line 4 has the head '7'"),
        (word(1, 0) + word(2, "_"), "line 4 has the head '_'"),
        (word(1, 0) + word(2, 0), "line 4 is a second root"),
        (word(1, 0) + word(2, 3) + word(3, 2), "line 4 is in a cycle"),
        (word(1, 1), "line 3 is in a cycle"),
        (word(1, 0) + "# text = a\n" + word(1, 0), "line 4 is a comment inside a sentence"),
        (word("1-2", "_") + word(1, 0), "line 4 ends the sentence before"),
    ],
)
def test_malformed_conllu_is_refused_with_its_line(content, fault):
    with pytest.raises(PolyvecError, match=rf"bad\.conllu: {fault}"):
        read("bad.conllu", word(1, 0) + "\n" + content)


def in_bioes(tags):
    ends = [not after.startswith("I") for after in [*tags[1:], "O"]]
    return [
        {"B": "S", "I": "E"}.get(tag[0], "O") + tag[1:] if end else tag
        for tag, end in zip(tags, ends, strict=True)
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.conll", bio(WORDS, TAGS, between="\t\n")),
        ("train.txt", "-DOCSTART- -X- -X- O\n\n" + bio(WORDS, TAGS, "{} NN I-NP {}")),
        ("a.bio", bio(WORDS, TAGS).replace("\n", "\r\n").encode("cp1252")),
        ("a.bio", bio(WORDS, TAGS).replace("B-", "I-")),
        ("a.bio", bio(WORDS, TAGS).replace("B-", "b-").replace("\tO", "\to")),
        ("a.bio", bio(WORDS, map(in_bioes, TAGS))),
        ("a.iob2", "# text = any\n" + bio(WORDS, TAGS, "1\t{}\t{}\t-\t-")),
        ("a.csv", "Token,Tag\n" + bio(WORDS, TAGS, '"{}",{}', ",\n")),
        ("a.csv", "My entities;\n;\nword;label\n" + bio(WORDS, TAGS, "{};{}", ";\n")),
    ],
)
def test_bio_as_people_save_it(name, content):
    assert [(own.words, own.tags["bio"]) for own in read(name, content)] == list(
        zip(WORDS, TAGS, strict=True)
    )


@pytest.mark.parametrize(
    "content",
    [
        "s1\tAda\tB-p\ns1\tran\tO\ns1\tfar\tO\ns2\tGo\tO\ns2\ton\tO\n",
        "Sentence #,Word,POS,Tag\n1,Ada,NNP,B-p\n,ran,VBD,O\n,far,RB,O\n2,Go,VB,O\n,on,RP,O\n",
        "#\tsource\t[2009]\n1\tAda\tB-p\tO\n2\tran\tO\tO\n3\tfar\tO\tB-x\n\n1\tGo\tO\tO\n2\ton\tO\tO\n"
        + "\n1\ta\tO\tO\n2\tb\tO\tO\n" * 5,
    ],
)
def test_bio_with_sentence_ids_or_nested_entities(content):
    first, second, *_ = read("a.txt", content)
    assert (first.words, first.tags["bio"], second.words) == (
        ["Ada", "ran", "far"],
        ["B-p", "O", "O"],
        ["Go", "on"],
    )


def test_a_word_with_a_space_is_not_cut_short():
    with pytest.raises(PolyvecError, match="line 3 has 3 columns"):
        read("a.bio", "We O\nlike O\nNew York B-place\n. O\n")


@pytest.mark.parametrize(
    ("line", "fault"), [("Ada\tPERSON", "has the tag 'PERSON'"), ("Ada", "is not a word")]
)
def test_malformed_bio_is_refused_with_its_line(line, fault):
    with pytest.raises(PolyvecError, match=f"line 4 {fault}"):
        read("bad.txt", f"a\tO\n\nb\tO\n{line}\nc\tB-x\n")


def test_spans_are_those_of_seqeval():
    tags = ["I-a", "I-b", "B-b", "I-b", "O", "I-a", "E-a", "I-a", "S-a", "B-a", "B-a"]
    assert [(kind, first, end - 1) for first, end, kind in entity_spans(tags)] == get_entities(tags)


def test_prose_is_not_taken_for_annotation():
    Path("notes.txt").write_text("So do I\nWe need a plan B\nBlood type O\n")
    assert read_sentences(Path("notes.txt"), tagged=False) is None


def test_a_folder_is_split_by_its_names():
    sizes = {"train": 3, "dev": 2, "test": 1}
    write_files(
        Path("ud"),
        {f"xx-ud-{name}.conllu": treebank(size) for name, size in sizes.items()} | {"README.md": "x"},
    )
    assert {name: len(read_tagged(Path("ud"), name)) for name in sizes} == sizes
