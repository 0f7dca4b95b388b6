"""A classifier of raw rows. A run's loop drives one, and a user deploys that same object."""

import contextlib
import copy
import functools
import os
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from bench.core.codec import Storable
from bench.core.errors import Diverged, InputError, worded
from bench.metrics.decisions import Stakes
from bench.metrics.log import UNKNOWN
from bench.online import saved
from bench.online.answers import Answers, answers_of, blind_answers
from bench.online.checks import check_fixed_classes, check_order, check_untrained, note_unknown
from bench.online.classes import Classes
from bench.online.decisions.decider import Decider
from bench.online.decisions.rules import Decision
from bench.online.early_rows import EarlyRows
from bench.online.estimators import Tags, as_estimator, new_vectorizer, tags_of
from bench.online.readers import RowReader, Rows, TableReader, as_batch, index_of, reader_for
from bench.tables.cells import Cells
from bench.tables.encode.vectorizers import RawVectorizer, Vectorizer
from bench.tables.schema import Schema
from bench.tables.table import Table
from bench.tables.values import text_of

ROWS_AT_ONCE = 4096
NAME_IT = "Correct the name or, if that class is still to come, give Predictor(classes=[...])."


def _by_a_schema(key: str, value: Any) -> str:
    return f"start a predictor with schema=bench.Schema.infer(rows, {key}={value!r})"


class Predictor(Storable):
    """Learns from raw rows, and answers them: a DataFrame, an array, texts or images. docs/deploy.md is the guide.

    `estimator` is any classifier with `partial_fit`, or one of River's. `classes` names the classes in advance, for
    an estimator that cannot add one later. `encoder` turns texts or images into vectors. `time` names a column that
    holds each row's time, and is no feature. Without a `schema`, the predictor infers one from its first rows.
    `decision` is a Budget or Costs, in place of the learner's own choice.

    >>> import bench, pandas as pd
    >>> orders = pd.DataFrame({"amount": [9, 12, 950, 870], "shop": ["a", "b", "a", "c"]})
    >>> predictor = bench.Predictor(bench.Prototypes()).learn(orders, ["ok", "ok", "fraud", "fraud"])
    >>> predictor.predict(pd.DataFrame({"shop": ["b"], "amount": [10]})).tolist()
    ['ok']
    """

    def __init__(
        self,
        estimator: Any,
        *,
        classes: Iterable[Any] = (),
        encoder: Callable[[Any], Any] | None = None,
        time: str | None = None,
        schema: Schema | str | os.PathLike[str] | None = None,
        decision: Decision | None = None,
    ) -> None:
        schema = Schema.given(schema)
        if schema and time and getattr(schema.with_role("time"), "name", None) != time:
            raise InputError(f"In the schema, {time!r} is not the time. Give Schema.infer the key time={time!r}.")
        if schema and not schema.features:
            raise InputError("The schema has no feature. Give that role to a column.")
        self.estimator, self._classes = as_estimator(estimator), Classes(classes, schema.labels if schema else None)
        if decision and not hasattr(self.estimator, "predict_proba"):
            raise InputError("This learner has no probabilities to decide by. Leave the decision out, or use another.")
        self.decider = Decider(decision, adds_mix=tags_of(self.estimator).assumes_equal_classes)
        self._encoder, self._time = encoder, None if schema else time
        self.reader: RowReader | None = TableReader.of(schema, encoder) if schema else None
        self.vectorizer: Vectorizer | None = None
        self.batch_size: int | None = None  # a run's; else the rows of one call are one batch
        self.is_trained = False
        self._early: EarlyRows | None = None  # while the columns are not decided

    @staticmethod
    def of_run(
        estimator: Any,
        classes: list[str],
        reader: RowReader,
        vectorizer: Vectorizer | None,
        batch_size: int,
        decision: Decision | None = None,
    ) -> "Predictor":
        """A run has read all its data, so its columns are decided."""
        predictor = Predictor(estimator, decision=decision)
        predictor._classes = Classes(classes, reader.schema.labels if isinstance(reader, TableReader) else None)
        predictor.reader, predictor.vectorizer, predictor.batch_size = reader, vectorizer, batch_size
        predictor.is_trained = predictor.tags.answers_untrained
        predictor.decider.check(predictor._classes, "Name one of them.")
        return predictor

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "tags"}

    @functools.cached_property
    def tags(self) -> Tags:
        return tags_of(self.estimator)

    @property
    def classes_(self) -> np.ndarray:
        return self._classes.named(np.arange(len(self._classes)))

    @property
    def decision(self) -> Decision | None:
        return self.decider.decision

    @property
    def stakes(self) -> Stakes:
        return self.decider.stakes(self._classes)

    @property
    def schema(self) -> Schema | None:
        """By which it reads a table's rows."""
        return self.reader.schema if isinstance(self.reader, TableReader) else None

    @worded(_by_a_schema)
    def learn(self, rows: Any, labels: Any) -> "Predictor":
        """Rows whose label has not arrived only count against a budget. Rows that are refused change nothing."""
        is_deciding = self._early is not None or self._may_begin_to_decide()
        batch = as_batch(rows, self.reader, with_kinds=is_deciding)
        classes, positions = self._classes.with_those_of(labels)
        if len(positions) != len(batch):
            raise InputError(f"There are {len(batch):,} rows and {len(positions):,} labels. Give one label a row.")
        if not len(known := np.flatnonzero(positions != UNKNOWN)):
            self._count_pending(batch)
            return self
        check_order(index_of(rows, self.reader), labels)
        if not self.is_trained and self.batch_size is None:
            check_untrained(self.estimator)
        if not self.tags.takes_new_classes:
            check_fixed_classes(classes, self._classes if self.is_trained else None)
        if isinstance(batch, Cells) and is_deciding:
            name = getattr(labels, "name", None)
            self._learn_early(batch.take(known), positions[known], classes, None if name is None else str(name))
            self._count_pending(batch.take(np.flatnonzero(positions == UNKNOWN)))
            return self
        reader = self.reader or reader_for(batch, self._encoder)
        read, times = reader.read(batch), self._times(reader, batch)
        if isinstance(batch, Cells) and isinstance(reader, TableReader):
            note_unknown(tuple(batch.names), reader.schema)
        self.reader, self._classes, self._early = reader, classes, None
        self._learn_in_batches(read, positions, times, np.arange(len(positions)))
        return self

    @worded(_by_a_schema)
    def predict(self, rows: Any) -> np.ndarray:
        """Each row's class, by name. It changes nothing. A budget takes the rows as coming one after another."""
        self.decider.check(self._classes, NAME_IT)
        own = self._answer_raw(as_batch(rows, self.reader))
        return self._classes.named((self.decide(own) if self.decision else own).prediction)

    @worded(_by_a_schema)
    def observe(self, rows: Any, ids: Any = None) -> pd.DataFrame:
        """The columns `prediction` and `p_CLASS`, by id. The rows count against a budget now, not with their labels."""
        self.decider.check(self._classes, NAME_IT)
        own = self._answer_raw(as_batch(rows, self.reader))
        if ids is not None and np.shape(ids) != own.prediction.shape:
            raise InputError(f"There are {len(own.prediction):,} rows and {np.size(ids):,} ids. Give one id a row.")
        answers = self.decide(own, spends=True)
        self.decider.awaited += len(answers.prediction)
        return answers.frame(self._classes, index_of(rows, self.reader) if ids is None else pd.Index(ids, name="id"))

    @worded(_by_a_schema)
    def predict_proba(self, rows: Any) -> pd.DataFrame:
        """A column for each class, with the index of the rows."""
        if not hasattr(self.estimator, "predict_proba"):
            raise InputError("This learner names a class, and has no probabilities. Use predict, or another learner.")
        own = self._answer_raw(as_batch(rows, self.reader)).probabilities
        assert own is not None
        return pd.DataFrame(self.decider.probabilities(own), index_of(rows, self.reader), self._classes.names)

    def save(self, path: saved.File) -> None:
        """To a path, which is written whole or not at all, or to an open binary file."""
        saved.write(self, path)

    @staticmethod
    def load(path: saved.File, trusted: bool = False) -> "Predictor":
        """A built-in learner runs no code from the file. Any other is a pickle, and loads only if it is `trusted`."""
        if not isinstance(predictor := saved.read(path, trusted), Predictor):
            raise InputError(f"{path} holds no predictor. Give a file that Predictor.save wrote.")
        return predictor

    # What follows takes rows that have been read. A run's loop calls it directly, since its data is read only once.

    def learn_read(
        self, rows: Rows, labels: np.ndarray, times: np.ndarray | None = None, ids: np.ndarray | None = None
    ) -> None:
        if isinstance(rows, Table) and self.vectorizer is None:
            self.vectorizer = new_vectorizer(self.tags, rows, len(self._classes))
        extras: dict[str, Any] = {}
        if not self.is_trained and not self.tags.takes_new_classes:
            extras["classes"] = np.arange(len(self._classes))
        if not self.is_trained and isinstance(self.vectorizer, RawVectorizer) and self.vectorizer.categorical:
            self.estimator.set_params(categorical_features=self.vectorizer.categorical)
        if not self.is_trained and self.tags.takes_columns:
            extras["columns"] = self.vectorizer
        if self.tags.takes_times:
            extras["times"] = times
        if self.tags.takes_ids:
            extras["ids"] = ids
        self.estimator.partial_fit(self.numbers(rows, labels), labels, **extras)
        self.decider.learn(labels)
        self.is_trained = True

    def answer(self, rows: Rows, needs_probabilities: bool = True) -> Answers:
        """The learner's own. Before anything is learned, all classes are equally likely."""
        if not self.is_trained:
            return blind_answers(self.estimator, len(rows), len(self._classes))
        needs_probabilities = needs_probabilities or self.decision is not None
        return answers_of(self.estimator, self.numbers(rows), len(self._classes), needs_probabilities)

    def decide(self, own: Answers, spends: bool = False) -> Answers:
        """The predictor's answers, from the learner's. If it `spends`, the rows count against a budget."""
        return self.decider.decide(own, self._classes, spends)

    def numbers(self, rows: Rows, labels: np.ndarray | None = None) -> np.ndarray:
        """What the estimator is given. With labels, the vectorizer learns from the rows first."""
        if isinstance(rows, Table):
            assert self.vectorizer
            rows = self.vectorizer.transform(rows, labels)
        return rows.reshape(len(rows), -1)

    def _may_begin_to_decide(self) -> bool:
        """A schema that names its label is final."""
        return not self.is_trained and self.batch_size is None and not (self.schema and self.schema.with_role("label"))

    def _learn_early(self, cells: Cells, positions: np.ndarray, classes: Classes, labels_name: str | None) -> None:
        """Where these rows change the columns, the estimator starts afresh and learns all rows again."""
        early = self._early or EarlyRows(self.estimator, self._time, self.schema)
        before, names = self.schema if self._early else None, list(map(text_of, classes.names))
        early, schema = early.with_rows(cells, positions, names, labels_name, before)
        reader = TableReader.of(schema, self._encoder)
        read, times, sizes = reader.read(cells), self._times(reader, cells), [len(cells)]
        if before and before.features != schema.features:
            cells, sizes = early.cells(), early.sizes
            read, times, positions = reader.read(cells), self._times(reader, cells), np.array(early.positions)
            self._start_afresh(early.untrained, rows_again=sum(sizes[:-1]))
        self.reader, self._classes, self._early = reader, classes, None if early.is_full(schema) else early
        for call in np.split(np.arange(len(cells)), np.cumsum(sizes)[:-1]):
            self._learn_in_batches(read, positions, times, call)

    def _start_afresh(self, untrained: Any, rows_again: int) -> None:
        """In place, since the user may hold the estimator too."""
        vars(self.estimator).clear()
        vars(self.estimator).update(vars(copy.deepcopy(untrained)))
        self.vectorizer, self.is_trained = None, False
        self.decider.forget_labels()
        self.decider.awaited += rows_again

    def _times(self, reader: RowReader, rows: Any) -> np.ndarray | None:
        return reader.times(rows) if self.tags.takes_times else None

    def _learn_in_batches(self, read: Rows, positions: np.ndarray, times: np.ndarray | None, rows: np.ndarray) -> None:
        size = self.batch_size or ROWS_AT_ONCE
        with self._session():
            for batch in np.split(rows, range(size, len(rows), size)):
                could_answer, known = self.is_trained, batch[positions[batch] != UNKNOWN]
                if could_answer:
                    self._count(read, batch)
                if len(known):
                    self.learn_read(read[known], positions[known], None if times is None else times[known])
                if self.is_trained and not could_answer:  # a budget needs some scores to rank the next row against
                    self._count(read, batch)

    def _count(self, read: Rows, rows: np.ndarray) -> None:
        """Against a budget, as they would be answered now."""
        if len(rows := self.decider.uncounted(rows)):
            with contextlib.suppress(Diverged):  # the learner may have seen too few rows to answer
                self.decide(self.answer(read[rows]), spends=True)

    def _count_pending(self, rows: Any) -> None:
        if self.decider.pacer and self.is_trained and self.reader and len(rows):
            with contextlib.suppress(InputError):  # a row without a label is never refused
                nothing = np.full(len(rows), UNKNOWN)
                self._learn_in_batches(self.reader.read(rows), nothing, None, np.arange(len(rows)))

    def _answer_raw(self, rows: Any) -> Answers:
        if self.reader is None or not self.is_trained:
            raise InputError("The predictor has learned nothing yet. Call learn(rows, labels) first.")
        if not (count := len(rows)):
            return Answers(np.empty(0, dtype=np.int64), np.empty((0, len(self._classes))))
        read = self.reader.read(rows)
        try:
            with self._session():
                if count <= ROWS_AT_ONCE:
                    return self.answer(read)
                parts = [self.answer(read[at : at + ROWS_AT_ONCE]) for at in range(0, count, ROWS_AT_ONCE)]
        except Diverged:
            raise InputError(
                "The learner's scores are not finite. Give it more rows at once, or use another."
            ) from None
        return Answers.joined(parts)

    def _session(self) -> contextlib.AbstractContextManager[Any]:
        """A torch learner brings the settings and generators under which it ran."""
        return self.estimator.session() if hasattr(self.estimator, "session") else contextlib.nullcontext()
