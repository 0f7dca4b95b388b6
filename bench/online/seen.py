"""Rows as they were when they were predicted, and a store that keeps such rows in numbered slots."""

import json
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bench.core.codec import Storable
from bench.online.readers import Rows
from bench.tables.column import Column
from bench.tables.table import Table

BLOCKS = ("numbers", "categories", "timestamps", "embedded")


class Seen(NamedTuple):
    rows: Rows
    times: np.ndarray | None = None  # in seconds
    history: np.ndarray | None = None  # the features
    stamps: np.ndarray | None = None  # by which the history knows the rows again
    votes: np.ndarray | None = None  # of an estimator that takes them

    def part(self, rows: np.ndarray | slice) -> "Seen":
        return Seen._make(None if field is None else field[rows] for field in self)

    def arrays(self) -> dict[str, np.ndarray]:
        rows, arrays = self.rows, dict(zip(self._fields, self, strict=True))
        if isinstance(rows, Table):
            arrays |= {name: block for name in BLOCKS if (block := getattr(rows, name)).size} | {"rows": None}
        return {name: array for name, array in arrays.items() if isinstance(array, np.ndarray)}


class Store(Storable):
    """Rows in numbered slots. It grows with the highest slot, and votes for a class that came later are 0."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self.columns: tuple[Column, ...] | None = None  # of a table

    def __getstate__(self) -> dict[str, Any]:
        """The words are saved as JSON, which is ten times as fast as the codec."""
        state: dict[str, Any] = {"arrays": dict(self.arrays), "columns": self.columns}
        if (words := self.arrays.get("categories")) is not None:
            codes, distinct = pd.factorize(words.ravel())
            state |= {"arrays": self.arrays | {"categories": codes.reshape(words.shape)}}
            state |= {"words": json.dumps(distinct.tolist())}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.arrays, self.columns = state["arrays"], state["columns"]
        if "words" in state:
            self.arrays["categories"] = np.array(json.loads(state["words"]), object)[self.arrays["categories"]]

    @property
    def row_bytes(self) -> int:
        return sum(array[0].nbytes for array in self.arrays.values())

    def put(self, slots: np.ndarray, seen: Seen) -> None:
        self.columns, size = getattr(seen.rows, "columns", None), int(slots.max()) + 1
        for name, new in seen.arrays().items():
            kept = self.arrays.get(name)
            if kept is None or len(kept) < size or kept.shape[1:] != new.shape[1:]:
                kept = self.arrays[name] = _with_room(new[:0] if kept is None else kept, size, new.shape[1:])
            kept[slots] = new

    def take(self, slots: np.ndarray) -> Seen:
        arrays: dict[str, Any] = {name: array.take(slots, axis=0) for name, array in self.arrays.items()}
        if self.columns is not None:
            nothing = np.empty((len(slots), 0), np.float32)
            arrays["rows"] = Table(self.columns, *(arrays.pop(name, nothing) for name in BLOCKS))
        return Seen(**arrays)


def _with_room(kept: np.ndarray, size: int, shape: tuple[int, ...]) -> np.ndarray:
    size = len(kept) if size <= len(kept) else max(size, len(kept) + len(kept) // 4)
    larger = np.zeros((size, *shape), kept.dtype)
    larger[tuple(map(slice, kept.shape))] = kept
    return larger
