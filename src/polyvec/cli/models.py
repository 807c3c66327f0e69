"""The commands that use a trained model."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from polyvec.cli import reports, show, texts
from polyvec.cli.options import ComputeOptions, Json, check_options, given, open_trained, table_options, typed
from polyvec.core.errors import UsageError
from polyvec.core.saving import check_not_input
from polyvec.read.columns import ScoredColumns

Model = Annotated[str, Parameter(help="A saved model, or a word2vec, GloVe or fastText file.")]
SavedModel = Annotated[str, Parameter(help="A saved model's folder.")]
AnyModel = Annotated[
    str, Parameter(help="A saved model's folder, or the Hugging Face id of a pretrained one.")
]
ExampleOptions: Any = table_options(ScoredColumns)


def topics(
    model: SavedModel,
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
    check_not_input(output)
    opened = open_trained(model, ("topic_words",), "an lda model")
    words = opened.topic_words(k, relevance)
    if output:
        opened.report(output)
    show.topics(opened, words, json)
    if output:
        show.wrote(output)


def similar(
    model: Model,
    /,
    *words: str,
    minus: list[str] | None = None,
    k: Annotated[int, Parameter(name="-k")] = 10,
    metric: Literal["cosine", "dot"] = "cosine",
    documents: Annotated[bool, Parameter(show_default=False)] = False,
    odd_one_out: Annotated[bool, Parameter(show_default=False)] = False,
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
    check_not_input(plot, [model])
    vectors = open_trained(model, ("similar",), "word vectors")
    if documents:
        show.scored("id", documents_of(vectors).similar_documents(" ".join(words), k, metric), json)
    elif odd_one_out:
        odd = vectors.odd_one_out(*words)
        show.json_line({"word": odd}) if json else show.say(odd)
    elif plot:
        near = [word for word, _ in vectors.similar(*words, k=k, metric=metric)] if len(words) == 1 else []
        vectors.plot([*words, *near], plot)
        show.say(f"Drew {len(words) + len(near)} words in {plot}.")
    elif words or minus:
        show.scored("word", vectors.similar(*words, minus=minus or (), k=k, metric=metric), json)
    else:
        places, scores = vectors.neighbours(k, metric)
        show.neighbours(vectors.vocabulary_, places, scores, json)


def documents_of(model: Any, needs: str = "similar_documents") -> Any:
    if not hasattr(model, needs):
        raise UsageError(f"A {model.kind} model keeps no documents; doc2vec and lda models do.")
    return model


def evaluate(
    model: AnyModel,
    data: Path,
    /,
    *,
    json: Json = False,
    tile: Annotated[int | None, Parameter(help="For a detector: also look at squares of this side.")] = None,
    translation: texts.TranslationOptions = None,
    columns: ExampleOptions = None,
    compute: ComputeOptions = None,
) -> None:
    """Score a model on data that it has not learned from.

    Parameters
    ----------
    data
        Data in the form that the model was trained on. For words, analogies (four words a line, under
        ": section" lines) or pairs (two words and a rating a line).
    """
    options = given(columns) | typed(translation) | ({} if tile is None else {"tile": tile})
    opened = open_trained(
        model, ("evaluate",), "a model that has scores", compute, task=options.pop("task", None)
    )
    check_options(opened, options, opened.evaluate)
    scores = opened.evaluate(data, **options)
    show.json_line(scores) if json else (reports.classifier_scores if "interval" in scores else show.scores)(
        scores
    )


def export(source: Path, output: Path, documents: bool) -> int:
    model = open_trained(source, ("export",), "a model with vectors or terms")
    if documents or getattr(model, "architecture", None) == "dbow":
        return documents_of(model, "export_documents").export_documents(output)
    if output.suffix.lower() in ("", ".model"):
        model.save(output)
        return len(model.vocabulary_)
    return model.export(output)
