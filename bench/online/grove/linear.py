"""Linear discriminant analysis: each class is a Gaussian, and all share one covariance."""

import numpy as np

from bench.core.compiled import compiled
from bench.online.grove.columns import Columns
from bench.online.grove.expert import RawAndScaled, Refitted, soften
from bench.online.grove.memory import FOREVER, Memory
from bench.online.part import REORDER

HORIZONS = (300, FOREVER)
MOST_COLUMNS = 256
COVARIANCE_ROWS = 1_024
LEAST_RIDGE = 0.01


class Linear(Refitted):
    """One vote for each horizon. The horizons differ in the class means, in which older rows weigh less."""

    def __init__(self, horizons: tuple[int, ...] = HORIZONS) -> None:
        super().__init__(horizons)

    def rescale(self, memory: Memory, columns: Columns) -> None:
        self.chosen = columns.best_numbers(MOST_COLUMNS)
        self.whitening = self._whitening(memory)
        self.slopes = np.zeros((len(self.horizons), memory.classes, len(self.chosen)), np.float32)
        self.offsets = np.zeros((len(self.horizons), memory.classes))
        self._refit_all(memory)

    def vote(self, batch: RawAndScaled, votes: np.ndarray) -> None:
        _score(batch.scaled, self.chosen, self.slopes, self.offsets, votes)
        soften(votes)

    def _fit(self, which: int, memory: Memory, offered: np.ndarray) -> None:
        means = _means(memory.scaled, memory.slots, offered, self.chosen, self.horizons[which] < FOREVER)
        _discriminants(means, self.whitening, self.slopes[which], self.offsets[which])

    def _whitening(self, memory: Memory) -> np.ndarray:
        """The whitening matrix of the within-class covariance. Its ridge grows with the ratio of columns to rows."""
        counts = np.minimum(memory.held, max(COVARIANCE_ROWS // memory.classes, self.LEAST_OFFERED))
        means = _means(memory.scaled, memory.slots, counts, self.chosen, False)
        slots = memory.slots[np.arange(memory.slots.shape[1]) < counts[:, None]]
        centred = (memory.scaled[slots][:, self.chosen] - np.repeat(means, counts, axis=0)).astype(float)
        rows, width = centred.shape
        covariance = centred.T @ centred / rows
        variances = np.diag(covariance)
        usual = (variances.sum() + 0.01) / max(width, 1)
        ridge = (LEAST_RIDGE + width / rows) * (variances + usual) / 2
        return np.linalg.inv(np.linalg.cholesky(covariance + np.diag(ridge))).astype(np.float32)


@compiled(fastmath=REORDER)
def _means(scaled: np.ndarray, slots: np.ndarray, counts: np.ndarray, chosen: np.ndarray, fading: bool) -> np.ndarray:
    means, total = np.empty((len(counts), len(chosen)), np.float32), np.empty(scaled.shape[1], np.float32)
    for label, count in enumerate(counts):
        total[:] = 0
        weights = 0.0
        for age in range(count):
            weight, slot = np.float32(count - age if fading else 1), slots[label, age]
            weights += float(weight)
            for column in range(len(total)):
                total[column] += weight * scaled[slot, column]
        for j, column in enumerate(chosen):
            means[label, j] = total[column] / weights
    return means


@compiled(fastmath=REORDER)
def _discriminants(means: np.ndarray, whitening: np.ndarray, slopes: np.ndarray, offsets: np.ndarray) -> None:
    """With W the whitening and m a class's mean, the slopes are WᵀWm and the offset is −|Wm|² / 2."""
    width = len(whitening)
    for label in range(len(means)):
        slopes[label, :] = 0
        offsets[label] = 0
        for j in range(width):
            white = np.float32(0)
            for k in range(width):
                white += whitening[j, k] * means[label, k]
            offsets[label] -= white**2 / 2
            for k in range(width):
                slopes[label, k] += white * whitening[j, k]


@compiled(fastmath=REORDER)
def _score(scaled: np.ndarray, chosen: np.ndarray, slopes: np.ndarray, offsets: np.ndarray, votes: np.ndarray) -> None:
    row = np.empty(len(chosen), np.float32)
    for i in range(len(scaled)):
        for j, column in enumerate(chosen):
            row[j] = scaled[i, column]
        for which in range(slopes.shape[0]):
            for label in range(slopes.shape[1]):
                total = np.float32(0)
                for j in range(len(row)):
                    total += slopes[which, label, j] * row[j]
                votes[which, i, label] = total + offsets[which, label]
