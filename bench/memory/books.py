"""Which class holds which slots. Every answer is kept up to date, so that none takes a pass over the classes."""

from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

ALLOCATED_AT_ONCE = 2**14  # rows; notes on a larger memory grow as it fills


def with_room(notes: np.ndarray, rows: int, limit: int) -> np.ndarray:
    """The notes, padded with zeros to at least `rows` rows and at most `limit`."""
    if rows <= len(notes):
        return notes
    larger = np.zeros((limit if limit <= ALLOCATED_AT_ONCE else min(2 * rows, limit), *notes.shape[1:]), notes.dtype)
    larger[: len(notes)] = notes
    return larger


class Books:
    """An index of slots by class. Seeded picks depend on its order: slots ascend, and classes go by first storage."""

    def __init__(self, size: int, classes: Iterable[int] = ()) -> None:
        self.size, self.stored, self.most = size, 0, 0
        self.counts: Counter[int] = Counter()
        self.slots: dict[int, list[int]] = {}
        self.labels, self.ranks = np.zeros(0, np.int64), np.zeros(0, np.int64)  # by slot
        self.classes: list[int] = []  # by rank
        self._rank_of: dict[int, int] = {}
        self._tiers: defaultdict[int, list[int]] = defaultdict(list)  # count -> the ranks that have it
        self._slot_arrays: dict[int, np.ndarray] = {}
        self._marked: set[int] | None = None  # as of the last mark_largest, like the next two
        self._marked_most = 0
        self._changed: set[int] = set()
        for label in classes:
            self._open(label)

    def write(self, slot: int, label: int) -> int | None:
        """Give a slot a new label, and return the one that it had."""
        leaver = None
        if slot == self.stored:
            self.stored += 1
            self.labels = with_room(self.labels, self.stored, self.size)
            self.ranks = with_room(self.ranks, self.stored, self.size)
        elif (leaver := self.labels.item(slot)) == label:
            return leaver
        else:
            _remove(self.slots[leaver], slot)
            self._recount(leaver)
        if label not in self.slots:
            self._open(label)
        insort(self.slots[label], slot)
        self._recount(label)
        self.labels[slot], self.ranks[slot] = label, self._rank_of[label]
        return leaver

    def slot_array(self, label: int) -> np.ndarray:
        if label not in self._slot_arrays:
            self._slot_arrays[label] = np.array(self.slots.get(label, ()), dtype=np.int64)
        return self._slot_arrays[label]

    def largest_ranks(self) -> list[int]:
        return self._tiers[self.most]

    def largest(self) -> list[int]:
        return [self.classes[rank] for rank in self.largest_ranks()]

    def mark_largest(self, marked: set[int]) -> None:
        if marked is not self._marked or self.most != self._marked_most:
            marked.update(self.largest())
            self._marked, self._marked_most = marked, self.most
        if self._changed:
            marked.update([label for label in self._changed if self.counts[label] == self.most])
            self._changed.clear()

    def _open(self, label: int) -> None:
        self._rank_of[label], self.counts[label], self.slots[label] = len(self.classes), 0, []
        self.classes.append(label)

    def _recount(self, label: int) -> None:
        """Update the index after the class has gained or lost one slot."""
        rank, before, after = self._rank_of[label], self.counts[label], len(self.slots[label])
        if before:
            _remove(self._tiers[before], rank)
            if not self._tiers[before]:
                del self._tiers[before]
        if after:
            insort(self._tiers[after], rank)
        if after > self.most or self.most not in self._tiers:
            self.most = after
        self.counts[label] = after
        self._changed.add(label)
        self._slot_arrays.pop(label, None)


def _remove(ascending: list[int], value: int) -> None:
    del ascending[bisect_left(ascending, value)]
