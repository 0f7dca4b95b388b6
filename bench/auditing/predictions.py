"""Compare two models' predictions on the same labelled samples."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bench.auditing.columns import aligned, as_array, as_column, named
from bench.auditing.comparison import NOTHING, Outcomes, compare
from bench.auditing.names import check_names, without_float_marks
from bench.auditing.result import Audit
from bench.auditing.scores import as_scores, is_one_score
from bench.auditing.verdicts import Rules
from bench.core.errors import InputError
from bench.core.labels import in_order
from bench.core.limits import check_classes

MOST_SLICES = 1000
EMPTY = "(empty)"


def audit_predictions(
    labels: Any,
    before: Any,
    after: Any,
    *,
    threshold: float = 0.0,
    alpha: float = 0.05,
    allow_unmatched: bool = False,
    metric: str = "recall",
    large_fall: float | None = None,
    slices: Any = None,
    classes: Sequence[Any] | None = None,
    new_classes: Sequence[Any] = (),
    allow_pending: bool = False,
    allow_abstain: bool = False,
) -> Audit:
    """`labels` holds one class per sample, as text or numbers; `before` and `after` a class or a row of scores.

    pandas objects are paired by their index. `threshold` and `large_fall` are in points. docs/audit.md has the rest.
    """
    rules, by = Rules(threshold, alpha, metric, large_fall), slice_columns(slices)
    given = aligned({"labels": labels, "before": before, "after": after} | {f"slices[{k!r}]": v for k, v in by.items()})
    shapes = [as_array(values).shape for values in given[:3]]
    if len(shapes[0]) != 1 or not shapes[0][0] or any(shape[:1] != shapes[0] or len(shape) > 2 for shape in shapes):
        listed = ", ".join(map(str, shapes))
        raise InputError(f"Labels and predictions have the shapes {listed}. Give one class per sample in each.")
    truth = as_column(as_array(given[0]), keep_empty=not allow_pending)
    if truth.isna().any() and not allow_pending:
        raise InputError("A label is missing. Fill it in, or leave such samples out with allow_pending=True.")
    old, new = (_predicted(values, classes, set(truth.categories), not allow_abstain) for values in given[1:3])
    if ((old.isna() | new.isna()) & truth.notna()).any() and not allow_abstain:
        raise InputError("A prediction is missing. Fill it in, or count it as wrong with allow_abstain=True.")
    groups = as_slices(dict(zip(by, given[3:], strict=True)), len(truth))
    return compare(matched(truth, old, new, groups, new_classes, allow_unmatched), rules)


def slice_columns(slices: Any) -> dict[str, Any]:
    if isinstance(slices, Mapping | pd.DataFrame):
        return {str(name): slices[name] for name in slices}
    return {} if slices is None else {str(getattr(slices, "name", None) or "slice"): slices}


def as_slices(columns: dict[str, Any], rows: int) -> dict[str, pd.Categorical]:
    slices = {}
    for name, values in columns.items():
        if np.shape(values) != (rows,):
            raise InputError(f"Slice {name!r} has the shape {np.shape(values)}. Give it one value per sample.")
        column = values if isinstance(values, pd.Categorical) else as_column(as_array(values))
        if len(column.categories) > MOST_SLICES:
            raise InputError(
                f"Slice {name!r} has {len(column.categories):,} values; the limit is {MOST_SLICES:,}. Group them."
            )
        names = [*map(str, column.categories), EMPTY]
        filled = named(np.where(column.isna(), len(names) - 1, column.codes.astype(int)), names)
        slices[name] = filled.reorder_categories(in_order(filled.categories))
    return slices


def matched(
    truth: pd.Categorical,
    old: pd.Categorical,
    new: pd.Categorical,
    slices: dict[str, pd.Categorical],
    new_classes: Sequence[Any],
    allow_unmatched: bool,
) -> Outcomes:
    """The three columns under one list of names, once those are checked."""
    if truth.isna().all():
        raise InputError("No sample has a label yet. Fill some in.")
    columns = without_float_marks([truth, old, new])
    columns = [column.remove_unused_categories() for column in columns]
    names = in_order(name for column in columns for name in column.categories)
    check_classes("The data", len(names))
    added = [new_classes] if isinstance(new_classes, str) else list(map(str, new_classes))
    labels, old_names, new_names = (set(column.categories) for column in columns)
    notes = check_names(labels, old_names, new_names, added, allow_unmatched)
    position = pd.Index(names).get_indexer
    codes = (np.append(position(column.categories), NOTHING).astype(np.int32)[column.codes] for column in columns)
    return Outcomes(next(codes), next(codes), next(codes), names, slices, added, notes)


def _predicted(given: Any, classes: Sequence[Any] | None, labels: set[str], keep_empty: bool) -> pd.Categorical:
    values = as_array(given)
    if values.ndim == 1 or (values.shape[1] == 1 and values.dtype.kind != "f"):
        column = as_column(values.reshape(-1), keep_empty)
        if values.dtype.kind != "f" or not is_one_score(column.categories, labels):
            return column
    return as_scores(given, classes, labels).predictions()
