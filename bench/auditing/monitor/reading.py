"""A user's file or DataFrame as a log in time order."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bench.auditing.columns import as_slices, positions
from bench.auditing.names import VOUCH, Spelling, check_lookalikes, named_by_headers
from bench.auditing.reading import numbers_in, schema_of
from bench.auditing.score_columns import spread_scores
from bench.auditing.scores import Scores, as_scores, is_one_score
from bench.core.errors import InputError, Setting
from bench.core.limits import check_classes
from bench.metrics.falls.runs import in_long_runs
from bench.metrics.log import UNKNOWN, PredictionLog
from bench.tables.cells import Cells, comparable_name
from bench.tables.dates import NO_TIME, microseconds_of
from bench.tables.formats.frames import as_cells
from bench.tables.infer.keys import Keys
from bench.tables.infer.kinds import is_empty
from bench.tables.infer.profile import Profile
from bench.tables.labels import in_order
from bench.tables.values import GAPS, as_number

OUTAGE = 20  # consecutive rows without a prediction: no model abstains so often by chance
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
    id: str | None = None  # by default `id`, if the log has it


@dataclass(frozen=True)
class Reading:
    log: PredictionLog  # in time order. Its `row` counts the table's rows
    cut: int  # how many of its rows are the reference
    scores: Scores | None  # in the table's order
    label_time: np.ndarray | None  # in the table's order
    repeats: int  # rows that were left out for their id

    def without_outages(self) -> "Reading":
        """Drop all outages if the reference has one. It would pass for a run of errors, and hide a fall."""
        is_served = ~in_long_runs(self.log.prediction == UNKNOWN, OUTAGE)
        if is_served[: self.cut].all():
            return self
        return replace(self, log=self.log[is_served], cut=int(np.count_nonzero(is_served[: self.cut])))


def log_cells(frame: Any) -> Cells:
    """The frame as cells. An index that has a name, or holds the times, becomes a column."""
    if isinstance(frame, pd.DataFrame) and frame.index.name is not None and frame.index.name not in frame.columns:
        frame = frame.reset_index()
    elif isinstance(getattr(frame, "index", None), pd.DatetimeIndex) and "time" not in map(
        comparable_name, map(str, frame)
    ):
        frame = frame.reset_index(names="time")
    if not len(cells := as_cells(frame, "The log").in_arrow()):
        raise InputError("The log is empty. Give a row for each prediction.")
    return cells


def read_log(cells: Cells, layout: Layout, since: Any) -> Reading:
    usual = "row" if cells.find("row") is not None and cells.find("time") is None else "time"
    keys = Keys(layout.label, time=layout.time or usual, day_first=layout.day_first, time_format=layout.time_format)
    schema = schema_of(cells, keys)
    time = schema.times(cells)
    assert time is not None
    is_early = time < _moment(since, time)
    if not is_early.any():
        raise InputError(f"There are no reference rows: the log begins at {shown(time.min())}. Set a later --since.")
    labels, predictions, scores = _answers(cells, schema.texts(cells, "label"), layout, is_early)
    known, said = set(labels.categories), set(predictions.categories)
    if not said:
        raise InputError(f"{cells.source} has no prediction in any row. Fill them in.")
    check_lookalikes(known, said, said, layout.allow_unmatched)
    if known and known.isdisjoint(said):
        raise InputError(f"No prediction is a label: {min(said)!r} against {min(known)!r}. Use the same names.")
    never_said = set(labels[is_early].unique().dropna()) - said - set(scores.classes if scores else ())
    if never_said and said - known and not layout.allow_unmatched:
        raise InputError(
            f"The model never predicts {min(never_said)!r}, but predicts {min(said - known)!r}, which is no label. "
            f"Use the same names. If they are right, {VOUCH}."
        )
    names = in_order(known | said)
    check_classes(cells.source, len(names))
    slices = as_slices({name: cells.texts(cells.index(name, "slice")) for name in layout.slices}, len(time))
    label, rows = positions(labels, names), np.argsort(time, kind="stable")
    label_time = _label_times(cells, keys, time)
    if (ids := _ids(cells, layout)) is not None:
        rows, source = _once_each(ids, rows, label != UNKNOWN)
        label, label_time = label[source], None if label_time is None else label_time[source]
    log = PredictionLog(names, np.arange(len(time)), label, positions(predictions, names), time=time, slices=slices)
    log, cut = log[_ties_by_lot(rows, time[rows])], int(np.count_nonzero(is_early[rows]))
    if ((log.label[:cut] == UNKNOWN) | (log.prediction[:cut] == UNKNOWN)).all():
        raise InputError("No reference row has a label and a prediction. Label some rows from before --since.")
    return Reading(log, cut, scores, label_time, len(time) - len(log))


def _label_times(cells: Cells, keys: Keys, time: np.ndarray) -> np.ndarray | None:
    if (index := cells.find("label_time")) is None or index == cells.find(keys.time or ""):
        return None
    if is_empty(Profile(cells, index)):
        return None
    found = schema_of(cells, replace(keys, label_time="label_time")).times(cells, "label time", gaps=True)
    if found is not None and (found.dtype.kind == "M") != (time.dtype.kind == "M"):
        raise InputError(f"{keys.time!r} and 'label_time' must both hold dates, or both numbers. Write them alike.")
    return found


def _ids(cells: Cells, layout: Layout) -> np.ndarray | None:
    """A code for each row's id. A row without an id gets a code of its own."""
    if layout.id is None and (cells.find("id") is None or "id" in map(comparable_name, layout.slices)):
        return None
    index = cells.index("id" if layout.id is None else layout.id, "id")
    ids = cells.strings(index).dictionary_encode()
    is_gap = pc.is_in(pc.utf8_lower(ids.dictionary), pa.array(sorted(GAPS))).to_numpy(zero_copy_only=False)
    codes = ids.indices.to_numpy()
    return np.where(is_gap[codes], len(codes) + np.arange(len(codes)), codes)


def _once_each(ids: np.ndarray, rows: np.ndarray, is_labelled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each id's first row, in time order; and for every row, the last row of its id that has a label."""
    source, labelled = np.full(ids.max() + 1, -1), rows[is_labelled[rows]]
    labelled = labelled[~pd.Index(ids[labelled]).duplicated("last")]
    source[ids[labelled]] = labelled
    return rows[~pd.Index(ids[rows]).duplicated()], np.where(source[ids] < 0, np.arange(len(ids)), source[ids])


def _ties_by_lot(rows: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Shuffle the rows that share a time. A day that is sorted by label would else seem to err in runs."""
    if (time[1:] != time[:-1]).all():
        return rows
    return rows[np.lexsort((np.random.default_rng(0).random(len(rows)), time))]


def shown(time: Any) -> str:
    if isinstance(time, np.datetime64 | datetime.datetime):
        return str(pd.Timestamp(time)).removesuffix(" 00:00:00")
    return str(time).removesuffix(".0")


def _moment(since: Any, times: np.ndarray) -> Any:
    """`since` as a value that compares with the times. A date without a zone is in UTC, as they are."""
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
    cells: Cells, written: pd.Categorical, layout: Layout, is_early: np.ndarray
) -> tuple[pd.Categorical, pd.Categorical, Scores | None]:
    """The labels, the predictions and any scores. A class that first comes after the reference needs no scores."""
    said = []
    if cells.find(layout.prediction) is not None or layout.prediction != Layout.prediction:
        if (index := cells.index(layout.prediction, "prediction")) == cells.index(layout.label, "label"):
            raise InputError("The label and the prediction must be two different columns. Correct their names.")
        said.append(cells.texts(index))
    spelling = Spelling(written, said, [*layout.classes, *named_by_headers(written, cells.names)], layout.any_case)
    labels, *said = map(spelling.column, (written, *said))
    if said and len(labels.categories) and is_one_score(said[0].categories, labels.categories):
        raise InputError(f"Column {layout.prediction!r} holds scores. Name it after the class that they are for: p_1.")
    classes = {name for column in (labels, *said) for name in column.categories}
    early = {name for column in (labels, *said) for name in column[is_early].unique().dropna()}
    headed = {spelling.header(name[found.end() :]) for name in cells.names if (found := SCORE.match(name))}
    scores = _scores(cells, layout, classes & (early | headed) if len(early) > 1 else classes, spelling)
    if not said and not scores:
        cause = f"{cells.source} has no column {layout.prediction!r}, and no scores such as p_CLASS."
        raise InputError(cause, Setting("To name another", "prediction", "COLUMN"))
    return labels, scores.predictions() if scores and not said else said[0], scores


def _scores(cells: Cells, layout: Layout, classes: set[str], spelling: Spelling) -> Scores | None:
    """The scores, from a column p_CLASS for each class. Of two classes, one column is enough."""
    taken = {comparable_name(name) for name in (layout.label, layout.prediction, layout.time or "", *layout.slices)}
    free = [index for index, name in enumerate(cells.names) if SCORE.match(name) and comparable_name(name) not in taken]
    scored = {index: spelling.header(cells.names[index][2:]) for index in free if cells.names[index][1] == "_"}
    if len(classes) == 2 and len(lone := [index for index, name in scored.items() if name in classes]) == 1:
        name, values = scored[lone[0]], numbers_in(cells, lone)
        return None if np.isnan(values).all() else as_scores(values, [*classes - {name}, name], classes)
    remedy = "Add that column, or remove the others."
    found = spread_scores(cells, free, ["p"], spelling.names(layout.classes), classes, spelling, remedy)
    return found[0] if found and found[0].is_scored.any() else None
