"""The `imbalance` group: the share of each subclass that the stream keeps."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from bench.core.errors import InputError
from bench.core.options import AtLeastOne, Share
from bench.data.dataset import Dataset, members
from bench.tables.values import as_number

FLIP_PLACES = 200  # at which a flip is tried


def none(data: Dataset, class_of: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.ones(len(class_of))


def retention(
    data: Dataset,
    class_of: np.ndarray,
    rng: np.random.Generator,
    factors: Annotated[list[Share], Field(min_length=1)],
    level: Literal["subclass", "class"],
) -> np.ndarray:
    """Draw the factors without replacement, and refill them when they run out."""
    drawn = np.concatenate([rng.permutation(factors) for _ in range(0, len(class_of), len(factors))])
    return rng.permutation(drawn[: len(class_of)]) if level == "subclass" else drawn[class_of]


def long_tail(
    data: Dataset,
    class_of: np.ndarray,
    rng: np.random.Generator,
    mu: AtLeastOne,
    order: Literal["random", "head_first", "tail_first"] = "random",
    rounding: Literal["nearest", "down"] = "nearest",
) -> "np.ndarray | ByArrival":
    """Shares fall geometrically from 1 to 1/mu, over the subclasses in random order or in that of their arrival."""
    sizes = np.bincount(data.subclasses[: data.train_size] + 1, minlength=len(class_of) + 1)[1:].clip(1)

    def shares(ranks: np.ndarray) -> np.ndarray:
        exact = np.geomspace(1, 1 / mu, len(ranks))[ranks]
        return exact if rounding == "nearest" else np.floor((exact * sizes).round(9)).clip(1) / sizes

    if order == "random":
        return shares(rng.permutation(len(class_of)))
    return ByArrival(lambda ranks: shares(ranks if order == "head_first" else len(ranks) - 1 - ranks))


@dataclass(frozen=True)
class ByArrival:
    """Shares that are known only once the stream has put the subclasses in order."""

    shares: Callable[[np.ndarray], np.ndarray]  # from each subclass's place in that order


def undersample(
    data: Dataset,
    class_of: np.ndarray,
    rng: np.random.Generator,
    mu: AtLeastOne,
    minority: int | float | str | Annotated[list[int | float | str], Field(min_length=1)],
) -> np.ndarray:
    rare = [class_index(data.class_names, one) for one in (minority if isinstance(minority, list) else [minority])]
    return np.where(np.isin(data.class_of, rare), 1 / mu, 1.0)


def flip(
    data: Dataset,
    class_of: np.ndarray,
    rng: np.random.Generator,
    mu: AtLeastOne,
    at: Annotated[float, Field(gt=0, lt=1)],
) -> "Flip":
    """An imbalance that reverses part way. Its rows are chosen once the stream has its order."""
    return Flip(mu, at)


@dataclass(frozen=True)
class Flip:
    """First the commonest class is `mu` times as common as the rarest. After `at` of the kept rows, it is the reverse.

    >>> labels = np.tile([0, 0, 0, 0, 1], 200)
    >>> kept = labels[Flip(mu=4, at=0.5).kept(labels, np.random.default_rng(0))]
    >>> [round(half.mean().item(), 1) for half in np.array_split(kept, 2)]
    [0.2, 0.8]
    """

    mu: float
    at: float

    def kept(self, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The positions to keep, in ascending order: as many as these shares allow."""
        labels = np.unique(labels, return_inverse=True)[1]
        before = _falling_shares(labels, self.mu)
        after = before.min() * before.max() / before
        places = np.linspace(0, len(labels), FLIP_PLACES + 1).astype(int)
        passed = np.column_stack([np.searchsorted(own, places) for own in members(labels, len(before))])
        fit_before, fit_after = (passed / before).min(axis=1), ((passed[-1] - passed) / after).min(axis=1)
        lengths = np.minimum(fit_before / self.at, fit_after / (1 - self.at))
        place, length = places[lengths.argmax()], lengths.max()
        if length * min(self.at, 1 - self.at) * before.max() < 2:
            raise InputError(
                "The classes' shares cannot change places: a class has too few rows early or late in the stream. "
                "Use stream=shuffled, or data with more rows of its rarest class."
            )
        first = _drawn(labels[:place], before * length * self.at, rng)
        return np.concatenate([first, place + _drawn(labels[place:], after * length * (1 - self.at), rng)])


def skewed(labels: np.ndarray, mu: float, rng: np.random.Generator) -> np.ndarray:
    """The positions to keep, in ascending order, for the commonest class to be `mu` times as common as the rarest."""
    labels = np.unique(labels, return_inverse=True)[1]
    shares = _falling_shares(labels, mu)
    return _drawn(labels, shares * (np.bincount(labels) / shares).min(), rng)


def _falling_shares(labels: np.ndarray, mu: float) -> np.ndarray:
    """Class shares that fall geometrically from the commonest class to the rarest, and add up to 1."""
    ranks = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
    shares = np.geomspace(mu, 1, len(ranks))[ranks]
    return shares / shares.sum()


def _drawn(labels: np.ndarray, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    classes = zip(members(labels, len(counts)), counts, strict=True)
    return np.sort(np.concatenate([rng.permutation(own)[: max(1, round(count))] for own, count in classes]))


def class_index(names: list[str], wanted: float | str, key: str = "imbalance.minority") -> int:
    """A class by its name, or by its position where no name could be mistaken for one."""
    if str(wanted) in names:
        return names.index(str(wanted))
    if not isinstance(wanted, str):
        values = [as_number(name) for name in names]
        if wanted in values:
            return values.index(wanted)
        if wanted in range(len(names)) and set(values) == {None}:
            return int(wanted)
    shown = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    raise InputError(f"{key}={wanted} is no class of this data. Choose from: {shown}.")
