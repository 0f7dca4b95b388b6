"""What a policy or a retrieval may ask of the model while it trains."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import cross_entropy, one_hot

from bench.neural.evaluation import finite
from bench.neural.flops import FlopMeter
from bench.neural.models import MLP, latents, linear_layers
from bench.neural.samples import Samples


class LiveModel:
    def __init__(self, model: Callable[[], nn.Module], samples: Samples, lr: float, meter: FlopMeter) -> None:
        self._current, self._source, self._lr, self._meter = model, samples, lr, meter

    @property
    def _model(self) -> nn.Module:
        return self._current()  # a learner may replace its model

    def _samples(self, ids: np.ndarray) -> tuple[Tensor, Tensor]:
        if self._model.training:
            self._model.eval()  # a question must not move batch-norm statistics
        return self._source[ids]

    @torch.no_grad()
    def latents(self, ids: np.ndarray) -> np.ndarray:
        with self._meter.counting(("latents", len(ids))):
            return finite(latents(self._model, self._samples(ids)[0])).cpu().numpy()

    @torch.enable_grad()
    def gradient_cosines(self, ids: np.ndarray) -> np.ndarray:
        """The cosine between the loss gradient of the first sample and that of each other."""
        products_of = mlp_gradient_products if type(self._model) is MLP else gradient_products
        with self._meter.counting(("gradients", len(ids))):
            products = products_of(self._model, *self._samples(ids))
        norms = products.diagonal().sqrt().clamp(min=1e-15)
        return finite(products[0] / norms[0] / norms)[1:].numpy(force=True)

    @torch.enable_grad()
    def interference(self, incoming: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """The rise in each candidate's loss after a virtual SGD step on the incoming batch.

        As in MIR's own code, the model is in training mode, so the candidates move batch norm's running statistics.
        """
        with self._meter.counting(("interference", len(incoming), len(candidates))):
            return self._interference(incoming, candidates)

    def _interference(self, incoming: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        model, (x, y) = self._model, self._source[incoming]
        model.train(min(len(incoming), len(candidates)) > 1)  # batch norm cannot train on one row
        weights = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}

        def virtual_logits(x: Tensor, changed: dict[str, Tensor]) -> Tensor:
            changed = changed | {name: buffer.clone() for name, buffer in model.named_buffers()}
            return functional_call(model, changed, x).float() if changed else model(x).float()

        loss = cross_entropy(virtual_logits(x, {}), y)
        gradients = torch.autograd.grad(loss, [*weights.values()], materialize_grads=True)
        with torch.no_grad():
            ahead = {n: w.add(g, alpha=-self._lr) for (n, w), g in zip(weights.items(), gradients, strict=True)}
            x, y = self._source[candidates]
            after = cross_entropy(virtual_logits(x.clone(), ahead), y, reduction="none")
            before = cross_entropy(model(x).float(), y, reduction="none")
            return finite(after - before).cpu().numpy()


def gradient_products(model: nn.Module, x: Tensor, y: Tensor) -> Tensor:
    """The inner products of the samples' loss gradients over all weights."""
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    losses = (cross_entropy(model(x[i : i + 1].clone()).float(), y[i : i + 1]) for i in range(len(x)))
    gradients = (torch.autograd.grad(loss, weights, materialize_grads=True) for loss in losses)
    flat = torch.stack([torch.cat([part.flatten() for part in gradient]) for gradient in gradients])
    return flat @ flat.T


@torch.no_grad()
def mlp_gradient_products(model: nn.Module, x: Tensor, y: Tensor) -> Tensor:
    """The same without forming a gradient: in a linear layer it is (δᵢ·δⱼ)(aᵢ·aⱼ + 1)."""
    layers, activations = linear_layers(model), [x.flatten(1)]
    for layer in layers[:-1]:
        activations.append(layer(activations[-1]).relu_())
    delta = layers[-1](activations[-1]).softmax(dim=1) - one_hot(y, layers[-1].out_features)
    products = x.new_zeros(len(x), len(x))
    for layer, a in zip(layers[::-1], activations[::-1], strict=True):
        products.addcmul_(delta @ delta.T, a @ a.T + 1)
        if layer is not layers[0]:
            delta = (delta @ layer.weight).mul_(a.sign())
    return products
