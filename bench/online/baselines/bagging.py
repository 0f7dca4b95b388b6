"""Oversampling and undersampling online bagging, OOB and UOB (Wang, Minku and Yao, 2015; for many classes, 2016)."""

from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from bench.core.errors import InputError
from bench.online.baselines.hoeffding import LARGEST, HoeffdingTrees
from bench.online.classifier import StreamClassifier, category_mask
from bench.online.part import extended
from bench.tables.encode.scaling import Scaler

UNUSABLE = np.inf  # the trees pass over it, whereas they count a gap
FEWEST_ROWS = 5  # fewer do not show which value is the outlier


class OnlineBagging(StreamClassifier):
    """Each member learns each row a Poisson number of times. The rate depends on the time-decayed class sizes."""

    takes_raw = assumes_equal_classes = True
    trees_: HoeffdingTrees
    scaler_: Scaler
    sizes_: np.ndarray
    rng_: np.random.Generator

    def __init__(
        self,
        members: int = 10,
        decay: float = 0.9,
        categorical_features: list[int] | None = None,
        random_state: int | None = None,
    ) -> None:
        self.members = members
        self.decay = decay
        self.categorical_features = categorical_features
        self.random_state = random_state

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The mean of the members' probabilities."""
        rows = self._rows_to_predict(X)
        return self._in_order_of_classes(self.trees_.probabilities(self._tamed(rows)))

    def warm_up(self) -> None:
        """Compile the inner loops, or load them from the cache, so that no later call waits. Changes no state."""
        rows = np.arange(20.0)[:, None]
        OOB(random_state=0).fit(rows, np.arange(20) % 2).predict(rows)

    def _target_size(self) -> float:
        """The size to which every class is resampled."""
        raise NotImplementedError

    def _start(self, width: int) -> None:
        if not isinstance(self.members, Integral) or not 1 <= self.members <= 1_000:
            raise InputError(f"members={self.members!r}: give a whole number from 1 to 1,000.")
        if not isinstance(self.decay, Real) or not 0 < self.decay < 1:
            raise InputError(f"decay={self.decay!r}: give a number between 0 and 1, such as 0.9.")
        self.trees_ = HoeffdingTrees(int(self.members), category_mask(self.categorical_features, width))
        self.scaler_ = Scaler(np.count_nonzero(self.trees_.categories == 0))
        self.sizes_ = np.zeros(0)
        self.rng_ = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))

    def _learn(self, rows: np.ndarray, labels: np.ndarray) -> None:
        rates = np.array([self._rate(label) for label in labels.tolist()])
        self.scaler_.learn(self._numbers(rows))
        self.trees_.learn(self._tamed(rows), labels, self.rng_.poisson(rates[:, None], (len(rows), self.members)))

    def _numbers(self, rows: np.ndarray) -> np.ndarray:
        numbers = rows[:, self.trees_.categories == 0]
        return np.where(np.abs(numbers) < LARGEST, numbers, np.nan)

    def _tamed(self, rows: np.ndarray) -> np.ndarray:
        """The rows with their outliers pulled in, since one spike would spoil a leaf's Gaussians for good."""
        scaler, tamed = self.scaler_, rows.copy()
        numbers = scaler.centre + scaler.spread * scaler.transform(scaler.with_gaps(self._numbers(rows)))
        has_scale = (scaler.spread > 0) & (scaler.seen >= FEWEST_ROWS)
        tamed[:, self.trees_.categories == 0] = np.where(has_scale | np.isnan(numbers), numbers, UNUSABLE)
        return tamed

    def _rate(self, label: int) -> float:
        if label == len(self.sizes_):
            self.sizes_ = extended(self.sizes_, 1)
        self.sizes_ = self.decay * self.sizes_
        self.sizes_[label] += 1 - self.decay
        return self._target_size() / self.sizes_[label]


class OOB(OnlineBagging):
    """Online bagging of Hoeffding trees that oversamples every class to the size of the largest.

    >>> OOB(random_state=0).fit([[1.0], [2.0], [1.5], [9.0]] * 5, [0, 0, 0, 1] * 5).predict([[9.0]]).tolist()
    [1]
    """

    def _target_size(self) -> float:
        return self.sizes_.max()


class UOB(OnlineBagging):
    """Online bagging of Hoeffding trees that undersamples every class to the size of the smallest.

    >>> UOB(random_state=0).fit([[1.0], [2.0], [1.5], [9.0]] * 5, [0, 0, 0, 1] * 5).predict([[9.0]]).tolist()
    [1]
    """

    def _target_size(self) -> float:
        return self.sizes_.min()
