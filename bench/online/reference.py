"""Some of the rows that a predictor has learned. An explanation says how a row differs from these."""

from collections import Counter

import numpy as np

from bench.core.codec import Storable
from bench.online.seen import Seen, Store
from bench.tables.table import Table

ROWS, A_CLASS = 32, 16
MOST_CLASSES = 16  # the first to come; so many wide rows are not worth keeping of each of a thousand
LONGEST_GAP = 500  # of a class's rows, between two that are kept


class Reference(Storable):
    """Equally many rows of each class, since a few at random would often hold none of a rare one.

    A class's rows are kept at gaps that widen with the stream. So they span its latest part, and need no random number.
    """

    def __init__(self) -> None:
        self.store = Store()
        self.counts: Counter[int] = Counter()  # of all the labels
        self.next: dict[int, int] = {}  # by class, the count at which a row is kept
        self.kept: Counter[int] = Counter()

    def offer(self, seen: Seen, labels: np.ndarray) -> None:
        for at, label in enumerate(labels.tolist() if isinstance(seen.rows, Table) else ()):
            self.counts[label] = count = self.counts[label] + 1
            if count == self.next.get(label, len(self.next) < MOST_CLASSES):
                self.next[label] = count + min(2 * count // A_CLASS + 1, LONGEST_GAP)
                row, slot = seen.part(slice(at, at + 1)), A_CLASS * list(self.next).index(label)
                self.store.put(np.array([slot + self.kept[label] % A_CLASS]), Seen(row.rows, history=row.history))
                self.kept[label] += 1

    def rows(self) -> Seen | None:
        """The reference rows, taken from the classes in turn."""
        slots = [
            A_CLASS * at + age for age in range(A_CLASS) for at, label in enumerate(self.next) if age < self.kept[label]
        ]
        return self.store.take(np.sort(slots[:ROWS])) if slots else None
