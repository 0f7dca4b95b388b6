"""A user's calls, once their rows are read: cut into the batches that a pipeline takes."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bench.core.errors import Diverged, InputError
from bench.metrics.log import UNKNOWN
from bench.online import replay
from bench.online.answers import Answers
from bench.online.pending import Pending, digests_of
from bench.online.pipeline import Pipeline
from bench.online.readers import RowReader, Rows
from bench.online.seen import Seen
from bench.tables.cells import Cells

ROWS_AT_ONCE = 4096


class Read(NamedTuple):
    rows: Rows
    times: np.ndarray | None = None
    label_times: np.ndarray | None = None

    def part(self, rows: np.ndarray | slice) -> "Read":
        return Read._make(None if field is None else field[rows] for field in self)


def read(pipeline: Pipeline, reader: RowReader | None, batch: Any, with_label_times: bool = False) -> Read:
    """The batch's features and times. Without a reader, only the number of rows is known."""
    if reader is None:
        return Read(np.empty((len(batch), 0)))
    rows, label_times = reader.read(batch), reader.label_times(batch) if with_label_times else None
    return Read(rows, reader.times(batch) if pipeline.needs_times or label_times is not None else None, label_times)


def with_gaps(reader: RowReader, cells: Cells, rows: np.ndarray) -> Cells:
    """The cells, with those of the `rows` that the reader refuses emptied. Bisection finds them."""
    refused: set[int] = set()
    doubted = [rows] if len(rows) else []
    while doubted:
        try:
            reader.read(some := cells.take(part := doubted.pop()))
            reader.times(some)
        except InputError:
            refused.update(part.tolist() if len(part) == 1 else ())
            doubted += np.array_split(part, 2) if len(part) > 1 else []
    if not refused:
        return cells
    columns = (column if isinstance(column, list) else column.to_pylist() for column in cells.columns)
    return replace(cells, columns=[[None if at in refused else cell for at, cell in enumerate(one)] for one in columns])


def answer(pipeline: Pipeline, given: Read) -> Answers:
    """The learner's own answers. Nothing changes."""
    with pipeline.session(), _finite():
        seen = pipeline.look(given.rows, given.times)
        if len(given.rows) <= ROWS_AT_ONCE:
            return pipeline.answer(seen)
        return Answers.joined([pipeline.answer(seen.part(part)) for part in _cut(len(given.rows), ROWS_AT_ONCE)])


def as_seen(pipeline: Pipeline, given: Read, ids: list[str] | None) -> Seen:
    """The rows with their history. One that still waits has the history that it had when it was observed."""
    seen, places = pipeline.look(given.rows, given.times), pipeline.pending.match(ids or [])[0]
    if ids and places and seen.history is not None:
        seen.history[places] = pipeline.pending.rows_of([ids[at] for at in places]).history
    return seen


def observe(pipeline: Pipeline, given: Read, ids: list[str] | None, answers: bool = True) -> Answers:
    """Answer the rows, and let them wait. One that comes again under its id is answered, and changes nothing."""
    digests = digests_of(Seen(given.rows, given.times)) if ids else []
    are_new = pipeline.pending.are_new(ids, digests) if ids else np.ones(len(given.rows), bool)
    new, old, parts = np.flatnonzero(are_new), np.flatnonzero(~are_new), []
    with pipeline.session(), _finite():
        for rows in (new[part] for part in _cut(len(new), ROWS_AT_ONCE)):
            own = given if len(rows) == len(are_new) else given.part(rows)
            names, own_digests = ([ids[at] for at in rows], [digests[at] for at in rows]) if ids else (None, None)
            parts.append(pipeline.observe(own.rows, own.times, names, own_digests, answers))
    if len(old) and answers:
        pipeline.pending.counts["repeated_rows"] += len(old)
        parts.append(pipeline.decide(answer(pipeline, given.part(old))))
    joined = Answers.joined([part for part in parts if part])
    return joined.part(np.argsort(np.append(new, old))) if len(old) and answers else joined


def feedback(pipeline: Pipeline, ids: list[str], labels: np.ndarray, size: int | None) -> None:
    """Learn from waiting rows. Each batch is matched anew, since rows may expire while other threads observe."""
    with pipeline.session():
        for part in _cut(len(ids), size or ROWS_AT_ONCE):
            if places := pipeline.pending.match(ids[part])[0]:
                pipeline.feedback([ids[part.start + at] for at in places], labels[part][places])


def learn(pipeline: Pipeline, given: Read, labels: np.ndarray, size: int | None) -> None:
    """Learn labelled rows. With a run's batch `size`, each batch is observed and then learned, as in that run."""
    with pipeline.session():
        if given.times is not None and given.label_times is not None:
            _replay(pipeline, given, labels, size or replay.ROWS_AT_ONCE)
            return
        for part in _cut(len(labels), size or ROWS_AT_ONCE):
            own, could_answer = given.part(part), pipeline.is_trained
            if could_answer:
                count(pipeline, own)
            pipeline.learn(own.rows, labels[part], own.times, as_a_run=size is not None)
            if pipeline.is_trained and not could_answer:  # a budget needs some scores to rank the next row against
                count(pipeline, own)


def count(pipeline: Pipeline, given: Read) -> None:
    """Count the rows against the alert budget."""
    pipeline.decider.count(
        len(given.rows), lambda rows: pipeline.answer(pipeline.look(*given.part(rows)[:2])), pipeline.classes
    )


def _replay(pipeline: Pipeline, given: Read, labels: np.ndarray, size: int) -> None:
    """Observe the rows and learn their labels in time order. They wait apart from the user's, and never expire."""
    assert given.times is not None and given.label_times is not None
    waiting = Pending(len(labels))
    for rows, arrived in replay.in_order(given.times, np.where(labels == UNKNOWN, np.nan, given.label_times), size):
        own = given.part(rows)
        if pipeline.is_trained:
            count(pipeline, own)
        waiting.add(list(map(str, rows.tolist())), pipeline.with_votes(pipeline.see(own.rows, own.times)))
        for part in _cut(len(arrived), size):
            ids = list(map(str, arrived[part].tolist()))
            pipeline.learn_late(waiting.rows_of(ids), labels[arrived[part]])
            waiting.close(ids)


def _cut(count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]


@contextlib.contextmanager
def _finite() -> Iterator[None]:
    try:
        yield
    except Diverged:
        raise InputError("The learner's scores are not finite. Give it more rows at once, or use another.") from None
