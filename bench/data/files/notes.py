"""What the user should know about the data, and only the user can judge."""

import numpy as np

from bench.data.dataset import Dataset
from bench.data.files.contents import Contents
from bench.data.files.leaks import strong_columns
from bench.tables.cells import listing
from bench.tables.infer.columns import EMPTY, UNLISTED
from bench.tables.table import Table


def data_notes(samples: Contents, originals: np.ndarray) -> list[str]:
    notes, columns = list(samples.notes), samples.schema.columns if samples.schema else ()
    if not isinstance(table := samples.inputs, Table):
        return notes
    if ids := [column.name for column in columns if column.role == "id"]:
        notes.append(
            f"Column {listing(ids)} counts the rows or identifies them, and is left out. If it is a feature, list it "
            "in dataset.keep."
        )
    if unlisted := [column.name for column in columns if column.why == UNLISTED]:
        notes.append(f"The schema does not list column {listing(unlisted)}, so it is left out.")
    if strong := strong_columns(table, samples.labels, originals):
        notes.append(
            f"Column {listing(strong)} alone gives the label away, or nearly. If it is not known before the label, "
            "list it in dataset.ignore. If it names a user or the like, make it dataset.group."
        )
    if empty := [column.name for column in columns if column.why == EMPTY]:
        notes.append(f"Column {listing(empty)} has no values. If it has formulas, save the file from a spreadsheet.")
    if samples.moments is None and (falling := _sorted_dates(samples, direction=-1)):
        notes.append(f"The newest row comes first. To follow time, name column {falling[0]!r} in dataset.time.")
    return notes


def held_out_notes(data: Dataset, samples: Contents, copies: int, is_given: bool) -> list[str]:
    """Notes on the held-out set. `is_given` says whether the user gave it as a file."""
    train, test = data.split("test")
    notes = []
    trained, tested = (set(data.class_of[data.subclasses[ids]].tolist()) for ids in (train, test))
    if untested := listing([name for index, name in enumerate(data.class_names) if index not in tested]):
        notes.append(f"The test set has no sample of {untested}, so that class cannot be tested.")
    if untrained := listing([name for index, name in enumerate(data.class_names) if index in tested - trained]):
        notes.append(f"The training set has no sample of {untrained}, so no method can learn that class.")
    if copies:
        counted = "1 row is a copy of another." if copies == 1 else f"{copies:,} rows are copies of others."
        notes.append(f"{counted} No row is tested that has a copy in the training set.")
    if len(data.unused):
        early = np.count_nonzero(data.unused < data.train_size)
        notes.append(
            f"{early:,} training rows and {len(data.unused) - early:,} test rows are left out, since a copy or a row "
            "of their group lies on the other side."
        )
    if data.times is not None and is_given and data.times[data.rows[test]].min() < data.times[data.rows[train]].max():
        notes.append("The test file has rows that are older than training rows, so it does not test the future.")
    if data.times is None and not is_given and (dates := _sorted_dates(samples, direction=1)):
        notes.append(f"The rows are split at random. To test on the latest, name column {dates[0]!r} in dataset.time.")
    return notes


def stream_notes(originals: np.ndarray, unscored: np.ndarray) -> list[str]:
    """Notes on copies in a stream. Each argument has, for every row, the first row that it repeats."""
    equal, copies = (len(rows) - len(np.unique(rows)) for rows in (originals, unscored))
    notes = [f"Rows that are copies of earlier ones, and are not scored: {copies:,}."] if copies else []
    if equal > copies:
        notes.append(
            f"Rows that equal an earlier one, and are scored as events of their own: {equal - copies:,}. If they are "
            "copies, set dataset.copies=unscored."
        )
    return notes


def _sorted_dates(samples: Contents, direction: int) -> list[str]:
    if not isinstance(samples.inputs, Table):
        return []
    dates = [(column.name, values) for column, values in samples.inputs.single_columns() if column.kind == "timestamp"]
    return [name for name, values in dates if np.ptp(values) > 0 and (direction * np.diff(values) >= 0).all()]
