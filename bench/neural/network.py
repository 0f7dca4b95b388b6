"""`learner=network`: the `model`, trained on the `loss`."""

import copy
import functools
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bench.core.errors import InputError
from bench.core.options import build
from bench.neural.evaluation import in_chunks
from bench.neural.flops import FlopMeter
from bench.neural.gradient import GradientLearner
from bench.neural.losses.base import PADDING, REPLAY, STREAM, Batch, Loss
from bench.neural.models import MLP, linear_layers
from bench.neural.stacks.mlp import Moments, StackedMLP
from bench.neural.task import Task

SGD, ADAM = "torch.optim.SGD", "torch.optim.Adam"
LEAST_COMPILED_WEIGHTS = 50_000  # a smaller model gains more by being stacked with others
MOST_COMPILED_ROWS = 24  # the kernels hold that many rows of a step in vector registers


class Network(GradientLearner):
    """The `model`, trained on the `loss` with replay. Steps are padded to one size, so that runs can be stacked.

    >>> learner = bench.Network(bench.Task(shape=(2,), classes=3))
    >>> learner.learn(torch.rand(4, 2), torch.tensor([0, 1, 0, 1]))
    >>> learner.predict(torch.rand(5, 2)).shape
    torch.Size([5, 3])
    """

    uses = (*GradientLearner.uses, "loss")

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        option = task._parts.groups["loss"]
        self.criterion: Loss = build("loss", option)
        if not isinstance(self.criterion, Loss):
            raise InputError(f"{option['_target_']} is not a loss. Derive it from bench.Loss.")
        self.criterion.check_replay(self._replay_size > 0)
        self._stack: StackedMLP | None = None  # of this model alone
        self._moments: Moments | None = None  # Adam's, where a stack has held them
        self._inherited |= {"criterion", "_stack", "_moments", "is_stackable", "flops_per_row"}

    @functools.cached_property
    def is_stackable(self) -> bool:
        """Whether a StackedMLP can take its steps, in place of autograd and torch's optimizer."""
        optimizer = self._trainer.optimizer_option
        return (
            type(self) is Network
            and type(self.model) is MLP
            and self._trainer.engine != "autograd"
            and optimizer["_target_"] in (SGD, ADAM)
            and optimizer.keys() <= {"_target_", "_partial_", "lr", "weight_decay"}
            and not optimizer.get("weight_decay")
            and self._augmentation is None
        )

    @property
    def has_compiled_step(self) -> bool:
        """Where the compiled step is the faster. That is judged by the configuration alone, since the bits differ."""
        rows = self._trainer.batch_size + self.criterion.replay_draws * self._replay_size
        return (
            self.is_stackable
            and self.task.device.type == "cpu"
            and self._trainer.optimizer_option["_target_"] == ADAM
            and sum(parameter.numel() for parameter in self.model.parameters()) >= LEAST_COMPILED_WEIGHTS
            and rows <= MOST_COMPILED_ROWS
        )

    def new_stack(self, models: list[torch.nn.Module]) -> StackedMLP:
        optimizer = self._trainer.optimizer_option
        if self.has_compiled_step:
            from bench.neural.stacks.compiled_mlp import CompiledMLP  # numba takes long to import

            return CompiledMLP(models, optimizer["lr"])
        return StackedMLP(models, optimizer["_target_"] == ADAM, optimizer["lr"])

    def _warm_up(self) -> None:
        if not self.is_stackable:
            super()._warm_up()
        elif self.has_compiled_step:
            stack = self.new_stack([copy.deepcopy(self.model)])
            stack.update(stack.forward(torch.zeros(1, *self.task.shape)))

    def _start_stream(self, pretraining: np.ndarray, rng: np.random.Generator) -> None:
        self._make_room_for_notes()
        if len(pretraining):
            self.criterion.note_pretraining(
                pretraining, lambda ids: in_chunks(self.model.eval(), self._samples.inputs, ids)
            )
        super()._start_stream(pretraining, rng)

    def _make_room_for_notes(self) -> None:
        if self.criterion.notes_per_sample(self.task.classes):
            self.criterion.make_room(self._samples.id_count, torch.zeros(self.task.classes, device=self.task.device))

    def _step(self, ids: np.ndarray) -> None:
        draws = [self.memory.replay(self._replay_size, ids) for _ in range(self.criterion.replay_draws)]
        rows, part, block = self._padded(ids, draws)
        x = self.augment(self._samples.inputs(rows))
        self._make_room_for_notes()
        if self.is_stackable:
            with self._meter.counting(cost=int((part != PADDING).sum()) * self.flops_per_row):
                self._stacked_step(x, block)
            return
        self.model.train()
        with self._counting_step(len(ids), *map(len, draws)):
            if self._needs_closure:
                self.descend(lambda: self.criterion(self.logits(x.clone(), part), block[0]).sum())
                return
            self.optimizer.zero_grad()
            logits = self.logits(x, part)
            logits.backward(self.criterion.gradients(block)(0, logits.detach()))
            self.optimizer.step()

    def logits(self, x: Tensor, part: np.ndarray) -> Tensor:
        """The logits of a step's rows, as a stack of one run. Padding never reaches the model's batch norm."""
        is_real, is_joined = part != PADDING, self._trainer.replay_pass == "joined"
        if is_joined and is_real.all():
            return self.model(x).float()[None]
        logits = x.new_zeros(len(x), self.task.classes)
        for is_in_pass in [is_real] if is_joined else [part == one for one in np.unique(part[is_real])]:
            rows = torch.from_numpy(np.flatnonzero(is_in_pass)).to(x.device)
            passed = rows if len(rows) > 1 else rows.repeat(2)  # batch norm cannot train on one row
            logits[rows] = self.model(x[passed]).float()[: len(rows)]
        # A padding row repeats a sample of the stream, and a loss may file logits by sample.
        repeated = np.where(is_real, np.arange(len(part)), np.arange(len(part)) % np.count_nonzero(part == STREAM))
        return logits[torch.from_numpy(repeated).to(x.device)][None]

    @functools.cached_property
    def flops_per_row(self) -> int:
        """The FLOPs of one row in a step that torch cannot watch: in a stack, compiled, or in a CUDA graph."""
        if type(self.model) is MLP:
            sizes = [layer.weight.numel() for layer in linear_layers(self.model)]
            return 6 * sum(sizes) - 2 * sizes[0]  # a pass forward and two back, but none to the inputs
        meter, model = FlopMeter(), copy.deepcopy(self.model).train()
        meter.is_on = True
        with meter.counting():
            model(torch.zeros(2, *self.task.shape, device=self.task.device)).sum().backward()
        return meter.total // 2

    def _stacked_step(self, x: Tensor, block: Batch) -> None:
        if self._stack is None:
            self._stack = self.new_stack([self.model])
            if self._moments:
                self._stack.load_moments(self._moments)
        self._stack.update(self.criterion.gradients(block)(0, self._stack.forward(x)))

    def _padded(self, ids: np.ndarray, draws: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, Batch]:
        """Each row's sample and part, and both as a block of one step. Padding has no weight in the loss."""
        stream_rows = max(self._trainer.batch_size, len(ids))
        rows = np.resize(ids, stream_rows + len(draws) * self._replay_size)
        part = np.full(len(rows), PADDING)
        part[: len(ids)] = STREAM
        for number, drawn in enumerate(draws):
            place = stream_rows + number * self._replay_size + np.arange(len(drawn))
            rows[place], part[place] = drawn, REPLAY + number
        arrays = rows, self._samples.labels(rows), part, self._seen
        ids_, labels, parts, seen = (torch.tensor(array[None, None], device=self.task.device) for array in arrays)
        return rows, part, Batch(ids_, labels, parts, seen, stream_rows)

    def nbytes(self) -> int:
        return super().nbytes() + 4 * len(self.memory) * self.criterion.notes_per_sample(self.task.classes)

    def _progress(self) -> dict[str, Any]:
        loss = self.criterion.state_to_save(self.memory.stored_ids())
        return super()._progress() | {"loss": loss, "moments": self._stack.moments(0) if self._stack else self._moments}

    def _resume(self, progress: dict[str, Any]) -> None:
        super()._resume(progress)
        self._moments = progress["moments"]
        self.criterion.restore_state(progress["loss"], self.memory.stored_ids())
