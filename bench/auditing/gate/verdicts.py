"""From counts to verdicts: each test fell, held or is inconclusive, under one alpha."""

from dataclasses import dataclass
from typing import Annotated, Literal, Protocol

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import ndtri

from bench.core.errors import InputError
from bench.core.options import checked
from bench.metrics.falls.family import shares_of_alpha, weighted_holm

FELL, HELD, INCONCLUSIVE = "fell", "held", "inconclusive"
WORST_FIRST = [FELL, INCONCLUSIVE, HELD]
Z_95 = float(ndtri(0.975))
LARGE_BEYOND_THRESHOLD = 5.0


@dataclass(frozen=True)
class Rules:
    """What the user asks the gate to tolerate. Falls are in points."""

    threshold: float = 0.0
    alpha: float = 0.05
    metric: str = "all"
    large_fall: float | None = None
    budget: float | None = None  # the share of the rows that each model flags

    def __post_init__(self) -> None:
        checked("threshold", self.threshold, Annotated[float, Field(ge=0, lt=100)])
        checked("alpha", self.alpha, Annotated[float, Field(gt=0, lt=1)])
        checked("metric", self.metric, Literal["all", "recall", "precision", "ranking", "pr_auc"])
        checked("budget", self.budget, Annotated[float, Field(gt=0, lt=1)] | None)
        checked("large_fall", self.large_fall, Annotated[float, Field(le=100)] | None)
        if self.large <= self.threshold:
            raise InputError(f"A large fall of {self.large:g} is within the threshold of {self.threshold:g}. Raise it.")

    @property
    def large(self) -> float:
        return self.threshold + LARGE_BEYOND_THRESHOLD if self.large_fall is None else self.large_fall


class Measure(Protocol):
    """The modules `recall`, `precision` and `ranking`. Counts have one column per test."""

    def mirrored(self, counts: np.ndarray) -> np.ndarray: ...
    def p_value(self, counts: np.ndarray, threshold: float) -> np.ndarray: ...
    def least_drop(self, counts: np.ndarray, z: np.ndarray | float) -> np.ndarray: ...


@dataclass(frozen=True)
class Tests:
    """The tests of one measure. `table` has a row for each, with at least `support` and `change`."""

    table: pd.DataFrame
    measure: Measure
    counts: np.ndarray
    effects: np.ndarray  # (2, tests): the design effects at the threshold and at the large fall

    def only(self, kept: np.ndarray) -> "Tests":
        return Tests(self.table[kept], self.measure, self.counts[:, kept], self.effects[:, kept])

    @property
    def for_a_fall(self) -> np.ndarray:
        return self.counts / self.effects[0]

    @property
    def against_a_large_fall(self) -> np.ndarray:
        return self.measure.mirrored(self.counts / self.effects[1])


def judge(whole: Tests, classes: dict[str, Tests], slices: Tests, rules: Rules) -> list[pd.DataFrame]:
    """The tables, in the order given, each with its intervals, p-values and verdicts added."""
    family = [whole, *classes.values(), slices]
    p = [
        np.where(tests.table["change"].isna(), 1, tests.measure.p_value(tests.for_a_fall, rules.threshold / 100))
        for tests in family
    ]
    shares = shares_of_alpha({metric: len(tests.table) for metric, tests in classes.items()}, len(slices.table))
    cuts = np.cumsum([len(tests.table) for tests in family[:-1]])
    adjusted = np.split(weighted_holm(np.concatenate(p), shares), cuts)
    return [_judged(*parts, rules) for parts in zip(family, p, adjusted, np.split(shares, cuts), strict=True)]


def worst_first(table: pd.DataFrame) -> pd.DataFrame:
    keys = table.assign(rank=table["verdict"].map(WORST_FIRST.index))
    order = keys.sort_values(["rank", "suspect", "change"], ascending=[True, False, True], na_position="first")
    return table.loc[order.index]


def _judged(tests: Tests, p: np.ndarray, adjusted: np.ndarray, shares: np.ndarray, rules: Rules) -> pd.DataFrame:
    defined = tests.table["change"].notna().to_numpy()
    low = np.where(defined, 100 * tests.measure.least_drop(tests.against_a_large_fall, Z_95), np.nan)
    high = np.where(defined, -100 * tests.measure.least_drop(tests.for_a_fall, Z_95), np.nan)
    verdict = np.select([adjusted < rules.alpha, low > -rules.large], [FELL, HELD], INCONCLUSIVE)
    unsettled = (verdict == INCONCLUSIVE) & defined
    needed = np.full(len(p), np.nan)
    if unsettled.any():
        growth = _growth_to_settle(tests.only(unsettled), rules.alpha * shares[unsettled], rules)
        needed[unsettled] = np.ceil(growth * tests.table["support"].to_numpy()[unsettled])
    suspect = unsettled & (high < -rules.large)  # alone, this test would show a large fall
    table = tests.table.assign(low=low, high=high, p=p, p_holm=adjusted)
    return table.assign(flagged=verdict == FELL, verdict=verdict, needed=needed, suspect=suspect)


def _growth_to_settle(tests: Tests, levels: np.ndarray, rules: Rules) -> np.ndarray:
    """The factor by which the samples must grow for a verdict, if the new ones look like these."""
    low, high = np.ones(len(levels)), np.full(len(levels), 2.0**24)
    for _ in range(11):
        growth = np.sqrt(low * high)
        fell = 100 * tests.measure.least_drop(tests.for_a_fall * growth, -ndtri(levels)) > rules.threshold
        held = 100 * tests.measure.least_drop(tests.against_a_large_fall * growth, Z_95) > -rules.large
        low, high = np.where(fell | held, low, growth), np.where(fell | held, growth, high)
    return high
