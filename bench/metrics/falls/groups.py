"""Design effects for clustered rows. Rows of one user err together, so they tell less than independent rows do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array


@dataclass(frozen=True)
class Influence:
    """The influence function of the drop in each of several tests. All but `drop` have an entry per contribution."""

    drop: np.ndarray  # per test
    test: np.ndarray
    row: np.ndarray
    residual: np.ndarray  # how far the row moves the drop; a test's residuals add up to 0
    weight: np.ndarray  # the row's share of the test; a test's weights add up to 1


def design_effects(influence: Influence, group: np.ndarray, nulls: Sequence[float]) -> np.ndarray:
    """The design effect for each null and test, at least 1. `group` numbers each row's group.

    It is the variance of the groups' sums over that of the rows, as in Rao and Scott's (1992) correction. Both are
    taken around the null's drop. Around the observed one, a few groups that happen to agree would seem certain.
    """

    def variance(values: np.ndarray, unit: np.ndarray) -> np.ndarray:
        sums = csr_array((values, (influence.test, unit)), shape=(len(influence.drop), len(group)))
        return sums.power(2).sum(axis=1)

    effects = []
    for null in nulls:
        values = influence.residual + (influence.drop - null)[influence.test] * influence.weight
        effects.append(variance(values, group[influence.row]) / (variance(values, influence.row) + 1e-30))
    return np.fmax(effects, 1)
