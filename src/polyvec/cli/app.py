"""The commands. Each imports the library when it runs, so that --help answers at once."""

import gc
import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, CycloptsError, Parameter

from polyvec.cli import models as trained
from polyvec.cli import pictures, show, tasks
from polyvec.cli import store as searching
from polyvec.cli.filters import filters
from polyvec.cli.generate import generate
from polyvec.cli.options import (
    ComputeOptions,
    Json,
    Scheduler,
    StorePath,
    as_typed,
    open_store,
    table_options,
    typed,
)
from polyvec.cli.serve import serve
from polyvec.cli.train import train
from polyvec.core.catalogue import CATALOGUE, FORMULAS, TRAINED, VIDEO
from polyvec.core.compute import Compute
from polyvec.core.errors import PolyvecError, UsageError
from polyvec.core.saving import check_not_input
from polyvec.encoders.video_settings import VideoModels
from polyvec.read.columns import InputColumns

app = App(
    name="polyvec",
    help="Turn text, images, audio and video into vectors, and search them.",
    default_parameter=Parameter(negative=()),
    help_format="plaintext",
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)

Output = Annotated[
    Path, Parameter(alias="-o", help="A .npy or .parquet file; for counts, also SciPy's sparse .npz.")
]
VideoOptions: Any = as_typed(VideoModels, "Video")
InputOptions: Any = table_options(InputColumns)


@app.command(sort_key=4)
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

    options: dict[str, Any] = {"level": level, "video": typed(video), "compressor": compressor}
    options |= {"inverse": inverse, "vector_column": vector_column, "scheduler": scheduler}
    with show.progress_bar("Encoding") as progress:
        done = embed(
            input, output, model, columns or InputColumns(), compute or Compute(), progress, **options
        )
    show.json_line(asdict(done)) if json else show.embedded(done, output)


app.command(searching.index, sort_key=1)
app.command(searching.search, sort_key=2)
app.command(searching.status, sort_key=3)
app.command(serve, sort_key=3.5)
app.command(train)
app.command(filters)
app.command(tasks.predict, sort_key=6)
app.command(trained.evaluate, sort_key=7)
app.command(generate, sort_key=7.6)
app.command(pictures.caption, sort_key=10.0)
app.command(pictures.ask, sort_key=10.1)
app.command(pictures.detect, sort_key=10.2)
app.command(pictures.segment, sort_key=10.3)
app.command(pictures.stylize, sort_key=10.4)
app.command(trained.similar, sort_key=8)
app.command(trained.topics, sort_key=9)
app.command(tasks.explain, sort_key=7.5)
app.command(tasks.classify, sort_key=7.7)
app.command(tasks.cluster, sort_key=13)
app.command(tasks.duplicates, sort_key=14)


@app.command(sort_key=20)
def export(
    source: Path | None = None,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    store: StorePath = None,
    space: Literal["text", "picture", "sound"] | None = None,
    under: Path | None = None,
    documents: Annotated[bool, Parameter(show_default=False)] = False,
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
    under
        Only this file or folder of a store.
    documents
        A doc2vec or lda model's documents, rather than its words.
    """
    from polyvec.core.model_folder import is_model

    check_not_input(output, [source])
    if source and (source.is_file() or is_model(source)):
        rows = trained.export(source, output, documents)
    else:
        rows = open_store(source or store).export(output, space=space, under=under)
    show.json_line({"rows": rows}) if json else show.exported(rows, output)


@app.command(sort_key=21)
def models(*, json: Json = False) -> None:
    """List the models known by name."""
    if json:
        for entry in CATALOGUE:
            show.json_line(asdict(entry))
        for name, method in (FORMULAS | {"video": VIDEO}).items():
            show.json_line({"name": name, "about": method.about})
    else:
        show.catalogue(CATALOGUE, FORMULAS, VIDEO, TRAINED)


def run(arguments: list[str]) -> int:
    """Run a command line, and give its exit status."""
    try:
        with show.notices():
            app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except (UsageError, CycloptsError) as error:
        show.error(error)
        return 2
    except BrokenPipeError:  # as in `polyvec search ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (PolyvecError, OSError) as error:
        show.error(error)
        return 1
    except MemoryError as error:
        show.error(f"There is not enough memory for this. {error}")
        return 1
    except KeyboardInterrupt:
        show.error("Interrupted.")
        return 130
    return 0


def main() -> None:
    gc.set_threshold(100_000)  # by default, the collector takes a tenth of the time that big imports do
    status = run(sys.argv[1:])
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # everything is saved; this neither waits for a reading thread nor tears PyTorch down
