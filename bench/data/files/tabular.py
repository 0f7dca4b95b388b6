"""Read a CSV, TSV or Parquet file as people save it. Text stays text until numbers are asked for."""

import csv
import itertools
import logging
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from bench.core.errors import InputError
from bench.core.limits import check_file, check_values

log = logging.getLogger(__name__)
SEPARATORS = [",", ";", "\t", "|"]
HEADER_SEARCH_LINES = 100
NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-"}


def normal(name: str) -> str:
    """Column names match whatever their letter case and spacing."""
    return " ".join(name.replace("_", " ").replace("-", " ").split()).casefold()


def fits_float32(samples: np.ndarray) -> np.ndarray:
    """Which samples have no missing and no infinite value once a model sees them."""
    return abs(samples.reshape(len(samples), -1)).max(axis=1) <= np.finfo(np.float32).max


@dataclass(frozen=True)
class Table:
    path: Path
    names: list[str]
    columns: list[pa.ChunkedArray]
    rows: np.ndarray  # each row's number in the file
    unit: str  # line or row
    separator: str | None = None

    def index(self, name: str, option: str) -> int:
        found = [i for i, own in enumerate(self.names) if own == name]
        found = found or [i for i, own in enumerate(self.names) if normal(own) == normal(name)]
        if len(found) > 1:
            raise InputError(f"{self.path} has {len(found)} columns named {name!r}. Rename all but one.")
        if not found:
            raise InputError(f"{self.path} has no column {name!r}; it has {_some(self.names)}. Check {option}.")
        return found[0]

    def place(self, row: int, column: int) -> str:
        return f"{self.path}, {self.unit} {self.rows[row]}, column {self.names[column]!r}"

    def text(self, column: int) -> np.ndarray:
        values = self.columns[column]
        if pa.types.is_nested(values.type):
            raise InputError(f"{self.path}, column {self.names[column]!r} holds lists. Give one value per row.")
        missing = pc.is_null(values, nan_is_null=True)
        if pa.types.is_boolean(values.type):
            values = pc.if_else(values, "True", "False")
        values = pc.utf8_trim_whitespace(values.cast(pa.string()))
        if (row := _first(pc.or_kleene(missing, pc.equal(values, "")))) is not None:
            raise InputError(f"{self.place(row, column)}: the value is missing. Fill it in, or remove the row.")
        coded = values.combine_chunks().dictionary_encode()
        words = [unicodedata.normalize("NFC", word) for word in coded.dictionary.to_pylist()]  # é has two encodings
        return np.array(words, dtype=object)[coded.indices.to_numpy()]

    def numbers(self, columns: list[int], decimal: str | None) -> np.ndarray:
        decimal = decimal or self._decimal_mark(columns)
        return np.concatenate([self._numbers(column, decimal).T for column in columns]).T

    def _numbers(self, column: int, decimal: str) -> np.ndarray:
        values = written = self.columns[column]
        if pa.types.is_nested(values.type):  # an embedding per cell
            lengths = pc.list_value_length(values).fill_null(0)
            if (row := _first(pc.not_equal(lengths, lengths[0]))) is not None:
                raise InputError(f"{self.place(row, column)}: the list's length differs. Give all the same length.")
            values = pc.list_flatten(values)
        if not any(test(values.type) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)):
            values = pc.replace_substring(values.cast(pa.string()).fill_null(""), "−", "-")
            if decimal == ",":  # a point would be a thousands mark: make it fail the test below
                values = pc.replace_substring(pc.replace_substring(values, ".", "?"), ",", ".")
            if (row := _first(pc.invert(pc.match_substring_regex(values, NUMBER)))) is not None:
                cell = written[row].as_py()
                if cell is None or str(cell).casefold() in MISSING:
                    raise InputError(f"{self.place(row, column)}: the value is missing. Fill it in, or remove the row.")
                raise InputError(
                    f"{self.place(row, column)}: {str(cell)[:40]!r} is not a plain number with the decimal mark "
                    f"{decimal!r}. Correct it, set dataset.decimal, or list the column in dataset.ignore."
                )
        array = values.cast(pa.float64(), safe=False).to_numpy().reshape(len(self.rows), -1)
        if not (finite := fits_float32(array)).all():
            where = self.place(int(finite.argmin()), column)
            raise InputError(f"{where}: the value is missing or too large. Correct it, or remove the row.")
        return array

    def _decimal_mark(self, columns: list[int]) -> str:
        if self.separator is None:
            return "."

        def find(pattern: str) -> tuple[int, int] | None:
            hits = ((_first(pc.match_substring_regex(self.columns[column], pattern)), column) for column in columns)
            return next(((row, column) for row, column in hits if row is not None), None)

        # A mark is surely decimal unless one to three digits precede it and exactly three follow.
        for mark in ".,":
            if find(rf"^[+-]?(\d*[{mark}](\d{{1,2}}|\d{{4,}}|\d+[eE][+-]?\d+)|(0|\d{{4,}})?[{mark}]\d+)$"):
                return mark
        if doubt := find(r"^[+-]?\d+[.,]\d+$" if self.separator == ";" else r"^[+-]?\d+,\d+$"):
            raise InputError(
                f"{self.place(*doubt)}: the mark in {self.columns[doubt[1]][doubt[0]].as_py()!r} may be decimal or may "
                "group thousands. If it is decimal, set dataset.decimal to comma or point; if not, remove it."
            )
        return "."


def read_table(path: Path, key_column: str, option: str, separator: str | None = None) -> Table:
    """The header is the first line that has `key_column`; `option` is how the user names another."""
    check_file(path)
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            table = _read_parquet(path)
        else:
            table = _read_delimited(path, key_column, option, [separator] if separator else SEPARATORS)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.") from None
    except (pa.ArrowException, csv.Error) as error:
        raise InputError(f"Cannot read {path}: {str(error)[:200]}. Save it again, as Parquet or UTF-8 CSV.") from None
    if not len(table.rows):
        raise InputError(f"{path} has a header but no rows. Add the samples.")
    return table


def _read_parquet(path: Path) -> Table:
    file = pyarrow.parquet.ParquetFile(path)
    groups = (file.metadata.row_group(group) for group in range(file.num_row_groups))
    check_values(path, sum(group.column(i).num_values for group in groups for i in range(group.num_columns)))
    table = file.read([name for name in file.schema_arrow.names if not name.startswith("__index_level_")])
    return Table(path, table.column_names, table.columns, np.arange(table.num_rows) + 1, "row")


def _find_header(path: Path, key_column: str, option: str, separators: list[str]) -> tuple[int, str, list[str]]:
    with path.open(encoding="utf-8-sig") as file:
        lines = list(itertools.islice(iter(lambda: file.readline(1 << 24), ""), HEADER_SEARCH_LINES))
    widest: list[str] = []
    for number, line in enumerate(lines):
        for separator in separators:
            names = [name.strip() for name in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
            if sum(map(bool, names)) > 1 and normal(key_column) in map(normal, names):
                if number + 1 == len(lines) < HEADER_SEARCH_LINES:
                    raise InputError(f"{path} has a header but no rows. Add the samples.")
                return number + 1, separator, names
            widest = max(widest, [name for name in names if name], key=len)
    found = f"its widest line has {_some(widest)}" if widest else "it is empty"
    raise InputError(f"{path} has no header with a column {key_column!r} beside others; {found}. Check {option}.")


def _read_delimited(path: Path, key_column: str, option: str, separators: list[str]) -> Table:
    header, separator, names = _find_header(path, key_column, option, separators)
    ragged: list[pyarrow.csv.InvalidRow] = []
    keys = [str(position) for position in range(len(names))]
    table = pyarrow.csv.read_csv(
        path,
        pyarrow.csv.ReadOptions(skip_rows=header, column_names=keys, use_threads=False, block_size=1 << 24),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,  # so that rows keep their line numbers
            invalid_row_handler=lambda row: ragged.append(row) or "skip",  # type: ignore[func-returns-value]
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
    )
    if bad := next((row for row in ragged if row.text.replace(separator, "").strip()), None):
        raise InputError(
            f"{path}, line {bad.number} has {bad.actual_columns} cells, but the header has {len(names)}. "
            f"Correct or remove the line, and put quotes around values that contain {separator!r}."
        )
    check_values(path, table.num_rows * table.num_columns)
    rows = np.delete(np.arange(table.num_rows + len(ragged)), [row.number - header - 1 for row in ragged]) + header + 1
    columns = [pc.utf8_trim_whitespace(column) for column in table.columns]
    filled = [pc.not_equal(column, "").to_numpy() for column in columns]
    used = np.logical_or.reduce(filled)
    kept = [position for position, name in enumerate(names) if name or filled[position].any()]
    columns = [column.filter(pa.array(used)) for column in columns] if not used.all() else columns
    if normal(names[kept[0]]) in ("", "unnamed: 0") and len(columns[kept[0]].unique()) == used.sum():
        log.warning("%s: the unnamed first column is taken to be a row index, and is left out.", path)
        kept = kept[1:]
    if unnamed := [position for position in kept if not names[position]]:
        raise InputError(
            f"{path}, column {unnamed[0] + 1} has values but no name. Name it in the header, or remove it."
        )
    return Table(path, [names[i] for i in kept], [columns[i] for i in kept], rows[used], "line", separator)


def _first(mask: pa.ChunkedArray) -> int | None:
    row = pc.index(mask, True).as_py()
    return None if row < 0 else row


def _some(names: list[str]) -> str:
    return ", ".join(repr(name[:30]) for name in names[:8]) + (", ..." if len(names) > 8 else "")
