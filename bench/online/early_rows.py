"""A predictor that has seen few rows has not decided its columns yet. It keeps those rows, to learn them again."""

import copy
import datetime
import json
from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from bench.core.codec import Storable
from bench.core.errors import InputError
from bench.tables.cells import Cells, normal
from bench.tables.infer.columns import EMPTY, Inference
from bench.tables.infer.keys import Keys
from bench.tables.infer.kinds import is_empty
from bench.tables.infer.label_copies import USUAL_NAMES, check_no_copy, sources_of_labels
from bench.tables.infer.profile import Profile
from bench.tables.schema import Schema
from bench.tables.values import text_of

MOST_ROWS, MOST_CELLS = 20_000, 500_000  # at either, the columns are decided
FEW_CELLS = 10_000  # up to here, each call is followed by a review. Later, only one that brings news is.
HELD_BACK = "it equals the labels so far"


class Call(NamedTuple):
    """The labelled rows of one call of `learn`."""

    columns: dict[str, list[Any]]
    positions: list[int]  # of their classes


class EarlyRows(Storable):
    def __init__(self, estimator: Any, time: str | None, given: Schema | None) -> None:
        """A schema that is `given` names no label, so one of its features may turn out to be that."""
        self.untrained, self.time, self.given = copy.deepcopy(estimator), time, given
        self.calls: list[Call] = []
        self.rows = self.rows_when_searched = 0  # for a flag that fixes the label; that is done as the rows double
        self.nominal: set[str] = set()
        self.labels_name: str | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"calls": json.dumps(self.calls)}  # in the codec, each cell would take ten times as long

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, calls=[Call(*call) for call in json.loads(state["calls"])])

    def with_rows(
        self, cells: Cells, positions: np.ndarray, names: list[str], labels_name: str | None, schema: Schema | None
    ) -> tuple["EarlyRows", Schema]:
        """With these rows too, and the schema of them all. `names` are the classes', and `schema` is the one so far."""
        later = EarlyRows.__new__(EarlyRows)
        vars(later).update(vars(self))  # copy.copy would go through the saved form
        later.rows, later.labels_name = self.rows + len(cells), labels_name or self.labels_name
        cells = _spelled_as_in(schema, cells)
        later.nominal = self.nominal | set(cells.nominal)
        if schema is None and later._is_full(len(cells.names)):
            return later, later._reviewed(cells, positions, names, None)
        later.calls = [*self.calls, Call(_plain_columns(cells), positions.tolist())]
        if schema and not later._is_due(schema) and not later._is_news(schema, cells, positions, names):
            return later, schema
        return later, later._reviewed(later.cells() if schema else cells, later.positions(), names, schema)

    def is_full(self, schema: Schema) -> bool:
        return self._is_full(len(schema.columns))

    def positions(self) -> np.ndarray:
        return np.array([position for call in self.calls for position in call.positions])

    def cells(self) -> Cells:
        names = list(dict.fromkeys(name for call in self.calls for name in call.columns))
        columns: list[Any] = [[] for _ in names]
        for call in self.calls:
            for name, column in zip(names, columns, strict=True):
                column += call.columns.get(name) or [None] * len(call.positions)
        numbers = np.arange(self.rows) + 1
        return Cells("The rows so far", names, columns, numbers, nominal=tuple(self.nominal), absent="gap").in_arrow()

    def _is_full(self, width: int) -> bool:
        return self.rows >= MOST_ROWS or self.rows * width >= MOST_CELLS

    def _is_due(self, schema: Schema) -> bool:
        is_young = self.rows * len(schema.columns) <= FEW_CELLS
        return is_young or self.rows >= 2 * self.rows_when_searched or self.is_full(schema)

    def _is_news(self, schema: Schema, cells: Cells, positions: np.ndarray, names: list[str]) -> bool:
        """A new column, a first value, a difference from the labels, or a cell that the schema did not foresee."""
        known = {column.name: column for column in schema.columns}
        if not known.keys() >= set(cells.names):
            return True
        held = {name for name in cells.names if known[name].why == HELD_BACK}
        if held and not held.issubset(self._held_back(cells, positions, names)):
            return True
        if any(known[name].why == EMPTY and not is_empty(Profile(cells, at)) for at, name in enumerate(cells.names)):
            return True
        try:
            table = schema.read(cells)
        except InputError:
            return True
        return any(column.also_category and (values % 1 > 0).any() for column, values in table.single_columns())

    def _held_back(self, cells: Cells, positions: np.ndarray, names: list[str]) -> list[str]:
        found = sources_of_labels(cells, positions, names, self.labels_name)
        kept = {column.name for column in self.given.columns if column.kept} if self.given else set()
        return [name for name in found if name not in kept and name != self.time]

    def _reviewed(self, cells: Cells, positions: np.ndarray, names: list[str], schema: Schema | None) -> Schema:
        held = self._held_back(cells, positions, names)
        if len(held) >= len(cells.names) - bool(self.time):  # there would be nothing to learn from
            held = [name for name in held if normal(name) in USUAL_NAMES]
        mixed = [one.name for one in schema.columns if one.mixed and one.why != EMPTY] if schema else []
        keys, known = Keys(time=self.time, ignore=held), self.given.columns if self.given else ()
        columns = Inference(cells, keys, known, is_open=True, mixed=mixed).columns()
        always = set(cells.names).intersection(*(call.columns for call in self.calls))
        columns = tuple(replace(one, why=HELD_BACK) if one.name in held else one for one in columns)
        if self.given:
            found = replace(self.given, columns=columns)
        else:
            found = Schema(tuple(one if one.name in always else replace(one, optional=True) for one in columns))
        if not found.features:
            raise InputError(f"{cells.source} has no column to learn from.", remedy="Give at least one feature.")
        if self.rows >= 2 * self.rows_when_searched:
            self.rows_when_searched = self.rows
            if len(found.features) > 1 and not self.given:
                check_no_copy(found.read(cells), positions, cells.source, flags_only=True)
        return found


def _spelled_as_in(schema: Schema | None, cells: Cells) -> Cells:
    """A column keeps the name under which it came first."""
    known = [column.name for column in schema.columns] if schema else []
    if set(known).issuperset(cells.names):
        return cells
    lacking = {normal(name): name for name in known if name not in cells.names}
    renamed = {name: name if name in known else lacking.get(normal(name), name) for name in cells.names}
    return replace(
        cells, names=[renamed[name] for name in cells.names], nominal=[renamed[name] for name in cells.nominal]
    )


def _plain_columns(cells: Cells) -> dict[str, list[Any]]:
    columns = {}
    for name in cells.names:
        values = cells.columns[cells.index(name, "ignore")]
        columns[name] = list(map(_plain, values if isinstance(values, list) else values.to_pylist()))
    return columns


def _plain(cell: Any) -> Any:
    """A value that JSON can hold, and that is read as the cell would be."""
    if isinstance(cell, str | int | float | None):
        return cell
    if isinstance(cell, np.number | np.bool_ | np.ndarray):
        return cell.tolist()
    if isinstance(cell, Decimal):
        return int(cell) if cell.is_finite() and cell == int(cell) else float(cell)
    if isinstance(cell, list | tuple):
        return list(map(_plain, cell))
    return cell.total_seconds() if isinstance(cell, datetime.timedelta) else text_of(cell) or None
