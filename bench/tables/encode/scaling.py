"""Bring numbers to a common scale as their rows come, whatever their units and their outliers."""

import numpy as np

from bench.core.codec import Storable

SAMPLE_ROWS = 1024
LONGEST_WAIT = 1000  # rows between two reviews of the scales
SETTLED = 200  # values that differ from the median; with fewer, a column's scale is still being found
TOLERANCE = 2.0  # a settled scale stays until it is off by this factor, or by this many spreads
OUTLIER = 5.0  # typical deviations; what lies further out counts as lying here
LINEAR_REACH, LONGEST_TAIL = 3.0, 50.0  # in spreads
LARGEST_SCALED = LINEAR_REACH + np.log1p(LONGEST_TAIL)
ONLY_DEVIATION = 2.0  # what the first value that differs will be scaled to
PLACEHOLDER_SHARE, FEWEST_PLACEHOLDERS = 0.03, 5  # of a column's values; fewer are outliers like any other
FEWEST_MEASURED = 20  # different values; fewer do not show a column's range


class Scaler(Storable):
    """Robust standardisation, with centres and spreads from a uniform sample of the rows so far.

    A learner's memory and weights hold rows as they were scaled then. So a settled scale changes only if it is far off.
    """

    def __init__(self, width: int) -> None:
        self.centre, self.spread = np.full(width, np.nan), np.zeros(width)  # a constant column has no spread
        self.is_settled = np.zeros(width, dtype=bool)
        self.placeholder = np.full(width, np.nan)  # a far, frequent value, which sets no scale
        self.sample, self.arrivals = np.empty((0, width)), np.empty(0, dtype=np.int64)
        self.seen, self.next_review = 0, 1
        self.rng = np.random.default_rng(0)

    def learn(self, x: np.ndarray) -> bool:
        """Returns whether the scales were reviewed."""
        self._draw_sample(x)
        if self.seen < self.next_review:
            return False
        self.next_review = self.seen + min(self.seen // 4, LONGEST_WAIT)
        self._review()
        return True

    def transform(self, x: np.ndarray) -> np.ndarray:
        """Linear near the centre, logarithmic further out, and bounded. A gap stays NaN."""
        gaps = x - self.centre
        z = np.divide(gaps, self.spread, out=ONLY_DEVIATION * np.sign(gaps), where=self.spread > 0)
        if (far := np.abs(z) > LINEAR_REACH).any():
            excess = np.minimum(np.abs(z[far]) - LINEAR_REACH, LONGEST_TAIL)
            z[far] = np.copysign(LINEAR_REACH + np.log1p(excess), z[far])
        return z

    def with_gaps(self, x: np.ndarray) -> np.ndarray:
        """The rows with NaN in place of each placeholder, such as -999."""
        is_placeholder = x == self.placeholder
        return np.where(is_placeholder, np.nan, x) if is_placeholder.any() else x

    def _draw_sample(self, x: np.ndarray) -> None:
        """Reservoir sampling (Vitter, 1985)."""
        arrivals = self.seen + np.arange(len(x))
        self.seen += len(x)
        if room := SAMPLE_ROWS - len(self.sample):
            self.sample = np.concatenate([self.sample, x[:room]])
            self.arrivals = np.concatenate([self.arrivals, arrivals[:room]])
            x, arrivals = x[room:], arrivals[room:]
        slots = (self.rng.random(len(x)) * (arrivals + 1)).astype(np.int64)
        for row in np.flatnonzero(slots < SAMPLE_ROWS).tolist():
            self.sample[slots[row]], self.arrivals[slots[row]] = x[row], arrivals[row]

    def _review(self) -> None:
        found = _placeholders(self.sample)
        self.placeholder = np.where(np.isnan(found), self.placeholder, found)
        centre, spread, varied = _robust_moments(self.with_gaps(self.sample))
        has_moved = np.abs(centre - self.centre) > TOLERANCE * self.spread
        has_widened, has_narrowed = spread > TOLERANCE * self.spread, TOLERANCE * spread < self.spread
        renewed = (has_moved | has_widened | has_narrowed | ~self.is_settled) & ~np.isnan(centre)
        self.centre, self.spread = np.where(renewed, centre, self.centre), np.where(renewed, spread, self.spread)
        self.is_settled = np.where(renewed, varied >= SETTLED, self.is_settled)


def _placeholders(sample: np.ndarray) -> np.ndarray:
    """Each column's placeholder, such as -999, or NaN: a common extreme, further from the rest than they are wide."""
    lowest, highest = np.fmin.reduce(sample), np.fmax.reduce(sample)
    fewest = np.maximum(PLACEHOLDER_SHARE * (~np.isnan(sample)).sum(axis=0), FEWEST_PLACEHOLDERS)
    found = np.full(sample.shape[1], np.nan)
    for end, other_end in ((lowest, highest), (highest, lowest)):
        is_end = sample == end
        columns = np.flatnonzero(is_end.sum(axis=0) >= fewest)
        others = np.where(is_end[:, columns], np.nan, sample[:, columns])
        gap = np.fmin.reduce(np.abs(others - end[columns]))
        extent = np.abs(other_end - end)[columns] - gap
        for column in columns[(extent > 0) & (gap > extent)]:
            if len(np.unique(sample[:, column])) > FEWEST_MEASURED:
                found[column] = end[column]
    return found


def _robust_moments(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's winsorised mean and standard deviation, and how many of its values differ from the median."""
    median = _medians(sample)
    deviations = sample - median
    varies = np.abs(deviations) > 1e-12 * np.abs(median)  # more than rounding
    typical = np.nan_to_num(_medians(np.where(varies, np.abs(deviations), np.nan)))
    deviations = deviations.clip(-OUTLIER * typical, OUTLIER * typical)
    filled = np.maximum((~np.isnan(sample)).sum(axis=0), 1)
    shift = np.nansum(deviations, axis=0) / filled
    spread = np.sqrt(np.nansum((deviations - shift) ** 2, axis=0) / filled)
    # A column that is nearly always the same has next to no spread, which would blow its few other values up.
    return median + shift, np.maximum(spread, typical / ONLY_DEVIATION), varies.sum(axis=0)


def _medians(values: np.ndarray) -> np.ndarray:
    """np.nanmedian, without its loop over the columns and its warning for an empty one."""
    middle = np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0) / 2
    ordered, columns = np.sort(values, axis=0), np.arange(values.shape[1])
    return (ordered[np.floor(middle).astype(int), columns] + ordered[np.ceil(middle).astype(int), columns]) / 2
