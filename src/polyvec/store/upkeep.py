"""Keeping the table compact and its indexes current."""

from datetime import timedelta
from typing import Any

from polyvec.core.saving import sync
from polyvec.store.table import SCHEMA, Table

KEYWORD_RULES: dict[str, Any] = {
    "base_tokenizer": "simple",
    "max_token_length": 130,
}  # a SHA-512 is a word too
APPROXIMATE_FROM = 20_000  # vectors in a space; below this, comparing with all of them takes under 25 ms
PARTITION_ROWS = 1024
FRAGMENT_ROWS = 131_072
MOST_SMALL_FRAGMENTS = 8


def is_tidy(table: Table) -> bool:
    """Upkeep ends by removing old versions, so a second version means that it is still to be done."""
    return len(table.latest().dataset.versions()) == 1


def tidy(table: Table, spare_columns: set[str]) -> None:
    """Call with the writer's lock held. `spare_columns` are kept even if they are empty."""
    sizes, dataset = table.latest().sizes, table.editable()
    if unused := set(dataset.schema.names) - set(SCHEMA.names) - sizes.keys() - spare_columns:
        dataset.drop_columns(sorted(unused))
    update_indexes(dataset, sizes)
    fragments = dataset.get_fragments()
    small = sum(fragment.physical_rows < FRAGMENT_ROWS // 2 for fragment in fragments)
    deleted = sum(fragment.num_deletions for fragment in fragments)
    if small > MOST_SMALL_FRAGMENTS or deleted > dataset.count_rows() / 4:
        dataset.optimize.compact_files(target_rows_per_fragment=FRAGMENT_ROWS, batch_size=2048, num_threads=1)
    # Lance never waits for the disk, and once the old versions are gone there is nothing to go back to.
    for path in table.path.rglob("*"):
        sync(path)
    table.editable().cleanup_old_versions(timedelta(0), delete_unverified=True)


def update_indexes(dataset: Any, sizes: dict[str, int]) -> None:
    indexes = {index.field_names[0]: index.name for index in dataset.describe_indices()}
    if indexes:
        dataset.optimize.optimize_indices()
    if "keywords" not in indexes:
        dataset.create_scalar_index("keywords", "INVERTED", memory_limit=256, **KEYWORD_RULES)
    for column, size in sizes.items():
        # The name records the size it was trained on. Partitions drawn for a quarter of the data fit badly.
        trained_on = int(indexes[column].rpartition("_")[2]) if column in indexes else 0
        if size >= max(APPROXIMATE_FROM, 4 * trained_on):
            if column in indexes:
                dataset.drop_index(indexes[column])
            name, partitions = f"{column}_{size}", max(1, size // PARTITION_ROWS)
            dataset.create_index(
                column, "IVF_SQ", name, metric="L2", num_partitions=partitions, sample_rate=64
            )
