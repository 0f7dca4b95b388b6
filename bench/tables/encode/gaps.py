"""Flags that say where a number is missing."""

import numpy as np

from bench.core.codec import Storable

NO_FLAG = -1
MOST_CLASSES = 16  # further ones share their counts
PRIOR_ROWS = 10


class GapFlags(Storable):
    """Missing-value indicators. A column takes one at its first gap, and columns share them once all are taken.

    A shared flag weights each gap by how well its column's gaps have told the classes apart.
    """

    def __init__(self, columns: int, width: int, classes: int) -> None:
        self.width, self.flag_of = width, np.full(columns, NO_FLAG)
        self.rows = np.zeros(min(classes, MOST_CLASSES))  # of each class
        self.gaps = np.zeros((len(self.rows), columns))

    @property
    def flagged(self) -> int:
        return int(np.count_nonzero(self.flag_of != NO_FLAG))

    def admit(self, is_gap: np.ndarray) -> None:
        for column in np.flatnonzero(is_gap.any(axis=0) & (self.flag_of == NO_FLAG)) if self.width else ():
            self.flag_of[column] = self.flagged % self.width

    def count(self, is_gap: np.ndarray, labels: np.ndarray) -> None:
        """Count the gaps by class. Call it after `transform`, so that a row's own label is never part of its flags."""
        classes, (rows, columns) = labels % len(self.rows), np.nonzero(is_gap)
        self.rows += np.bincount(classes, minlength=len(self.rows))
        np.add.at(self.gaps, (classes[rows], columns), 1)

    def transform(self, is_gap: np.ndarray) -> np.ndarray:
        flags = np.zeros((len(is_gap), self.width))
        rows, columns = np.nonzero(is_gap & (self.flag_of != NO_FLAG))
        if len(rows):
            weights = self._telling()[columns] if self.flagged > self.width else 1
            np.add.at(flags, (rows, self.flag_of[columns]), weights)
        return flags

    def _telling(self) -> np.ndarray:
        """For each column, how far its share of gaps differs between classes, from 0 to 1."""
        overall = self.gaps.sum(axis=0) / max(self.rows.sum(), 1)
        shares = (self.gaps + PRIOR_ROWS * overall) / (self.rows[:, None] + PRIOR_ROWS)
        return np.ptp(shares, axis=0)
