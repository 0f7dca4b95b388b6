"""Some of the rows that a predictor has learned. An explanation says how a row differs from these."""

from collections import Counter

import numpy as np

from bench.core.codec import Storable
from bench.online.seen import Seen, Store
from bench.tables.table import Table

ROWS = 32
LONGEST_GAP = 500  # between two rows that are kept


class Reference(Storable):
    """Rows at even gaps, which widen with the stream. So they span its latest part, and cost no random number."""

    def __init__(self) -> None:
        self.store = Store()
        self.offered = self.kept = self.next = 0
        self.counts: Counter[int] = Counter()  # of all the labels

    def offer(self, seen: Seen, labels: np.ndarray) -> None:
        self.counts.update(labels.tolist())
        first, self.offered = self.offered, self.offered + len(seen.rows)
        while self.next < self.offered and isinstance(seen.rows, Table):
            row = seen.part(slice(self.next - first, self.next - first + 1))
            self.store.put(np.array([self.kept % ROWS]), Seen(row.rows, history=row.history))
            self.kept, self.next = self.kept + 1, self.next + min(2 * self.next // ROWS + 1, LONGEST_GAP)

    def rows(self) -> Seen | None:
        return self.store.take(np.arange(min(self.kept, ROWS))) if self.kept else None
