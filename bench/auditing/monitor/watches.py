"""The tests of the predictions: the accuracy of the whole and of each slice, and each class's recall and precision.

Every test sets the errors against those that the reference lets one expect from the rows' true classes. So a mix that
moves, and with it the plain accuracy and precision, raises no alarm.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from bench.metrics.falls.sequential import PlainSteps, Steps, StepsOfAMix, error_variance
from bench.metrics.log import UNKNOWN, PredictionLog

ROWS_PER_CLASS = 5  # in a step: enough to tell its mix
ROWS_PER_STEP_OF_ANSWERS = 20
Tolerances = tuple[float, float]  # for an alarm, and for a doubt


@dataclass(frozen=True)
class Watch:
    """One test. Rows are positions in its log."""

    kind: str  # overall, class or slice
    name: str
    metric: str
    steps: Steps
    tolerances: Tolerances
    reference: np.ndarray
    later: np.ndarray
    step: int  # how many of the later rows make one
    errors: tuple[np.ndarray, int]  # of the reference, as `dispersions` takes them
    figure: Callable[[np.ndarray], float]  # the metric on some rows, in percent and at the reference's mix
    lead: float = 0.0  # of the reference over chance, where the test tells whether a class is in sight


def confusion(log: PredictionLog, rows: np.ndarray | slice) -> np.ndarray:
    """(true, predicted) counts of labelled rows. A last column counts those without a prediction."""
    size = len(log.classes)
    cells = log.label[rows].astype(np.int64) * (size + 1) + log.prediction[rows] % (size + 1)
    return np.bincount(cells, minlength=size * (size + 1)).reshape(size, size + 1)


def at_the_mix_of(reference: np.ndarray, later: np.ndarray) -> np.ndarray:
    """The later confusion counts, with each class as frequent as in the reference. An absent one keeps those."""
    rows = later.sum(axis=1, keepdims=True)
    return np.where(rows > 0, later * reference.sum(axis=1, keepdims=True) / np.maximum(rows, 1), reference)


def short_of_chance(tolerances: Tolerances, lead: float) -> Tolerances:
    """The tolerances, capped at half the lead over the base rate. Losing that much is a fall at any scale."""
    return min(tolerances[0], lead / 2), min(tolerances[1], lead / 2)


def precision_at(at: int, log: PredictionLog, cut: int, rows: np.ndarray) -> float:
    counts = at_the_mix_of(confusion(log, slice(cut)), confusion(log, rows))
    return 100 * counts[at, at] / max(counts[:, at].sum(), 1e-12)


def watch_answers(log: PredictionLog, cut: int, tolerances: Tolerances) -> Watch:
    """The test of the share of rows that have a prediction. It needs no labels."""
    is_lost, step = log.prediction == UNKNOWN, ROWS_PER_STEP_OF_ANSWERS
    lost = np.flatnonzero(is_lost[:cut])
    steps = PlainSteps(np.array([step]), _counts_by_step(is_lost[cut:], step, 2)[:, 1], cut, len(lost))
    rows = np.arange(cut), np.arange(cut, len(log))
    return Watch(
        "overall", "overall", "coverage", steps, tolerances, *rows, step, (lost, cut), partial(_share, ~is_lost)
    )


def watch_accuracy(log: PredictionLog, cut: int, tolerances: Tolerances) -> Watch:
    return _accuracy("overall", "overall", log, np.arange(len(log)), cut, tolerances)


def watch_recalls(log: PredictionLog, cut: int, tolerances: Tolerances) -> Iterator[Watch]:
    counts, is_right = confusion(log, slice(cut)), log.label == log.prediction
    for at, rows in _rows_by_value(log.label):
        watch = _accuracy("class", log.classes[at], log, rows, cut, tolerances)
        lead = counts[at, at] / counts[at].sum() - counts[:, at].sum() / cut
        yield replace(watch, metric="recall", figure=partial(_share, is_right), lead=lead)


def watch_slices(log: PredictionLog, cut: int, tolerances: Tolerances) -> Iterator[Watch]:
    for column, values in log.slices.items():
        values = pd.Categorical(values)
        for code, rows in _rows_by_value(values.codes):
            if rows[0] < cut:
                yield _accuracy("slice", f"{column}={values.categories[code]}", log, rows, cut, tolerances)


def watch_precisions(log: PredictionLog, cut: int, tolerances: Tolerances) -> Iterator[Watch]:
    """Tests of how often other classes are mistaken for each class. The test of recall covers its own rows."""
    size, reference, later = len(log.classes), np.arange(cut), np.arange(cut, len(log))
    counts = confusion(log, reference)
    support, hits = counts.sum(axis=1), counts.diagonal()
    mistaken = (counts[:, :size] - np.diag(hits)).astype(float)
    step = ROWS_PER_CLASS * int(np.count_nonzero(support))
    seen = _counts_by_step(log.label[cut:], step, size)
    wrongly = np.where(log.label == log.prediction, size, log.prediction % (size + 1))
    found = _counts_by_step(wrongly[cut:], step, size + 1)
    weights = seen / np.maximum(support, 1)
    expected, variance = weights @ mistaken, weights**2 @ error_variance(mistaken, support[:, None])
    ranked = np.sort(np.pad(weights, [(0, 0), (1, 0)]), axis=1)
    own_rows, mistakes = dict(_rows_by_value(log.label[:cut])), dict(_rows_by_value(wrongly[:cut]))
    for at in np.flatnonzero(hits).tolist():
        precision, others = hits[at] / counts[:, at].sum(), cut - support[at]
        if (lead := precision - support[at] / cut) <= 0:
            continue
        falls = short_of_chance(tolerances, lead) if support[at] <= others else tolerances
        alarm, doubt = ((hits[at] / max(precision - fall, 1e-12) - hits[at] / precision) / others for fall in falls)
        heaviest = np.where(weights[:, at] == ranked[:, -1], ranked[:, -2], ranked[:, -1])  # among the other classes
        steps = StepsOfAMix(step - seen[:, at], found[:, at], expected[:, at], variance[:, at], heaviest)
        marked = mistakes.get(at, reference[:0])
        errors, figure = (marked - own_rows[at].searchsorted(marked), others), partial(precision_at, at, log, cut)
        yield Watch(
            "class", log.classes[at], "precision", steps, (alarm, doubt), reference, later, step, errors, figure
        )


def _accuracy(kind: str, name: str, log: PredictionLog, rows: np.ndarray, cut: int, tolerances: Tolerances) -> Watch:
    """The test of accuracy on these rows. A later row counts only if the reference has its class among them."""
    reference, later = np.split(rows, [rows.searchsorted(cut)])
    present, own = np.unique(log.label[reference], return_inverse=True)
    place = np.full(len(log.classes), -1)
    place[present] = np.arange(len(present))
    later = later[place[log.label[later]] >= 0]
    was_wrong, is_wrong = (log.label[part] != log.prediction[part] for part in (reference, later))
    support, errors, step = np.bincount(own), np.bincount(own, was_wrong), ROWS_PER_CLASS * len(present)
    size, found = np.array([step]), _counts_by_step(is_wrong, step, 2)[:, 1]
    steps: Steps = PlainSteps(size, found, support[0], errors[0])
    if len(present) > 1:
        weights = _counts_by_step(place[log.label[later]], step, len(present)) / support
        variance = weights**2 @ error_variance(errors, support)
        steps = StepsOfAMix(size, found, weights @ errors, variance, weights.max(axis=1))

    def figure(rows: np.ndarray) -> float:
        counts = at_the_mix_of(confusion(log, reference), confusion(log, rows))
        return 100 * counts.trace() / counts.sum()

    marked = np.flatnonzero(was_wrong), len(own)
    return Watch(kind, name, "accuracy", steps, tolerances, reference, later, step, marked, figure)


def _share(is_hit: np.ndarray, rows: np.ndarray) -> float:
    return 100 * float(is_hit[rows].mean())


def _rows_by_value(codes: np.ndarray) -> list[tuple[int, np.ndarray]]:
    small = codes.astype(np.int16)  # which NumPy sorts by radix
    parts = np.split(np.argsort(small, kind="stable"), np.bincount(small).cumsum()[:-1])
    return [(value, rows) for value, rows in enumerate(parts) if len(rows)]


def _counts_by_step(values: np.ndarray, step: int, size: int) -> np.ndarray:
    """Counts of each value, with the shape (steps, size). A last step that is not full is left out."""
    steps = len(values) // step
    cells = np.repeat(np.arange(steps) * size, step) + values[: steps * step]
    return np.bincount(cells, minlength=steps * size).reshape(steps, size)
