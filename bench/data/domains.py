"""Domain-incremental data: the classes stay, and the way that their images look changes."""

import functools
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bench.core.errors import InputError
from bench.core.seeds import generator
from bench.data.dataset import Dataset
from bench.metrics.log import UNKNOWN

Change = Literal["permuted", "rotated"]


@dataclass(frozen=True)
class Domains:
    """Each sample, held-out ones too, belongs to one domain. The first domain has the images as they are.

    The domains are the same for every seed, as a data set is.
    """

    count: int
    change: Change

    def of_samples(self, data: Dataset) -> np.ndarray:
        """Each sample's domain. Each subclass is dealt out in turn, in the training set and in the test set."""
        if not data.has_images:
            raise InputError("stream=domains changes pixels, but the data holds none. Use images, with encoder=none.")
        is_test, shuffle = (
            np.arange(len(data.inputs)) >= data.train_size,
            generator(0, "domains").random(len(data.inputs)),
        )
        return np.argsort(np.lexsort((shuffle, data.subclasses, is_test))) % self.count

    def applied(
        self, data: Dataset, class_of: np.ndarray, shares: np.ndarray
    ) -> tuple[Dataset, np.ndarray, np.ndarray]:
        """The data, classes and shares, with each subclass split into one for each domain."""
        return _changed(data, self), class_of.repeat(self.count), shares.repeat(self.count)

    def name(self, domain: int) -> str:
        return f"at {self._degrees(domain):.0f}°" if self.change == "rotated" else f"in permutation {domain}"

    def shown(self, images: np.ndarray, domain: int) -> np.ndarray:
        if self.change == "rotated":
            from scipy.ndimage import rotate

            return rotate(images, self._degrees(domain), axes=(2, 3), reshape=False, order=1)
        pixels = images.reshape(*images.shape[:2], images.shape[2] * images.shape[3])
        return pixels[..., generator(domain, "permutation").permutation(pixels.shape[2])].reshape(images.shape)

    def _degrees(self, domain: int) -> float:
        return 180 * domain / self.count


@functools.lru_cache(maxsize=1)
def _changed(data: Dataset, domains: Domains) -> Dataset:
    """The images as their domains change them. Runs that get the same object back can share a stack."""
    assert isinstance(data.inputs, np.ndarray)
    images, of_samples = data.inputs.copy(), domains.of_samples(data)
    for domain in range(1, domains.count):
        images[of_samples == domain] = domains.shown(images[of_samples == domain], domain)
    return replace(
        data,
        inputs=images,
        subclasses=np.where(data.subclasses == UNKNOWN, UNKNOWN, data.subclasses * domains.count + of_samples),
        subclass_names=[f"{name} {domains.name(one)}" for name in data.subclass_names for one in range(domains.count)],
        class_of=data.class_of.repeat(domains.count),
    )
