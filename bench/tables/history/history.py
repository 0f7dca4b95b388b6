"""Which columns have a history, and how a table's rows reach their records."""

import numpy as np
import pandas as pd

from bench.core.codec import Storable
from bench.core.compiled import compiled
from bench.tables.column import Column
from bench.tables.encode.calendar import DAY
from bench.tables.encode.categories import Vocabulary
from bench.tables.encode.vectorizers import MOST_CODE_COLUMNS
from bench.tables.history import records
from bench.tables.history.records import BLANK, CLASSES, NO_LABEL, NUMBER, STREAM, blank_records
from bench.tables.schema import Schema
from bench.tables.table import Table

MOST_COLUMNS, FEW_CODE_COLUMNS = 64, 4
MOST_NUMBERS, MOST_PAIRS = 4, 32  # the numbers that each column follows, and those that all follow together
CLOCK = ("hour", "weekday")
CIRCLES = ("sine of the day", "sine of the week", "cosine of the day", "cosine of the week")
MONDAY = 4 * DAY  # the first in 1970


class History(Storable):
    """Features from the earlier rows and labels of each value of a column. Without `values`, only the clock's.

    With times, a row joins the history as it passes, and the stream as a whole counts as one more column. Without,
    the order of rows may mean nothing. A row then joins with its label, and depends on no row that is asked with it.
    """

    def __init__(self, schema: Schema, values: bool = True) -> None:
        categories, time = schema.of_kind("category"), getattr(schema.with_role("time"), "name", None)
        numbers = [column for column in schema.of_kind("number") for _ in range(column.width)]
        codes = [at for at, column in enumerate(numbers) if column.also_category]
        self.categories = list(range(len(categories)))[: MOST_COLUMNS * values]
        are_codes = values and len(codes) <= (MOST_CODE_COLUMNS if time else FEW_CODE_COLUMNS)  # else they are counts
        self.codes = codes[: MOST_COLUMNS - len(self.categories)] if are_codes else []
        self.vocabulary = Vocabulary(
            [categories[at].name for at in self.categories] + [numbers[at].name for at in self.codes]
        )
        self.time, self.is_timed = time, bool(time and values)
        owners = [time or ""] * self.is_timed + self.vocabulary.names
        single = sorted((at for at, column in enumerate(numbers) if column.width == 1), key=codes.__contains__)
        self.numbers = single[: min(MOST_NUMBERS, MOST_PAIRS // len(owners))] if owners else []

        clock = (CLOCK + CIRCLES * values) if time else ()
        self.clock_width = len(clock)
        self.names, self.sources = list(clock), [time or ""] * len(clock)  # a source is the column that it speaks of
        for owner in owners:
            self.names += [f"{owner}: {name}" for name in records.NAMES]
            self.sources += [owner] * records.WIDTH
            for number in (numbers[at].name for at in self.numbers):
                self.names += [f"{owner}: {number}, {name}" for name in records.NUMBER_NAMES]
                self.sources += [number, number, owner]

        self.records, self.moments = blank_records(BLANK + 1), np.zeros((BLANK + 1, len(self.numbers)), NUMBER)
        self.used = BLANK + 1
        self.classes: dict[int, int] = {}  # numbered as they arrive, so that their names and order do not matter
        self.rows = self.labels = 0
        self.now = 0.0

    @property
    def width(self) -> int:
        return len(self.names)

    @property
    def remembered_width(self) -> int:
        """The number of features at the end that are neither the hour nor the weekday."""
        return self.width - len(CLOCK) * bool(self.time)

    @staticmethod
    def warm_up() -> None:
        """Compile the loops, or load them from the cache."""
        schema, one = Schema((Column("x"), Column("time", role="time"))), np.zeros(1)
        history, table = History(schema), Table.of_numbers(one[:, None], schema.features)
        history.learn(table, history.see(table, one)[1], one.astype(np.int64))

    def look(self, table: Table, times: np.ndarray | None) -> np.ndarray:
        """The features that `see` would give. Nothing changes."""
        keys = self._keys(self.vocabulary.look_up(words := self._words(table)))
        kept = self.records, self.moments
        if self.is_timed:  # the rows pass through copies of their records
            for column, own in enumerate(words.T if len(table) > 1 else (), start=1):
                is_new = keys[:, column] == BLANK
                keys[is_new, column] = -(column * len(table) + pd.factorize(own[is_new])[0])
            distinct, places = np.unique(keys, return_inverse=True)
            copied = np.append([STREAM, BLANK], np.where(distinct < 0, BLANK, distinct))
            keys = np.where(keys == STREAM, STREAM, 2 + places.reshape(keys.shape))
            kept = self.records[copied], self.moments[copied]
        return self._features(kept, table, times, keys, self._stamps(len(table), times), None)

    def see(
        self, table: Table, times: np.ndarray | None, labels: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows pass, one after another. Returns their features, and the stamps that `learn` needs later."""
        keys, stamps = self._keys_of(table, joins=self.is_timed or labels is not None), self._stamps(len(table), times)
        features = self._features((self.records, self.moments), table, times, keys, stamps, labels)
        self.rows, self.now = self.rows + len(table), float(stamps[-1, 1])
        self.labels += 0 if labels is None else int(np.count_nonzero(labels != NO_LABEL))
        return features, np.concatenate([stamps, keys], axis=1) if self.is_timed else stamps

    def learn(self, table: Table, stamps: np.ndarray, labels: np.ndarray) -> None:
        """Add the labels of rows that were seen earlier."""
        keys = stamps[:, 2:].astype(np.int64) if self.is_timed else self._keys_of(table, joins=True)
        rows = keys, self._numbers(table), stamps
        records.learn(self.records, self.moments, *rows, self._numbered(labels), self.labels, self.is_timed)
        self.labels += len(labels)

    def _features(
        self,
        kept: tuple[np.ndarray, np.ndarray],
        table: Table,
        times: np.ndarray | None,
        keys: np.ndarray,
        stamps: np.ndarray,
        labels: np.ndarray | None,
    ) -> np.ndarray:
        remembered = np.empty((len(table), self.width - self.clock_width), np.float32)
        known = np.full(len(table), NO_LABEL) if labels is None else self._numbered(labels)
        records.see(*kept, keys, self._numbers(table), stamps, known, self.labels, self.is_timed, remembered)
        if not self.time:
            return remembered
        seconds = np.full(len(table), np.nan) if times is None else np.array(times, float)
        return np.concatenate([_clock(seconds)[:, : self.clock_width], remembered], axis=1)

    def _numbers(self, table: Table) -> np.ndarray:
        return table.numbers.take(self.numbers, axis=1).astype(float, copy=False)

    def _keys_of(self, table: Table, joins: bool) -> np.ndarray:
        vocabulary, words = self.vocabulary, self._words(table)
        return self._keys(
            vocabulary.learn(words, self._new_record, self._forget) if joins else vocabulary.look_up(words)
        )

    def _words(self, table: Table) -> np.ndarray:
        words = table.categories[:, : len(self.categories)]
        if not self.codes:
            return words
        codes = table.numbers.take(self.codes, axis=1)
        return np.concatenate([words, np.where(codes == codes, codes, np.inf)], axis=1)  # NaN would not be found again

    def _keys(self, found: np.ndarray) -> np.ndarray:
        keys = np.zeros((len(found), 1 + found.shape[1]), np.int64)  # the STREAM comes first
        np.maximum(found, BLANK, out=keys[:, 1:])
        return keys

    def _numbered(self, labels: np.ndarray) -> np.ndarray:
        numbers = (
            NO_LABEL if label == NO_LABEL else self.classes.setdefault(label, min(len(self.classes), CLASSES - 1))
            for label in labels.tolist()
        )
        return np.fromiter(numbers, np.int64, len(labels))

    def _stamps(self, count: int, times: np.ndarray | None) -> np.ndarray:
        return _stamps(np.full(count, np.nan) if times is None else np.array(times, float), self.rows, self.now)

    def _new_record(self, column: int) -> int:
        if self.used == len(self.records):
            more = max(self.used // 2, 64)
            self.records = np.concatenate([self.records, blank_records(more)])
            self.moments = np.concatenate([self.moments, np.zeros((more, len(self.numbers)), NUMBER)])
        self.used += 1
        return self.used - 1

    def _forget(self, key: int) -> None:
        self.records[key], self.moments[key] = self.records[BLANK], self.moments[BLANK]


@compiled
def _stamps(times: np.ndarray, first: int, now: float) -> np.ndarray:
    """Each row's place and time. A row without a time has that of the row before it."""
    stamps = np.empty((len(times), 2))
    for i, time in enumerate(times):
        now = now if np.isnan(time) else time
        stamps[i, 0], stamps[i, 1] = first + i, now
    return stamps


@compiled
def _clock(seconds: np.ndarray) -> np.ndarray:
    """The features in CLOCK and CIRCLES."""
    clock = np.empty((len(seconds), len(CLOCK) + len(CIRCLES)), np.float32)
    for i, days in enumerate((seconds - MONDAY) / DAY):
        day, week = 2 * np.pi * (days % 1), 2 * np.pi * (days / 7 % 1)
        clock[i] = 24 * (days % 1), np.floor(days) % 7, np.sin(day), np.sin(week), np.cos(day), np.cos(week)
    return clock
