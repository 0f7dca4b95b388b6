"""Excel's workbooks. Their cells become text, and are then read as in CSV."""

import warnings
import zipfile
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bench.core.errors import InputError, Setting
from bench.core.limits import check_bytes
from bench.tables.cells import Cells, FileFormat, listing
from bench.tables.formats.text import HEADER_SEARCH_LINES, Key, header_row, no_header, tidied


def read_excel(path: Path, file: Path, written: FileFormat, key: Key | None) -> Cells:
    grids = {name: grid for name, grid in _worksheets(path, file).items() if (grid != "").any()}
    if written.sheet is not None and written.sheet not in grids:
        cause = f"{path} has no worksheet {written.sheet!r} with cells; it has {listing(list(grids))}."
        raise InputError(cause, Setting("To name another", "sheet", "NAME"))
    tops = {name: grid[:HEADER_SEARCH_LINES].tolist() for name, grid in grids.items() if written.sheet in (None, name)}
    name, start = _data_sheet(path, tops, key, written.header)
    grid = grids[name][:, (grids[name][max(start - 1, 0) :] != "").any(axis=0)]
    names = grid[start - 1].tolist() if written.header else [f"column{n + 1}" for n in range(grid.shape[1])]
    columns = [pa.chunked_array([column[start:]], pa.string()) for column in grid.T]
    notes = (f"Of the worksheets in {path.name}, only {name!r} is read.",) if len(grids) > 1 else ()
    rows, written = np.arange(start, len(grid)) + 1, FileFormat(header=written.header, sheet=name)
    return tidied(Cells(str(path), names, columns, rows, file=written, notes=notes))


def _data_sheet(path: Path, tops: dict[str, list[list[str]]], key: Key | None, header: bool) -> tuple[str, int]:
    """The data's worksheet, and its first row of data. A glossary also has the key column's name, but lower down."""
    rows = {name: row for name, top in tops.items() if (row := header_row(top, key) if header else -1) is not None}
    if not rows:
        raise no_header(path, tops.values(), key)
    tables = [name for name, row in rows.items() if row == header_row(tops[name][: row + 1], None)] or list(rows)
    if len(tables) > 1:
        cause = f"{path} has tables in several worksheets: {listing(tables)}."
        raise InputError(cause, Setting("To choose one", "sheet", tables[0]))
    return tables[0], rows[tables[0]] + 1


def _worksheets(path: Path, file: Path) -> dict[str, np.ndarray]:
    try:
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                check_bytes(f"Unpacked, {path}", sum(entry.file_size for entry in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns of the styles that it skips
            frames = pd.read_excel(file, sheet_name=None, header=None, dtype=object, na_filter=False)
    except InputError:
        raise
    except MemoryError:
        raise
    except Exception as error:  # each engine has exceptions of its own
        raise InputError(
            f"Cannot read {path} as an Excel workbook ({str(error)[:200]}). Save it again without a password, as "
            ".xlsx or as CSV."
        ) from None
    as_text = np.frompyfunc(_as_text, 1, 1)
    return {name: as_text(frame.to_numpy(dtype=object)) for name, frame in frames.items()}


def _as_text(cell: Any) -> str:
    if isinstance(cell, timedelta):
        return str(cell.total_seconds())
    return "" if pd.isna(cell) else str(cell).strip()
