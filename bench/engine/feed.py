from typing import NamedTuple

import numpy as np

from bench.data.scenario import Scenario
from bench.learners.losses.base import PADDING, REPLAY, STREAM
from bench.learners.rehearsal import RunMemory
from bench.learners.trainers import Phase


class Steps(NamedTuple):
    ids: np.ndarray  # (steps, rows)
    labels: np.ndarray
    part: np.ndarray
    seen: np.ndarray  # (steps, classes)
    offsets: np.ndarray  # (steps, rows, 2), if images are shifted


class Feed:
    """One run's phase as a lazy sequence of steps. A batch reaches the memory only after its last step."""

    def __init__(
        self, phase: Phase, scenario: Scenario, memory: RunMemory, draws: int, shift: int, rng: np.random.Generator
    ) -> None:
        self.batch_size, self.shift = phase.batch_size, shift
        self.reads_model = memory.reads_model and phase.replay_size > 0
        self._phase, self._scenario, self._memory, self._draws, self._rng = phase, scenario, memory, draws, rng
        size = phase.batch_size
        pieces = [np.append(piece, np.full(-len(piece) % size, -1)) for piece in np.split(phase.ids, phase.breaks)]
        # A last batch of padding serves every step after the end, while longer runs in the stack go on.
        self._batches = np.concatenate([*pieces, np.full(size, -1)]).reshape(-1, size)
        batch_of = (self._batches >= 0).nonzero()[0]
        self._starts = np.searchsorted(batch_of, np.arange(len(self._batches))).tolist()  # batch -> position
        self.checkpoints = ((batch_of[phase.checkpoints - 1] + 1) * phase.steps_per_batch).tolist()
        self._offered = 0
        self._first_batch = np.full(len(scenario.class_names), len(self._batches))
        np.minimum.at(self._first_batch, scenario.labels(phase.ids), batch_of)
        self._first_batch[scenario.labels(scenario.pretraining)] = 0

    def draw(self, first: int, last: int) -> Steps:
        phase, end = self._phase, len(self._batches) - 1
        batches = np.minimum(np.arange(first, last) // phase.steps_per_batch, end)
        stream = self._batches[batches]
        replay = np.full((len(batches), self._draws, phase.replay_size), -1)
        if phase.replay_size:
            for step, batch in enumerate(batches[batches < end].tolist()):
                self.offer_until(batch * phase.steps_per_batch)
                incoming = phase.ids[self._starts[batch] : self._starts[batch + 1]]
                for draw in range(self._draws):
                    drawn = self._memory.replay(phase.replay_size, incoming)
                    replay[step, draw, : len(drawn)] = drawn
        ids = np.concatenate([stream, replay.reshape(len(batches), -1)], axis=1)
        parts = np.repeat(
            [STREAM, *range(REPLAY, REPLAY + self._draws)], [self.batch_size] + [phase.replay_size] * self._draws
        )
        part = np.where(ids < 0, PADDING, parts)
        if (ids < 0).any():
            # Padding repeats the batch's own samples: it has no weight in the loss, but batch norm still sees it.
            columns = np.arange(ids.shape[1]) % np.maximum((stream >= 0).sum(axis=1, keepdims=True), 1)
            ids = np.where(ids < 0, np.take_along_axis(stream.clip(0), columns, axis=1), ids)
        offsets = self._rng.random((*ids.shape, 2 if self.shift else 0)) * (2 * self.shift + 1)
        seen = self._first_batch <= batches[:, None]
        return Steps(ids, self._scenario.labels(ids), part, seen, offsets.astype(np.int64))

    def offer_until(self, step: int) -> None:
        """Offer the memory every batch whose steps all lie before this one."""
        position = self._starts[step // self._phase.steps_per_batch]
        if self._phase.replay_size and position > self._offered:
            self._memory.offer(self._phase.ids[self._offered : position])
            self._offered = position
