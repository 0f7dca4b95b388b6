"""From a table's rows to the numbers that a learner takes. A vectorizer knows only the rows that it has learned."""

from collections.abc import Sequence

import numpy as np

from bench.core.codec import Storable
from bench.core.limits import check_values
from bench.tables.encode.calendar import PERIODS, Calendar
from bench.tables.encode.categories import UNSEEN, OneHot, Vocabulary
from bench.tables.encode.gaps import GapFlags
from bench.tables.encode.scaling import LINEAR_REACH, Scaler
from bench.tables.table import Table

LEAST_FLAGS, COLUMNS_PER_FLAG = 2, 8  # few, because each idle one slows a network's learning
MOST_SLOTS, ONE_HOT_VALUES = 3000, 3 * 10**8  # of a training set that is encoded at once
MOST_CODE_SLOTS = 500
MOST_CODE_COLUMNS = 32  # a table with more columns of whole numbers holds counts or pixels
CHUNK_ROWS = 4096
SURVEY_EVERY = 100  # rows; in a young stream, whenever it has grown by a quarter
PHASES = ("day", "week", "year")


class RawVectorizer(Storable):
    """For a learner that can use numbers as they are, gaps, and categories by their codes."""

    appended: Sequence[str] = ()  # the names of the features that a predictor adds to these

    def __init__(self, like: Table) -> None:
        self.vocabulary = Vocabulary([column.name for column in like.of("category")])
        self.calendar = Calendar(like.timestamps.shape[1])
        first, times = like.numbers.shape[1], [column.name for column in like.of("timestamp")]
        self.categorical = list(range(first, first + like.categories.shape[1]))
        phases = [f"{name} in its {phase}" for name in times for phase in PHASES]
        self.own_names = _distinct([*_number_names(like), *self.vocabulary.names, *times, *phases, *_text_names(like)])
        self.unsurveyed, self.surveyed = like.timestamps[:0].copy(), 0

    @property
    def names(self) -> list[str]:
        return _distinct([*self.own_names, *self.appended]) if self.appended else self.own_names

    def transform(self, table: Table, labels: np.ndarray | None = None) -> np.ndarray:
        """With labels, the rows are learned first."""
        blocks, vocabulary = [table.numbers], self.vocabulary
        if self.categorical and labels is not None:
            blocks.append(vocabulary.learn(table.categories, vocabulary.sizes.__getitem__))
        elif self.categorical:
            codes = vocabulary.look_up(table.categories)
            blocks.append(np.where(codes == UNSEEN, np.nan, codes))
        if table.timestamps.size:
            blocks.append(self._dates(table.timestamps) if labels is None else self._learn_dates(table.timestamps))
        return np.concatenate([*blocks, table.embedded], axis=1)

    def _dates(self, seconds: np.ndarray) -> np.ndarray:
        return np.hstack([self.calendar.lateness(seconds), self.calendar.phases(seconds)])

    def _learn_dates(self, seconds: np.ndarray) -> np.ndarray:
        """The features of the dates. The calendar learns at set row counts, so batch sizes do not matter."""
        parts = []
        while len(seconds):
            due = min(self.surveyed // 4 + 1, SURVEY_EVERY)
            part, seconds = np.split(seconds, [due - len(self.unsurveyed)])
            parts.append(self._dates(part))
            self.unsurveyed = np.concatenate([self.unsurveyed, part])
            if len(self.unsurveyed) == due:
                self.calendar.learn(self.unsurveyed)
                self.unsurveyed, self.surveyed = self.unsurveyed[:0], self.surveyed + due
        return np.concatenate(parts)

    def words(self, codes: np.ndarray, position: int) -> list[str | None]:
        """The categories behind the codes at that position of the rows. None for a gap, and for one that is unseen."""
        words = self.vocabulary.words[position - self.categorical[0]]
        return [words[int(code)] or None if code == code else None for code in codes.tolist()]


class DenseVectorizer(Storable):
    """For any other learner: scaled numbers, flags for gaps, timestamps on circles, and one-hot categories."""

    appended: Sequence[str] = ()

    def __init__(self, like: Table, classes: int, standardise: bool = True) -> None:
        """`like` gives the columns. Its values are not used."""
        count, names = like.numbers.shape[1], [column.name for column in like.of("category")]
        self.standardise, self.scaler = standardise, Scaler(count)
        self.far_value = LINEAR_REACH  # what a placeholder is scaled to
        flags = min(count, max(LEAST_FLAGS, count // COLUMNS_PER_FLAG)) if standardise else 0
        self.flags = GapFlags(count, flags, classes)
        self.calendar = Calendar(like.timestamps.shape[1])
        self.one_hot = OneHot(names, classes) if names else None
        self.number_names = _number_names(like)
        codes = [at for at, column in enumerate(like.of("number")) if column.also_category and standardise]
        self.coded = codes if len(codes) <= MOST_CODE_COLUMNS else []
        # Slots are for columns that are surely categories. These are described by the classes of their earlier rows.
        self.codes = OneHot([self.number_names[at] for at in self.coded], classes, slots=0) if self.coded else None
        self.fixed_width = count + like.timestamps.shape[1] * (1 + 2 * len(PERIODS)) + like.embedded.shape[1]

    @staticmethod
    def for_rows(table: Table, classes: int, standardise: bool, is_in_time: bool) -> "DenseVectorizer":
        """A vectorizer with as many flags and slots as these training rows need. No label is used."""
        own, most = DenseVectorizer(table, classes, standardise), ONE_HOT_VALUES // len(table)
        own.flags.width = table.numbers.shape[1]  # each column that needs a flag takes its own
        own._learn_numbers(table)
        own.flags.width = own.flags.flagged
        if not is_in_time:  # however the file was sorted
            own.calendar.follows_stream[:] = False
        if own.one_hot:
            own.one_hot = OneHot.for_rows(
                own.one_hot.vocabulary.names, classes, table.categories, min(most, MOST_SLOTS)
            )
        if own.codes:
            most = min(most, MOST_CODE_SLOTS)
            own.codes = OneHot.for_rows(own.codes.vocabulary.names, classes, own._code_words(table), most)
        return own

    @property
    def width(self) -> int:
        return self.fixed_width + self.flags.width + sum(part.width for part in (self.one_hot, self.codes) if part)

    @property
    def names(self) -> list[str]:
        """The features' names. Only the numbers keep theirs, since what the others stand for changes."""
        others = (f"feature {at}" for at in range(len(self.number_names), self.width))
        return _distinct([*self.number_names, *others, *self.appended])

    def transform(self, table: Table, labels: np.ndarray | None = None) -> np.ndarray:
        """With labels, the rows are learned first."""
        if labels is not None:
            self._learn_numbers(table)
        is_flagged = self._is_flagged(table.numbers)
        blocks = [self._filled(table.numbers), self.flags.transform(is_flagged)]
        if labels is not None:
            self.flags.count(is_flagged, labels)
        if table.timestamps.size:
            angles = 2 * np.pi * self.calendar.phases(table.timestamps)
            times = np.hstack([self.calendar.lateness(table.timestamps), np.sin(angles), np.cos(angles)])
            blocks.append(np.where(np.isnan(times), 0, times))
        if self.one_hot:
            blocks.append(self.one_hot.transform(table.categories, labels))
        if self.codes:
            blocks.append(self.codes.transform(self._code_words(table), labels))
        return np.concatenate([*blocks, table.embedded], axis=1, dtype=np.float32)

    def transform_all(self, table: Table) -> np.ndarray:
        check_values("With a feature for each category, the data", len(table) * self.width)
        features = np.empty((len(table), self.width), dtype=np.float32)
        for start in range(0, len(table), CHUNK_ROWS):
            features[start : start + CHUNK_ROWS] = self.transform(table[start : start + CHUNK_ROWS])
        return features

    def _learn_numbers(self, table: Table) -> None:
        if table.timestamps.size:
            self.calendar.learn(table.timestamps)
        if table.numbers.size:
            self.scaler.learn(table.numbers)
            self.flags.admit(self._is_flagged(table.numbers))

    def _code_words(self, table: Table) -> np.ndarray:
        codes = table.numbers[:, self.coded]
        return np.where(codes == codes, codes, np.inf)  # NaN would not be found again

    def _is_flagged(self, numbers: np.ndarray) -> np.ndarray:
        return np.isnan(self.scaler.with_gaps(numbers) if self.standardise else numbers)

    def _filled(self, numbers: np.ndarray) -> np.ndarray:
        """The scaled numbers, with the centre for a gap. A placeholder may be real, so it keeps a value of its own."""
        if not self.standardise:
            return np.where(np.isnan(numbers), np.nan_to_num(self.scaler.centre), numbers)
        values = self.scaler.transform(numbers)
        if (is_far := numbers == self.scaler.placeholder).any():
            values = np.where(is_far, self.far_value * np.sign(values), values)
        return np.where(np.isnan(values), 0, values)


Vectorizer = RawVectorizer | DenseVectorizer


def _number_names(table: Table) -> list[str]:
    columns = [column for column in table.columns if "number" in column.kinds]
    return [one.name if one.width == 1 else f"{one.name}{at}" for one in columns for at in range(one.width)]


def _text_names(table: Table) -> list[str]:
    return [f"text{at}" for at in range(table.embedded.shape[1])]


def _distinct(names: list[str]) -> list[str]:
    """The names made unique, since a column of several kinds comes several times."""
    found: dict[str, None] = {}
    for name in names:
        found[f"{name} ({len(found)})" if name in found else name] = None
    return list(found)
