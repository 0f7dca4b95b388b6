"""A classifier of raw rows. A run's loop drives one, and a user deploys that same object."""

import contextlib
import copy
import functools
import logging
import os
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bench.core.codec import Storable
from bench.core.errors import Diverged, InputError, worded
from bench.metrics.log import UNKNOWN
from bench.online import saved
from bench.online.classes import Classes
from bench.online.early_rows import EarlyRows
from bench.online.estimators import Tags, as_estimator, tags_of
from bench.online.readers import RowReader, Rows, TableReader, as_batch, index_of, reader_for
from bench.tables.cells import Cells, normal, some
from bench.tables.encode.vectorizers import DenseVectorizer, RawVectorizer, Vectorizer
from bench.tables.schema import Schema
from bench.tables.table import Table
from bench.tables.values import text_of

log = logging.getLogger(__name__)
EXPECTED_CLASSES = 8  # sizes the evidence of categories, where more classes may come
ROWS_AT_ONCE = 4096


class Answers(NamedTuple):
    prediction: np.ndarray  # positions among the classes
    probabilities: np.ndarray | None

    @staticmethod
    def joined(parts: list["Answers"]) -> "Answers":
        if len(parts) == 1:
            return parts[0]
        prediction = np.concatenate([np.empty(0, dtype=np.int64), *(part.prediction for part in parts)])
        probabilities = [part.probabilities for part in parts if part.probabilities is not None]
        return Answers(prediction, np.concatenate(probabilities) if probabilities else None)


def _by_a_schema(key: str, value: Any) -> str:
    return f"start a predictor with schema=bench.Schema.infer(rows, {key}={value!r})"


class Predictor(Storable):
    """Learns from raw rows, and answers them: a DataFrame, an array, texts or images. docs/deploy.md is the guide.

    `estimator` is any classifier with `partial_fit`, or one of River's. `classes` names the classes in advance, for
    an estimator that cannot add one later. `encoder` turns texts or images into vectors. `time` names a column that
    holds each row's time, and is no feature. Without a `schema`, the predictor infers one from its first rows.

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
    ) -> None:
        schema = Schema.given(schema)
        if schema and time and getattr(schema.with_role("time"), "name", None) != time:
            raise InputError(f"In the schema, {time!r} is not the time. Give Schema.infer the key time={time!r}.")
        if schema and not schema.features:
            raise InputError("The schema has no feature. Give that role to a column.")
        self.estimator, self._classes = as_estimator(estimator), Classes(classes, schema.labels if schema else None)
        self._encoder, self._time = encoder, None if schema else time
        self.reader: RowReader | None = TableReader.of(schema, encoder) if schema else None
        self.vectorizer: Vectorizer | None = None
        self.batch_size: int | None = None  # a run's; else the rows of one call are one batch
        self.is_trained = False
        self._early: EarlyRows | None = None  # while the columns are not decided

    @staticmethod
    def of_run(
        estimator: Any, classes: list[str], reader: RowReader, vectorizer: Vectorizer | None, batch_size: int
    ) -> "Predictor":
        """A run has read all its data, so its columns are decided."""
        predictor = Predictor(estimator)
        predictor._classes = Classes(classes, reader.schema.labels if isinstance(reader, TableReader) else None)
        predictor.reader, predictor.vectorizer, predictor.batch_size = reader, vectorizer, batch_size
        predictor.is_trained = predictor.tags.answers_untrained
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
    def schema(self) -> Schema | None:
        """By which it reads a table's rows."""
        return self.reader.schema if isinstance(self.reader, TableReader) else None

    @worded(_by_a_schema)
    def learn(self, rows: Any, labels: Any) -> "Predictor":
        """Rows whose label has not arrived are skipped. Rows that are refused change nothing."""
        is_deciding = self._early is not None or self._may_begin_to_decide()
        batch = as_batch(rows, self.reader, with_kinds=is_deciding)
        classes, positions = self._classes.with_those_of(labels)
        if len(positions) != len(batch):
            raise InputError(f"There are {len(batch):,} rows and {len(positions):,} labels. Give one label a row.")
        if not len(known := np.flatnonzero(positions != UNKNOWN)):
            return self
        _check_order(index_of(rows, self.reader), labels)
        self._check_can_learn(classes)
        if isinstance(batch, Cells) and is_deciding:
            name = getattr(labels, "name", None)
            self._learn_early(batch.take(known), positions[known], classes, None if name is None else str(name))
            return self
        reader = self.reader or reader_for(batch, self._encoder)
        read, times = reader.read(batch), self._times(reader, batch)
        if isinstance(batch, Cells) and isinstance(reader, TableReader):
            _note_unknown(tuple(batch.names), reader.schema)
        self.reader, self._classes, self._early = reader, classes, None
        self._learn_in_batches(read, positions, times, known)
        return self

    @worded(_by_a_schema)
    def predict(self, rows: Any) -> np.ndarray:
        """Each row's class, by name."""
        return self._classes.named(self._answer_raw(as_batch(rows, self.reader)).prediction)

    @worded(_by_a_schema)
    def predict_proba(self, rows: Any) -> pd.DataFrame:
        """A column for each class, with the index of the rows."""
        if not hasattr(self.estimator, "predict_proba"):
            raise InputError("This learner names a class, and has no probabilities. Use predict, or another learner.")
        probabilities = self._answer_raw(as_batch(rows, self.reader)).probabilities
        return pd.DataFrame(probabilities, index_of(rows, self.reader), self._classes.names)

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
            self.vectorizer = self._new_vectorizer(rows)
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
        self.is_trained = True

    def answer(self, rows: Rows, needs_probabilities: bool = True) -> Answers:
        """Before anything is learned, all classes are equally likely."""
        count, has_scores = len(self._classes), hasattr(self.estimator, "predict_proba")
        if not self.is_trained:
            uniform = np.full((len(rows), count), 1 / count)
            return Answers(np.zeros(len(rows), dtype=np.int64), uniform if has_scores else None)
        if not needs_probabilities and hasattr(self.estimator, "best_classes"):
            return Answers(self.estimator.best_classes(self.numbers(rows)), None)
        if not has_scores:
            return Answers(np.asarray(self.estimator.predict(self.numbers(rows)), dtype=np.int64), None)
        probabilities = np.zeros((len(rows), count))
        probabilities[:, self.estimator.classes_] = self.estimator.predict_proba(self.numbers(rows))
        if not np.isfinite(probabilities).all():
            raise Diverged("its probabilities are not finite. Try a larger trainer.batch_size, or another estimator.")
        return Answers(probabilities.argmax(axis=1), probabilities)

    def numbers(self, rows: Rows, labels: np.ndarray | None = None) -> np.ndarray:
        """What the estimator is given. With labels, the vectorizer learns from the rows first."""
        if isinstance(rows, Table):
            assert self.vectorizer
            rows = self.vectorizer.transform(rows, labels)
        return rows.reshape(len(rows), -1)

    def _new_vectorizer(self, like: Table) -> Vectorizer:
        if self.tags.takes_raw:
            return RawVectorizer(like)
        return DenseVectorizer(like, EXPECTED_CLASSES if self.tags.takes_new_classes else len(self._classes))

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
            self._start_afresh(early.untrained)
        self.reader, self._classes, self._early = reader, classes, None if early.is_full(schema) else early
        for call in np.split(np.arange(len(cells)), np.cumsum(sizes)[:-1]):
            self._learn_in_batches(read, positions, times, call)

    def _start_afresh(self, untrained: Any) -> None:
        """In place, since the user may hold the estimator too."""
        vars(self.estimator).clear()
        vars(self.estimator).update(vars(copy.deepcopy(untrained)))
        self.vectorizer, self.is_trained = None, False

    def _times(self, reader: RowReader, rows: Any) -> np.ndarray | None:
        return reader.times(rows) if self.tags.takes_times else None

    def _learn_in_batches(self, read: Rows, positions: np.ndarray, times: np.ndarray | None, rows: np.ndarray) -> None:
        size = self.batch_size or ROWS_AT_ONCE
        with self._session():
            for batch in np.split(rows, range(size, len(rows), size)):
                self.learn_read(read[batch], positions[batch], None if times is None else times[batch])

    def _answer_raw(self, rows: Any) -> Answers:
        if self.reader is None or not self.is_trained:
            raise InputError("The predictor has learned nothing yet. Call learn(rows, labels) first.")
        if not len(rows):
            return Answers(np.empty(0, dtype=np.int64), np.empty((0, len(self._classes))))
        read = self.reader.read(rows)
        try:
            with self._session():
                parts = [self.answer(read[at : at + ROWS_AT_ONCE]) for at in range(0, len(read), ROWS_AT_ONCE)]
        except Diverged:
            raise InputError(
                "The learner's scores are not finite. Give it more rows at once, or use another."
            ) from None
        return Answers.joined(parts)

    def _check_can_learn(self, classes: Classes) -> None:
        if not self.is_trained and self.batch_size is None and hasattr(self.estimator, "classes_"):
            raise InputError("The estimator has learned already, from rows in another encoding. Give a new one.")
        if self.tags.takes_new_classes:
            return
        if len(classes) < 2:
            raise InputError(
                "This learner has a fixed number of classes, and the first rows have only one. "
                "Name them all, as in Predictor(estimator, classes=[...])."
            )
        if self.is_trained and len(classes) > len(self._classes):
            raise InputError(
                f"This learner has a fixed number of classes, and {classes.names[len(self._classes)]!r} is not among "
                f"its {len(self._classes)}. Train it with all classes, as in Predictor(estimator, classes=[...]), "
                "or use one that takes new ones, such as bench.Grove."
            )

    def _session(self) -> contextlib.AbstractContextManager[Any]:
        """A torch learner brings the settings and generators under which it ran."""
        return self.estimator.session() if hasattr(self.estimator, "session") else contextlib.nullcontext()


def _check_order(index: pd.Index | None, labels: Any) -> None:
    """If only one of the two was sorted, pairing by position is wrong. If an index was reset, pairing by index is."""
    if index is None or not isinstance(labels, pd.Series):
        return
    if not index.equals(labels.index) and set(index) == set(labels.index):
        raise InputError(
            "The rows and the labels have the same index in different orders. Give labels.loc[rows.index] to pair "
            "them by index, or labels.to_numpy() to pair them by position."
        )


@functools.lru_cache(maxsize=64)  # so that it is said once
def _note_unknown(names: tuple[str, ...], schema: Schema) -> None:
    known = {normal(column.name) for column in schema.columns}
    if unknown := [name for name in names if normal(name) not in known]:
        log.warning("The predictor's columns are decided, so it does not learn from %s.", some(unknown))
