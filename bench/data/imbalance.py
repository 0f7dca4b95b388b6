"""The `imbalance` group: the share of each subclass that the stream keeps."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from bench.core.errors import InputError
from bench.core.labels import as_number
from bench.core.options import AtLeastOne, Share
from bench.data.dataset import Dataset


def none(data: Dataset, class_of: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.ones(len(class_of))


def retention(
    data: Dataset,
    class_of: np.ndarray,
    rng: np.random.Generator,
    factors: Annotated[list[Share], Field(min_length=1)],
    level: Literal["subclass", "class"],
) -> np.ndarray:
    """Draw the factors without replacement, and refill them when they run out."""
    drawn = np.concatenate([rng.permutation(factors) for _ in range(0, len(class_of), len(factors))])
    return rng.permutation(drawn[: len(class_of)]) if level == "subclass" else drawn[class_of]


def long_tail(data: Dataset, class_of: np.ndarray, rng: np.random.Generator, mu: AtLeastOne) -> np.ndarray:
    """Shares fall geometrically from 1 to 1/mu, over the subclasses in random order."""
    return rng.permutation(np.geomspace(1, 1 / mu, len(class_of)))


def undersample(
    data: Dataset,
    class_of: np.ndarray,
    rng: np.random.Generator,
    mu: AtLeastOne,
    minority: int | float | str | Annotated[list[int | float | str], Field(min_length=1)],
) -> np.ndarray:
    rare = [class_index(data.class_names, one) for one in (minority if isinstance(minority, list) else [minority])]
    return np.where(np.isin(data.class_of, rare), 1 / mu, 1.0)


def class_index(names: list[str], wanted: float | str, key: str = "imbalance.minority") -> int:
    """A class by its name, or by its position where no name could be mistaken for one."""
    if str(wanted) in names:
        return names.index(str(wanted))
    if not isinstance(wanted, str):
        values = [as_number(name) for name in names]
        if wanted in values:
            return values.index(wanted)
        if wanted in range(len(names)) and set(values) == {None}:
            return int(wanted)
    shown = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    raise InputError(f"{key}={wanted} is no class of this data. Choose from: {shown}.")
