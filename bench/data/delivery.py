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
from bench.data.scenario import Scenario
from bench.online.answers import Answers
from bench.online.decisions.rules import Decision
from bench.online.embedding import Embedding
from bench.online.predictor import Predictor
from bench.online.readers import ImageReader, RowReader, TableReader
from bench.tables.encode.vectorizers import DenseVectorizer, RawVectorizer, Vectorizer
from bench.tables.table import Table

ROWS_AT_ONCE = 1024


class Delivery:
    """A table's rows are encoded as they arrive, unless they are all at hand before the stream begins.

    They are at hand where the suite itself reorders them, and a held-out set does the testing. A vectorizer that met
    one class after another would else scale each differently, and a learner would seem to forget.
    """

    def __init__(self, scenario: Scenario, takes_raw: bool, is_offline: bool) -> None:
        self.scenario, self.data = scenario, scenario.data
        self.vectorizer: Vectorizer | None = None
        if not isinstance(table := self.data.inputs, Table):
            return
        if takes_raw:
            self.vectorizer = RawVectorizer(table)
        elif len(at_hand := _at_hand(scenario, is_offline)):
            self.data, fitted = _encoded(self.data, np.sort(at_hand).tobytes(), scenario.keeps_order)
            self.vectorizer = copy.deepcopy(fitted)
        else:
            self.vectorizer = DenseVectorizer(table, len(scenario.class_names), self.data.standardise)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one sample, for a learner that takes no raw values."""
        return (self.vectorizer.width,) if isinstance(self.vectorizer, DenseVectorizer) else self.data.shape

    def new_predictor(
        self, estimator: Any, encoder_option: Option, batch_size: int, decision: Decision | None
    ) -> Predictor:
        origin, embedding = self.data.origin, Embedding(dict(encoder_option)) if encoder_option else None
        reader: RowReader = ImageReader(origin.shape, origin.divisor, origin.size, embedding)
        if origin.schema:
            reader = TableReader(origin.schema, embedding)
        return Predictor.of_run(estimator, self.scenario.class_names, reader, self.vectorizer, batch_size, decision)

    def teach(self, predictor: Predictor, ids: np.ndarray) -> None:
        times = self.data.seconds(ids) if predictor.tags.takes_times else None
        predictor.learn_read(self.data.take(ids), self.scenario.labels[ids], times, ids)


class PlainCohort:
    """One predictor, one call a batch. It is the reference, which any faster cohort must match."""

    def __init__(self, delivery: Delivery, predictor: Predictor, schedule: Schedule) -> None:
        self._delivery, self._predictor, self._schedule, self._done = delivery, predictor, schedule, 0

    def advance(self, batches: int) -> None:
        for number in range(self._done, batches):
            self._delivery.teach(self._predictor, self._schedule.batch(number))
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
    """The predictors share each chunk of rows while it is in the cache. If it `spends`, they count against a budget."""
    parts: list[list[Answers]] = [[] for _ in predictors]
    failures: dict[int, Diverged] = {}
    for first in range(0, len(ids) if predictors else 0, ROWS_AT_ONCE):
        rows = data.take(ids[first : first + ROWS_AT_ONCE])
        for number, predictor in enumerate(predictors):
            try:
                parts[number].append(predictor.answer(rows, needs_probabilities))
            except Diverged as diverged:
                failures[number] = diverged
    return [
        failures.get(number) or predictors[number].decide(Answers.joined(own), spends)
        for number, own in enumerate(parts)
    ]


def _at_hand(scenario: Scenario, is_offline: bool) -> np.ndarray:
    if scenario.is_prequential:
        return scenario.pretraining
    return scenario.train[:0] if scenario.keeps_order and not is_offline else scenario.train


@functools.lru_cache(maxsize=1)
def _encoded(data: Dataset, ids: bytes, keeps_order: bool) -> tuple[Dataset, DenseVectorizer]:
    """Runs that get the same object back can share a stack."""
    table = data.inputs
    assert isinstance(table, Table)
    rows, is_in_time = table[np.frombuffer(ids, np.int64)], data.is_in_time or keeps_order
    vectorizer = DenseVectorizer.for_rows(rows, len(data.class_names), data.standardise, is_in_time)
    if vectorizer.one_hot and not vectorizer.fixed_width and not vectorizer.one_hot.taken:
        raise InputError(
            "No feature's values repeat in the training rows. If a column holds text, name it in dataset.text."
        )
    return replace(data, inputs=vectorizer.transform_all(table), source=data.origin), vectorizer
