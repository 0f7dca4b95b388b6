"""The `model` group. A model is any module that is built from the input shape and the number of classes."""

import math
from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn

from bench.core.errors import InputError
from bench.core.options import Count


def dense(widths: list[int]) -> list[nn.Module]:
    """Linear layers with a ReLU between each two."""
    layers: list[nn.Module] = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return layers[:-1]


class MLP(nn.Sequential):
    def __init__(
        self, shape: tuple[int, ...], classes: int, hidden: list[Count], init: Literal["default", "xavier"] = "default"
    ) -> None:
        super().__init__(nn.Flatten(), *dense([math.prod(shape), *hidden, classes]))
        if init == "xavier":
            for layer in linear_layers(self):
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)


def convnet(shape: tuple[int, ...], classes: int, channels: list[Count], hidden: list[Count]) -> nn.Module:
    _need_images("convnet", shape)
    features = nn.Sequential()
    for before, after in pairwise([shape[0], *channels]):
        features += nn.Sequential(nn.Conv2d(before, after, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2, ceil_mode=True))
    width = features(torch.zeros(1, *shape)).numel()
    return nn.Sequential(features, nn.Flatten(), *dense([width, *hidden, classes]))


def resnet18(shape: tuple[int, ...], classes: int) -> nn.Module:
    """torchvision's ResNet-18 from random weights, with the 3×3 stem that is usual for small images."""
    from torchvision.models import resnet18

    _need_images("resnet18", shape)
    model = resnet18(num_classes=classes)
    model.conv1, model.maxpool = nn.Conv2d(shape[0], 64, 3, padding=1, bias=False), nn.Identity()
    return model


def _need_images(name: str, shape: tuple[int, ...]) -> None:
    if len(shape) != 3:
        raise InputError(f"model={name} needs images, but the data holds feature vectors. Use model=mlp.")


def linear_layers(model: nn.Module) -> list[nn.Linear]:
    return [module for module in model.modules() if isinstance(module, nn.Linear)]


def latents(model: nn.Module, inputs: Tensor) -> Tensor:
    """The latent space is the input of the model's last linear layer."""
    if not (layers := linear_layers(model)):
        raise InputError("The model has no latent space, because it has no nn.Linear layer. End it with one.")
    caught: list[Tensor] = []
    with layers[-1].register_forward_pre_hook(lambda _, arguments: caught.append(arguments[0])):
        model(inputs)
    return caught[-1].flatten(1)
