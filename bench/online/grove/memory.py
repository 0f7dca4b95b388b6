"""The class-balanced memory: the latest rows of each class."""

import numpy as np

from bench.core.compiled import compiled
from bench.online.part import Part, extended

PER_CLASS = 2_000
SLOTS = 16_384  # in all; then a row replaces the oldest of the largest class, as in CBRS
MOST_VALUES = 2**24  # so wide rows get fewer slots
LEAST_SLOTS = 2_048
LONGEST_SPAN = 8_000
FOREVER = 2**62  # the horizon that reaches every row


class Memory(Part):
    """`slots[label, :held[label]]` says where a class's rows lie, the newest first."""

    def __init__(self, width: int) -> None:
        self.rows = np.zeros((0, width))
        self.scaled = np.zeros((0, width), np.float32)
        self.arrived = np.zeros(0, np.int64)
        self.slots = np.zeros((0, PER_CLASS), np.int32)
        self.held = np.zeros(0, np.int64)
        self.most = max(min(SLOTS, MOST_VALUES // width), LEAST_SLOTS)
        self.used = 0
        self.classes = 0
        self.now = 0  # the rows seen

    def add_classes(self, count: int) -> None:
        self.slots = extended(self.slots, count)
        self.held = extended(self.held, count)
        self.classes += count

    def store(self, rows: np.ndarray, scaled: np.ndarray, labels: np.ndarray) -> None:
        size = len(self.rows)
        if size < min(self.used + len(rows), self.most):
            more = min(max(size // 2, 256), self.most - size)
            self.rows, self.scaled, self.arrived = (extended(a, more) for a in (self.rows, self.scaled, self.arrived))
        self.used = _store(
            rows, scaled, labels, self.now, self.used, self.rows, self.scaled, self.arrived, self.slots, self.held
        )
        self.now += len(rows)

    def reach(self, horizon: int, least: int) -> np.ndarray:
        """How many rows each class offers: those within the horizon, but at least its latest few, however old."""
        return _reach(self.slots, self.held, self.arrived, self.now - horizon, least)

    def span(self, horizon: int, least: int) -> int:
        """About how many rows pass until all rows within that reach have been replaced."""
        return min(max(horizon, 2 * least * self.classes), self.now, LONGEST_SPAN)

    def latest(self, per_class: int) -> np.ndarray:
        """The slots of each class's latest rows, in the order of arrival."""
        slots = self.slots[:, :per_class]
        slots = slots[np.arange(slots.shape[1]) < self.held[:, None]]
        return slots[np.argsort(self.arrived[slots])]


@compiled
def _store(
    new_rows: np.ndarray,
    new_scaled: np.ndarray,
    labels: np.ndarray,
    now: int,
    used: int,
    rows: np.ndarray,
    scaled: np.ndarray,
    arrived: np.ndarray,
    slots: np.ndarray,
    held: np.ndarray,
) -> int:
    for i, label in enumerate(labels):
        if held[label] < slots.shape[1] and used < len(rows):
            slot = used
            used += 1
        else:
            largest = label
            for other in range(len(held)):
                if held[other] > held[largest]:
                    largest = other
            held[largest] -= 1
            slot = slots[largest, held[largest]]
        own = slots[label]
        for age in range(held[label], 0, -1):
            own[np.uint64(age)] = own[np.uint64(age - 1)]  # unsigned indices need no check
        own[0] = slot
        held[label] += 1
        arrived[slot] = now + i
        for column in range(rows.shape[1]):
            rows[slot, column] = new_rows[i, column]
            scaled[slot, column] = new_scaled[i, column]
    return used


@compiled
def _reach(slots: np.ndarray, held: np.ndarray, arrived: np.ndarray, since: int, least: int) -> np.ndarray:
    counts = np.empty(len(held), np.int64)
    for label in range(len(held)):
        low, high = min(least, held[label]), held[label]
        while low < high:
            middle = (low + high) // 2
            if arrived[slots[label, middle]] >= since:
                low = middle + 1
            else:
                high = middle
        counts[label] = low
    return counts
