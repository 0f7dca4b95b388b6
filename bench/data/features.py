"""From a table's values to the vectors that a learner sees. All that is learned here comes from the given rows."""

from dataclasses import dataclass

import numpy as np

from bench.core.limits import check_values

FEW_CATEGORIES = 20
MOST_CATEGORIES = 100
CHUNK_VALUES = 1 << 21


@dataclass(frozen=True, eq=False)
class RawFeatures:
    """Arrays of (rows, columns), in file order."""

    numbers: np.ndarray  # NaN where missing; float64, because float32 would round a timestamp to two minutes
    categories: np.ndarray  # codes in alphabetical order, so that no row decides the order of another's features
    cycles: np.ndarray  # from -1 to 1, and used as they are
    standardise: bool = True

    @property
    def needs_fitting(self) -> bool:
        return bool(self.categories.size or (self.numbers.size and (self.standardise or np.isnan(self.numbers).any())))

    def vectors(self, rows: np.ndarray, fitted_on: np.ndarray) -> np.ndarray:
        """The numbers, a flag for each that is missing somewhere in `fitted_on`, the cycles, and the categories."""
        medians, flagged, mean, spread = self._statistics(fitted_on)
        kept = [_kept_categories(codes[fitted_on]) for codes in self.categories.T]
        width = len(medians) + int(flagged.sum()) + self.cycles.shape[1] + sum(map(len, kept))
        check_values("With a feature for each category, the data", len(rows) * width)
        vectors = np.empty((len(rows), width), dtype=np.float32)
        step = CHUNK_VALUES // (width + 1) + 1
        for start in range(0, len(rows), step):
            chunk = rows[start : start + step]
            numbers = self.numbers[chunk]
            missing = np.isnan(numbers)
            scaled = (np.where(missing, medians, numbers) - mean) / spread
            scaled[:, np.isnan(medians)] = 0  # a column never seen filled has no known scale
            one_hot = [codes[chunk, None] == own for codes, own in zip(self.categories.T, kept, strict=True)]
            vectors[start : start + step] = np.hstack([scaled, missing[:, flagged], self.cycles[chunk], *one_hot])
        return vectors

    def _statistics(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray | float, np.ndarray | float]:
        """Each number's median, whether it is ever missing, its mean and its spread."""
        numbers = self.numbers[rows]
        missing = np.isnan(numbers)
        medians = np.where(missing.all(axis=0), np.nan, 0)
        for column in np.flatnonzero(np.isnan(self.numbers).any(axis=0) & ~np.isnan(medians)):  # no other is needed
            medians[column] = np.median(numbers[~missing[:, column], column])
        if not self.standardise:
            return medians, missing.any(axis=0), 0.0, 1.0
        np.copyto(numbers, medians, where=missing)
        mean, spread = numbers.mean(axis=0), numbers.std(axis=0)
        return medians, missing.any(axis=0), mean, np.where(spread > 1e-10 * abs(mean), spread, 1)


def _kept_categories(codes: np.ndarray) -> np.ndarray:
    """Those that get a feature. Of many, only the commonest that repeat: an id then gets none."""
    seen, counts = np.unique(codes, return_counts=True)
    if len(seen) <= FEW_CATEGORIES:
        return seen
    commonest = np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]
    return np.sort(seen[commonest[counts[commonest] > 1]])
