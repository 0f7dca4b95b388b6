"""A classifier of raw rows. A run's loop drives its pipeline, and a user deploys that same object."""

import contextlib
import os
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from bench.core.codec import Storable
from bench.core.errors import InputError, worded
from bench.core.options import Count, checked
from bench.metrics.decisions import Stakes
from bench.metrics.log import UNKNOWN
from bench.online import calls, saved
from bench.online.answers import Answers
from bench.online.checks import check_fixed_classes, check_order, check_roles, check_untrained, note_unknown
from bench.online.classes import Classes, as_labels
from bench.online.deciding import Deciding, afresh
from bench.online.decisions.decider import Decider
from bench.online.decisions.mix import mix_for
from bench.online.decisions.rules import Decision
from bench.online.early_rows import EarlyRows
from bench.online.estimators import as_estimator
from bench.online.explain import explained
from bench.online.pending import Pending, Receipt, as_ids
from bench.online.pipeline import Pipeline
from bench.online.readers import RowReader, TableReader, as_batch, index_of, reader_for
from bench.online.turns import Turns, aside
from bench.tables.cells import Cells
from bench.tables.encode.vectorizers import Vectorizer
from bench.tables.schema import Schema

NAME_IT = "Correct the name or, if that class is still to come, give Predictor(classes=[...])."


def _by_a_schema(key: str, value: Any) -> str:
    return f"start a predictor with schema=bench.Schema.infer(rows, {key}={value!r})"


def _ids_of(batch: Any, ids: Any) -> list[str]:
    if len(keys := as_ids(ids)) != len(batch):
        raise InputError(f"There are {len(batch):,} rows and {len(keys):,} ids. Give one id a row.")
    return keys


class Predictor(Storable):
    """Learns from raw rows, and answers them: a DataFrame, an array, texts or images. See docs/predictor.md.

    `estimator` is any classifier with `partial_fit`, or one of River's. `classes` names the classes in advance, for
    an estimator that cannot add one later. `encoder` turns texts or images into vectors. `time` and `label_time` name
    the columns that say when a row and its label came. Without a `schema`, the predictor infers one from its first
    rows. `decision` is a Budget or Costs, in place of the learner's own choice. `history` gives any estimator the
    features of docs/events.md, or denies them to Grove. `max_pending` limits the rows that wait for their labels.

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
        label_time: str | None = None,
        schema: Schema | str | os.PathLike[str] | None = None,
        decision: Decision | None = None,
        history: bool | None = None,
        max_pending: int | None = None,
    ) -> None:
        schema, estimator = Schema.given(schema), as_estimator(estimator)
        times = {key: name for key, name in (("time", time), ("label_time", label_time)) if name}
        check_roles(schema, times)
        if decision and not hasattr(estimator, "predict_proba"):
            raise InputError("This learner has no probabilities to decide by. Leave the decision out, or use another.")
        known, pending = (
            Classes(classes, schema.labels if schema else None),
            checked("max_pending", max_pending, Count | None),
        )
        self.pipeline = Pipeline(estimator, known, Decider(decision, mix_for(estimator)), Pending(pending))
        self._encoder, self._history = encoder, checked("history", history, bool | None)
        self.batch_size: int | None = None  # a run's; else the rows of one call are one batch
        is_final = schema and schema.with_role("label")
        self._early = None if is_final else Deciding({} if schema else times, schema)  # until the columns are decided
        self._turns = Turns()
        self.reader: RowReader | None = None
        if schema:
            self._read_by(TableReader.of(schema, encoder))

    @staticmethod
    def of_run(
        estimator: Any,
        classes: list[str],
        reader: RowReader,
        vectorizer: Vectorizer | None,
        batch_size: int,
        decision: Decision | None = None,
        history: bool | None = False,
    ) -> "Predictor":
        """A predictor for a run, which has read all its data and so has decided its columns."""
        predictor = Predictor(estimator, decision=decision, history=history)
        predictor._read_by(reader)
        predictor._early = None
        pipeline, predictor.batch_size = predictor.pipeline, batch_size
        pipeline.classes = Classes(classes, predictor.schema.labels if predictor.schema else None)
        pipeline.vectorizer, pipeline.is_trained = vectorizer, pipeline.tags.answers_untrained
        pipeline.decider.check(pipeline.classes, "Name one of them.")
        return predictor

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_turns"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _turns=Turns())

    @property
    def estimator(self) -> Any:
        return self.pipeline.estimator

    @property
    def vectorizer(self) -> Vectorizer | None:
        return self.pipeline.vectorizer

    @property
    def classes_(self) -> np.ndarray:
        classes = self.pipeline.classes
        return classes.names_at(np.arange(len(classes)))

    @property
    def decision(self) -> Decision | None:
        return self.pipeline.decider.decision

    @property
    def stakes(self) -> Stakes:
        return self.pipeline.decider.stakes(self.pipeline.classes)

    @property
    def schema(self) -> Schema | None:
        """The schema by which it reads a table's rows."""
        return self.reader.schema if isinstance(self.reader, TableReader) else None

    @property
    def counts(self) -> dict[str, int]:
        """The rows that wait now, and what has become of all labels and ids so far."""
        with self._turns:
            return self.pipeline.pending.report()

    @worded(_by_a_schema)
    def observe(self, rows: Any, ids: Any = None) -> pd.DataFrame:
        """The columns `prediction` and `p_CLASS`, by id. The rows join the history, and wait for `feedback`."""
        with self._turns:
            self.pipeline.decider.check(self.pipeline.classes, NAME_IT)
            batch = as_batch(rows, self.reader, with_kinds=bool(self._early))
            keys = None if ids is None else _ids_of(batch, ids)
            answers = self._observed(batch, keys) if len(batch) else self._no_answers()
            classes, index = self.pipeline.classes, index_of(rows, self.reader)
        return answers.frame(classes, index if ids is None else pd.Index(ids if np.ndim(ids) else [ids], name="id"))

    @worded(_by_a_schema)
    def feedback(self, ids: Any, labels: Any) -> Receipt:
        """Learn from observed rows, as they were seen. A row whose label is a gap goes on waiting."""
        keys, given = as_ids(ids), as_labels(labels)
        if len(keys) != len(given):
            raise InputError(f"There are {len(keys):,} ids and {len(given):,} labels. Give one label an id.")
        check_order(ids.index if isinstance(ids, pd.Series) else None, labels)
        with self._turns.learning():
            arrived = np.flatnonzero(self.pipeline.classes.have_arrived(given))
            places, receipt = self.pipeline.pending.match([keys[at] for at in arrived])
            if places:
                keys = [keys[at] for at in arrived[places]]
                classes, positions = self._classes_with(given[arrived[places]])
                if early := self._early:
                    cells = early.begin(self.estimator).cells_of(keys)
                    self._adopt(early, classes, *early.reviewed(cells, positions, classes, labels))
                self.pipeline.classes = classes
                calls.feedback(self.pipeline, keys, positions, self.batch_size)
                self._note(None, keys, positions)
            self.pipeline.pending.counts.update(receipt._asdict())
        return receipt

    @worded(_by_a_schema)
    def learn(self, rows: Any, labels: Any) -> "Predictor":
        """Observe and feed back at once. With a time and a label time, in the order in which they came."""
        with self._turns.learning():
            batch, given = as_batch(rows, self.reader, with_kinds=bool(self._early)), as_labels(labels)
            if len(given) != len(batch):
                raise InputError(f"There are {len(batch):,} rows and {len(given):,} labels. Give one label a row.")
            if self.pipeline.classes.have_arrived(given).any():
                check_order(index_of(rows, self.reader), labels)
                self._learn(batch, *self._classes_with(given), labels)
            elif self.pipeline.is_trained and len(batch):
                with contextlib.suppress(InputError):  # a row without a label is never refused
                    self._learn_read(batch, self._read(batch), np.full(len(batch), UNKNOWN))
        return self

    @worded(_by_a_schema)
    def predict(self, rows: Any) -> np.ndarray:
        """Each row's class, by name. It changes nothing. A budget takes the rows as coming one after another."""
        with self._turns:
            pipeline = self.pipeline
            pipeline.decider.check(pipeline.classes, NAME_IT)
            own = self._answer(rows)
            return pipeline.classes.names_at((pipeline.decide(own) if self.decision else own).prediction)

    @worded(_by_a_schema)
    def predict_proba(self, rows: Any) -> pd.DataFrame:
        """A column for each class, with the index of the rows."""
        with self._turns:
            self._check_probabilities()
            own, pipeline = self._answer(rows).probabilities, self.pipeline
            assert own is not None
            probabilities = pipeline.decider.probabilities(own)
        return pd.DataFrame(probabilities, index_of(rows, self.reader), pipeline.classes.names[: own.shape[1]])

    @worded(_by_a_schema)
    def explain(self, rows: Any, ids: Any = None, of: Any = None) -> pd.DataFrame:
        """Each column's part in the log-odds of the class `of`: by default the rarer of two, or the predicted one.

        Rows that still wait under their `ids` have the history that they had when they were observed.
        """
        with self._turns.learning():
            self._check_probabilities()
            batch = self._batch_to_answer(rows)
            seen = calls.as_seen(self.pipeline, self._read(batch), None if ids is None else _ids_of(batch, ids))
            with self.pipeline.session():
                return explained(self.pipeline, batch, seen, of, index_of(rows, self.reader))

    def save(self, path: saved.File) -> None:
        """To a path, which is written whole or not at all, or to an open binary file."""
        with self._turns.learning():
            arrays = saved.to_arrays(self)
        saved.write(arrays, path)

    @staticmethod
    def load(path: saved.File, trusted: bool = False) -> "Predictor":
        """A built-in learner runs no code from the file. Any other is a pickle, and loads only if it is `trusted`."""
        if not isinstance(predictor := saved.read(path, trusted), Predictor):
            raise InputError(f"{path} holds no predictor. Give a file that Predictor.save wrote.")
        return predictor

    def _read_by(self, reader: RowReader) -> None:
        if self.reader is None and isinstance(reader, TableReader):
            self.pipeline.add_history(reader.schema, self._history)
        self.reader = reader

    def _read(self, batch: Any) -> calls.Read:
        return calls.read(self.pipeline, self.reader, batch)

    def _observed(self, batch: Any, ids: list[str] | None) -> Answers:
        if isinstance(batch, Cells) and self._early:
            self._early.begin(self.estimator)
            self._early.check_room()
        elif self.reader is None:
            (reader := reader_for(batch, self._encoder)).read(batch)
            self._read_by(reader)
        answers = calls.observe(self.pipeline, self._read(batch), ids)
        self._note(batch, ids, None)
        return answers

    def _learn(self, batch: Any, classes: Classes, positions: np.ndarray, labels: Any) -> None:
        """Learn a batch. If its rows are refused, nothing changes."""
        if isinstance(batch, Cells) and (early := self._early):
            known = np.flatnonzero(positions != UNKNOWN)
            labelled, schema = early.reviewed(batch.take(known), positions[known], classes, labels)
            reader = TableReader.of(schema, self._encoder)
            batch = calls.with_gaps(reader, batch, np.flatnonzero(positions == UNKNOWN))
            with aside():
                read = calls.Read(reader.read(batch), reader.times(batch), reader.label_times(batch))
            self._adopt(early, classes, labelled, schema)
        else:
            read = self._read_decided(batch, classes)
        self._learn_read(batch, read, positions)

    def _read_decided(self, batch: Any, classes: Classes) -> calls.Read:
        reader = self.reader or reader_for(batch, self._encoder)
        with aside():
            read = calls.read(self.pipeline, reader, batch, with_label_times=True)
        if isinstance(batch, Cells) and isinstance(reader, TableReader):
            note_unknown(tuple(batch.names), reader.schema)
        self._read_by(reader)
        self.pipeline.classes = classes
        return read

    def _learn_read(self, batch: Any, read: calls.Read, positions: np.ndarray) -> None:
        calls.learn(self.pipeline, read, positions, self.batch_size)
        self._note(batch, None, positions, read.label_times is not None)

    def _classes_with(self, labels: np.ndarray) -> tuple[Classes, np.ndarray]:
        pipeline = self.pipeline
        classes, positions = pipeline.classes.with_those_of(labels)
        if not pipeline.is_trained and self.batch_size is None:
            check_untrained(self.estimator)
        if not pipeline.tags.takes_new_classes:
            check_fixed_classes(classes, pipeline.classes if pipeline.is_trained else None)
        return classes, positions

    def _adopt(self, early: Deciding, classes: Classes, labelled: EarlyRows, schema: Schema) -> None:
        """Where the columns have changed, the estimator starts afresh, and all earlier calls are made again."""
        diary, reader = early.begin(self.estimator), TableReader.of(schema, self._encoder)
        self.pipeline.classes = classes
        if not self.schema or self.schema.features != schema.features:
            self.pipeline = afresh(self.pipeline, diary, reader, self._history)
        self.reader, early.labelled, early.schema = reader, labelled, schema
        self._early = None if early.is_over else early

    def _note(self, batch: Any, ids: list[str] | None, labels: np.ndarray | None, is_timed: bool = False) -> None:
        """Record the call while the columns are undecided. Rows that are no table end that state."""
        if (early := self._early) and isinstance(batch, Cells | None):
            early.note(batch, ids, labels, is_timed)
        if early and (early.is_over or not isinstance(batch, Cells | None)):
            self._early = None

    def _check_probabilities(self) -> None:
        if not hasattr(self.estimator, "predict_proba"):
            raise InputError("This learner names a class, and has no probabilities. Use predict, or another learner.")

    def _batch_to_answer(self, rows: Any) -> Any:
        if self.reader is None or not self.pipeline.is_trained:
            raise InputError("The predictor has learned nothing yet. Call learn(rows, labels) first.")
        return as_batch(rows, self.reader)

    def _answer(self, rows: Any) -> Answers:
        batch = self._batch_to_answer(rows)
        return calls.answer(self.pipeline, self._read(batch)) if len(batch) else self._no_answers()

    def _no_answers(self) -> Answers:
        return Answers(np.empty(0, dtype=np.int64), np.empty((0, len(self.pipeline.classes))))
