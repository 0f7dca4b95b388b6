"""A user's file or DataFrame as a log in time order."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bench.auditing.columns import as_slices, positions
from bench.auditing.names import VOUCH, Spelling, check_lookalikes, named_by_headers
from bench.auditing.reading import numbers_in, schema_of
from bench.auditing.score_columns import spread_scores
from bench.auditing.scores import Scores, as_scores, is_one_score
from bench.core.errors import InputError, Setting
from bench.core.limits import check_classes
from bench.metrics.log import UNKNOWN, PredictionLog
from bench.tables.cells import Cells, normal
from bench.tables.dates import NO_TIME, microseconds_of
from bench.tables.formats.frames import as_cells
from bench.tables.infer.keys import Keys
from bench.tables.labels import in_order
from bench.tables.values import as_number

SCORE = re.compile(r"(p|prob|proba|probability)[_:.= -]", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """Which column holds what."""

    time: str | None = None  # by default `time`, or else `row`
    label: str = "label"
    prediction: str = "prediction"
    slices: Sequence[str] = ()
    day_first: bool | None = None
    allow_unmatched: bool = False
    classes: Sequence[str] = ()  # those with scores, if the columns do not tell
    time_format: str | None = None
    any_case: bool = False


def log_cells(frame: Any) -> Cells:
    """An index that has a name, or holds the times, is a column."""
    if isinstance(frame, pd.DataFrame) and frame.index.name is not None and frame.index.name not in frame.columns:
        frame = frame.reset_index()
    elif isinstance(getattr(frame, "index", None), pd.DatetimeIndex) and "time" not in map(normal, map(str, frame)):
        frame = frame.reset_index(names="time")
    if not len(cells := as_cells(frame, "The log").in_arrow()):
        raise InputError("The log is empty. Give a row for each prediction.")
    return cells


def read_log(cells: Cells, layout: Layout) -> tuple[PredictionLog, Scores | None]:
    """The log's `row` counts the table's rows. The scores stay as they were given, in the table's order."""
    usual = "row" if cells.find("row") is not None and cells.find("time") is None else "time"
    keys = Keys(layout.label, time=layout.time or usual, day_first=layout.day_first, time_format=layout.time_format)
    schema = schema_of(cells, keys)
    time = schema.times(cells)
    assert time is not None
    labels, predictions, scores = _answers(cells, schema.texts(cells, "label"), layout)
    known, said = set(labels.categories), set(predictions.categories)
    if not said:
        raise InputError(f"{cells.source} has no prediction in any row. Fill them in.")
    check_lookalikes(known, said, said, layout.allow_unmatched)
    if known and known.isdisjoint(said):
        raise InputError(f"No prediction is a label: {min(said)!r} against {min(known)!r}. Use the same names.")
    never_said = known - said - set(scores.classes if scores else ())
    if never_said and said - known and not layout.allow_unmatched:
        raise InputError(
            f"The model never predicts {min(never_said)!r}, but predicts {min(said - known)!r}, which is no label. "
            f"Use the same names. If they are right, {VOUCH}."
        )
    names = in_order(known | said)
    check_classes(cells.source, len(names))
    slices = as_slices({name: cells.texts(cells.index(name, "slice")) for name in layout.slices}, len(time))
    rows = np.arange(len(time))
    log = PredictionLog(names, rows, positions(labels, names), positions(predictions, names), time=time, slices=slices)
    return log[np.argsort(time, kind="stable")], scores


def reference_rows(log: PredictionLog, since: Any) -> int:
    """How many rows lie before `since`, once it is checked that they can serve as the reference."""
    assert log.time is not None
    cut = int(log.time.searchsorted(_moment(since, log.time)))
    if not cut:
        raise InputError(f"There are no reference rows: the log begins at {shown(log.time[0])}. Set a later --since.")
    label, prediction = log.label[:cut], log.prediction[:cut]
    if ((label == UNKNOWN) | (prediction == UNKNOWN)).all():
        raise InputError("No reference row has a label and a prediction. Label some rows from before --since.")
    absent = set(pd.unique(log.label[cut:])) - {*pd.unique(label), UNKNOWN}
    unseen = set(pd.unique(log.prediction[cut:])) - {*pd.unique(label), *pd.unique(prediction), UNKNOWN}
    if lacking := absent | unseen:
        raise InputError(
            f"The reference has no row labelled {log.classes[min(lacking)]!r}, a class that occurs later. "
            "Set a later --since, so that it has some, or leave the class's rows out."
        )
    return cut


def shown(time: Any) -> str:
    if isinstance(time, np.datetime64 | datetime.datetime):
        return str(pd.Timestamp(time)).removesuffix(" 00:00:00")
    return str(time).removesuffix(".0")


def _moment(since: Any, times: np.ndarray) -> Any:
    """As a value that compares with the times. A date without a zone is in UTC, as they are."""
    text = str(since).strip()
    if times.dtype.kind == "M":
        try:
            moment = np.datetime64(microseconds_of(since), "us")
        except ValueError:
            moment = np.datetime64(NO_TIME, "us")
        if np.isnat(moment):
            raise InputError(f"--since {text} is no date, and the log's times are. Write it as 2025-03-01 18:00.")
        return moment
    if as_number(text) is None:
        raise InputError(f"--since {text} is no number, and the log's times are, such as {shown(times[0])}. Give one.")
    return int(text) if text.isdecimal() else float(text)


def _answers(
    cells: Cells, written: pd.Categorical, layout: Layout
) -> tuple[pd.Categorical, pd.Categorical, Scores | None]:
    said = []
    if cells.find(layout.prediction) is not None or layout.prediction != Layout.prediction:
        if (index := cells.index(layout.prediction, "prediction")) == cells.index(layout.label, "label"):
            raise InputError("The label and the prediction must be two different columns. Correct their names.")
        said.append(cells.texts(index))
    spelling = Spelling(written, said, [*layout.classes, *named_by_headers(written, cells.names)], layout.any_case)
    labels, *said = map(spelling.column, (written, *said))
    if said and len(labels.categories) and is_one_score(said[0].categories, labels.categories):
        raise InputError(f"Column {layout.prediction!r} holds scores. Name it after the class that they are for: p_1.")
    scores = _scores(cells, layout, {name for column in (labels, *said) for name in column.categories}, spelling)
    if not said and not scores:
        cause = f"{cells.source} has no column {layout.prediction!r}, and no scores such as p_CLASS."
        raise InputError(cause, Setting("To name another", "prediction", "COLUMN"))
    return labels, scores.predictions() if scores and not said else said[0], scores


def _scores(cells: Cells, layout: Layout, classes: set[str], spelling: Spelling) -> Scores | None:
    """A column p_CLASS for each class or, of two classes, for one."""
    taken = {normal(name) for name in (layout.label, layout.prediction, layout.time or "", *layout.slices)}
    free = [index for index, name in enumerate(cells.names) if SCORE.match(name) and normal(name) not in taken]
    scored = {index: spelling.header(cells.names[index][2:]) for index in free if cells.names[index][1] == "_"}
    if len(classes) == 2 and len(lone := [index for index, name in scored.items() if name in classes]) == 1:
        name, values = scored[lone[0]], numbers_in(cells, lone)
        return None if np.isnan(values).all() else as_scores(values, [*classes - {name}, name], classes)
    remedy = "Add that column, or remove the others."
    found = spread_scores(cells, free, ["p"], spelling.names(layout.classes), classes, spelling, remedy)
    return found[0] if found and found[0].is_scored.any() else None
