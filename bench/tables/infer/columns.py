"""Give each column of a table its role and its kind."""

import contextlib
import functools
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from bench.core.errors import InputError, Problems, Setting
from bench.tables.cells import Cells, comparable_name
from bench.tables.column import Column, Role
from bench.tables.infer import kinds
from bench.tables.infer.decimal_marks import DecimalMarks
from bench.tables.infer.ids import FEWEST_ROWS, why_id
from bench.tables.infer.keys import Keys
from bench.tables.infer.profile import Profile
from bench.tables.labels import LabelRule
from bench.tables.values import as_number, text_of

ROLES: dict[str, Role] = {"ignore": "ignored", "id": "id", "time": "time", "label_time": "label time"}
ROLES |= {"group": "group", "subclass": "subclass", "label": "label"}
EMPTY, UNLISTED = "it has no values", "the schema does not list it"
TOTALS = {"total", "totals", "grand total", "sum"}


class Inference:
    """Infers a table's columns. `known` are those of a saved schema.

    Where more rows are to come, `is_open` leaves no column out for being empty or for not repeating yet. A column
    of several kinds is then read as all of them, if the rows are few or it is among the `mixed`.
    """

    def __init__(
        self,
        cells: Cells,
        keys: Keys,
        known: Collection[Column] = (),
        is_open: bool = False,
        mixed: Collection[str] = (),
    ) -> None:
        self.cells, self.keys, self.is_open, self.mixed = cells.in_arrow(), keys, is_open, mixed
        self.known = {self._spelled(column.name): column for column in known}
        self.named = self._named()
        self.profiles = {name: Profile(self.cells, cells.index(name, "ignore")) for name in cells.names if name}
        features = [profile for name, profile in self.profiles.items() if name not in self.named]
        self.marks = DecimalMarks([one for one in features if one.name not in cells.nominal], keys.decimal)

    def columns(self) -> tuple[Column, ...]:
        problems, found = Problems(), []
        for name in dict.fromkeys([*self.known, *self.profiles]):
            with problems.gathered():
                found.append(self._column(name))
        problems.report()
        return tuple(found)

    def check_rows(self) -> None:
        """Refuse rows that are no samples: a second header, or a total."""
        if not len(self.cells):
            raise InputError(f"{self.cells.source} has no rows.", remedy="Give some to infer from.")
        if self._label is not None:
            _check_header(self.cells, self._label)
            _check_total(self.cells, self._label)

    def _spelled(self, name: str) -> str:
        """The name as the cells spell it."""
        return name if (index := self.cells.find(name)) is None else self.cells.names[index]

    def _named(self) -> dict[str, str]:
        """The key that names each column."""
        cells, keys, named, problems = self.cells, self.keys, dict[str, str](), Problems()
        if keys.label is None and not self.is_open and all(own.role != "label" for own in self.known.values()):
            last = None if cells.file.header else cells.names[-1]  # by custom
            keys = replace(keys, label="label" if cells.find("label") is not None else cells.label or last)
        for key in ("categorical", "text", *ROLES):
            names = getattr(keys, key)
            for name in [names] if isinstance(names, str) else names or []:
                with problems.gathered():
                    own = cells.names[cells.index(name, key)]
                    if key == "label" and named.get(own) in ("text", "time", "label_time", "group", "id"):
                        cause = f"Column {own!r} is named both as the label and as the {named[own]}."
                        raise InputError(cause, remedy="Change one of them.")
                    named[own] = key
        problems.report()
        return named

    @functools.cached_property
    def _label(self) -> int | None:
        names = [name for name, key in self.named.items() if key == "label"]
        names += [name for name, column in self.known.items() if column.role == "label"]
        return self.cells.find(names[0]) if names else None

    def _column(self, name: str) -> Column:
        key, is_kept = self.named.get(name), comparable_name(name) in map(comparable_name, self.keys.keep)
        if self.known and not key:
            return self._as_known(name, is_kept)
        profile, why = self.profiles[name], f"named by the key {key}"
        if key in ("time", "label_time"):
            return replace(kinds.time(profile, self.keys, self.marks), role=ROLES[key], why=why)
        if key == "ignore":
            return self._ignored(profile, why)
        if key in ROLES:
            return Column(name, ROLES[key], "category", why=why)
        if key == "text":
            return Column(name, kind="text", why=why)
        if key == "categorical" or name in self.cells.nominal:
            column = kinds.categories(profile, why if key else "its source declares it a category")
        elif kinds.is_empty(profile):
            column = Column(name, mixed=("number", "timestamp", "category"), why=EMPTY)
            return column if self.is_open or is_kept else replace(column, role="ignored", mixed=())
        else:
            column = self._feature(profile)
        if is_kept or key:
            return replace(column, kept=is_kept)
        return self._unless_id(column)

    def _as_known(self, name: str, is_kept: bool) -> Column:
        """The saved schema's column, with what the keys overrule."""
        if name not in self.known:
            return self._ignored(self.profiles[name], UNLISTED)
        column, taken = self.known[name], {ROLES.get(key) for key in self.named.values()} - {"ignored"}
        if column.role in taken:
            return replace(column, role="ignored", why=f"another column is the {column.role}")
        if is_kept and column.role in ("feature", "id", "ignored"):
            column = replace(column, role="feature", kept=True)
        return kinds.overruled(column, self.keys)

    def _ignored(self, profile: Profile, why: str) -> Column:
        """An ignored column. Its kind is recorded where it is clear, since the user may make it a feature later."""
        column = Column(profile.name, kind="category")
        if profile.name not in self.cells.nominal and not kinds.is_empty(profile):
            with contextlib.suppress(InputError):
                column = kinds.feature(profile, self.keys, self.marks)
        return replace(column, role="ignored", why=why)

    def _feature(self, profile: Profile) -> Column:
        try:
            column = kinds.feature(profile, self.keys, self.marks)
        except kinds.MixedKinds:
            if not self.is_open or (len(self.cells) >= FEWEST_ROWS and profile.name not in self.mixed):
                raise
            return Column(profile.name, mixed=("number", "timestamp", "category"), why="it has cells of several kinds")
        is_alone = len(self.profiles) - len(self.named) == 1
        if is_alone and column.kind == "category" and profile.is_mostly_unique:
            is_text = len(profile.counts) > kinds.FEW_CATEGORIES  # short, or without spaces
            return (
                Column(profile.name, kind="text", why="the only feature, and it seldom repeats") if is_text else column
            )
        return column

    def _unless_id(self, column: Column) -> Column:
        if column.name in self.cells.row_names:
            return replace(column, role="id", why="the index of a pandas frame")
        if self.is_open or not (why := why_id(column, self.cells, self._classes, lambda: self._different_rows)):
            return column
        return replace(column, role="id", why=why)

    @functools.cached_property
    def _classes(self) -> np.ndarray:
        if self._label is None:
            return np.full(len(self.cells), -1)
        return LabelRule().read(self.cells.texts(self._label)).codes.astype(np.int64)

    @functools.cached_property
    def _different_rows(self) -> np.ndarray:
        cells = self.cells
        codes = {index: cells.codes(index) for index in range(len(cells.names)) if not cells.holds_lists(index)}
        return np.flatnonzero(~pd.DataFrame(codes).duplicated())


def with_marks_of(cells: Cells, columns: tuple[Column, ...], keys: Keys) -> tuple[Column, ...]:
    """The columns of one file, with the decimal marks that these cells of another file show."""
    found = {one.name: cells.find(one.name) for one in columns if one.kind == "number" and one.role == "feature"}
    profiles = [Profile(cells, index) for index in found.values() if index is not None]
    mark = None if keys.decimal else DecimalMarks(profiles, None).of_the_table
    keys = Keys(decimal="comma" if mark == "," else "point" if mark else None)
    return tuple(kinds.overruled(column, keys) for column in columns)


def _check_header(cells: Cells, label: int) -> None:
    """Refuse a class that has its column's name: that row is a second header, or the header is a row of data."""
    if cells.label or not len(rows := np.flatnonzero(cells.texts(label) == cells.names[label])):
        return
    for row in rows[:100].tolist():
        if [cells.cell(row, index) for index in range(len(cells.names))] == cells.names:
            raise InputError(f"{cells.source}, {cells.unit} {cells.rows[row]} repeats the header.", remedy="Remove it.")
    if cells.file.separator and any(as_number(name) is not None and not name.isdigit() for name in cells.names):
        raise InputError(
            f"{cells.names[label]!r} is a class, and the line taken for the header holds numbers.",
            Setting("If the file has no header, name no label. Then", "header", False),
            place=cells.source,
        )


def _check_total(cells: Cells, label: int) -> None:
    """Refuse a last row that says “total” in place of its label or, if it has none, in any cell."""
    last = text_of(cells.cell(-1, label))
    words = [last] if last else [str(cells.cell(-1, index)) for index in range(len(cells.names))]
    if any(comparable_name(word).rstrip(":") in TOTALS for word in words) and (cells.texts(label) == last).sum() <= 1:
        cause = f"{cells.source}, {cells.unit} {cells.rows[-1]} looks like a total, not a sample."
        raise InputError(cause, remedy="Remove it.")
