"""The memory, the experts and the mixer, put together. Classes are numbered in their order of arrival."""

import numpy as np

from bench.online.grove.columns import Columns
from bench.online.grove.expert import Expert, RawAndScaled
from bench.online.grove.memory import Memory
from bench.online.grove.mixer import Mixer
from bench.online.part import Part

SURVEY_ROWS = 512
SURVEY_EVERY = 1_000  # rows; in a young stream, whenever it has grown by a third


class Ensemble(Part):
    def __init__(self, is_category: np.ndarray, experts: list[Expert]) -> None:
        self.columns = Columns(is_category)
        self.memory = Memory(len(is_category))
        self.experts = experts
        self.mixer = Mixer([weight for expert in experts for weight in expert.prior])
        self.next_survey = 0
        self.only_newest = True  # no older class has come since the newest arrived

    def probabilities(self, rows: np.ndarray, balanced: bool) -> np.ndarray:
        return self.mixer.mix(self._votes(RawAndScaled(rows, self.columns.scale(rows))), balanced)

    def learn(self, rows: np.ndarray, labels: np.ndarray) -> None:
        """One small batch."""
        memory, columns = self.memory, self.columns
        batch = RawAndScaled(rows, columns.scale(rows))
        self._weigh(batch, labels)
        new_classes = max(max(labels.tolist()) + 1 - memory.classes, 0)
        if new_classes:
            memory.add_classes(new_classes)
            self.mixer.add_classes(new_classes)
            self.only_newest = True
        self.mixer.count(labels)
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

    def _weigh(self, batch: RawAndScaled, labels: np.ndarray) -> None:
        """The mixer learns from votes cast before the experts see the labels.

        Rows sorted by class would teach it only to favour the newest class, so it waits until classes mingle.
        """
        if self.only_newest:
            self.only_newest = bool(labels.min() >= self.memory.classes - 1)
        if not self.only_newest:
            self.mixer.learn(self._votes(batch), labels)

    def _votes(self, batch: RawAndScaled) -> np.ndarray:
        votes = np.zeros((len(self.mixer.prior), len(batch.raw), self.memory.classes), np.float32)
        first = 0
        for expert in self.experts:
            end = first + len(expert.prior)
            expert.vote(batch, votes[first:end])
            first = end
        return votes

    def _survey(self) -> None:
        memory = self.memory
        self.columns.survey(memory.rows[memory.latest(max(SURVEY_ROWS // memory.classes, 2))])
        memory.scaled[: memory.used] = self.columns.scale(memory.rows[: memory.used])
        self.next_survey = memory.now + min(memory.now // 3, SURVEY_EVERY)
