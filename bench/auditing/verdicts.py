"""From counts to verdicts: the whole, each class and each slice fell, held or is inconclusive, under one alpha."""

from dataclasses import dataclass
from typing import Annotated, Literal, Protocol

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import ndtri

from bench.core.errors import InputError
from bench.core.options import checked

FELL, HELD, INCONCLUSIVE = "fell", "held", "inconclusive"
Z_95 = float(ndtri(0.975))
SHARE_OF_ALPHA = 0.2  # for the whole, and again for all slices together; the classes share the rest
LARGE_BEYOND_THRESHOLD = 5.0


@dataclass(frozen=True)
class Rules:
    """Falls are in points."""

    threshold: float = 0.0
    alpha: float = 0.05
    metric: str = "recall"
    large_fall: float | None = None

    def __post_init__(self) -> None:
        checked("threshold", self.threshold, Annotated[float, Field(ge=0, lt=100)])
        checked("alpha", self.alpha, Annotated[float, Field(gt=0, lt=1)])
        checked("metric", self.metric, Literal["recall", "precision"])
        checked("large_fall", self.large_fall, Annotated[float, Field(le=100)] | None)
        if self.large <= self.threshold:
            raise InputError(f"A large fall of {self.large:g} is within the threshold of {self.threshold:g}. Raise it.")

    @property
    def large(self) -> float:
        return self.threshold + LARGE_BEYOND_THRESHOLD if self.large_fall is None else self.large_fall


class Measure(Protocol):
    """The modules `recall` and `precision`. Counts have one column per group of samples."""

    def mirrored(self, counts: np.ndarray) -> np.ndarray: ...
    def p_value(self, counts: np.ndarray, threshold: float) -> np.ndarray: ...
    def least_drop(self, counts: np.ndarray, z: np.ndarray | float) -> np.ndarray: ...


@dataclass(frozen=True)
class Groups:
    """The whole, the classes or the slices. `table` has at least `support` and `change`."""

    table: pd.DataFrame
    measure: Measure
    counts: np.ndarray


def shares_of_alpha(classes: int, slices: int) -> np.ndarray:
    """For the whole, each class and each slice. An equal share would hide a broad fall among many classes."""
    of_classes = 1 - SHARE_OF_ALPHA * (2 if slices else 1)
    return np.repeat([SHARE_OF_ALPHA, of_classes / classes, SHARE_OF_ALPHA / max(slices, 1)], [1, classes, slices])


def weighted_holm(p: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Holm's (1979) adjusted p-values: a rejected test passes its share of alpha on to the others."""
    order = np.argsort(p / shares)
    remaining = np.cumsum(shares[order][::-1])[::-1]
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate((p / shares)[order] * remaining).clip(max=1)
    return adjusted


def judge(whole: Groups, classes: Groups, slices: Groups, rules: Rules) -> list[pd.DataFrame]:
    """The three tables, each with its intervals, p-values and verdicts added."""
    family = [whole, classes, slices]
    p = [
        np.where(groups.table["change"].isna(), 1, groups.measure.p_value(groups.counts, rules.threshold / 100))
        for groups in family
    ]
    shares = shares_of_alpha(len(classes.table), len(slices.table))
    cuts = [1, 1 + len(classes.table)]
    adjusted = np.split(weighted_holm(np.concatenate(p), shares), cuts)
    return [_judged(*parts, rules) for parts in zip(family, p, adjusted, np.split(shares, cuts), strict=True)]


def _judged(groups: Groups, p: np.ndarray, adjusted: np.ndarray, shares: np.ndarray, rules: Rules) -> pd.DataFrame:
    measure, counts, defined = groups.measure, groups.counts, groups.table["change"].notna().to_numpy()
    low = np.where(defined, 100 * measure.least_drop(measure.mirrored(counts), Z_95), np.nan)
    high = np.where(defined, -100 * measure.least_drop(counts, Z_95), np.nan)
    verdict = np.select([adjusted < rules.alpha, low > -rules.large], [FELL, HELD], INCONCLUSIVE)
    unsettled = (verdict == INCONCLUSIVE) & defined
    needed = np.full(len(p), np.nan)
    growth = _growth_to_settle(measure, counts[:, unsettled], rules.alpha * shares[unsettled], rules)
    needed[unsettled] = np.ceil(growth * groups.table["support"].to_numpy()[unsettled])
    return groups.table.assign(
        low=low, high=high, p=p, p_holm=adjusted, flagged=verdict == FELL, verdict=verdict, needed=needed
    )


def _growth_to_settle(measure: Measure, counts: np.ndarray, levels: np.ndarray, rules: Rules) -> np.ndarray:
    """How many times the samples would give a verdict, if the new ones looked like these."""
    low, high = np.ones(len(levels)), np.full(len(levels), 2.0**24)
    for _ in range(11):
        growth = np.sqrt(low * high)
        fell = 100 * measure.least_drop(counts * growth, -ndtri(levels)) > rules.threshold
        held = 100 * measure.least_drop(measure.mirrored(counts * growth), Z_95) > -rules.large
        low, high = np.where(fell | held, low, growth), np.where(fell | held, growth, high)
    return high
