"""The `diversity` group: which class each of the data set's classes becomes."""

from typing import Annotated

import numpy as np
from pydantic import Field

from bench.core.errors import InputError


def none(original: int, rng: np.random.Generator) -> np.ndarray:
    return np.arange(original)


def merge(original: int, rng: np.random.Generator, classes: Annotated[int, Field(ge=2)]) -> np.ndarray:
    """Random groups of nearly equal size: 10 classes into 3 are 4 + 3 + 3."""
    if classes > original:
        raise InputError(
            f"diversity.classes={classes}, but the data has only {original} classes. Lower it, or use diversity=none."
        )
    return rng.permutation(np.arange(original) % classes)
