import hashlib
import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bench.core.seeds import generator

VALIDATION_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Dataset:
    """All samples in one array, training samples first. A sample's id is its row."""

    inputs: np.ndarray  # uint8 (n, channels, height, width) for images, else float32 (n, features)
    subclasses: np.ndarray
    train_size: int
    class_names: list[str]
    subclass_names: list[str]
    class_of: np.ndarray  # subclass -> class
    divisor: float = 1.0  # a model sees inputs / divisor
    domain_size: int | None = None  # the published size of D1 and D2 under drift, where there is one

    @property
    def shape(self) -> tuple[int, ...]:
        return self.inputs.shape[1:]

    @property
    def has_images(self) -> bool:
        return len(self.shape) == 3

    @cached_property
    def fingerprint(self) -> str:
        facts = [self.shape, self.train_size, self.class_names, self.subclass_names, self.divisor, self.domain_size]
        digest = hashlib.sha256(json.dumps(facts).encode())
        for array in (self.inputs, self.subclasses, self.class_of):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[:16]

    def features(self, ids: np.ndarray | int) -> np.ndarray:
        """Flat vectors, scaled as the model sees them."""
        return self.inputs.reshape(len(self.inputs), -1)[ids] / np.float32(self.divisor)

    def split(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Ids to train on and ids to evaluate on. The validation split never touches the test set."""
        train = np.arange(self.train_size)
        if name == "test":
            return train, np.arange(self.train_size, len(self.inputs))
        held_out = hold_out(self.subclasses[train], VALIDATION_SHARE, generator(0, "validation"))
        return train[~held_out], train[held_out]


def members(groups: np.ndarray, count: int) -> list[np.ndarray]:
    """The positions of each group from 0 to count - 1, in ascending order."""
    order = np.argsort(groups.astype(np.min_scalar_type(count)), kind="stable")  # small integers sort in linear time
    return np.split(order, np.cumsum(np.bincount(groups, minlength=count))[:-1])


def hold_out(groups: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of `share` of each group. A group of two or more keeps a sample on each side."""
    mask = np.zeros(len(groups), dtype=bool)
    for group in members(groups, groups.max() + 1):
        mask[rng.permutation(group)[: min(max(round(share * len(group)), 1), len(group) - 1)]] = True
    return mask


def image_dataset(
    images: list[np.ndarray], labels: list[np.ndarray], names: list[str], divisor: float = 255.0
) -> Dataset:
    """A data set from its training part and its test part, where each class is its own subclass."""
    subclasses = np.concatenate(labels, dtype=np.int64)
    return Dataset(np.concatenate(images), subclasses, len(labels[0]), names, names, np.arange(len(names)), divisor)
