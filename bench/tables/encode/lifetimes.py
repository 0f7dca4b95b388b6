"""Whether a column's categories come and go for good, as batch numbers and campaigns do."""

import numpy as np

from bench.core.codec import Storable

LEAST_ROWS = 5  # of a category, before its absence says anything
ENDED = 2  # a category has ended once it has been absent this many times as long as it was present


class Lifetimes(Storable):
    """When each slot's category came first and last."""

    def __init__(self, slots: int) -> None:
        self.column_of = np.full(slots, -1)
        self.count, self.first, self.last = np.zeros((3, slots), dtype=np.int64)
        self.now = 0

    def begin(self, slot: int, column: int) -> None:
        self.column_of[slot], self.first[slot] = column, self.now

    def note(self, slots: np.ndarray, rows: int) -> None:
        """These slots occurred in the next `rows` rows."""
        self.now += rows
        np.add.at(self.count, slots, 1)
        self.last[slots] = self.now

    def moves_on(self, column: int) -> bool:
        """Whether most of the column's categories have ended."""
        judged = (self.column_of == column) & (self.count >= LEAST_ROWS)
        has_ended = judged & (self.now - self.last > ENDED * (self.last - self.first))
        return bool(2 * has_ended.sum() > judged.sum())
