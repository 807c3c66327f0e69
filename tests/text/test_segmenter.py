import random

import pytest
from samples import DATA, needs

from polyvec.read.annotated.files import read_tagged
from polyvec.read.annotated.sentence import Sentence
from polyvec.text.segmenter import Segmenter


def test_it_cuts_unseen_text_as_its_treebank_does():
    taught, held = (
        read_tagged(needs(DATA / f"syntax/en_ewt-ud-{name}.conllu.gz"), "any") for name in ("train", "dev")
    )
    segmenter, agreed = Segmenter.learn(taught), 0
    for text, spans in map(Sentence.spelled, held):
        agreed += len({*spans} & {*segmenter.sentence(text, 0, len(text)).spans})
    assert agreed / sum(len(own.words) for own in held) > 0.985
    found = segmenter.sentences("Dr. Smith can’t pay $3.50 (me@x.org).  Zork's gone!")
    assert [" ".join(own.words) for own in found] == [
        "Dr. Smith ca n’t pay $ 3.50 ( me@x.org ) .",
        "Zork 's gone !",
    ]


def test_a_token_may_stand_for_words_that_do_not_spell_it():
    segmenter = Segmenter.learn([Sentence(["Geh", "zu", "dem", "Haus"], fused={1: (2, "zum")})])
    [found] = segmenter.sentences("Zum Glück")
    assert (found.words, found.spans) == (["Zu", "dem", "Glück"], [(0, 3), (0, 3), (4, 9)])
    assert found.spelled()[0] == "Zum Glück"


@pytest.mark.parametrize("seed", range(20))
def test_the_words_hold_every_character_at_its_place(seed):
    bits = [
        "Dr.",
        "It",
        "ends",
        ".",
        "?!",
        " ",
        " ",
        " ",
        "\r\n",
        "\n\n",
        "\xa0",
        "大阪。",
        "e\u0301",
        "👩‍🚀",
        '"',
        "3.5",
        "\t",
    ]
    text = "".join(random.Random(seed).choices(bits, k=300))
    found = [
        pair for own in Segmenter("en").sentences(text) for pair in zip(own.words, own.spans, strict=True)
    ]
    assert all(text[start:end] == word for word, (start, end) in found)
    assert "".join(word for word, _ in found) == "".join(text.split())


def test_clitics_are_learned_from_words_that_do_not_show_their_spaces():
    verbs = ["do", "ca", "is", "has", "was", "did"]
    segmenter = Segmenter.learn([Sentence(["I", verb, "n't", ",", "John", "'s", "."]) for verb in verbs])
    assert segmenter.sentences("Ann's, we couldn't.")[0].words == [
        "Ann",
        "'s",
        ",",
        "we",
        "could",
        "n't",
        ".",
    ]
