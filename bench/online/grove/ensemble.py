"""The memories, the experts, the mixer and the calibration, put together. Classes are numbered as they arrive."""

from typing import Any

import numpy as np

from bench.online.grove import format_1
from bench.online.grove.ballots import CAST_AT, EXPERTS, LONG, MIXED, SHARES, widened
from bench.online.grove.calibration import Calibration
from bench.online.grove.columns import Columns
from bench.online.grove.expert import Expert, RawAndScaled
from bench.online.grove.long_memory import LongMemory
from bench.online.grove.memory import Memory
from bench.online.grove.mixer import Mixer
from bench.online.grove.steps import Step, Steps
from bench.online.part import Part
from bench.online.turns import let_answers_pass

SURVEY_ROWS = 512
SURVEY_EVERY = 1_000  # rows; in a young stream, whenever it has grown by a third


class Ensemble(Part):
    """Grove's state. The experts read a row's first `width` columns, and the long memory reads them all."""

    def __init__(self, is_category: np.ndarray, width: int, experts: list[Expert], seed: int) -> None:
        self.columns = Columns(is_category[:width])
        self.memory = Memory(width)
        self.experts = experts
        self.mixer = Mixer([weight for expert in experts for weight in expert.prior])
        self.long_memory = LongMemory(is_category, seed, has_history=len(is_category) > width)
        self.calibration = Calibration()
        self.steps = Steps()
        self.next_survey = 0
        self.only_newest = True  # no older class has come since the newest arrived

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Migrate an older Grove. That is done here, and not in the file's reader, since users have pickles too."""
        super().__setstate__(state if "steps" in state else format_1.migrated(state))

    def cast(self, rows: np.ndarray) -> np.ndarray:
        ballots = self._experts_votes(self._batch(rows))
        ballots[CAST_AT] = self.long_memory.sample.now
        self.calibration.begin(ballots)
        self.mixer.mix(ballots)
        self.long_memory.vote(rows, ballots[MIXED], ballots[LONG])
        return ballots

    def learn(self, rows: np.ndarray, labels: np.ndarray, ballots: np.ndarray | None) -> None:
        """Rows without `ballots` are predicted just before they are learned."""
        if ballots is None or not ballots.size:
            is_late, ballots = ballots is not None, self._blank(len(rows), 1)
            ballots[CAST_AT] = 0 if is_late else np.nan
        for step in self.steps.of(Step(rows, labels, ballots)):
            self._step(step.rows, step.labels, self._completed(step))
            let_answers_pass()

    def _blank(self, rows: int, classes: int) -> np.ndarray:
        return np.zeros((EXPERTS.start + len(self.mixer.prior), rows, classes))

    def _batch(self, rows: np.ndarray) -> RawAndScaled:
        raw = np.ascontiguousarray(rows[:, : len(self.columns.is_category)])
        return RawAndScaled(raw, self.columns.scale(raw))

    def _experts_votes(self, batch: RawAndScaled) -> np.ndarray:
        ballots, first = self._blank(len(batch.raw), self.memory.classes), EXPERTS.start
        for expert in self.experts:
            expert.vote(batch, ballots[first : (first := first + len(expert.prior))])
        ballots[SHARES] = self.mixer.shares
        return ballots

    def _completed(self, step: Step) -> np.ndarray:
        ballots = widened(step.ballots, self.memory.classes)
        if (is_missing := np.isnan(ballots[CAST_AT, :, 0])).any():
            if is_missing.all() and self.memory.classes:
                return self.cast(step.rows)
            ballots = ballots.copy()
            ballots[:, is_missing] = self.cast(step.rows[is_missing]) if self.memory.classes else 0
        return ballots

    def _step(self, rows: np.ndarray, labels: np.ndarray, ballots: np.ndarray) -> None:
        self._weigh(batch := self._batch(rows), labels, ballots)
        if new_classes := max(max(labels.tolist()) + 1 - self.memory.classes, 0):
            for part in (self.memory, self.mixer, self.calibration, self.long_memory.sample):
                part.add_classes(new_classes)
            self.only_newest = True
        self.mixer.count(labels)
        self.calibration.count(labels)
        self._teach_experts(batch, labels, new_classes)
        self.long_memory.learn(rows, labels, ballots[CAST_AT, :, 0].copy())

    def _teach_experts(self, batch: RawAndScaled, labels: np.ndarray, new_classes: int) -> None:
        memory, columns = self.memory, self.columns
        memory.store(batch.raw, batch.scaled, labels)
        if new_classes:
            self._survey()
            for expert in self.experts:
                expert.start(memory, columns)
            return
        for expert in self.experts:
            expert.learn(batch, labels, memory, columns)
        if memory.now >= self.next_survey:
            self._survey()
            for expert in self.experts:
                expert.rescale(memory, columns)

    def _weigh(self, batch: RawAndScaled, labels: np.ndarray, ballots: np.ndarray) -> None:
        """Update the weights, but only once classes mingle. Rows sorted by class would teach to favour the newest."""
        if self.only_newest:
            self.only_newest = bool(labels.min() >= self.memory.classes - 1)
        if not self.only_newest:
            are_fresh = ballots[CAST_AT, :, 0].min() == self.long_memory.sample.now
            self.mixer.learn(ballots, ballots if are_fresh else self._experts_votes(batch), labels)
            self.calibration.learn(ballots, labels, self.long_memory.maturity)

    def _survey(self) -> None:
        memory = self.memory
        self.columns.survey(memory.rows[memory.latest(max(SURVEY_ROWS // memory.classes, 2))])
        memory.scaled[: memory.used] = self.columns.scale(memory.rows[: memory.used])
        self.next_survey = memory.now + min(memory.now // 3, SURVEY_EVERY)
