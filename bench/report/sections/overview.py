"""The sections that every sweep's report has."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from bench.metrics.registry import METRICS
from bench.report.document import Figure, Section, TableSection, number, plus_minus
from bench.report.intervals import capitalised, covered, means, recalls, subclasses, with_unit
from bench.report.latest import LATEST
from bench.report.paired import POOLED
from bench.report.results import Tables
from bench.report.style import forest, heat_map, lines

MOST_DATA_SETS = 3  # that get figures of their own
FEW_ROWS = 100  # a class with fewer is shown with their number


def grid(table: pd.DataFrame, rows: str, columns: str, value: str) -> pd.DataFrame:
    """Means, with rows and columns in the order of their first appearance."""
    cells = table.groupby([rows, columns])[value].mean().unstack()
    return cells.reindex(index=table[rows].unique(), columns=table[columns].unique())


def paired_figure(results: Tables, pairs: pd.DataFrame) -> Iterator[Section]:
    if results.runs["data_set"].nunique() > MOST_DATA_SETS:
        pairs = pairs[pairs["within"] == POOLED]
    if not results.method_axes or pairs["ci95"].isna().all():
        return
    names = pairs["compared"] + " − " + pairs["baseline"]
    if pairs["within"].nunique() > 1:
        names = pairs["within"] + ": " + names
    table = pairs.rename(columns={"difference": "mean"}).set_index(names)
    label = f"difference in {with_unit(results.metric, 'points')}"
    note = "With the 95% intervals of the paired comparisons."
    yield Figure("paired", "Paired differences", lambda: forest(table, label, zero=True), note)


def classes(results: Tables) -> Iterator[Section]:
    """The recall of each subclass, as a heat map and a table. Merged classes would differ between seeds."""
    everything = results.joined(subclasses(results))
    if everything["data_set"].nunique() > MOST_DATA_SETS:
        yield _weakest_classes(results, everything)
        return
    names = everything["run_id"].map({run: "\n".join(r.facts["subclass_names"]) for run, r in results.records.items()})
    groups = everything.groupby([everything["data_set"], names], sort=False)
    for position, ((data, _), table) in enumerate(groups, start=1):
        name, of = "per_class", ""
        if len(groups) > 1:
            is_whole = len(table) == (everything["data_set"] == data).sum()
            name, of = f"per_class_{position}", f": {data if is_whole else table['setting'].iloc[0]}"
        stats = recalls(table, ["label", "subclass"]).reset_index()
        rows = stats.groupby("subclass", sort=False)["support"].mean()
        headings = {one: f"{one} (n={count:.0f})" for one, count in rows.items() if count < FEW_ROWS}
        scores = grid(table, "label", "subclass", "accuracy")
        cells = stats.assign(cell=_recall_cells(results, stats)).pivot(index="label", columns="subclass", values="cell")
        cells, scores = cells.reindex_like(scores).rename(columns=headings), scores.rename(columns=headings)
        part = results.part_name(table["run_id"].unique())
        note = f"Recall in percent as finally scored, by {part}."
        if headings:
            note += f" n is the number of scored rows of a {part} that has fewer than {FEW_ROWS}."
        yield Figure(name, f"Recall by {part}{of}", partial(heat_map, scores, "recall (%)", part), note)
        cells.insert(0, "", cells.index, allow_duplicates=True)
        yield TableSection(name, f"Recall by {part}, with intervals{of}", cells, _recall_note(results))


def _recall_cells(results: Tables, stats: pd.DataFrame) -> list[str]:
    if not results.sampling_errors:
        return plus_minus(stats["mean"], stats["ci95"])
    ends = stats[["mean", "low", "high"]].to_numpy()
    return ["" if np.isnan(mean) else f"{number(mean)} ({low:.0f} to {high:.0f})" for mean, low, high in ends]


def _recall_note(results: Tables) -> str:
    intervals = covered(results).replace("±", "In brackets") if results.sampling_errors else covered(results)
    return f"The mean over seeds, in percent. {intervals}"


def _weakest_classes(results: Tables, table: pd.DataFrame) -> TableSection:
    stats = recalls(table, ["label", "subclass"]).dropna(subset="mean").reset_index()
    stats = stats.loc[stats.groupby("label", sort=False)["mean"].idxmin()]
    part = results.part_name(results.records)
    cells = pd.DataFrame({"": stats["label"], part: stats["subclass"], "recall": _recall_cells(results, stats)})
    cells["scored rows"] = [f"{count:,.0f}" for count in stats["support"]]
    note = f"{_recall_note(results)} per_{part}.csv has every {part}."
    return TableSection("weakest_class", f"The weakest {part} of each method", cells, note)


def memory(results: Tables) -> Iterator[Section]:
    """A figure of what the memories kept. Those that had room for the whole stream are left out."""
    table = results.joined(results.memory)
    kept, offered = (table.groupby("run_id")[column].transform("sum") for column in ("count", "in_stream"))
    pretrained = table["run_id"].isin(results.runs["run_id"][results.runs["accuracy_before"].notna()])
    table = table[(kept > 0) & ((kept != offered) | pretrained)]
    if len(table):
        table = table.assign(rank=table.groupby("run_id")["in_stream"].rank(method="first").astype(int))
        slots = grid(table, "label", "rank", "count").sort_index(axis=1)
        part = results.part_name(table["run_id"].unique())
        across = f"{part}, from the rarest (1) to the commonest"
        note = f"Mean slots at the end of the stream, by {part}, in the order of their numbers in it."
        yield Figure("memory", "What the memory kept", lambda: heat_map(slots, "slots", across), note)


def memory_sizes(results: Tables) -> Iterator[Section]:
    if "memory.size" not in results.method_axes:
        return
    runs = results.finished.dropna(subset=["memory.size", results.metric])
    runs = runs[runs["variant"] != LATEST]
    if runs["memory.size"].nunique() > 2:
        line = runs["variant"].str.replace(r" ?\bsize=\d+", "", regex=True)
        runs = runs.assign(panel=runs["setting"], line=line, x=runs["memory.size"].astype(int))
        stats = means(results, runs, ["panel", "line", "x"], results.metric).reset_index()
        draw = partial(lines, stats, "slots", with_unit(results.metric), True, METRICS[results.metric].bounds)
        yield Figure("memory_size", f"{capitalised(results.metric)} by memory size", draw, "Bands are 95% intervals.")
