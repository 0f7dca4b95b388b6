"""What is kept of each value of a column, and the features that a row reads from it.

A span is the number of steps in which a weight fades to 1/e. Record 0 is that of the whole stream, and record 1 stays
blank: it stands for a value that has never come.
"""

from typing import Any

import numpy as np

from bench.core.compiled import compiled

STREAM, BLANK = 0, 1
NO_LABEL = -1
CLASSES = 4  # in their order of arrival; later ones count as the last
OWN_SPANS = (2.0, 8.0, 64.0, 1_024.0)  # in the value's own labels
STREAM_SPANS = (300.0, 3_000.0, 30_000.0)  # in the stream's labels
SPANS = len(OWN_SPANS) + len(STREAM_SPANS)
# The class and the span of each log-odds. With two classes, those of the second say it all.
ODDS = (*((1, span) for span in range(SPANS)), (2, 1), (2, 5), (3, 1), (3, 5))
COUNTED = (2, 6)  # the spans whose number of labels is a feature
PACE_SPANS, WAITING_SPAN = (300.0, 30_000.0), 3_000.0  # in the stream's rows
USUAL_SPAN = 64.0  # of a number, in the value's own rows
FARTHEST, SETTLED = 3.0, 8  # after so many rows, a number beyond these spreads moves the usual one no further

RECORD = np.dtype(
    [
        ("rows", np.float64),  # how many it has had
        ("first", np.float64),  # the first one's place in the stream
        ("row", np.float64),  # the latest one's
        ("time", np.float64),  # and its time
        ("pace", np.float32, len(PACE_SPANS)),  # fading counts of its rows
        ("waiting", np.float64),  # a fading count of those without a label
        ("waited", np.float64),  # and the sum of their ages, as of `time`
        ("is_open", np.float64),  # whether the latest row is among them
        ("label", np.float64),  # the latest label's place among the stream's labels
        ("labels", np.float32, (SPANS, CLASSES)),  # fading counts
        ("latest", np.float64, 2),  # for the first two classes, the time of the row that got that label last
    ]
)
NUMBER = np.dtype([(name, np.float64) for name in ("rows", "usual", "spread")])

NAMES = (
    *(f"odds of class {label + 1}, span {(OWN_SPANS + STREAM_SPANS)[span]:g}" for label, span in ODDS),
    *(f"labels, span {(OWN_SPANS + STREAM_SPANS)[span]:g}" for span in COUNTED),
    "time since class 1",
    "time since class 2",
    "time since",
    *(f"pace, span {span:g}" for span in PACE_SPANS),
    "mean wait",
    "latest wait",
)
NUMBER_NAMES = ("distance", "ratio", "usual")
WIDTH, NUMBER_WIDTH = len(NAMES), len(NUMBER_NAMES)


def blank_records(count: int) -> np.ndarray:
    records = np.zeros(count, RECORD)
    records["first"] = records["row"] = records["time"] = records["latest"] = np.nan
    return records


@compiled
def see(
    records: np.ndarray,
    moments: np.ndarray,
    keys: np.ndarray,
    numbers: np.ndarray,
    stamps: np.ndarray,
    labels: np.ndarray,
    labels_so_far: int,
    is_timed: bool,
    features: np.ndarray,
) -> None:
    """For each of a row's `keys`: the features in NAMES, and those in NUMBER_NAMES for each number.

    A row's stamp is its place in the stream and its time. Its label, if it has one, counts from the next row on.
    Without times, the first key has no features, a row counts only with its label, and labels are the clock.
    """
    width, first = WIDTH + NUMBER_WIDTH * numbers.shape[1], int(not is_timed)
    for i in range(len(keys)):
        place, time = (stamps[i, 0], stamps[i, 1]) if is_timed else (labels_so_far + 0.0, labels_so_far + 0.0)
        for column in range(first, keys.shape[1]):
            key, own = keys[i, column], features[i, (column - first) * width :]
            _read_labels(records[key], records[STREAM], labels_so_far, time, own)
            _read_pace(records[key], place, time, own[len(ODDS) + len(COUNTED) + 2 :])
            for j, number in enumerate(numbers[i]):
                _read_number(moments[key, j], moments[STREAM, j], number, own[WIDTH + NUMBER_WIDTH * j :])
        if is_timed:
            _join(records, moments, keys[i], numbers[i], place, time)
        if labels[i] != NO_LABEL:
            own_row = slice(i, i + 1)
            learn(
                records,
                moments,
                keys[own_row],
                numbers[own_row],
                stamps[own_row],
                labels[own_row],
                labels_so_far,
                is_timed,
            )
            labels_so_far += 1


@compiled
def learn(
    records: np.ndarray,
    moments: np.ndarray,
    keys: np.ndarray,
    numbers: np.ndarray,
    stamps: np.ndarray,
    labels: np.ndarray,
    labels_so_far: int,
    is_timed: bool,
) -> None:
    for i, label in enumerate(labels):
        place, time = stamps[i, 0], stamps[i, 1]
        if not is_timed:
            place = time = labels_so_far + i
            _join(records, moments, keys[i], numbers[i], place, time)
        for key in keys[i]:
            if records[key].first <= place:  # else the record has passed to another value since
                _add_label(records[key], label, labels_so_far + i + 1, time)
                _end_wait(records[key], place, time)


@compiled
def _join(
    records: np.ndarray, moments: np.ndarray, keys: np.ndarray, numbers: np.ndarray, place: float, time: float
) -> None:
    for key in keys:
        _add_row(records[key], place, time)
        for j, number in enumerate(numbers):
            _add_number(moments[key, j], number)


@compiled(inline="always")
def _kept(span: int, labels_since: float) -> float:
    """The share of a record's label counts that remains after this many labels of other values."""
    return 1.0 if span < len(OWN_SPANS) else np.exp(-min(labels_since / STREAM_SPANS[span - len(OWN_SPANS)], 50.0))


@compiled(inline="always")
def _total(counts: np.ndarray, span: int) -> float:
    total = 0.0
    for label in range(CLASSES):
        total += counts[span, label]
    return total


@compiled(_nrt=False)
def _read_labels(record: Any, stream: Any, labels_so_far: int, time: float, features: np.ndarray) -> None:
    """Write the label features. The log-odds are relative to the stream's, and shrunk by one pseudo-label."""
    counts, since = record.labels, labels_so_far - record.label
    for at, (label, span) in enumerate(ODDS):
        features[at] = 0
        if stream.labels[SPANS - 1, label]:
            share = (stream.labels[SPANS - 1, label] + 0.5) / (_total(stream.labels, SPANS - 1) + 1)
            kept, own = _kept(span, since), counts[span, label]
            features[at] = np.log((1 + kept * own / share) / (1 + kept * (_total(counts, span) - own) / (1 - share)))
    for at, span in enumerate(COUNTED):
        features[len(ODDS) + at] = np.log1p(_kept(span, since) * _total(counts, span))
    for label in range(2):
        features[len(ODDS) + len(COUNTED) + label] = _log_age(time - record.latest[label])


@compiled(_nrt=False)
def _read_pace(record: Any, place: float, time: float, features: np.ndarray) -> None:
    rows_since, age = place - record.row, time - record.time
    features[0] = _log_age(age)
    for at, span in enumerate(PACE_SPANS):
        features[1 + at] = np.log1p(record.pace[at] * np.exp(-rows_since / span)) if record.rows else 0.0
    is_waiting = record.waiting * np.exp(-rows_since / WAITING_SPAN) > 0.01
    features[3] = _log_age(age + record.waited / record.waiting) if is_waiting else 0.0
    features[4] = _log_age(age) if record.is_open else 0.0


@compiled(_nrt=False)
def _read_number(own: Any, stream: Any, number: float, features: np.ndarray) -> None:
    """Write how a number compares with the value's usual one. At first, the stream's spread stands in for its own."""
    if not own.rows or not stream.spread:
        features[0] = features[1] = features[2] = np.nan
        return
    spread = own.spread + stream.spread / min(own.rows, USUAL_SPAN) ** 2
    features[0] = np.arcsinh((number - own.usual) / spread)
    features[1] = np.arcsinh(number / own.usual) if own.usual else np.nan
    features[2] = np.arcsinh(own.usual)


@compiled(inline="always")
def _log_age(age: float) -> float:
    """log(1 + age). A gap stays NaN, and a row that comes out of order has age 0."""
    return np.log1p(0.0 if age < 0 else age)


@compiled(_nrt=False)
def _add_row(record: Any, place: float, time: float) -> None:
    rows_since, age = (place - record.row, time - record.time) if record.rows else (0.0, 0.0)
    for at, span in enumerate(PACE_SPANS):
        record.pace[at] = record.pace[at] * np.exp(-rows_since / span) + 1
    kept = np.exp(-rows_since / WAITING_SPAN)
    record.waited = kept * (record.waited + record.waiting * age)
    record.waiting = kept * record.waiting + 1
    record.first = record.first if record.rows else place
    record.rows += 1
    record.row, record.time, record.is_open = place, time, 1.0


@compiled(_nrt=False)
def _add_number(own: Any, number: float) -> None:
    """Update the running means of the number and of its absolute deviation."""
    if np.isnan(number):
        return
    own.rows += 1
    apart, rows = number - own.usual, min(own.rows, USUAL_SPAN)
    if own.rows > SETTLED and own.spread:
        apart = min(max(apart, -FARTHEST * own.spread), FARTHEST * own.spread)
    own.usual += apart / rows
    if own.rows > 1:
        own.spread += (abs(apart) - own.spread) / (rows - 1)


@compiled(_nrt=False)
def _add_label(record: Any, label: int, place: int, time: float) -> None:
    for span in range(SPANS):
        kept = 1 - 1 / OWN_SPANS[span] if span < len(OWN_SPANS) else _kept(span, place - record.label)
        for other in range(CLASSES):
            count = record.labels[span, other] * kept
            record.labels[span, other] = count if count > 1e-9 else 0.0  # tinier numbers are slow to work with
        record.labels[span, label] += 1
    record.label = place
    if label < 2:
        record.latest[label] = time


@compiled(_nrt=False)
def _end_wait(record: Any, place: float, time: float) -> None:
    weight = np.exp((place - record.row) / WAITING_SPAN)
    record.waiting -= weight
    record.waited -= weight * (record.time - time)
    if not record.waiting > 1e-6:
        record.waiting = record.waited = 0.0
    if place == record.row:
        record.is_open = 0.0
