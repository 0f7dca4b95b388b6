"""How the mix of classes has moved since the reference, told from the later predictions where labels are lacking."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit, ndtri

from bench.auditing.scores import Scores
from bench.metrics.log import UNKNOWN, PredictionLog
from bench.metrics.mix import MATERIAL, Shift, answer_dispersions, start_of_last_mix

RARER, MORE_COMMON = "rarer", "more common"
PREDICTIONS, LABELS = "predictions", "labels"
ENOUGH_LABELS, NEARLY_ALL = 200, 0.9
LOOKS = 5  # that share alpha: a log is run again as it grows, and a move is tested afresh each time
COLUMNS = ["class", "before", "after", "low", "high", "mu", "mu_low", "mu_high", "moved"]


@dataclass(frozen=True)
class Mix:
    table: pd.DataFrame
    start: int  # the first row of the log that the estimate stands on
    misfits: list[str] = field(default_factory=list)  # predicted classes whose answers no mix explains
    source: str = PREDICTIONS


def best_mix(log: PredictionLog, cut: int, predicted: Mix, alpha: float, has_fallen: bool, at_random: bool) -> Mix:
    """The class mix, from the labels if the model has changed or nearly all rows have one. Else `predicted`.

    Each source has a bias. A class that the model has lost looks rarer in the predictions, and one whose labels come
    late looks rarer in the labels.
    """
    labelled = np.count_nonzero(log.label[predicted.start :] != UNKNOWN)
    has_changed = has_fallen or (bool(predicted.misfits) and labelled >= ENOUGH_LABELS)
    if not has_changed and not (at_random and labelled > NEARLY_ALL * (len(log) - predicted.start)):
        return predicted
    is_old = np.isin(log.label, log.label[:cut])
    labels = replace(log, prediction=np.where(is_old, log.label, UNKNOWN))
    counted = predicted_mix(labels, None, cut, np.ones(len(log.classes)), alpha)
    table = counted.table
    if len(table):
        is_named = _outlasts_pending(table, log.label[:cut], log.label[counted.start :])
        if not has_changed:
            is_named = is_named | (table["moved"] == predicted.table["moved"].reindex(table.index)).to_numpy()
        table = table.assign(moved=table["moved"].where(is_named, ""))
    return Mix(table, counted.start, predicted.misfits, LABELS)


def _outlasts_pending(table: pd.DataFrame, reference: np.ndarray, later: np.ndarray) -> np.ndarray:
    """Whether each class's move would stay material, whichever classes the pending rows turn out to have."""
    least, most = {}, {}  # in log odds
    for when, label in (("before", reference), ("after", later)):
        pending = np.mean(label == UNKNOWN)
        known = table[when].to_numpy(float) / 100 * (1 - pending)
        least[when], most[when] = logit(known), logit((known + pending).clip(max=1))
    margin = np.log(MATERIAL)
    return (most["after"] + margin < least["before"]) | (most["before"] + margin < least["after"])


def predicted_mix(log: PredictionLog, scores: Scores | None, cut: int, of_errors: np.ndarray, alpha: float) -> Mix:
    """Estimate the class mix from the predictions. `of_errors` holds the dispersion of each class's errors."""
    answered = np.flatnonzero(log.prediction != UNKNOWN)
    reference, later = np.split(answered, [answered.searchsorted(cut)])
    if not len(later):
        return Mix(pd.DataFrame(columns=COLUMNS), cut)
    dispersions = np.maximum(of_errors, answer_dispersions(log.prediction[reference], len(log.classes)))
    later = later[start_of_last_mix(log.prediction[later], dispersions) :]
    is_labelled = log.label[reference] != UNKNOWN
    labels = log.label[reference[is_labelled]]

    # Shift takes the classes that have labels first, and then any that are only predicted.
    support = np.bincount(labels, minlength=len(log.classes))
    order, classes = np.argsort(support == 0, kind="stable"), np.count_nonzero(support)
    place, names, dispersions = np.argsort(order), np.array(log.classes, dtype=object)[order], dispersions[order]
    cells = [2 * place[log.prediction[rows]] for rows in (reference, later)]
    if scores and scores.is_scored[log.row[reference]].all() and scores.is_scored[log.row[later]].all():
        cells = _by_confidence(cells, [scores.confidence[log.row[rows]] for rows in (reference, later)], len(names))
    counts = np.bincount(cells[0][is_labelled] * classes + place[labels], minlength=2 * len(names) * classes)
    before, after = (np.bincount(own, minlength=2 * len(names)) for own in cells)
    shift = Shift(_with_pending(counts.reshape(-1, classes), before), after, np.arange(2 * len(names)) // 2)
    table = _table(shift, dispersions[:classes], alpha)
    table.insert(0, "class", names[:classes])
    return Mix(table, int(later[0]), names[shift.misfits(dispersions)].tolist())


def _with_pending(counts: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Weight each answer's labelled rows up to all its rows, so that steady predictions give a steady mix.

    The total is Kish's effective sample size. An answer without any label is spread as all labels are.
    """
    labelled = counts.sum(axis=1, keepdims=True)
    shares = np.where(labelled > 0, counts / np.maximum(labelled, 1), counts.sum(axis=0) / counts.sum())
    return shares * answers[:, None] * answers.sum() / (answers**2 / np.maximum(labelled[:, 0], 1)).sum()


def _by_confidence(cells: list[np.ndarray], confidence: list[np.ndarray], classes: int) -> list[np.ndarray]:
    """Split each predicted class at the reference's median. Under a mere shift of the mix, the halves fit it too."""
    median = pd.Series(confidence[0]).groupby(cells[0]).median().reindex(range(2 * classes)).to_numpy()
    return [np.where(sure < median[own], own + 1, own) for own, sure in zip(cells, confidence, strict=True)]


def _table(shift: Shift, dispersions: np.ndarray, alpha: float) -> pd.DataFrame:
    """Each class's share, in percent, and μ: the factor by which its odds against the rest have fallen."""
    support = shift.reference.sum(axis=0)
    z, corrected = ndtri(0.975), -ndtri(alpha / LOOKS / (2 * len(support)))
    before, error = support / support.sum(), shift.errors * np.sqrt(dispersions)
    after = np.where(shift.is_told_apart & (z * error < 0.5), shift.shares, np.nan)  # a wider interval says nothing
    share = after.clip(0, 1)

    def mu(now: np.ndarray) -> Any:
        return before / (1 - before) * (1 - now.clip(0, 1)) / now.clip(0, 1)

    with np.errstate(divide="ignore", invalid="ignore"):  # a class that has vanished has an infinite μ
        of_reference = share * (1 - share) * np.sqrt(dispersions / (support * (1 - before)))
        # One more row keeps a class without any from seeming certainly gone.
        of_both = np.sqrt(error**2 + of_reference**2 + (dispersions / shift.later.sum()) ** 2)
        # Whether the mix has moved is judged with the variance that it would have had if it had not.
        steady = shift.errors_if_steady**2 * dispersions
        has_moved = abs(after - before) > corrected * np.sqrt(np.maximum(steady, error**2 + of_reference**2))
        moves = [has_moved & (mu(after) > MATERIAL), has_moved & (mu(after) < 1 / MATERIAL)]
        ends = {"low": (share - z * error).clip(0, 1), "high": (share + z * error).clip(0, 1)}
        table = 100 * pd.DataFrame({"before": before, "after": share, **ends})
        table = table.assign(mu=mu(share), mu_low=mu(share + z * of_both), mu_high=mu(share - z * of_both))
    return table.assign(moved=np.select(moves, [RARER, MORE_COMMON], ""))
