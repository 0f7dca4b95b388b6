"""The one loop. Pre-training, replay, a single pass and the offline bounds differ only in their feeds."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import torch

from bench.engine.stacked import Learner
from bench.learners.averaging import AveragedWeights
from bench.learners.inputs import Inputs
from bench.learners.losses.base import Batch, Loss

LOOKAHEAD = 128  # steps drawn, and sent to the device, at once


class Feed(Protocol):
    checkpoints: list[int]  # in steps; the last is the run's end
    reads_model: bool
    batch_size: int
    shift: int

    def draw(self, first: int, last: int) -> NamedTuple:
        """Arrays of ids, labels, part, seen and offsets for these steps."""


def train(
    learner: Learner, loss: Loss, feeds: Sequence[Feed], inputs: Inputs, average: AveragedWeights | None = None
) -> Iterator[list[int]]:
    """Train a stack of runs, and pause to yield the numbers of those that have reached a checkpoint.

    A run that ends early is read at its last checkpoint, so what the stack does to it afterwards has no effect.
    """
    lookahead = 1 if any(feed.reads_model for feed in feeds) else LOOKAHEAD
    shift, done = feeds[0].shift, 0
    for stop in sorted({step for feed in feeds for step in feed.checkpoints}):
        for first in range(done, stop, lookahead):
            drawn = zip(*(feed.draw(first, min(first + lookahead, stop)) for feed in feeds), strict=True)
            block = [np.stack(arrays, axis=1) for arrays in drawn]
            ids, labels, part, seen, offsets = (torch.from_numpy(array).to(inputs.device) for array in block)
            classes_seen = block[3].sum(axis=-1).tolist()  # from the host's copy, so as not to wait for the device
            gradient = loss.gradients(Batch(ids, labels, part, seen, feeds[0].batch_size))
            for step, rows in enumerate(ids.flatten(1)):
                x = inputs.shifted(rows, shift, offsets[step].flatten(0, 1)) if shift else inputs[rows]
                learner.update(gradient(step, learner.forward(x)))
                if average:
                    average.update(classes_seen[step])
        done = stop
        yield [run for run, feed in enumerate(feeds) for step in feed.checkpoints if step == stop]
