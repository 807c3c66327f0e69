"""The commands that write vectors for other programs."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from polyvec.cli import show
from polyvec.cli.opening import check_options, open_model, open_store, refuse_options
from polyvec.cli.options import (
    ComputeOptions,
    Flag,
    Json,
    Scheduler,
    StorePath,
    Under,
    as_typed,
    table_options,
    typed,
    used,
)
from polyvec.core.compute import Compute
from polyvec.core.output_checks import check_not_input
from polyvec.core.progress import count
from polyvec.encoders.video_settings import VideoModels
from polyvec.read.columns import InputColumns

Output = Annotated[
    Path, Parameter(alias="-o", help="A .npy or .parquet file; for counts, also SciPy's sparse .npz.")
]
VideoOptions: Any = as_typed(VideoModels, "Video")
InputOptions: Any = table_options(InputColumns)


def embed(
    input: Path,
    /,
    *,
    output: Output,
    model: str | None = None,
    level: Annotated[Literal["frame", "video"] | None, Parameter(group="Video")] = None,
    video: VideoOptions = None,
    compressor: Annotated[Path | None, Parameter(group="Compression")] = None,
    inverse: Annotated[bool, Parameter(group="Compression", show_default=False)] = False,
    vector_column: Annotated[str | None, Parameter(group="Compression")] = None,
    scheduler: Scheduler = None,
    json: Json = False,
    columns: InputOptions = None,
    compute: ComputeOptions = None,
) -> None:
    """Write one vector for each input, in order.

    Parameters
    ----------
    input
        A .txt file (a text on each line), a table, a folder (an input in each file) or any one file,
        here or at an s3:// address.
    model
        A name from `polyvec models`, a Hugging Face id or a folder; by default, the one for the input's kind.
    level
        With --model video, a row for each second (frame) or, by default, for each video.
    compressor
        Write this compressor's codes, of a byte each, in the place of the vectors.
    inverse
        With a compressor as the model, turn a file of codes back into vectors.
    vector_column
        With a compressor as the model, the Parquet column to convert.
    """
    from polyvec.encoders.embed.job import embed

    for folder in filter(None, (model, compressor)):  # whose arrays may be a link to the output
        check_not_input(output, Path(str(folder)).glob("*.safetensors"))
    options: dict[str, Any] = {"level": level, "video": typed(video), "compressor": compressor}
    options |= {"inverse": inverse, "vector_column": vector_column, "scheduler": scheduler}
    with show.progress_bar("Encoding") as progress:
        done = embed(
            input, output, model, columns or InputColumns(), compute or Compute(), progress, **options
        )
    if json:
        return show.json_line(asdict(done))
    rows = "each" if done.rows == done.inputs else f"each of {count(done.rows, 'row')}"
    show.say(
        f"Read {count(done.inputs, 'input')}; wrote {done.dim} numbers for {rows} to {output} ({done.model})."
    )
    show.problems("Wrote a null and its cause for", done.unreadable.items(), show.MOST_LISTED)


def export(
    source: Path | None = None,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    store: StorePath = None,
    space: Literal["text", "picture", "sound"] | None = None,
    under: Under = None,
    documents: Flag = False,
    json: Json = False,
) -> None:
    """Write the vectors of a store or a model, or transcripts, for other programs.

    Parameters
    ----------
    source
        A store, a saved model, or a word2vec, GloVe or fastText file; by default, the store.
    output
        A .parquet or .npy file. For transcripts .srt or .txt. For topics and terms also .csv. For words also
        .vec or .bin (word2vec's formats), or else a model's folder.
    space
        Only the vectors of this space of a store; a .npy file holds just one.
    documents
        A doc2vec or lda model's documents, rather than its words.
    """
    from polyvec.core.model_folder import is_model

    check_not_input(output, [source])
    if source and (source.is_file() or is_model(source)):
        refuse_options(used(store=store, space=space, under=under), "a model")
        rows = export_model(source, output, documents)
    else:
        refuse_options(used(documents=documents), "a store")
        rows = open_store(source or store).export(output, space=space, under=under)
    show.json_line({"rows": rows}) if json else show.say(f"Wrote {count(rows, 'row')} to {output}.")


def export_model(source: Path, output: Path, documents: bool) -> int:
    model = open_model(source, "a model with vectors or terms", methods=("export",))
    if documents or getattr(model, "architecture", None) == "dbow":
        check_options(model, [] if hasattr(model, "export_documents") else ["documents"])
        return model.export_documents(output)
    if output.suffix.lower() in ("", ".model"):
        model.save(output)
        return len(model.vocabulary_)
    return model.export(output)
