import pickle
import random
from pathlib import Path

import pytest
from samples import topic_texts

import polyvec
from polyvec import PolyvecError, TextPipeline
from polyvec.text.stop_words import SHORT_LISTS

GERMAN = [
    "Die Kinder spielen in den Häusern und auf der Straße.",
    "Wir haben die alten Häuser nicht gesehen.",
]


def news(count=300):
    rng = random.Random(0)
    filler = [f"w{number}" for number in range(200)]
    names = ["New York", "New York Times", "Tony Blair", "北京大学"]
    return [
        " ".join([*rng.sample(filler, 8), rng.choice(names), *rng.sample(filler, 8)]) for _ in range(count)
    ]


@pytest.mark.parametrize(
    ("settings", "text", "tokens"),
    [
        ({"casefold": True}, "Straße STRASSE ΟΔΟΣ", "strasse strasse οδοσ"),
        ({"normalization": "NFKC", "lowercase": True}, "ﬁne Ｗide ℌ", "fine wide h"),
        ({"strip_accents": True}, "Café ἄλφα йод हिन्दी", "Cafe αλφα йод हिन्दी"),
        (
            {"join_hyphens": True},
            "inter-\r\n national Anglo-\nSaxon 3-\nfold a - \nb",
            "international Anglo Saxon 3 fold a b",
        ),
        ({"punctuation": "keep"}, "Stop, don't $5!", "Stop , don't 5 !"),
        ({"symbols": "keep"}, "$5, 👍🏽!", "$ 5 👍🏽"),
        ({"digits": "drop"}, "mp3 1990s 3.5 ४२ go", "mp3 go"),
        ({"stop_words": "english"}, "The computer isn't Blair’s, it's O'Brien's", "computer Blair O'Brien"),
        ({"stop_words": "fr"}, "L'homme et la forêt", "homme forêt"),
        ({"stop_words": "auto", "language": "Hindi"}, "यह भारत की भाषा है", "भारत भाषा"),
        ({"stop_words": "ru"}, "Россия и война это работа", "Россия война это работа"),
        ({"stop_words": "de"}, "der Mann und die Zeit", "Mann Zeit"),
        ({"stop_words": "es"}, "el trabajo y el tiempo", "trabajo tiempo"),
        ({"stop_words": "zh"}, "日本的大学", "日 本 大 学"),
        ({"stop_words": {"Кот"}}, "кот и пёс", "и пёс"),
        ({"stem": True, "language": "en-GB"}, "running connections", "run connect"),
        ({"stem": True, "language": "russian"}, "книгами книги", "книг книг"),
        ({"lemmatize": True, "language": "en"}, "mice were better", "mouse be good"),
        ({"lemmatize": True, "language": "de", "lowercase": True}, "Häusern ging", "haus gehen"),
    ],
)
def test_each_stage(settings, text, tokens):
    assert TextPipeline(**settings).tokenize(text) == tokens.split()


@pytest.mark.parametrize(
    "settings", [{"stem": True}, {"lemmatize": True}, {"phrases": True}, {"casefold": True, "digits": "drop"}]
)
def test_other_scripts_survive(settings):
    pipeline = TextPipeline(stop_words="auto", language="en", **settings).fit(news())
    assert pipeline.tokenize("crêpé привет हिन्दी 汉字") == ["crêpé", "привет", "हिन्दी", "汉", "字"]


def test_the_language_is_learned_once_and_kept():
    pipeline = TextPipeline(lowercase=True, stop_words="auto", stem=True)
    with pytest.raises(PolyvecError, match="Call fit first"):
        pipeline.tokenize("die")
    assert pipeline.fit(GERMAN).lexicon_.language == "de"
    assert pipeline.tokenize("the Häuser und") == ["the", "haus"]


@pytest.mark.parametrize(
    "content", ["Cat\r\n# dog\r\n\r\nÉté\r\n".encode("utf-16"), "cat; été".encode("utf-8-sig")]
)
def test_a_file_of_stop_words(content):
    Path("stop.txt").write_bytes(content)
    assert TextPipeline(stop_words="stop.txt").tokenize("cat dog été") == ["dog"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"stop_words": "englsh"}, "not auto, none, a language or a file"),
        ({"stop_words": [1]}, "a list of words"),
        ({"language": "Elvish"}, "a name such as German"),
        ({"language": "zh", "stem": True}, "cannot stem Chinese"),
        ({"stem": True, "lemmatize": True}, "not both"),
        ({"tokenizer": "whitespace", "punctuation": "keep"}, "of the words tokenizer"),
    ],
)
def test_wrong_settings_are_refused_before_the_corpus_is_read(settings, message):
    texts = iter(["a text"])
    with pytest.raises(ValueError, match=message):
        polyvec.TfIdf(**settings).fit(texts)
    assert list(texts) == ["a text"]


def test_phrases_join_up_to_four_words_and_never_cross_texts():
    pipeline = TextPipeline(lowercase=True, phrases=True).fit(news())
    assert pipeline.transform(["w1 New York w2 w3", "Tony", "Blair 北京大学", "New York Times"]) == [
        ["w1", "new_york", "w2", "w3"],
        ["tony"],
        ["blair", "北京大学"],
        ["new_york_times"],
    ]


@pytest.mark.parametrize("method", ["bpe", "wordpiece"])
def test_subwords_spell_their_word_and_repeat_for_a_corpus(method):
    texts = [*topic_texts(), "привет हिन्दी 汉字"]
    pipeline, again = (TextPipeline(subwords=method, subword_vocabulary=90).fit(texts) for _ in range(2))
    assert pipeline.lexicon_ == again.lexicon_
    pieces = pipeline.tokenize("fruitmetal привет हिन्दी 汉")
    assert pieces[0] == "fruit"
    assert " ".join(pieces).replace(" ##", "") == "fruitmetal привет हिन्दी 汉"
    assert pickle.loads(pickle.dumps(pipeline)).tokenize("fruitmetal") == pipeline.tokenize("fruitmetal")


PROSE = (
    "Dr. Smith paid $3.50 for an inter-\nnational\nstamp. Did he?\n\nA title\n\n北京很大。यह घर है। वह नहीं।\n"
)
SENTENCES = [
    "Dr Smith paid 3.50 for an international stamp",
    "Did he",
    "A title",
    "北 京 很 大",
    "यह घर है",
    "वह नहीं",
]


def test_sentences():
    assert list(map(" ".join, TextPipeline(join_hyphens=True).sentences(PROSE))) == SENTENCES


def test_word_vectors_read_prose_by_sentences_however_the_file_is_cut(monkeypatch):
    monkeypatch.setattr("polyvec.read.text.BLOCK", 1001)
    Path("book.txt").write_text((PROSE + "\n") * 50, newline="\r\n")
    for data in (Path("book.txt"), [PROSE] * 50):
        model = polyvec.Word2Vec(dim=8, sentences=True, join_hyphens=True, language="en").fit(data)
        assert model.sequences_ == 50 * len(SENTENCES)
        assert set(model.vocabulary_) == set(" ".join(SENTENCES).split())


@pytest.mark.parametrize("kind", ["Word2Vec", "FastText", "Doc2Vec", "BagOfWords", "TfIdf", "LDA"])
def test_every_model_carries_its_pipeline(kind):
    Path("stop.txt").write_text("w5")
    settings = {
        "lowercase": True,
        "stem": True,
        "language": "en",
        "phrases": True,
        "stop_words": Path("stop.txt"),
    }
    model = getattr(polyvec, kind)(**settings).fit(news())
    model.save("model")
    Path("stop.txt").unlink()
    loaded = polyvec.load("model")
    assert loaded.tokenize("w5 Tony Blairs walks") == ["toni_blair", "walk"]
    assert "toni_blair" in loaded.vocabulary_
    assert abs(loaded.encode(["Tony Blairs w1"]) - model.encode(["tony w5 blair w1"])).max() == 0


def test_a_word_is_looked_up_and_trained_further_through_the_pipeline():
    model = polyvec.Word2Vec(dim=8, lowercase=True, phrases=True).fit(news())
    assert (model["Tony Blair"] == model["tony_blair"]).all()
    before = model.counts_[model.place_of("tony_blair")]
    assert model.update(["Tony Blair w1"] * 3).counts_[model.place_of("tony_blair")] == before + 3


@pytest.mark.parametrize("language", sorted(SHORT_LISTS))
def test_each_short_list_is_there(language):
    assert 50 < len(TextPipeline(stop_words=language).lexicon_.stop_words) < 700
