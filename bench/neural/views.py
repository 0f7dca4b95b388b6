"""Random views of images for contrastive learning. Each image of a batch gets its own draw.

Images are (rows, channels, height, width), with values from 0 to 1. Those that are not in colour keep their hue.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

WIDEST_RATIO = 4 / 3
LUMA = (0.299, 0.587, 0.114)


def simclr_view(images: Tensor) -> Tensor:
    """The augmentation of SimCLR (Chen et al., 2020), with the strengths that SCR, PCR and DELTA use."""
    images = mirrored(resized_crop(images, least_area=0.2))
    images = sometimes(0.8, jittered(images, strength=0.4, hue=0.1), images)
    return sometimes(0.2, grey(images), images)


def onpro_view(images: Tensor) -> Tensor:
    return resized_crop(mirrored(sometimes(0.25, grey(images), images)), least_area=0.3)


def sometimes(chance: float, changed: Tensor, images: Tensor) -> Tensor:
    return torch.where(_uniform(images, 0, 1).view(-1, 1, 1, 1) < chance, changed, images)


def mirrored(images: Tensor) -> Tensor:
    return sometimes(0.5, images.flip(3), images)


def grey(images: Tensor) -> Tensor:
    if images.shape[1] != len(LUMA):
        return images
    return (images * images.new_tensor(LUMA).view(-1, 1, 1)).sum(dim=1, keepdim=True).expand_as(images)


def resized_crop(images: Tensor, least_area: float) -> Tensor:
    """A random part of each image, scaled up to its size."""
    area = _uniform(images, least_area, 1)
    ratio = _uniform(images, -math.log(WIDEST_RATIO), math.log(WIDEST_RATIO)).exp()
    sides = torch.stack([area * ratio, area / ratio], dim=1).sqrt().clamp(max=1)
    centres = (1 - sides) * (2 * torch.rand_like(sides) - 1)
    maps = torch.cat([sides.diag_embed(), centres[..., None]], dim=2)
    grid = affine_grid(maps, list(images.shape), align_corners=False)
    return grid_sample(images, grid, padding_mode="border", align_corners=False)


def jittered(images: Tensor, strength: float, hue: float) -> Tensor:
    """Brightness, contrast and saturation change by up to that share. The hue turns by up to that share of a circle."""

    def blended(images: Tensor, neutral: Tensor) -> Tensor:
        return neutral.lerp(images, _uniform(images, 1 - strength, 1 + strength).view(-1, 1, 1, 1)).clamp(0, 1)

    images = blended(images, torch.zeros_like(images))
    images = blended(images, grey(images).mean(dim=(1, 2, 3), keepdim=True))
    if images.shape[1] != len(LUMA):
        return images
    return hue_turned(blended(images, grey(images)), 2 * math.pi * _uniform(images, -hue, hue))


def hue_turned(images: Tensor, angles: Tensor) -> Tensor:
    """Each colour is rotated about the axis of greys, by Rodrigues' formula."""
    axis, angles = images.mean(dim=1, keepdim=True), angles.view(-1, 1, 1, 1)
    across = (images.roll(1, dims=1) - images.roll(-1, dims=1)) / math.sqrt(3)
    return (axis + angles.cos() * (images - axis) + angles.sin() * across).clamp(0, 1)


def _uniform(images: Tensor, low: float, high: float) -> Tensor:
    return low + (high - low) * torch.rand(len(images), device=images.device)
