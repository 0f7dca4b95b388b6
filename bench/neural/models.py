"""The `model` group. A model is any module that is built from the input shape and the number of classes."""

import contextlib
import math
from itertools import pairwise
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from bench.core.errors import InputError
from bench.core.options import Count, Positive


def dense(widths: list[int]) -> list[nn.Module]:
    """Linear layers with a ReLU between each two."""
    layers: list[nn.Module] = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return layers[:-1]


class MLP(nn.Sequential):
    """Linear layers of these hidden widths, with ReLUs between them, on flattened inputs.

    >>> bench.MLP((1, 8, 8), classes=3, hidden=[16])(torch.rand(5, 1, 8, 8)).shape
    torch.Size([5, 3])
    """

    def __init__(
        self, shape: tuple[int, ...], classes: int, hidden: list[Count], init: Literal["default", "xavier"] = "default"
    ) -> None:
        super().__init__(nn.Flatten(), *dense([math.prod(shape), *hidden, classes]))
        if init == "xavier":
            for layer in linear_layers(self):
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)


def convnet(shape: tuple[int, ...], classes: int, channels: list[Count], hidden: list[Count]) -> nn.Module:
    """3×3 convolutions, each with a ReLU and 2×2 pooling, and then an MLP.

    >>> bench.convnet((1, 8, 8), classes=3, channels=[4], hidden=[16])(torch.rand(5, 1, 8, 8)).shape
    torch.Size([5, 3])
    """
    _need_images("convnet", shape)
    features = nn.Sequential()
    for before, after in pairwise([shape[0], *channels]):
        features += nn.Sequential(nn.Conv2d(before, after, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2, ceil_mode=True))
    width = features(torch.zeros(1, *shape)).numel()
    return nn.Sequential(features, nn.Flatten(), *dense([width, *hidden, classes]))


def resnet18(shape: tuple[int, ...], classes: int) -> nn.Module:
    """torchvision's ResNet-18 from random weights, with the 3×3 stem that is usual for small images.

    >>> bench.resnet18((1, 8, 8), classes=3)(torch.rand(5, 1, 8, 8)).shape
    torch.Size([5, 3])
    """
    from torchvision.models import resnet18

    _need_images("resnet18", shape)
    model = resnet18(num_classes=classes)
    model.conv1, model.maxpool = nn.Conv2d(shape[0], 64, 3, padding=1, bias=False), nn.Identity()
    return model


class Normalise(nn.Module):
    def __init__(self, mean: list[float], std: list[float], layout: torch.memory_format) -> None:
        super().__init__()
        self.layout = layout
        self.mean, self.std = (nn.Buffer(torch.tensor(values).view(-1, 1, 1)) for values in (mean, std))

    def forward(self, x: Tensor) -> Tensor:
        return ((x - self.mean) / self.std).contiguous(memory_format=self.layout)


class Residual(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        stride = 1 if before == after else 2
        self.body = nn.Sequential(*_normed(before, after, 3, stride), nn.ReLU(inplace=True), *_normed(after, after, 3))
        self.skip = nn.Identity() if before == after else nn.Sequential(*_normed(before, after, 1, stride))

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x).add_(self.skip(x)).relu_()


def _normed(before: int, after: int, kernel: int, stride: int = 1) -> list[nn.Module]:
    return [nn.Conv2d(before, after, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(after)]


def reduced_resnet18(
    shape: tuple[int, ...], classes: int, filters: Count, mean: list[float], std: list[Positive]
) -> nn.Module:
    """The slim ResNet-18 of Lopez-Paz and Ranzato (2017), behind the normalisation of its input.

    >>> bench.reduced_resnet18((1, 8, 8), classes=3, filters=4, mean=[0.5], std=[0.3])(torch.rand(5, 1, 8, 8)).shape
    torch.Size([5, 3])
    """
    _need_images("reduced_resnet18", shape)
    if not {len(mean), len(std)} <= {1, shape[0]}:
        raise InputError(f"The images have {shape[0]} channels. Give model.mean and model.std one value, or one each.")
    widths = [filters * factor for factor in (1, 1, 1, 2, 2, 4, 4, 8, 8)]
    # Channels last is faster on a CPU. But in that layout torch 2.14 corrupts memory in a strided 1×1 convolution with
    # fewer channels than a vector register holds: 8 with AVX2, and AVX-512 holds 16.
    layout = torch.channels_last if filters >= 16 else torch.contiguous_format
    stem = [Normalise(mean, std, layout), *_normed(shape[0], filters, 3), nn.ReLU(inplace=True)]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(widths[-1], classes)]
    model = nn.Sequential(*stem, *(Residual(*pair) for pair in pairwise(widths)), *head)
    return model.to(memory_format=layout)


class MixedPrecision(nn.Module):
    """`trainer.precision=bfloat16`. The weights, the logits and so the loss stay in float32."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, torch.bfloat16):
            return self.model(x).float()


def _need_images(name: str, shape: tuple[int, ...]) -> None:
    if len(shape) != 3:
        raise InputError(f"model={name} needs images, but the data holds feature vectors. Use model=mlp.")


def linear_layers(model: nn.Module) -> list[nn.Linear]:
    return [module for module in model.modules() if isinstance(module, nn.Linear)]


class Pass(NamedTuple):
    """One forward pass, taken apart at the model's head."""

    latents: Tensor
    head: nn.Linear
    logits: Tensor


def forward_pass(model: nn.Module, inputs: Tensor) -> Pass:
    """The head is the linear layer that gives the logits, or else the last one that runs. Its input is the latents."""
    calls: list[Pass] = []

    def catch(layer: nn.Linear, arguments: tuple[Tensor, ...], keywords: dict[str, Tensor], output: Tensor) -> None:
        calls.append(Pass([*arguments, *keywords.values()][0], layer, output))

    with contextlib.ExitStack() as hooks:
        for layer in (layers := linear_layers(model)):
            hooks.enter_context(layer.register_forward_hook(catch, with_kwargs=True))
        logits = model(inputs)
    heads = [call for call in calls if call.logits.shape[-1] == logits.shape[-1]]
    # A head whose weights are used without calling it would leave an earlier layer's input in its place.
    if not calls or (not heads and any(layer.out_features == logits.shape[-1] for layer in layers)):
        raise InputError(
            "The model has no latent space, because no nn.Linear layer is called to give its logits. End it with one, "
            "and leave it unscripted."
        )
    found = next((call for call in calls if call.logits is logits), (heads or calls)[-1])
    return Pass(found.latents.flatten(1).float(), found.head, logits)


def latents(model: nn.Module, inputs: Tensor) -> Tensor:
    return forward_pass(model, inputs).latents


def prepared(model: object, shape: tuple[int, ...], classes: int) -> nn.Module:
    """Refuse what is no classifier. A first pass also gives lazy layers their weights."""
    if not isinstance(model, nn.Module):
        raise InputError(f"The model is a {type(model).__name__}. Return a torch.nn.Module.")
    if type(model) is MLP:
        return model
    try:
        model.eval()
    except NotImplementedError:
        raise InputError(
            "The model cannot switch between training and evaluation, as is so after torch.export. "
            "Return the module that was exported."
        ) from None
    with torch.no_grad():
        logits = model(torch.zeros(2, *shape))
    if not isinstance(logits, Tensor):
        raise InputError(f"The model returns a {type(logits).__name__}. Return the logits alone, as one tensor.")
    if logits.shape != (2, classes):
        raise InputError(
            f"The model maps 2 samples to shape {tuple(logits.shape)}. It must return (2, {classes}) logits."
        )
    return model.train()
