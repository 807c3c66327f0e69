"""A row for each second of some videos, or for each video."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from polyvec.core.errors import UnreadableFile, UsageError
from polyvec.core.progress import Progress
from polyvec.encoders.embed.parquet import vector_type, write_rows
from polyvec.encoders.embed.result import Embedded
from polyvec.encoders.video import VideoFeatures
from polyvec.read.inputs import Inputs
from polyvec.read.text import well_formed


def embed_videos(
    inputs: Inputs, output: Path, features: VideoFeatures, by_frame: bool, progress: Progress
) -> Embedded:
    if not all(isinstance(value, Path) for value in inputs.values):
        raise UsageError("Video features take a video, a folder of them, or a table with a file column.")
    sides, result = features.sides, Embedded("video", len(inputs.values))
    dim = sum(side.dim for side in sides.values()) * (1 if by_frame else 2 + features.top)
    columns = ({"id": pa.string()} if inputs.ids else {}) | {"input": pa.string(), "seconds": pa.int64()}
    if by_frame:
        sources = {name: name for name in sides}
        columns |= {"frame_seconds": pa.float64()}
    else:
        sources = {f"{name}_{kind}": name for name in sides for kind in ("mean", "std", "top")}
    columns |= {"has_sound": pa.bool_()} if "sound" in sides else {}
    columns |= {column: vector_type(by_frame and sides[name].compressor) for column, name in sources.items()}

    def rows_of(path: Any) -> Iterator[dict[str, Any]]:
        if by_frame:
            return (row._asdict() | {"has_sound": row.sound is not None} for row in features.frames(path))
        found = features.summarize(path)
        return iter(
            [{name: own.ravel() if isinstance(own, np.ndarray) else own for name, own in found.items()}]
        )

    def rows() -> Iterator[dict[str, Any]]:
        for place, path in enumerate(inputs.values):
            names = {"id": inputs.ids and inputs.ids[place], "input": well_formed(str(path))}
            try:
                for row in rows_of(path):
                    result.rows, result.dim = result.rows + 1, dim
                    progress(place, len(inputs.values), f"{Path(str(path)).name}, {row['seconds']:,} s")
                    yield names | row
            except UnreadableFile as error:
                result.rows, result.unreadable[str(path)] = result.rows + 1, error.cause
                yield names | {"error": error.cause}
        result.check_any()

    # Only what a model itself gave may later meet a compressor that learned from that model.
    models = {
        column: features.source_of(name)
        + f" ({column})" * (not by_frame)
        + getattr(sides[name].compressor, "mark", "")
        for column, name in sources.items()
    }
    write_rows(output, columns | {"error": pa.string()}, models, rows())
    return result
