"""Taggers, parsers, linking and grammars. Models are trained once, and kept in the work folder.

Name parts to run only those. spaCy trains for about half an hour.
"""

import gzip
import io
import json
import random
import re
import subprocess
import sys
import time

import nltk
from common import DATA, WORK, as_lines, debian, line, news, race, run_program, trained
from nltk import Tree

import polyvec
from polyvec.read.annotated.files import read_tagged
from polyvec.read.annotated.sentence import Sentence

EWT = {split: DATA / f"syntax/en_ewt-ud-{split}.conllu.gz" for split in ("train", "dev", "test")}
WNUT = {split: DATA / f"syntax/wnut17-{split}.conll.gz" for split in ("train", "dev", "test")}
SPACY, NER = WORK / "spacy", "dslim/bert-base-NER"
SPACY_COMMAND = """
import json, sys, spacy
nlp = spacy.load(sys.argv[1])
for doc in nlp.pipe(open(sys.argv[2]).read().splitlines(), batch_size=16, n_process=int(sys.argv[3])):
    print(json.dumps([(word.text, word.idx, word.lemma_, word.tag_, word.head.i, word.dep_) for word in doc]))
"""


def text_of(path):
    return gzip.decompress(path.read_bytes()).decode()


def official(found):
    from udtools import udeval

    files = (udeval.load_conllu(io.StringIO(own), "file", {}) for own in (text_of(EWT["test"]), found))
    scores = udeval.evaluate(*files)
    return [
        f"{name} {scores[name].f1:.4f}" for name in ("Words", "Sentences", "UPOS", "Lemmas", "UAS", "LAS")
    ]


def train_spacy(folder, taught, steps):
    """Its CPU configuration, on the same sentences and words."""
    folder.mkdir(parents=True, exist_ok=True)
    commands = ["init config -l en -p tagger,parser,trainable_lemmatizer -o efficiency -F cpu.cfg"]
    for split in {taught, "dev"}:  # its tagger learns the fifth column
        upos = re.sub(r"(?m)^((?:[^\t\n]*\t){3})([^\t]*)\t[^\t]*", r"\1\2\t\2", text_of(EWT[split]))
        (folder / f"{split}.conllu").write_text(upos)
        commands.append(f"convert {split}.conllu . -n 1")
    commands.append(
        f"train cpu.cfg -o . --paths.train {taught}.spacy --paths.dev dev.spacy "
        f"--training.eval_frequency {min(steps, 400)} --training.max_steps {steps} "
        "--corpora.train.gold_preproc true --corpora.dev.gold_preproc true"
    )
    for command in commands:
        subprocess.run([sys.executable, "-m", "spacy", *command.split()], cwd=folder, check=True)


def spacy_model():
    """After 27 epochs. Its scores are flat after 20."""
    if not (SPACY / "model-best").exists():
        train_spacy(SPACY, "train", 7200)
    import spacy

    return spacy.load(SPACY / "model-best")


def spacy_docs(nlp, sentences):
    from spacy.tokens import Doc

    return (Doc(nlp.vocab, words, sent_starts=[True] + [False] * (len(words) - 1)) for words in sentences)


def accuracy():
    import seqeval.metrics

    for kind in ("tagger", "parser"):
        model = trained(f"ewt-{kind}", kind, EWT["train"], "--validation", EWT["dev"])
        line(
            kind,
            *official("".join(own.to_conllu() for own in model.predict(EWT["test"])))[
                2 : 4 + 2 * (kind == "parser")
            ],
        )
    gold = read_tagged(EWT["test"], "test")
    texts = [own.spelled()[0] for own in gold]
    line(
        "parser, raw text of each sentence",
        *official("".join(own.to_conllu() for own in model.predict(texts))),
    )

    from polyvec.read.annotated.conllu import as_conllu

    nlp = spacy_model()
    for own, doc in zip(gold, nlp.pipe(spacy_docs(nlp, [own.words for own in gold])), strict=True):
        own.tags = {
            "lemma": [word.lemma_ for word in doc],
            "upos": [word.tag_ for word in doc],
            "head": [(word.head.i + 1) * (word.head != word) for word in doc],
            "deprel": [word.dep_.lower().partition("||")[0] for word in doc],
        }
    line("spaCy", *official("".join(as_conllu(own, "") for own in gold))[2:])

    model = trained("wnut", "tagger", WNUT["train"], "--validation", WNUT["dev"])
    found = [
        [row.split("\t")[1] for row in own.to_bio().split("\n") if row] for own in model.predict(WNUT["test"])
    ]
    right = [own.tags["bio"] for own in read_tagged(WNUT["test"], "test")]
    line(
        "WNUT-17 by seqeval",
        *(getattr(seqeval.metrics, f"{name}_score")(right, found) for name in ("precision", "recall", "f1")),
    )


def rates(name, words, runners, repeats=3):
    """The first runner is ours."""
    seconds, _ = race(runners, repeats)
    ours, *theirs = seconds.values()
    line(
        name,
        *(f"{who} {words / own:,.0f} words/s" for who, own in seconds.items()),
        f"{min(theirs) / ours:.1f}x",
    )


def speed():
    nlp, articles = spacy_model(), news()[0]
    given = [own.words for own in read_tagged(EWT["test"], "test")]
    for kind, disable in (("parser", []), ("tagger", ["parser"])):
        model = polyvec.load(WORK / f"ewt-{kind}")
        inputs = {"one sentence": given[1:2], "EWT test, given words": given, "600 articles": articles[:600]}
        for name, own in inputs.items():
            words = sum(len(document.words) for document in model.predict(own))

            def theirs(processes, own=own, disable=disable):
                docs = own if isinstance(own[0], str) else spacy_docs(nlp, own)
                size = 16 if isinstance(own[0], str) else 128
                return list(nlp.pipe(docs, batch_size=size, n_process=processes, disable=disable))

            runners = {"polyvec": lambda own=own, model=model: model.predict(own), "spaCy": lambda: theirs(1)}
            runners |= {"two processes": lambda: theirs(2)} if len(own) > 1 else {}
            rates(f"{kind}, {name}", words, runners, 21 if len(own) == 1 else 1 if name[0] == "6" else 3)


def commands():
    articles = news()[0]
    for count in (1, 600):
        path = as_lines(f"articles-{count}", articles[-count:])
        runners = {
            "polyvec": lambda path=path: run_program(
                "-m", "polyvec", "predict", WORK / "ewt-parser", path, "--json"
            )
        }
        for processes in (1, 2)[:count]:
            runners[f"spaCy on {processes}"] = lambda path=path, n=processes: run_program(
                "-c", SPACY_COMMAND, SPACY / "model-best", path, n
            )
        seconds, peaks = race(runners, 3 if count == 1 else 1)
        line(
            f"command, {count} articles",
            *(f"{who} {own:.1f} s, {peaks[who]} MB" for who, own in seconds.items()),
        )


def pretrained():
    import torch
    from transformers import pipeline

    texts = [own.spelled()[0] for own in read_tagged(EWT["test"], "test")[:600]]
    ordered, ours = sorted(texts, key=len), polyvec.load(NER)
    runners = {"polyvec": lambda: ours.predict(ordered)}
    for dtype in (torch.float32, torch.bfloat16):
        theirs = pipeline("ner", NER, aggregation_strategy="first", dtype=dtype)
        runners[f"transformers, {dtype}"] = lambda theirs=theirs: theirs(ordered, batch_size=32)
    ours.predict(texts[:100])
    seconds, found = race(runners, 1)
    a = {
        (n, own.start_char, own.end_char, own.label)
        for n, one in enumerate(found["polyvec"])
        for own in one.entities
    }
    b = {
        (n, own["start"], own["end"], own["entity_group"])
        for n, one in enumerate(found["transformers, torch.float32"])
        for own in one
    }
    line(
        NER,
        *(f"{who} {own:.1f} s" for who, own in seconds.items()),
        f"{len(a & b)} of {len(a)} and {len(b)} entities agree",
    )


def linking():
    """WordNet's proper names. A row has the first half of its gloss, and the second is its context."""
    rows, contexts = [], []
    for entry in next(debian("wordnet-base").glob("**/data.noun")).read_text().splitlines():
        cells, gloss = entry.split(), entry.partition("| ")[2].split()
        if entry[0] != " " and cells[4][0].isupper() and len(gloss) >= 8:
            name, *aliases = (own.replace("_", " ") for own in cells[4 : 4 + 2 * int(cells[3], 16) : 2])
            half = len(gloss) // 2
            rows.append({"id": cells[0], "name": name, "aliases": aliases, "about": " ".join(gloss[:half])})
            contexts.append(" ".join(gloss[half:]))
    chosen = random.Random(0).sample(range(len(rows)), 10_000)
    start, linker = time.perf_counter(), polyvec.Linker([rows[place] for place in chosen])
    cases = [(name, place) for place in chosen for name in (rows[place]["name"], *rows[place]["aliases"])]
    found = linker.link([name for name, _ in cases], [f"{name}, {contexts[place]}" for name, place in cases])
    seconds, judged = (
        time.perf_counter() - start,
        [(own, rows[place]["id"]) for own, (_, place) in zip(found, cases, strict=True)],
    )
    plain, shared = (
        [(own, id) for own, id in judged if bool(own.candidates) == side] for side in (False, True)
    )
    line(
        "one row has the name",
        len(plain),
        sum(own.id == id for own, id in plain) / len(plain),
        f"{seconds:.1f} s",
    )
    right, open_, chance = (
        sum(measure(*own) for own in shared) / len(shared)
        for measure in (
            lambda own, id: own.id == id,
            lambda own, id: own.id is None,
            lambda own, id: 1 / len(own.candidates),
        )
    )
    line(
        "several have it",
        len(shared),
        f"right {right:.3f}, left open {open_:.3f}, chance {chance:.3f}",
        all(id in own.candidates for own, id in shared),
    )
    texts = [f"They asked about {name} in the morning." for name, _ in cases[:3000]]
    documents = polyvec.load(WORK / "wnut").predict(texts, names=linker)
    hits = [
        any(rows[place]["id"] in (own.id, *own.candidates) for own in one.entities)
        for one, (_, place) in zip(documents, cases, strict=False)
    ]
    line("found in a sentence", len(hits), sum(hits) / len(hits))


def phrase_trees(split):
    """EWT's trees without crossing arcs, with a phrase for each head, named after its part of speech."""

    def phrase(own: Sentence, word):
        parts = sorted([word, *(place for place, head in enumerate(own.tags["head"]) if head == word + 1)])
        leaf = Tree(own.tags["xpos"][word], [own.words[word]])
        children = [leaf if place == word else phrase(own, place) for place in parts]
        return (
            Tree(own.tags["upos"][word] + "P", children)
            if len(parts) > 1 or not own.tags["head"][word]
            else leaf
        )

    trees = ((own, phrase(own, own.tags["head"].index(0))) for own in read_tagged(EWT[split], split))
    return [tree for own, tree in trees if tree.leaves() == own.words]


def grammars():
    from polyvec.tasks.grammar.treebank import restored

    toy = nltk.PCFG.fromstring(
        """S -> NP VP [1.0]
        NP -> Det N [0.5] | NP PP [0.3] | 'I' [0.2]
        VP -> V NP [0.6] | VP PP [0.3] | V NP PP [0.1]
        PP -> P NP [1.0]
        Det -> 'the' [0.7] | 'a' [0.3]
        N -> 'man' [0.5] | 'hill' [0.3] | 'telescope' [0.2]
        V -> 'saw' [1.0]
        P -> 'with' [0.6] | 'on' [0.4]"""
    )
    choose, taught, tests = random.Random(1), phrase_trees("train"), phrase_trees("test")
    tails = ["on the hill", "with a telescope", "with the man"]
    small = polyvec.Grammar().fit(taught[:300])
    cases = {
        "a written grammar, 4 words": (polyvec.Grammar().fit(toy), [["I", "saw", "a", "man"]] * 100),
        "a written grammar, 7 to 28 words": (
            polyvec.Grammar().fit(toy),
            [" ".join(["I saw a man", *choose.choices(tails, k=1 + n % 8)]).split() for n in range(100)],
        ),
        "learned from 300 trees, 3 to 14 words": (
            small,
            [own.leaves() for own in tests if 2 < len(own.leaves()) < 15][:60],
        ),
    }
    for name, (model, sentences) in cases.items():
        viterbi = nltk.ViterbiParser(model.to_nltk(), max_time=None)
        model.parse(sentences[0])
        seconds, found = race(
            {
                "polyvec": lambda model=model, sentences=sentences: [model.parse(own) for own in sentences],
                "NLTK": lambda model=model, sentences=sentences, viterbi=viterbi: [
                    next(viterbi.parse(model.terminals(own)), None) for own in sentences
                ],
            },
            1,
        )
        shapes = [
            [tree and (restored(tree)[0] if who == "NLTK" else tree) for tree in trees]
            for who, trees in found.items()
        ]
        same = sum(skeleton(one) == skeleton(other) for one, other in zip(*shapes, strict=True))
        line(
            name,
            f"{len(model.rules_):,} rules",
            f"{same} of {len(sentences)} alike",
            *seconds.values(),
            f"{seconds['NLTK'] / seconds['polyvec']:.0f}x",
        )
    model, start = polyvec.Grammar().fit(taught), time.perf_counter()
    line(
        "all trees",
        len(model.rules_),
        json.dumps(model.evaluate(tests)),
        f"{time.perf_counter() - start:.1f} s",
    )


def skeleton(tree):
    """Without the words, since NLTK sees a rare one as its class."""
    return tree and [(node.label(), len(node.leaves())) for node in tree.subtrees()]


if __name__ == "__main__":
    for part in (accuracy, speed, commands, pretrained, linking, grammars):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
