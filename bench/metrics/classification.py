"""What is measured on a log's labelled rows."""

import numpy as np

from bench.metrics.blocks import Blocks
from bench.metrics.counts import count_by_window
from bench.metrics.decisions import Decisions, Stakes
from bench.metrics.log import PredictionLog
from bench.metrics.registry import OfDecisions, OfScores, OfWindows, of_kind
from bench.metrics.scores import Scores

CALIBRATION_BINS = 10


def log_metrics(log: PredictionLog, in_time: bool, stakes: Stakes | None = None) -> dict[str, float]:
    """The metrics that a run must store, since its counts do not decide them. An undefined one is left out."""
    log = log.labelled()
    found: dict[str, float] = {}
    if in_time:
        by_window = count_by_window(log.label, log.prediction, len(log.classes))
        found |= {metric.name: float(metric.formula(by_window)) for metric in of_kind(OfWindows)}
    whole = Blocks(np.zeros(len(log), int), 1, np.bincount(log.label))
    decisions = Decisions(log.label, log.prediction, stakes or Stakes(), whole)
    found |= {metric.name: float(metric.formula(decisions)[0]) for metric in of_kind(OfDecisions)}
    if log.probabilities is not None:
        scores = Scores(log.label, log.probabilities, whole)
        found |= {metric.name: float(metric.formula(scores)[0]) for metric in of_kind(OfScores)}
    return {name: value for name, value in found.items() if not np.isnan(value)}


def recalls(label: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    """The recall of each class that has rows, from 0 to 1."""
    support = np.bincount(label)
    return np.bincount(label, weights=label == prediction)[support > 0] / support[support > 0]


def calibration_error(label: np.ndarray, probabilities: np.ndarray) -> float:
    """The expected gap between the winning class's probability and how often it is right, from 0 to 1."""
    confidence, is_right = probabilities.max(axis=1), probabilities.argmax(axis=1) == label
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, weights=confidence - is_right)).sum() / len(label))
