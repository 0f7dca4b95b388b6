"""Scores along the stream."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bench.metrics.blocks import TIME_BLOCKS
from bench.metrics.registry import described
from bench.metrics.statistics import describe
from bench.report.display_names import display_name
from bench.report.document import Figure, Section
from bench.report.intervals import capitalised, spoken, with_unit
from bench.report.results import Tables
from bench.report.sections.overview import MOST_DATA_SETS
from bench.report.style import lines, short
from bench.report.summary import follows_time

MOST_CLASSES = 12
LEAST_ROWS = 30  # of a class behind one point of its curve
PLACE = "Each point is a checkpoint, placed at its mean position over seeds."


def curves(results: Tables) -> Iterator[Section]:
    table = results.joined(results.curves)
    if table["checkpoint"].nunique() < 2:
        return
    panel, line = ("setting", "variant") if results.method_axes else ("data_set", "label")
    table = table.assign(panel=table[panel], line=table[line])
    metric, note = results.metric, "On all classes, seen or not."
    if results.in_time:
        note = "On the rows since the previous point, with the classes that they hold."
    if metric not in results.curves:
        metric = "accuracy" if metric in ("average_accuracy", "anytime_accuracy") else "balanced_accuracy"
        if results.metric not in ("average_accuracy", "anytime_accuracy", "windowed_balanced"):
            note += f" A run stores its {spoken(results.metric)} only as a whole."
    if results.in_time and metric == "balanced_accuracy":
        table = table.merge(_steadier(results), on=["run_id", "checkpoint"], suffixes=("_of_one", ""))
        table["checkpoint"] = table["window"]
    yield _figure(results, "curves", f"{capitalised(metric)} along the stream", table, metric, f"{note} {PLACE}")
    if not results.in_time and (follows_time(results) or "continual" in results.manifest["report"]["extras"]):
        note = f"The anytime accuracy is the area under this curve. {PLACE}"
        yield _figure(results, "seen", "Accuracy on the classes seen so far", table, "seen_accuracy", note)
    if not follows_time(results):
        return
    table = results.joined(results.class_curves)
    table["line"] = table["variant"].where(table["variant"] != "", table["label"])
    if table["data_set"].nunique() > MOST_DATA_SETS:
        rows = table.groupby(["setting", "class"])["support"].sum()
        rarest = rows[rows > 0].groupby("setting").idxmin()
        table = table[pd.MultiIndex.from_frame(table[["setting", "class"]]).isin(rarest)]
        table = table.assign(panel=table["setting"] + ": " + table["class"])
        yield _by_class(results, "class_curves", "Recall of each rarest class along the stream", table, "")
        return
    for number, (setting, part) in enumerate(table.groupby("setting", sort=False), start=1):
        recalls, note = part.groupby("class", sort=False)["accuracy"].mean().dropna(), ""
        if len(recalls) > MOST_CLASSES:
            note = f" Drawn are the {MOST_CLASSES} classes of {len(recalls)} with the lowest recall."
        part = part[part["class"].isin(recalls.nsmallest(MOST_CLASSES).index)]
        name = f"class_curves_{number}" if setting else "class_curves"
        title = f"Recall along the stream: {setting}" if setting else "Recall along the stream"
        yield _by_class(results, name, title, part.assign(panel="class " + part["class"]), note)


def _steadier(results: Tables) -> pd.DataFrame:
    """The balanced accuracy by window. Windows are joined until they hold enough of the rarest class, or ten remain."""
    table = results.joined(results.class_curves).dropna(subset="accuracy")
    rarest = table.groupby(["setting", "run_id", "class"])["support"].sum().groupby("setting").min()
    count = table.groupby("setting")["checkpoint"].max()
    length = np.ceil(count / (rarest / LEAST_ROWS).clip(lower=TIME_BLOCKS))
    table["window"] = (table["checkpoint"] - 1) // table["setting"].map(length)
    table["hits"] = table["accuracy"] * table["support"]
    sums = table.groupby(["run_id", "window", "class"])[["hits", "support"]].sum()
    scores = (sums["hits"] / sums["support"]).groupby(["run_id", "window"]).mean()
    ends = table.groupby(["run_id", "window"])["checkpoint"].max()
    return pd.DataFrame({"balanced_accuracy": scores, "checkpoint": ends}).reset_index()


def joined_windows(rows: np.ndarray) -> np.ndarray:
    """For each window, the longer one that it joins so as to hold LEAST_ROWS. A short rest joins the last.

    >>> joined_windows(np.array([10, 25, 40, 0, 5])).tolist()
    [0, 0, 1, 1, 1]
    """
    joined, full, held = [], 0, 0
    for count in rows:
        joined.append(full)
        held += count
        if held >= LEAST_ROWS:
            full, held = full + 1, 0
    return np.minimum(joined, max(full - 1, 0))


def _by_class(results: Tables, name: str, title: str, table: pd.DataFrame, note: str) -> Figure:
    """A figure with a panel for each class. Its title says how many rows stand behind a point."""
    if results.in_time:
        note = f"Windows are joined until they hold {LEAST_ROWS} rows of the class.{note}"
        rows = table.groupby(["panel", "line", "checkpoint"])["support"].mean()
        windows = rows.groupby(["panel", "line"]).transform(lambda own: joined_windows(own.to_numpy()))
        table = table.join(windows.rename("window"), on=["panel", "line", "checkpoint"])
        table = table.assign(checkpoint=table["window"], hits=table["accuracy"] * table["support"])
        groups = table.groupby(["panel", "line", "checkpoint", "run_id"], sort=False)
        table = groups.agg({"hits": "sum", "support": "sum", "samples": "max"}).reset_index()
        table["accuracy"] = table["hits"] / table["support"].where(table["support"] > 0)
    else:
        note = PLACE + note
    titles = {}
    for panel, rows in table.groupby("panel")["support"]:
        span = f"{rows.min():,}" if rows.min() == rows.max() else f"{rows.min():,} to {rows.max():,}"
        titles[panel] = f"{short(panel)}\n{span} rows a point"
    return _figure(results, name, title, table.assign(panel=table["panel"].map(titles)), "accuracy", note, "recall")


def _aligned(table: pd.DataFrame) -> pd.DataFrame:
    """Stretch the shorter runs of a line by repeating checkpoints, so that every point is a mean over all its seeds."""
    lengths = table.groupby(["panel", "line", "run_id"]).size()
    longest = lengths.groupby(["panel", "line"]).transform("max")
    if lengths.equals(longest):
        return table
    stretched = []
    for key, run in table.groupby(["panel", "line", "run_id"], sort=False):
        places = np.linspace(0, len(run) - 1, longest[key]).round().astype(int)
        stretched.append(run.iloc[places].assign(checkpoint=range(len(places))))
    return pd.concat(stretched, ignore_index=True)


def _figure(
    results: Tables, name: str, title: str, table: pd.DataFrame, value: str, note: str, label: str = ""
) -> Figure:
    table, keys = _aligned(table), ["panel", "line", "checkpoint"]
    stats = describe(table, keys, value).assign(x=table.groupby(keys)["samples"].mean()).reset_index()
    stats["line"] = [display_name(results, line) for line in stats["line"]]
    if results.data_is_sample:  # a band over seeds alone would look surer than the rows allow
        stats["ci95"] = np.nan
    bounds = described(value).bounds
    return Figure(name, title, lambda: lines(stats, "samples seen", with_unit(label or value), bounds=bounds), note)
