"""From rows that have been read to answers, and back from labels. A predictor and a run's loop make the same calls."""

import contextlib
import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bench.core.codec import Storable
from bench.metrics.log import UNKNOWN
from bench.online.answers import Answers, answers_of, blind_answers
from bench.online.classes import Classes
from bench.online.decisions.decider import Decider
from bench.online.estimators import Tags, new_vectorizer, tags_of
from bench.online.pending import Pending
from bench.online.readers import Rows
from bench.online.reference import Reference
from bench.online.seen import Seen
from bench.tables.encode.scaling import Scaler
from bench.tables.encode.vectorizers import RawVectorizer, Vectorizer
from bench.tables.schema import Schema
from bench.tables.table import Table

if TYPE_CHECKING:
    from bench.tables.history.history import History


class Pipeline(Storable):
    """The history adds to a row, the vectorizer makes numbers of it, the estimator scores, and the decider decides."""

    def __init__(self, estimator: Any, classes: Classes, decider: Decider, pending: Pending) -> None:
        self.estimator, self.classes, self.decider, self.pending = estimator, classes, decider, pending
        self.vectorizer: Vectorizer | None = None
        self.history: History | None = None
        self.scaler: Scaler | None = None  # of the history, for an estimator that takes no raw values
        self.reference = Reference()
        self.is_trained = False

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "tags"}

    @functools.cached_property
    def tags(self) -> Tags:
        return tags_of(self.estimator)

    @property
    def needs_times(self) -> bool:
        return self.tags.takes_times or bool(self.history and self.history.time)

    def add_history(self, schema: Schema, wanted: bool | None) -> None:
        """Add the history, before the first row. If `wanted` is None, the estimator's tags decide."""
        values = self.tags.takes_history if wanted is None else wanted
        if not (values or self.tags.takes_clock):
            return
        from bench.tables.history.history import History  # numba takes long to import

        if (history := History(schema, values)).width:
            self.history, self.scaler = history, None if self.tags.takes_raw else Scaler(history.width)

    def look(self, rows: Rows, times: np.ndarray | None = None) -> Seen:
        """As `see`, but nothing changes."""
        return Seen(rows, times, self.history.look(rows, times) if self.history and isinstance(rows, Table) else None)

    def see(self, rows: Rows, times: np.ndarray | None, labels: np.ndarray | None = None) -> Seen:
        """The rows pass, and join the history. So do any `labels`, each right after its row."""
        if self.history and isinstance(rows, Table):
            return Seen(rows, times, *self.history.see(rows, times, labels))
        return Seen(rows, times)

    def observe(
        self,
        rows: Rows,
        times: np.ndarray | None,
        ids: Sequence[str] | None,
        digests: Sequence[int] | None = None,
        answers: bool = True,
    ) -> Answers | None:
        """Answer the rows. Those with `ids` wait for their labels. Without `answers`, only a budget needs any."""
        seen, decided = self.with_votes(self.see(rows, times)), None
        if answers or self.decider.pacer:
            decided = self.decide(self.answer(seen), spends=True)
        if ids is not None:
            self.pending.add(ids, seen, digests)
        self.decider.awaited += len(rows)
        return decided

    def feedback(self, ids: Sequence[str], labels: np.ndarray, samples: np.ndarray | None = None) -> None:
        """Learn the labels of waiting ids, each given once. `samples` are the rows' places in a run's data."""
        self.learn_late(self.pending.rows_of(ids), labels, samples)
        self.pending.close(ids)
        self.decider.awaited = max(self.decider.awaited - len(ids), 0)

    def learn_late(self, seen: Seen, labels: np.ndarray, samples: np.ndarray | None = None) -> None:
        self._fit(seen, labels, samples)
        if self.history and isinstance(seen.rows, Table) and seen.stamps is not None:
            self.history.learn(seen.rows, seen.stamps, labels)

    def learn(
        self,
        rows: Rows,
        labels: np.ndarray,
        times: np.ndarray | None,
        samples: np.ndarray | None = None,
        as_a_run: bool = False,
    ) -> None:
        """Learn rows that come with their labels, some perhaps UNKNOWN. A run sees a whole batch before its labels."""
        seen = self.with_votes(self.see(rows, times)) if as_a_run else self.see(rows, times, labels)
        known = np.flatnonzero(labels != UNKNOWN)
        if len(known):
            seen = seen if len(known) == len(labels) else seen.part(known)
            (self.learn_late if as_a_run else self._fit)(seen, labels[known], samples)

    def with_votes(self, seen: Seen) -> Seen:
        if not self.tags.takes_votes:
            return seen
        votes = self.estimator.votes(self.numbers(seen)) if self.is_trained else np.empty((len(seen.rows), 0, 0))
        return seen._replace(votes=votes)

    def answer(self, seen: Seen, needs_probabilities: bool = True) -> Answers:
        """The learner's own answers. Before anything is learned, all classes are equally likely."""
        if not self.is_trained:
            return blind_answers(self.estimator, len(seen.rows), len(self.classes))
        if seen.votes is not None:
            return Answers.most_probable(self.estimator, self.estimator.probabilities_of(seen.votes), len(self.classes))
        needs_probabilities = needs_probabilities or self.decider.decision is not None
        return answers_of(self.estimator, self.numbers(seen), len(self.classes), needs_probabilities)

    def decide(self, own: Answers, spends: bool = False) -> Answers:
        """The predictor's answers, from the learner's. If it `spends`, the rows count against a budget."""
        return self.decider.decide(own, self.classes, spends) if len(self.classes) else own

    def numbers(self, seen: Seen, labels: np.ndarray | None = None) -> np.ndarray:
        """What the estimator is given. With labels, the vectorizer learns from the rows first."""
        if not isinstance(seen.rows, Table):
            return seen.rows.reshape(len(seen.rows), -1)
        assert self.vectorizer
        numbers, history = self.vectorizer.transform(seen.rows, labels), seen.history
        if history is None:
            return numbers
        if self.scaler:
            if labels is not None:
                self.scaler.learn(history.astype(float))
            history = np.nan_to_num(self.scaler.transform(history))
        return np.concatenate([numbers, history], axis=1, dtype=numbers.dtype)

    def session(self) -> contextlib.AbstractContextManager[Any]:
        """The context for a torch learner's settings and generators. A run has set them already."""
        return self.estimator.session() if hasattr(self.estimator, "session") else contextlib.nullcontext()

    def _fit(self, seen: Seen, labels: np.ndarray, samples: np.ndarray | None) -> None:
        extras = {} if self.is_trained else self._introduced(seen.rows)
        if self.tags.takes_times:
            extras["times"] = seen.times
        if self.tags.takes_ids:
            extras["ids"] = samples
        if self.tags.takes_votes:
            extras["votes"] = seen.votes
        self.estimator.partial_fit(self.numbers(seen, labels), labels, **extras)
        self.decider.learn(labels)
        self.reference.offer(seen, labels)
        self.is_trained = True

    def _introduced(self, rows: Rows) -> dict[str, Any]:
        """Tell the estimator of the columns. Returns what its first call is told besides."""
        if isinstance(rows, Table) and self.vectorizer is None:
            self.vectorizer = new_vectorizer(self.tags, rows, len(self.classes))
        if isinstance(self.vectorizer, RawVectorizer) and self.vectorizer.categorical:
            self.estimator.set_params(categorical_features=self.vectorizer.categorical)
        if self.history and self.vectorizer:
            self.vectorizer.appended = self.history.names
            if hasattr(self.estimator, "history_features"):
                self.estimator.history_features = self.history.remembered_width
        extras: dict[str, Any] = {} if self.tags.takes_new_classes else {"classes": np.arange(len(self.classes))}
        return extras | ({"columns": self.vectorizer} if self.tags.takes_columns else {})
