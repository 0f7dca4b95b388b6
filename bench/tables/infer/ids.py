"""Columns that only tell the rows apart. The order of the rows is no evidence: a file may be sorted by anything."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import chdtrc, xlogy

from bench.core.errors import InputError, Setting
from bench.tables.cells import Cells
from bench.tables.column import Column
from bench.tables.values import CLOCK, LIST

FEWEST_ROWS = 20  # in fewer, any column may look like anything
MOST_REPEATS = 0.05  # of an id's values
SURE = 14  # minus the logarithm of a chance of one in a million
LARGEST_EXACT = 2**53  # as floats, larger ids merge with their neighbours
ID_WORD = "id|uuid|guid|key|index|idx|no|nr|serial|seq|row|ref|code|ticket"
ID_OWNER = "account|case|client|customer|employee|item|member|order|patient|product|record|row|session|transaction|user"
ID_NAME = re.compile(
    rf"(?i:(^|[ _.-])({ID_WORD})$|({ID_OWNER})({ID_WORD})$|^id[ _.-]|#$|^unnamed: \d+$)|[a-z](Id|ID|No|Nr)$"
)
NUMBER_NAME = re.compile(r"(?i)num(ber)?$")  # an id only if it does not repeat


def is_named_as_id(name: str) -> bool:
    return bool(ID_NAME.search(name))


def why_id(column: Column, cells: Cells, classes: np.ndarray, different_rows: Callable[[], np.ndarray]) -> str | None:
    """The reason to take a column for an id, or None. Copies of a row repeat its id, so they are not counted."""
    if column.kind not in ("number", "category") or column.format in (LIST, CLOCK):
        return None
    values = column.read(cells, cells.index(column.name, "ignore"), column.kind)
    rows = np.flatnonzero(values != "" if column.kind == "category" else np.isfinite(values))
    is_named = is_named_as_id(column.name) or NUMBER_NAME.search(column.name)
    if len(rows) < FEWEST_ROWS or (column.kind == "number" and (values[rows] % 1).any()):
        return None
    if is_named and column.kind == "number" and values[rows].min() > LARGEST_EXACT:
        return "named as an id, and too long for a measurement"
    if (distinct := len(pd.unique(values[rows]))) < max(FEWEST_ROWS, len(rows) / FEWEST_ROWS):
        return None
    everything = np.arange(len(values)) if distinct == len(rows) else different_rows()
    rows = np.intersect1d(rows, everything, assume_unique=True)
    hardly_repeats = len(rows) - distinct <= MOST_REPEATS * len(rows)
    if is_named and hardly_repeats:
        return "named as an id, and hardly repeats"
    if len(rows) < len(everything) / 2:
        return None
    if column.kind == "category":
        return "categories that hardly repeat, and so teach nothing" if hardly_repeats else None
    if not _counts_rows(values[rows], classes[rows]):
        return None
    if _tells(values[rows], classes[rows]):
        raise InputError(
            f"column {column.name!r} may count the rows, or may rank them. It goes with the label.",
            Setting("If it counts the rows", "ignore", [column.name]),
            Setting("If it is their time", "time", column.name),
            Setting("If it is a feature", "keep", [column.name]),
            place=cells.source,
        )
    return "counts the rows, and says nothing of the label"


def _counts_rows(values: np.ndarray, classes: np.ndarray) -> bool:
    """Whether whole numbers repeat far less than uniform ones over their range would, overall or within classes."""
    for parts in (np.zeros_like(classes), classes):
        repeats = int(pd.DataFrame({"value": values, "part": parts}).duplicated().sum())
        by_chance = np.square(np.bincount(parts + 1), dtype=float).sum() / (2 * (np.ptp(values) + 1))
        hardly_repeats = repeats <= MOST_REPEATS * len(values)
        is_beyond_chance = by_chance >= SURE + 10 * repeats  # so few repeats are far out in the Poisson tail
        if hardly_repeats and is_beyond_chance:
            return True
    return False


def _tells(values: np.ndarray, classes: np.ndarray) -> bool:
    """Whether the values predict the class, by a G-test on their deciles."""
    if len(set(classes[classes >= 0].tolist())) < 2:
        return False
    counts = pd.crosstab(pd.qcut(values, 10, labels=False, duplicates="drop")[classes >= 0], classes[classes >= 0])
    found = counts.to_numpy()
    expected = np.outer(found.sum(axis=1), found.sum(axis=0)) / found.sum()
    freedom = (found.shape[0] - 1) * (found.shape[1] - 1)
    return bool(chdtrc(freedom, 2 * xlogy(found, found / expected).sum()) < np.exp(-SURE))
