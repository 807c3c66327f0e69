import itertools
import math
from pathlib import Path

import pytest
import sacrebleu
import torch
import transformers
from language_samples import pairs
from samples import MINILM, write_files
from saved_samples import SAVED, opened

import polyvec
from polyvec import LanguageModel, PolyvecError, Translator
from polyvec.encoders.downloading import locate
from polyvec.nets.trainable.decoder import END, START, TextToText
from polyvec.nets.trainable.search import beam_search
from polyvec.nets.trainable.token_loss import SmoothedLoss
from polyvec.read.pairs import pairs_from

PAIRS, NEW = list(pairs()), list(pairs(20, seed=9))
SMALL = {
    "width": 48,
    "layers": 2,
    "dropout": 0,
    "learning_rate": 0.008,
    "batch_size": 32,
    "subword_vocabulary": 400,
}


@pytest.fixture(scope="module")
def translator():
    return opened(SAVED / "format-1/translator")


def test_the_loss_and_its_gradients_are_pytorchs():
    states, table = torch.randn(9, 8, requires_grad=True), torch.randn(30, 8, requires_grad=True)
    targets, entropy = torch.randint(30, (9,)), torch.nn.functional.cross_entropy
    ours = SmoothedLoss.apply(states, table, targets, 0.1)
    theirs = entropy(states @ table.T, targets, reduction="sum", label_smoothing=0.1)
    torch.testing.assert_close(ours, entropy(states @ table.T, targets, reduction="sum"))
    torch.testing.assert_close(*(torch.autograd.grad(2 * own, [states, table]) for own in (ours, theirs)))


@pytest.mark.parametrize("kind", ["transformer", "lstm"])
@torch.no_grad()
def test_a_wide_cached_search_finds_what_trying_every_text_finds(kind):
    torch.manual_seed(1)
    network, sources = (
        TextToText(kind, 6, 16, 2, 0).eval(),
        torch.tensor([[3, 4, 5, 2], [5, 2, 0, 0], [4, 4, 2, 0]]),
    )

    def score(source, text):
        cache = network.start(source[source > 0][None])
        scores = network.decoder.words(network.decoder(torch.tensor([[START, *text]]), cache))[0]
        return float(
            scores[:, END:].log_softmax(1)[range(len(text) + 1), torch.tensor([*text, END]) - END].mean()
        )

    texts = [list(own) for size in (1, 2, 3) for own in itertools.product((3, 4, 5), repeat=size)]
    for source, (text, mean) in zip(
        sources, beam_search(network.decoder, network.start(sources), 100, 3), strict=True
    ):
        assert mean == pytest.approx(score(source, text), abs=1e-5)
        assert text == max(texts, key=lambda own: score(source, own))


@pytest.mark.parametrize("network", ["transformer", pytest.param("lstm", marks=pytest.mark.large)])
def test_it_beats_the_baseline_by_sacrebleu(network):
    translator = Translator(network=network, epochs=35, **SMALL).fit(PAIRS)
    sources, targets = map(list, zip(*NEW, strict=True))
    scores = translator.evaluate(sources, targets)
    assert scores["bleu"] == sacrebleu.corpus_bleu(translator.predict(sources), [targets]).score
    assert scores["bleu"] > max(75, scores["word_for_word_bleu"] + 10)
    assert translator.predict(sources[:1], beams=1) == translator.predict(sources[:1])


def test_long_input_is_translated_whole(translator):
    (first, _), (second, _) = NEW[:2]
    [found], [one, other] = (
        translator.translate([text := f" {first} {second}\n\n" * 30]),
        translator.predict([first, second]),
    )
    assert found.text == "\n\n".join([f"{one} {other}"] * 30)
    assert [text[own["start_char"] : own["end_char"]] for own in found.parts] == [first, second] * 30
    [endless] = translator.translate([text := "the dog " * 300])
    assert " ".join(text[own["start_char"] : own["end_char"]] for own in endless.parts) == text.strip()


def test_the_commands(command, translator):
    translator.save("m")
    (first, _), (second, _) = NEW[:2]
    Path("in.txt").write_text(f"{first}\n\n{second}\n")
    command("predict", "m", "in.txt", "-o", "out.txt")
    assert Path("out.txt").read_text().splitlines() == translator.predict([first, "", second])
    assert command("predict", "m", "in.txt", "--json")[1]["text"] == translator.predict([second])[0]
    write_files(Path(), {"a.md": f"{first}\n\n{second}", "a.csv": f"target,source\n{second},{first}\n"})
    command("predict", "m", "a.md", "-o", "a.txt")
    assert Path("a.txt").read_text() == Path("out.txt").read_text()
    assert command("predict", "m", "a.csv", "--json")[0]["input"] == first
    assert command("explain", "m", "a.csv", "--json") == command("explain", "m", first, "--json")
    [looked] = command("explain", "m", first, "-o", "looked.png", "--json")
    assert (len(looked["weights"]), len(looked["weights"][0])) == (
        len(looked["target"]),
        len(looked["source"]),
    )
    assert Path("looked.png").read_bytes().startswith(b"\x89PNG")


def test_a_table_gives_the_pairs_and_the_splits(command):
    rows = [
        f"{'train' if place % 5 else 'test' if place % 10 else 'dev'};{de};{en}\n"
        for place, (en, de) in enumerate(PAIRS[:50])
    ]
    Path("a.csv").write_bytes(("My pairs\n\nSplit;DE;EN\n" + "".join(rows)).encode("cp1252"))
    options = "--source-column", "en", "--target-column", "de", "--width", 16, "--epochs", 1, "--json"
    [facts] = command("train", "translator", "a.csv", "-o", "m", *options)
    assert (facts["read"], facts["trained_on"], facts["pairs"]) == (45, 40, 5)
    assert command("evaluate", "m", "a.csv", "--json", "--beams", 1)[0]["pairs"] == 5
    assert command("predict", "m", "a.csv", "--json", "--split", "test")[0]["input"] == PAIRS[5][0]


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ('en,de\n"a\nb",c\n\nd,\n', "line 5 has nothing in the column 'de'"),
        ("source,target\na,b\nc,d\nyes, sir,ja\n", "line 4 has more cells"),
        ("source,target\nHello, world,Hallo\nYes, sir,Ja\nDog,Hund\n", "line 2 has more cells"),
        ("split,en,de\ntest,a,b\n", "no split 'train'"),
        ("en,de,fr\na,b,c\n", "give --source-column and --target-column"),
    ],
)
def test_a_malformed_table_is_refused_with_its_line(command, content, fault):
    Path("bad.csv").write_text(content)
    assert fault in command("train", "translator", "bad.csv", "-o", "m", status=1)


@pytest.mark.parametrize(
    ("name", "content"), [("a.txt", "Go.\tGeh.\nRun\tLauf\n"), ("a.csv", "en,de,\nGo.,Geh.,\nRun,Lauf,\n")]
)
def test_pairs_without_a_header_or_with_an_empty_column(name, content):
    found = pairs_from(write_files(Path(), {name: content}) / name, None, {}, "train", {})
    assert (found.sources, found.targets) == (["Go.", "Run"], ["Geh.", "Lauf"])


def tiny_translator(family):
    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(locate(MINILM).folder)
    ids = {
        "vocab_size": len(tokenizer),
        "pad_token_id": 0,
        "eos_token_id": 102,
        "decoder_start_token_id": 0,
        "d_model": 32,
    }
    if family == "bart":
        sizes = {
            f"{side}_{name}": size
            for side in ("encoder", "decoder")
            for name, size in (("layers", 2), ("attention_heads", 2), ("ffn_dim", 64))
        }
        config = transformers.BartConfig(**ids, **sizes, forced_eos_token_id=None, init_std=0.5)
    else:
        config = transformers.T5Config(
            **ids,
            d_kv=8,
            d_ff=64,
            num_layers=2,
            num_heads=2,
            feed_forward_proj=family,
            tie_word_embeddings=family == "relu",
            initializer_factor=3.0,
        )
    network = transformers.AutoModelForSeq2SeqLM.from_config(config).eval()
    for part in (network, tokenizer):
        part.save_pretrained("hf")
    return network, tokenizer


@pytest.mark.parametrize("family", ["relu", "gated-gelu", "bart"])
def test_a_translator_of_transformers_writes_its_own_text(family):
    network, tokenizer = tiny_translator(family)
    texts, ours = ["a dog", "the red bird saw the old tree " * 4], polyvec.load("hf", precision="float32")
    for text, found in zip(texts, ours.predict(texts, beams=1), strict=True):
        ids = tokenizer(text, return_tensors="pt").input_ids
        written = network.generate(ids, max_new_tokens=20, suppress_tokens=[0] * (family != "bart"))[0]
        assert found.startswith(tokenizer.backend_tokenizer.decode(written.tolist()))
    assert ours.explain("a dog").weights.sum(1) == pytest.approx(1, abs=1e-4)


@pytest.mark.large
def test_t5_loads_by_name(command):
    write_files(
        Path(),
        {
            "a.txt": "The house is wonderful. I am hungry.",
            "b.txt": "translate English to French: The house is wonderful.",
        },
    )
    assert "translation_en_to_de" in command("predict", "google-t5/t5-small", "a.txt", status=2)
    [found] = command("predict", "google-t5/t5-small", "a.txt", "--task", "translation_en_to_de", "--json")
    assert found["text"] == "Das Haus ist wunderbar. Ich bin hungrig."
    assert "La maison est merveilleuse." in command("predict", "google-t5/t5-small", "b.txt")
    assert (
        polyvec.load("google-t5/t5-small", task="translation_en_to_de")
        .translate(["Hi, Łukasz."])[0]
        .parts[0]["unknown"]
        == "Ł"
    )
    news = "The council voted on Monday to close the old bridge for repairs, which will take two years. " * 40
    [summary] = polyvec.load("google-t5/t5-small", task="summarization").translate([news])
    assert "bridge" in summary.text
    assert summary.parts[-1]["end_char"] == len(news.strip())


@pytest.mark.parametrize("network", ["rnn", "lstm", "transformer"])
def test_a_language_model_scores_and_writes(command, network):
    texts = [source for source, _ in PAIRS]
    Path("a.txt").write_text("\n".join(texts))
    LanguageModel(network=network, epochs=12, **SMALL).fit(Path("a.txt"), save_to="m")
    model, text = polyvec.load("m", precision="float32"), NEW[0][0]
    usual, odd, long = model.predict([text, " ".join(text.split()[::-1]), text * 60])
    assert usual.perplexity < 3 < odd.perplexity / 3
    assert long.tokens > 400
    assert math.isfinite(long.perplexity)
    assert command("evaluate", "m", "a.txt", "--json")[0]["perplexity"] < 3

    written = model.generate("The old", 20, seed=1, temperature=0.7)
    assert all(own.startswith("The old ") and own.index(".") == len(own) - 1 for own in written)
    assert len(set(written)) > 5
    assert written[:3] == model.generate("The old", 3, seed=1, temperature=0.7)
    assert {*model.generate(n=3, top_k=1)} == {*model.generate(temperature=0)}
    assert model.generate(text * 60, max_tokens=150, temperature=5)[0].startswith(text * 60)
    command("generate", "m", "-n", 4, "-o", "new.txt")
    assert len(Path("new.txt").read_text().splitlines()) == 4
    assert "was trained on" in command("generate", "m", "-o", "a.txt", status=1)


def test_too_little_is_refused():
    with pytest.raises(PolyvecError, match="two pairs or more"):
        Translator().fit(["a"], ["b"])
    with pytest.raises(PolyvecError, match="Pair 2 has no target"):
        Translator().fit(["a", "b"], ["b", None])
    with pytest.raises(PolyvecError, match="no text"):
        LanguageModel().fit([" "])
