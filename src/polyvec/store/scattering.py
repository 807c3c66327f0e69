"""`Reading` on the workers of a Dask cluster. They send rows back, and only `index` commits."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import groupby
from typing import Any

from polyvec.core.compute import Compute
from polyvec.core.errors import PolyvecError
from polyvec.core.parallel import batches
from polyvec.core.workers import Workers
from polyvec.encoders.base import share_of_job
from polyvec.read.formats import CONTAINERS, TABLES, format_of
from polyvec.read.item import Item
from polyvec.store.manifest import Manifest
from polyvec.store.reading import Encoded, Reading
from polyvec.store.record import Record, stamp_of, status_now
from polyvec.store.spaces import Encoders, Spaces
from polyvec.store.table import Row

LARGE = 2**22  # bytes


def scattered(
    records: list[Record], reading: Reading, spaces: Spaces, workers: Workers
) -> Iterator[list[Encoded]]:
    """What `reading.files` gives, in the same order."""

    def on_workers(task: Any, jobs: Any) -> Iterator[Any]:
        for manifest, result in workers.map(partial(task, spaces.for_worker(), job) for job in jobs):
            spaces.adopt(manifest)
            yield result

    for is_large, own in groupby(records, key=is_too_large):
        if is_large:
            yield from reading.files(own, partial(on_workers, encode))
            continue
        for done, unseen in on_workers(read, batches(own, lambda one: share_of_job(one.path, one.size), 1)):
            yield done
            for record in filter(is_unchanged, unseen):
                raise PolyvecError(
                    f"A worker does not see {record.path} as this machine does. Workers need the files at "
                    "the same paths, on a shared disk or at an s3:// address."
                )
            yield from reading.files(unseen, partial(on_workers, encode))


def is_too_large(record: Record) -> bool:
    """For one job. Such a file is read here, and all the workers encode its items."""
    return (record.size or 0) > LARGE and format_of(record.path) in {"plain", *TABLES, *CONTAINERS}


def is_unchanged(record: Record) -> bool:
    return (status := status_now(record.path)) is not None and stamp_of(status) == record.stamp


def read(manifest: Manifest, records: list[Record], compute: Compute) -> tuple[Manifest, Any]:
    """The files' rows, and the files that are not as `index` found them."""
    seen, unseen = list[Record](), list[Record]()
    for record in records:
        (seen if is_unchanged(record) else unseen).append(record)
    return manifest, ([own for batch in reading_for(manifest, compute).files(seen) for own in batch], unseen)


def encode(manifest: Manifest, items: list[Item], compute: Compute) -> tuple[Manifest, list[list[Row]]]:
    return manifest, reading_for(manifest, compute).rows_of(items)


def reading_for(manifest: Manifest, compute: Compute) -> Reading:
    return Reading(Spaces(manifest, encoders_for(**compute.hardware)))


@cache
def encoders_for(**hardware: Any) -> Encoders:
    return Encoders(Compute(**hardware))
