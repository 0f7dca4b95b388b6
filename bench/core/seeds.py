import zlib

import numpy as np


def generator(seed: int, purpose: str) -> np.random.Generator:
    """One independent generator per purpose, so that methods that share a seed meet the same stream and weights."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])
