"""Comparisons of two runs that share a seed, and so their stream."""

import itertools
import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from bench.core.options import nested_options
from bench.core.seeds import SEED_KEYS
from bench.metrics.statistics import LEAST_SEEDS, holm
from bench.metrics.uncertainty import Estimates, Interval, average, comparison, difference, t_interval
from bench.report.document import TableSection, p_values, plus_minus
from bench.report.intervals import capitalised, covered, digits, estimates
from bench.report.latest import is_latest
from bench.report.naming import axis_names, with_stems
from bench.report.results import Tables

ALL_PAIRS_UP_TO = 4
POOLED = "all"
KEYS = ["within", "compared", "baseline"]
MORE_SEEDS = f"Where results vary by seed, a test needs {LEAST_SEEDS} seeds. Add seed=0-{LEAST_SEEDS - 1}."
FIXED_STATES = "No seed covers the luck of a fixed random state. Leave that key out, and sweep seed instead."


class Score(NamedTuple):
    run_id: str
    data_set: str
    value: float


Pair = tuple[str, str]  # the names of the baseline, and of what is compared with it
Sides = tuple[dict[int, Score], dict[int, Score]]  # by seed: what is compared, and the baseline


class Test(NamedTuple):
    seeds: int  # that have both results
    gap: Interval
    obstacle: str = ""  # why it has no p


def paired(results: Tables) -> pd.DataFrame:
    """paired.csv: methods within each setting; and, where the sweep has one method, the settings of each data set."""
    runs = results.runs  # the failed ones too, so that a setting without a result is not passed over
    learning, tables = runs[~is_latest(runs)], []
    if results.method_axes:
        tables.append(_compared(results, runs.assign(within=runs["setting"], name=runs["variant"])))
    if learning["variant"].nunique() == 1:
        axes = [axis for axis in results.setting_axes if axis.startswith(("dataset", "split"))]
        data = axis_names(with_stems(learning), axes) if axes else learning["data_set"]
        tables.append(_compared(results, learning.assign(within=data, name=learning["setting"]), of_methods=False))
    columns = [*KEYS, "seeds", "difference", "ci95", "p", "untested"]
    table = pd.DataFrame([row for rows in tables for row in rows], columns=columns)
    table = table.astype({"seeds": int, "difference": float, "ci95": float, "p": float})
    table.insert(len(columns) - 1, "p_holm", holm(table["p"].to_numpy()))
    return table


def rows_of_pair(pairs: pd.DataFrame, within: str, *both: str) -> pd.DataFrame:
    return pairs[(pairs["within"] == within) & pairs["compared"].isin(both) & pairs["baseline"].isin(both)]


def corrected_lead(
    results: Tables, pairs: pd.DataFrame, runs: pd.DataFrame, metric: str, both: Pair, p: float
) -> float:
    """The corrected p of the two best methods of one setting's runs: that of paired.csv, if it has them.

    Otherwise it is Bonferroni's for all pairs, since the two were picked from all.
    """
    listed = rows_of_pair(pairs, runs["setting"].iloc[0], *both)
    if metric == results.metric and len(listed):
        return listed["p_holm"].iloc[0]
    return np.minimum(p * math.comb(runs.dropna(subset=metric)["variant"].nunique(), 2), 1)


def by_seed(runs: pd.DataFrame, name: str, metric: str) -> dict[str, dict[int, Score]]:
    """The results of runs that differ in nothing but the column `name` and the seed."""
    found: dict[str, dict[int, Score]] = {one: {} for one in runs[name]}
    columns = (runs[column] for column in (name, "seed", "run_id", "data_set", metric))
    for one, seed, run_id, data_set, value in zip(*columns, strict=True):
        if not np.isnan(value):
            found[one][seed] = Score(run_id, data_set, value)
    return found


def tested(results: Tables, settings: list[Sides], metric: str) -> Test:
    """The mean difference in one setting or more, over the seeds that have both results in all of them."""
    sides = [side for both in settings for side in both]
    varying = [side for side in sides if not side or any(one.run_id not in results.seedless for one in side.values())]
    seeds = sorted(set.intersection(*map(set, varying or sides[:1])))
    if not varying:  # one run stands for all seeds, but it is shown how many were run
        seeds = sorted(set.intersection(*map(set, sides))) or seeds[:1]
    if not seeds:
        return Test(0, Interval(np.nan, np.nan, np.nan))
    runs = [
        [tuple(side.get(seed) or next(iter(side.values())) for side in both) for seed in seeds] for both in settings
    ]
    gaps = np.array([[first.value - second.value for first, second in own] for own in runs])
    data_sets = np.array([own[0][0].data_set for own in runs])
    if results.data_is_sample and len(set(data_sets)) > 1:
        found = t_interval(np.array([gaps[data_sets == one].mean() for one in np.unique(data_sets)]))
        obstacle = f"A test over data sets needs {LEAST_SEEDS} that give different results."
    elif any(_differ_in_fixed_state(results, *own[0]) for own in runs):
        found, obstacle = Interval(gaps.mean(), np.nan, np.nan), FIXED_STATES
    else:
        if results.sampling_errors:
            by_seed = [average([_gap(results, both, metric) for both in own]) for own in zip(*runs, strict=True)]
            found = comparison(by_seed, bool(varying))._replace(mean=gaps.mean())
        else:
            found = t_interval(gaps.mean(axis=0))  # settings share a seed's draws, so its mean is the unit
        obstacle = _obstacle(results, metric, lacks_seeds=bool(varying) and len(seeds) < LEAST_SEEDS)
    return Test(len(seeds), found, obstacle if np.isnan(found.p) else "")


def _gap(results: Tables, both: tuple[Score, ...], metric: str) -> Estimates:
    return difference(*estimates(results, [one.run_id for one in both], metric))


def _differ_in_fixed_state(results: Tables, *both: Score) -> bool:
    """Whether both runs fix the random state of one estimator, at different values.

    Their difference is then a single draw of luck, which no seed covers.
    """
    first, second = (
        {
            option["_target_"]: option[key]
            for option in nested_options(results.config(one.run_id).get("learner"))
            for key in SEED_KEYS
            if option.get(key) is not None
        }
        for one in both
    )
    return any(first[target] != second[target] for target in first.keys() & second.keys())


def _obstacle(results: Tables, metric: str, lacks_seeds: bool) -> str:
    if results.sampling_errors and not any(metric in error.estimates for error in results.sampling_errors.values()):
        return f"{capitalised(metric)} has no sound test over rows; report.metric=balanced_accuracy has one."
    if lacks_seeds:
        return MORE_SEEDS
    if results.sampling_errors:
        return "A test needs rows in several blocks, and a metric that they can move."
    return "A test over seeds needs some that give different results."


def _compared(results: Tables, runs: pd.DataFrame, of_methods: bool = True) -> list[tuple]:
    """The rows of paired.csv that compare the `name`s within each value of `within`."""
    rows, pooled = [], dict[Pair, list[Sides]]()
    baseline = results.manifest["report"]["baseline"]
    for within, part in runs.groupby("within", sort=False):
        names, scores = part["name"], by_seed(part, "name", results.metric)
        latest = is_latest(part) & of_methods
        pairs = _pairs(list(names[~latest].unique()), baseline)
        if part.loc[latest, results.metric].notna().any():  # it has no scores, and so no metric of scores
            pairs += itertools.product(names[latest].unique(), names[~latest].unique())
        for base, other in pairs:
            sides = scores[other], scores[base]
            if not part["setting"].isin(results.one_class_settings).all():
                pooled.setdefault((base, other), []).append(sides)
            seeds, gap, obstacle = tested(results, [sides], results.metric)
            rows.append((within, other, base, seeds, *gap, obstacle))
    telling = runs["within"][~runs["setting"].isin(results.one_class_settings)].nunique()
    for (base, other), settings in pooled.items():
        if len(settings) == telling > 1:
            seeds, gap, obstacle = tested(results, settings, results.metric)
            rows.append((POOLED, other, base, seeds, *gap, obstacle))
    return rows


def _pairs(names: list[str], baseline: str) -> list[Pair]:
    names = sorted(names, key=lambda name: (name != baseline, baseline not in name.split()))
    if len(names) <= ALL_PAIRS_UP_TO:
        return list(itertools.combinations(names, 2))
    baselines = [name for name in names if baseline in name.split()] or names[:1]

    def counterpart(name: str) -> str:
        """The baseline that shares the most words with this name: cbrs size=80 for cover size=80."""
        return names[0] if name in baselines else max(baselines, key=lambda b: len({*b.split()} & {*name.split()}))

    return [(counterpart(name), name) for name in names[1:]]


def paired_table(results: Tables, pairs: pd.DataFrame) -> TableSection:
    cells = pairs[[*KEYS, "seeds"]].copy()
    if pairs["within"].nunique() == 1:
        cells = cells.drop(columns="within")
    cells["difference"] = plus_minus(pairs["difference"], pairs["ci95"], digits(results.metric), signed=True)
    notes = [f"{capitalised(results.metric)} minus the baseline's, on the same seed.", covered(results)]
    if results.data_is_sample and results.runs["data_set"].nunique() > 1 and (pairs["within"] == POOLED).any():
        count = results.runs["data_set"][~results.runs["setting"].isin(results.one_class_settings)].nunique()
        notes.append(f"In “{POOLED}” it is the t interval over the {count} data sets.")
    if pairs["p"].notna().any():
        cells["p (Holm)"] = p_values(pairs["p_holm"])
        notes.append("p is corrected by Holm's method for all rows of this table; the intervals are not.")
    if (pairs["seeds"] == 0).any():
        notes.append(f"A row has 0 seeds where one side has no result; “{POOLED}” needs one in every setting.")
    notes += filter(None, pairs["untested"].unique())
    return TableSection("paired", "Paired comparisons", cells, " ".join(notes))
