"""The last stage: how far to trust the mixer, the long memory and the recent mix of the classes."""

import numpy as np

from bench.core.compiled import compiled
from bench.online.grove.ballots import BASE, BIAS, CALIBRATED, EVIDENCE, RECENT
from bench.online.grove.regression import Regression, softmax
from bench.online.part import Part, extended

SPANS = np.array([200.0, 2_000.0, 50_000.0])  # of the classes' shares: two recent ones, and the base
# The weights of the mixer, the trees, the logistic regression, the bias, and the two recent mixes:
YOUNG = np.array([1.0, 0.0, 0.0, 0.0, 0.3, 0.3])  # where they are held before the long memory is fitted
MATURE = np.array([0.1, 0.7, 0.2, 0.0, 0.1, 0.1])  # and once it is mature
LOWEST = np.array([0.02, 0.0, 0.0, -1.0, 0.0, 0.0])  # else one unforeseen storm would turn the ranking upside down
SPAN, RIDGE = 5_000.0, 150.0
BIAS_SCALE = 0.25


class Calibration(Part):
    """A logistic regression with the classes' long-run shares as its offset.

    Labels that arrive together need not be a fair sample: late flights land last. So their shares are votes like any
    other, and count as far as they have foretold the rows that were predicted at that time.
    """

    def __init__(self) -> None:
        self.regression = Regression(YOUNG, SPAN, RIDGE, LOWEST)
        self.counts = np.zeros((len(SPANS), 0))
        self.common = np.zeros((RECENT.stop - BASE, 0))  # the fields that are the same for all rows

    def add_classes(self, count: int) -> None:
        self.counts, self.common = extended(self.counts, count, axis=1), extended(self.common, count, axis=1)

    def start_from(self, counts: np.ndarray, shares: np.ndarray) -> None:
        """Start as if only these recent labels had been seen."""
        self.counts[:], self.common[0] = counts, shares / shares.sum()

    def count(self, labels: np.ndarray) -> None:
        _count(labels, self.counts, SPANS, self.common[0], self.common[BIAS - BASE], self.common[RECENT.start - BASE :])

    def begin(self, ballots: np.ndarray) -> None:
        ballots[BASE : RECENT.stop] = self.common[:, None]

    def learn(self, ballots: np.ndarray, labels: np.ndarray, maturity: float) -> None:
        self.regression.learn(ballots[CALIBRATED], ballots[BASE], labels, anchor=YOUNG + maturity * (MATURE - YOUNG))

    def balanced(self, ballots: np.ndarray) -> np.ndarray:
        """The probabilities if the classes were equally common."""
        return softmax(ballots[EVIDENCE], self.regression.weights, np.ones(ballots.shape[1:]))

    def mix(self) -> np.ndarray:
        """The class shares that it expects of the next rows, up to a factor."""
        return _mix(self.regression.weights[RECENT.start - CALIBRATED.start :], self.common)


@compiled
def _mix(weights: np.ndarray, common: np.ndarray) -> np.ndarray:
    mix = common[0].copy()
    for at, weight in enumerate(weights):
        mix *= np.exp(weight * common[at - len(weights)])
    return mix


@compiled
def _count(
    labels: np.ndarray, counts: np.ndarray, spans: np.ndarray, base: np.ndarray, bias: np.ndarray, recent: np.ndarray
) -> None:
    """Update the fading counts. Each span's shares are shrunk towards the base by one label for each class."""
    classes = counts.shape[1]
    for at, span in enumerate(spans):
        for truth in labels:
            for label in range(classes):
                counts[at, label] = max(counts[at, label] * (1 - 1 / span), 1e-9)
            counts[at, truth] += 1
    base[:] = (counts[-1] + 1 / classes) / (counts[-1].sum() + 1)
    bias[:] = BIAS_SCALE * np.log(base)
    for at in range(len(recent)):
        recent[at] = np.log((counts[at] / base + classes) / (counts[at].sum() + classes))
