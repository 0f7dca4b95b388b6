"""Repair a classifier without retraining it: one offset per class, added to its logits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from bench.auditing.columns import aligned, as_array, as_column
from bench.auditing.scores import are_probabilities, as_scores
from bench.core.errors import InputError
from bench.metrics.falls import recall
from bench.tables.values import text_of

FOLDS = 10
PENALTY, SHARPNESS = 1.0, 2.0  # chosen on validation data: benchmarks/gate.py --banking77 PATH --validation
LEVEL = 0.05
NO_GAIN = "no gain in accuracy is shown, or none over always naming the commonest class"


@dataclass(frozen=True, repr=False)
class Offsets:
    """One offset for each class, to be added to its logit."""

    classes: list[Any]
    offsets: np.ndarray
    _floor: float | None  # what a probability of 0 counts as; None for logits

    def apply(self, scores: Any) -> Any:
        """The repaired scores: logits if the repair was fitted to logits, and probabilities if to probabilities."""
        names = list(map(text_of, self.classes))
        if isinstance(scores, pd.DataFrame) and sorted(map(text_of, scores)) == sorted(names):
            order = pd.Index(map(text_of, scores)).get_indexer(names)
            repaired = self.apply(scores.to_numpy()[:, order])[:, np.argsort(order)]
            return pd.DataFrame(repaired, scores.index, scores.columns)
        values = as_array(scores).astype(float)
        if len(names) == 2 and values.size == len(values):
            rest = np.zeros(len(values)) if self._floor is None else 1 - values.ravel()
            repaired = self.apply(np.stack([rest, values.ravel()], axis=1))
            score = repaired[:, 1] - repaired[:, 0] if self._floor is None else repaired[:, 1]
            return score.reshape(values.shape)
        if values.shape[-1:] != self.offsets.shape:
            raise InputError(f"The scores have the shape {values.shape}. Give one for each of {len(names)} classes.")
        if self._floor is None:
            return values + self.offsets
        if (values < 0).any():
            raise InputError("The repair was fitted to probabilities, and these are not. Give probabilities.")
        return softmax(np.log(np.where(values == 0, self._floor, values)) + self.offsets, axis=-1)


@dataclass(frozen=True, repr=False)
class Repair(Offsets):
    """Accuracies are in percent. `predictions` and `accuracy_after` are out of fold; `offsets` are from all rows.

    >>> fitted = repair([0, 1] * 50, [[0.9, 0.1], [0.6, 0.4]] * 50)
    >>> fitted.apply([[0.6, 0.4]]).argmax(axis=1).tolist()
    [1]
    """

    predictions: np.ndarray
    accuracy_before: float
    accuracy_after: float
    per_class: pd.DataFrame
    helps: bool

    def __repr__(self) -> str:
        before, after = self.per_class[["before", "after"]].mean()
        return (
            f"Repair, out of fold: accuracy {self.accuracy_before:.2f} to {self.accuracy_after:.2f}, "
            f"mean recall {before:.2f} to {after:.2f}. "
        ) + ("Offsets help." if self.helps else f"Offsets do not help: {NO_GAIN}.")


def repair(labels: Any, scores: Any, classes: Sequence[Any] | None = None) -> Repair:
    """`scores` holds logits or probabilities, a column for each of `classes` (by default 0, 1, ...).

    >>> repair([0, 1] * 50, [[0.9, 0.1], [0.6, 0.4]] * 50).accuracy_after
    100.0
    """
    labels, scores = aligned({"labels": labels, "scores": scores})
    if (labels := as_array(labels)).ndim != 1 or (column := as_column(labels)).isna().any():
        raise InputError("The labels are not one class per sample. Flatten them, and remove samples without one.")
    found = as_scores(scores, classes, set(column.categories))
    if len(found.values) != len(labels) or len(labels) < 2:
        raise InputError(f"There are {len(labels)} labels and {len(found.values)} rows of scores. Give many of each.")
    if unknown := set(column.categories) - set(found.classes):
        raise InputError(
            f"The label {min(unknown)!r} has no score. Name the scores' columns, in order, with `classes`."
        )
    if not np.isfinite(found.values.max(axis=1)).all():
        raise InputError("A score is missing or infinite. Correct it, or remove the sample.")
    truth = pd.Index(found.classes).get_indexer(column.categories)[column.codes]
    floor = floor_of(found.values)
    logits = as_logits(found.values, floor)

    before, after, folds = logits.argmax(axis=1), np.empty_like(truth), _folds(truth)
    for fold in np.unique(folds):
        held = folds == fold
        after[held] = (logits[held] + fit_offsets(logits[~held], truth[~held])).argmax(axis=1)
    offsets, right = fit_offsets(logits, truth), pd.DataFrame({"before": before == truth, "after": after == truth})
    per_class = (100 * right.groupby(truth).mean()).reindex(range(len(offsets)))
    per_class = per_class.assign(offset=offsets, **{"class": found.classes})[["class", "offset", "before", "after"]]
    commonest = np.bincount(truth).argmax()  # on skewed rows, offsets can gain accuracy by giving up all other classes
    helps = all(_is_more_accurate(after == truth, rival == truth) for rival in (before, commonest))
    names = _like_labels(found.classes, labels)
    accuracy_before, accuracy_after = (100 * right.mean()).tolist()
    return Repair(names.tolist(), offsets, floor, names[after], accuracy_before, accuracy_after, per_class, helps)


def _is_more_accurate(right: np.ndarray, rival_right: np.ndarray) -> bool:
    gained, lost = (right & ~rival_right).sum(), (~right & rival_right).sum()
    return bool(recall.p_value(np.array([[gained], [lost], [0]]), 0)[0] < LEVEL)


def floor_of(scores: np.ndarray) -> float | None:
    """What a probability of 0 counts as. None for logits."""
    if not are_probabilities(scores):
        return None
    return max(float(scores[scores > 0].min() / 2), 5e-324)


def as_logits(scores: np.ndarray, floor: float | None) -> np.ndarray:
    return scores if floor is None else np.log(np.maximum(scores, floor))


def _folds(truth: np.ndarray) -> np.ndarray:
    """Stratified folds, also for a class with fewer samples than folds."""
    folds = np.empty_like(truth)
    folds[np.lexsort([np.random.default_rng(0).random(len(truth)), truth])] = np.arange(len(truth)) % FOLDS
    return folds


def fit_offsets(logits: np.ndarray, truth: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Least log-loss of scale · logits + bias, with a penalty that holds small biases near 0 and lets large ones be.

    The scale that calibrates the logits is found first, so their unit does not matter. The bias is then fitted at a
    sharper scale, where the softmax is closer to the argmax that will be deployed. A class without samples keeps 0.
    """
    from scipy.optimize import minimize, minimize_scalar  # slow to load, and a log without scores does not need it

    weights = np.ones(len(truth)) if weights is None else weights
    present, truth = np.unique(truth, return_inverse=True)
    offsets, rows = np.zeros(logits.shape[1]), np.arange(len(truth))
    gaps = logits[:, present] - logits.max(axis=1, keepdims=True)
    unit = -np.median(behind) if len(behind := gaps[(gaps < 0) & np.isfinite(gaps)]) else 1.0
    gaps = np.maximum(gaps / unit, -20)  # a masked class may have a logit of −∞

    def loss(bias: np.ndarray, scaled: np.ndarray) -> tuple[float, np.ndarray]:
        z = scaled + bias
        z -= z.max(axis=1, keepdims=True)
        odds = np.exp(z)
        totals = odds.sum(axis=1)
        value = weights @ (np.log(totals) - z[rows, truth]) + PENALTY * np.log1p(bias**2).sum()
        return value, (weights / totals) @ odds - np.bincount(truth, weights) + PENALTY * 2 * bias / (1 + bias**2)

    none = np.zeros(len(present))
    calibrated = minimize_scalar(lambda log: loss(none, np.exp(log) * gaps)[0], bounds=(-3, 6), options={"xatol": 0.01})
    scale = SHARPNESS * np.exp(calibrated.x)
    best = minimize(loss, none, (scale * gaps,), jac=True, method="L-BFGS-B", options={"ftol": 1e-7})
    offsets[present] = best.x * unit / scale
    return offsets


def _like_labels(names: list[str], labels: np.ndarray) -> np.ndarray:
    """The classes in the labels' own type, so that `predictions == labels` means what it says."""
    own = {text_of(label): label for label in pd.unique(labels).tolist()}
    whole = all(isinstance(label, int) for label in own.values())
    values = [own.get(name, int(name) if whole and name.removeprefix("-").isdecimal() else name) for name in names]
    return np.array(values, dtype=None if len(set(map(type, values))) == 1 else object)
