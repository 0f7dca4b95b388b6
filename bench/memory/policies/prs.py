import numpy as np

from bench.core.options import Fraction, checked
from bench.memory.buffer import Buffer, Policy, Sample


class PRS(Policy):
    """Partitioning reservoir sampling (Kim et al., 2020), for one label per sample.

    A class's quota grows with its count to the power rho: 0 is balanced, 1 is proportional.
    """

    def __init__(self, rho: float = 0.0) -> None:
        self.rho = checked("memory.rho", rho, Fraction)

    def choose(self, sample: Sample, memory: Buffer) -> int | None:
        total = sum(seen**self.rho for seen in memory.seen.values())
        quota = {label: memory.size * seen**self.rho / total for label, seen in memory.seen.items()}
        if memory.rng.random() >= quota[sample.label] / memory.seen[sample.label]:
            return None
        labels = [label for label, count in memory.counts.items() if count]
        excess = np.array([memory.counts[label] - quota[label] for label in labels])
        victim = np.argmax(excess + memory.rng.gumbel(size=len(labels)))  # a draw from softmax(excess)
        return memory.pick(memory.slots_of(labels[victim]))
