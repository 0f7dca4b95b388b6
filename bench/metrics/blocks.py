"""Cut scored rows into blocks that are nearly independent of each other, whatever holds within a block."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

TIME_BLOCKS = 10  # few and long, so that slow drift stays within a block; also the windows of windowed_balanced
SCATTERED_BLOCKS = 100
GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # its fractional part, in 64 bits


@dataclass(frozen=True, eq=False)
class Blocks:
    """One way to cut the rows. An *occasion* is a row, a group's rows of one class, or a spell of one class in time."""

    of_row: np.ndarray
    count: int
    occasions: np.ndarray  # by class
    most_independent: float = np.inf  # of the blocks

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.of_row, minlength=self.count)

    @property
    def effective_count(self) -> float:
        """The effective number of independent blocks of equal size."""
        return min(_effective_count(self.sizes), self.most_independent)


def cuts(row: np.ndarray, label: np.ndarray, group: np.ndarray | None, in_time: bool) -> dict[str, Blocks]:
    """The ways to cut the rows into blocks, by their unit: `time`, `group` or both, and else `row`.

    >>> cuts(np.arange(20), np.arange(20) // 5 % 2, None, in_time=True)["time"].occasions.tolist()
    [2, 2]
    """
    found = {}
    if in_time:
        starts = np.flatnonzero(np.diff(label.astype(np.int64), prepend=-1))
        # Spells as long as blocks tie neighbouring blocks together, so that only every other one counts.
        independent = max(_effective_count(np.diff(starts, append=len(label))), TIME_BLOCKS) / 2
        found["time"] = Blocks(windows(len(label)), TIME_BLOCKS, np.bincount(label[starts]), independent)
    if group is not None:
        classes = int(label.max()) + 1
        occasions = np.bincount(np.unique(np.unique(group, return_inverse=True)[1] * classes + label) % classes)
        found["group"] = Blocks(_scattered(group), SCATTERED_BLOCKS, occasions)
    return found or {"row": Blocks(_scattered(row), SCATTERED_BLOCKS, np.bincount(label))}


def windows(rows: int) -> np.ndarray:
    """Each row's window, as np.array_split cuts them."""
    sizes = np.full(TIME_BLOCKS, rows // TIME_BLOCKS)
    sizes[: rows % TIME_BLOCKS] += 1
    return np.repeat(np.arange(TIME_BLOCKS), sizes)


def _effective_count(sizes: np.ndarray) -> float:
    """Kish's effective sample size, for parts of these sizes."""
    return float(sizes.sum() ** 2 / (sizes**2).sum())


def _scattered(ids: np.ndarray) -> np.ndarray:
    """Each id's block. Fibonacci hashing fills the blocks evenly, and gives an id the same block in every run."""
    return (ids.astype(np.uint64) * GOLDEN_RATIO // np.uint64(2**64 // SCATTERED_BLOCKS + 1)).astype(np.int64)
