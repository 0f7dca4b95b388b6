"""A predictor that has seen few rows has not decided its columns yet. It keeps the labelled ones, to review them."""

import datetime
import json
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from bench.core.codec import Storable
from bench.core.errors import InputError
from bench.tables.cells import Cells, comparable_name
from bench.tables.infer.columns import EMPTY, Inference
from bench.tables.infer.ids import FEWEST_ROWS
from bench.tables.infer.keys import Keys
from bench.tables.infer.kinds import is_empty, may_be_codes
from bench.tables.infer.label_copies import USUAL_NAMES, check_no_copy, sources_of_labels
from bench.tables.infer.profile import Profile
from bench.tables.schema import Schema
from bench.tables.values import NO_VALUE, text_of

MOST_ROWS, MOST_CELLS = 20_000, 500_000  # at either, the columns are decided
GROWTH = 1.125  # a review is due once the rows have grown by this factor, and after any call that brings news
WATCHED_ROWS = 2_000  # up to here, it is news at once that a column has begun or ceased to repeat
WATCHED_KEYS = 100  # where more keys come and go, another waits for the next review
BULK = ("columns", "positions")  # saved as JSON: in the codec, each cell would take ten times as long
HELD_BACK = "it equals the labels so far"


class EarlyRows(Storable):
    def __init__(self, times: dict[str, str], given: Schema | None) -> None:
        """`times` has the keys `time` and `label_time`. A `given` schema names no label, so a feature may be that."""
        self.times, self.given = times, given
        self.columns: dict[str, list[Any]] = {}  # of the labelled rows
        self.positions: list[int] = []  # of their classes
        self.nominal: set[str] = set()
        self.optional: set[str] = set()  # some call has lacked them
        self.repeating: set[str] = set()
        self.labels_name: str | None = None
        self.rows = self.rows_when_reviewed = 0

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {name: json.dumps(getattr(self, name)) for name in BULK}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state | {name: json.loads(state[name]) for name in BULK})

    def with_rows(
        self, cells: Cells, positions: np.ndarray, names: list[str], labels_name: str | None, schema: Schema | None
    ) -> tuple["EarlyRows", Schema]:
        """With these rows too, and the schema of them all. `names` are the classes', and `schema` is the one so far."""
        later, cells = EarlyRows.__new__(EarlyRows), spelled_as_in(schema, cells)
        vars(later).update(vars(self))  # copy.copy would go through the saved form
        later.rows, later.labels_name = self.rows + len(cells), labels_name or self.labels_name
        if schema is None and later._is_full(len(cells.names)):
            return later, later._reviewed(cells, positions, names, None)
        later._add(cells, positions)
        if schema is None:
            return later, later._reviewed(cells, positions, names, None)
        if later._is_due(schema) or later._has_changed_since(self) or later._is_news(schema, cells, positions, names):
            return later, later._reviewed(later.cells(), np.array(later.positions), names, schema)
        return later, schema

    def is_full(self, schema: Schema) -> bool:
        return self._is_full(len(schema.columns))

    def cells(self) -> Cells:
        names, columns, numbers = list(self.columns), list(self.columns.values()), np.arange(self.rows) + 1
        return Cells("The rows so far", names, columns, numbers, nominal=tuple(self.nominal), absent="gap").in_arrow()

    def _is_due(self, schema: Schema) -> bool:
        """Whether the schedule asks for a review: at each call at first, then as the rows grow, and at the end."""
        is_young, has_grown = self.rows <= FEWEST_ROWS, self.rows >= GROWTH * self.rows_when_reviewed
        return is_young or has_grown or self.is_full(schema)

    def _has_changed_since(self, earlier: "EarlyRows") -> bool:
        """Whether a column has come, or has begun or ceased to repeat."""
        if len(self.optional) > WATCHED_KEYS:
            return False
        return self.repeating != earlier.repeating or len(self.columns) > len(earlier.columns)

    def _is_full(self, width: int) -> bool:
        return self.rows >= MOST_ROWS or self.rows * width >= MOST_CELLS

    def _add(self, cells: Cells, positions: np.ndarray) -> None:
        """Add the rows. No container is changed in place, since the rows may yet be refused."""
        earlier, new, count = self.columns, plain_columns(cells), len(self.positions)
        self.optional = self.optional | (earlier.keys() ^ new.keys() if count else set())
        self.nominal = self.nominal | set(cells.nominal)
        self.columns = {
            name: (earlier.get(name) or [None] * count) + (new.get(name) or [None] * len(cells))
            for name in earlier | new
        }
        self.positions = self.positions + positions.tolist()
        if self.rows <= WATCHED_ROWS:
            self.repeating = {name for name, column in self.columns.items() if _repeats(column)}

    def _is_news(self, schema: Schema, cells: Cells, positions: np.ndarray, names: list[str]) -> bool:
        """Whether the rows bring a column's first value, a difference from the labels, or an unreadable cell."""
        why = {column.name: column.why for column in schema.columns}
        held = {name for name in cells.names if why.get(name) == HELD_BACK}
        if held and not held.issubset(self._held_back(cells, positions, names)):
            return True
        if any(why.get(name) == EMPTY and not is_empty(Profile(cells, at)) for at, name in enumerate(cells.names)):
            return True
        try:
            table = schema.read(cells)
        except InputError:
            return True
        return any(column.also_category and (values % 1 > 0).any() for column, values in table.single_columns())

    def _held_back(self, cells: Cells, positions: np.ndarray, names: list[str]) -> list[str]:
        found = sources_of_labels(cells, positions, names, self.labels_name)
        kept = {column.name for column in self.given.columns if column.kept} if self.given else set()
        return [name for name in found if name not in kept and name not in self.times.values()]

    def _reviewed(self, cells: Cells, positions: np.ndarray, names: list[str], schema: Schema | None) -> Schema:
        held = self._held_back(cells, positions, names)
        times: dict[str, Any] = {key: name for key, name in self.times.items() if key == "time" or name in cells.names}
        if len(held) >= len(cells.names) - len(times):  # there would be nothing to learn from
            held = [name for name in held if comparable_name(name) in USUAL_NAMES]
        if self._is_full(len(cells.names)) and len(np.unique(positions)) == 1:  # any constant equals one class
            held = [
                name
                for name in held
                if comparable_name(name) in (*USUAL_NAMES, comparable_name(self.labels_name or ""))
            ]
        mixed = [one.name for one in schema.columns if one.mixed and one.why != EMPTY] if schema else []
        keys, known = Keys(ignore=held, **times), self.given.columns if self.given else ()
        columns = Inference(cells, keys, known, is_open=True, mixed=mixed).columns()
        columns = tuple(replace(one, why=HELD_BACK) if one.name in held else one for one in columns)
        if self.given:
            found = replace(self.given, columns=columns)
        else:
            found = Schema(tuple(replace(one, optional=one.name in self.optional) for one in columns))
        if not found.features:
            raise InputError(f"{cells.source} has no column to learn from.", remedy="Give at least one feature.")
        if len(found.features) > 1:
            are_computed = set(names) == {"True", "False"} and not held  # as by comparing a column with a value
            check_no_copy(
                found.read(cells), positions, cells.source, "flags and categories" if are_computed else "flags"
            )
        self.rows_when_reviewed = self.rows
        return found


def spelled_as_in(schema: Schema | None, cells: Cells) -> Cells:
    """The cells, with each column under the spelling of its name that came first."""
    known = [column.name for column in schema.columns] if schema else []
    if set(known).issuperset(cells.names):
        return cells
    lacking = {comparable_name(name): name for name in known if name not in cells.names}
    renamed = {name: name if name in known else lacking.get(comparable_name(name), name) for name in cells.names}
    return replace(
        cells, names=[renamed[name] for name in cells.names], nominal=[renamed[name] for name in cells.nominal]
    )


def _repeats(column: list[Any]) -> bool:
    try:
        distinct = set(column) - {None}
    except TypeError:  # lists
        return False
    gaps = [cell for cell in distinct if isinstance(cell, str) and cell.lower() in NO_VALUE]
    return may_be_codes(len(distinct) - len(gaps), len(column) - sum(map(column.count, [None, *gaps])))


def plain_columns(cells: Cells) -> dict[str, list[Any]]:
    columns = {}
    for name in cells.names:
        values = cells.columns[cells.index(name, "ignore")]
        columns[name] = list(map(_plain, values if isinstance(values, list) else values.to_pylist()))
    return columns


def _plain(cell: Any) -> Any:
    """A value that JSON can hold, and that is read as the cell would be."""
    if isinstance(cell, str | int | float | None):
        return cell if cell == cell else None
    if isinstance(cell, np.number | np.bool_ | np.ndarray):
        return cell.tolist()
    if isinstance(cell, Decimal):
        return int(cell) if cell.is_finite() and cell == int(cell) else float(cell)
    if isinstance(cell, list | tuple):
        return list(map(_plain, cell))
    return cell.total_seconds() if isinstance(cell, datetime.timedelta) else text_of(cell) or None
