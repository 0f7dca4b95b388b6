"""A drop in ranking on paired samples: in the area under the ROC curve of one class against the rest.

`counts` has three rows: n times the drop, n² times its variance by DeLong et al. (1988), and n, the samples on the
smaller side. That variance is too small where a few samples all move alike. So a null that lies some way from the
observed drop adds the variance of the unseen samples that would close the gap, as Tango's score does for recall.
"""

import numpy as np
from scipy.special import ndtr

from bench.metrics.falls.groups import Influence


def placements(is_class: np.ndarray, score: np.ndarray) -> np.ndarray:
    """DeLong's placement values: for each sample, the share of the other side that it is ranked correctly against.

    The mean over either side is the area.
    """
    own, rest = score[is_class], score[~is_class]
    placed = np.empty(len(score))
    placed[is_class] = _share_below(own, rest)
    placed[~is_class] = 1 - _share_below(rest, own)
    return placed


def _share_below(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each score, the share of the others that are lower. A tie counts half."""
    others = np.sort(others)
    return (others.searchsorted(values, "left") + others.searchsorted(values, "right")) / (2 * len(others))


def influence(is_class: np.ndarray, lost: np.ndarray) -> Influence:
    """The samples' influence on one test, from the old placement values minus the new ones."""
    own, rest = is_class.sum(), (~is_class).sum()
    drop = lost[is_class].mean()
    side = np.where(is_class, own, rest)
    smaller = is_class if own <= rest else ~is_class
    weight = np.where(smaller, 1 / side, 0)
    return Influence(np.array([drop]), np.zeros(len(lost), int), np.arange(len(lost)), (lost - drop) / side, weight)


def compared(is_class: np.ndarray, old: np.ndarray, new: np.ndarray) -> tuple[float, float, Influence]:
    """Each of two models' area, and the samples' influence on the drop."""
    before, after = placements(is_class, old), placements(is_class, new)
    return before[is_class].mean(), after[is_class].mean(), influence(is_class, before - after)


def counts_of(one: Influence) -> np.ndarray:
    n = np.count_nonzero(one.weight)
    return np.array([n * one.drop[0], n**2 * (one.residual @ one.residual), n])


def mirrored(counts: np.ndarray) -> np.ndarray:
    """The same counts, with the old and the new model swapped."""
    return np.stack([-counts[0], counts[1], counts[2]])


def p_value(counts: np.ndarray, threshold: float) -> np.ndarray:
    """The one-sided p of the null that the area dropped by at most `threshold`, with a continuity correction."""
    lost, variance, n = counts
    gap = lost - n * threshold
    return ndtr(-(gap - 0.5) / np.sqrt(variance + abs(gap) + 1e-12))


def least_drop(counts: np.ndarray, z: np.ndarray | float) -> np.ndarray:
    """The smallest drop within z standard errors."""
    lost, variance, n = counts
    gap = 0.5 + z**2 / 2 + z * np.sqrt(z**2 / 4 + variance + 0.5)
    return np.maximum((lost - gap) / n, -1)
