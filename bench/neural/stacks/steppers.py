"""Take the steps of `learner=network` from tensors of ids: for a stack of MLPs, or for any one model."""

import copy
import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from bench.neural.augment import shifted
from bench.neural.losses.base import PADDING, Batch, Gradient
from bench.neural.network import Network
from bench.neural.stacks.feed import DrawnSteps

GATHERED_VALUES = 1 << 17


class Stepper:
    """Takes the steps of several runs. Copies of the first run, which nobody reads, fill it up to `width`."""

    def __init__(self, networks: Sequence[Network], width: int = 1) -> None:
        self.networks = networks
        self.device, self._copies = networks[0]._samples.device, max(width - len(networks), 0)
        self._trainer, self._inputs = networks[0]._trainer, networks[0]._samples.resident
        self._loss, self._classes_seen = self.networks[0].criterion, list[list[int]]()

    def joined(self, drawn: list[DrawnSteps]) -> list[Tensor]:
        """The runs' steps as one block on the host, with the axes (steps, runs, ...)."""
        by_field = zip(*drawn, *drawn[:1] * self._copies, strict=True)
        block = DrawnSteps(*(np.stack(arrays, axis=1) for arrays in by_field))
        self._classes_seen = block.seen.sum(axis=-1).tolist()
        return [torch.from_numpy(array) for array in block]

    def take(self, ids: Tensor, labels: Tensor, part: Tensor, seen: Tensor, offsets: Tensor) -> Iterator[int]:
        """Take the steps of a block that is on the device, and yield the number of each."""
        shift = self._trainer.shift
        gradient = self._loss.gradients(Batch(ids, labels, part, seen, self._trainer.batch_size))
        for step, x in enumerate(self._gathered(ids.flatten(1))):
            self._update(shifted(x, shift, offsets[step].flatten(0, 1)) if shift else x, gradient, step)
            yield step

    def _gathered(self, ids: Tensor) -> Iterator[Tensor]:
        """Each step's inputs. Those of small steps are read several at once, since a call costs more than its copy."""
        rows = ids.shape[1]
        at_once = max(GATHERED_VALUES // (rows * math.prod(self._inputs.raw.shape[1:])), 1)
        for some in ids.flatten().split(at_once * rows):
            inputs = self._inputs[some]
            yield from inputs.split(rows) if at_once > 1 else [inputs]

    def _update(self, x: Tensor, gradient: Gradient, step: int) -> None:
        raise NotImplementedError

    def prepare(self, step: int) -> bool:
        """Get ready for that step of the latest block. Returns whether a graph can replay it."""
        return True

    def stepped(self, step: int) -> None:
        """What follows that step of the latest block, and depends on counts that the host keeps."""
        if self._trainer.average:
            for network, count in zip(self.networks, self._classes_seen[step], strict=False):
                network._stepped(count)

    def hand_back(self, row: int) -> None:
        """Give a network that has ended what it needs to go on alone."""
        self.networks[row].criterion = self._loss.of_one_run(row, len(self.networks) + self._copies)


class StackStepper(Stepper):
    def __init__(self, networks: Sequence[Network], width: int = 1) -> None:
        super().__init__(networks, width)
        if any(network._samples.resident is not networks[0]._samples.resident for network in networks):
            raise ValueError("the runs of a stack must share their samples")
        losses, models = [network.criterion for network in self.networks], [network.model for network in self.networks]
        self._loss.take_over(losses + losses[:1] * self._copies)
        self._stack = self.networks[0].new_stack(models + [copy.deepcopy(models[0]) for _ in range(self._copies)])

    def hand_back(self, row: int) -> None:
        super().hand_back(row)
        self.networks[row]._moments = self._stack.moments(row)

    def _update(self, x: Tensor, gradient: Gradient, step: int) -> None:
        self._stack.update(gradient(step, self._stack.forward(x)))


class AutogradStepper(Stepper):
    """One run, with the operations of `Network._step`. It is used only inside a graph."""

    def __init__(self, network: Network) -> None:
        super().__init__([network])
        self._model, self._optimizer = network.model, network.optimizer
        for group in self._optimizer.param_groups:
            if "capturable" in group and self.device.type != "cpu":
                group["capturable"] = True  # it then counts its steps on the device

    def joined(self, drawn: list[DrawnSteps]) -> list[Tensor]:
        self._parts = drawn[0].part
        return super().joined(drawn)

    def prepare(self, step: int) -> bool:
        self._part = self._parts[step]
        return bool((self._part != PADDING).all())

    def _update(self, x: Tensor, gradient: Gradient, step: int) -> None:
        if (self._part == PADDING).all():  # the run has ended, and others of its cohort go on
            return
        self._model.train()
        self._optimizer.zero_grad()
        logits = self.networks[0].logits(x, self._part)
        logits.backward(gradient(step, logits.detach()))
        self._optimizer.step()
