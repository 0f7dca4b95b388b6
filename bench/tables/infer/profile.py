"""What can be said of a column's cells, whatever their order."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.tables.cells import Cells, is_text
from bench.tables.values import NO_VALUE


@dataclass(frozen=True)
class Profile:
    cells: Cells
    index: int

    @property
    def name(self) -> str:
        return self.cells.names[self.index]

    @cached_property
    def counts(self) -> dict[str, int]:
        """The count of each distinct text, without gaps."""
        texts = self.cells.texts(self.index)
        pairs = zip(texts.categories.tolist(), np.bincount(texts.codes + 1)[1:].tolist(), strict=True)
        return {text: count for text, count in pairs if text.lower() not in NO_VALUE}

    @cached_property
    def written(self) -> pa.Array | pa.ChunkedArray:
        """The cells that are text."""
        values = self.cells.columns[self.index]
        if isinstance(values, list):
            return pa.array([cell for cell in values if isinstance(cell, str)], pa.string())
        return values if is_text(values) else pa.array([], pa.string())

    @property
    def is_mostly_unique(self) -> bool:
        return len(self.counts) > sum(self.counts.values()) / 2

    def fits(self, rule: Callable[[Any], Any]) -> bool:
        with contextlib.suppress(ValueError):
            return all(rule(text) is not None for text in self.counts)
        return False

    def matching(self, pattern: str) -> np.ndarray:
        """Whether each text of `counts` matches."""
        return pc.match_substring_regex(self._distinct, pattern).to_numpy(zero_copy_only=False)

    def mostly(self, pattern: str) -> bool:
        """Whether half of the cells match, or half of the distinct values: one stray word may fill many cells."""
        matches = self.matching(pattern)
        return bool(matches.any() and max(matches.mean(), np.average(matches, weights=[*self.counts.values()])) >= 0.5)

    def place_of(self, text: str) -> str:
        return self.cells.place(int((self.cells.texts(self.index) == text).argmax()), self.index)

    @cached_property
    def _distinct(self) -> pa.Array:
        return pa.array(self.counts, pa.string())
