import zlib

import numpy as np

SEED_KEYS = ("random_state", "seed")  # as scikit-learn and River call an estimator's


def generator(seed: int, purpose: str) -> np.random.Generator:
    """One independent generator per purpose, so that methods that share a seed meet the same stream and weights."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])
