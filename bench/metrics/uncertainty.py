"""Confidence intervals and tests that cover the sampling error of the scored rows as well as that of the seeds.

The rows' part is a jackknife that leaves out one block at a time. Seeds and blocks are crossed: every seed meets the
same blocks, so more seeds shrink only the seeds' part.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from bench.metrics.blocks import Blocks
from bench.metrics.statistics import LEAST_SEEDS

NORMAL_95 = 1.96


@dataclass(frozen=True, eq=False)
class Estimate:
    """A metric of one run, or a difference or a mean of such, with its jackknife deviations."""

    value: float
    deviations: np.ndarray  # the jackknife's, one a block, scaled so that their squares add up to the variance
    blocks: float  # the effective number of independent blocks
    least_half_width: float  # a few rows that all agree have no deviations, and yet prove little

    @staticmethod
    def of(value: float, left_out: np.ndarray, blocks: Blocks, least_half_width: float) -> "Estimate":
        """The estimate, from the metric's value without each block."""
        filled = blocks.sizes > 0
        deviations = np.where(filled, left_out - value, 0) * np.sqrt(1 - 1 / filled.sum())
        return Estimate(float(value), deviations, blocks.effective_count, float(least_half_width))

    def __sub__(self, other: "Estimate") -> "Estimate":
        blocks, least_half_width = min(self.blocks, other.blocks), max(self.least_half_width, other.least_half_width)
        return Estimate(self.value - other.value, self.deviations - other.deviations, blocks, least_half_width)


class Interval(NamedTuple):
    mean: float
    ci95: float  # the half-width
    p: float  # two-sided, of a mean of zero


Estimates = dict[str, Estimate]  # of one quantity, by the unit that the blocks are made of


def difference(first: Estimates, second: Estimates) -> Estimates:
    return {unit: first[unit] - second[unit] for unit in first if unit in second}


def average(several: Sequence[Estimates]) -> Estimates:
    """The mean of several quantities that were measured on the same data."""
    return {unit: _mean([one[unit] for one in several]) for unit in _shared_units(several)}


def interval(seeds: Sequence[Estimates]) -> Interval:
    """The interval of the mean over seeds. Where rows are clustered both in time and by group, it is the wider one.

    With fewer than LEAST_SEEDS it covers the rows alone.

    >>> coin = np.random.default_rng(0).normal(size=100) / 10
    >>> round(interval([{"row": Estimate(5.0, coin, blocks=100, least_half_width=0)}]).ci95, 1)
    1.9
    """
    found = [_interval([seed[unit] for seed in seeds]) for unit in _shared_units(seeds)]
    if not found:
        return Interval(np.nan, np.nan, np.nan)
    return Interval(*np.max(found, axis=0).tolist())


def comparison(gaps: Sequence[Estimates], varies_by_seed: bool) -> Interval:
    """The interval and the test of a difference between two methods, from that difference on each seed.

    There is none if the methods vary by seed and the seeds are too few.
    """
    found = interval(gaps)
    return Interval(found.mean, np.nan, np.nan) if varies_by_seed and len(gaps) < LEAST_SEEDS else found


def t_interval(values: np.ndarray) -> Interval:
    """The t interval of the mean of independent values. It has no p where they are all equal."""
    if len(values) < LEAST_SEEDS:
        return Interval(float(values.mean()), np.nan, np.nan)
    error, freedom = values.std(ddof=1) / np.sqrt(len(values)), len(values) - 1
    p = 2 * stdtr(freedom, -abs(values.mean()) / error) if error > 1e-12 else np.nan
    return Interval(float(values.mean()), stdtrit(freedom, 0.975) * error, p)


def wilson(recall: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ends of the 95% score interval, in percent as `recall` is. `rows` need not be whole."""
    share, extra = recall / 100, NORMAL_95**2 / rows
    reach = np.sqrt(extra * share * (1 - share) + extra**2 / 4)
    return 100 * (share + extra / 2 - reach) / (1 + extra), 100 * (share + extra / 2 + reach) / (1 + extra)


def _shared_units(several: Sequence[Estimates]) -> list[str]:
    return [unit for unit in several[0] if all(unit in one for one in several)] if several else []


def _mean(estimates: Sequence[Estimate]) -> Estimate:
    return Estimate(
        float(np.mean([one.value for one in estimates])),
        np.mean([one.deviations for one in estimates], axis=0),
        min(one.blocks for one in estimates),
        float(np.mean([one.least_half_width for one in estimates])),
    )


def _interval(seeds: Sequence[Estimate]) -> Interval:
    mean = _mean(seeds)
    of_rows = (mean.deviations**2).sum() + (mean.least_half_width / NORMAL_95) ** 2
    if mean.blocks < 1.5 or not of_rows > 0:
        return Interval(mean.value, np.nan, np.nan)
    of_seeds, freedom = 0.0, mean.blocks - 1
    if len(seeds) >= LEAST_SEEDS:
        # Seeds also differ in which rows they get right. The jackknife has counted that part of their spread.
        counted = np.var([seed.deviations for seed in seeds], axis=0, ddof=1).sum()
        spread = float(np.var([seed.value for seed in seeds], ddof=1))
        of_seeds = max(spread - counted, 0) / len(seeds)
        # A few seeds often agree by luck, and would then pass for well known. So their whole spread is weighed too.
        freedom = min(_satterthwaite(of_rows, freedom, part, len(seeds) - 1) for part in (of_seeds, spread))
    error = np.sqrt(of_rows + of_seeds)
    return Interval(mean.value, stdtrit(freedom, 0.975) * error, 2 * stdtr(freedom, -abs(mean.value) / error))


def _satterthwaite(first: float, first_freedom: float, second: float, second_freedom: float) -> float:
    """The degrees of freedom of a sum of two estimated variances."""
    return (first + second) ** 2 / (first**2 / first_freedom + second**2 / second_freedom)
