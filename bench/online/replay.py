"""When the labels of past rows arrived, in terms of the rows that had passed by then."""

from collections.abc import Iterator

import numpy as np

NEVER = np.iinfo(np.int64).max
ROWS_AT_ONCE = 10  # as in a run


def arrivals_of(times: np.ndarray, label_times: np.ndarray, earliest: np.ndarray) -> np.ndarray:
    """For rows in time order: how many have passed when each label arrives, and at least `earliest`."""
    passed = np.searchsorted(times, label_times, side="right")
    return np.where(np.isnan(label_times), NEVER, np.maximum(earliest, passed))


def in_order(times: np.ndarray, label_times: np.ndarray, size: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each batch of rows by time, with the rows whose labels arrive before the next. After the last, all others do."""
    rows = np.argsort(times, kind="stable")
    arrivals = arrivals_of(times[rows], label_times[rows], np.arange(1, len(rows) + 1))
    order, ends = np.argsort(arrivals, kind="stable"), np.arange(size, len(rows), size)
    labelled = rows[order[arrivals[order] != NEVER]]
    return zip(
        np.split(rows, ends), np.split(labelled, np.searchsorted(arrivals[order], ends, side="right")), strict=True
    )
