"""The stack's Adam step on a CPU, for networks that are wide enough to gain by it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from bench.neural.stacks import kernels
from bench.neural.stacks.mlp import StackedMLP


class Parameter(NamedTuple):
    """One run's weight or bias, with Adam's moments. These are views of the stack's tensors."""

    values: np.ndarray
    means: np.ndarray
    squares: np.ndarray


class CompiledMLP(StackedMLP):
    """A stack that steps each run by itself, in compiled code, on the models' own parameters."""

    def __init__(self, models: list[nn.Module], lr: float) -> None:
        super().__init__(models, adam=True, lr=float(lr))
        blocks = list(zip(*(self._blocks(flat) for flat in (self._flat, self._mean, self._square)), strict=True))
        self._runs: list[list[tuple[Parameter, Parameter]]] = []  # each run's layers
        for run in range(len(models)):
            parameters = [Parameter(*(block[run].numpy() for block in three)) for three in blocks]
            self._runs.append(list(zip(parameters[::2], parameters[1::2], strict=True)))
        self._step_count = self._steps.numpy()

    def forward(self, inputs: Tensor) -> Tensor:
        batches = np.ascontiguousarray(inputs.numpy()).reshape(len(self.models), -1, self._shapes[0][-1])
        logits = np.empty((*batches.shape[:2], self._shapes[-1][-1]), np.float32)
        self._inputs: list[list[np.ndarray]] = []  # of each run's layers
        for run, layers in enumerate(self._runs):
            x = [batches[run]]
            for weight, bias in layers[:-1]:
                x.append(kernels.linear(x[-1], weight.values, bias.values, True))
            weight, bias = layers[-1]
            logits[run] = kernels.linear(x[-1], weight.values, bias.values, False)
            self._inputs.append(x)
        return torch.from_numpy(logits)

    def update(self, gradient: Tensor) -> None:
        steps = float(self._step_count) + 1
        self._step_count.fill(steps)
        deltas = np.ascontiguousarray(gradient.numpy())
        ones = np.ones((deltas.shape[1], 1), np.float32)
        for run, layers in enumerate(self._runs):
            below = deltas[run]
            for layer in reversed(range(len(layers))):
                delta, x, (weight, bias) = below, self._inputs[run][layer], layers[layer]
                if layer:
                    below = kernels.backward(delta, weight.values, x)
                kernels.adam(delta, x, *weight, self._lr, steps)
                kernels.adam(ones, delta, *bias, self._lr, steps)
