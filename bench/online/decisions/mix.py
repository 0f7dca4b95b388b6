"""How common each class is at present."""

from typing import Any

import numpy as np

from bench.core.codec import Storable
from bench.online.estimators import tags_of
from bench.online.part import extended

# The rows in which a label's weight fades to 1/e. A shorter span would follow the order in which late labels arrive.
SPANS = np.array([200.0, 1_000.0, 5_000.0, 50_000.0])
RECORD_SPAN = 5_000


class RecentMix(Storable):
    """The class shares, as a mixture of fading counts over several spans, weighted by their recent likelihood.

    So it follows a storm within a few hundred rows, and yet adds little noise to the scores of a steady, rare class.
    """

    def __init__(self) -> None:
        self.counts = np.zeros((len(SPANS), 0))
        self.records = np.zeros(len(SPANS))  # fading log-likelihoods

    def learn(self, labels: np.ndarray) -> None:
        """The labels of one batch are equally recent, so their order does not matter."""
        arrived = np.bincount(labels, minlength=self.counts.shape[1])
        self.records = self.records * np.exp(-len(labels) / RECORD_SPAN) + np.log(self._shares(len(arrived))) @ arrived
        kept = np.exp(-len(labels) / SPANS)[:, None]
        self.counts = kept * self._counts(len(arrived)) + (1 - kept) * SPANS[:, None] * arrived / len(labels)

    def applied_to(self, probabilities: np.ndarray) -> np.ndarray:
        trust = np.exp(self.records - self.records.max())
        return _weighted(probabilities, trust @ self._shares(probabilities.shape[1]))

    def _counts(self, classes: int) -> np.ndarray:
        new = classes - self.counts.shape[1]
        return extended(self.counts, new, axis=1) if new else self.counts

    def _shares(self, classes: int) -> np.ndarray:
        """The class shares for each span, smoothed by one row so that none is 0."""
        counts = self._counts(classes) + 1 / classes
        return counts / counts.sum(axis=1, keepdims=True)


class OwnMix(Storable):
    """The class shares of an estimator that learns them itself, and has `expected_mix`."""

    def __init__(self, estimator: Any) -> None:
        self.estimator, self.has_learned = estimator, False

    def learn(self, labels: np.ndarray) -> None:
        self.has_learned = True

    def applied_to(self, probabilities: np.ndarray) -> np.ndarray:
        shares = np.ones(probabilities.shape[1])
        if self.has_learned:
            shares[self.estimator.classes_] = self.estimator.expected_mix()
        return _weighted(probabilities, shares)


def mix_for(estimator: Any) -> RecentMix | OwnMix | None:
    if not tags_of(estimator).assumes_equal_classes:
        return None
    return OwnMix(estimator) if hasattr(estimator, "expected_mix") else RecentMix()


def _weighted(probabilities: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Bayes' rule, for probabilities that assume equally common classes."""
    weighted = probabilities * shares
    return weighted / weighted.sum(axis=1, keepdims=True)
