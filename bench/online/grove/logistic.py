"""A logistic regression on standardised numbers, kept as plain arrays."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from bench.core.compiled import compiled
from bench.online.boosted import one_thread
from bench.online.classifier import few_rows_a_class
from bench.online.part import REORDER, Part

FARTHEST = 4.0  # spreads
SURVEYED_ROWS = 1_024
RIDGE = 500.0
ITERATIONS = 15


class Logistic(Part):
    """A fitted logistic regression. It needs fewer rows than trees where many weak signs add up."""

    def __init__(self, rows: np.ndarray, labels: np.ndarray, columns: np.ndarray) -> None:
        surveyed = rows[:: -(-len(rows) // SURVEYED_ROWS), columns]
        surveyed = np.ma.masked_invalid(surveyed.astype(float))
        self.columns, self.centre = columns, surveyed.mean(axis=0).filled(0)
        self.spread = np.where((spread := surveyed.std(axis=0).filled(0)) > 0, spread, np.inf)
        with one_thread(), few_rows_a_class():
            warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early is meant
            model = LogisticRegression(C=1 / RIDGE, max_iter=ITERATIONS).fit(self._standardised(rows), labels)
        unscored = len(model.classes_) - len(model.coef_)  # the first of two classes
        self.slopes = np.pad(model.coef_.astype(float), ((unscored, 0), (0, 0)))
        self.offsets = np.pad(model.intercept_.astype(float), (unscored, 0))

    def scores(self, rows: np.ndarray) -> np.ndarray:
        return _scores(self._standardised(rows), self.slopes, self.offsets)

    def _standardised(self, rows: np.ndarray) -> np.ndarray:
        return _standardised(np.ascontiguousarray(rows, float), self.columns, self.centre, self.spread)


@compiled(nogil=True)
def _standardised(rows: np.ndarray, columns: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    scaled = np.empty((len(rows), len(columns)), np.float32)
    for i in range(len(rows)):
        for j, column in enumerate(columns):
            value = (rows[i, column] - centre[j]) / spread[j]
            scaled[i, j] = 0.0 if np.isnan(value) else min(max(value, -FARTHEST), FARTHEST)
    return scaled


@compiled(fastmath=REORDER)
def _scores(rows: np.ndarray, slopes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The logits. A matrix product is not used, since its rounding depends on the size of the batch."""
    scores = np.empty((len(rows), len(slopes)))
    for i in range(len(rows)):
        for label in range(len(slopes)):
            total = 0.0
            for j in range(rows.shape[1]):
                total += slopes[label, j] * rows[i, j]
            scores[i, label] = total + offsets[label]
    return scores
