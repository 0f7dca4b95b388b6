"""The sections that every sweep's report has."""

from collections.abc import Iterator

import pandas as pd

from bench.report.document import Figure, Section, Table, plus_minus
from bench.report.results import Results
from bench.report.statistics import describe
from bench.report.style import MOST_ROWS, forest, heat_map, lines


def grid(table: pd.DataFrame, rows: str, columns: str, value: str) -> pd.DataFrame:
    """Means, with rows and columns in the order of their first appearance."""
    means = table.groupby([rows, columns])[value].mean().unstack()
    return means.reindex(index=table[rows].unique(), columns=table[columns].unique())


def paired_figure(pairs: pd.DataFrame) -> Figure:
    prefix = pairs["within"] + ": " if pairs["within"].nunique() > 1 else ""
    table = pairs.rename(columns={"difference": "mean"}).set_index(
        prefix + pairs["compared"] + " − " + pairs["baseline"]
    )
    title, label = "Paired differences", "difference in accuracy (points)"
    return Figure("paired", title, lambda: forest(table, label, zero=True), _cut("With 95% t intervals.", len(table)))


def classes(results: Results) -> Iterator[Section]:
    """By subclass, which is the data's own class unless it names subclasses: merged classes differ between seeds."""
    everything = results.joined(results.per_subclass)
    names = everything["run_id"].map({run: "\n".join(r.facts["subclass_names"]) for run, r in results.records.items()})
    for number, (_, table) in enumerate(everything.groupby(names, sort=False), start=1):
        name, of = (
            ("per_class", "") if names.nunique() == 1 else (f"per_class_{number}", f": {table['dataset'].iloc[0]}")
        )
        stats = describe(table, ["label", "subclass"], "accuracy").reset_index()
        stats["cell"] = plus_minus(stats["mean"], stats["ci95"])
        means = grid(table, "label", "subclass", "accuracy")
        cells = stats.pivot(index="label", columns="subclass", values="cell").reindex_like(means)
        note = "Recall in percent at the end of the stream, by the data's own classes (or subclasses), before merging."
        yield Figure(
            name,
            f"Recall by class{of}",
            lambda means=means: heat_map(means, "recall (%)", "class"),  # type: ignore[misc]
            _cut(note, len(means)),
        )
        cells.insert(0, "", cells.index)
        yield Table(name, f"Recall by class, with intervals{of}", cells, "The mean over seeds ± its 95% t interval.")


def curves(results: Results) -> Figure:
    table = results.joined(results.curves)
    panel, line = ("setting", "variant") if results.method_axes else ("dataset", "label")
    keys = [panel, line, "checkpoint"]
    stats = describe(table, keys, "accuracy").assign(x=describe(table, keys, "samples")["mean"]).reset_index()
    stats = stats.rename(columns={panel: "panel", line: "line"})
    note = "On all classes, seen or not. Each point is a checkpoint, placed at its mean position over seeds."
    return Figure("curves", "Accuracy along the stream", lambda: lines(stats, "samples seen", "accuracy (%)"), note)


def memory(results: Results) -> Iterator[Section]:
    table = results.joined(results.memory)
    table = table[table.groupby("run_id")["count"].transform("sum") > 0]
    if len(table):
        table = table.assign(rank=table.groupby("run_id")["in_stream"].rank(method="first").astype(int))
        means = grid(table, "label", "rank", "count").sort_index(axis=1)
        across = "class before merging, from the stream's rarest (1) to its commonest"
        note = _cut("Mean slots at the end of the stream. Which class is rare differs between seeds.", len(means))
        yield Figure("memory", "What the memory kept", lambda: heat_map(means, "slots", across), note)


def memory_sizes(results: Results) -> Iterator[Section]:
    if "memory.size" in results.method_axes and results.finished["memory.size"].nunique() > 2:
        runs = results.finished.dropna(subset="memory.size")
        runs = runs.assign(panel=runs["setting"], line=runs["variant"].str.replace(r" ?\bsize=\d+", "", regex=True))
        stats = describe(
            runs.assign(x=runs["memory.size"].astype(int)), ["panel", "line", "x"], "accuracy"
        ).reset_index()
        note = "Bands are 95% t intervals."
        yield Figure(
            "memory_size", "Accuracy by memory size", lambda: lines(stats, "slots", "accuracy (%)", True), note
        )


def _cut(note: str, rows: int) -> str:
    return note + (f" The first {MOST_ROWS} of {rows} rows are drawn." if rows > MOST_ROWS else "")
