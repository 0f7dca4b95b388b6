"""Metrics of one run, in percent, from its confusion counts (true subclass × predicted class). Undefined is NaN."""

import numpy as np


def percent(hits: np.ndarray, support: np.ndarray) -> np.ndarray:
    return 100 * hits / np.where(support > 0, support, np.nan)


def by_class(values: np.ndarray, class_of: np.ndarray) -> np.ndarray:
    """Sum the last axis, which runs over subclasses, within each class."""
    sums = np.zeros((class_of.max() + 1, *values.shape[:-1]), dtype=values.dtype)
    np.add.at(sums, class_of, np.moveaxis(values, -1, 0))
    return np.moveaxis(sums, 0, -1)


class Recalls:
    """The recalls of one evaluation, or of a stack of them. The last axis runs over subclasses."""

    def __init__(self, hits: np.ndarray, support: np.ndarray, class_of: np.ndarray) -> None:
        self._hits, self.subclass_support, self._class_of = hits, support, class_of
        self.class_hits, self.class_support = by_class(hits, class_of), by_class(support, class_of)
        self.subclasses = percent(hits, support)
        self.classes = percent(self.class_hits, self.class_support)
        self.overall = percent(hits.sum(axis=-1), support.sum(axis=-1))

    @staticmethod
    def of(confusion: np.ndarray, class_of: np.ndarray) -> "Recalls":
        hits = confusion[..., np.arange(len(class_of)), class_of].astype(np.int64)
        return Recalls(hits, confusion.sum(axis=-1, dtype=np.int64), class_of)

    def accuracy_on(self, subclasses: np.ndarray) -> np.ndarray:
        return percent(self._hits.sum(axis=-1, where=subclasses), self.subclass_support.sum(axis=-1, where=subclasses))

    def then(self, later: "Recalls") -> "Recalls":
        support = np.concatenate([self.subclass_support, later.subclass_support])
        return Recalls(np.concatenate([self._hits, later._hits]), support, self._class_of)

    def windows(self) -> "Recalls":
        """The recalls of each window alone, where the counts add up along the stack."""
        hits, support = (np.diff(counts, axis=0, prepend=0) for counts in (self._hits, self.subclass_support))
        return Recalls(hits, support, self._class_of)


def worst_class(recalls: Recalls) -> np.ndarray:
    return np.fmin.reduce(recalls.classes, axis=-1)


def worst_subclass(recalls: Recalls) -> np.ndarray:
    return np.fmin.reduce(recalls.subclasses, axis=-1)


def forgetting(recalls: np.ndarray, arrived: np.ndarray) -> np.ndarray:
    """Per class: its best recall at an earlier checkpoint by which it had arrived, minus its last recall.

    Both arrays are (checkpoints, classes). This is the measure of Chaudhry et al. (2018), by class in place of task.
    """
    earlier = np.where(arrived[:-1], recalls[:-1], np.nan)
    return np.fmax.reduce(earlier, axis=0, initial=np.nan) - recalls[-1]


def defined_mean(values: np.ndarray) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else np.nan


def latent_moves(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far each class mean moved, and how much of the way to each other class's old mean it covered.

    The distance is in percent of the mean gap between the old class means. The latent space also grows as training
    goes on, which is no move towards anything, so the new means are first centred and scaled like the old.
    """
    old, new = before - np.nanmean(before, axis=0), after - np.nanmean(after, axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        moves = new * np.sqrt(np.nansum(old**2) / np.nansum(new**2)) - old
        ways = old[None] - old[:, None]
        gaps = np.linalg.norm(ways, axis=-1)
        towards = 100 * np.einsum("il,ijl->ij", moves, ways) / gaps**2
        return 100 * np.linalg.norm(moves, axis=-1) / defined_mean(gaps[gaps > 0]), towards
