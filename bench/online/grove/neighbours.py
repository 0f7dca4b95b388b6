"""Nearest neighbours among each class's latest rows."""

import numpy as np

from bench.core.compiled import compiled
from bench.online.grove.columns import Columns
from bench.online.grove.expert import Expert, RawAndScaled
from bench.online.grove.memory import Memory

LATEST = (4, 32)  # rows a class, for the votes that look at fewer than all
PER_CLASS = 256
IN_ALL = 2_048  # where there are many classes, as long as each keeps its latest
NUMBER_CAP = 9.0  # on one column's squared distance, in variances
CATEGORY_DISTANCE = 2.0  # as far as two random numbers lie apart
NEAREST = 1e-3  # an equal row counts as this near
POWER = 4


class Neighbours(Expert):
    """A vote from each class's very latest rows, one from some more, and one from all that are kept."""

    def __init__(self) -> None:
        self.prior = [0.05, 0.05, 0.125]

    def rescale(self, memory: Memory, columns: Columns) -> None:
        size = max(min(PER_CLASS, IN_ALL // memory.classes), LATEST[-1])
        self.seen = np.minimum(memory.held, size)
        oldest_first = np.maximum(self.seen[:, None] - 1 - np.arange(size), 0)
        rows = memory.scaled[np.take_along_axis(memory.slots, oldest_first, axis=1)]
        self.kept = np.array(rows.transpose(0, 2, 1), order="C")  # a ring for each class and column

        sample = memory.scaled[memory.latest(max(PER_CLASS // memory.classes, 8))]
        variance = np.where(columns.is_category, 1.0, sample.var(axis=0) + 0.05)
        usefulness = columns.usefulness()
        self.weights = (usefulness / variance).astype(np.float32)
        self.caps = (usefulness * np.where(columns.is_category, CATEGORY_DISTANCE, NUMBER_CAP)).astype(np.float32)

    def learn(self, batch: RawAndScaled, labels: np.ndarray, memory: Memory, columns: Columns) -> None:
        _keep(self.kept, self.seen, batch.scaled, labels)

    def vote(self, batch: RawAndScaled, votes: np.ndarray) -> None:
        _vote(self.kept, self.seen, self.weights, self.caps, batch.scaled, votes)


@compiled
def _keep(kept: np.ndarray, seen: np.ndarray, scaled: np.ndarray, labels: np.ndarray) -> None:
    for i, label in enumerate(labels):
        at = seen[label] % kept.shape[2]
        for column in range(kept.shape[1]):
            kept[label, column, at] = scaled[i, column]
        seen[label] += 1


@compiled(fastmath=True)
def _vote(
    kept: np.ndarray, seen: np.ndarray, weights: np.ndarray, caps: np.ndarray, scaled: np.ndarray, votes: np.ndarray
) -> None:
    """The mean of a steep kernel is a soft minimum of the distances. Unlike a search for the nearest, it vectorises."""
    classes, width, size = kept.shape
    distances, kernels = np.empty(size, np.float32), np.empty(size, np.float32)
    for label in range(classes):
        count, newest = min(seen[label], size), (seen[label] - 1) % size
        for i in range(len(scaled)):
            distances[:] = NEAREST
            for column in range(width):
                value, weight, cap = scaled[i, column], weights[column], caps[column]
                for at in range(count):
                    distances[at] += min(weight * (kept[label, column, at] - value) ** 2, cap)
            of_all = np.float32(0)
            for at in range(count):
                kernels[at] = np.float32(1) / distances[at] ** POWER
                of_all += kernels[at]
            for which, latest in enumerate(LATEST):
                of_latest = np.float32(0)
                for age in range(min(latest, count)):
                    of_latest += kernels[newest - age]  # a negative index goes round the ring
                votes[which, i, label] = np.log(of_latest / np.float32(min(latest, count))) / POWER
            votes[-1, i, label] = np.log(of_all / np.float32(count)) / POWER
