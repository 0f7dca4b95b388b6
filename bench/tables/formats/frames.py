"""The cells of a table in memory: a pandas, polars or Arrow frame, or dicts."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bench.core.errors import InputError
from bench.tables.cells import Cells, in_arrow

FEW_ROWS = 64  # up to here, Python's own values are quicker to read than Arrow's
SOURCE = "The frame"


def is_table(rows: Any) -> bool:
    if isinstance(rows, pd.DataFrame | Cells | Mapping):
        return True
    if isinstance(rows, list | tuple | pd.Series):
        return len(rows) > 0 and all(isinstance(row, Mapping) for row in rows)
    return hasattr(rows, "__arrow_c_stream__") and hasattr(rows, "columns")


def as_cells(rows: Any, source: str = SOURCE, with_kinds: bool = True) -> Cells:
    """A dict is one row, unless each of its values is a column. Only inference needs a DataFrame's dtypes."""
    if isinstance(rows, Cells):
        return rows
    if isinstance(rows, pd.DataFrame):
        return _of_pandas(rows, source, with_kinds)
    if not is_table(rows):
        raise InputError(f"{source} is a {type(rows).__name__}.", remedy="Give a DataFrame, or a list of dicts.")
    if isinstance(rows, Mapping) and rows and all(np.ndim(values) for values in rows.values()):
        if len(set(map(len, rows.values()))) > 1:
            raise InputError(f"{source} has columns of different lengths.", remedy="Give each a cell for every row.")
        return _of_pandas(pd.DataFrame(rows), source, with_kinds)
    if isinstance(rows, Mapping | list | tuple | pd.Series):
        return of_dicts([rows] if isinstance(rows, Mapping) else list(rows), source)
    try:
        return of_arrow(pa.table(rows), source)
    except pa.ArrowException as error:
        raise InputError(f"{source} has a type that cannot be read: {error}.", remedy="Cast that column.") from None


def of_arrow(table: pa.Table, source: str) -> Cells:
    """The parts of a nested object are columns, as in `user.age`. An unnamed index of pandas is left out."""
    index = [name for name in (table.schema.pandas_metadata or {}).get("index_columns", []) if isinstance(name, str)]
    table = table.drop_columns([name for name in table.column_names if name.startswith("__index_level_")])
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    nominal = [field.name for field in table.schema if pa.types.is_dictionary(field.type)]
    columns, rows = list(map(in_arrow, table.columns)), np.arange(table.num_rows) + 1
    return Cells(source, table.column_names, columns, rows, row_names=index, nominal=nominal)


def of_dicts(rows: Sequence[Mapping[Any, Any]], source: str) -> Cells:
    """A key that a row lacks is a gap."""
    flat = list(map(_flat, rows))
    names = list(dict.fromkeys(name for row in flat for name in row))
    cells = Cells(source, names, [[row.get(name) for row in flat] for name in names], _count(rows), absent="gap")
    return cells.in_arrow() if len(rows) > FEW_ROWS else cells


def _flat(row: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """Flatten nested dicts. pandas.json_normalize would take longer than a prediction."""
    flat: dict[str, Any] = {}
    for key, cell in row.items():
        flat |= _flat(cell, f"{prefix}{key}.") if isinstance(cell, dict) else {f"{prefix}{key}": cell}
    return flat


def _of_pandas(frame: pd.DataFrame, source: str, with_kinds: bool) -> Cells:
    names = list(map(str, frame.columns.tolist()))
    kinds = zip(names, frame.dtypes, strict=True) if with_kinds else ()
    nominal = [name for name, kind in kinds if isinstance(kind, pd.CategoricalDtype)]
    if are_few := len(frame) <= FEW_ROWS:
        columns = frame.to_numpy(dtype=object).T.tolist()
        has_objects = dict in set(map(type, itertools.chain(*columns)))
    else:
        columns, has_objects = [column if _suits_arrow(column) else list(column) for _, column in frame.items()], True
    for at in reversed(range(len(columns))) if has_objects else ():
        if isinstance(columns[at], list) and dict in set(map(type, columns[at])):
            parts = of_dicts([{names[at]: cell} if isinstance(cell, dict) else {} for cell in columns[at]], source)
            names[at : at + 1], columns[at : at + 1] = parts.names, parts.columns
    cells = Cells(source, names, columns, _count(frame), nominal=nominal)
    return cells if are_few else cells.in_arrow()


def _suits_arrow(column: pd.Series) -> bool:
    """Whether Arrow converts the column faithfully. It takes a period for a number, and a bin for an object."""
    kind = column.cat.categories.dtype if isinstance(column.dtype, pd.CategoricalDtype) else column.dtype
    is_object = column.dtype == object or (isinstance(kind, pd.ArrowDtype) and pa.types.is_struct(kind.pyarrow_dtype))
    return not is_object and not isinstance(kind, pd.PeriodDtype | pd.IntervalDtype)


def _count(rows: Any) -> np.ndarray:
    return np.arange(1, len(rows) + 1)
