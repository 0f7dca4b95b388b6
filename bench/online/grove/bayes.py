"""Naive Bayes on categories, and on numbers cut into bins. A cell is one category or one bin of one column."""

import numpy as np

from bench.core.compiled import compiled
from bench.online.grove.columns import CATEGORY_STEP, Columns
from bench.online.grove.expert import RawAndScaled, Refitted, soften
from bench.online.grove.memory import FOREVER, Memory

HORIZONS = (200, FOREVER)
BINS = 16
BINS_A_SPREAD = 1.5
MIDDLE = BINS / 2 + 0.47  # puts no edge on a round number, where rounding would decide
MOST_CATEGORIES = 1_024  # more share cells
SMOOTHING = 10.0  # rows' worth of the cell's usual frequency


class Bayes(Refitted):
    """Naive Bayes, with one vote for each horizon."""

    def __init__(self, horizons: tuple[int, ...] = HORIZONS) -> None:
        super().__init__(horizons)

    def rescale(self, memory: Memory, columns: Columns) -> None:
        self.is_category = columns.is_category
        codes = memory.scaled.max(axis=0) / CATEGORY_STEP
        with_room = np.clip(2 * codes + 2, 2, MOST_CATEGORIES)  # for those that come before the next survey
        self.sizes = np.where(self.is_category, with_room, BINS).astype(np.int64)
        self.evidence = np.zeros((len(self.horizons), self.sizes.sum(), memory.classes), np.float32)
        self._refit_all(memory)

    def vote(self, batch: RawAndScaled, votes: np.ndarray) -> None:
        _score(batch.scaled, self.is_category, self.sizes, self.evidence, votes)
        soften(votes)

    def _fit(self, which: int, memory: Memory, offered: np.ndarray) -> None:
        _tally(memory.scaled, memory.slots, offered, self.is_category, self.sizes, self.evidence[which])


@compiled(inline="always")
def _cell(value: float, is_category: bool, size: int) -> int:
    if is_category:
        return int(value / CATEGORY_STEP) % size
    return min(max(int(value * BINS_A_SPREAD + MIDDLE), 0), BINS - 1)


@compiled
def _tally(
    scaled: np.ndarray,
    slots: np.ndarray,
    counts: np.ndarray,
    is_category: np.ndarray,
    sizes: np.ndarray,
    evidence: np.ndarray,
) -> None:
    """A cell's evidence for a class is the logarithm of its frequency in that class over its usual frequency."""
    evidence[:] = 0
    for label, count in enumerate(counts):
        for age in range(count):
            first, slot = 0, slots[label, age]
            for column, size in enumerate(sizes):
                evidence[first + _cell(scaled[slot, column], is_category[column], size), label] += 1
                first += size
    for cell in range(len(evidence)):
        usual = 0.0
        for label, count in enumerate(counts):
            usual += evidence[cell, label] / (count * len(counts))
        if usual > 0:
            for label, count in enumerate(counts):
                ratio = (evidence[cell, label] / usual + SMOOTHING) / (count + SMOOTHING)
                evidence[cell, label] = np.log(np.float32(ratio))


@compiled
def _score(
    scaled: np.ndarray, is_category: np.ndarray, sizes: np.ndarray, evidence: np.ndarray, votes: np.ndarray
) -> None:
    for i in range(len(scaled)):
        first = 0
        for column, size in enumerate(sizes):
            cell = first + _cell(scaled[i, column], is_category[column], size)
            first += size
            for which in range(len(evidence)):
                for label in range(evidence.shape[2]):
                    votes[which, i, label] += evidence[which, cell, label]
