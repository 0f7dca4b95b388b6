"""Intervals and tests. scipy.special gives the distributions; scipy.stats would add a second to every report."""

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

LEAST_SEEDS = 3  # two often agree by luck, and else give an interval of 13 standard errors


def describe(frame: pd.DataFrame, by: list[str], value: str, variance: str | None = None) -> pd.DataFrame:
    """Per group: n, mean, sd, the half-width of the 95% t interval, and the two-sided p of a mean of zero.

    The column `variance` holds that of an error which a group's rows share, so that averaging does not shrink it.
    A group of fewer than LEAST_SEEDS has no p, and an interval only for that error.

    >>> describe(pd.DataFrame({"method": "a", "score": [1.0, 2, 3]}), ["method"], "score")["ci95"].round(2).tolist()
    [2.48]
    """
    groups = frame.groupby(by, sort=False, dropna=False, observed=True)
    table = pd.DataFrame({"n": groups[value].count(), "mean": groups[value].mean(), "sd": groups[value].std()})
    are_enough = table["n"] >= LEAST_SEEDS
    squared, freedom = (table["sd"] ** 2 / table["n"]).where(are_enough), table["n"] - 1
    if variance and (frame[variance] > 0).any():
        own = squared.fillna(0)
        squared = (own + groups[variance].mean()).where(table["n"] > 0)
        freedom = (squared**2 / own**2 * freedom.clip(lower=1)).clip(upper=1e9)  # Satterthwaite
    error = np.sqrt(squared)
    table["ci95"] = stdtrit(freedom, 0.975) * error
    table["p"] = 2 * stdtr(freedom, -abs(table["mean"]) / error.where(are_enough & (error > 1e-12)))
    return table


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's adjusted p-values. An undefined test stays undefined and does not count.

    >>> holm(np.array([0.04, 0.01])).tolist()
    [0.04, 0.02]
    """
    p = np.asarray(p, dtype=float)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
