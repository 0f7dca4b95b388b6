"""The features of timestamps: where each lies in the day, the week and the year, and how late it is."""

import numpy as np

from bench.core.codec import Storable
from bench.tables.encode.scaling import Scaler

DAY = 86_400
PERIODS = DAY * np.array([1, 7, 365.2425])
STRONGEST_TREND = 0.5  # a rank correlation with the order of arrival


class Calendar(Storable):
    """Features of timestamps. One that rises with the stream is withheld, since each new row would be out of range."""

    def __init__(self, width: int) -> None:
        self.scaler = Scaler(width)
        self.earliest, self.latest = np.full(width, np.nan), np.full(width, np.nan)
        self.follows_stream = np.ones(width, dtype=bool)

    def learn(self, seconds: np.ndarray) -> None:
        self.earliest = np.fmin(self.earliest, np.fmin.reduce(seconds))
        self.latest = np.fmax(self.latest, np.fmax.reduce(seconds))
        if self.scaler.learn(seconds):
            self.follows_stream = np.array([_follows(self.scaler.arrivals, one) for one in self.scaler.sample.T])

    def lateness(self, seconds: np.ndarray) -> np.ndarray:
        """The scaled time. NaN for a column that rises with the stream, as an order's time does."""
        return np.where(self.follows_stream, np.nan, self.scaler.transform(seconds))

    def phases(self, seconds: np.ndarray) -> np.ndarray:
        """The position in the day, the week and the year, from 0 to 1. NaN until that period has passed once."""
        has_recurred = (self.latest - self.earliest)[:, None] >= PERIODS
        phases = np.where(has_recurred, seconds[..., None] % PERIODS / PERIODS, np.nan)
        return phases.reshape(len(seconds), -1)


def _follows(arrivals: np.ndarray, seconds: np.ndarray) -> bool:
    filled = ~np.isnan(seconds)
    distinct, ranks = np.unique(seconds[filled], return_inverse=True)
    return len(distinct) < 2 or bool(abs(np.corrcoef(arrivals[filled], ranks)[0, 1]) > STRONGEST_TREND)
