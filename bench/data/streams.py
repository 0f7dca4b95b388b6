"""The `stream` group: the order in which samples arrive."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from bench.core.options import Count, Fraction
from bench.data.dataset import Dataset, members

Order = Literal["random", "ascending"]
MOST_TASK_CHECKPOINTS = 20


@dataclass(frozen=True)
class Pool:
    """What a stream draws from."""

    data: Dataset
    ids: np.ndarray
    class_of: np.ndarray  # subclass -> class, after merging
    shares: np.ndarray  # subclass -> share to keep

    def retained(self, rng: np.random.Generator) -> list[np.ndarray]:
        """A shuffled share of each subclass, of one sample at least."""
        groups = members(self.data.subclasses[self.ids], len(self.shares))
        return [
            rng.permutation(self.ids[group])[: max(1, round(share * len(group)))]
            for group, share in zip(groups, self.shares, strict=True)
        ]


@dataclass(frozen=True)
class Stream:
    """The model is evaluated after pre-training and after each segment. It is never told where a segment ends."""

    segments: list[np.ndarray]
    pretraining: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    has_tasks: bool = False  # then no batch spans two segments


def by_class(pool: Pool, rng: np.random.Generator, order: Order, within: Literal["shuffled", "sequential"]) -> Stream:
    return _task_stream(_draw_tasks(pool, rng, 1, order, mix=within == "shuffled"))


def tasks(pool: Pool, rng: np.random.Generator, classes_per_task: Count, order: Order) -> Stream:
    return _task_stream(_draw_tasks(pool, rng, classes_per_task, order))


def blurry(pool: Pool, rng: np.random.Generator, classes_per_task: Count, order: Order, blur: Fraction) -> Stream:
    """Tasks of which each gives up `blur` of its samples; these are shuffled and dealt back to all tasks."""
    sharp = _draw_tasks(pool, rng, classes_per_task, order)
    given = [round(blur * len(task)) for task in sharp]
    common = rng.permutation(np.concatenate([task[:count] for task, count in zip(sharp, given, strict=True)]))
    dealt = zip(np.split(common, np.cumsum(given)[:-1]), sharp, strict=True)
    return _task_stream([rng.permutation(np.concatenate([new, task[len(new) :]])) for new, task in dealt])


def _draw_tasks(pool: Pool, rng: np.random.Generator, size: int, order: Order, mix: bool = True) -> list[np.ndarray]:
    """Groups of `size` classes. Inside a group the subclasses are mixed, or follow each other."""
    retained, classes = pool.retained(rng), np.unique(pool.class_of)
    if order == "random":
        classes = rng.permutation(classes)
    groups = [np.isin(pool.class_of, classes[first : first + size]) for first in range(0, len(classes), size)]
    in_turn = [np.concatenate([retained[i] for i in rng.permutation(np.flatnonzero(group))]) for group in groups]
    return [rng.permutation(task) for task in in_turn] if mix else in_turn


def _task_stream(tasks: list[np.ndarray]) -> Stream:
    groups = evenly(np.arange(len(tasks)), MOST_TASK_CHECKPOINTS)
    return Stream([np.concatenate([tasks[task] for task in group]) for group in groups], has_tasks=True)


def shuffled(pool: Pool, rng: np.random.Generator, checkpoints: Count) -> Stream:
    return Stream(evenly(rng.permutation(np.concatenate(pool.retained(rng))), checkpoints))


def file_order(pool: Pool, rng: np.random.Generator, checkpoints: Count) -> Stream:
    return Stream(evenly(np.sort(np.concatenate(pool.retained(rng))), checkpoints))


def evenly(ids: np.ndarray, parts: int) -> list[np.ndarray]:
    return np.array_split(ids, min(parts, len(ids)))
