"""Weighing the experts' votes, with the recent class shares as an offset.

With the shares as an offset, the weighted votes alone are the scores for equally common classes.
"""

import numpy as np

from bench.core.compiled import compiled
from bench.online.grove.ballots import EXPERTS, MIXED, SCORES, SHARES
from bench.online.grove.regression import Regression
from bench.online.part import REORDER, Part, extended

SHARE_SPAN = 200
LEAD_SPAN = 1_000
TEMPER = 0.1  # of a log-likelihood, since neighbouring rows tell much the same
LEAST_LEAD = -5.0  # so that any set of weights can catch up soon after a drift
LEAST_PROBABILITY = 1e-3  # so that one row cannot decide the lead


class Mixer(Part):
    """Three sets of weights for the votes, mixed by the recent likelihood of their predictions.

    The slow weights say which experts suit the stream, and the fast ones follow a drift. Both learn from the votes that
    the experts cast when the label comes, which tell soonest how good they are now. The late weights learn from the
    votes as they were cast for the prediction. So they know what the wait costs, and may turn a stale vote around.
    """

    def __init__(self, prior: list[float]) -> None:
        self.prior = np.array(prior)
        self.slow = Regression(self.prior, span=2_000.0, ridge=3.0, lowest=0.0)
        self.fast = Regression(self.prior, span=60.0, ridge=5.0, lowest=-np.inf)
        self.late = Regression(self.prior, span=1_000.0, ridge=3.0, lowest=-np.inf)
        self.leads = np.zeros(3)  # the logarithms of their trust
        self.counts = np.zeros(0)  # of each class's recent rows

    def add_classes(self, count: int) -> None:
        self.counts = extended(self.counts, count)
        self.shares = np.ones(len(self.counts))  # only their ratios matter

    def mix(self, ballots: np.ndarray) -> None:
        """Fill in the scores, from the experts' votes."""
        weights = self.slow.weights, self.fast.weights, self.late.weights
        _mix(ballots[EXPERTS], weights, self.leads, ballots[SCORES], ballots[MIXED])

    def learn(self, cast: np.ndarray, fresh: np.ndarray, labels: np.ndarray) -> None:
        """Learn from the ballots as they were `cast` for the prediction, and from `fresh` ones."""
        self.slow.learn(fresh[EXPERTS], fresh[SHARES], labels, anchor=self.prior)
        self.fast.learn(fresh[EXPERTS], fresh[SHARES], labels, anchor=self.slow.weights)
        self.late.learn(cast[EXPERTS], cast[SHARES], labels, anchor=self.prior)
        _judge(cast[SCORES], cast[SHARES], labels, self.leads)

    def count(self, labels: np.ndarray) -> None:
        _count(labels, self.counts, self.shares)


@compiled
def _count(labels: np.ndarray, counts: np.ndarray, shares: np.ndarray) -> None:
    for truth in labels:
        for label in range(len(counts)):
            counts[label] = max(counts[label] * (1 - 1 / SHARE_SPAN), 1e-9)  # tinier numbers are slow to work with
        counts[truth] += 1
    for label in range(len(counts)):
        shares[label] = counts[label] + 1 / len(counts)


@compiled
def _mix(
    votes: np.ndarray, weights: tuple[np.ndarray, ...], leads: np.ndarray, scores: np.ndarray, mixed: np.ndarray
) -> None:
    trust = np.exp(leads) / np.exp(leads).sum()
    for which, own in enumerate(weights):
        for i in range(votes.shape[1]):
            for label in range(votes.shape[2]):
                for j in range(len(votes)):
                    scores[which, i, label] += own[j] * votes[j, i, label]
                mixed[i, label] += trust[which] * scores[which, i, label]


@compiled(fastmath=REORDER)
def _judge(scores: np.ndarray, shares: np.ndarray, labels: np.ndarray, leads: np.ndarray) -> None:
    for which in range(len(leads)):
        for i, truth in enumerate(labels):
            if truth < shares.shape[1] and shares[i, truth]:
                total = 0.0
                for label in range(shares.shape[1]):
                    total += shares[i, label] * np.exp(min(scores[which, i, label] - scores[which, i, truth], 50.0))
                leads[which] += TEMPER * np.log(shares[i, truth] / total + LEAST_PROBABILITY)
    leads[:] = np.maximum((leads - leads.max()) * np.exp(-len(labels) / LEAD_SPAN), LEAST_LEAD)
