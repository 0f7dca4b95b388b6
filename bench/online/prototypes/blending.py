"""How a class's prototypes are blended: with their neighbours, and into an answer for a row."""

import numpy as np

from bench.core.compiled import compiled
from bench.online.part import REORDER

DOUBTFUL_PURITY = 0.3  # a prototype that is right this often keeps half its weight
NEIGHBOUR_WEIGHT = 3  # in samples: how hard its neighbours pull on a prototype
ABSENT = -1e30  # the logarithm of no weight; finite, so that a class without prototypes makes no NaN


@compiled
def log_normalise(logs: np.ndarray) -> None:
    """log_softmax, in place."""
    best, total = -np.inf, 0.0
    for value in logs:
        best = max(best, value)
    for value in logs:
        total += np.exp(value - best)
    for at in range(len(logs)):
        logs[at] = logs[at] - best - np.log(total)


@compiled
def settle(
    whitened: np.ndarray, weights: np.ndarray, claims: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """The centres and the log priors, from the whitened means. Each array is by class and prototype."""
    classes, size, width = whitened.shape
    centres, log_priors = np.empty((classes, size, width)), np.empty((classes, size))
    trusted, nearness = np.empty(size), np.empty((size, size))
    for label in range(classes):
        for one in range(size):
            right, wrong = claims[label, one, 0], claims[label, one, 1]
            purity = (right + 1) / (right + wrong + 1)
            trusted[one] = weights[label, one] / (1 + (DOUBTFUL_PURITY / purity) ** 2)
            log_priors[label, one] = (np.log(trusted[one]) if trusted[one] > 0 else ABSENT) / 2
        log_normalise(log_priors[label])
        means = whitened[label]
        products = np.dot(means, means.T)
        for one in range(size):
            for other in range(size):
                squared_gap = products[one, one] + products[other, other] - 2 * products[one, other]
                nearness[one, other] = log_priors[label, other] - squared_gap / (2 * reach)
            nearness[one, one] += ABSENT / 4  # its own neighbour only if it is alone
            log_normalise(nearness[one])
        neighbours = np.dot(np.exp(nearness), means)
        for one in range(size):
            pull = NEIGHBOUR_WEIGHT / (NEIGHBOUR_WEIGHT + trusted[one])
            for at in range(width):
                centres[label, one, at] = means[one, at] + pull * (neighbours[one, at] - means[one, at])
    return centres, log_priors


@compiled
def judge(z: np.ndarray, centres: np.ndarray, log_priors: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """By row and class: the score, and the prototype with the largest share. `z` holds the whitened rows."""
    classes, size = log_priors.shape
    scores, leaders = np.zeros((len(z), classes)), np.zeros((len(z), classes), np.int64)
    for label in range(classes):
        own = centres[label]
        log_shares = np.dot(z, own.T)
        for one in range(size):
            half_length = _squared_length(own[one]) / 2
            for row in range(len(z)):
                log_shares[row, one] = log_priors[label, one] + (log_shares[row, one] - half_length) / reach
        for row in range(len(z)):
            log_normalise(log_shares[row])
        shares = np.exp(log_shares)
        gaps = np.dot(shares, own) - z
        for row in range(len(z)):
            scores[row, label] = -_squared_length(gaps[row]) / 2
            for one in range(size):
                scores[row, label] -= shares[row, one] * (log_shares[row, one] - log_priors[label, one])
                if log_shares[row, one] > log_shares[row, leaders[row, label]]:
                    leaders[row, label] = one
    return scores, leaders


@compiled(fastmath=REORDER)
def _squared_length(vector: np.ndarray) -> float:
    total = 0.0
    for value in vector:
        total += value * value
    return total
