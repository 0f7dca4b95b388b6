"""What is known of each column: its kind, its scale, and how useful it has been."""

import numpy as np

from bench.core.compiled import compiled
from bench.online.part import Part

LINEAR = 2.0  # spreads from the centre; beyond them a number is compressed
FARTHEST = 8.0  # no spike counts for more
CATEGORY_STEP = 16.0  # puts two codes further apart than any cap on a distance


class Columns(Part):
    """Scales the rows for all experts but the trees, so that units and spikes do not matter."""

    def __init__(self, is_category: np.ndarray) -> None:
        width = len(is_category)
        self.is_category = is_category
        self.centre = np.zeros(width)
        self.spread = np.ones(width)
        self.gain = np.zeros(width)  # of the trees' recent cuts

    def survey(self, rows: np.ndarray) -> None:
        """Measure the columns on these rows."""
        with np.errstate(over="ignore"):
            rows = np.where(np.isfinite(rows), rows, np.nan)
            self.centre = _medians(rows, default=0.0)
            distance = np.abs(rows - self.centre)
            # Only values off the centre count, so that a column of mostly zeros has a spread too.
            self.spread = _medians(np.where(distance > 0, distance, np.nan), default=np.inf)

    def scale(self, rows: np.ndarray) -> np.ndarray:
        """The scaled rows. A gap among numbers becomes the centre, and one among categories a category of its own."""
        return _scale(rows, self.is_category, self.centre, self.spread)

    def usefulness(self) -> np.ndarray:
        """Each column's share of what the trees have gained."""
        return (self.gain + 1e-9) / (self.gain + 1e-9).sum()

    def best_numbers(self, most: int) -> np.ndarray:
        """The columns of numbers that the trees have found most useful."""
        numbers = np.flatnonzero(~self.is_category & np.isfinite(self.spread))
        return numbers[np.argsort(-self.gain[numbers], kind="stable")[:most]]


def _medians(rows: np.ndarray, default: float) -> np.ndarray:
    """The lower median of each column, gaps left out. np.nanmedian warns of an empty column."""
    known = (~np.isnan(rows)).sum(axis=0)
    medians = np.sort(rows, axis=0)[(known - 1) // 2, np.arange(rows.shape[1])]
    return np.where(known > 0, medians, default)


@compiled
def _scale(rows: np.ndarray, is_category: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    scaled = np.empty(rows.shape, np.float32)
    for i in range(len(rows)):
        for column in range(rows.shape[1]):
            value = rows[i, column]
            if is_category[column]:
                value = CATEGORY_STEP * (value + 1) if abs(value) < 2**31 else 0.0
            else:
                value = (value - centre[column]) / spread[column]
                if np.isnan(value):
                    value = 0.0
                elif abs(value) > LINEAR:
                    value = np.copysign(min(LINEAR + np.log(1 + abs(value) - LINEAR), FARTHEST), value)
            scaled[i, column] = value
    return scaled
