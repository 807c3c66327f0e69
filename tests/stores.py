"""Comparing what stores hold."""

from dataclasses import dataclass

import numpy as np

import polyvec
from polyvec.store.table import SCHEMA


@dataclass(eq=False)
class Near:
    """A vector, equal to what another batch makes of the same item."""

    values: list[float]

    def __eq__(self, other):
        return np.allclose(self.values, other.values, atol=0.005)


def rows_of(store, root=""):
    """Every row with its vector, by path, and in a file by its order. Paths are given below `root`."""
    rows = polyvec.Store(store).snapshot().dataset.to_table(scan_in_order=True).to_pylist()
    return [
        {name: row[name] for name in SCHEMA.names}
        | {"path": row["path"].removeprefix(str(root)), "record": bool(row["record"])}
        | {"vector": row["space"] and Near(row[row["space"]])}
        for row in sorted(rows, key=lambda row: row["path"])
    ]
