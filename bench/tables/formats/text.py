"""Tables as text with a separator: CSV, TSV and R's tables."""

import csv
import itertools
import math
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from charset_normalizer import from_path

from bench.core.errors import InputError, Setting
from bench.core.limits import check_values
from bench.tables.cells import Cells, FileFormat, Separator, comparable_name, listing
from bench.tables.values import as_number

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # text that is valid in an earlier one is hardly ever meant in a later
MARKS: dict[Separator, str] = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}
HEADER_SEARCH_LINES = 100
BLOCK_BYTES = 1 << 24
Key = tuple[str, str]  # a setting, and the column that it names. The header is the first line with that column.
USUAL_KEY: Key = ("label", "label")


def encoding_of(file: Path) -> str:
    fits = from_path(file, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    return min((name for fit in fits for name in fit.could_be_from_charset), key=ENCODINGS.index, default="utf_8")


def lines_of(file: Path, encoding: str | None) -> Iterable[str]:
    """The file's lines, without a byte order mark."""
    with file.open(encoding=encoding) as text:
        yield text.readline().removeprefix("\ufeff")
        yield from text


def first_lines(file: Path, encoding: str | None) -> list[str]:
    return [line for line in itertools.islice(lines_of(file, encoding), HEADER_SEARCH_LINES) if line]


def read_text(path: Path, file: Path, written: FileFormat, key: Key | None) -> Cells:
    lines = first_lines(file, written.encoding)
    unquoted = re.sub(r'"[^"]*"', "", "".join(lines))
    found: list[Separator] = [name for name, mark in MARKS.items() if mark in unquoted and name != "space"]
    separators = [written.separator] if written.separator else found or list(MARKS)[::-1]
    if not written.header:
        above, (separator, names) = 0, _make_header(path, lines, separators)
    else:
        grids = {separator: [_split(line, separator) for line in lines] for separator in separators}
        above, separator = _find_header(path, grids, key)
        names, below = grids[separator][above - 1], [row for row in grids[separator][above:] if any(row)]
        if not below and len(lines) < HEADER_SEARCH_LINES:
            raise InputError(f"{path} has a header but no rows.", remedy="Add the samples.")
        names = ["", *names] if _has_row_names(below, len(names)) else names
    return _read_rows(path, file, replace(written, separator=separator), above, names)


def _split(line: str, separator: Separator) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=MARKS[separator], skipinitialspace=True), [])]


def header_row(grid: list[list[str]], key: Key | None) -> int | None:
    """The first row with the key column or, without a key, the first of the widest. Rows above it are a title."""
    widths = [sum(map(bool, row)) for row in grid]
    if key is None:
        widths = [width + (width > 0 and not row[0]) for width, row in zip(widths, grid, strict=True)]  # pandas' index
        return widths.index(max(widths)) if any(widths) else None
    return next(
        (at for at, row in enumerate(grid) if widths[at] > 1 and comparable_name(key[1]) in map(comparable_name, row)),
        None,
    )


def no_header(path: Path, grids: Iterable[list[list[str]]], key: Key | None) -> InputError:
    widest = max(([cell for cell in row if cell] for grid in grids for row in grid), key=len, default=[])
    if not widest or key is None:
        return InputError(f"{path} is empty.", remedy="Add the samples.")
    return InputError(
        f"{path} has no header with a column {key[1]!r} beside others; its widest row has {listing(widest)}.",
        Setting("To name another column", key[0], "COLUMN"),
        Setting("If it has no header", "header", False),
    )


def _find_header(path: Path, grids: dict[Separator, list[list[str]]], key: Key | None) -> tuple[int, Separator]:
    """The number of lines above the data, and the separator."""

    def header_rows(key: Key | None) -> dict[Separator, int]:
        return {separator: row for separator, grid in grids.items() if (row := header_row(grid, key)) is not None}

    if not (rows := header_rows(key or USUAL_KEY) or header_rows(key)):
        raise no_header(path, grids.values(), key)
    separator = min(rows, key=lambda name: (len(grids[name][rows[name]]) < 2, rows[name]))
    return rows[separator] + 1, separator


def _make_header(path: Path, lines: list[str], separators: list[Separator]) -> tuple[Separator, list[str]]:
    """The separator and made-up names of a file without a header. A comma is tried last: it may be decimal."""
    for separator in reversed(separators):
        rows = [_split(line, separator) for line in lines if line.strip()]
        widths = list(map(len, rows))
        if widths and (usual := max(sorted(set(widths)), key=widths.count)) > 1:
            has_last = any(any(row[usual - 1 :]) for row in rows)  # else lines end in a separator
            return separator, [f"column{n}" for n in range(1, usual)] + [f"column{usual}" if has_last else ""]
    raise InputError(f"{path} is empty or has only one column.", Setting("If it has more", "separator", "NAME"))


def _has_row_names(rows: list[list[str]], width: int) -> bool:
    """Whether each row starts with a name that has no cell in the header, as in R's write.table."""
    if not rows or any(len(row) != width + 1 for row in rows) or not any(row[-1] for row in rows):
        return False
    return all(row[0].isdigit() or as_number(row[0]) is None for row in rows)


def _read_rows(path: Path, file: Path, written: FileFormat, above: int, names: list[str]) -> Cells:
    ragged: list[pyarrow.csv.InvalidRow] = []
    keys, mark = [str(position) for position in range(len(names))], MARKS[written.separator or "comma"]
    encoding = "utf8" if written.encoding == "utf_8" else written.encoding  # by this name, Arrow decodes it itself
    columns = pyarrow.csv.read_csv(
        file,
        pyarrow.csv.ReadOptions(
            skip_rows=above, column_names=keys, encoding=encoding, use_threads=False, block_size=BLOCK_BYTES
        ),
        pyarrow.csv.ParseOptions(
            delimiter=mark,
            newlines_in_values=True,
            ignore_empty_lines=False,  # so that rows keep their line numbers
            invalid_row_handler=lambda row: ragged.append(row) or "skip",  # type: ignore[func-returns-value]
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
    ).columns
    if bad := next((row for row in ragged if row.text.replace(mark, "").strip()), None):
        raise InputError(
            f"{path}, line {bad.number} has {bad.actual_columns} cells, but the table has {len(names)} columns.",
            remedy=f"Correct or remove the line, and put quotes around values that contain {mark!r}.",
        )
    count = len(columns[0])
    check_values(path, count * len(columns))
    rows = np.delete(np.arange(count + len(ragged)), [row.number - above - 1 for row in ragged]) + above + 1
    for position in range(len(columns)):  # one by one, so that the file is never in memory twice
        columns[position] = pc.utf8_trim_whitespace(columns[position])
    return tidied(Cells(str(path), names, columns, rows, "line", written))


def tidied(cells: Cells) -> Cells:
    """The cells without blank rows and columns, and without the row names of R or pandas."""
    names, notes = cells.names, cells.notes
    columns: list[pa.ChunkedArray] = cells.columns
    filled = [pc.not_equal(column, "").to_numpy() for column in columns]
    used = np.logical_or.reduce(filled)
    kept = [position for position, name in enumerate(names) if name or filled[position].any()]
    if not used.all():
        for position in kept:  # one by one, so that the file is never in memory twice
            columns[position] = columns[position].filter(pa.array(used))
    if comparable_name(names[kept[0]]) in ("", "unnamed: 0") and len(columns[kept[0]].unique()) == used.sum():
        notes += (f"The unnamed first column of {Path(cells.source).name} names the rows, and is left out.",)
        kept = kept[1:]
    if unnamed := [position for position in kept if not names[position]]:
        cause = f"{cells.source}, column {unnamed[0] + 1} has values but no name."
        raise InputError(cause, remedy="Name it in the header, or remove it.")
    names, columns = [names[i] for i in kept], [columns[i] for i in kept]
    return replace(cells, names=names, columns=columns, rows=cells.rows[used], notes=notes)
