"""An online logistic regression with one weight a vote, and each row's class shares as its offset."""

import numpy as np

from bench.core.compiled import compiled
from bench.online.part import REORDER, Part

SURPRISE = 0.1  # curvature added for an unexpected label, which keeps a Newton step short
NEGLIGIBLE = 0.01  # a class less probable than this adds no curvature
SWEEPS = 4


class Regression(Part):
    """Newton's method, online: it minimises the fading sum of a quadratic for each row's log loss.

    A span is the number of rows in which a row's weight fades to 1/e.
    """

    def __init__(self, prior: np.ndarray, span: float, ridge: float, lowest: float | np.ndarray) -> None:
        self.span, self.ridge, self.lowest = span, ridge, np.full(len(prior), lowest)
        self.weights = prior.copy()
        self.curvature = np.zeros((len(prior), len(prior)))
        self.pull = np.zeros(len(prior))

    def learn(self, votes: np.ndarray, shares: np.ndarray, labels: np.ndarray, anchor: np.ndarray) -> None:
        """One Newton step. The ridge penalty pulls the weights towards `anchor`."""
        _add_losses(votes, shares, labels, self.weights, self.curvature, self.pull, self.span)
        _minimise(self.weights, anchor, self.curvature, self.pull, self.ridge, self.lowest)


@compiled(fastmath=REORDER)
def softmax(votes: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The probabilities by row and class. Weights beyond the number of votes are not used."""
    size, rows, classes = votes.shape
    mixed = np.empty((rows, classes))
    for i in range(rows):
        best, total = -np.inf, 0.0
        for label in range(classes):
            score = 0.0
            for j in range(size):
                score += weights[j] * votes[j, i, label]
            mixed[i, label] = score
            best = max(best, score)
        for label in range(classes):
            mixed[i, label] = shares[i, label] * np.exp(mixed[i, label] - best)
            total += mixed[i, label]
        for label in range(classes):
            mixed[i, label] /= total
    return mixed


@compiled(fastmath=REORDER)
def _add_losses(
    votes: np.ndarray,
    shares: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    curvature: np.ndarray,
    pull: np.ndarray,
    span: float,
) -> None:
    """Near the present weights w, a row's log loss is w·curvature·w / 2 − pull·w, and a constant."""
    size, rows, classes = votes.shape
    kept = np.exp(-rows / span)
    for j in range(size):
        pull[j] = _faded(pull[j], kept)
        for k in range(size):
            curvature[j, k] = _faded(curvature[j, k], kept)
    mixed, expected, apart = softmax(votes, weights, shares), np.empty(size), np.empty(size)
    for i, truth in enumerate(labels):
        if truth >= classes or not shares[i, truth]:  # a new class, which nobody could have voted for
            continue
        for j in range(size):
            total = 0.0
            for label in range(classes):
                total += mixed[i, label] * votes[j, i, label]
            expected[j] = total
            pull[j] += votes[j, i, truth] - total
        for label in range(classes):
            chance = mixed[i, label]
            if label == truth:
                chance += SURPRISE * (1 - chance)
            if chance > NEGLIGIBLE:
                score = 0.0
                for j in range(size):
                    apart[j] = votes[j, i, label] - expected[j]
                    score += apart[j] * weights[j]
                for j in range(size):
                    weighted = chance * apart[j]
                    pull[j] += weighted * score
                    for k in range(size):
                        curvature[j, k] += weighted * apart[k]


@compiled(inline="always")
def _faded(value: float, kept: float) -> float:
    return value * kept if abs(value) > 1e-100 else 0.0


@compiled(fastmath=REORDER)
def _minimise(
    weights: np.ndarray, anchor: np.ndarray, curvature: np.ndarray, pull: np.ndarray, ridge: float, lowest: np.ndarray
) -> None:
    """Coordinate descent from the present weights."""
    for _ in range(SWEEPS):
        for j in range(len(weights)):
            slope = pull[j] + ridge * (anchor[j] - weights[j])
            for k in range(len(weights)):
                slope -= curvature[j, k] * weights[k]
            weights[j] = max(weights[j] + slope / (curvature[j, j] + ridge), lowest[j])
