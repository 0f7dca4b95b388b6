import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bench.core.errors import Diverged, InputError
from bench.core.recipe import is_built_in
from bench.core.sizes import footprint
from bench.neural.marker import TorchLearner
from bench.neural.rehearsal import Rehearsal
from bench.neural.task import Task

NOT_COUNTED = (Task, torch.optim.Optimizer)


class Learner(TorchLearner):
    """Anything that learns from a stream. docs/own-learner.md is the guide.

    >>> class Commonest(bench.Learner):
    ...     counts = 0
    ...
    ...     def learn(self, x, y):
    ...         self.counts = self.counts + y.bincount(minlength=self.task.classes)
    ...
    ...     def predict(self, x):
    ...         return torch.zeros(len(x), self.task.classes) + self.counts
    >>> learner = Commonest(bench.Task(shape=(2,), classes=3))
    >>> learner.learn(torch.rand(3, 2), torch.tensor([2, 0, 2]))
    >>> learner.predict(torch.rand(1, 2)).argmax().item()
    2
    """

    uses: Sequence[str] = ()  # the config groups that it reads; the others are no part of its runs
    needs_task_ends = False  # if so, `end_task` is called, and tables say so

    def __init__(self, task: Task) -> None:
        self.task = task
        if "memory" in self.uses:
            self.memory = task._parts.new_memory()

    def learn(self, x: Tensor, y: Tensor) -> None:
        """Learn from one batch of the stream."""
        raise NotImplementedError

    def predict(self, x: Tensor) -> Tensor:
        """Scores (rows, classes). The highest wins, and -inf rules a class out."""
        raise NotImplementedError

    def pretrain(self, x: Tensor, y: Tensor) -> None:
        """Learn from all data that comes before the stream, shuffled. Only stream=drift has any."""
        size = self.task._parts.new_trainer().batch_size
        for batch in zip(x.split(size), y.split(size), strict=True):
            self.learn(*batch)

    def end_task(self, x: Tensor, y: Tensor) -> None:
        """A task has ended, and these were its samples. Pre-training counts as a task."""

    def features(self, x: Tensor) -> Tensor:
        """The latent space, (rows, width)."""
        raise InputError(f"{type(self).__name__} has no latent space. Give it features(x), or use latent=none.")

    def nbytes(self) -> int:
        """The size of all that the learner keeps."""
        return footprint(self._state(), ignored=NOT_COUNTED) + (self.memory.nbytes() if "memory" in self.uses else 0)

    # What follows is the suite's own business with a learner.

    def _rehearsal(self) -> Rehearsal | None:
        return self.memory if "memory" in self.uses else None

    def _pretrains_plainly(self, shows_features: bool) -> bool:
        """Whether pre-training the `model` group's network is all that this learner's own would do."""
        return False

    def _counting(self, rows: int) -> contextlib.AbstractContextManager[None]:
        """Count the FLOPs of learning a batch. Those of a built-in learner depend on its rows alone."""
        parts = self.task._parts
        return parts.meter.counting(("batch", rows) if parts.meter.is_on and is_built_in(parts.groups) else None)

    def _weight_bytes(self) -> int:
        """The size of the model, which `nbytes` leaves out."""
        return 0

    def _warm_up(self) -> None:
        """Import and compile what its first step would."""
        self.task._parts.meter.warm_up()

    def _start_stream(self, pretraining: np.ndarray, rng: np.random.Generator) -> None:
        """Called between any pre-training and the first batch."""

    def _divergence(self) -> Diverged:
        return Diverged("its scores are NaN or +inf. Give a class that has not arrived a finite score, or -inf.")

    def _progress(self) -> dict[str, Any]:
        """What it needs to go on learning, beyond `_state`."""
        memory = self._rehearsal()
        return {"rng": self.task.rng, "memory": None if memory is None else memory.progress()}

    def _resume(self, progress: dict[str, Any]) -> None:
        """Take over the rest of a saved `_progress`. Its generators and dicts have been filled in place."""
        if (memory := self._rehearsal()) is not None:
            memory.resume(progress["memory"])

    def _state(self) -> dict[str, Any]:
        given = ("task", "memory") if "memory" in self.uses else ("task",)
        return {name: value for name, value in vars(self).items() if name not in given}

    def _evaluating(self) -> contextlib.AbstractContextManager[Any]:
        """The context in which the suite calls `predict` and `features`."""
        return torch.no_grad()
