"""The commands for word, subword and paragraph vectors."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter

from polyvec.cli import show
from polyvec.cli.options import Json, as_typed
from polyvec.core.errors import PolyvecError, UsageError
from polyvec.encoders.words.settings import Doc2VecSettings, FastTextSettings, Word2VecSettings
from polyvec.read.columns import CorpusColumns

train = App(name="train", help="Train a model on your own data.", sort_key=5)

Data = Annotated[
    Path, Parameter(help="A text file (a sentence or document on each line), a table or a folder.")
]
ModelOutput = Annotated[Path, Parameter(alias="-o", help="The folder to save the model in.")]
StartFrom = Annotated[
    Path | None, Parameter(help="Train this model further, with its own settings unless you give others.")
]
Model = Annotated[str, Parameter(help="A saved model, or a word2vec, GloVe or fastText file.")]
Tables = Annotated[CorpusColumns | None, Parameter(name="*", group="Tables", show_default=False)]
Word2VecOptions: Any = as_typed(Word2VecSettings, "Settings")
FastTextOptions: Any = as_typed(FastTextSettings, "Settings")
Doc2VecOptions: Any = as_typed(Doc2VecSettings, "Settings")


@train.command(sort_key=1)
def word2vec(
    data: Data,
    /,
    *,
    output: ModelOutput,
    start_from: StartFrom = None,
    json: Json = False,
    settings: Word2VecOptions = None,
    columns: Tables = None,
) -> None:
    """Learn a vector for each word or item."""
    run_training("word2vec", data, output, settings, columns, start_from, json)


@train.command(sort_key=2)
def fasttext(
    data: Data,
    /,
    *,
    output: ModelOutput,
    start_from: StartFrom = None,
    json: Json = False,
    settings: FastTextOptions = None,
    columns: Tables = None,
) -> None:
    """Learn word vectors from character n-grams, so that unseen words get one too."""
    run_training("fasttext", data, output, settings, columns, start_from, json)


@train.command(sort_key=3)
def doc2vec(
    data: Data,
    /,
    *,
    output: ModelOutput,
    json: Json = False,
    settings: Doc2VecOptions = None,
    columns: Tables = None,
) -> None:
    """Learn a vector for each line, row or file, and for any new text."""
    run_training("doc2vec", data, output, settings, columns, None, json)


def run_training(
    kind: str,
    data: Path,
    output: Path,
    settings: Any,
    columns: CorpusColumns | None,
    start_from: Path | None,
    json: bool,
) -> None:
    from polyvec.encoders.words.train import train_and_save

    typed, options = settings.typed if settings else {}, (columns or CorpusColumns()).get_params()
    with show.progress_bar("Training") as progress:
        model = train_and_save(kind, data, output, typed, start_from, progress=progress, **options)
    facts = {"sequences": model.sequences_, "tokens": model.tokens_, "words": len(model.vocabulary_)}
    facts |= {"losses": model.losses_, "training_seconds": round(model.training_seconds_, 3)}
    show.json_line(facts) if json else show.trained(facts, output)


def open_words(name: str | Path) -> Any:
    from polyvec.encoders.load import load

    if not Path(name).exists():
        raise PolyvecError(f"There is no model or file {name}.")
    if not hasattr(model := load(Path(name)), "vocabulary_"):
        raise PolyvecError(f"{name} is not a model of word vectors.")
    return model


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
    vectors = open_words(model)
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


def documents_of(model: Any) -> Any:
    if model.kind != "doc2vec":
        raise UsageError(f"A {model.kind} model keeps no documents; a doc2vec model does.")
    return model


def evaluate(model: Model, data: Path, /, *, json: Json = False) -> None:
    """Score word vectors.

    Parameters
    ----------
    data
        Analogies (four words a line, under ": section" lines) or pairs (two words and a rating a line).
    """
    scores = open_words(model).evaluate(data)
    show.json_line(scores) if json else show.scores(scores)


def export(source: Path, output: Path, documents: bool) -> int:
    if output.exists() and output.samefile(source):
        raise PolyvecError(f"{output} is the input. Choose another name for the output.")
    model = open_words(source)
    if documents or model.architecture == "dbow":
        return documents_of(model).export_documents(output)
    if output.suffix.lower() in ("", ".model"):
        model.save(output)
        return len(model.vocabulary_)
    return model.export(output)
