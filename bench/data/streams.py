"""The `stream` group: the order in which samples arrive."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from bench.core.errors import InputError
from bench.core.options import Count, Fraction
from bench.data.dataset import Dataset, members
from bench.data.domains import Change, Domains
from bench.data.imbalance import Flip, class_index

Order = Literal["random", "ascending"] | list[int | float | str]  # or every class, by name
TaskSizes = Count | Annotated[list[Count], Field(min_length=1)]  # one for all tasks, or one for each
MOST_TASK_CHECKPOINTS = 20


@dataclass(frozen=True)
class Candidates:
    """What a stream draws from. A user's stream gets it as its first argument.

    >>> from bench.data.public import digits
    >>> candidates = Candidates(digits(), np.arange(100), np.arange(10), np.full(10, 0.01), list("0123456789"))
    >>> [len(ids) for ids in candidates.retained(np.random.default_rng(0))]
    [1, 1, 1, 1, 1, 1, 1, 1, 1, 1]
    """

    data: Dataset
    ids: np.ndarray
    class_of: np.ndarray  # subclass -> class, after merging
    shares: np.ndarray  # subclass -> share to keep
    class_names: list[str]  # after merging

    def retained(self, rng: np.random.Generator) -> list[np.ndarray]:
        """A shuffled share of each subclass, of one sample at least."""
        groups = members(self.data.subclasses[self.ids], len(self.shares))
        return [
            rng.permutation(self.ids[group])[: max(1, round(share * len(group)))]
            for group, share in zip(groups, self.shares, strict=True)
        ]


@dataclass(frozen=True)
class Stream:
    """Sample ids in segments. A learner is evaluated after each, and no batch spans two tasks.

    >>> bench.Stream.of_tasks([np.array([4, 2]), np.array([7])]).task_ends.tolist()
    [2, 3]
    """

    segments: list[np.ndarray]
    pretraining: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    task_ends: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    keeps_order: bool = False
    domains: Domains | None = None

    @staticmethod
    def of_tasks(tasks: list[np.ndarray]) -> "Stream":
        """A stream from the ids of each task. If there are very many, several share a checkpoint."""
        tasks = [task for task in tasks if len(task)]  # a class may occur in the test set only
        groups = evenly(np.arange(len(tasks)), MOST_TASK_CHECKPOINTS)
        segments = [np.concatenate([tasks[task] for task in group]) for group in groups]
        return Stream(segments, task_ends=np.cumsum([len(task) for task in tasks]))

    def flipped(self, flip: Flip, labels: np.ndarray, rng: np.random.Generator) -> "Stream":
        """The stream, thinned by an imbalance that reverses. `labels` are by id."""
        if len(self.task_ends):
            raise InputError("imbalance=flip needs a stream that mixes its classes. Use stream=file_order or shuffled.")
        ids = np.concatenate(self.segments)
        return replace(self, segments=evenly(ids[flip.kept(labels[ids], rng)], len(self.segments)))


def by_class(
    candidates: Candidates, rng: np.random.Generator, order: Order, within: Literal["shuffled", "sequential"]
) -> Stream:
    return Stream.of_tasks(_draw_tasks(candidates, rng, 1, order, mix=within == "shuffled"))


def tasks(candidates: Candidates, rng: np.random.Generator, classes_per_task: TaskSizes, order: Order) -> Stream:
    return Stream.of_tasks(_draw_tasks(candidates, rng, classes_per_task, order))


def blurry(
    candidates: Candidates, rng: np.random.Generator, classes_per_task: TaskSizes, order: Order, blur: Fraction
) -> Stream:
    """Tasks of which each gives up `blur` of its samples; these are shuffled and dealt back to all tasks."""
    sharp = _draw_tasks(candidates, rng, classes_per_task, order)
    given = [round(blur * len(task)) for task in sharp]
    common = rng.permutation(np.concatenate([task[:count] for task, count in zip(sharp, given, strict=True)]))
    dealt = zip(np.split(common, np.cumsum(given)[:-1]), sharp, strict=True)
    return Stream.of_tasks([rng.permutation(np.concatenate([new, task[len(new) :]])) for new, task in dealt])


def si_blurry(
    candidates: Candidates, rng: np.random.Generator, tasks: Count, disjoint: Fraction, blur: Fraction
) -> Stream:
    """Stochastic incremental blurry tasks (Moon et al., 2023), whose numbers of classes and samples are random.

    A disjoint class stays in its task. Of the other classes' samples, the share `blur` is dealt out to all tasks.
    """
    ids, classes = np.concatenate(candidates.retained(rng)), rng.permutation(np.unique(candidates.class_of))
    labels, task_of = candidates.class_of[candidates.data.subclasses[ids]], np.zeros(classes.max() + 1, dtype=int)
    disjoint_classes, blurry_classes = np.split(classes, [round(disjoint * len(classes))])
    for group in (disjoint_classes, blurry_classes):
        task_of[group] = _random_tasks(len(group), tasks, rng)
    places, movable = task_of[labels], rng.permutation(np.flatnonzero(np.isin(labels, blurry_classes)))
    moved = movable[: round(blur * len(movable))]
    places[moved] = _random_tasks(len(moved), tasks, rng)
    return Stream.of_tasks([rng.permutation(ids[places == task]) for task in range(tasks)])


def _random_tasks(count: int, tasks: int, rng: np.random.Generator) -> np.ndarray:
    """The task of each of `count` items in a row, which is cut at random places."""
    return np.searchsorted(np.sort(rng.integers(max(count, 1), size=tasks - 1)), np.arange(count), side="right")


def domains(candidates: Candidates, rng: np.random.Generator, tasks: Count, change: Change) -> Stream:
    """Every task has all classes, seen through its own change of the pixels. The domains come in random order."""
    domains = Domains(tasks, change)
    ids = np.concatenate(candidates.retained(rng))
    of_ids = domains.of_samples(candidates.data)[ids]
    stream = Stream.of_tasks([rng.permutation(ids[of_ids == domain]) for domain in rng.permutation(tasks)])
    return replace(stream, domains=domains)


def _draw_tasks(
    candidates: Candidates, rng: np.random.Generator, sizes: int | list[int], order: Order, mix: bool = True
) -> list[np.ndarray]:
    """Groups of classes, of those sizes. Inside a group the subclasses are mixed, or follow each other."""
    retained, classes = candidates.retained(rng), np.unique(candidates.class_of)
    if order == "random":
        classes = rng.permutation(classes)
    elif isinstance(order, list):
        classes = _named_order(order, candidates)
    if isinstance(sizes, list) and sum(sizes) != len(classes):
        raise InputError(f"stream.classes_per_task adds up to {sum(sizes)}. Make it the {len(classes)} classes.")
    starts = np.cumsum(sizes)[:-1] if isinstance(sizes, list) else np.arange(sizes, len(classes), sizes)
    groups = [np.isin(candidates.class_of, task) for task in np.split(classes, starts)]
    in_turn = [np.concatenate([retained[i] for i in rng.permutation(np.flatnonzero(group))]) for group in groups]
    return [rng.permutation(task) for task in in_turn] if mix else in_turn


def _named_order(order: list[int | float | str], candidates: Candidates) -> np.ndarray:
    if len(candidates.class_names) != len(candidates.data.class_names):
        raise InputError("stream.order names classes, but merged classes differ between seeds. Use diversity=none.")
    classes = [class_index(candidates.class_names, name, "stream.order") for name in order]
    if wrong := [name for index, name in enumerate(candidates.class_names) if classes.count(index) != 1]:
        raise InputError(f"stream.order leaves out or repeats class {wrong[0]}. List every class once.")
    return np.array(classes)


def shuffled(candidates: Candidates, rng: np.random.Generator, checkpoints: Count) -> Stream:
    return Stream(evenly(rng.permutation(np.concatenate(candidates.retained(rng))), checkpoints))


def file_order(candidates: Candidates, rng: np.random.Generator, checkpoints: Count) -> Stream:
    return Stream(evenly(np.sort(np.concatenate(candidates.retained(rng))), checkpoints), keeps_order=True)


def evenly(ids: np.ndarray, parts: int) -> list[np.ndarray]:
    return np.array_split(ids, min(parts, len(ids)))
