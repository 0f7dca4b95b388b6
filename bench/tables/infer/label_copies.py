"""Columns that give the label away."""

from typing import Literal

import numpy as np
import pandas as pd

from bench.core.errors import InputError, Setting
from bench.tables.cells import Cells, comparable_name, listing
from bench.tables.infer.ids import FEWEST_ROWS, SURE
from bench.tables.labels import LabelRule
from bench.tables.table import Table
from bench.tables.values import TRUTH, YES_NO, as_number, text_of

Suspects = Literal["flags", "flags and categories"]
USUAL_NAMES = ("label", "class", "target")
MOST_SLIPS, MOST_SLIPS_IN_A_CLASS = 0.001, 0.01  # of the rows, in a copy of the label that was edited by hand


def check_no_copy(table: Table, classes: np.ndarray, place: str, only: Suspects | None = None) -> None:
    """Stop at a column of repeated values that fixes the class, and at columns that spell it out in ones and zeros.

    `only` spares the other columns. A flag holds yes and no, or two numbers, and labels are often named from one.
    """
    if len(classes) < FEWEST_ROWS:
        return
    classes, copies, markers = pd.factorize(classes)[0], [], dict[int, str]()
    for column, values in table.single_columns():
        may_be_flag = column.format == YES_NO or (column.kind == "number" and not column.also_category)
        is_suspect = only is None or (only == "flags and categories" and column.kind == "category")
        if column.kept or not (is_suspect or may_be_flag) or (pairs := _pairs(values, classes)) is None:
            continue
        if (is_suspect or pairs["value"].nunique() == 2) and _fixes(pairs):
            copies.append(column.name)
        elif pairs["value"].nunique() == 2 and pairs["class"].is_unique and only is None:
            markers |= dict.fromkeys(pairs.drop_duplicates("value", keep=False)["class"], column.name)
    is_spelled_out = len(markers) >= max(classes.max(), 2) and _surprise(np.bincount(classes)).sum() >= SURE
    if found := copies or (list(dict.fromkeys(markers.values())) if is_spelled_out else []):
        raise InputError(
            f"column {listing(found)} fixes the label in every row, so any method would score 100.",
            Setting("If it is not known before the label", "ignore", found),
            Setting("If it is", "keep", found),
            place=place,
        )


def _pairs(values: np.ndarray, classes: np.ndarray) -> pd.DataFrame | None:
    """The number of `rows` for each `value` and `class`. None where most values do not repeat."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    if not 2 <= len(distinct) <= len(values) / 2:
        return None
    both, rows = np.unique(codes * (classes.max() + 1) + classes, return_counts=True)
    pairs = pd.DataFrame({"value": both // (classes.max() + 1), "class": both % (classes.max() + 1), "rows": rows})
    is_gap = np.array([not text_of(value) for value in distinct.tolist()])[pairs["value"]]
    is_aside = is_gap.sum() > 1 and rows[is_gap].sum() < len(values) / 2  # a copy may have gaps in any class
    return pairs[~is_gap] if is_aside else pairs


def _fixes(pairs: pd.DataFrame) -> bool:
    """Whether rows with one value share their class, more often than chance could bring about."""
    usual = pairs.sort_values("rows", kind="stable").drop_duplicates("value", keep="last")
    sizes = pairs.groupby("class")["rows"].sum()
    slips = sizes.sub(usual.groupby("class")["rows"].sum(), fill_value=0)
    differs_overall = slips.sum() > MOST_SLIPS * sizes.sum()
    differs_in_a_class = (slips > MOST_SLIPS_IN_A_CLASS * sizes).any()  # a rare class hardly shows in the whole
    if differs_overall or differs_in_a_class:
        return False
    repeats = (usual["rows"] - 1).groupby(usual["class"]).sum()
    return bool((_surprise(sizes) / sizes * repeats).sum() >= SURE)


def _surprise(sizes: np.ndarray | pd.Series) -> np.ndarray | pd.Series:
    """For each class, minus the logarithm of the chance that so many given rows all have it."""
    return -sizes * np.log(sizes / sizes.sum())


def sources_of_labels(cells: Cells, positions: np.ndarray, classes: list[str], labels_name: str | None) -> list[str]:
    """The columns from which a predictor's labels may have been taken, to judge by their cells so far."""
    rule, found = LabelRule(case="exact"), []
    names = {*USUAL_NAMES, *map(comparable_name, classes), *([comparable_name(labels_name)] if labels_name else [])}

    def meaning(cell: object) -> str:
        key = rule.key(text_of(cell))
        return TRUTH.get(key, key)

    labels = np.array(list(map(meaning, classes)), dtype=object)[positions]
    for index, name in enumerate(cells.names):
        is_named = comparable_name(name) in names
        if cells.holds_lists(index) or (not is_named and meaning(cells.cell(0, index)) not in ("", labels[0])):
            continue
        own = cells.read(index, meaning)
        own, given = own[own != ""], labels[own != ""]
        if len(own) and ((own == given).all() or (is_named and _decides(own, given))):
            found.append(name)
    return found


def _decides(values: np.ndarray, classes: np.ndarray) -> bool:
    """Whether the values determine the classes, and are no measurements.

    pandas gives a column's name to what is computed from it, as in `price > 30`. That price is still a feature.
    """
    pairs = set(zip(values.tolist(), classes.tolist(), strict=True))
    are_numbers = all(value in ("yes", "no") or as_number(value) is not None for value, _ in pairs)  # 1 and 0 are so
    is_measured = are_numbers and len(pairs) > len(set(classes))
    return not is_measured and len(pairs) == len({value for value, _ in pairs})
