"""How common each class is at present."""

import numpy as np

from bench.core.codec import Storable
from bench.online.part import extended

# The rows in which a label's weight fades to 1/e. A shorter span would follow the order in which late labels arrive.
SPANS = np.array([200.0, 1_000.0, 5_000.0, 50_000.0])
RECORD_SPAN = 5_000


class RecentMix(Storable):
    """Fading counts of the labels over several spans, each trusted as far as it has lately foretold the labels.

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
        """Bayes' rule, for probabilities that assume equally common classes."""
        trust = np.exp(self.records - self.records.max())
        weighted = probabilities * (trust @ self._shares(probabilities.shape[1]))
        return weighted / weighted.sum(axis=1, keepdims=True)

    def _counts(self, classes: int) -> np.ndarray:
        new = classes - self.counts.shape[1]
        return extended(self.counts, new, axis=1) if new else self.counts

    def _shares(self, classes: int) -> np.ndarray:
        """By span. One more row is spread over the classes, so that none is impossible."""
        counts = self._counts(classes) + 1 / classes
        return counts / counts.sum(axis=1, keepdims=True)
