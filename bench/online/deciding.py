"""A predictor whose columns are not decided reviews them as labels come, and starts afresh where they change."""

import copy
from typing import Any

import numpy as np

from bench.core.codec import Storable
from bench.core.errors import InputError
from bench.online import calls
from bench.online.classes import Classes
from bench.online.decisions.decider import Decider
from bench.online.decisions.mix import mix_for
from bench.online.diary import Diary
from bench.online.early_rows import EarlyRows, spelled_as_in
from bench.online.pending import Pending
from bench.online.pipeline import Pipeline
from bench.online.readers import TableReader
from bench.online.turns import aside, undisturbed
from bench.tables.cells import Cells
from bench.tables.schema import Schema
from bench.tables.values import text_of


class Deciding(Storable):
    """The state of a predictor whose columns are undecided. `times` has the keys `time` and `label_time`."""

    def __init__(self, times: dict[str, str], given: Schema | None) -> None:
        self.labelled = EarlyRows(times, given)
        self.schema: Schema | None = None  # of the labelled rows
        self.diary: Diary | None = None

    @property
    def is_over(self) -> bool:
        if self.schema is None:
            return False
        return self.labelled.is_full(self.schema) or bool(self.diary and self.diary.is_full)

    def begin(self, estimator: Any) -> Diary:
        """The diary, which is started if need be. Call it before the estimator learns."""
        self.diary = self.diary or Diary(estimator)
        return self.diary

    def check_room(self) -> None:
        if self.diary and self.diary.is_full and self.schema is None:
            raise InputError(
                f"The predictor has observed {self.diary.rows:,} rows, and no label has come to decide its columns "
                "by. Give feedback, or start one with schema=bench.Schema.infer(rows, label=...)."
            )

    def reviewed(self, cells: Cells, positions: np.ndarray, classes: Classes, labels: Any) -> tuple[EarlyRows, Schema]:
        """The labelled rows with these added, and their schema. Nothing changes, since they may yet be refused."""
        names, name = list(map(text_of, classes.names)), getattr(labels, "name", None)
        with aside():
            return self.labelled.with_rows(cells, positions, names, None if name is None else str(name), self.schema)

    def note(self, cells: Cells | None, ids: list[str] | None, labels: np.ndarray | None, is_timed: bool) -> None:
        assert self.diary
        self.diary.add(cells and spelled_as_in(self.schema, cells), ids, labels, is_timed)


def afresh(old: Pipeline, diary: Diary, reader: TableReader, history: bool | None) -> Pipeline:
    """A new pipeline, made by repeating the diary's calls with this reader. It keeps the old one's budget."""
    estimator: Any = old.estimator
    new = Pipeline(estimator, old.classes, Decider(None, mix_for(estimator)), Pending(old.pending.limit))
    new.add_history(reader.schema, history)
    if diary.rows:
        cells = calls.with_gaps(reader, diary.cells(range(diary.rows)), np.arange(diary.rows))
        given, start = calls.read(new, reader, cells), 0
        vars(estimator).clear()  # in place, since the user may hold it too
        vars(estimator).update(vars(copy.deepcopy(diary.untrained)))
        with undisturbed():
            for rows, ids, labels, is_timed in diary.calls:
                own = given.part(slice(start, start := start + rows))
                if labels is None:
                    calls.observe(new, own, ids, answers=False)
                elif ids is None:
                    own = calls.read(new, reader, cells.take(np.arange(start - rows, start)), True) if is_timed else own
                    calls.learn(new, own, np.array(labels), None)
                else:
                    calls.feedback(new, ids, np.array(labels), None)
    old.decider.mix, new.decider, new.pending.counts = new.decider.mix, old.decider, old.pending.counts
    return new
