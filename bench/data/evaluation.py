"""The `evaluation` group: on which samples, and when, a learner is scored."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from bench.core.errors import InputError
from bench.core.options import Count, Natural
from bench.data.events import Checkpoint, Predict, Schedule, Serve, TaskEnd, cut, task_ends

WINDOWS = 40


@dataclass(frozen=True)
class Holdout:
    """Scores on held-out samples: at the stream's checkpoints, or after `every` samples and each task."""

    every: Count | None = None

    def checkpoints(self, own: np.ndarray, end_tasks: bool) -> np.ndarray:
        """Where to evaluate. The ends of tasks always stay, since forgetting is measured from a class's peak."""
        if not self.every:
            return own
        regular = cut(own[-1], self.every)[1:]
        return np.union1d(regular, own) if end_tasks else regular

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
    """Test-then-train: predict a batch of rows, then learn the rows whose labels have arrived meanwhile."""

    delay: Natural | str = 0
    every: Count | None = None
    unscored: Annotated[float, Field(ge=0, lt=1)] = 0.05

    def first_scored(self, length: int) -> int:
        """The first row that is scored. Earlier ones are only learned from."""
        return max(int(self.unscored * length), 1)

    def checkpoints(self, own: np.ndarray, end_tasks: bool) -> np.ndarray:
        first = self.first_scored(int(own[-1]))
        scored = int(own[-1]) - first
        return first + cut(scored, self.every or -(-scored // WINDOWS))[1:]

    def schedule(
        self,
        stream: np.ndarray,
        checkpoints: np.ndarray,
        batch_size: int,
        arrivals: np.ndarray,
        tasks: np.ndarray,
        is_asked: np.ndarray,
    ) -> Schedule:
        """For each row, `arrivals` has how many rows have passed when its label is known, and `is_asked` whether it is
        predicted."""
        order = np.argsort(arrivals, kind="stable")
        shown = cut(len(stream), batch_size)
        known = np.searchsorted(arrivals[order], shown, side="right")  # the labels that have come before each batch
        if not known[max(len(known) - 2, 1)]:
            raise InputError(
                f"evaluation.delay={self.delay}: no label of the {len(stream):,} rows would arrive. Lower it."
            )
        bounds = cut(known[-1], batch_size, np.unique(known))
        after = np.searchsorted(bounds, known).tolist()
        predictions = [Predict(*batch) for batch in _batches(stream, is_asked, shown, after)]
        unscored = [Serve(*batch) for batch in _batches(stream, ~is_asked, shown, after)]
        pauses = [
            Checkpoint(after[batch], int(shown[batch])) for batch in np.unique(np.searchsorted(shown, checkpoints))
        ]
        return Schedule(
            stream[order], bounds, pauses, _learned_tasks(stream, order, tasks, bounds), predictions, unscored
        )


def _batches(
    stream: np.ndarray, chosen: np.ndarray, shown: np.ndarray, after: list[int]
) -> Iterator[tuple[int, np.ndarray, int]]:
    ids, ends = stream[chosen], np.append(0, chosen.cumsum())[shown].tolist()
    for batches, (start, end), position in zip(after, itertools.pairwise(ends), shown[1:].tolist(), strict=False):
        if end > start:
            yield batches, ids[start:end], position


def _learned_tasks(stream: np.ndarray, order: np.ndarray, ends: np.ndarray, bounds: np.ndarray) -> list[TaskEnd]:
    """A task ends with the last of its labels that is learned, and has only those rows."""
    learned = order[: bounds[-1]]
    told = []
    for start, end in zip([0, *ends], ends, strict=False):
        places = np.flatnonzero((learned >= start) & (learned < end))
        if len(places) and (end - 1 in learned or learned.max() >= end):
            told.append(TaskEnd(int(np.searchsorted(bounds, places[-1] + 1)), stream[learned[places]]))
    return sorted(told, key=lambda task: task.after)
