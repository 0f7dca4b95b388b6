"""Means with their 95% intervals: over seeds alone, or also over the scored rows where those are a sample."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from bench.metrics.registry import METRICS, IntervalRule, described
from bench.metrics.statistics import LEAST_SEEDS, describe
from bench.metrics.uncertainty import Estimates, interval, wilson
from bench.report.results import Tables

CHANGES = [name for name, metric in METRICS.items() if metric.interval is IntervalRule.CHANGE]


def spoken(metric: str) -> str:
    return described(metric).spoken


def capitalised(metric: str) -> str:
    return spoken(metric)[0].upper() + spoken(metric)[1:]


def digits(metric: str) -> int:
    return described(metric).digits


def with_unit(metric: str, unit: str = "%") -> str:
    """A metric's name with its unit, for an axis."""
    return f"{spoken(metric)} ({unit})" if described(metric).is_in_percent else spoken(metric)


def covered(results: Tables) -> str:
    """A sentence on what the intervals cover."""
    lacks_seeds = results.finished["seed"].nunique() < LEAST_SEEDS
    if not results.sampling_errors and lacks_seeds:
        return f"An interval over seeds needs {LEAST_SEEDS} of them."
    if not results.data_is_sample:
        return "± is the 95% t interval over seeds."
    if not results.sampling_errors:
        return "± is the 95% t interval over seeds, since these runs were stored without their scored rows."
    if lacks_seeds and not results.seedless.issuperset(results.records):
        return f"± is the 95% interval for the chance in the scored rows. To cover seeds too, run {LEAST_SEEDS}."
    return "± is the 95% interval for the chance in the scored rows and in the seeds."


def estimates(results: Tables, run_ids: Iterable[str], metric: str) -> list[Estimates]:
    return [results.sampling_errors[run_id].estimates.get(metric, {}) for run_id in run_ids]


def means(results: Tables, runs: pd.DataFrame, by: list[str], metric: str) -> pd.DataFrame:
    """As `describe`, for groups of runs that differ only in their seed."""
    stats, (low, high) = _means(results, runs, by, metric), METRICS[metric].bounds
    return stats.assign(ci95=stats["ci95"].clip(upper=high - low))  # which is the whole scale


def _means(results: Tables, runs: pd.DataFrame, by: list[str], metric: str) -> pd.DataFrame:
    rule = METRICS[metric].interval
    if not results.sampling_errors or rule is IntervalRule.SEEDS:
        return describe(runs, by, metric)
    if rule is IntervalRule.CHANGE:
        return describe(with_change_variances(results, runs), by, metric, f"{metric}_variance")
    if rule is IntervalRule.NONE:
        return describe(runs, by, metric).assign(ci95=np.nan).drop(columns="p")
    groups = runs["run_id"].where(runs[metric].notna()).groupby([runs[key] for key in by], sort=False, dropna=False)
    widths = [interval(estimates(results, filter(pd.notna, ids.tolist()), metric)).ci95 for _, ids in groups]
    return describe(runs, by, metric).assign(ci95=widths).drop(columns="p")


def subclasses(results: Tables) -> pd.DataFrame:
    """`per_subclass`, with the `effective_size` of the sample behind each recall.

    It is infinite if only seeds count.
    """
    table = results.per_subclass
    if not results.sampling_errors:
        return table.assign(effective_size=np.inf)
    shares = np.concatenate([results.sampling_errors[run_id].efficiency for run_id in table["run_id"].unique()])
    return table.assign(effective_size=table["support"] * shares)


def recalls(table: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """From rows of `subclasses`: the mean recall, its `support`, and an interval from `low` to `high`."""
    stats = describe(table, by, "accuracy").join(table.groupby(by, sort=False)[["support", "effective_size"]].mean())
    low, high = wilson(stats["mean"], stats["effective_size"].where(stats["support"] > 0))
    stats["low"] = (stats["mean"] - np.hypot(stats["mean"] - low, stats["ci95"].fillna(0))).clip(lower=0)
    stats["high"] = (stats["mean"] + np.hypot(high - stats["mean"], stats["ci95"].fillna(0))).clip(upper=100)
    return stats


def change_variance(first: pd.Series, second: pd.Series, effective_size: pd.Series) -> pd.Series:
    """Agresti and Caffo's variance of the gap between two recalls. Paired rows could only lower it."""
    shrunk = [50 + (recall - 50) * (1 - 2 / (effective_size + 2)) for recall in (first, second)]
    return sum(recall * (100 - recall) for recall in shrunk) / (effective_size + 2)


def with_change_variances(results: Tables, runs: pd.DataFrame) -> pd.DataFrame:
    """Add a column METRIC_variance for each of CHANGES: its sampling variance over the scored rows."""
    table = subclasses(results)
    table["variance"] = change_variance(table["accuracy"], table["accuracy_before"], table["effective_size"])
    by_run = table.groupby("run_id")
    rare = table[table["share"] == by_run["share"].transform("min")].groupby("run_id")["variance"]
    effective_size = runs["run_id"].map(by_run["effective_size"].sum()).astype(float)
    return runs.assign(
        accuracy_change_variance=change_variance(runs["accuracy"], runs["accuracy_before"], effective_size),
        minority_change_variance=runs["run_id"].map(rare.mean() / rare.count()).astype(float),
    )
