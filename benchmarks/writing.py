"""Translators and language models on Multi30k. Models are trained once, and kept in the work folder.

Name parts to run only those.
"""

import math
import sys
from collections import Counter

import sacrebleu
from common import DATA, WORK, line, race, rows, trained

import polyvec

PAIRS, T5 = DATA / "translation/multi30k-en-de.tsv.gz", "google-t5/t5-small"


def side(language, split):
    return [row[language] for row in rows(PAIRS) if row["split"] == split]


def translators():
    for network in ("transformer", "lstm"):
        options = "--source-column", "en", "--target-column", "de", "--network", network
        model = trained(f"multi30k-{network}", "translator", PAIRS, *options)
        model.predict(["A dog."])
        seconds, found = race({"test": lambda model=model: model.evaluate(PAIRS)}, 1)
        line(
            network, *(f"{name} {own:.1f}" for name, own in found["test"].items()), f"{seconds['test']:.1f} s"
        )


def pretrained():
    """Each at four beams, in batches sorted by length."""
    import ctranslate2
    import torch
    import transformers

    pairs = sorted(
        zip(side("en", "test2016")[:400], side("de", "test2016"), strict=False), key=lambda own: len(own[0])
    )
    sources, targets = map(list, zip(*pairs, strict=True))
    asked, tokenizer = (
        [f"translate English to German: {own}" for own in sources],
        transformers.AutoTokenizer.from_pretrained(T5),
    )
    ours = polyvec.load(T5, task="translation_en_to_de")

    def generate(network):
        batches = (
            tokenizer(asked[at : at + 32], padding=True, return_tensors="pt")
            for at in range(0, len(asked), 32)
        )
        written = (network.generate(**own, num_beams=4, max_length=100) for own in batches)
        return [text for own in written for text in tokenizer.batch_decode(own, skip_special_tokens=True)]

    def translate(engine):
        found = engine.translate_batch(
            list(map(tokenizer.convert_ids_to_tokens, tokenizer(asked).input_ids)),
            beam_size=4,
            max_batch_size=32,
        )
        return [tokenizer.convert_tokens_to_string(own.hypotheses[0]) for own in found]

    if not (folder := WORK / "t5-ctranslate2").exists():
        ctranslate2.converters.TransformersConverter(T5).convert(str(folder))
    runners = {"polyvec": lambda: ours.predict(sources)}
    for dtype in (torch.float32, torch.bfloat16):
        network = transformers.AutoModelForSeq2SeqLM.from_pretrained(T5, dtype=dtype)
        runners[f"transformers, {dtype}"] = lambda network=network: generate(network)
    for kind in ("float32", "int8"):
        engine = ctranslate2.Translator(str(folder), compute_type=kind, inter_threads=2, intra_threads=1)
        runners[f"CTranslate2, {kind}"] = lambda engine=engine: translate(engine)
    ours.predict(sources[:1])
    seconds, found = race(runners, 1)
    for name, texts in found.items():
        line(
            name,
            f"{len(texts) / seconds[name]:.1f} sentences/s",
            f"BLEU {sacrebleu.corpus_bleu(texts, [targets]).score:.1f}",
        )


def trigram_perplexity(taught, tests, size):
    """Interpolated, modified Kneser-Ney (Chen and Goodman, 1998). Texts have their start and end tokens."""
    grams = lambda ids: zip([ids[0], *ids], ids, ids[1:], strict=False)  # noqa: E731
    counts = [Counter(gram for ids in taught for gram in grams(ids))]
    for _ in range(2):  # a lower order counts the contexts that it follows; nothing comes before the start
        lower = Counter()
        for gram, times in counts[0].items():
            lower[gram[1:]] += times if len(gram) == 3 and gram[0] == gram[1] == taught[0][0] else 1
        counts.insert(0, lower)
    orders = []
    for own in counts:
        n = Counter(own.values())
        cuts = [0, *(k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k] for k in (1, 2, 3))]
        totals, spare = Counter(), Counter()
        for gram, times in own.items():
            totals[gram[:-1]] += times
            spare[gram[:-1]] += cuts[min(times, 3)]
        orders.append((own, cuts, totals, spare))

    def probability(trigram):
        chance = 1 / size
        for length, (own, cuts, totals, spare) in enumerate(orders, 1):
            if total := totals[(gram := trigram[-length:])[:-1]]:
                chance = (own[gram] - cuts[min(own[gram], 3)] + spare[gram[:-1]] * chance) / total
        return chance

    assert math.isclose(sum(probability((*tests[0][1:3], token)) for token in range(size)), 1)
    logs = [math.log(probability(gram)) for ids in tests for gram in grams(ids)]
    return math.exp(-sum(logs) / len(logs)), len(logs)


def language_models():
    for network in ("lstm", "rnn", "transformer"):
        model = trained(
            f"english-{network}", "language-model", PAIRS, "--text-column", "en", "--network", network
        )
        scores = model.evaluate(PAIRS)
        line(network, scores["perplexity"], scores["tokens"], *model.generate("A dog", 2, seed=0))
    texts = (model._framed(side("en", split)) for split in ("train", "test2016"))
    line("Kneser-Ney trigrams", *trigram_perplexity(*texts, len(model.subwords_["vocab"])))


if __name__ == "__main__":
    for part in (translators, pretrained, language_models):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
