"""A sweep's stored runs as tidy tables."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.core.errors import InputError
from bench.core.store import MANIFEST, Record, Store, read_json, reading
from bench.metrics.registry import METRICS
from bench.report.measure import TablePart, measure
from bench.report.naming import IDENTITY, METHOD, SETTING, axes_of, axis_names, distinct, stems, with_stems
from bench.report.sampling_error import SamplingError, sampling_error_of

# As in the papers, results on these are about their one fixed test set, so that only the seed is left to chance.
FIXED_TEST_SETS = ["mnist", "fashion_mnist", "kmnist", "cifar10", "cifar100", "digits", "banking77"]


@dataclass(frozen=True, repr=False)
class Tables:
    """The tables are those of docs/results.md. `setting` and `variant` in `runs` name the problem and the method."""

    runs: pd.DataFrame
    per_class: pd.DataFrame
    per_subclass: pd.DataFrame
    memory: pd.DataFrame
    curves: pd.DataFrame
    class_curves: pd.DataFrame
    records: dict[str, Record]
    setting_axes: list[str]
    method_axes: list[str]
    manifest: dict[str, Any]
    folder: Path

    @property
    def finished(self) -> pd.DataFrame:
        return self.runs[self.runs["status"] == "finished"]

    @property
    def metric(self) -> str:
        """What methods are compared by."""
        return self.manifest["report"].get("metric", "accuracy")

    @property
    def higher_is_better(self) -> bool:
        """Whether a higher value of `metric` is better."""
        return METRICS[self.metric].higher_is_better

    @property
    def in_time(self) -> bool:
        """Whether any run is scored by test-then-train."""
        return bool(self.runs["last_label_accuracy"].notna().any())

    @cached_property
    def data_is_sample(self) -> bool:
        """Whether the scored rows are a sample of future data, as in a user's file, and not a fixed benchmark."""
        return self.in_time or not self.runs["dataset"].isin(FIXED_TEST_SETS).all()

    @cached_property
    def sampling_errors(self) -> dict[str, SamplingError]:
        """Each run's sampling error. Empty where intervals are over seeds alone, or the store lacks the scored rows."""
        if not self.data_is_sample or any("scored_prediction" not in one.arrays for one in self.records.values()):
            return {}
        return {run_id: sampling_error_of(record) for run_id, record in self.records.items()}

    @cached_property
    def seedless(self) -> set[str]:
        """The runs whose scored answers cannot depend on their seed, so that one stands for all seeds."""
        return {run["id"] for run in self.manifest["runs"] if not run.get("varies_by_seed", True)}

    @cached_property
    def one_class_settings(self) -> set[str]:
        """The settings in which only one class is scored. Always predicting it is perfect, so they compare nothing."""
        scored = self.joined(self.per_class[self.per_class["support"] > 0])
        classes = scored.groupby(["setting", "run_id"]).size().groupby("setting").max()
        return set(classes.index[classes == 1]) if self.data_is_sample else set()

    def has_two_classes(self, run_ids: Iterable[str]) -> bool:
        return all(len(self.records[run_id].facts["class_names"]) == 2 for run_id in run_ids)

    def part_name(self, run_ids: Iterable[str]) -> str:
        """What a row of `per_subclass` is for these runs: a class, unless some class has several parts."""
        facts = (self.records[run_id].facts for run_id in run_ids)
        return "subclass" if any(len(one["subclass_names"]) > len(one["class_names"]) for one in facts) else "class"

    def joined(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table with a `run_id` column, with the columns that name its runs."""
        names = ["run_id", "seed", "dataset", "data_set", "setting", "variant", "label"]
        return table.merge(self.runs[names], on="run_id")

    def config(self, run_id: str) -> dict[str, Any]:
        return self.records[run_id].facts["config"]


def load_tables(folder: Path) -> Tables:
    """Read the sweep in `folder` from the store beside it."""
    folder = folder.expanduser().absolute()
    try:
        manifest = read_json(folder / MANIFEST)
        listed = [
            {key: run[key] for key in ("id", "configuration", "seed", "options", "keys")} for run in manifest["runs"]
        ]
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{folder} has no readable {MANIFEST}. Give a sweep's folder, or run the sweep again."
        ) from None
    store = Store(folder.parent)
    records, rows, measured = {}, [], {}
    for run in listed:
        row = {"run_id": run["id"], "configuration": run["configuration"], "seed": run["seed"]}
        row |= run["options"] | {key: _cell(value) for key, value in run["keys"].items()}
        row["status"] = "failed" if manifest["ended"] else "unfinished"
        if run["id"] in store:
            records[run["id"]] = record = store.load(run["id"])
            with reading(store.folder / run["id"]):
                metrics, measured[run["id"]] = measure(record)
            row |= {"status": "finished", **metrics, "task_ends": record.facts.get("task_ends", False)}
        rows.append(row)
    if not records:
        raise InputError(f"No run of this sweep is finished in {store.folder}. Train them with: {manifest['command']}")
    runs = pd.DataFrame(rows, dtype=object).astype({"seed": int, **dict.fromkeys(METRICS, float)})
    runs["task_ends"] = runs["task_ends"].map(lambda told: told is True).astype(bool)
    given = {group for run in manifest["runs"] for group in run.get("given", [])}
    shown = with_stems(runs)
    setting_axes, method_axes = axes_of(shown, SETTING, given), axes_of(shown, METHOD, given)
    if runs["configuration"].nunique() > distinct(shown, setting_axes + method_axes):
        method_axes.append("configuration")  # runs whose configs differ must never share a name
    runs["data_set"] = _data_names(shown, setting_axes, records)
    runs["setting"], runs["variant"] = axis_names(shown, setting_axes), axis_names(shown, method_axes)
    runs["label"] = axis_names(shown, setting_axes + method_axes or [main_group(runs)])
    return Tables(
        runs,
        **frames_of(measured),
        records=records,
        setting_axes=setting_axes,
        method_axes=method_axes,
        manifest=manifest,
        folder=folder,
    )


def frames_of(measured: dict[str, dict[str, TablePart]]) -> dict[str, pd.DataFrame]:
    """Join each run's part of the tables, as `measure` gives them, into DataFrames."""
    parts = defaultdict(list)
    for run_id, tables in measured.items():
        for name, columns in tables.items():
            ids = np.array([run_id], dtype=object).repeat(len(next(iter(columns.values()))))
            parts[name].append({"run_id": ids, **columns})
    return {
        name: pd.DataFrame({column: np.concatenate([part[column] for part in table]) for column in table[0]})
        for name, table in parts.items()
    }


def _data_names(shown: pd.DataFrame, setting_axes: list[str], records: dict[str, Record]) -> pd.Series | str:
    if axes := [axis for axis in setting_axes if axis in IDENTITY]:
        return axis_names(shown, axes)
    option, keys = shown["dataset"].iloc[0], next(iter(records.values())).facts["config"]["dataset"]
    if option == "file" and keys.get("path"):
        return stems([str(keys["path"])])[str(keys["path"])]
    return str(keys.get("name") or option) if option == "river" else option


def main_group(runs: pd.DataFrame) -> str:
    """The group whose option names a sweep of one configuration."""
    return "learner" if "learner" in runs and (runs["learner"] != "network").any() else "memory"


def _cell(value: Any) -> Any:
    return str(value) if isinstance(value, list | dict) else value
