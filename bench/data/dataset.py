import hashlib
import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from bench.core.errors import InputError
from bench.core.seeds import generator
from bench.data.features import RawFeatures

VALIDATION_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Originals:
    """What an encoder reads where `inputs` cannot hold it: texts, or photos that `inputs` has only in a small size."""

    kind: Literal["text", "photos"]
    items: list[str]  # the texts or the photos' paths, in file order
    digest: str  # of their content
    note: str  # what to tell a user who chose no encoder for them
    doubt: str | None = None  # why they cannot be encoded as they are


@dataclass(frozen=True, eq=False)
class Dataset:
    """All samples in one array, training samples first. A sample's id is its position in that array."""

    inputs: np.ndarray  # uint8 (n, channels, height, width) for images, else float32 (n, features)
    subclasses: np.ndarray
    train_size: int
    class_names: list[str]
    subclass_names: list[str]
    class_of: np.ndarray  # subclass -> class
    divisor: float = 1.0  # a model sees inputs / divisor
    domain_size: int | None = None  # the published size of D1 and D2 under drift, where there is one
    file_rows: np.ndarray | None = None  # None where the samples are stored in file order
    time_ranks: np.ndarray | None = None  # each file row's place in time
    raw: RawFeatures | None = None  # None where nothing is fitted
    originals: Originals | None = None
    embedded: int = 0  # how many of the last features come from an encoder
    test_notes: list[str] = field(default_factory=list)  # for the user, if the held-out test set is used

    @property
    def shape(self) -> tuple[int, ...]:
        return self.inputs.shape[1:]

    @property
    def has_images(self) -> bool:
        return len(self.shape) == 3

    @cached_property
    def rows(self) -> np.ndarray:
        """Each sample's position among its file's data rows, from 0. A test file's rows continue the count."""
        return np.arange(len(self.inputs)) if self.file_rows is None else self.file_rows

    @cached_property
    def fingerprint(self) -> str:
        facts = [self.shape, self.train_size, self.class_names, self.subclass_names, self.divisor, self.domain_size]
        arrays = [self.inputs, self.subclasses, self.class_of, self.file_rows, self.time_ranks]
        if self.raw:
            facts.append(self.raw.standardise)
            arrays += [self.raw.numbers, self.raw.categories, self.raw.cycles]
        if self.originals:
            facts.append(self.originals.digest)
        digest = hashlib.sha256(json.dumps(facts).encode())
        for array in arrays:
            if array is not None:
                digest.update(np.ascontiguousarray(array).ravel().data)
        return digest.hexdigest()[:16]

    def fitted_on(self, ids: np.ndarray) -> "Dataset":
        """The same samples, with categories, imputation and scaling learned from these alone."""
        if self.raw is None:
            return self
        inputs = self.raw.vectors(self.rows, fitted_on=self.rows[np.sort(ids)])
        if self.embedded:
            inputs = np.hstack([inputs, self.inputs[:, -self.embedded :]])
        if not inputs.size and not self.originals:
            raise InputError("No category repeats in the training rows, so there are no features. Add some columns.")
        return replace(self, inputs=inputs)

    def in_order(self) -> "Dataset":
        """All samples as one training set, by time or else in file order. Call fitted_on before learning from it."""
        whole = replace(self, train_size=len(self.inputs), test_notes=[])
        if self.file_rows is None:
            return whole
        order = np.argsort(self.rows if self.time_ranks is None else self.time_ranks[self.rows])
        return replace(whole, inputs=self.inputs[order], subclasses=self.subclasses[order], file_rows=self.rows[order])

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


def checked_images(images: list[np.ndarray], labels: list[np.ndarray], names: list[str], folder: Path) -> Dataset:
    counts_match = [len(part) for part in images] == [len(part) for part in labels]
    labels_match = set(np.unique(labels[0])) == set(range(len(names))) >= set(np.unique(labels[1]))
    if not (counts_match and labels_match and images[0].shape[1:] == images[1].shape[1:]):
        raise InputError(f"The images and labels in {folder} do not belong together. Replace them with one full set.")
    return image_dataset(images, labels, names)
