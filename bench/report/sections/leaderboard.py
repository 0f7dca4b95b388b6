"""For each setting, a table with the best first, and a plot of the same against the bytes that are kept."""

import functools
from collections.abc import Iterator

import pandas as pd

from bench.report.caveats import unequal_seconds
from bench.report.document import Figure, Section, TableSection, number, p_values, plus_minus
from bench.report.intervals import covered, digits, means, spoken, with_unit
from bench.report.paired import paired
from bench.report.results import Tables
from bench.report.style import named_points

KEPT = "kB is all that a learner keeps, but for a gradient learner's model and optimiser."


def leaderboard(results: Tables) -> Iterator[Section]:
    pairs, metric = paired(results), results.metric
    for position, (setting, runs) in enumerate(results.finished.groupby("setting", sort=False), start=1):
        score = means(results, runs, ["variant"], metric).sort_values("mean", ascending=not results.higher_is_better)
        costs = runs.groupby("variant")[["seconds", "bytes"]].mean().reindex(score.index)
        cells = pd.DataFrame({"method": _names(runs, score.index)}, score.index)
        seeds = runs["variant"].value_counts()[score.index]
        varying = set(runs["variant"][~runs["run_id"].isin(results.seedless)])
        cells["seeds"] = [f"{n} (fewer)" if n < seeds.max() and name in varying else n for name, n in seeds.items()]
        for name in dict.fromkeys([metric, "worst_subclass", "minority_change", "wrong_labels"]):
            if runs[name].notna().any():
                stats = means(results, runs, ["variant"], name).reindex(score.index)
                cells[spoken(name)] = plus_minus(stats["mean"], stats["ci95"], digits(name), name == "minority_change")
        cells = cells.join(_against_baseline(results, pairs[pairs["within"] == setting]))
        cells["seconds"] = [number(seconds) for seconds in costs["seconds"]]
        cells["kB"] = [number(count / 1000, 0) for count in costs["bytes"]]
        note = f"Means over seeds. {covered(results)} Differences are paired on shared seeds. "
        note += f"Seconds are per run on one core.{unequal_seconds(results, runs)} {KEPT}"
        name = f"leaderboard_{setting if setting.isidentifier() else position}"
        title = f"Leaderboard {setting}".strip()
        yield TableSection(name, title, cells, note)
        if len(points := score.assign(x=costs["bytes"] / 1000).dropna(subset=["x", "mean"])):
            draw = functools.partial(named_points, points, "kB kept", with_unit(metric))
            yield Figure(f"{name}_bytes", f"{title}: against the bytes kept", draw, f"Bars are 95% intervals. {KEPT}")


def _names(runs: pd.DataFrame, variants: pd.Index) -> list[str]:
    told = runs.groupby("variant")["task_ends"].any()
    chosen = runs.iloc[0].reindex(["method", "learner", "memory"]).dropna()
    only = next(iter(chosen[chosen != "none"]), "network")  # a lone method has no variant
    return [f"{variant or only} (told task ends)" if told[variant] else variant or only for variant in variants]


def _against_baseline(results: Tables, pairs: pd.DataFrame) -> pd.DataFrame:
    """For each method, the cells with its difference from the baseline and the p of that."""
    baseline = results.manifest["report"]["baseline"]
    is_baseline = {name: baseline in name.split() for name in [*pairs["baseline"], *pairs["compared"]]}
    turned = pairs.assign(compared=pairs["baseline"], baseline=pairs["compared"], difference=-pairs["difference"])
    turned = turned[[not is_baseline[name] for name in turned["compared"]]] if len(turned) else turned
    versus = pd.concat([pairs, turned])
    versus = versus[versus["baseline"].map(is_baseline).astype(bool)].drop_duplicates("compared").set_index("compared")
    cells = pd.DataFrame(index=versus.index)
    if versus["baseline"].nunique() > 1:
        cells["baseline"] = versus["baseline"]
    if len(versus):
        cells[f"minus {baseline}"] = plus_minus(versus["difference"], versus["ci95"], digits(results.metric), True)
        cells["p (Holm)"] = p_values(versus["p_holm"])
    return cells
