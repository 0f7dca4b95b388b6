"""What a run has answered, as a log and as counts."""

from collections.abc import Sequence

import numpy as np

from bench.core.errors import Diverged
from bench.data.events import Predict
from bench.data.scenario import Scenario
from bench.engine.trial import Trial
from bench.metrics.log import UNKNOWN, PredictionLog
from bench.online.answers import Answers

WIDE_COUNTS = 10**6  # larger stacks of confusion matrices are stored in the smallest integer type
MOST_DOUBLES = 2 * 10**7  # more probabilities than these are kept in single precision
HARD_VALUES = 3  # one for the chosen class, one for the others, and one for a learner that knows nothing yet


class Scorecard:
    """What one run has answered so far."""

    def __init__(self, trial: Trial) -> None:
        self.trial, self.checkpoints_left = trial, len(trial.schedule.checkpoints)
        self.failure: Diverged | None = None
        self.predictions: list[np.ndarray] = []  # for the held-out set at each checkpoint, or for each scored batch
        self.latest_labels: list[int] = []  # the latest that had arrived, for each scored batch
        self._probabilities: list[np.ndarray] = []
        values = len(trial.scenario.stream) * len(trial.scenario.class_names)
        self._precision = np.float32 if trial.scenario.is_prequential and values > MOST_DOUBLES else np.float64

    @property
    def is_complete(self) -> bool:
        return not self.failure and not self.checkpoints_left

    def predicted(self, event: Predict, answers: Answers | Diverged) -> None:
        self._keep(answers)
        schedule = self.trial.schedule
        latest = self.trial.scenario.labels[schedule.batch(event.after - 1)[-1]] if event.after else 0
        self.latest_labels.append(int(latest))

    def checkpoint(self, answers: Answers | Diverged) -> None:
        self.checkpoints_left -= 1
        if len(self.trial.scenario.held_out):
            self._probabilities.clear()
            self._keep(answers)
        if not self.failure:
            self.trial.checkpoint()

    def _keep(self, answers: Answers | Diverged) -> None:
        if isinstance(answers, Diverged):
            self.failure = answers
            return
        self.predictions.append(answers.prediction.astype(np.int16))
        if answers.probabilities is not None:
            self._probabilities.append(answers.probabilities.astype(self._precision, copy=False))

    def scored_ids(self) -> np.ndarray:
        if len(held_out := self.trial.scenario.held_out):
            return held_out
        return np.concatenate([event.ids for event in self.trial.schedule.predictions])

    def log(self) -> PredictionLog:
        """The final answers for the held-out samples, or else those along the stream."""
        scenario, ids = self.trial.scenario, self.scored_ids()
        data, rows = scenario.data, scenario.data.rows[ids]
        probabilities = np.concatenate(self._probabilities) if self._probabilities else None
        return PredictionLog(
            classes=scenario.class_names,
            row=rows,
            label=scenario.true_labels(ids),
            prediction=self.predictions[-1] if len(scenario.held_out) else np.concatenate(self.predictions),
            probabilities=None if probabilities is None or _are_hard(probabilities) else probabilities,
            time=None if data.times is None else data.times[rows],
            group=None if data.groups is None else data.groups[rows],
        )


def _are_hard(probabilities: np.ndarray) -> bool:
    """Whether they say no more than which class was chosen."""
    some = probabilities[:: -(-len(probabilities) // 1000)]
    return all(len(np.unique(part.round(12))) <= HARD_VALUES for part in (some, probabilities))


def confusions(scenario: Scenario, ids: Sequence[np.ndarray], predictions: Sequence[np.ndarray]) -> np.ndarray:
    """For each part, the counts of true subclass by predicted class. Rows without a label are not counted."""
    subclasses, classes = scenario.data.subclasses, len(scenario.class_names)
    shape = len(ids), len(scenario.data.subclass_names), classes
    kind = np.int64 if np.prod(shape) <= WIDE_COUNTS else np.min_scalar_type(np.bincount(subclasses + 1).max())
    counts = np.empty(shape, dtype=kind)
    for matrix, part, predicted in zip(counts, ids, predictions, strict=True):
        cells = (subclasses[part] * classes + predicted)[subclasses[part] != UNKNOWN]
        matrix[:] = np.bincount(cells, minlength=matrix.size).reshape(shape[1:])
    return counts
