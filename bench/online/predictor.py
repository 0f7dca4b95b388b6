"""A classifier of raw rows. A run's loop drives one, and a user deploys that same object."""

import contextlib
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bench.core.codec import Storable
from bench.core.errors import Diverged, InputError
from bench.metrics.log import UNKNOWN
from bench.online import saved
from bench.online.classes import Classes
from bench.online.estimators import as_estimator
from bench.online.free_text import check_no_free_text
from bench.online.labels import check_order, without_labels
from bench.online.readers import Reader, Rows, as_batch, reader_for, remedies_for_frames
from bench.tables.encoder import DenseEncoder, RawEncoder
from bench.tables.table import Table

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


class Predictor(Storable):
    """Learns from raw rows, and answers them: a DataFrame, an array, texts or images. docs/deploy.md is the guide.

    `estimator` is any classifier with `partial_fit`, or one of River's. `classes` names the classes in advance, for
    an estimator that cannot add one later. `encoder` turns texts or images into vectors. `time` names a column that
    holds each row's time, and is no feature.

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
    ) -> None:
        self.estimator, self._classes = as_estimator(estimator), Classes(classes)
        self._asked_for: dict[str, Any] = {"encoder": encoder, "time": time}
        self.reader: Reader | None = None  # the first rows decide both
        self.table_encoder: DenseEncoder | RawEncoder | None = None
        self.batch_size: int | None = None  # a run's; else the rows of one call are one batch
        self.is_trained = False

    @property
    def classes_(self) -> np.ndarray:
        return self._classes.named(np.arange(len(self._classes)))

    def learn(self, rows: Any, labels: Any) -> "Predictor":
        """Rows whose label is empty are skipped. Rows that are refused change nothing."""
        rows = as_batch(rows, self.reader)
        classes, positions = self._classes.with_those_of(labels)
        if len(positions) != len(rows):
            raise InputError(f"There are {len(rows):,} rows and {len(positions):,} labels. Give one label a row.")
        if not len(known := np.flatnonzero(positions != UNKNOWN)):
            return self
        check_order(rows, labels)
        self._check_can_learn(classes)
        with remedies_for_frames():
            reader = self.reader or reader_for(without_labels(rows, labels, positions), **self._asked_for)
            read = reader.read(rows)
            times = reader.times(rows) if self._has("takes_times") else None
        is_from_a_run = self.batch_size is not None  # which knew the kinds of its columns from the whole file
        if isinstance(read, Table) and self.table_encoder and not is_from_a_run:
            check_no_free_text(rows, read, self.table_encoder)
        self.reader, self._classes = reader, classes
        size = self.batch_size or ROWS_AT_ONCE
        with self._session():
            for batch in np.split(known, range(size, len(known), size)):
                self.learn_read(read[batch], positions[batch], None if times is None else times[batch])
        return self

    def predict(self, rows: Any) -> np.ndarray:
        """Each row's class, by name."""
        return self._classes.named(self._answer_raw(as_batch(rows, self.reader)).prediction)

    def predict_proba(self, rows: Any) -> pd.DataFrame:
        """A column for each class, with the index of the rows."""
        if not hasattr(self.estimator, "predict_proba"):
            raise InputError("This learner names a class, and has no probabilities. Use predict, or another learner.")
        rows = as_batch(rows, self.reader)
        index = rows.index if isinstance(rows, pd.DataFrame | pd.Series) else None
        return pd.DataFrame(self._answer_raw(rows).probabilities, index, self._classes.names)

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
        if isinstance(rows, Table) and self.table_encoder is None:
            self.table_encoder = self._new_table_encoder(rows)
        extras: dict[str, Any] = {}
        if not self.is_trained and not self._has("takes_new_classes"):
            extras["classes"] = np.arange(len(self._classes))
        if not self.is_trained and isinstance(self.table_encoder, RawEncoder) and self.table_encoder.categorical:
            self.estimator.set_params(categorical_features=self.table_encoder.categorical)
        if self._has("takes_times"):
            extras["times"] = times
        if self._has("takes_ids"):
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
        """What the estimator is given. With labels, the encoder learns from the rows first."""
        if isinstance(rows, Table):
            assert self.table_encoder
            rows = self.table_encoder.transform(rows, labels)
        return rows.reshape(len(rows), -1)

    def _new_table_encoder(self, like: Table) -> DenseEncoder | RawEncoder:
        if self._has("takes_raw"):
            return RawEncoder(like)
        return DenseEncoder(like, EXPECTED_CLASSES if self._has("takes_new_classes") else len(self._classes))

    def _answer_raw(self, rows: Any) -> Answers:
        if self.reader is None or not self.is_trained:
            raise InputError("The predictor has learned nothing yet. Call learn(rows, labels) first.")
        if not len(rows):
            return Answers(np.empty(0, dtype=np.int64), np.empty((0, len(self._classes))))
        with remedies_for_frames():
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
        if self.reader is None and hasattr(self.estimator, "classes_"):
            raise InputError("The estimator has learned already, from rows in another encoding. Give a new one.")
        if self._has("takes_new_classes"):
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

    def _has(self, ability: str) -> bool:
        return getattr(self.estimator, ability, False)

    def _session(self) -> contextlib.AbstractContextManager[Any]:
        """A torch learner brings the settings and generators under which it ran."""
        return self.estimator.session() if hasattr(self.estimator, "session") else contextlib.nullcontext()
