"""Compare two models' predictions on the same labelled samples."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bench.auditing.columns import aligned, as_array, as_column, as_slices, positions, slice_columns
from bench.auditing.gate import repeats
from bench.auditing.gate.comparison import compare
from bench.auditing.gate.counting import Outcomes
from bench.auditing.gate.result import Audit
from bench.auditing.gate.verdicts import Rules
from bench.auditing.names import Spelling, check_names
from bench.auditing.reading import as_argument
from bench.auditing.scores import Scores, as_scores, is_one_score
from bench.core.errors import InputError, worded
from bench.core.limits import check_classes
from bench.metrics.log import UNKNOWN, PredictionLog
from bench.tables.labels import in_order


@worded(as_argument)
def audit_predictions(
    labels: Any,
    before: Any,
    after: Any,
    *,
    threshold: float = 0.0,
    alpha: float = 0.05,
    allow_unmatched: bool = False,
    metric: str = "all",
    large_fall: float | None = None,
    budget: float | None = None,
    slices: Any = None,
    group: Any = None,
    id: Any = None,
    classes: Sequence[Any] | None = None,
    new_classes: Sequence[Any] = (),
    allow_pending: bool = False,
    allow_abstain: bool = False,
    any_case: bool = False,
) -> Audit:
    """`labels` holds one class per sample, as text or numbers; `before` and `after` a class or a row of scores.

    pandas objects are paired by their index. `threshold` and `large_fall` are in points. docs/audit.md has the rest.

    >>> labels = ["cat", "dog"] * 20
    >>> audit_predictions(labels, labels, ["cat"] * 40, metric="recall").flagged
    ['dog']
    """
    rules, by = Rules(threshold, alpha, metric, large_fall, budget), slice_columns(slices)
    named = {"labels": labels, "before": before, "after": after, "group": group, "id": ids_of(labels, id, group)}
    given = aligned(named | {f"slices[{name!r}]": values for name, values in by.items()})
    shapes = [as_array(values).shape for values in given[:3]]
    if len(shapes[0]) != 1 or not shapes[0][0] or any(shape[:1] != shapes[0] or len(shape) > 2 for shape in shapes):
        listed = ", ".join(map(str, shapes))
        raise InputError(f"Labels and predictions have the shapes {listed}. Give one class per sample in each.")
    written = as_column(as_array(given[0]))
    known = set(Spelling(written, [], () if classes is None else classes, any_case).column(written).categories)
    (old, old_scores), (new, new_scores) = (_predicted(values, classes, known) for values in given[1:3])
    declared = [name for scores in (old_scores, new_scores) if scores for name in scores.classes]
    spelling = Spelling(written, [old, new], [*declared, *(() if classes is None else classes)], any_case)
    truth, old, new = map(spelling.column, (written, old, new))
    if truth.isna().any() and not allow_pending:
        raise InputError("A label is missing. Fill it in, or leave such samples out with allow_pending=True.")
    if ((old.isna() | new.isna()) & truth.notna()).any() and not allow_abstain:
        raise InputError("A prediction is missing. Fill it in, or count it as wrong with allow_abstain=True.")
    outcomes = matched(truth, old, new, spelling.names(new_classes), allow_unmatched)
    old_scores, new_scores = (own and spelling.scores(own) for own in (old_scores, new_scores))
    scores = (old_scores, new_scores) if old_scores and new_scores else None
    outcomes = with_parts(outcomes, scores, dict(zip(by, given[5:], strict=True)), given[3])
    return compare(each_once(replace(outcomes, cut_from=(old_scores, new_scores)), given[4]), rules)


def ids_of(labels: Any, given: Any, group: Any) -> Any:
    """The given ids or else the labels' index, if that is named id. With a group, the index may name groups."""
    is_indexed = isinstance(labels, pd.Series) and labels.index.name == "id"
    return labels.index.to_numpy() if given is None and is_indexed and group is None else given


def each_once(outcomes: Outcomes, ids: Any) -> Outcomes:
    if ids is None:
        return outcomes
    if np.shape(ids) != (len(outcomes.old),):
        raise InputError(f"The id has the shape {np.shape(ids)}. Give one value per sample, such as rows['id'].")
    rows = repeats.once(pd.factorize(as_array(ids))[0], outcomes.old.label != UNKNOWN)
    return replace(outcomes.only(rows), notes=outcomes.notes + repeats.note(len(ids) - len(rows)))


def matched(
    truth: pd.Categorical,
    old: pd.Categorical,
    new: pd.Categorical,
    new_classes: list[str],
    allow_unmatched: bool,
) -> Outcomes:
    """The three columns under one list of names, once those are checked."""
    if truth.isna().all():
        raise InputError("No sample has a label yet. Fill some in.")
    columns = [column.remove_unused_categories() for column in (truth, old, new)]
    names = in_order(name for column in columns for name in column.categories)
    check_classes("The data", len(names))
    labels, old_names, new_names = (set(column.categories) for column in columns)
    notes = check_names(labels, old_names, new_names, new_classes, allow_unmatched)
    return Outcomes(*as_logs(columns, names), new_classes=new_classes, notes=notes)


def as_logs(columns: list[pd.Categorical], names: list[str]) -> tuple[PredictionLog, PredictionLog]:
    """The old and the new log, from the columns of labels, old predictions and new predictions."""
    label, old, new = (positions(column, names) for column in columns)
    log = PredictionLog(names, np.arange(len(label)), label, old)
    return log, replace(log, prediction=new)


def with_parts(
    outcomes: Outcomes, scores: tuple[Scores, Scores] | None, slices: dict[str, Any], group: Any
) -> Outcomes:
    """Add the scores, slices and groups."""
    rows = len(outcomes.old)
    parts: dict[str, Any] = {"slices": as_slices(slices, rows), "group": _group_numbers(group, rows)}
    return replace(outcomes, old=replace(outcomes.old, **parts), new=replace(outcomes.new, **parts), scores=scores)


def _group_numbers(group: Any, rows: int) -> np.ndarray | None:
    """Each row's group as a number. A row without a group is a group of its own."""
    if group is None:
        return None
    if np.shape(group) != (rows,):
        raise InputError(f"The group has the shape {np.shape(group)}. Give one value per sample, such as its user.")
    codes = pd.factorize(as_array(group))[0]
    if not codes.any():
        raise InputError("All samples are in one group, so nothing can be tested. Group by a column such as the user.")
    return np.where(codes < 0, rows + np.arange(rows), codes)


def _predicted(given: Any, classes: Sequence[Any] | None, labels: set[str]) -> tuple[pd.Categorical, Scores | None]:
    values = as_array(given)
    if values.ndim == 1 or (values.shape[1] == 1 and values.dtype.kind != "f"):
        column = as_column(values.reshape(-1))
        if values.dtype.kind != "f" or not is_one_score(column.categories, labels):
            return column, None
    scores = as_scores(given, classes, labels)
    return scores.predictions(), scores
