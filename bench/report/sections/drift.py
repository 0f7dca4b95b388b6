"""What under-sampling one class does to the others, against the run without drift that shares its seed."""

from collections.abc import Iterator

import pandas as pd

from bench.metrics.statistics import describe, holm
from bench.report.document import Figure, Section, TableSection, number, p_values, plus_minus
from bench.report.intervals import change_variance, covered, subclasses, with_change_variances
from bench.report.naming import axis_names, with_stems
from bench.report.results import Tables
from bench.report.sections.overview import grid
from bench.report.style import heat_map, lines

SKEW = ["imbalance", "imbalance.mu", "imbalance.minority"]
LARGEST_SHOWN = 15


def drift_runs(results: Tables) -> pd.DataFrame:
    """The pre-trained, under-sampled runs, with `mu`, the `rare` classes' names, and a name for the `rest`."""
    runs = results.finished
    runs = runs[runs["accuracy_before"].notna() & (runs["imbalance"] == "undersample")].copy()
    records = [results.records[run] for run in runs["run_id"]]
    runs["mu"] = [record.facts["config"]["imbalance"]["mu"] for record in records]
    thinned = results.per_subclass[results.per_subclass["share"] < 1]
    rare = thinned.groupby("run_id")["subclass"].agg("+".join)
    runs["rare"] = [rare.get(run, "") for run in runs["run_id"]]
    axes = [axis for axis in results.setting_axes + results.method_axes if axis not in SKEW]
    runs["rest"] = axis_names(with_stems(runs), axes)
    return runs


def against_control(results: Tables, runs: pd.DataFrame) -> pd.DataFrame:
    """Per run with drift and subclass: `damage`, its recall minus that of the run with mu=1."""
    table = subclasses(results).merge(runs[["run_id", "seed", "mu", "rare", "rest"]], on="run_id")
    control = table[table["mu"] == 1].set_index(["rest", "seed", "subclass"])["accuracy"].rename("control")
    table = table[table["mu"] > 1].join(control, on=["rest", "seed", "subclass"], how="inner")
    table["variance"] = change_variance(table["accuracy"], table["control"], table["effective_size"])
    return table.assign(damage=table["accuracy"] - table["control"], is_rare=table["share"] < 1)


def collateral(results: Tables) -> Iterator[Section]:
    if results.runs["accuracy_before"].isna().all() or (runs := drift_runs(results)).empty:
        return
    if (table := against_control(results, runs)).empty:
        return
    if table["mu"].nunique() > 1:
        yield from _over_mu(table, covered(results))
        table = table[table["mu"] == min(table["mu"].unique(), key=lambda mu: abs(mu - 10))]
    table = table.assign(row=(table["rest"] + " " + table["rare"] + " rare").str.strip())
    mu, means = table["mu"].iloc[0], grid(table, "row", "subclass", "damage")
    note = f"Recall with μ={mu:g} minus recall with μ=1 on the same seed, in points."
    part = results.part_name(runs["run_id"])
    yield Figure("collateral", "Collateral damage", lambda: heat_map(means, "points", part, diverging=True), note)
    stats = describe(table[~table["is_rare"]], ["row", "subclass"], "damage", "variance")
    stats = stats.assign(p=holm(stats["p"].to_numpy())).sort_values("mean").reset_index()
    cells = pd.DataFrame({"stream": stats["row"], part: stats["subclass"], "seeds": stats["n"]})
    cells = cells.assign(
        **{"change": plus_minus(stats["mean"], stats["ci95"], 1, True), "p (Holm)": p_values(stats["p"])}
    )
    note += (
        f" The worst of {len(stats)} {part}es that were not rare; p is corrected for all of them. {covered(results)}"
    )
    yield TableSection("collateral", "The bystanders that lost most", cells.head(LARGEST_SHOWN), note)


def _over_mu(table: pd.DataFrame, intervals: str) -> Iterator[Section]:
    table = table.assign(line=table["is_rare"].map({True: "the rare class", False: "the other classes"}))
    stats = _mean_damage(table, ["rest", "line", "mu"]).reset_index().rename(columns={"rest": "panel", "mu": "x"})
    origin = stats.drop_duplicates(["panel", "line"]).assign(x=1, mean=0.0, ci95=0.0)
    note = f"Recall minus that with μ=1, averaged over the choices of the rare class. {intervals}"
    curve = pd.concat([origin, stats])
    yield Figure("mu", "Damage by μ", lambda: lines(curve, "μ", "change in recall (points)", True, (-100, 100)), note)
    stats["cell"] = plus_minus(stats["mean"], stats["ci95"], signed=True)
    cells = stats.pivot(index=["panel", "x"], columns="line", values="cell").reset_index()
    cells = cells.rename(columns={"panel": "setting", "x": "μ"})
    yield TableSection(
        "mu", "Damage by μ, in points", cells if cells["setting"].any() else cells.drop(columns="setting"), note
    )


def _mean_damage(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The mean damage and its interval over seeds. Classes have separate rows, so their sampling errors average out."""
    per_seed = table.groupby([*keys, "seed"], sort=False).agg(
        damage=("damage", "mean"), variance=("variance", "mean"), classes=("subclass", "nunique")
    )
    per_seed["variance"] /= per_seed["classes"]
    return describe(per_seed.reset_index(), keys, "damage", "variance")


def remedies(results: Tables) -> Iterator[Section]:
    """One row per method and kind of drift, over all choices of the rare class."""
    if (runs := drift_runs(results)).empty:
        return
    keys = ["rest", "mu"]
    columns = ["accuracy", "accuracy_change_variance", "minority_change", "minority_change_variance"]
    per_seed = with_change_variances(results, runs).groupby([*keys, "seed"], sort=False)[columns].mean().reset_index()
    per_seed["accuracy_variance"] = per_seed["accuracy_change_variance"] / 2  # of one score, not of a gap between two
    accuracy, rare = (describe(per_seed, keys, name, f"{name}_variance") for name in ("accuracy", "minority_change"))
    classes = results.per_subclass.merge(runs[["run_id", *keys, "rare"]], on="run_id")
    classes["change"] = classes["accuracy"] - classes["accuracy_before"]
    worst_rare = runs.groupby([*keys, "rare"])["minority_change"].mean().groupby(keys).min()
    worst = classes.groupby([*keys, "rare", "subclass"])["change"].mean().groupby(keys).min()
    cells = accuracy.index.to_frame(index=False, name=["stream and method", "μ"]).assign(seeds=accuracy["n"].to_numpy())
    cells["accuracy"] = plus_minus(accuracy["mean"], accuracy["ci95"])
    cells["rare class"] = plus_minus(rare["mean"], rare["ci95"], signed=True)
    for name, values in (("worst rare class", worst_rare), ("worst of any class", worst)):
        cells[name] = [number(value, signed=True) for value in values[accuracy.index]]
    if len(damage := against_control(results, runs)):
        strict = _mean_damage(damage[damage["is_rare"]], keys).reindex(accuracy.index)
        cells["rare class, against μ=1"] = plus_minus(strict["mean"], strict["ci95"], signed=True)
    note = (
        "Final accuracy in percent, and changes in recall since pre-training in points, averaged over the choices of "
        f"the rare class. {covered(results)} The worst is the lowest of the means over seeds. "
        "Against μ=1, the reference is the same method without drift, which is the stricter one."
    )
    yield TableSection("remedies", "Remedies for drift", cells, note)
