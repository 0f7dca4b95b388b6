"""Features of small images from filters that were never trained, after Coates, Lee and Ng (2011).

A filter is a whitened patch of a "dead leaves" picture: random discs that cover each other. Such pictures have the
edges and the scales of photographs (Lee, Mumford and Huang, 2001), so no real image is needed to make the filters.
"""

import functools

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, avg_pool2d, conv2d, normalize, unfold

from bench.core.seeds import generator

SIDE = 32  # larger images are scaled down to it
PATCH_SIDES = (6, 4)
GRID = 3  # regions a side, over which a filter's response is averaged
REGION_SPREAD = 0.45  # of a region's Gaussian window, as a share of its side
FLAT_VARIANCE = 0.001  # added to a patch's variance, so that noise in a flat patch is not magnified
WHITENING_RIDGE = 0.1
THRESHOLD = 1.0  # a weaker response counts as none
POWER = 0.35  # evens out rare, strong responses
THUMBNAIL_SIDE, THUMBNAIL_WEIGHT = 4, 3.0
FILTERS_PER_HANDED_ONE = 8
IMAGES_AT_ONCE = 4  # their responses then stay in a CPU's cache
PICTURES, DISCS = 60, 150
PATCHES, CANDIDATES = 20_000, 2000  # to learn the whitening from, and to choose the filters from


class PatchFeatures(nn.Module):
    """The first features are the same for an image and its mirror image. The last `handed` ones change their sign."""

    def __init__(self, shape: tuple[int, ...], filters: int) -> None:
        super().__init__()
        self.size = min(shape[1], SIDE), min(shape[2], SIDE)
        self.banks = nn.ModuleList(
            FilterBank(shape[0], self.size, min(side, *self.size), filters) for side in PATCH_SIDES
        )
        even, odd = self._halves(torch.zeros(1, *shape))
        self.width, self.handed = even.shape[1] + odd.shape[1], odd.shape[1]

    def forward(self, images: Tensor) -> Tensor:
        parts = images.split(IMAGES_AT_ONCE) if images.is_cpu else [images]
        return torch.cat([torch.cat(self._halves(part), dim=1) for part in parts])

    def _halves(self, images: Tensor) -> tuple[Tensor, Tensor]:
        if images.shape[2:] != self.size:
            images = adaptive_avg_pool2d(images, self.size)
        even, odd = [], []
        for bank in self.banks:
            seen, mirrored = bank(images)
            even.append(seen + mirrored)
            odd.append((seen - mirrored)[:, : -(-seen.shape[1] // FILTERS_PER_HANDED_ONE)])
        left, right = (THUMBNAIL_WEIGHT * adaptive_avg_pool2d(images, THUMBNAIL_SIDE)).chunk(2, dim=3)
        even.append(left + right.flip(3))
        odd.append(left - right.flip(3))
        return _joined(even) / 2, _joined(odd) / 2


class FilterBank(nn.Module):
    """It gives the features of each image and those of its mirror image, both as (images, filters, 2, GRID, GRID)."""

    def __init__(self, channels: int, size: tuple[int, int], side: int, filters: int) -> None:
        super().__init__()
        kernels = whitened_patches(channels, side, filters)
        self.kernels = nn.Buffer(torch.cat([kernels, kernels.flip(3)]))
        self.regions = nn.Buffer(torch.kron(*(_windows(length - side + 1) for length in size)))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        side = self.kernels.shape[-1]
        mean, square = (avg_pool2d(values.mean(dim=1, keepdim=True), side, 1) for values in (images, images.square()))
        contrast = ((square - mean.square()).clamp(min=0) + FLAT_VARIANCE).sqrt()
        responses = conv2d(images.contiguous(memory_format=torch.channels_last), self.kernels).div_(contrast)
        responses = responses.permute(0, 2, 3, 1).flatten(1, 2)
        above = self.regions @ (responses - THRESHOLD).relu_()
        below = -self.regions @ responses.add_(THRESHOLD).clamp_(max=0)
        pooled = torch.stack([above.mT, below.mT], dim=2).pow(POWER).unflatten(3, (GRID, GRID))
        seen, by_mirrored_kernels = pooled.chunk(2, dim=1)
        return seen, by_mirrored_kernels.flip(4)


@functools.cache
def whitened_patches(channels: int, side: int, count: int) -> Tensor:
    """Kernels. Applied to a patch of unit contrast, one gives the product of both patches after whitening."""
    patches = unfold(dead_leaves(channels), side).mT.flatten(0, 1)
    patches = patches[generator(0, "patches").permutation(len(patches))[:PATCHES]].double()
    patches = patches - patches.mean(dim=1, keepdim=True)
    contrasts = patches.square().mean(dim=1)
    patches = patches / (contrasts[:, None] + FLAT_VARIANCE).sqrt()
    variances, axes = torch.linalg.eigh(patches.T @ patches / len(patches))
    whitening = axes * (variances + WHITENING_RIDGE).rsqrt() @ axes.T
    flat_ones_last = torch.argsort(contrasts <= FLAT_VARIANCE, stable=True)
    candidates = normalize(patches[flat_ones_last[:CANDIDATES]] @ whitening).view(-1, channels, side, side)
    kernels = _most_unlike(candidates, count) @ whitening
    return (kernels - kernels.mean(dim=1, keepdim=True)).float().view(-1, channels, side, side)


def _most_unlike(candidates: Tensor, count: int) -> Tensor:
    """Each next one is least like its own mirror image, those taken before, and their mirror images and negatives."""
    plain, mirrored = candidates.flatten(1), candidates.flip(3).flatten(1)
    likeness, taken = (plain * mirrored).sum(dim=1).abs(), []
    for _ in range(count):
        taken.append(plain[likeness.argmin()])
        likeness = torch.stack([likeness, (plain @ taken[-1]).abs(), (mirrored @ taken[-1]).abs()]).amax(dim=0)
    return torch.stack(taken)


@functools.cache
def dead_leaves(channels: int) -> Tensor:
    """Drawn at twice their size, for smooth edges. The radii follow a power law, and the colours are mostly grey."""
    rng, side = generator(0, "dead leaves"), 2 * SIDE
    pictures, (rows, columns) = np.zeros((PICTURES, channels, side, side), np.float32), np.ogrid[:side, :side]
    for _ in range(DISCS):
        row, column = side * rng.random((2, PICTURES, 1, 1, 1), np.float32)
        radius = 4 / np.sqrt(1 - rng.random((PICTURES, 1, 1, 1), np.float32))
        colour = 0.7 * rng.random((PICTURES, 1, 1, 1)) + 0.3 * rng.random((PICTURES, channels, 1, 1))
        np.copyto(pictures, colour.astype(np.float32), where=(rows - row) ** 2 + (columns - column) ** 2 < radius**2)
    return avg_pool2d(torch.from_numpy(pictures), 2)


def _windows(length: int) -> Tensor:
    """(GRID, length): overlapping Gaussian weights, each of which adds up to 1."""
    places, centres = (torch.arange(length) + 0.5) / length * GRID, torch.arange(GRID) + 0.5
    return (-(((places - centres[:, None]) / REGION_SPREAD) ** 2) / 2).softmax(dim=1)


def _joined(parts: list[Tensor]) -> Tensor:
    return torch.cat([part.flatten(1) for part in parts], dim=1)
