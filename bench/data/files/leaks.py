"""Columns that would tell the label in a test, but perhaps not in use."""

import numpy as np
import pandas as pd

from bench.core.errors import InputError, Setting
from bench.tables.cells import listing
from bench.tables.infer.ids import FEWEST_ROWS, SURE, is_named_as_id
from bench.tables.table import Table

EXAMINED_ROWS = 5000
STRONG = 0.2  # of the changes of class that chance would bring between rows with like values
FEWEST_CHANGES = 8  # that chance must bring, for their absence to say anything


def question_of_clocks(table: Table, labels: np.ndarray, is_test: np.ndarray, path: str) -> InputError | None:
    """The error for a column that only rises or falls and nearly decides the label, or None.

    It may be a clock, or the feature that the file was sorted by. Only the user knows which.
    """
    classes, is_restart = pd.factorize(labels)[0], np.diff(is_test)
    is_sorted = np.count_nonzero(np.diff(classes)) <= min(2 * classes.max() + 1, len(classes) / 10)
    if is_sorted:
        is_restart |= np.diff(classes) != 0  # a file that is sorted by label may count each class anew
    kinds = ("number", "timestamp") if is_sorted else ("number",)  # else a date's hours and weekdays may matter
    clocks = []
    for column, values in table.single_columns():
        if column.kind in kinds and not column.kept:
            steps = np.diff(values)[~is_restart]
            is_monotonic = ((steps >= 0).all() or (steps <= 0).all()) and np.count_nonzero(steps) >= FEWEST_ROWS
            clocks += [column.name] if is_monotonic and _decides(values, classes, is_ordered=True) else []
    if not clocks:
        return None
    return InputError(
        f"column {listing(clocks)} only rises or falls, and nearly decides the label.",
        Setting("If it counts the rows or the time", "ignore", clocks),
        Setting("If it is a feature that the file is sorted by", "keep", clocks),
        place=path,
    )


def check_no_stamped_copies(table: Table, labels: np.ndarray, path: str) -> None:
    """Refuse copies that differ only in an export's stamp: they share their id, their label and most cells."""
    columns = {column.name: values for column, values in table.single_columns()}
    chance = 1 - np.square(pd.Series(labels).value_counts(normalize=True)).sum()  # that two labels differ
    for name in [column.name for column in table.columns if is_named_as_id(column.name) and not column.kept]:
        ids = pd.factorize(columns[name])[0] if name in columns else np.arange(len(labels))
        first = np.unique(ids, return_index=True)[1][ids - ids.min()]
        later = np.flatnonzero(first != np.arange(len(ids)))
        if chance * len(later) < SURE or (labels[later] != labels[first[later]]).any():
            continue
        codes = {other: pd.factorize(values)[0] for other, values in columns.items() if other != name}
        stamps = [other for other, own in codes.items() if (own[later] != own[first[later]]).any()]
        if 0 < len(stamps) <= len(codes) / 2:
            raise InputError(
                f"rows with the same {name!r} share their label, and differ only in {listing(stamps)}.",
                Setting("If they are copies", "ignore", stamps),
                Setting("If they are events of one user or the like", "group", name),
                Setting("If neither", "keep", [name]),
                place=path,
            )


def strong_columns(table: Table, labels: np.ndarray, originals: np.ndarray) -> list[str]:
    """The columns that alone nearly decide the label. Only the user knows whether they are known before it."""
    rows = np.random.default_rng(0).permutation(np.unique(originals[labels != ""]))[:EXAMINED_ROWS]
    classes, strong = pd.factorize(labels[rows])[0], set()
    for column, values in table[rows].single_columns():
        is_ordered = column.kind != "category"
        if _decides(np.nan_to_num(values, nan=np.inf) if is_ordered else pd.factorize(values)[0], classes, is_ordered):
            strong.add(column.name)
    return [column.name for column in table.columns if column.name in strong]


def _decides(values: np.ndarray, classes: np.ndarray, is_ordered: bool) -> bool:
    """Whether rows with equal, or else with neighbouring, values nearly always share their class."""
    order = np.argsort(values, kind="stable")
    changes, ties = np.diff(classes[order]) != 0, values[order][1:] == values[order][:-1]
    chance, borders = 1 - np.square(np.bincount(classes) / len(classes)).sum(), classes.max()
    mostly_repeats, has_enough_ties = ties.mean() > 0.5, chance * ties.sum() >= FEWEST_CHANGES
    if mostly_repeats and has_enough_ties and changes[ties].mean() <= STRONG * chance:
        return True
    expected = chance * len(changes)
    has_enough_rows = expected >= FEWEST_CHANGES + 2 * borders
    neighbours_agree = changes.sum() - borders <= STRONG * expected  # sorted classes still change at their borders
    return bool(is_ordered and has_enough_rows and neighbours_agree)
