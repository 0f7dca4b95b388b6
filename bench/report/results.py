"""A sweep's stored runs as tidy tables."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.core.errors import InputError
from bench.core.store import MANIFEST, Record, Store, read_json
from bench.report.metrics import Scores, by_class, defined_mean, forgetting

SETTING = ["experiment", "dataset", "split", "diversity", "stream", "imbalance"]  # the problem; the rest is the method
METHOD = ["method", "memory", "retrieval", "loss", "model", "trainer", "latent"]
METRICS = [
    *["accuracy", "accuracy_before", "accuracy_change", "minority_change", "balanced_accuracy"],
    *["worst_class", "worst_subclass", "forgetting", "bytes", "seconds"],
]


@dataclass(frozen=True)
class Results:
    """The tables are those of docs/results.md. `setting` and `variant` in `runs` name the problem and the method."""

    runs: pd.DataFrame
    per_class: pd.DataFrame
    per_subclass: pd.DataFrame
    memory: pd.DataFrame
    curves: pd.DataFrame
    records: dict[str, Record]
    setting_axes: list[str]
    method_axes: list[str]
    manifest: dict[str, Any]

    @property
    def finished(self) -> pd.DataFrame:
        return self.runs[self.runs["status"] == "finished"]

    def joined(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table with a `run_id` column, with its runs' other columns."""
        return table.merge(self.runs[["run_id", *self.runs.columns.difference(table.columns)]], on="run_id")

    def config(self, run_id: str) -> dict[str, Any]:
        return self.records[run_id].facts["config"]


def load_results(folder: str | Path) -> Results:
    """Read the sweep in `<output_dir>/<name>` from the store beside it."""
    folder = Path(folder).expanduser()
    try:
        manifest = read_json(folder / MANIFEST)
    except InputError:
        raise
    except (OSError, ValueError):
        raise InputError(
            f"{folder} has no readable {MANIFEST}. Give a sweep's folder, or run the sweep again."
        ) from None
    store = Store(folder.absolute().parent)
    records = {run["id"]: store.load(run["id"]) for run in manifest["runs"] if run["id"] in store}
    if not records:
        raise InputError(f"No run of this sweep is finished in {store.folder}. Train them with: {manifest['command']}")
    rows, parts = [], defaultdict(list)
    for run in manifest["runs"]:
        row = {"run_id": run["id"], "configuration": run["configuration"], "seed": run["seed"]}
        row |= run["options"] | {key: _cell(value) for key, value in run["keys"].items()}
        row["status"] = "finished" if run["id"] in records else "failed" if manifest["ended"] else "unfinished"
        if run["id"] in records:
            metrics, tables = _measure(records[run["id"]])
            row |= metrics
            for name, columns in tables.items():
                parts[name].append({"run_id": [run["id"]] * len(next(iter(columns.values()))), **columns})
        rows.append(row)
    runs = pd.DataFrame(rows, dtype=object).astype({"seed": int, **dict.fromkeys(METRICS, float)})
    setting_axes, method_axes = _axes(runs, SETTING), _axes(runs, METHOD)
    if runs["configuration"].nunique() > _distinct(runs, setting_axes + method_axes):
        method_axes.append("configuration")  # runs whose configs differ must never share a name
    runs["setting"], runs["variant"] = axis_names(runs, setting_axes), axis_names(runs, method_axes)
    runs["label"] = axis_names(runs, setting_axes + method_axes).where(lambda names: names != "", runs["memory"])
    frames = {
        name: pd.DataFrame({column: np.concatenate([part[column] for part in table]) for column in table[0]})
        for name, table in parts.items()
    }
    return Results(
        runs, **frames, records=records, setting_axes=setting_axes, method_axes=method_axes, manifest=manifest
    )


def _measure(record: Record) -> tuple[dict[str, float], dict[str, dict[str, Any]]]:
    facts, arrays = record.facts, record.arrays
    class_of, pretrained = arrays["class_of"], "confusion_before" in arrays
    start = arrays["confusion_before"] if pretrained else np.zeros_like(arrays["confusion"][0])
    scores = Scores(np.concatenate([start[None], arrays["confusion"]]), class_of)  # row 0 is NaN without pre-training
    arrived = np.vstack([0 * class_of, arrays["arrived"]])
    forgotten = forgetting(scores.classes, pretrained | (by_class(arrived, class_of) > 0))
    rare = (arrays["shares"] == arrays["shares"].min()) & (arrays["shares"] < arrays["shares"].max())
    metrics = {
        "accuracy": scores.overall[-1],
        "accuracy_before": scores.overall[0],
        "accuracy_change": scores.overall[-1] - scores.overall[0],
        "minority_change": defined_mean((scores.subclasses[-1] - scores.subclasses[0])[rare]),
        "balanced_accuracy": defined_mean(scores.classes[-1]),
        "worst_class": np.nanmin(scores.classes[-1]),
        "worst_subclass": np.nanmin(scores.subclasses[-1]),
        "forgetting": defined_mean(forgotten),
        "bytes": facts["bytes"],
        "seconds": facts["seconds"],
    }
    kinds = {"class": np.array(facts["class_names"])[class_of], "subclass": facts["subclass_names"]}
    shown = slice(0 if pretrained else 1, None)
    return metrics, {
        "per_class": {
            "class": facts["class_names"],
            "support": scores.class_support[-1],
            "accuracy": scores.classes[-1],
            "accuracy_before": scores.classes[0],
            "forgetting": forgotten,
        },
        "per_subclass": {
            **kinds,
            "share": arrays["shares"],
            "support": scores.subclass_support[-1],
            "accuracy": scores.subclasses[-1],
            "accuracy_before": scores.subclasses[0],
        },
        "memory": {**kinds, "count": arrays["memory_counts"], "in_stream": arrived[-1]},
        "curves": {
            "checkpoint": np.arange(len(arrived))[shown],
            "samples": arrived.sum(axis=1)[shown],
            "accuracy": scores.overall[shown],
        },
    }


def _cell(value: Any) -> Any:
    return str(value) if isinstance(value, list | dict) else value


def _distinct(runs: pd.DataFrame, columns: list[str]) -> int:
    return len(set(zip(*(runs[column] for column in columns), strict=True))) or 1


def _axes(runs: pd.DataFrame, groups: list[str]) -> list[str]:
    """The columns that tell configurations apart, without those that earlier ones imply."""
    axes: list[str] = []
    for column in (column for group in groups for column in runs.columns if column.partition(".")[0] == group):
        if _distinct(runs, [*axes, column]) > _distinct(runs, axes):
            axes.append(column)
    return axes


def axis_names(runs: pd.DataFrame, axes: list[str]) -> pd.Series:
    def word(axis: str, value: Any) -> str:
        if "." in axis:
            return f"{axis.partition('.')[2]}={value}"
        return f"{axis}=none" if value == "none" else str(value)

    rows = ([word(axis, row[axis]) for axis in axes if row[axis] is not None] for row in runs.to_dict("records"))
    return pd.Series([" ".join(words) for words in rows], index=runs.index, dtype=object)
