"""A row for each second of some videos, or for each video."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from polyvec.core.errors import UnreadableFile, UsageError
from polyvec.core.progress import Progress
from polyvec.encoders.embed.parquet import vector_type, write_rows
from polyvec.encoders.embed.result import Embedded
from polyvec.encoders.embed.scattering import Scattered
from polyvec.encoders.video import VideoFeatures
from polyvec.read.inputs import Inputs
from polyvec.read.text import well_formed


def embed_videos(inputs: Inputs, output: Path, features: Any, by_frame: bool, progress: Progress) -> Embedded:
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

    def rows() -> Iterator[dict[str, Any]]:
        paths: Any = inputs.values
        each: Iterator[Any]
        if isinstance(features, Scattered):
            each = chain.from_iterable(features.map(partial(all_rows, by_frame), paths))
        else:
            each = (rows_of(features, path, by_frame) for path in paths)
        for place, (path, found) in enumerate(zip(paths, each, strict=True)):
            names = {"id": inputs.ids and inputs.ids[place], "input": well_formed(str(path))}
            for row in found:
                result.rows += 1
                if "error" in row:
                    result.unreadable[str(path)] = row["error"]
                else:
                    result.dim = dim
                    progress(place, len(paths), f"{path.name}, {row['seconds']:,} s")
                yield names | row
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


def rows_of(features: VideoFeatures, path: Path, by_frame: bool) -> Iterator[dict[str, Any]]:
    try:
        if by_frame:
            yield from (row._asdict() | {"has_sound": row.sound is not None} for row in features.frames(path))
        else:
            found = features.summarize(path)
            yield {name: own.ravel() if isinstance(own, np.ndarray) else own for name, own in found.items()}
    except UnreadableFile as error:
        yield {"error": error.cause}


def all_rows(by_frame: bool, features: VideoFeatures, paths: list[Path]) -> list[list[dict[str, Any]]]:
    return [list(rows_of(features, path, by_frame)) for path in paths]
