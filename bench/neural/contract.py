"""The contract that every learner keeps, built-in or not."""

import itertools
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from bench.core.seeds import generator
from bench.neural.base import Learner
from bench.neural.devices import repeatable
from bench.neural.estimator import scores_of
from bench.neural.samples import Samples
from bench.neural.task import SMALL_GROUPS, Parts, Task, seed_globals

SHAPE, CLASSES = (1, 6, 6), 4
Batches = list[list[int]]
# Each stream is a list of tasks, and a task is a list of batches of labels.
MIXED = "mixed classes"
STREAMS: dict[str, list[Batches]] = {
    MIXED: [[[0, 1, 2, 3] * 2 + [step % 4] * 2 for step in range(60)]],
    "one class after another": [[[label] * 10] * 3 for label in (2, 0, 3, 1)],
    "short batches and a class of one sample": [[[0] * 10, [0, 1], [1] * 3], [[3], [1] * 10]],
}


def check_learner(make_learner: Callable[[Task], Learner]) -> None:
    """Raise AssertionError, with the reason, unless the learner keeps the contract of docs/own-learner.md.

    >>> check_learner(lambda task: bench.StreamingLDA(task, shrinkage=0.1))
    """
    for name, tasks in STREAMS.items():
        try:
            with repeatable():
                _check_stream(make_learner, tasks, must_learn=name == MIXED)
        except Exception as error:
            raise AssertionError(f"On a stream with {name}: {type(error).__name__}: {error}") from error


def _check_stream(make_learner: Callable[[Task], Learner], tasks: list[Batches], must_learn: bool) -> None:
    x, y = _samples([*range(CLASSES)] * 10, generator(0, "questions"))
    first, second, questioned = (_trained(make_learner, tasks, x if asked else None) for asked in (False, False, True))
    scores = _scores(first, x)
    if not np.array_equal(_scores(second, x), scores):
        raise AssertionError("the same seed gave other scores. Draw from task.rng, and keep state in the instance.")
    if not np.allclose(_scores(questioned, x), scores, atol=1e-4):
        raise AssertionError("predicting along the way changed what it learned. Leave the state alone in predict.")
    alone = np.concatenate([_scores(first, part) for part in (x[:1], x[1:3])])
    if not np.allclose(alone, scores[:3], rtol=1e-3, atol=1e-3 * np.abs(scores[np.isfinite(scores)]).max(initial=1)):
        raise AssertionError("a row's scores depend on the other rows. Predict in evaluation mode, row by row.")
    if must_learn and (accuracy := np.mean(scores.argmax(axis=1) == y.numpy())) < 0.5:
        raise AssertionError(f"it gets {accuracy:.0%} of four distinct classes right. Check that it learns.")


def _trained(make_learner: Callable[[Task], Learner], tasks: list[Batches], questions: Tensor | None) -> Learner:
    seed_globals(0, "learner")
    device, rng = torch.device("cpu"), generator(0, "stream")
    learner = make_learner(
        Task(SHAPE, CLASSES, device, generator(0, "learner"), Parts(SMALL_GROUPS, Samples.none(SHAPE, device), 0))
    )
    if not isinstance(learner, Learner) or not hasattr(learner, "task"):
        raise AssertionError("it is no learner. Derive it from bench.Learner, and call super().__init__(task).")
    for task in tasks:
        batches = [_samples(labels, rng) for labels in task]
        for number, (x, y) in enumerate(batches):
            if questions is not None and number < 3:  # also before the first batch, as under a label delay
                with torch.random.fork_rng(devices=[]):
                    _scores(learner, questions, before_any=task is tasks[0] and not number)
            learner.learn(x.clone(), y.clone())
        if learner.needs_task_ends:
            learner.end_task(*map(torch.cat, zip(*batches, strict=True)))
    return learner


def _scores(learner: Learner, x: Tensor, before_any: bool = False) -> np.ndarray:
    with learner._evaluating():
        scores = scores_of(learner, x.clone())
    if not scores.max() < np.inf:
        when = "before the first batch" if before_any else "along the stream"
        raise AssertionError(
            f"a score is NaN or +inf {when}. Give a class that has not arrived a finite score, or -inf."
        )
    return scores.astype(np.float64)


def _samples(labels: list[int], rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Noisy images for these labels, in which each class lights one corner."""
    images = 0.2 * rng.random((len(labels), *SHAPE), dtype=np.float32)
    corners = list(itertools.product([slice(0, 3), slice(3, 6)], repeat=2))
    for image, label in zip(images, labels, strict=True):
        image[0][corners[label]] += 0.8
    return torch.from_numpy(images), torch.tensor(labels)
