"""A toy language with known tags, trees, entities and translations."""

import io
import random

NOUNS = {"dog": "Hund", "cat": "Kater", "bird": "Vogel", "fish": "Fisch", "tree": "Baum", "saw": "Säge"}
VERBS = {"likes": "mag", "finds": "findet", "hears": "hört", "saw": "sah"}
LEMMAS = {"likes": "like", "finds": "find", "hears": "hear", "saw": "see"}
COLOURS = {"red": "rote", "old": "alte", "big": "große"}
PEOPLE = ["Ada Lovelace", "Grace Hopper", "Alan Turing", "Emmy Noether", "Euler", "Gauss"]
PLACES = ["London", "New York", "Paris", "Berlin", "San José"]


def noun_phrase(choose, first, head, relation):
    """Rows of form, lemma, part of speech, head and relation, for words from number `first` on."""
    colours = choose.sample(list(COLOURS), choose.randint(0, 2))
    noun, last = choose.choice(list(NOUNS)), first + 1 + len(colours)
    article = ["The" if first == 1 else "the", "the", "DET", last, "det"]
    return [
        article,
        *([own, own, "ADJ", last, "amod"] for own in colours),
        [noun, noun, "NOUN", head, relation],
    ]


def sentences(count=150, seed=0):
    choose = random.Random(seed)
    for _ in range(count):
        rows = noun_phrase(choose, 1, None, "nsubj")
        is_denied, verb = choose.random() < 0.3, choose.choice(list(VERBS))
        root = rows[-1][3] = len(rows) + 1 + 2 * is_denied
        rows += [["does", "do", "AUX", root, "aux"], ["n't", "not", "PART", root, "advmod"]] * is_denied
        rows.append([LEMMAS[verb] if is_denied else verb, LEMMAS[verb], "VERB", 0, "root"])
        yield [*rows, *noun_phrase(choose, root + 1, root, "obj"), [".", ".", "PUNCT", root, "punct"]]


def text_of(rows):
    return " ".join(row[0] for row in rows).replace(" n't", "n't").replace(" .", ".")


def treebank(count=150, seed=0):
    lines = []
    for name, rows in enumerate(sentences(count, seed), 1):
        lines += [f"# sent_id = toy-{name}", f"# text = {text_of(rows)}"]
        for number, (form, lemma, upos, head, relation) in enumerate(rows, 1):
            lines += [f"{number}-{number + 1}\tdoesn't" + "\t_" * 8] * (form == "does")
            misc = "SpaceAfter=No" if number == len(rows) - 1 else "_"
            lines.append(f"{number}\t{form}\t{lemma}\t{upos}\t_\t_\t{head}\t{relation}\t_\t{misc}")
        lines.append("")
    return "\n".join(lines) + "\n"


def entities(count=120, seed=0):
    """Lists of words, and their tags."""
    choose, words, tags = random.Random(seed), [], []
    forms = ["P lives in L .", "We met P near L , twice .", "In L they know P .", "Nobody came today ."]
    for _ in range(count):
        words.append([])
        tags.append([])
        for word in choose.choice(forms).split():
            kind, names = {"P": ("person", PEOPLE), "L": ("place", PLACES)}.get(word, ("", [word]))
            words[-1] += (name := choose.choice(names).split())
            tags[-1] += [f"{'I' if place else 'B'}-{kind}" if kind else "O" for place in range(len(name))]
    return words, tags


def bio(words, tags, form="{}\t{}", between="\n"):
    return "".join(
        "".join(form.format(*row) + "\n" for row in zip(*own, strict=True)) + between
        for own in zip(words, tags, strict=True)
    )


def pairs(count=400, seed=0):
    """The target puts the verb last, so that word for word is not enough."""
    words = NOUNS | COLOURS | {"The": "Der", "the": "den"}
    for rows in sentences(count, seed):
        rows = [row for row in rows if row[2] not in ("AUX", "PART")]
        verb = next(row for row in rows if row[2] == "VERB")
        verb[0] = next(form for form, lemma in LEMMAS.items() if lemma == verb[1])
        others = [words[row[0]] for row in rows[:-1] if row is not verb]
        yield text_of(rows), " ".join([*others, VERBS[verb[0]]]) + "."


def official_scores(right, found):
    """By the script of the CoNLL 2018 shared task, which also refuses what is not one tree."""
    from udtools import udeval

    scores = udeval.evaluate(*(udeval.load_conllu(io.StringIO(own), "file", {}) for own in (right, found)))
    names = {
        "upos": "UPOS",
        "xpos": "XPOS",
        "feats": "UFeats",
        "lemmas": "Lemmas",
        "uas": "UAS",
        "las": "LAS",
    }
    return {ours: scores[name].f1 for ours, name in names.items()}


def complaints(path):
    """What Universal Dependencies' validator finds wrong with a file's format and trees."""
    from udtools import Validator

    state = Validator(lang="ud", level=2, output=(said := io.StringIO())).validate_files([str(path)])
    return "" if state.passed() else said.getvalue()
