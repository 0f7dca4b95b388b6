"""How samples join the prototypes of their classes, one after another."""

import math

import numpy as np

from bench.core.compiled import compiled

SAMPLES_PER_PROTOTYPE = 4  # at least, on average, so that merges feed the covariance from the start
MERGE_POWER = 0.5  # of the weights in Ward's cost; below 1, a rare kind outlasts the details of a common one


@compiled
def add(
    means: np.ndarray, weights: np.ndarray, claims: np.ndarray, keep: float, x: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """See Mixture.add. The first three arrays are by class."""
    lost, importance, merges = np.empty_like(x), np.empty(len(x)), 0
    for row, label in enumerate(y):
        count, total = _fade(weights[label], keep)
        if count < weights.shape[1] and count * SAMPLES_PER_PROTOTYPE <= total:
            _place(x[row], means[label, count])
            weights[label, count] = 1
            continue
        stays, goes = _cheapest_pair(means[label, :count], weights[label, :count], x[row])
        merging, weight = lost[merges], 1.0
        _place(x[row], merging)
        if goes < count:  # two older ones merge, and the sample takes the free place
            _place(means[label, goes], merging)
            _place(x[row], means[label, goes])
            weight, weights[label, goes] = weights[label, goes], 1
            for outcome in range(claims.shape[2]):
                claims[label, stays, outcome] += claims[label, goes, outcome]
                claims[label, goes, outcome] = 0
        _merge(means[label, stays], weights[label, stays], merging, weight)
        weights[label, stays] += weight
        importance[merges] = weights[label, stays] ** -0.5  # so that common kinds do not decide the covariance alone
        merges += 1
    return lost[:merges], importance[:merges]


@compiled
def _fade(weights: np.ndarray, keep: float) -> tuple[int, float]:
    """Returns the number of prototypes in use, and their total weight."""
    count, total = 0, 0.0
    for at in range(len(weights)):
        weights[at] *= keep
        count, total = count + (weights[at] != 0), total + weights[at]
    return count, total


@compiled
def _place(source: np.ndarray, target: np.ndarray) -> None:
    """target[:] = source, which numba takes seconds to compile."""
    for at in range(len(source)):
        target[at] = source[at]


@compiled
def _cheapest_pair(means: np.ndarray, weights: np.ndarray, sample: np.ndarray) -> tuple[int, int]:
    """By Ward's cost, among the prototypes and the sample, which comes last."""
    count = len(means)
    if count == 1:
        return 0, 1
    points, lightness = np.zeros((count + 1, len(sample))), np.ones(count + 1)
    for one in range(count):
        lightness[one] = weights[one] ** -MERGE_POWER
        for feature in range(len(sample)):
            points[one, feature] = means[one, feature] - sample[feature]
    products = points @ points.T
    least, stays, goes = np.inf, 0, 1
    for one in range(count):
        for other in range(one + 1, count + 1):
            squared_gap = products[one, one] + products[other, other] - 2 * products[one, other]
            cost = squared_gap / (lightness[one] + lightness[other])
            if cost < least:
                least, stays, goes = cost, one, other
    return stays, goes


@compiled
def _merge(mean: np.ndarray, weight: float, other: np.ndarray, other_weight: float) -> None:
    """Move `mean` to the weighted mean of both. `other` is overwritten with the deviation that this loses."""
    merged = weight + other_weight
    scale, share = math.sqrt(weight * other_weight / merged), other_weight / merged
    for feature in range(len(mean)):
        gap = other[feature] - mean[feature]
        mean[feature] += gap * share
        other[feature] = gap * scale
