"""A sweep's tables, and the way back to what its runs have saved."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from bench.core.errors import InputError
from bench.core.spec import DataSpec, RunSpec
from bench.core.store import SAVED_AS, Store
from bench.metrics.log import PredictionLog
from bench.report.results import Tables, load_tables
from bench.sweep.context import Context
from bench.sweep.sources import watching

if TYPE_CHECKING:
    from torch import Tensor, nn

    from bench.online.predictor import Predictor


@dataclass(frozen=True, repr=False)
class Results(Tables):
    """A sweep's DataFrames, which docs/results.md describes. `run_sweep` and `load_results` return one.

    >>> results = bench.run_sweep("dataset=digits", "learner=latest", "name=example", "debug=true")
    >>> len(results.per_class)
    5
    """

    _definitions: dict[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        from bench.report.summary import summarise, summary_table

        return f"{summary_table(summarise(self)).text()}\n\nResults: {self.folder}"

    def predictions(self, run_id: str) -> pd.DataFrame:
        """One row per answered sample: its `row` in the data, `time`, `label`, `prediction`, and `p_CLASS` columns."""
        arrays: dict[str, Any] = self._saved(run_id, "predictions")
        return PredictionLog(self.records[run_id].facts["class_names"], **arrays).frame()

    def predictor(self, run_id: str) -> "Predictor":
        """The run's columns, encoding, classes and learner, as they ended. It takes raw rows, and goes on learning."""
        from bench.online import saved

        if self._store(run_id).saved(run_id, "model") is not None:
            raise InputError(
                f"Run {run_id} was stored by version 0.2.0, without its columns and its memory. "
                "Use results.model(run_id), or run the sweep again with save=[model]."
            )
        arrays, folder = self._saved(run_id, "model"), self._store(run_id).folder / run_id
        with watching(self._context(run_id)):
            predictor = saved.from_arrays(arrays, folder, trusted=True)  # a store's configs name code already
            if predictor.reader.embedding and not predictor.reader.embedding.name.startswith("bench."):
                predictor.reader.embedding.loaded()  # while the user's folder is on the path
        return predictor

    def model(self, run_id: str) -> "nn.Module":
        """The run's final model, on the CPU: a module from inputs, as the learner saw them, to scores."""
        from bench.neural import modules

        if (arrays := self._store(run_id).saved(run_id, "model")) is None:
            return modules.module_of(self.predictor(run_id))
        with watching(self._context(run_id)):
            return modules.module_of_format_1(RunSpec.of(self.config(run_id)), arrays.whole())

    def held_out(self, run_id: str) -> tuple["Tensor", "Tensor"]:
        """The inputs and labels on which the run was evaluated, read again from its data."""
        from bench.data.stored.held_out import held_out
        from bench.neural.modules import as_tensors

        store, facts = self._store(run_id), self.records[run_id].facts
        config = {"encoder": {}, "evaluation": {"_target_": "bench.data.evaluation.Holdout"}, **facts["config"]}
        predictor = self.predictor(run_id) if store.has(run_id, ["model"]) else None
        with watching(self._context(run_id)):
            return as_tensors(*held_out(DataSpec.of(config), config["seed"], facts, predictor))

    def _saved(self, run_id: str, what: str) -> dict[str, Any]:
        if (file := self._store(run_id).saved(run_id, SAVED_AS[what])) is None:
            raise InputError(f"Run {run_id} was stored without its {what}. Run the sweep again with save=[{what}].")
        return file.whole()

    def _store(self, run_id: str) -> Store:
        if run_id not in self.records:
            raise InputError(f"{run_id!r} is no finished run of this sweep. Take one from results.runs['run_id'].")
        return Store(self.folder.parent)

    def _context(self, run_id: str) -> Context:
        config_dirs = tuple(map(Path, self.manifest.get("config_dirs", [])))
        return Context(self.folder.parent, config_dirs=config_dirs, definitions=self._definitions)


def load_results(folder: str | Path) -> Results:
    """Read the sweep in `<output_dir>/<name>` from the store beside it.

    >>> _ = bench.run_sweep("dataset=digits", "learner=latest", "name=example", "debug=true")
    >>> len(load_results("outputs/example").runs)
    1
    """
    return Results(**vars(load_tables(Path(folder))))
