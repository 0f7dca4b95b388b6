"""A schedule says which batches a learner is given, and where it pauses to predict or to be evaluated."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Predict(NamedTuple):
    """Score these samples, whose labels have not arrived."""

    after: int  # batches learned so far
    ids: np.ndarray
    position: int  # how much of the stream has passed with their batch


class Serve(NamedTuple):
    """These samples pass too, and are not scored."""

    after: int
    ids: np.ndarray
    position: int


class TaskEnd(NamedTuple):
    after: int
    ids: np.ndarray


class Checkpoint(NamedTuple):
    after: int
    position: int  # how much of the stream has passed


Event = Predict | Serve | TaskEnd | Checkpoint


@dataclass(frozen=True)
class Schedule:
    ids: np.ndarray  # in the order in which they are learned
    bounds: np.ndarray  # batch b is ids[bounds[b] : bounds[b + 1]]
    checkpoints: list[Checkpoint]  # the last ends the run
    task_ends: Sequence[TaskEnd] = ()
    predictions: Sequence[Predict] = ()
    unscored: Sequence[Serve] = ()

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def batch(self, number: int) -> np.ndarray:
        return self.ids[self.bounds[number] : self.bounds[number + 1]]

    def rows_before(self, batch: int) -> int:
        return int(self.bounds[min(batch, len(self))])

    def events(self) -> Iterator[Event]:
        """All events in order. At one pause, a task ends before the learner is asked anything."""
        kinds: list[Iterable[Event]] = [self.task_ends, self._passing(), self.checkpoints]
        return heapq.merge(*kinds, key=lambda event: event.after)

    def most_waiting(self) -> int:
        """The most rows that have passed, and whose labels have not been learned."""
        return max((event.position - self.rows_before(event.after) for event in self._passing()), default=0)

    def _passing(self) -> Iterator[Predict | Serve]:
        kinds: list[Sequence[Predict | Serve]] = [self.unscored, self.predictions]
        return iter(heapq.merge(*kinds, key=lambda event: event.position))


def cut(length: int, batch_size: int, breaks: Sequence[int] | np.ndarray = ()) -> np.ndarray:
    """The bounds of batches, none of which spans a break."""
    starts = sorted({0, *breaks} - {length})
    pieces = [np.arange(start, end, batch_size) for start, end in zip(starts, [*starts[1:], length], strict=True)]
    return np.concatenate([*pieces, [length]])


def epochs(ids: np.ndarray, count: int, batch_size: int, rng: np.random.Generator, position: int) -> Schedule:
    """Shuffled passes, with one checkpoint at their end."""
    order = np.concatenate([rng.permutation(ids) for _ in range(count)])
    bounds = cut(len(order), batch_size)
    return Schedule(order, bounds, [Checkpoint(len(bounds) - 1, position)])


def task_ends(stream: np.ndarray, ends: np.ndarray, bounds: np.ndarray) -> list[TaskEnd]:
    """The events at which tasks end: each once the task's last label has been learned."""
    tasks = zip(np.searchsorted(bounds, ends).tolist(), np.split(stream, ends), strict=False)
    return [TaskEnd(after, ids) for after, ids in tasks if after < len(bounds) and len(ids)]
