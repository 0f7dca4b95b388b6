"""How a scenario's rows reach a predictor."""

import copy
import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bench.core.errors import Diverged, InputError
from bench.core.spec import Option
from bench.data.dataset import Dataset
from bench.data.events import Schedule
from bench.data.one_column import with_column_of
from bench.data.scenario import Scenario
from bench.online.answers import Answers
from bench.online.decisions.rules import Decision
from bench.online.embedding import Embedding
from bench.online.estimators import Tags, tags_of
from bench.online.pipeline import Pipeline
from bench.online.predictor import Predictor
from bench.online.readers import ImageReader, RowReader, Rows, TableReader
from bench.tables.encode.vectorizers import DenseVectorizer, RawVectorizer, Vectorizer
from bench.tables.table import Table

ROWS_AT_ONCE = 1024


class Delivery:
    """Hands a scenario's rows to a predictor. A table's are encoded as they arrive, unless all are at hand.

    They are at hand where the suite itself reorders them, and a held-out set does the testing. A vectorizer that met
    one class after another would else scale each differently, and a learner would seem to forget.

    Under test-then-train a row is observed, and waits for its feedback. A stream that repeats rows has no ids for that.
    """

    def __init__(self, scenario: Scenario, estimator: Any, is_offline: bool, history: bool | None = None) -> None:
        """`estimator` is None for a learner that is yet to be built for the samples' shape."""
        self.scenario, tags = scenario, tags_of(estimator)
        self.data = with_column_of(estimator, scenario) if tags.takes_one_column else scenario.data
        self.waits = scenario.is_prequential and len(np.unique(scenario.stream)) == len(scenario.stream)
        self.vectorizer: Vectorizer | None = None
        self.history = _has_history(scenario, tags, is_offline, history)
        if not isinstance(table := self.data.inputs, Table):
            return
        if tags.takes_raw:
            self.vectorizer = RawVectorizer(table)
        elif not self.history and len(at_hand := _at_hand(scenario, is_offline)):
            self.data, fitted = _encoded(self.data, np.sort(at_hand).tobytes(), scenario.keeps_order)
            self.vectorizer = copy.deepcopy(fitted)
        else:
            self.vectorizer = DenseVectorizer(table, len(scenario.class_names), self.data.standardise)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one sample, for a learner that takes no raw values."""
        if not isinstance(self.vectorizer, DenseVectorizer):
            return self.data.shape
        schema = self.data.origin.schema
        if not (self.history and schema):
            return (self.vectorizer.width,)
        from bench.tables.history.history import History  # numba takes long to import

        return (self.vectorizer.width + History(schema).width,)

    def new_predictor(
        self, estimator: Any, encoder_option: Option, batch_size: int, decision: Decision | None
    ) -> Predictor:
        origin, embedding = self.data.origin, Embedding(dict(encoder_option)) if encoder_option else None
        reader: RowReader = ImageReader(origin.shape, origin.divisor, origin.size, embedding)
        if origin.schema:
            reader = TableReader(origin.schema, embedding)
        names = self.scenario.class_names
        return Predictor.of_run(estimator, names, reader, self.vectorizer, batch_size, decision, self.history)

    def teach(self, predictor: Predictor, ids: np.ndarray) -> None:
        """Learn rows that come with their labels."""
        rows, times = _rows(predictor.pipeline, self.data, ids)
        predictor.pipeline.learn(rows, self.scenario.labels[ids], times, ids, as_a_run=True)

    def observe(self, predictor: Predictor, ids: np.ndarray, is_scored: bool, waits: bool) -> Answers | None:
        """Let rows of the stream pass. If the predictor `waits` for their labels, their ids are their rows."""
        pipeline, names = predictor.pipeline, self._names(ids) if waits and self.waits else None
        if not (is_scored or names or pipeline.decider.pacer or pipeline.history):
            return None
        return pipeline.observe(*_rows(pipeline, self.data, ids), names, answers=is_scored)

    def feedback(self, predictor: Predictor, ids: np.ndarray) -> None:
        predictor.pipeline.feedback(self._names(ids), self.scenario.labels[ids], ids)

    def numbers(self, predictor: Predictor, ids: np.ndarray) -> np.ndarray:
        """These samples as the learner would get them now."""
        pipeline = predictor.pipeline
        return pipeline.numbers(pipeline.look(*_rows(pipeline, self.data, ids)))

    def _names(self, ids: np.ndarray) -> list[str]:
        return list(map(str, self.data.rows[ids].tolist()))


class PlainCohort:
    """One predictor, one call a batch. It is the reference, which any faster cohort must match."""

    def __init__(self, delivery: Delivery, predictor: Predictor, schedule: Schedule) -> None:
        self._delivery, self._predictor, self._schedule, self._done = delivery, predictor, schedule, 0

    def advance(self, batches: int) -> None:
        learn = self._delivery.feedback if self._delivery.waits else self._delivery.teach
        for number in range(self._done, batches):
            learn(self._predictor, self._schedule.batch(number))
        self._done = batches

    def finish(self, number: int) -> None:
        """The learner has held all its state itself."""

    def close(self) -> None:
        """It holds nothing open."""


def predictions_of(predictor: Predictor, data: Dataset, ids: np.ndarray) -> np.ndarray:
    if isinstance(answers := answers_of_all([predictor], data, ids, needs_probabilities=False)[0], Diverged):
        raise answers
    return answers.prediction


def answers_of_all(
    predictors: Sequence[Predictor],
    data: Dataset,
    ids: np.ndarray,
    needs_probabilities: bool = True,
    spends: bool = False,
) -> list[Answers | Diverged]:
    """Each predictor's answers. They share each chunk while it is in the cache. `spends`: against a budget."""
    parts: list[list[Answers]] = [[] for _ in predictors]
    failures: dict[int, Diverged] = {}
    for first in range(0, len(ids) if predictors else 0, ROWS_AT_ONCE):
        rows = data.take(chunk := ids[first : first + ROWS_AT_ONCE])
        for number, predictor in enumerate(predictors):
            pipeline = predictor.pipeline
            try:
                seen = pipeline.look(rows, data.seconds(chunk) if pipeline.needs_times else None)
                parts[number].append(pipeline.answer(seen, needs_probabilities))
            except Diverged as diverged:
                failures[number] = diverged
    return [
        failures.get(number) or predictors[number].pipeline.decide(Answers.joined(own), spends)
        for number, own in enumerate(parts)
    ]


def _rows(pipeline: Pipeline, data: Dataset, ids: np.ndarray) -> tuple[Rows, np.ndarray | None]:
    return data.take(ids), data.seconds(ids) if pipeline.needs_times else None


def _has_history(scenario: Scenario, tags: Tags, is_offline: bool, wanted: bool | None) -> bool:
    """Whether the run uses history features. They need test-then-train on rows in their true order."""
    is_possible = scenario.is_prequential and scenario.keeps_order and not is_offline
    if wanted and not (is_possible and isinstance(scenario.data.inputs, Table)):
        raise InputError(
            "learner.history=true needs a table whose rows pass in their order. Use experiment=prequential."
        )
    return is_possible and (tags.takes_history if wanted is None else wanted)


def _at_hand(scenario: Scenario, is_offline: bool) -> np.ndarray:
    if scenario.is_prequential:
        return scenario.pretraining
    return scenario.train[:0] if scenario.keeps_order and not is_offline else scenario.train


@functools.lru_cache(maxsize=1)
def _encoded(data: Dataset, ids: bytes, keeps_order: bool) -> tuple[Dataset, DenseVectorizer]:
    """The table, encoded once. Runs that get the same object back can share a stack."""
    table = data.inputs
    assert isinstance(table, Table)
    rows, is_in_time = table[np.frombuffer(ids, np.int64)], data.is_in_time or keeps_order
    vectorizer = DenseVectorizer.for_rows(rows, len(data.class_names), data.standardise, is_in_time)
    if vectorizer.one_hot and not vectorizer.fixed_width and not vectorizer.one_hot.taken:
        raise InputError(
            "No feature's values repeat in the training rows. If a column holds text, name it in dataset.text."
        )
    return replace(data, inputs=vectorizer.transform_all(table), source=data.origin), vectorizer
