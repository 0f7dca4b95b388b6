"""The ways to advance runs. `Plain` is the reference. Any other must match it, and decline what it cannot run."""

from collections.abc import Sequence
from typing import Protocol, cast

import numpy as np
import torch

from bench.engine.feed import Feed
from bench.engine.stacked_mlp import StackedMLP
from bench.engine.trial import Trial
from bench.learners.augment import shifted
from bench.learners.losses.base import Batch
from bench.learners.models import MLP, linear_layers
from bench.learners.network import Network

LOOKAHEAD = 128  # steps drawn, and sent to the device, at once
CACHE_BYTES = 2 << 20  # on a CPU, a stack pays only while it stays in cache
MOST_LOGIT_BYTES = 256 << 20
WIDEST_STACK = 256
SGD, ADAM = "torch.optim.SGD", "torch.optim.Adam"


class Cohort(Protocol):
    def advance(self, batches: int) -> None:
        """Go on until every run has learned this many of its batches, or all of them."""


class Plain:
    """One learner, one call of `learn` a batch."""

    def __init__(self, trials: Sequence[Trial]) -> None:
        (self._trial,), self._done = trials, 0

    def advance(self, batches: int) -> None:
        trial = self._trial
        for number in range(self._done, batches):
            trial.learner.learn(*trial.samples.hand_out(trial.schedule.batch(number)))
        self._done = batches


class Stack:
    """The MLPs of `learner=network`, trained side by side without autograd."""

    @staticmethod
    def accepts(trial: Trial) -> bool:
        network, optimizer = trial.learner, trial.trainer.optimizer_option
        return (
            type(network) is Network
            and type(network.model) is MLP
            and trial.trainer.engine != "autograd"
            and optimizer["_target_"] in (SGD, ADAM)
            and optimizer.keys() <= {"_target_", "_partial_", "lr", "weight_decay"}
            and not optimizer.get("weight_decay")
            and network._augmentation is None
        )

    @staticmethod
    def width(trial: Trial) -> int:
        """How many runs are best trained side by side."""
        network, device = cast(Network, trial.learner), trial.samples.device
        if network.memory.reads_model:
            return 1
        copies = 4 if trial.trainer.optimizer_option["_target_"] == ADAM else 1
        weights = copies * sum(parameter.numel() for parameter in network.model.parameters())
        inputs = trial.trainer.batch_size * sum(layer.in_features for layer in linear_layers(network.model))
        if device.type == "cpu":
            width = min(CACHE_BYTES // (4 * (weights + inputs)), 32)
        else:
            free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else torch.mps.recommended_max_memory()
            width = min(free // 8 // (4 * (weights + inputs)), WIDEST_STACK)
        if network.criterion.stores_logits:
            width = min(width, MOST_LOGIT_BYTES // (4 * len(trial.samples.resident) * network.task.classes))
        return max(width, 1)

    def __init__(self, trials: Sequence[Trial]) -> None:
        if any(trial.scenario.data is not trials[0].scenario.data for trial in trials):
            raise ValueError("the runs of a stack must share their samples")
        self._networks = [cast(Network, trial.learner) for trial in trials]
        self._feeds = [Feed(net, t.schedule, t.scenario) for net, t in zip(self._networks, trials, strict=True)]
        self._trainer, self._inputs, self._done = trials[0].trainer, trials[0].samples.resident, 0
        self._loss, optimizer = self._networks[0].criterion, self._trainer.optimizer_option
        if self._loss.stores_logits:
            self._loss.stored_logits = torch.cat([vars(net.criterion).pop("stored_logits") for net in self._networks])
        self._stack = StackedMLP([net.model for net in self._networks], optimizer["_target_"] == ADAM, optimizer["lr"])
        self._lookahead = 1 if self._networks[0].memory.reads_model else LOOKAHEAD

    def advance(self, batches: int) -> None:
        stop = batches * self._trainer.steps_per_batch
        for first in range(self._done, stop, self._lookahead):
            drawn = [feed.draw(first, min(first + self._lookahead, stop)) for feed in self._feeds]
            self._take([np.stack(arrays, axis=1) for arrays in zip(*drawn, strict=True)])
        self._done = stop
        for feed, network in zip(self._feeds, self._networks, strict=True):
            feed.offer_before(batches)
            network._means = None

    def _take(self, block: list[np.ndarray]) -> None:
        trainer, stack, inputs = self._trainer, self._stack, self._inputs
        ids, labels, part, seen, offsets = (torch.from_numpy(array).to(inputs.device) for array in block)
        classes_seen = block[3].sum(axis=-1).tolist()  # from the host's copy, so as not to wait for the device
        gradient = self._loss.gradients(Batch(ids, labels, part, seen, trainer.batch_size))
        for step, rows in enumerate(ids.flatten(1)):
            x = shifted(inputs[rows], trainer.shift, offsets[step].flatten(0, 1)) if trainer.shift else inputs[rows]
            stack.update(gradient(step, stack.forward(x)))
            if trainer.average:
                for network, count in zip(self._networks, classes_seen[step], strict=True):
                    network._stepped(count)


def cohort_for(trials: Sequence[Trial]) -> Cohort:
    return Stack(trials) if Stack.accepts(trials[0]) else Plain(trials)


def width_for(trial: Trial) -> int:
    return Stack.width(trial) if Stack.accepts(trial) else 1
