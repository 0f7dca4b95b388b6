"""How the gate and the monitor read files through the schema, and how their errors name its keys."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.tables.cells import Cells, FileFormat
from bench.tables.column import Column
from bench.tables.formats.files import read_file
from bench.tables.infer import kinds
from bench.tables.infer.decimal_marks import DecimalMarks
from bench.tables.infer.keys import Keys
from bench.tables.infer.profile import Profile
from bench.tables.schema import Schema

KEYS = ("label", "old", "new", "prediction", "id", "group", "slice", "time", "time_format", "sheet", "day_first")


def as_flag(key: str, value: Any) -> str | None:
    if key == "label_case":
        return "add --any-case"
    flag = key.replace("_", "-")
    if isinstance(value, bool):
        return f"add --{'' if value else 'no-'}{flag}" if key in KEYS else None
    return f"add --{flag} {value}" if key in KEYS else None


def as_argument(key: str, value: Any) -> str | None:
    if key == "label_case":
        return "give any_case=True"
    return f"give {'slices' if key == 'slice' else key}={value!r}" if key in KEYS else None


def cells_in(path: Path, key: str, column: str, sheet: str | None) -> Cells:
    """Read a file. Its header is the first line that has `column`, which the flag `key` named."""
    return read_file(path, FileFormat(sheet=sheet), (key, column))


def schema_of(cells: Cells, keys: Keys) -> Schema:
    """The schema of the label and the times alone. A log's other columns may hold anything."""
    indices = [cells.index(name, key) for key in ("label", "time", "label_time") if (name := getattr(keys, key))]
    indices = list(dict.fromkeys(indices))
    names, columns = [cells.names[index] for index in indices], [cells.columns[index] for index in indices]
    return Schema.of(replace(cells, names=names, columns=columns), keys)


def numbers_in(cells: Cells, indices: list[int]) -> np.ndarray:
    """These columns as an array of (rows, columns), with NaN for a gap."""
    profiles = [Profile(cells, index) for index in indices]
    marks, values = DecimalMarks(profiles, None), np.empty((len(cells), len(indices)), order="F")
    for at, profile in enumerate(profiles):
        column = kinds.numbers(profile, marks) or Column(profile.name, format=marks.of(profile))
        values[:, at] = column.read(cells, profile.index, "number")
    return values


def is_numeric(cells: Cells, index: int) -> bool:
    try:
        numbers_in(cells, [index])
    except InputError:
        return False
    return True
