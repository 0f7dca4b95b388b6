"""When the label of each row of a stream is known: after some rows, after some time, or when the file says."""

import numpy as np

from bench.core.durations import seconds
from bench.core.errors import InputError
from bench.data.dataset import Dataset
from bench.metrics.log import UNKNOWN
from bench.online.replay import NEVER, arrivals_of


def label_arrivals(data: Dataset, stream: np.ndarray, delay: int | str) -> np.ndarray:
    """For each row, how many rows have passed when its label arrives. It counts from the first later row."""
    arrivals = np.arange(1, len(stream) + 1) + (0 if isinstance(delay, str) else delay)
    if isinstance(delay, str) or data.label_times is not None:
        times = _times(data, stream, delay)
        due = times if data.label_times is None else data.label_times[data.rows[stream]]
        if isinstance(delay, str):
            due = due + np.timedelta64(round(1e6 * seconds(delay, "evaluation.delay")), "us")
        arrivals = arrivals_of(times, due, arrivals)
    return np.where(data.subclasses[stream] == UNKNOWN, NEVER, arrivals)


def _times(data: Dataset, stream: np.ndarray, delay: int | str) -> np.ndarray:
    asked = f"evaluation.delay={delay}" if isinstance(delay, str) else "dataset.label_time"
    if data.times is None:
        raise InputError(f"{asked} needs each row's time. Name its column with dataset.time.")
    times = data.times[data.rows[stream]]
    if isinstance(delay, str) and times.dtype.kind != "M":
        raise InputError(f"{asked} needs dates in dataset.time, which holds numbers. Give the delay in rows.")
    if data.label_times is not None and (data.label_times.dtype.kind == "M") != (times.dtype.kind == "M"):
        raise InputError("dataset.time and dataset.label_time must both hold dates, or both numbers. Write them alike.")
    if (times[1:] < times[:-1]).any():
        raise InputError(f"{asked} needs the rows in time order. Use stream=file_order.")
    return times
