"""Which rows are held out. Rows of one group stay on one side, and where rows have times, the latest are held out."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

CLOSE = 0.25  # of its share: a class that is off by no more needs no mending
MOST_EXCESS = 0.2  # of a class's rows, beyond its share
DRAWS = 10


class Rules(NamedTuple):
    share: float | None  # None: the second file is the test set
    seed: int
    balances_groups: bool = True  # false only to repeat the split of a store of format 2


def members(groups: np.ndarray, count: int) -> list[np.ndarray]:
    """The positions of each group from 0 to count - 1, in ascending order."""
    order = np.argsort(groups.astype(np.min_scalar_type(count)), kind="stable")  # small integers sort in linear time
    return np.split(order, np.cumsum(np.bincount(groups, minlength=count))[:-1])


def hold_out(classes: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of `share` of each class. A class of two or more keeps a sample on each side."""
    mask = np.zeros(len(classes), dtype=bool)
    for own in members(classes, classes.max() + 1):
        mask[rng.permutation(own)[: min(max(round(share * len(own)), 1), len(own) - 1)]] = True
    return mask


def divide(
    classes: np.ndarray,
    times: np.ndarray | None,
    groups: np.ndarray | None,
    share: float,
    rng: np.random.Generator,
    balances_groups: bool = True,
) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the held-out rows, and of the rows that neither side may use.

    >>> classes, times, groups = np.zeros(5, int), np.arange(5), np.array([0, 1, 2, 3, 0])
    >>> held_out, unused = divide(classes, times, groups, 0.2, np.random.default_rng(0))
    >>> held_out.nonzero()[0].tolist(), unused.nonzero()[0].tolist()
    ([4], [0])
    """
    if times is not None:
        held_out = _latest(times, share)
    elif groups is not None:
        held_out = (_balanced_groups if balances_groups else _whole_groups)(classes, groups, share, rng)
    else:
        held_out = hold_out(classes, share, rng)
    return held_out, across(held_out, groups, rng)


def across(held_out: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """A mask of the rows to leave out, so that no group lies on both sides.

    Such a group loses its training rows. Once half of all training rows are lost, it loses its held-out rows instead.
    """
    if groups is None:
        return np.zeros(len(held_out), dtype=bool)
    trained, tested = (np.bincount(groups[side], minlength=groups.max() + 1) for side in (~held_out, held_out))
    shared = rng.permutation(np.flatnonzero((trained > 0) & (tested > 0)))
    is_affordable = np.cumsum(trained[shared]) <= trained.sum() / 2
    return np.where(held_out, np.isin(groups, shared[~is_affordable]), np.isin(groups, shared[is_affordable]))


def _latest(times: np.ndarray, share: float) -> np.ndarray:
    """A mask of the latest rows. Those of equal time stay together, unless that leaves one side nearly empty."""
    order = np.argsort(times, kind="stable")
    wanted = max(1, min(round((1 - share) * len(times)), len(times) - 1))
    changes = np.flatnonzero(times[order][1:] != times[order][:-1]) + 1
    leaves_training_rows = changes >= wanted / 4
    leaves_test_rows = len(times) - changes >= (len(times) - wanted) / 10  # a small test set only widens intervals
    changes = changes[leaves_training_rows & leaves_test_rows]
    first = changes[np.abs(changes - wanted).argmin()] if len(changes) else wanted
    return np.argsort(order) >= first


def is_off(held_out: np.ndarray, sizes: np.ndarray, share: float) -> np.ndarray:
    """For each class, whether one side has under half of its share, or the held-out side far more than its own."""
    found = held_out / np.maximum(sizes, 1)
    starves_a_side = (found < share / 2) | (1 - found < (1 - share) / 2)
    is_excessive = found > share + MOST_EXCESS
    is_beyond_rounding = abs(held_out - _wanted(sizes, share)) > 1
    return (starves_a_side | is_excessive) & is_beyond_rounding


def _wanted(sizes: np.ndarray, share: float) -> np.ndarray:
    return np.minimum(np.round(share * sizes).clip(1), (sizes - 1).clip(0))


def _balanced_groups(classes: np.ndarray, groups: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """A draw of whole groups, mended where a large one has taken a class far from its share."""
    groups, sizes = np.unique(groups, return_inverse=True)[1], np.bincount(classes)
    counts = sparse.csr_array((np.ones(len(classes)), (groups, classes)))
    for _ in range(DRAWS):
        is_held_out = np.bincount(groups, _whole_groups(classes, groups, share, rng)) > 0
        _mend(is_held_out, counts, share, rng)
        if not is_off(counts.T @ is_held_out, sizes, share).any():
            break
    return is_held_out[groups]


def _mend(is_held_out: np.ndarray, counts: sparse.csr_array, share: float, rng: np.random.Generator) -> None:
    """Move groups across, in random order, while that lowers the squared errors of the classes' shares."""
    sizes = counts.sum(axis=0).clip(1)
    shares, tolerance = sparse.csr_array(counts / sizes), np.maximum(CLOSE * min(share, 1 - share), 1 / sizes)
    errors, squares = shares.T @ is_held_out - _wanted(sizes, share) / sizes, shares.power(2).sum(axis=1)
    while len(useful := np.flatnonzero(squares + np.where(is_held_out, -2, 2) * (shares @ errors) < -1e-12)):
        for group in rng.permutation(useful):
            if (abs(errors) <= tolerance).all():
                return
            own, sign = slice(*shares.indptr[group : group + 2]), -1 if is_held_out[group] else 1
            if squares[group] + 2 * sign * shares.data[own] @ errors[shares.indices[own]] < 0:
                errors[shares.indices[own]] += sign * shares.data[own]
                is_held_out[group] ^= True


def _whole_groups(classes: np.ndarray, groups: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """As `hold_out`, for whole groups. Each goes by its rarest class, so that a rare class reaches both sides."""
    groups = np.unique(groups, return_inverse=True)[1]
    sizes, rarity = np.bincount(groups), np.argsort(np.argsort(np.bincount(classes), kind="stable"))
    rarest = np.full(len(sizes), len(rarity) - 1)
    np.minimum.at(rarest, groups, rarity[classes])
    is_held_out = np.zeros(len(sizes), dtype=bool)
    for own in members(rarest, len(rarity)):
        if len(own) < 2:
            continue
        wanted, drawn = share * sizes[own].sum(), rng.permutation(own)
        drawn = drawn[np.argsort(sizes[drawn] > max(wanted, np.median(sizes[own])), kind="stable")]  # giants last
        count = np.abs(np.cumsum(sizes[drawn])[:-1] - wanted).argmin() + 1
        is_held_out[drawn[:count]] = True
    return is_held_out[groups]
