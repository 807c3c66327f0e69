"""Choosing the model and the kind of rows, and refusing what does not go together."""

from collections import Counter
from pathlib import Path
from typing import Any

from polyvec.core.catalogue import DEFAULTS
from polyvec.core.compute import Compute
from polyvec.core.errors import UsageError
from polyvec.core.output_checks import check_not_input
from polyvec.core.places import is_remote, located
from polyvec.core.progress import Progress, silent
from polyvec.core.workers import workers_at
from polyvec.encoders.embed.inputs import embed_inputs
from polyvec.encoders.embed.result import Embedded
from polyvec.encoders.embed.scattering import Scattered
from polyvec.encoders.load import load_compressor, load_encoder, name_of
from polyvec.read.columns import InputColumns
from polyvec.read.files import MODALITIES, expect_files
from polyvec.read.formats import kind_of
from polyvec.read.inputs import read_inputs


def embed(
    source: Path,
    output: Path,
    model: str | None,
    columns: InputColumns,
    compute: Compute,
    progress: Progress = silent,
    *,
    level: str | None = None,
    video: dict[str, Any] | None = None,
    compressor: Path | None = None,
    vector_column: str | None = None,
    inverse: bool = False,
    scheduler: str | None = None,
) -> Embedded:
    """The default model is that of the commonest kind of input. `video` holds the video model's settings."""
    source = located(source)
    check_not_input(output, [source, model])
    form, hardware = output.suffix.lower(), compute.get_params()
    model = model or ("video" if level or video else None)
    is_video = str(model).lower() == "video"
    if (level or video) and not is_video:
        raise UsageError("--level and the other video options are for --model video.")
    if is_video and (compressor or (level == "frame" and form != ".parquet")):
        raise UsageError(
            "Video features take --image-compressor and --audio-compressor, and frames need .parquet."
        )
    if not (scheduler or is_remote(source)):
        expect_files(source)
    encoder = (
        load_encoder(model, **hardware, **video or {})
        if model and form in (".npy", ".parquet", ".npz")
        else None
    )
    if form not in (".npy", ".parquet") and not (encoder and encoder.sparse and not compressor):
        raise UsageError(
            f"The output must be a .npy or .parquet file, or .npz for counts; not {output.name}."
        )
    if getattr(encoder, "kind", None) == "compressor" and not compressor:
        from polyvec.encoders.embed.codes import convert

        return convert(source, output, encoder, vector_column, inverse, progress)
    if inverse or vector_column:
        raise UsageError(
            "--inverse and --vector-column are for a file of vectors, with a compressor as --model."
        )

    if compressor and source.suffix.lower() in (".npy", ".parquet") and not (model or columns.text_column):
        raise UsageError("To compress a file of vectors, give the compressor as --model. Else name a model.")
    columns = columns.after(getattr(encoder, "columns_", {}))
    inputs = read_inputs(source, columns, prefer_files=encoder is not None and encoder.takes != {"text"})
    files = [value for value in inputs.values if isinstance(value, Path)]
    check_not_input(output, files)
    if encoder is None:
        kinds = Counter(MODALITIES[kind][0] for path in files if (kind := kind_of(path)))
        model = DEFAULTS[max(kinds, key=kinds.__getitem__, default="text")]
        encoder = load_encoder(model, **hardware)
    name, packer = name_of(encoder, model), compressor and load_compressor(compressor, encoder, model)
    with workers_at(scheduler, compute) as workers:
        encoder = Scattered(encoder, str(model), video or {}, workers) if workers else encoder
        if is_video and form == ".parquet":
            from polyvec.encoders.embed.videos import embed_videos

            return embed_videos(inputs, output, encoder, level == "frame", progress)
        return embed_inputs(inputs, output, encoder, name, packer, progress)
