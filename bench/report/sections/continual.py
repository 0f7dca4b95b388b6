"""The table that a paper on continual learning has, for streams of tasks, and recall by how rare a class is."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from bench.metrics.registry import METRICS
from bench.metrics.statistics import LEAST_SEEDS, describe, holm
from bench.metrics.uncertainty import Interval, t_interval
from bench.report import style
from bench.report.display_names import display_name
from bench.report.document import Figure, Section, TableSection, p_values, plus_minus
from bench.report.paired import corrected_lead, paired
from bench.report.results import Tables

COLUMNS = {
    "accuracy": "Last",
    "average_accuracy": "Task average",
    "anytime_accuracy": "Anytime",
    "forgetting": "Forgetting",
    "head_accuracy": "Head",
    "medium_accuracy": "Medium",
    "tail_accuracy": "Tail",
}
MOST_SETTINGS = 6
MOST_RARITIES = 10
MEANING = (
    "Task average is the accuracy on the classes seen so far, averaged over the ends of tasks. Anytime is the area "
    "under its curve. Head, medium and tail are thirds of the classes, by their samples in the stream."
)


def tables(results: Tables) -> Iterator[TableSection]:
    """For each setting with tasks: the table, and each method's paired differences from the baseline."""
    for suffix, title, runs in _settings(results):
        yield main_table(results, runs, f"continual{suffix}", f"Continual learning{title}")
        if runs["variant"].nunique() > 1 and runs["seed"].nunique() >= LEAST_SEEDS:
            yield _paired_table(results, runs, f"continual_paired{suffix}", f"Paired differences by metric{title}")


def continual(results: Tables) -> Iterator[Section]:
    """`report.extras=[continual]` puts the tables first, and draws the recall by rarity."""
    yield from tables(results)
    if len(table := _by_rarity(results)):
        stats = describe(table, ["setting", "variant", "rarity"], "accuracy")
        stats["x"] = table.groupby(["setting", "variant", "rarity"])["in_stream"].mean()
        stats = stats.reset_index().rename(columns={"setting": "panel", "variant": "line"})
        stats["line"] = [display_name(results, line) for line in stats["line"]]
        stats["x"] = stats["x"].round().clip(lower=1)
        draw = partial(style.lines, stats, "samples of a class in the stream", "recall (%)", log=True)
        yield Figure("rarity", "Recall against rarity", draw, "Bands are 95% intervals over seeds.")


def rarity(results: Tables) -> Iterator[TableSection]:
    """Tables of recall by rarity. The rare class changes with the seed, so a mean by class hides how it does."""
    table = _by_rarity(results)
    for position, (setting, part) in enumerate(table.groupby("setting", sort=False), start=1):
        stats = describe(part, ["variant", "rarity"], "accuracy")
        cells = stats.assign(cell=plus_minus(stats["mean"], stats["ci95"]))["cell"].unstack()
        samples = part.groupby("rarity")["in_stream"].mean()
        cells = cells.loc[part["variant"].unique(), samples.index]
        cells.columns = [f"{count:,.0f}" for count in samples]
        cells.insert(0, "samples in the stream", [display_name(results, name) or "recall" for name in cells.index])
        part_name = results.part_name(part["run_id"].unique())
        note = (
            f"Recall in percent, from the rarest {part_name} of each run to its commonest. Neighbours share a column "
            f"where there are more than {MOST_RARITIES}. {_intervals(results)}"
        )
        name = f"rarity_{position}" if setting else "rarity"
        yield TableSection(name, f"Recall by rarity: {setting}" if setting else "Recall by rarity", cells, note)


def _by_rarity(results: Tables) -> pd.DataFrame:
    """For runs whose stream was thinned at random: the mean recall and size of each tenth of their subclasses."""
    table = results.joined(results.per_subclass.assign(in_stream=results.memory["in_stream"]))
    runs = results.finished
    by_run = table.groupby("run_id")
    is_thinned = by_run["share"].transform("nunique") > 2  # with two, the summary has the minority
    table = table[is_thinned & table["run_id"].isin(runs["run_id"][runs["last_label_accuracy"].isna()])]
    if table["setting"].nunique() > MOST_SETTINGS:
        table = table[:0]
    by_run = table.groupby("run_id")["in_stream"]
    count = by_run.transform("size")
    table = table.assign(rarity=(by_run.rank(method="first") - 1) * count.clip(upper=MOST_RARITIES) // count)
    groups = table.groupby(["setting", "variant", "run_id", "rarity"], sort=False)
    return groups[["accuracy", "in_stream"]].mean().reset_index()


def _settings(results: Tables) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """What to add to a table's name and to its title, and its runs."""
    runs = results.finished
    with_tasks = runs["setting"][[("ends_task" in results.records[run_id].arrays) for run_id in runs["run_id"]]]
    settings = list(runs[runs["setting"].isin(with_tasks)].groupby("setting", sort=False))
    for position, (setting, own) in enumerate(settings if len(settings) <= MOST_SETTINGS else [], start=1):
        yield f"_{position}" * (len(settings) > 1), f": {setting}" * bool(setting), own


def main_table(results: Tables, runs: pd.DataFrame, name: str, title: str) -> TableSection:
    """A row for each method, in the sweep's order. The last rows have each column's leader against its runner-up."""
    variants, metrics = list(runs["variant"].unique()), _metrics(runs)
    cells = pd.DataFrame({"Method": [_name(results, runs, one) for one in variants]}, variants)
    cells["Seeds"] = runs["variant"].value_counts().astype(str)
    leads, bold, pairs = {}, set(), paired(results)
    for metric in metrics:
        stats = describe(runs, ["variant"], metric).loc[variants]
        cells[COLUMNS[metric]] = plus_minus(stats["mean"], stats["ci95"])
        order = stats["mean"].dropna().sort_values(ascending=not METRICS[metric].higher_is_better, kind="stable")
        if len(order) > 1:
            best = order.index[order.round(1) == order.round(1).iloc[0]]
            bold |= {(variants.index(one), cells.shape[1] - 1) for one in best}
            gap = _gap(runs, metric, *(both := (order.index[0], order.index[1])))
            leads[COLUMNS[metric]] = gap._replace(p=corrected_lead(results, pairs, runs, metric, both, gap.p))
    note = f"In percent, as means over seeds. {_intervals(results)} {MEANING}"
    if leads:
        gaps = pd.DataFrame(leads.values(), list(leads))
        lead = pd.Series(plus_minus(gaps["mean"], gaps["ci95"], signed=True), gaps.index)
        cells.loc[" lead"] = {"Method": "Leader − runner-up", **lead}
        note += " The best is bold or starred. Its lead is paired on the seeds that both have."
        if gaps["p"].notna().any():
            p = pd.Series(p_values(gaps["p"]), gaps.index)
            cells.loc[" p"] = {"Method": "p", **p}
            note += " p is corrected for the other pairs of methods." * (len(variants) > 2)
    return TableSection(name, title, cells, note, frozenset(bold))


def _paired_table(results: Tables, runs: pd.DataFrame, name: str, title: str) -> TableSection:
    variants, wanted = list(runs["variant"].unique()), results.manifest["report"]["baseline"]
    baseline = min(variants, key=lambda one: (one != wanted, wanted not in one.split()))
    others, metrics = [one for one in variants if one != baseline], _metrics(runs)
    cells = pd.DataFrame({"Method": [_name(results, runs, one) for one in others]})
    for metric in metrics:
        gaps = pd.DataFrame([_gap(runs, metric, one, baseline) for one in others])
        texts = zip(plus_minus(gaps["mean"], gaps["ci95"], signed=True), p_values(holm(gaps["p"])), strict=True)
        cells[COLUMNS[metric]] = [f"{gap} (p = {p})" if p else gap for gap, p in texts]
    note = (
        f"Each method minus {_name(results, runs, baseline)}, on the seeds that both have. {_intervals(results)} "
        "p is of the paired t test, corrected by Holm's method for the rows of its column."
    )
    return TableSection(name, title, cells, note)


def _metrics(runs: pd.DataFrame) -> list[str]:
    return [metric for metric in COLUMNS if runs[metric].notna().any()]


def _gap(runs: pd.DataFrame, metric: str, first: str, second: str) -> Interval:
    scores = runs.pivot(index="seed", columns="variant", values=metric)
    gaps = (scores[first] - scores[second]).dropna().to_numpy()
    return t_interval(gaps) if len(gaps) else Interval(np.nan, np.nan, np.nan)


def _name(results: Tables, runs: pd.DataFrame, variant: str) -> str:
    own = runs[runs["variant"] == variant]
    return display_name(results, variant or own["label"].iloc[0]) + " (told task ends)" * bool(own["task_ends"].any())


def _intervals(results: Tables) -> str:
    if results.finished["seed"].nunique() < LEAST_SEEDS:
        return f"An interval over seeds needs {LEAST_SEEDS} of them."
    rows = ", and so holds for these held-out samples alone" if results.data_is_sample else ""
    return f"± is the 95% t interval over seeds{rows}."
