"""A table's cells as they were written, before any is interpreted."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bench.core.codec import Storable
from bench.core.errors import InputError, Setting
from bench.tables import dates
from bench.tables.values import COMMA, NO_VALUE, PLAIN_FORMATS, POINT, number_of, text_of

# Arrow's, which has no type stubs, or a list, which is quicker for a few rows and holds cells of several types.
Values = Any
Separator = Literal["comma", "semicolon", "tab", "bar", "space"]


@dataclass(frozen=True)
class FileFormat(Storable):
    """How a file is written. None: not known yet, or of no concern in this kind of file."""

    encoding: str | None = None
    separator: Separator | None = None
    header: bool = True
    sheet: str | None = None


@dataclass(frozen=True, eq=False)
class Cells:
    source: str  # for messages
    names: list[str]
    columns: list[Values]
    rows: np.ndarray  # each row's number in the file
    unit: str = "row"  # or line
    file: FileFormat = field(default_factory=FileFormat)
    row_names: Sequence[str] = ()  # the columns of a pandas index
    nominal: Sequence[str] = ()  # the columns that the source declares to be categories
    label: str | None = None  # the column that the format makes the label
    absent: Literal["gap", "zero"] | None = None  # what a column holds that dicts or a sparse file do not mention
    notes: tuple[str, ...] = ()  # on what was left out

    def __len__(self) -> int:
        return len(self.rows)

    def find(self, name: str) -> int | None:
        """The column of that name or, failing that, of that name in another letter case or spacing."""
        positions = self._positions
        found = positions.get((True, name)) or positions.get((False, comparable_name(name)), [])
        if len(found) > 1:
            raise InputError(f"{self.source} has {len(found)} columns named {name!r}.", remedy="Rename all but one.")
        return found[0] if found else None

    def find_all(self, names: tuple[str, ...]) -> list[int | None]:
        """`find` for several names. The result is cached for each header."""
        return _found(tuple(self.names), names) or list(map(self.find, names))

    def index(self, name: str, key: str) -> int:
        """The position of a column, or an error that mentions `key`, the setting that named it."""
        if (found := self.find(name)) is None:
            cause = f"{self.source} has no column {name!r}; it has {listing(self.names)}."
            raise InputError(cause, Setting("To name another", key, "COLUMN"))
        return found

    @functools.cached_property
    def _positions(self) -> dict[tuple[bool, str], list[int]]:
        return _positions(tuple(self.names))

    def place(self, row: int, column: int) -> str:
        return f"{self.source}, {self.unit} {self.rows[row]}, column {self.names[column]!r}"

    def take(self, rows: np.ndarray) -> "Cells":
        """These rows, which must be in ascending order."""
        if len(rows) == len(self):
            return self
        columns = [[one[row] for row in rows] if isinstance(one, list) else one.take(rows) for one in self.columns]
        return replace(self, columns=columns, rows=self.rows[rows])

    def cell(self, row: int, column: int) -> Any:
        values = self.columns[column]
        return values[row] if isinstance(values, list) else values[row].as_py()

    def codes(self, column: int) -> np.ndarray:
        """A code for each row, equal for equal cells."""
        values = self.columns[column]
        if isinstance(values, list):
            return self.texts(column).codes
        return values.combine_chunks().dictionary_encode(null_encoding="encode").indices.to_numpy()

    def holds_lists(self, column: int) -> bool:
        values = self.columns[column]
        if isinstance(values, list):
            return any(isinstance(cell, list | tuple | np.ndarray) for cell in values)
        return bool(pa.types.is_nested(values.type))

    def in_arrow(self) -> "Cells":
        """With Arrow's columns, which are quicker to examine as a whole."""
        return replace(self, columns=list(map(in_arrow, self.columns)))

    def distinct(self, column: int, rule: Callable[[Any], Any]) -> tuple[list[Any], np.ndarray | slice]:
        """Apply `rule` to each distinct cell of a column. Returns the results, and each row's position among them."""
        values, found = self.columns[column], []
        if isinstance(values, list) or self.holds_lists(column):
            cells, codes = values if isinstance(values, list) else values.to_pylist(), slice(None)
        else:
            coded = values.combine_chunks().dictionary_encode(null_encoding="encode")
            cells, codes = coded.dictionary.to_pylist(), coded.indices.to_numpy()
        try:
            for cell in cells:
                found.append(rule(cell))
        except (ValueError, OverflowError) as error:
            row = len(found) if isinstance(codes, slice) else int((codes == len(found)).argmax())
            remedy = "Correct the cell, or empty it if the value is missing."
            raise InputError(f"{error}.", place=self.place(row, column), remedy=remedy) from None
        return found, codes

    def read(self, column: int, rule: Callable[[Any], Any], kind: type = object) -> np.ndarray:
        found, codes = self.distinct(column, rule)
        return np.array(found, dtype=kind)[codes]

    def texts(self, column: int) -> pd.Categorical:
        """The column as text, with empty cells missing."""
        found, codes = self.distinct(column, text_of)
        return categorical_from(np.arange(len(found))[codes], found)

    def strings(self, column: int) -> pa.Array:
        """As `texts`, but as an Arrow array, which suits a million distinct ids."""
        values = self.columns[column]
        if not isinstance(values, list) and (is_text(values) or pa.types.is_integer(values.type)):
            return pc.utf8_trim_whitespace(values.cast(pa.string())).fill_null("").combine_chunks()
        return pa.array(self.read(column, text_of), pa.string())

    def numbers(self, column: int, form: str) -> np.ndarray:
        if (plain := self.plain_numbers(column, form)) is not None:
            return plain
        return self.read(column, lambda cell: number_of(cell, form), float)

    def plain_numbers(self, column: int, form: str) -> np.ndarray | None:
        """A fast path for `numbers`. None where it could differ from `number_of`."""
        values = self.columns[column]
        if isinstance(values, list) or form not in PLAIN_FORMATS:
            return None
        if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
            return values.cast(pa.float64(), safe=False).to_numpy()
        if not is_text(values) or form not in (POINT, COMMA):
            return None
        if form == POINT and (numbers := _cast(values, pa.float64())) is not None:
            return numbers
        values = pc.if_else(pc.is_in(pc.utf8_lower(values), pa.array(NO_VALUE)), None, values)
        if form == COMMA:
            values = pc.replace_substring(pc.replace_substring(values, ".", "?"), ",", ".")
        return _cast(values, pa.float64())

    def whole_numbers(self, column: int) -> np.ndarray | None:
        """The column as exact integers, since floats would round nanoseconds. None unless every cell has one."""
        values = in_arrow(self.columns[column])
        if isinstance(values, list) or values.null_count or not (is_text(values) or pa.types.is_integer(values.type)):
            return None
        return _cast(values, pa.int64())

    def timestamps(self, column: int, form: str) -> np.ndarray:
        if (plain := self.plain_timestamps(column, form)) is not None:
            return plain
        return self.read(column, lambda cell: dates.microseconds_of(cell, form), np.int64).view("datetime64[us]")

    def plain_timestamps(self, column: int, form: str) -> np.ndarray | None:
        """A fast path for `timestamps`. None where it could differ from `microseconds_of`."""
        values = self.columns[column]
        if isinstance(values, list):
            return None
        if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
            return values.to_numpy().astype("datetime64[us]")
        for zone in (None, "UTC") if form == dates.ISO and is_text(values) else ():
            if (times := _cast(values, pa.timestamp("us", zone))) is not None:
                return times
        return None


def in_arrow(values: Any) -> Values:
    """The values as an Arrow column, or as a list if they are of several types."""
    if isinstance(values, list | pd.Series):
        try:
            values = pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError):
            return list(values)
    values = values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
    if pa.types.is_dictionary(values.type):
        kind = pa.large_string() if pa.types.is_string_view(values.type.value_type) else values.type.value_type
        values = pa.chunked_array([chunk.dictionary.cast(kind).take(chunk.indices) for chunk in values.chunks], kind)
    if getattr(values.type, "extension_name", None) == "arrow.uuid":
        return values.to_pylist()
    becomes_text = pa.types.is_null(values.type) or pa.types.is_string_view(values.type)
    return values.cast(pa.large_string()) if becomes_text else values


def is_text(values: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(values.type) or pa.types.is_large_string(values.type))


def _cast(values: pa.ChunkedArray, kind: pa.DataType) -> np.ndarray | None:
    with contextlib.suppress(pa.ArrowInvalid):
        values[:100].cast(kind)  # a cast that fails does so for every row, slowly
        return values.cast(kind).to_numpy()
    return None


@functools.lru_cache(maxsize=64)
def _positions(names: tuple[str, ...]) -> dict[tuple[bool, str], list[int]]:
    """The positions of each name: under (True, name) as it is written, and under (False, name) normalised."""
    positions: dict[tuple[bool, str], list[int]] = {}
    for position, name in enumerate(names):
        positions.setdefault((True, name), []).append(position)
        positions.setdefault((False, comparable_name(name)), []).append(position)
    return positions


@functools.lru_cache(maxsize=64)
def _found(present: tuple[str, ...], wanted: tuple[str, ...]) -> list[int | None] | None:
    """The position of each wanted name. None unless each is present once, in its exact spelling."""
    known = _positions(present)
    found = [known.get((True, name), []) for name in wanted]
    return [positions[0] for positions in found] if set(map(len, found)) == {1} else None


def categorical_from(codes: np.ndarray, names: Sequence[str]) -> pd.Categorical:
    """A Categorical from codes and their names. Equal names merge, and a code of −1 or an empty name is missing."""
    is_used = np.zeros(len(names) + 1, dtype=bool)
    is_used[codes] = True
    kept = [name if name and used else None for name, used in zip(names, is_used.tolist(), strict=False)]
    merged, categories = pd.factorize(np.array(kept, dtype=object))
    return pd.Categorical.from_codes(np.append(merged, -1)[codes], pd.Index(categories, dtype=object))


def comparable_name(name: str) -> str:
    """The form in which column names are compared: without letter case, and with one space between words."""
    return " ".join(name.replace("_", " ").replace("-", " ").split()).casefold()


def listing(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:30]) for name in names[:8]) + (", ..." if len(names) > 8 else "")
