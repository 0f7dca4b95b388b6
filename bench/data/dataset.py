import hashlib
import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from bench.core.errors import InputError, Setting
from bench.core.seeds import generator
from bench.data.splits import divide, hold_out, is_off, members
from bench.metrics.log import UNKNOWN
from bench.tables.dates import seconds
from bench.tables.images import scaled
from bench.tables.schema import Schema
from bench.tables.table import Table

__all__ = ["Dataset", "Origin", "Originals", "checked_images", "hold_out", "image_dataset", "members"]

VALIDATION_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Originals:
    """What an encoder reads where `inputs` cannot hold it: texts, or photos that `inputs` has only in a small size."""

    kind: Literal["text", "photos"]
    items: list[str]  # the texts or the photos' paths, in file order
    digest: str  # of their content
    note: str  # what to tell a user who chose no encoder for them
    doubt: str | None = None  # why they cannot be encoded as they are


@dataclass(frozen=True)
class Origin:
    """What the raw samples were, before any encoding: a table's columns, or else images."""

    schema: Schema | None
    shape: tuple[int, ...] = ()
    divisor: float = 1.0
    size: int | None = None  # to which photos were scaled


@dataclass(frozen=True, eq=False)
class Dataset:
    """All samples in one order: training, test, and those without a label. A sample's id is its position in it."""

    inputs: np.ndarray | Table  # images are (n, channels, height, width), and an encoder's features are float32
    subclasses: np.ndarray  # UNKNOWN where the label has not arrived
    train_size: int
    class_names: list[str]
    subclass_names: list[str]
    class_of: np.ndarray  # subclass -> class
    divisor: float = 1.0  # a model sees inputs / divisor
    domain_size: int | None = None  # the published size of D1 and D2 under drift, where there is one
    file_rows: np.ndarray | None = None  # None where the samples are stored in file order
    # These four are in file order. Times are numbers or datetime64.
    times: np.ndarray | None = None
    label_times: np.ndarray | None = None
    groups: np.ndarray | None = None  # equal for rows that belong together: copies, and the user's groups
    copy_of: np.ndarray | None = None  # the first row of which each is a copy, or else itself
    ignored: dict[str, np.ndarray] = field(default_factory=dict)  # the numbers of ignored columns, in file order
    balances_groups: bool = True  # see splits.Rules
    split_refusal: InputError | None = None  # why no rows can be held out; test-then-train needs none
    schema: Schema | None = None  # of a user's table
    has_named_groups: bool = False  # else the groups follow from the inputs
    unused: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # ids whose group is on the other side
    is_stream: bool = False  # whether the file order is the order in time
    standardise: bool = True  # a table's numbers
    originals: Originals | None = None
    source: Origin | None = None  # None while the inputs are as they were read
    notes: list[str] = field(default_factory=list)  # for the user
    test_notes: list[str] = field(default_factory=list)  # the same, if the held-out test set is used
    stream_notes: list[str] = field(default_factory=list)  # these take their place under test-then-train

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one sample. A table has none until it is encoded."""
        return () if isinstance(self.inputs, Table) else self.inputs.shape[1:]

    @property
    def has_images(self) -> bool:
        return len(self.shape) == 3

    @property
    def origin(self) -> Origin:
        if self.source:
            return self.source
        if isinstance(self.inputs, Table):
            return Origin(self.schema or Schema(self.inputs.columns))
        return Origin(None, self.shape, self.divisor, self.shape[-1] if self.originals else None)

    @property
    def is_in_time(self) -> bool:
        """Whether the samples are known to stand in the order of time."""
        return self.times is not None or self.is_stream

    @cached_property
    def rows(self) -> np.ndarray:
        """Each sample's position among its file's data rows, from 0. A test file's rows continue the count."""
        return np.arange(len(self.inputs)) if self.file_rows is None else self.file_rows

    @cached_property
    def fingerprint(self) -> str:
        facts = [self.shape, self.train_size, self.class_names, self.subclass_names, self.divisor, self.domain_size]
        arrays = [self.subclasses, self.class_of, self.file_rows, self.times, self.label_times]
        if self.has_named_groups:
            arrays.append(self.groups)
        arrays += self.ignored.values()  # a learner may read one
        if isinstance(self.inputs, Table):
            facts += [self.standardise, self.inputs.digest()]
        else:
            arrays.insert(0, self.inputs)
        if self.originals:
            facts.append(self.originals.digest)
        digest = hashlib.sha256(json.dumps(facts).encode())
        for array in arrays:
            if array is not None:
                digest.update(np.ascontiguousarray(array).ravel().view(np.uint8).data)
        return digest.hexdigest()[:16]

    def in_order(self) -> "Dataset":
        """All samples as one training set, by time or else in file order."""
        whole = replace(
            self, train_size=len(self.inputs), unused=self.unused[:0], test_notes=self.stream_notes, split_refusal=None
        )
        if self.file_rows is None:
            return whole
        order = np.argsort(self.rows) if self.times is None else np.lexsort((self.rows, self.times[self.rows]))
        return replace(whole, inputs=self.inputs[order], subclasses=self.subclasses[order], file_rows=self.rows[order])

    def take(self, ids: np.ndarray) -> np.ndarray | Table:
        """A table's rows as they are, or arrays scaled as a model sees them."""
        return self.inputs[ids] if isinstance(self.inputs, Table) else scaled(self.inputs[ids], self.divisor)

    def seconds(self, ids: np.ndarray) -> np.ndarray | None:
        return None if self.times is None else seconds(self.times[self.rows[ids]])

    def split(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Ids to train on and ids to evaluate on. The validation split never touches the test set."""
        if self.split_refusal:
            raise self.split_refusal
        usable = np.setdiff1d(np.flatnonzero(self.subclasses != UNKNOWN), self.unused, assume_unique=True)
        train = usable[usable < self.train_size]
        if name == "test":
            return train, usable[len(train) :]
        rows, rng = self.rows[train], generator(0, "validation")
        times = self.times[rows] if self.times is not None else None
        groups = self.groups[rows] if self.groups is not None else None
        times = rows if self.is_stream else times
        held_out, unused = divide(self.subclasses[train], times, groups, VALIDATION_SHARE, rng, self.balances_groups)
        sides = train[~held_out & ~unused], train[held_out & ~unused]
        if refusal := self.refusal_of(*sides, VALIDATION_SHARE):
            raise refusal
        return sides

    def refusal_of(self, train: np.ndarray, held_out: np.ndarray, share: float | None) -> InputError | None:
        """The error for a split by groups that has left a class far from its share, or None."""
        if share is None or self.groups is None or self.is_in_time or not self.balances_groups:
            return None
        trained, held = (np.bincount(self.subclasses[ids], minlength=len(self.class_of)) for ids in (train, held_out))
        if not (off := is_off(held, trained + held, share)).any():
            return None
        at, kind = int(off.argmax()), "groups" if self.has_named_groups else "sets of copies"
        return InputError(
            f"The rows of class {self.subclass_names[at]!r} lie in too few {kind} to hold out about {share:.0%} of "
            f"them: the best split that was found holds out {held[at]:,} of {trained[at] + held[at]:,}.",
            Setting("For another share", "test_share", "SHARE"),
            Setting(f"To split the {kind}", *(("group", "null") if self.has_named_groups else ("copies", "anywhere"))),
            remedy="Add rows of that class, or use experiment=prequential.",
        )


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
