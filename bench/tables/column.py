"""One column of a schema, and how its cells are read."""

import contextlib
import math
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pyarrow.compute as pc

from bench.core.codec import Storable
from bench.core.errors import InputError
from bench.tables import dates
from bench.tables.cells import Cells, in_arrow
from bench.tables.values import EXACT, LIST, POINT, category_of, number_of, text_of

Role = Literal["feature", "label", "subclass", "time", "label time", "group", "id", "ignored"]
Kind = Literal["number", "category", "timestamp", "text"]
USUAL_FORMATS = {"number": POINT, "category": EXACT, "timestamp": dates.ISO, "text": ""}


@dataclass(frozen=True)
class Column(Storable):
    name: str
    role: Role = "feature"
    kind: Kind = "number"
    format: str | None = None  # None: the usual one of its kind
    width: int = 1  # more where each cell holds a list of numbers
    also_category: bool = False  # whole numbers that may be codes
    mixed: tuple[Kind, ...] = ()  # each cell is read as the first of these that it fits
    kept: bool = False  # the user vouches that it is no leak
    optional: bool = field(default=False, compare=False)  # rows may lack it
    why: str = field(default="", compare=False)

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return self.mixed or (self.kind,)

    def format_of(self, kind: Kind) -> str:
        return (kind == self.kind and self.format) or USUAL_FORMATS[kind]

    def read(self, cells: Cells, index: int, kind: Kind) -> np.ndarray:
        """Numbers as (rows, width), timestamps as seconds, and categories and texts as words."""
        form = self.format_of(kind)
        if self.mixed:
            return cells.read(index, lambda cell: self._part(cell, kind), object if kind == "category" else float)
        if kind == "number":
            return self._lists(cells, index) if form == LIST else cells.numbers(index, form)
        if kind == "timestamp":
            return dates.seconds(cells.timestamps(index, form))
        return cells.read(index, text_of if kind == "text" else lambda cell: category_of(cell, form))

    def times(self, cells: Cells, index: int) -> np.ndarray:
        """Values that sort by time: numbers, or datetime64. A gap is NaN or NaT."""
        if self.kind == "timestamp":
            return cells.timestamps(index, self.format_of("timestamp"))
        whole = cells.whole_numbers(index)
        return cells.numbers(index, self.format_of("number")) if whole is None else whole

    def _part(self, cell: Any, wanted: Kind) -> Any:
        """The cell's value if it is of the wanted kind, and otherwise a gap."""
        for kind in self.mixed:
            with contextlib.suppress(ValueError):
                if kind == "category":
                    value: Any = category_of(cell, self.format_of(kind))
                elif kind == "number":
                    value = number_of(cell, self.format_of(kind))
                else:
                    value = dates.microseconds_of(cell, self.format_of(kind)) / 1e6
                if kind == wanted:
                    return value
                break
        return "" if wanted == "category" else math.nan

    def _lists(self, cells: Cells, index: int) -> np.ndarray:
        values, numbers = in_arrow(cells.columns[index]), np.full((len(cells), self.width), np.nan)
        if not isinstance(values, list) and values.null_count == len(values):
            return numbers
        if isinstance(values, list) or not cells.holds_lists(index):
            raise InputError(f"the cell holds no list of {self.width} numbers.", place=cells.place(0, index))
        lengths = pc.list_value_length(values).fill_null(0).to_numpy()
        is_filled = lengths > 0
        if (differs := is_filled & (lengths != self.width)).any():
            place = cells.place(int(differs.argmax()), index)
            raise InputError("the list's length differs.", place=place, remedy=f"Give {self.width} numbers.")
        rows = np.repeat(cells.rows[is_filled], self.width)
        flat = Cells(cells.source, [self.name], [pc.list_flatten(values)], rows, cells.unit)
        numbers[is_filled] = flat.numbers(0, POINT).reshape(-1, self.width)
        return numbers
