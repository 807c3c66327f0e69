"""The captions that a model learns from or is scored on."""

import os
from collections import defaultdict
from typing import Any

from polyvec.core.errors import UsageError
from polyvec.read.coco import is_coco, read_coco
from polyvec.read.collection import checked
from polyvec.read.examples import examples_from
from polyvec.read.scenes import checked_input


def captions_from(X: Any, y: Any, split: str, /, **columns: Any) -> tuple[list[Any], list[list[str]]]:
    """Pictures or videos, each with its captions: from COCO's format, a table, or two lists."""
    if is_coco(X) or (isinstance(X, os.PathLike) and checked(X).is_dir()):
        pictures = getattr(read_coco(X, split, "caption"), "pictures", ())
        pairs = [(own.path, one["caption"]) for own in pictures for one in own.annotations]
    elif isinstance(X, os.PathLike):
        rows = examples_from(X, columns, labelled=False, split=split).rows
        if len(rows[0]) != 2:
            raise UsageError(
                f"{X} needs a column of files and one of captions; give --file-column and --text-column."
            )
        pairs = [(file, text) for text, file in rows]
    elif y is None or len(inputs := list(checked(X))) != len(texts := list(checked(y))):
        raise UsageError(
            "Give a pathlib.Path, or a list of pictures and a caption or a list of them for each."
        )
    else:
        pairs = [
            (checked_input(own), one)
            for own, text in zip(inputs, texts, strict=True)
            for one in (text if isinstance(text, list | tuple) else [text])
        ]
    grouped: dict[Any, list[Any]] = defaultdict(list)
    for source, text in pairs:
        if source is not None and text and (text := " ".join(str(text).split())):
            grouped[source if source.__hash__ else id(source)].append((source, text))
    if not grouped:
        raise UsageError("There is no picture with a caption.")
    return [own[0][0] for own in grouped.values()], [[text for _, text in own] for own in grouped.values()]
