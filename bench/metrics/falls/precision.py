"""A drop in precision on paired samples.

`counts` has six rows: the right and the wrong predictions of a class that both models made, that only the old one
made, and that only the new one made. As in the test of recall, each count's rate is gamma distributed, after
adding one sample to each count that speaks against a drop. Two ratios have no finite sum, so the tail is approximated:
each gamma is written as a function of a standard normal, and z is the distance to the nearest point without the drop.
"""

import numpy as np
from scipy.special import ndtr

from bench.metrics.falls.groups import Influence
from bench.metrics.log import UNKNOWN

AGAINST_A_DROP = np.array([0, 0, 0, 1, 1, 0])[:, None]
OLD, NEW, RIGHT = np.array([[1, 1, 1, 1, 0, 0], [1, 1, 0, 0, 1, 1], [1, 0, 1, 0, 1, 0]])[..., None]
FARTHEST = 9.0  # in standard errors; a p of 1e-19


def counts_of(label: np.ndarray, old: np.ndarray, new: np.ndarray, classes: int) -> np.ndarray:
    """Count the labelled samples by their class and by each model's prediction."""
    cells = []
    for said, rows in ((old, old == new), (old, old != new), (new, old != new)):
        for outcome in (said == label, said != label):
            cells.append(np.bincount(said[rows & outcome & (said != UNKNOWN)], minlength=classes))
    return np.stack(cells)


def observed(counts: np.ndarray) -> np.ndarray:
    """The old and the new model's precision; NaN where it never predicts the class."""
    with np.errstate(invalid="ignore"):
        return np.stack([_precision(counts, made)[0] for made in (OLD, NEW)])


def influence(label: np.ndarray, old: np.ndarray, new: np.ndarray, classes: int) -> Influence:
    """Each sample's influence on the drop. It counts for the class that each of the two models predicts."""
    drop, parts = np.zeros(classes), []
    for said, sign in ((old, 1), (new, -1)):
        row = np.flatnonzero(said != UNKNOWN)
        test, is_right = said[row], said[row] == label[row]
        made = np.maximum(np.bincount(test, minlength=classes), 1)
        share = np.bincount(test[is_right], minlength=classes) / made
        drop += sign * share
        parts.append((test, row, sign * (is_right - share[test]) / made[test], 0.5 / made[test]))
    return Influence(drop, *map(np.concatenate, zip(*parts, strict=True)))


def mirrored(counts: np.ndarray) -> np.ndarray:
    """The same counts, with the old and the new model swapped."""
    return counts[[0, 1, 4, 5, 2, 3]]


def p_value(counts: np.ndarray, threshold: float) -> np.ndarray:
    """The one-sided p of the null that the precision dropped by at most `threshold`. Without a drop it is 0.5."""
    low, high = np.zeros(counts.shape[1]), np.full(counts.shape[1], FARTHEST)
    for _ in range(14):
        z = (low + high) / 2
        rejected = least_drop(counts, z) > threshold
        low, high = np.where(rejected, z, low), np.where(rejected, high, z)
    return ndtr(-low)


def least_drop(counts: np.ndarray, z: np.ndarray | float) -> np.ndarray:
    """The smallest drop within z standard errors, found by walking downhill on the sphere of that radius."""
    counts = counts + AGAINST_A_DROP
    spread = 1 / (3 * np.sqrt(np.maximum(counts, 1)))
    direction, least = np.zeros(counts.shape), np.ones(counts.shape[1])
    for _ in range(16):
        root = np.maximum(1 - spread**2 + spread * z * direction, 0.01)  # a gamma's cube root is nearly normal
        rates = counts * root**3
        (old, old_slope), (new, new_slope) = _precision(rates, OLD), _precision(rates, NEW)
        least = np.minimum(least, old - new)
        direction = _unit(direction - _unit((old_slope - new_slope) * np.sqrt(counts) * root**2))
    return least


def _precision(rates: np.ndarray, made: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One model's precision, and its derivative by each rate."""
    total = (rates * made).sum(axis=0)
    value = (rates * made * RIGHT).sum(axis=0) / total
    return value, made * (RIGHT - value) / total


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=0), 1e-300)
