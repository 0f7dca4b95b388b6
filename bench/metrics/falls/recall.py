"""A drop in recall or accuracy on paired samples. `counts` has three rows: lost, gained and unchanged samples."""

import numpy as np
from scipy.special import betainc, gammaln, xlogy

from bench.metrics.falls.groups import Influence


def influence(test: np.ndarray, was_right: np.ndarray, is_right: np.ndarray) -> Influence:
    """The samples' influence on the drops. `test` numbers the test that each sample belongs to."""
    lost = was_right.astype(int) - is_right.astype(int)
    support = np.maximum(np.bincount(test), 1)
    drop = np.bincount(test, lost) / support
    return Influence(drop, test, np.arange(len(test)), (lost - drop[test]) / support[test], 1 / support[test])


def mirrored(counts: np.ndarray) -> np.ndarray:
    """The same counts, with the old and the new model swapped."""
    return counts[[1, 0, 2]]


def p_value(counts: np.ndarray, threshold: float) -> np.ndarray:
    """The one-sided p of the null that the share lost minus the share gained is at most `threshold`.

    This is Gaffke's test for a bounded mean: the chance that L − G ≤ threshold when (L, G, rest) is Dirichlet with the
    counts and one more gained sample. At threshold 0 it is McNemar's exact test. The chance is that of two negative
    binomial counts adding up to `lost` or more: a finite sum, which stays accurate in the far tail.
    """
    lost, gained, same = np.rint(counts).astype(np.int64)  # a design effect leaves fractions
    # The first count runs from `start` to `stop`. Below lies less than 1e-30; above, the second is taken to suffice.
    mean, reach = same * threshold / (1 - threshold), (12 * np.sqrt(same * threshold) + 40) / (1 - threshold)
    start, stop = (np.clip(end, 0, lost).astype(np.int64) for end in (mean - reach, mean + reach))
    group = np.repeat(np.arange(len(lost)), stop - start)
    k = np.arange(len(group)) - (np.cumsum(stop - start) - stop)[group]
    r = np.maximum(same[group], 1)
    log_chance = gammaln(k + r) - gammaln(k + 1) - gammaln(r) + xlogy(k, threshold) + r * np.log1p(-threshold)
    chance = np.where(same[group] > 0, np.exp(log_chance), k == 0)
    second_suffices = betainc(lost[group] - k, gained[group] + 1, (1 + threshold) / 2)
    first_suffices = np.where(same > 0, betainc(np.maximum(stop, 1), np.maximum(same, 1), threshold), 0)
    p = first_suffices + np.bincount(group, chance * second_suffices, len(lost))
    return np.where(lost > 0, p.clip(max=1), 1.0)


def least_drop(counts: np.ndarray, z: np.ndarray | float) -> np.ndarray:
    """The smallest drop within z standard errors, by Tango's (1998) score with a continuity correction."""
    lost, gained, n = counts[0], counts[1], counts.sum(axis=0).astype(float)
    low, high = np.full(len(n), -1.0), (lost - gained) / n
    for _ in range(24):
        drop = (low + high) / 2
        b = -lost - gained + (2 * n - lost + gained) * drop
        gain_rate = (np.sqrt(np.maximum(b**2 + 8 * n * gained * drop * (1 - drop), 0)) - b) / (4 * n)
        error = np.sqrt(np.maximum(n * (2 * gain_rate + drop * (1 - drop)), 1e-12))
        rejected = lost - gained - n * drop - 1 > z * error
        low, high = np.where(rejected, drop, low), np.where(rejected, high, drop)
    return low
