"""The sampling error of a stored run: how much its metrics would vary over other samples of scored rows."""

from dataclasses import dataclass

import numpy as np

from bench.core.store import Record
from bench.metrics.jackknife import Jackknife
from bench.metrics.log import PredictionLog
from bench.metrics.uncertainty import Estimates


@dataclass(frozen=True)
class SamplingError:
    estimates: dict[str, Estimates]  # by metric; one that has no sound interval is absent
    efficiency: np.ndarray  # by subclass: its effective sample size over its number of rows


def sampling_error_of(record: Record) -> SamplingError:
    arrays, is_stream = record.arrays, "confusion_last_label" in record.arrays
    scored = (arrays[f"scored_{name}"] for name in ("row", "label", "prediction"))
    row, label, prediction = (values.astype(np.int64) for values in scored)
    log = PredictionLog(record.facts["class_names"], row, label, prediction, group=arrays.get("scored_group"))
    in_time = record.facts.get("in_time_order", is_stream)
    jackknife = Jackknife(log, in_time, windowed=is_stream)
    estimates = jackknife.estimates(arrays)
    return SamplingError(estimates, jackknife.efficiency()[arrays["class_of"]])
