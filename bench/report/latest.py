"""The baseline that repeats the latest label, as a method beside the others. Every test-then-train run stores it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bench.core.store import Record
from bench.metrics.counts import count_by_window
from bench.metrics.log import UNKNOWN
from bench.metrics.registry import Fact, OfWindows, of_kind
from bench.report.measure import measure
from bench.report.naming import METHOD
from bench.report.results import Tables, frames_of, main_group

LATEST = "latest"
SHARED = ["class_of", "shares", "arrived", "confusion_last_label", "scored_row", "scored_label", "scored_group"]


def is_latest(runs: pd.DataFrame) -> pd.Series:
    return (runs.reindex(columns=["learner", "method"]) == LATEST).any(axis=1)


def with_latest(results: Tables) -> Tables:
    """Add a run of `latest` for each seed of each test-then-train setting that lacks it."""
    runs, axes = results.runs.copy(), results.method_axes
    lacking = runs["last_label_accuracy"].notna() & ~runs["setting"].isin(runs["setting"][is_latest(runs)])
    if not lacking.any():
        return results
    if not axes:  # a lone method had no need of a name
        axes = ["method" if (runs["method"] != "none").all() else main_group(runs)]
        runs["variant"] = runs[axes[0]]
        runs["label"] = (runs["setting"] + " " + runs["variant"]).str.strip()
    unnamed = {column: None for column in runs.columns if column.partition(".")[0] in METHOD}
    rows, records, measured, listed = [], {}, {}, []
    fixed = set(runs["setting"][runs["run_id"].isin(results.seedless)])  # whose stream is the same for all seeds
    for run in runs[lacking].drop_duplicates(["setting", "seed"]).to_dict("records"):
        run_id = f"{LATEST} {run['run_id']}"
        records[run_id] = _record(results.records[run["run_id"]])
        metrics, measured[run_id] = measure(records[run_id])
        listed.append({"id": run_id, "keys": {}, "varies_by_seed": run["setting"] not in fixed})
        label = f"{run['setting']} {LATEST}".strip()
        names = {"run_id": run_id, "configuration": label, "label": label, "task_ends": False}
        rows.append(run | unnamed | metrics | names | dict.fromkeys([axes[0], "learner", "variant"], LATEST))
    frames = {name: pd.concat([getattr(results, name), own]) for name, own in frames_of(measured).items()}
    added = pd.DataFrame(rows, dtype=object)
    return replace(
        results,
        runs=pd.concat([runs, added[runs.columns].astype(runs.dtypes)], ignore_index=True),
        records=results.records | records,
        method_axes=axes,
        manifest=results.manifest | {"runs": [*results.manifest["runs"], *listed]},
        **{name: frame.reset_index(drop=True) for name, frame in frames.items()},
    )


def _record(beside: Record) -> Record:
    arrays = {name: beside.arrays[name] for name in SHARED if name in beside.arrays}
    arrays |= {"confusion": arrays["confusion_last_label"], "memory_counts": np.zeros_like(arrays["class_of"])}
    metrics = {}
    if "scored_last_label" in beside.arrays:
        arrays["scored_prediction"] = beside.arrays["scored_last_label"]
        known = arrays["scored_label"] != UNKNOWN
        label, prediction = arrays["scored_label"][known], arrays["scored_prediction"][known]
        by_window = count_by_window(label, prediction, len(beside.facts["class_names"]))
        metrics = {metric.name: float(metric.formula(by_window)) for metric in of_kind(OfWindows)}
    unknown = {metric.name: np.nan for metric in of_kind(Fact)}
    return Record(beside.facts | unknown | {"metrics": metrics}, arrays)
