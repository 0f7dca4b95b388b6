"""The long memory's rows: a sample of the whole stream in which rare classes are kept whole."""

import numpy as np

from bench.core.compiled import compiled
from bench.online.grove.growing import uniforms
from bench.online.part import Part, extended

MOST_ROWS, LEAST_ROWS = 32_000, 2_048
MOST_VALUES = 2**23  # so wide rows get fewer slots
SPAN = 500_000  # the labels in which a row's chance to be there fades to 1/e
SETTLED = 0.9  # the share of each class's labels that must have come


class Sample(Part):
    """Class-balancing reservoir sampling (Chrysakis and Moens, 2020), with fading counts so that it never freezes."""

    def __init__(self, width: int, seed: int) -> None:
        self.rows = np.zeros((0, width), np.float32)
        self.labels = np.zeros(0, np.int64)
        self.stamps = np.zeros((0, 2))  # how many labels had come when the row was predicted, and when its own came
        self.held, self.counts = np.zeros(0, np.int64), np.zeros(0)  # by class: in the sample, and in the stream
        self.most = max(min(MOST_ROWS, MOST_VALUES // width), LEAST_ROWS)
        self.used = self.now = 0
        self.random = np.array([seed], np.uint64)

    def add_classes(self, count: int) -> None:
        self.held, self.counts = extended(self.held, count), extended(self.counts, count)

    def offer(self, rows: np.ndarray, labels: np.ndarray, predicted_at: np.ndarray) -> None:
        if (size := len(self.rows)) < min(self.used + len(rows), self.most):
            more = min(max(size // 2, 256, len(rows)), self.most - size)
            self.rows, self.labels, self.stamps = (extended(a, more) for a in (self.rows, self.labels, self.stamps))
        kept = self.rows, self.labels, self.stamps
        self.used = _offer(rows, labels, predicted_at, self.now, self.used, *kept, self.held, self.counts, self.random)
        self.now += len(rows)

    def settled(self) -> np.ndarray:
        """The slots of rows that are so old that the slowest class's labels have come.

        Among later rows the quick classes are too common, and a model would take whatever marks them for a cause.
        """
        labels, (predicted_at, learned_at) = self.labels[: self.used], self.stamps[: self.used].T
        wait = max(np.quantile((learned_at - predicted_at)[labels == label], SETTLED) for label in np.unique(labels))
        return np.flatnonzero(predicted_at <= self.now - wait)


@compiled
def _offer(
    new_rows: np.ndarray,
    new_labels: np.ndarray,
    predicted_at: np.ndarray,
    now: int,
    used: int,
    rows: np.ndarray,
    labels: np.ndarray,
    stamps: np.ndarray,
    held: np.ndarray,
    counts: np.ndarray,
    random: np.ndarray,
) -> int:
    for i, label in enumerate(new_labels):
        counts *= 1 - 1 / SPAN
        counts[label] += 1
        if used < len(rows):
            slot = used
            used += 1
        else:
            evicted = held.argmax() if held[label] < held.max() - 1 else label
            if evicted == label and _uniform(random) * counts[label] >= held[label]:
                continue
            slot = int(_uniform(random) * used)
            while labels[slot] != evicted:
                slot = int(_uniform(random) * used)
            held[evicted] -= 1
        held[label] += 1
        labels[slot], stamps[slot, 0], stamps[slot, 1] = label, predicted_at[i], now + i
        for column in range(rows.shape[1]):
            rows[slot, column] = new_rows[i, column]
    return used


@compiled
def _uniform(random: np.ndarray) -> float:
    coarse, fine, _, _ = uniforms(random)
    return coarse + (fine - 0.5) * 2.0**-16
