"""A vote for the classes of which the memory holds little."""

import numpy as np

from bench.online.grove.columns import Columns
from bench.online.grove.expert import Expert, RawAndScaled
from bench.online.grove.memory import Memory

SCALE = 0.25  # brings the vote to the size of the others


class Scarcity(Expert):
    """Makes up for a bias of the other experts: a class with few rows has fewer leaves and further neighbours."""

    def __init__(self) -> None:
        self.prior = [0.05]

    def rescale(self, memory: Memory, columns: Columns) -> None:
        self.scores = -SCALE * np.log(memory.held)

    def learn(self, batch: RawAndScaled, labels: np.ndarray, memory: Memory, columns: Columns) -> None:
        self.rescale(memory, columns)

    def vote(self, batch: RawAndScaled, votes: np.ndarray) -> None:
        votes[0] = self.scores
