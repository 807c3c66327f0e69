"""The commands that look into a model of words or topics."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from polyvec.cli import show
from polyvec.cli.opening import check_options, open_model
from polyvec.cli.options import Flag, Json
from polyvec.core.errors import UsageError, check_k
from polyvec.core.output_checks import check_not_input

Words = Annotated[str, Parameter(help="A saved model, or a word2vec, GloVe or fastText file.")]
Topics = Annotated[str, Parameter(help="An lda model's folder.")]


def topics(
    model: Topics,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    k: Annotated[int, Parameter(name="-k")] = 10,
    relevance: float = 1.0,
    json: Json = False,
) -> None:
    """Show each topic's words and share.

    Parameters
    ----------
    output
        Also write an .html page with a map, the best documents, and topics by time and group.
    k
        How many words to show.
    relevance
        Below 1, such as 0.6, favour words that are rare in other topics.
    """
    check_k(k)
    check_not_input(output)
    opened = open_model(model, "an lda model", methods=("topic_words",))
    words = opened.topic_words(k, relevance)
    if output:
        opened.report(output)
    show_topics(opened, words, json)
    if output:
        show.wrote(output)


def similar(
    model: Words,
    /,
    *words: str,
    minus: list[str] | None = None,
    k: Annotated[int, Parameter(name="-k")] = 10,
    metric: Literal["cosine", "dot"] = "cosine",
    documents: Flag = False,
    odd_one_out: Flag = False,
    plot: Path | None = None,
    json: Json = False,
) -> None:
    """Show the words nearest to some words; with none, every word's neighbours.

    Parameters
    ----------
    words
        Their vectors are added up.
    minus
        A word to subtract, as in: king woman --minus man.
    k
        How many neighbours to show.
    metric
        The dot product favours common words and popular items.
    documents
        Take the words as a text, and show a doc2vec model's nearest documents.
    odd_one_out
        Show the word that fits the others least.
    plot
        Draw the words in this .png, .svg or .pdf file; for one word, its neighbours too.
    """
    if documents + odd_one_out + bool(plot) + bool(minus) > 1:
        raise UsageError("Give only one of --minus, --documents, --odd-one-out and --plot.")
    check_k(k)
    check_not_input(plot, [model])
    vectors = open_model(model, "word vectors", methods=("similar",))
    if documents:
        check_options(vectors, [] if hasattr(vectors, "similar_documents") else ["documents"])
        show_scored("id", vectors.similar_documents(" ".join(words), k, metric), json)
    elif odd_one_out:
        odd = vectors.odd_one_out(*words)
        show.json_line({"word": odd}) if json else show.say(odd)
    elif plot:
        near = [word for word, _ in vectors.similar(*words, k=k, metric=metric)] if len(words) == 1 else []
        vectors.plot([*words, *near], plot)
        show.json_line({"words": [*words, *near]}) if json else show.say(" ".join(map(str, [*words, *near])))
        show.wrote(plot)
    elif words or minus:
        show_scored("word", vectors.similar(*words, minus=minus or (), k=k, metric=metric), json)
    else:
        places, scores = vectors.neighbours(k, metric)
        show_neighbours(vectors.vocabulary_, places, scores, json)


def show_topics(model: Any, words: Sequence[Sequence[tuple[Any, float]]], as_json: bool) -> None:
    for number, (own, share, coherence) in enumerate(
        zip(words, model.shares_, model.coherences_, strict=True), 1
    ):
        names = [word for word, _ in own]
        if as_json:
            facts = {"topic": number, "share": round(share, 6), "coherence": round(coherence, 6)}
            show.json_line(facts | {"words": names, "chances": [round(chance, 8) for _, chance in own]})
        else:
            show.say(f"{number:>4}. {share:6.1%}  {' '.join(map(str, names))}")


def show_scored(key: str, found: Sequence[tuple[Any, float]], as_json: bool) -> None:
    for rank, (name, score) in enumerate(found, 1):
        if as_json:
            show.json_line({"rank": rank, key: name, "score": round(score, 6)})
        else:
            show.say(f"{score:6.3f}  {name}")


def show_neighbours(words: Sequence[Any], places: Any, scores: Any, as_json: bool) -> None:
    for word, near, how_near in zip(words, places.tolist(), scores.tolist(), strict=True):
        names = [words[place] for place in near]
        if as_json:
            show.json_line(
                {"word": word, "neighbours": names, "scores": [round(score, 6) for score in how_near]}
            )
        else:
            show.say("\t".join(map(str, [word, *names])))
