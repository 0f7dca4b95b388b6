"""Metrics that follow from counts by class, in percent. Each takes a whole stack of evaluations at once."""

from typing import NamedTuple

import numpy as np

from bench.metrics.blocks import TIME_BLOCKS, windows
from bench.metrics.recall import percent


class Counts(NamedTuple):
    """Each class's hits, true rows and predicted rows. The last axis runs over classes.

    >>> counts = Counts(hits=np.array([8, 1]), support=np.array([8, 2]), predicted=np.array([9, 1]))
    >>> float(accuracy(counts)), float(balanced_accuracy(counts))
    (90.0, 75.0)
    """

    hits: np.ndarray
    support: np.ndarray
    predicted: np.ndarray


def count(label: np.ndarray, prediction: np.ndarray, part: np.ndarray, shape: tuple[int, int]) -> Counts:
    """Counts of the shape (parts, classes). `part` numbers each row's part. A negative prediction names no class."""

    def tally(classes: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        cells = part[rows].astype(np.int64) * shape[1] + classes[rows]
        return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)

    return Counts(tally(label, label == prediction), tally(label, slice(None)), tally(prediction, prediction >= 0))


def count_by_window(label: np.ndarray, prediction: np.ndarray, classes: int) -> Counts:
    """Counts for each of ten equal windows."""
    return count(label, prediction, windows(len(label)), (TIME_BLOCKS, classes))


def mean_of_defined(values: np.ndarray) -> np.ndarray:
    """The mean over the last axis, without NaNs. It is NaN, with no warning, where all values are."""
    defined = np.count_nonzero(~np.isnan(values), axis=-1)
    return np.nansum(values, axis=-1) / np.where(defined > 0, defined, np.nan)


def accuracy(counts: Counts) -> np.ndarray:
    return percent(counts.hits.sum(axis=-1), counts.support.sum(axis=-1))


def balanced_accuracy(counts: Counts) -> np.ndarray:
    return mean_of_defined(percent(counts.hits, counts.support))


def g_mean(counts: Counts) -> np.ndarray:
    with np.errstate(divide="ignore"):  # a recall of 0 makes the mean 0
        return np.exp(mean_of_defined(np.log(percent(counts.hits, counts.support))))


def kappa(counts: Counts) -> np.ndarray:
    rows = counts.support.sum(axis=-1)
    by_chance = (counts.support * counts.predicted).sum(axis=-1) / np.maximum(rows, 1)
    return percent(counts.hits.sum(axis=-1) - by_chance, rows - by_chance)


def macro_f1(counts: Counts) -> np.ndarray:
    return mean_of_defined(percent(2 * counts.hits, counts.support + counts.predicted))


def windowed_balanced(by_window: Counts) -> np.ndarray:
    """The mean recall of the classes present in each window, averaged over the windows."""
    return mean_of_defined(balanced_accuracy(by_window))
