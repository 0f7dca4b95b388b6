"""What the ensemble asks of an expert."""

from typing import NamedTuple

import numpy as np

from bench.core.compiled import compiled
from bench.online.grove.columns import Columns
from bench.online.grove.memory import Memory
from bench.online.part import Part

SOFT = 3.0  # a gap in log-likelihood beyond this counts less and less


class RawAndScaled(NamedTuple):
    raw: np.ndarray
    scaled: np.ndarray


class Expert(Part):
    """Casts one or more votes. A vote scores each class for each row, as if all classes were equally common."""

    prior: list[float]  # the weight with which each vote starts

    def start(self, memory: Memory, columns: Columns) -> None:
        """Fit afresh, because a class has arrived."""
        self.rescale(memory, columns)

    def rescale(self, memory: Memory, columns: Columns) -> None:
        """Follow a new survey of the columns."""
        raise NotImplementedError

    def learn(self, batch: RawAndScaled, labels: np.ndarray, memory: Memory, columns: Columns) -> None:
        """Learn a batch, which the memory holds already."""
        raise NotImplementedError

    def vote(self, batch: RawAndScaled, votes: np.ndarray) -> None:
        """Fill `votes[vote, row, class]`, which holds zeros."""
        raise NotImplementedError


class Refitted(Expert):
    """An expert with one model a horizon, each refitted from the memory ten times while its horizon passes."""

    REFITS = 10
    LEAST_OFFERED = 20

    def __init__(self, horizons: tuple[int, ...]) -> None:
        self.horizons = horizons
        self.prior = [0.05 for _ in horizons]
        self.due = [0 for _ in horizons]

    def learn(self, batch: RawAndScaled, labels: np.ndarray, memory: Memory, columns: Columns) -> None:
        for which, due in enumerate(self.due):
            if memory.now >= due:
                self._refit(which, memory)

    def _refit_all(self, memory: Memory) -> None:
        for which in range(len(self.horizons)):
            self._refit(which, memory)

    def _refit(self, which: int, memory: Memory) -> None:
        self._fit(which, memory, memory.reach(self.horizons[which], self.LEAST_OFFERED))
        self.due[which] = memory.now + memory.span(self.horizons[which], self.LEAST_OFFERED) // self.REFITS

    def _fit(self, which: int, memory: Memory, offered: np.ndarray) -> None:
        raise NotImplementedError


@compiled
def soften(votes: np.ndarray) -> None:
    """Turn log-likelihoods into votes: 0 for the best class. A simple model is not believed when it is very sure."""
    for which in range(votes.shape[0]):
        for i in range(votes.shape[1]):
            best = votes[which, i, 0]
            for label in range(votes.shape[2]):
                best = max(best, votes[which, i, label])
            for label in range(votes.shape[2]):
                votes[which, i, label] = -SOFT * np.log(np.float32(1 + (best - votes[which, i, label]) / SOFT))
