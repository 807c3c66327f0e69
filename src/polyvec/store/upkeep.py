"""Keeping the table compact and its indexes current."""

import math
from datetime import timedelta
from typing import Any

import pyarrow as pa

from polyvec.store.table import SCHEMA, Table
from polyvec.store.versions import FAILURES, manifests_of, remove_torn

# ICU finds the words of Chinese and Japanese. Its own stop list spans many languages, so we give one.
STOP_WORDS = (
    "a about after all also an and any are as at be been being between both but by can could did do does "
    "for from had has have he her his how i if in into is it its me my no not of on or our she should so "
    "some such than that the their them then there these they this those to was we were what when where "
    "which who why will with would you your "
)
KEYWORD_RULES: dict[str, Any] = {
    "base_tokenizer": "icu/split",
    "custom_stop_words": STOP_WORDS.split(),
    "max_token_length": 130,  # a SHA-512 is a word too
}
APPROXIMATE_FROM = 5000  # rows; below this, a search of the vectors themselves is as fast
METRIC = "cosine"  # Lance scans it three times as fast as "dot", and unlike "l2" it leaves zero vectors out
FRAGMENT_ROWS = 131_072
MOST_SMALL_FRAGMENTS = 8


def is_tidy(table: Table) -> bool:
    """Upkeep ends by removing old versions, so a second version means that it is still to be done.

    So do data files that an interrupted run never committed.
    """
    dataset = table.latest().dataset
    used = sum(len(own.data_files()) for own in dataset.get_fragments())
    data = table.path / "data"
    return len(manifests_of(table.path)) == 1 and used == (len([*data.iterdir()]) if data.exists() else 0)


def tidy(table: Table, spare_columns: set[str]) -> None:
    """Call with the writer's lock held. `spare_columns` are kept even if they are empty."""
    sizes, dataset = table.latest().sizes, table.editable()
    if unused := set(dataset.schema.names) - set(SCHEMA.names) - sizes.keys() - spare_columns:
        dataset.drop_columns(sorted(unused))
    fragments = dataset.get_fragments()
    deleted = sum(fragment.num_deletions for fragment in fragments)
    if deleted or indexes_lost_fragments(dataset):
        # Deleting only marks rows. Their words stay in the index and the data until those are written anew.
        index_keywords(dataset)
    update_indexes(dataset, sizes)
    small = sum(fragment.physical_rows < FRAGMENT_ROWS // 2 for fragment in fragments)
    if deleted or small > MOST_SMALL_FRAGMENTS:
        dataset.optimize.compact_files(
            target_rows_per_fragment=FRAGMENT_ROWS,
            materialize_deletions_threshold=0,
            batch_size=2048,
            num_threads=1,
        )
    table.sync()  # once the old versions are gone, there is nothing to go back to
    table.editable().cleanup_old_versions(timedelta(0), delete_unverified=True)


def prepare(table: Table) -> None:
    """Make the table and its keyword index, so that rows are searched by the same rules from the start."""
    remove_torn(table.path)
    if not table.newest():
        table.create()
    if lacking := [own for own in SCHEMA if own.name not in table.latest().dataset.schema.names]:
        table.editable().add_columns(pa.schema(lacking))
    if not table.latest().dataset.describe_indices():
        index_keywords(table.editable())


def index_keywords(dataset: Any) -> None:
    dataset.create_scalar_index("keywords", "INVERTED", with_position=True, replace=True, **KEYWORD_RULES)


def indexes_lost_fragments(dataset: Any) -> bool:
    """Whether the keyword index covers a fragment of which every row was removed."""
    live = {fragment.fragment_id for fragment in dataset.get_fragments()}
    segments = (
        own
        for index in dataset.describe_indices()
        if index.field_names == ["keywords"]
        for own in index.segments
    )
    return any(set(own.fragment_ids) - live for own in segments)


def update_indexes(dataset: Any, sizes: dict[str, int]) -> None:
    dataset.optimize.optimize_indices()
    # Small spaces are indexed too: without an index, a search reads the null of every other row.
    if dataset.count_rows() < APPROXIMATE_FROM:
        return
    names = {index.field_names[0]: index.name for index in dataset.describe_indices()}
    for column, size in sizes.items():
        if column in names:
            # The name ends with the size it was trained on, and old partitions fit new data badly.
            if size < 4 * int(names[column].rpartition("_")[2]):
                continue
            dataset.drop_index(names[column])
        shape = {"num_partitions": partitions_for(size), "sample_rate": 64}
        try:
            dataset.create_index(column, "IVF_SQ", f"{column}_{size}", METRIC, **shape)
        except FAILURES as error:
            if "KMeans cannot train" not in str(error):  # on vectors that are nearly all zero
                raise


def partitions_for(size: int) -> int:
    """Few, since building the index compares every vector with each, and a search takes a large share."""
    return max(1, min(size // 4096, math.isqrt(size) // 3))
