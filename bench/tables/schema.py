"""What a table's columns are, and how they are read."""

import functools
import itertools
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.core.codec import Storable
from bench.core.errors import InputError, Problems, Setting, worded
from bench.core.limits import check_file
from bench.tables import schema_file
from bench.tables.cells import Cells, FileFormat, listing
from bench.tables.column import Column, Kind, Role
from bench.tables.formats.files import read_file
from bench.tables.formats.frames import as_cells
from bench.tables.infer.columns import Inference
from bench.tables.infer.keys import Keys
from bench.tables.labels import LabelRule
from bench.tables.table import Table
from bench.tables.values import LARGEST, PLAIN_FORMATS

ALMOST_A_DAY = np.timedelta64(1, "D") - np.timedelta64(1, "us")


def as_keyword(key: str, value: Any) -> str:
    return f"give {key}={value!r}"


@dataclass(frozen=True, repr=False)
class Schema(Storable):
    """Each column's role, kind and format. `infer` decides them once, and reading never guesses. See docs/schema.md.

    >>> orders = pd.DataFrame({"day": ["31/01/2024", "01/02/2024"], "cut": ["5%", "7.5%"], "fraud": [0, 1]})
    >>> schema = Schema.infer(orders, label="fraud", time="day")
    >>> schema["day"].format, schema.read(orders).numbers.tolist()
    ('%d/%m/%Y', [[0.05], [0.075]])
    """

    columns: tuple[Column, ...]
    labels: LabelRule = field(default_factory=LabelRule)
    file: FileFormat = field(default_factory=FileFormat)

    @staticmethod
    def infer(rows: Any, **keys: Any) -> "Schema":
        """From a file or a frame. The keys are those of `dataset`, and they overrule a `schema` that is given."""
        with worded(as_keyword):
            given = Keys.of(keys)
            known = Schema.given(given.schema)
            cells = cells_of(rows, given, known)
            found = Schema.of(cells, given, known)
            if found.with_role("label"):
                found.labels.check(found.texts(cells, "label").categories, cells.source)
            return found

    @staticmethod
    def of(cells: Cells, keys: Keys, known: "Schema | None" = None) -> "Schema":
        inference = Inference(cells, keys, known.columns if known else ())
        inference.check_rows()
        rule = keys.label_rule(known.labels if known else LabelRule(), cells.names)
        return Schema(inference.columns(), rule, cells.file)

    def save(self, path: str | os.PathLike[str]) -> None:
        """As YAML, for people to read and edit."""
        Path(path).expanduser().write_text(self.yaml(), encoding="utf-8")

    def yaml(self) -> str:
        return schema_file.dump(self.columns, self.labels, self.file)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Schema":
        check_file(file := Path(path).expanduser())
        return Schema.of_yaml(file.read_bytes(), str(file))

    @staticmethod
    def of_yaml(text: str | bytes, source: str) -> "Schema":
        return Schema(*schema_file.load(text, source))

    @staticmethod
    def given(schema: "Schema | str | os.PathLike[str] | None") -> "Schema | None":
        """The schema, loaded first if it is a path."""
        if not isinstance(schema, Schema | str | os.PathLike | None):
            raise InputError(f"A {type(schema).__name__} is no schema.", remedy="Give a bench.Schema, or its file.")
        return Schema.load(schema) if isinstance(schema, str | os.PathLike) else schema

    def __repr__(self) -> str:
        rows = [("column", "role", "kind", "format", "why")]
        for one in self.columns:
            kinds = " and ".join([*one.kinds, *["category"] * one.also_category])
            rows.append((repr(one.name)[1:-1], one.role, kinds, one.format_of(one.kind), one.why))
        widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    def __getitem__(self, name: str) -> Column:
        return {column.name: column for column in self.columns}[name]

    def __getstate__(self) -> dict[str, Any]:
        return {"columns": self.columns, "labels": self.labels, "file": self.file}

    @functools.cached_property
    def features(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.role == "feature")

    def with_role(self, role: Role) -> Column | None:
        return next((column for column in self.columns if column.role == role), None)

    def of_kind(self, kind: Kind) -> list[Column]:
        return self._by_kind[kind]

    def read(self, rows: Any) -> Table:
        """The features of a file, a frame or dicts. A row's values do not depend on the rows that come with it."""
        cells = self._complete(rows if isinstance(rows, Cells) else cells_of(rows, Keys(), self))
        numbers = self._plain_numbers(cells)
        if numbers is None:
            numbers = self._block(cells, "number", float)
        if (is_large := np.abs(numbers) > LARGEST).any():
            row, at = np.argwhere(is_large)[0].tolist()
            name = [column.name for column in self.of_kind("number") for _ in range(column.width)][at]
            place, remedy = cells.place(row, cells.index(name, "ignore")), "Correct it, or empty the cell."
            raise InputError("the value is infinite or too large.", place=place, remedy=remedy)
        blocks = self._block(cells, "category", object), self._block(cells, "timestamp", float)
        return Table(self.features, numbers, *blocks, np.empty((len(cells), 0), np.float32))

    def free_texts(self, cells: Cells) -> list[str]:
        """For each row, its columns of free text, a line each."""
        return list(map("\n".join, self._block(self._complete(cells), "text", object).tolist()))

    def texts(self, cells: Cells, role: Role) -> pd.Categorical:
        """The cells of the label, the group or the like, as they were written."""
        return cells.texts(self.index(cells, role))

    def times(self, cells: Cells, role: Role = "time", gaps: bool = False) -> np.ndarray | None:
        """The column of that role, as numbers or datetime64. With `gaps`, some may be NaN or NaT."""
        if not (column := self.with_role(role)):
            return None
        times = column.times(cells, index := self.index(cells, role))
        if not gaps and (missing := pd.isna(times)).any():
            place = cells.place(int(missing.argmax()), index)
            raise InputError("the time is missing.", place=place, remedy="Fill it in, or remove the row.")
        return times

    def label_times(self, cells: Cells) -> np.ndarray | None:
        """When each label arrived. Dates without a clock mean the day's end, if midnight would precede their rows."""
        if (times := self.times(cells, "label time", gaps=True)) is None:
            return None
        row_times = self.times(cells)
        if row_times is None or (times.dtype.kind == "M") != (row_times.dtype.kind == "M"):
            return times  # a run that needs them says what is wrong
        known = times[~np.isnan(times)]
        if times.dtype.kind == "M" and (known == known.astype("datetime64[D]")).all() and (times < row_times).any():
            times = times + ALMOST_A_DAY
        if (is_early := times < row_times).sum() > len(known) / 2:
            raise InputError(
                "most labels would arrive before their own rows, as this one does.",
                place=cells.place(int(is_early.argmax()), self.index(cells, "label time")),
                remedy="Check that dataset.time and dataset.label_time are not swapped, and are in one time zone.",
            )
        return times

    def index(self, cells: Cells, role: Role) -> int:
        """Where the cells have the column of that role."""
        column = self.with_role(role)
        return cells.index(column.name if column else role, role.replace(" ", "_"))

    @functools.cached_property
    def _by_kind(self) -> dict[Kind, list[Column]]:
        kinds: list[Kind] = ["number", "category", "timestamp", "text"]
        return {kind: [column for column in self.features if kind in column.kinds] for kind in kinds}

    @functools.cached_property
    def _feature_names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.features)

    def _complete(self, cells: Cells) -> Cells:
        """The cells with the optional columns that they lack, filled with gaps or with a sparse file's zeros."""
        found = cells.find_all(self._feature_names)
        if not set(cells.names).issuperset(self._feature_names):  # `t` is no spelling of `T` where both are columns
            taken = {column.name for column in self.columns}
            pairs = zip(self._feature_names, found, strict=True)
            found = [None if at is None or _is_another(cells.names[at], own, taken) else at for own, at in pairs]
        if None not in found:
            return cells
        absent = [column for column, index in zip(self.features, found, strict=True) if index is None]
        is_foreign = len(absent) == len(found) and cells.absent == "gap" and cells.names
        if lacking := [one.name for one in absent if is_foreign or not (one.optional or cells.absent)]:
            raise InputError(
                f"{cells.source} has no column {listing(lacking)}.",
                Setting("If it is no feature", "ignore", lacking[:8]),
                remedy="Add it, with empty cells if it is not known.",
            )
        empty = [0.0 if cells.absent == "zero" else None] * len(cells)
        names = [*cells.names, *(column.name for column in absent)]
        return replace(cells, names=names, columns=cells.columns + [empty] * len(absent))

    def _block(self, cells: Cells, kind: Kind, dtype: type) -> np.ndarray:
        if not (columns := self.of_kind(kind)):
            return np.empty((len(cells), 0), dtype)
        block: np.ndarray = np.empty((len(cells), sum(column.width for column in columns)), dtype)
        start, found = 0, []
        for column in columns:
            try:
                values = column.read(cells, cells.index(column.name, "ignore"), kind)
                block[:, start : start + column.width] = values.reshape(len(block), column.width)
            except InputError as error:
                found.append(error)
            start += column.width
        if found:
            Problems(found).report()
        return block

    @functools.cached_property
    def _plain_names(self) -> tuple[str, ...]:
        columns = self.of_kind("number")
        return (
            tuple(one.name for one in columns)
            if all(one.format_of("number") in PLAIN_FORMATS for one in columns)
            else ()
        )

    def _plain_numbers(self, cells: Cells) -> np.ndarray | None:
        """A fast path for a few rows of Python numbers, which need no parsing. None for anything else."""
        columns = [cells.columns[index] for index in cells.find_all(self._plain_names) if index is not None]
        if set(map(type, columns)) == {list} and set(map(type, itertools.chain(*columns))) <= {float, int}:
            return np.ascontiguousarray(np.array(columns, dtype=float).T)
        return None


def _is_another(name: str, wanted: str, taken: set[str]) -> bool:
    return name != wanted and name in taken


def cells_of(rows: Any, keys: Keys, known: Schema | None = None) -> Cells:
    """The cells of a file or a frame. A file's header is the first line with the label's column, if that is named."""
    if not isinstance(rows, str | os.PathLike):
        return as_cells(rows)
    listed = known and next(iter([*known.features, *known.columns]), None)
    name = keys.label or (listed.name if listed else None)
    written = keys.file_format(known.file if known else FileFormat())
    return read_file(Path(rows).expanduser(), written, ("label", name) if name else None)
