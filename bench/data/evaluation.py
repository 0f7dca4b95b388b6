"""The `evaluation` group: on which samples, and when, a learner is scored."""

from dataclasses import dataclass

import numpy as np

from bench.core.errors import InputError
from bench.core.options import Count, Natural
from bench.data.events import Checkpoint, Predict, Schedule, cut, task_ends

UNSCORED_SHARE = 0.05
WINDOWS = 40


@dataclass(frozen=True)
class Holdout:
    """On held-out samples, at the stream's own checkpoints or else after `every` samples."""

    every: Count | None = None

    def checkpoints(self, own: np.ndarray) -> np.ndarray:
        return cut(own[-1], self.every)[1:] if self.every else own

    def schedule(
        self, stream: np.ndarray, checkpoints: np.ndarray, batch_size: int, breaks: np.ndarray, tasks: np.ndarray
    ) -> Schedule:
        """`tasks` are the ends of tasks that the learner is told of."""
        bounds = cut(len(stream), batch_size, [*breaks, *tasks])
        reached = np.searchsorted(bounds, checkpoints)  # a checkpoint inside a batch waits for its end
        pauses = [
            Checkpoint(int(after), int(bounds[after])) for after in (np.unique(reached) if self.every else reached)
        ]
        return Schedule(stream, bounds, pauses, task_ends(stream, tasks, bounds))


@dataclass(frozen=True)
class Prequential:
    """Test-then-train: predict rows i to i + b, then learn rows i − delay to i − delay + b."""

    delay: Natural = 0
    every: Count | None = None

    def checkpoints(self, own: np.ndarray) -> np.ndarray:
        length = int(own[-1])
        if self.delay >= length or length < 2:
            raise InputError(f"evaluation.delay={self.delay}: no label of the {length:,} rows would arrive. Lower it.")
        scored = length - unscored(length)
        return unscored(length) + cut(scored, self.every or -(-scored // WINDOWS))[1:]

    def schedule(
        self, stream: np.ndarray, checkpoints: np.ndarray, batch_size: int, breaks: np.ndarray, tasks: np.ndarray
    ) -> Schedule:
        shown = cut(len(stream), batch_size)
        known = np.maximum(shown - self.delay, 0)  # the labels that have arrived when each batch is shown
        bounds = np.unique(known)
        after, first = np.searchsorted(bounds, known).tolist(), unscored(len(stream))
        predictions = [
            Predict(after[batch], stream[max(start, first) : end])
            for batch, (start, end) in enumerate(zip(shown.tolist(), shown[1:].tolist(), strict=False))
            if end > first
        ]
        pauses = [
            Checkpoint(after[batch], int(shown[batch])) for batch in np.unique(np.searchsorted(shown, checkpoints))
        ]
        return Schedule(stream, bounds, pauses, task_ends(stream, tasks, bounds), predictions)


def unscored(length: int) -> int:
    """The first rows are learned from but not scored, and only they fit the scaling."""
    return max(int(UNSCORED_SHARE * length), 1)
