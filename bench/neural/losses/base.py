import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bench.core.errors import InputError

PADDING, STREAM, REPLAY = -1, 0, 1
Gradient = Callable[[int, Tensor], Tensor]


@dataclass(frozen=True)
class Batch:
    """One step of every run in a stack. A block of steps has one more axis in front.

    >>> ids, labels, part = torch.tensor([[[7, 8]], [[0, 1]], [[STREAM, REPLAY]]])
    >>> batch = Batch(ids, labels, part, seen=torch.tensor([[True, True]]), stream_rows=1)
    >>> batch.counts(batch.replay).tolist()
    [[0, 1]]
    """

    ids: Tensor  # (runs, rows)
    labels: Tensor  # (runs, rows)
    part: Tensor  # (runs, rows): PADDING, STREAM, or the number of the replay draw
    seen: Tensor  # (runs, classes): whether the class has arrived, this batch included
    stream_rows: int  # the stream's rows come first

    def __getitem__(self, step: int) -> "Batch":
        return Batch(self.ids[step], self.labels[step], self.part[step], self.seen[step], self.stream_rows)

    @property
    def stream(self) -> Tensor:
        return self.part == STREAM

    @property
    def replay(self) -> Tensor:
        return self.part >= REPLAY

    @property
    def real(self) -> Tensor:
        return self.part != PADDING

    def one_hot(self) -> Tensor:
        return self.labels[..., None] == torch.arange(self.seen.shape[-1], device=self.labels.device)

    def counts(self, rows: Tensor) -> Tensor:
        """How often each class occurs among the given rows: (runs, classes)."""
        return (self.one_hot() & rows[..., None]).sum(dim=-2)

    def mean_weights(self, rows: Tensor) -> Tensor:
        """Weights that average over the given rows of each run, or zeros where there are none."""
        return rows / rows.sum(dim=-1, keepdim=True).clamp(min=1)

    def cross_entropy(self, logits: Tensor) -> Tensor:
        """The cross-entropy of each row."""
        return -logits.log_softmax(dim=-1).gather(-1, self.labels[..., None])[..., 0]


class Loss:
    """Called once per step with logits (runs, rows, classes). Returns one loss per run.

    >>> class StreamOnly(bench.Loss):
    ...     def __call__(self, logits, batch):
    ...         return (batch.mean_weights(batch.stream) * batch.cross_entropy(logits)).sum(dim=-1)
    >>> ids, labels, part = torch.tensor([[[7, 8]], [[0, 1]], [[STREAM, REPLAY]]])
    >>> StreamOnly()(torch.zeros(1, 2, 2), Batch(ids, labels, part, torch.tensor([[True, True]]), 1))
    tensor([0.6931])
    """

    replay_draws = 1

    def __call__(self, logits: Tensor, batch: Batch) -> Tensor:
        raise NotImplementedError

    def gradients(self, block: Batch) -> Gradient:
        """For each step of a block in turn, the gradient with respect to the logits."""

        def gradient(step: int, logits: Tensor) -> Tensor:
            logits = logits.detach().requires_grad_()
            value = self(logits, block[step])
            self._check(value, logits)
            return torch.autograd.grad(value.sum(), logits)[0]

        return gradient

    def check_replay(self, replays: bool) -> None:
        """Raise InputError if it cannot work with, or without, replayed samples."""

    def notes_per_sample(self, classes: int) -> int:
        """How many numbers it keeps for each sample."""
        return 0

    def make_room(self, samples: int, like: Tensor) -> None:
        """Allocate notes for this many samples. `like` is a row of logits."""

    def note_pretraining(self, ids: np.ndarray, logits_of: Callable[[np.ndarray], Tensor]) -> None:
        """Take notes on the pre-training samples. `logits_of` asks the pre-trained model."""

    def state_to_save(self, stored_ids: np.ndarray) -> dict[str, Any]:
        """The loss's state. Ids do not outlast a save, so notes are saved in the order of the memory's samples."""
        return dict(vars(self))

    def restore_state(self, state: dict[str, Any], stored_ids: np.ndarray) -> None:
        vars(self).update(state)

    def take_over(self, losses: list["Loss"]) -> None:
        """Become the loss of a whole stack, taking over the state of its runs' own losses."""

    def of_one_run(self, run: int, runs: int) -> "Loss":
        """A copy of a stack's loss, with the state of one of its runs."""
        alone = copy.copy(self)
        for name, value in vars(self).items():
            if runs > 1 and isinstance(value, Tensor) and value.shape[:1] == (runs,):
                vars(alone)[name] = value[run : run + 1]
        return alone

    def _check(self, value: object, logits: Tensor) -> None:
        """Refuse a loss with parameters of its own. Only the logits' gradient is used, so they would stay untrained."""
        name, found = type(self).__name__, leaves(value) if isinstance(value, Tensor) else []
        if not any(leaf is logits for leaf in found):
            raise InputError(f"{name} does not depend on the logits. Compute it from them, without detaching.")
        if len(found) > 1:
            raise InputError(
                f"{name} has a parameter or a term on the weights, which a Loss cannot train. "
                "Write it as the `loss` of a bench.GradientLearner."
            )


def leaves(value: Tensor) -> list[Tensor]:
    """The tensors that a backward pass from this value would give a gradient."""
    visited, waiting = set(), [value.grad_fn]
    while waiting:
        if (node := waiting.pop()) is not None and node not in visited:
            visited.add(node)
            waiting += [parent for parent, _ in node.next_functions]
    return [node.variable for node in visited if hasattr(node, "variable")]


class CrossEntropy(Loss):
    """The mean over the joined batch. Subclasses weight the rows or offset the logits, and keep the fast gradient.

    >>> ids, labels, part = torch.tensor([[[7, 8]], [[0, 1]], [[0, 1]]])  # a row of the stream, and a replayed one
    >>> batch = bench.Batch(ids, labels, part, seen=torch.tensor([[True, True]]), stream_rows=1)
    >>> bench.CrossEntropy()(torch.zeros(1, 2, 2), batch)
    tensor([0.6931])
    """

    def weights(self, block: Batch) -> Tensor:
        return block.mean_weights(block.real)

    def offsets(self, block: Batch) -> Tensor | None:
        """What to add to the logits, as (steps, runs, classes)."""
        return None

    def __call__(self, logits: Tensor, batch: Batch) -> Tensor:
        block = Batch(batch.ids[None], batch.labels[None], batch.part[None], batch.seen[None], batch.stream_rows)
        if (offsets := self.offsets(block)) is not None:
            logits = logits + offsets[0, :, None]
        return (self.weights(block)[0] * batch.cross_entropy(logits)).sum(dim=-1)

    def gradients(self, block: Batch) -> Gradient:
        if type(self).__call__ is not CrossEntropy.__call__:  # the formula below would not be its gradient
            return super().gradients(block)
        weights, offsets = self.weights(block)[..., None], self.offsets(block)
        scales, targets = weights.unbind(), (block.one_hot() * -weights).unbind()

        def gradient(step: int, logits: Tensor) -> Tensor:
            if offsets is not None:
                logits = logits + offsets[step, :, None]
            return targets[step].addcmul(logits.softmax(dim=-1), scales[step])

        return gradient
