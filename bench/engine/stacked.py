"""Two ways to take the same optimiser step: autograd for any model, and a written-out backward pass for MLPs."""

from typing import Any, Protocol

import torch
from torch import Tensor, nn

from bench.learners.models import MLP, linear_layers

CACHE_BYTES = 2 << 20  # on a CPU, a stack pays only while it stays in cache
WIDEST_STACK = 256


class Learner(Protocol):
    models: list[nn.Module]  # one per run; they always show the current weights

    def forward(self, inputs: Tensor) -> Tensor:
        """Inputs (runs × rows, ...) to logits (runs, rows, classes)."""

    def update(self, gradient: Tensor) -> None:
        """One optimiser step, given the gradient of each run's loss with respect to those logits."""


class Autograd:
    def __init__(self, models: list[nn.Module], optimizer: str, lr: float) -> None:
        self.models = models
        parameters = [parameter for model in models for parameter in model.parameters()]
        self._optimizer = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam}[optimizer](parameters, lr=lr)

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.chunk(len(self.models))
        self._logits = torch.stack([model.train()(x) for model, x in zip(self.models, rows, strict=True)])
        return self._logits.detach()

    def update(self, gradient: Tensor) -> None:
        self._optimizer.zero_grad()
        self._logits.backward(gradient)
        self._optimizer.step()


class StackedMLP:
    """The MLPs of several runs as one batched model, in one flat tensor that is updated in place."""

    def __init__(self, models: list[nn.Module], optimizer: str, lr: float) -> None:
        self.models, self._lr, self._adam = models, lr, optimizer == "adam"
        shared = list(zip(*(model.parameters() for model in models), strict=True))  # weight, bias, weight, ...
        self._shapes = [(len(models), *torch.atleast_2d(group[0]).shape) for group in shared]
        # Padding keeps every block aligned, so that a weight takes the same vector code path in any stack.
        self._sizes = [-(-len(models) * group[0].numel() // 64) * 64 for group in shared]
        self._flat = shared[0][0].new_zeros(sum(self._sizes))
        blocks = self._blocks(self._flat)
        for block, group in zip(blocks, shared, strict=True):
            for row, parameter in zip(block, group, strict=True):
                parameter.data = row.view_as(parameter).copy_(parameter.data)
        self._layers = [(weight, weight.mT, bias) for weight, bias in zip(blocks[::2], blocks[1::2], strict=True)]
        if self._adam:
            self._gradient, self._mean, self._square = (torch.zeros_like(self._flat) for _ in range(3))
            self._steps = self._flat.new_zeros(())
            blocks = self._blocks(self._gradient)
        self._targets = list(zip(blocks[::2], blocks[1::2], strict=True))

    def _blocks(self, flat: Tensor) -> list[Tensor]:
        parts = zip(flat.split(self._sizes), self._shapes, strict=True)
        return [part[: torch.Size(shape).numel()].view(shape) for part, shape in parts]

    def forward(self, inputs: Tensor) -> Tensor:
        x = inputs.view(len(self.models), -1, self._shapes[0][-1])
        self._activations: list[Tensor] = []
        for _, transposed, bias in self._layers:
            self._activations.append(x.relu_() if self._activations else x)
            x = torch.baddbmm(bias, x, transposed)
        return x

    def update(self, gradient: Tensor) -> None:
        # SGD adds the scaled gradient straight to the weights; Adam needs it written out first.
        beta, alpha = (0, 1) if self._adam else (1, -self._lr)
        ones = gradient.new_ones(len(gradient), 1, gradient.shape[1])
        for layer in reversed(range(len(self._layers))):
            delta, x, (weight, bias) = gradient, self._activations[layer], self._targets[layer]
            if layer:
                gradient = delta.bmm(self._layers[layer][0]).mul_(x.sign())
            weight.baddbmm_(delta.mT, x, beta=beta, alpha=alpha)
            bias.baddbmm_(ones, delta, beta=beta, alpha=alpha)
        if self._adam:
            # The kernel behind torch.optim.Adam(fused=True), without that class's cost per call and at import.
            state: Any = [self._flat], [self._gradient], [self._mean], [self._square], [], [self._steps.add_(1)]
            torch._fused_adam_(
                *state, lr=self._lr, beta1=0.9, beta2=0.999, weight_decay=0.0, eps=1e-8, amsgrad=False, maximize=False
            )


def learner_for(model: nn.Module, engine: str) -> type[StackedMLP] | type[Autograd]:
    return StackedMLP if type(model) is MLP and engine == "auto" else Autograd


def stack_width(model: nn.Module, engine: str, optimizer: str, rows: int, device: torch.device) -> int:
    """How many runs are best trained side by side."""
    if learner_for(model, engine) is Autograd:
        return 1
    weights = sum(parameter.numel() for parameter in model.parameters()) * (4 if optimizer == "adam" else 1)
    run_bytes = 4 * (weights + rows * sum(layer.in_features for layer in linear_layers(model)))
    if device.type == "cpu":
        return min(max(CACHE_BYTES // run_bytes, 1), 32)
    free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else torch.mps.recommended_max_memory()
    return min(max(free // 8 // run_bytes, 1), WIDEST_STACK)
