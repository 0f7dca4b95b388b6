"""The calls that a predictor has had while its columns are not decided. If these change, all are made again."""

import copy
import json
from typing import Any, NamedTuple

import numpy as np

from bench.core.codec import Storable
from bench.online.early_rows import plain_columns
from bench.online.pending import MOST_ROWS
from bench.tables.cells import Cells

MOST_CELLS = 5_000_000


class Call(NamedTuple):
    """One call to a predictor. `observe` has no labels, `learn` has no ids, and `feedback` has no rows."""

    rows: int
    ids: list[str] | None
    labels: list[int] | None
    is_timed: bool  # the rows came with label times


class Diary(Storable):
    def __init__(self, estimator: Any) -> None:
        self.untrained = copy.deepcopy(estimator)
        self.calls: list[Call] = []
        self.columns: dict[str, list[Any]] = {}
        self.places: dict[str, int] = {}  # of the ids among the rows
        self.nominal: set[str] = set()
        self.rows = 0

    def __getstate__(self) -> dict[str, Any]:
        """The cells are saved as JSON, which is ten times as fast as the codec."""
        return vars(self) | {name: json.dumps(getattr(self, name)) for name in ("calls", "columns", "places")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state | {name: json.loads(state[name]) for name in ("columns", "places")})
        self.calls = [Call(*call) for call in json.loads(state["calls"])]

    @property
    def is_full(self) -> bool:
        return self.rows >= MOST_ROWS or self.rows * len(self.columns) >= MOST_CELLS

    def add(
        self,
        cells: Cells | None,
        ids: list[str] | None = None,
        labels: np.ndarray | None = None,
        is_timed: bool = False,
    ) -> None:
        if cells is not None:
            new = plain_columns(cells)
            for name in self.columns | new:
                if name not in self.columns:
                    self.columns[name] = [None] * self.rows
                self.columns[name] += new.get(name) or [None] * len(cells)
            self.places.update(zip(ids or (), range(self.rows, self.rows + len(cells)), strict=False))
            self.nominal.update(cells.nominal)
            self.rows += len(cells)
        call = Call(len(cells or ()), ids and list(ids), None if labels is None else labels.tolist(), is_timed)
        if labels is None and call.ids and self.calls and (last := self.calls[-1]).labels is None and last.ids:
            last.ids.extend(call.ids)  # rows that are observed one after another are quicker to observe at once
            self.calls[-1] = last._replace(rows=last.rows + call.rows)
        else:
            self.calls.append(call)

    def cells(self, rows: range | list[int]) -> Cells:
        columns = [[column[row] for row in rows] for column in self.columns.values()]
        numbers, nominal = np.array(rows, int) + 1, tuple(self.nominal)
        return Cells("The rows so far", list(self.columns), columns, numbers, nominal=nominal, absent="gap").in_arrow()

    def cells_of(self, ids: list[str]) -> Cells:
        return self.cells([self.places[key] for key in ids])
