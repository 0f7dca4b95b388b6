"""Arrays, lists, tensors and pandas objects as columns of class names, row for row."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bench.core.errors import InputError

log = logging.getLogger(__name__)


def as_array(values: Any) -> np.ndarray:
    if hasattr(values, "detach"):  # a tensor; numpy has no bfloat16
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() and values.element_size() < 4 else values
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError("The rows differ in length. Give one class, or one score per class, for each.") from None
    if array.dtype.kind == "U" and isinstance(values, list | tuple):  # or NaN would become a class
        return np.array(values, dtype=object)
    return array


def named(codes: np.ndarray, names: Sequence[str]) -> pd.Categorical:
    """Equal names become one category, and unused ones none. A code of −1 and an empty name are missing."""
    merged, categories = pd.factorize(np.array([name or None for name in names], dtype=object))
    column = pd.Categorical.from_codes(np.append(merged, -1)[codes], pd.Index(categories, dtype=object))
    return column.remove_unused_categories()


def as_column(values: np.ndarray, keep_empty: bool = False) -> pd.Categorical:
    codes, distinct = pd.factorize(values)
    return named(codes, [str(value) or '""' * keep_empty for value in distinct.tolist()])


def aligned(arguments: dict[str, Any]) -> list[Any]:
    """The values, with every pandas object in the row order of the first. Anything else goes by position."""
    indexed = {name: value for name, value in arguments.items() if isinstance(value, pd.Series | pd.DataFrame)}
    leaders: list[str] = []  # the first with each set of row names
    for name, value in indexed.items():
        for leader in leaders:
            if (matched := _in_order_of(indexed[leader].index, value, f"`{leader}` and `{name}`")) is not None:
                indexed[name] = matched
                break
        else:
            leaders.append(name)
    return list((arguments | indexed).values())


def _in_order_of(index: pd.Index, value: Any, both: str) -> Any:
    """None if the two indexes are unrelated, as when one is the default that `pd.Series(array)` gives."""
    if index.equals(value.index):
        return value
    comparable = index.nlevels == value.index.nlevels
    shared = index.isin(value.index) if comparable else np.zeros(len(index), dtype=bool)
    if len(index) == len(value) and shared.all() and index.is_unique:
        return value.loc[index]
    if not shared.any() or any(one.equals(pd.RangeIndex(len(index))) for one in (index, value.index)):
        log.warning("%s have unrelated indexes, so their rows are paired by position.", both)
        return None
    raise InputError(
        f"The indexes of {both} differ or repeat, so their rows cannot be paired. Give both the same unique index, "
        "or pass .to_numpy() of each to pair them by position."
    )
