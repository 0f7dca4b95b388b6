"""The `augment` group, and `trainer.shift`. An augmentation maps a batch of training inputs to another."""

import inspect
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from bench.core.errors import InputError
from bench.core.options import Config, Fraction, Natural, bind, build, target_of

Augmentation = Callable[[Tensor], Tensor]


def shifted(images: Tensor, reach: int, offsets: Tensor) -> Tensor:
    """Images moved by (offsets - reach) pixels, down and across, with zeros where they leave the frame."""
    windows = pad(images, [reach] * 4).unfold(2, images.shape[2], 1).unfold(3, images.shape[3], 1)
    return windows[torch.arange(len(images), device=images.device), :, offsets[:, 0], offsets[:, 1]].contiguous()


def draw_offsets(shape: tuple[int, ...], reach: int, rng: np.random.Generator) -> np.ndarray:
    return (rng.random((*shape, 2 if reach else 0)) * (2 * reach + 1)).astype(np.int64)


def crop_flip(images: Tensor, padding: Natural = 4, flip: Fraction = 0.5) -> Tensor:
    """Crop each image at random from a copy padded with zeros, and mirror it with the chance `flip`.

    >>> bench.crop_flip(torch.tensor([[[[1.0, 2.0]]]]), padding=0, flip=1.0).flatten().tolist()
    [2.0, 1.0]
    """
    if images.ndim != 4:
        raise InputError("augment=crop_flip needs images, but the data holds feature vectors. Use augment=none.")
    if padding >= min(images.shape[2:]):
        raise InputError(f"augment.padding={padding} would move images out of their frame. Lower it.")
    images = shifted(images, padding, torch.randint(2 * padding + 1, (len(images), 2), device=images.device))
    return torch.where(torch.rand(len(images), 1, 1, 1, device=images.device) < flip, images.flip(3), images)


def new_augmentation(option: Config) -> Augmentation:
    """Build the `augment` option. Its target is a function of the batch, or something that makes one."""
    target = target_of("augment", option)
    first = next(iter(inspect.signature(target).parameters.values()), None)
    if inspect.isfunction(target) and first and first.default is first.empty and first.name not in option:
        return bind("augment", option, given=1)
    transform = build("augment", option)
    if type(transform).__module__.startswith("torchvision."):  # on a batch, it would draw once for all images
        return lambda images: torch.stack([transform(image) for image in images])
    return transform
