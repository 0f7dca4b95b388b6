"""Arrays, lists, tensors and pandas objects as columns of class names, row for row."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bench.core.errors import InputError
from bench.metrics.log import UNKNOWN
from bench.tables.cells import categorical_from
from bench.tables.formats.frames import is_table
from bench.tables.labels import in_order
from bench.tables.values import text_of

log = logging.getLogger(__name__)
MOST_SLICES = 1000
EMPTY = "(empty)"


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


def as_column(values: np.ndarray) -> pd.Categorical:
    codes, distinct = pd.factorize(values)
    return categorical_from(codes, list(map(text_of, distinct.tolist())))


def positions(column: pd.Categorical, names: list[str]) -> np.ndarray:
    """Each row's place in `names`, and UNKNOWN where the row is missing."""
    return np.append(pd.Index(names).get_indexer(column.categories), UNKNOWN).astype(np.int32)[column.codes]


def slice_columns(slices: Any) -> dict[str, Any]:
    if not isinstance(slices, Mapping | pd.DataFrame) and hasattr(slices, "columns"):
        return {str(name): column.to_numpy() for name, column in in_pandas(slices).items()}
    if isinstance(slices, Mapping | pd.DataFrame):
        return {str(name): slices[name] for name in slices}
    return {} if slices is None else {str(getattr(slices, "name", None) or "slice"): slices}


def as_slices(columns: dict[str, Any], rows: int) -> dict[str, pd.Categorical]:
    slices = {}
    for name, values in columns.items():
        if np.shape(values) != (rows,):
            raise InputError(f"Slice {name!r} has the shape {np.shape(values)}. Give it one value per sample.")
        column = values if isinstance(values, pd.Categorical) else as_column(as_array(values))
        if len(column.categories) > MOST_SLICES:
            raise InputError(
                f"Slice {name!r} has {len(column.categories):,} values; the limit is {MOST_SLICES:,}. Group them."
            )
        names = [*map(str, column.categories), EMPTY]
        filled = categorical_from(np.where(column.isna(), len(names) - 1, column.codes.astype(int)), names)
        slices[name] = filled.reorder_categories(in_order(filled.categories))
    return slices


def in_pandas(values: Any) -> Any:
    """A polars or Arrow frame as a DataFrame, so that it keeps its column names. Anything else is unchanged."""
    return values.to_pandas() if hasattr(values, "to_pandas") and is_table(values) else values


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
    return list(map(in_pandas, (arguments | indexed).values()))


def _in_order_of(index: pd.Index, value: Any, both: str) -> Any:
    """`value` in the order of `index`. None if the indexes are unrelated, as when one is pandas' default."""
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
