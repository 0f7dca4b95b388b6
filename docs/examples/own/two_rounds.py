import numpy as np

import bench


def one_common(data, class_of, rng, rest: float = 0.1):
    """An imbalance: one random subclass stays whole, and the others keep the share `rest`."""
    shares = np.full(len(class_of), rest)
    shares[rng.integers(len(shares))] = 1
    return shares


def two_rounds(candidates, rng):
    """A stream: each subclass brings half of its samples, and then each comes again with the rest."""
    halves = [np.array_split(ids, 2) for ids in candidates.retained(rng)]
    return bench.Stream.of_tasks([own[turn] for turn in (0, 1) for own in halves])
