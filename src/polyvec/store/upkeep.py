"""Keeping the table compact and its indexes current."""

from datetime import timedelta
from typing import Any

from polyvec.core.saving import sync
from polyvec.store.table import SCHEMA, Table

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
APPROXIMATE_FROM = (
    20_000  # rows; below this, an exact search of a space takes about as long as encoding the query
)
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


def prepare(table: Table) -> None:
    """Make the table and its keyword index, so that rows are searched by the same rules from the start."""
    if not table.exists():
        table.create()
    if not table.latest().dataset.describe_indices():
        table.editable().create_scalar_index("keywords", "INVERTED", with_position=True, **KEYWORD_RULES)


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
        partitions = max(1, size // PARTITION_ROWS)
        dataset.create_index(
            column, "IVF_SQ", f"{column}_{size}", "dot", num_partitions=partitions, sample_rate=64
        )
