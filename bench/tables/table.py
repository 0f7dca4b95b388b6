"""A table's features as they are: numbers with gaps, categories by name, and real times."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from bench.tables.column import Column, Kind
from bench.tables.values import LIST

ARRAY = "x"  # the name of an array's one column


@dataclass(frozen=True, eq=False)
class Table:
    """The features in blocks by kind. Each has the shape (rows, values), in the order of `columns`."""

    columns: tuple[Column, ...]
    numbers: np.ndarray  # NaN where missing
    categories: np.ndarray  # objects: each cell's word
    timestamps: np.ndarray  # seconds since 1970, NaN where missing
    embedded: np.ndarray  # what an encoder has made of the texts

    @staticmethod
    def of_numbers(numbers: np.ndarray, columns: tuple[Column, ...] = ()) -> "Table":
        columns, nothing = columns or (array_column(numbers.shape[1]),), np.empty((len(numbers), 0))
        return Table(columns, numbers, nothing.astype(object), nothing, nothing.astype(np.float32))

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: np.ndarray | slice) -> "Table":
        blocks = self.numbers, self.categories, self.timestamps, self.embedded
        return Table(self.columns, *(block[rows] for block in blocks))

    @staticmethod
    def joined(parts: list["Table"]) -> "Table":
        names = "numbers", "categories", "timestamps", "embedded"
        blocks = (np.concatenate([getattr(part, name) for part in parts]) for name in names)
        return parts[0] if len(parts) == 1 else Table(parts[0].columns, *blocks)

    def of(self, kind: Kind) -> list[Column]:
        """For each value of that block's rows, its column."""
        return [column for column in self.columns if kind in column.kinds for _ in range(column.width)]

    def single_columns(self) -> Iterator[tuple[Column, np.ndarray]]:
        """The columns that have one kind and one value a row, each with its values."""
        blocks: dict[Kind, np.ndarray] = {"number": self.numbers, "category": self.categories}
        blocks["timestamp"] = self.timestamps
        for kind, block in blocks.items():
            pairs = zip(self.of(kind), block.T, strict=True)
            yield from ((column, values) for column, values in pairs if column.width == 1 and not column.mixed)

    @property
    def is_plain_numbers(self) -> bool:
        return all(column.kinds == ("number",) for column in self.columns) and not np.isnan(self.numbers).any()

    def with_embedded(self, features: np.ndarray) -> "Table":
        return replace(self, embedded=features)

    def digest(self) -> str:
        content = hashlib.sha256(repr([(column.name, column.kind, column.width) for column in self.columns]).encode())
        content.update("".join(column.name for column in self.columns if column.also_category).encode())
        for block in (self.numbers, self.timestamps, self.embedded):
            content.update(np.ascontiguousarray(block).ravel().data)
        for words in self.categories.T:
            content.update("\0".join(words).encode())
        return content.hexdigest()


def array_column(width: int) -> Column:
    return Column(ARRAY, format=LIST, width=width, why="an array of numbers")
