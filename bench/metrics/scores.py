"""The metrics of probabilities. Each gives its value on all rows, followed by that without each block of rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bench.metrics.blocks import Blocks
from bench.metrics.counts import mean_of_defined

LEAST_PROBABILITY = 1e-15  # so that one confident error does not make the log loss infinite


@dataclass(frozen=True, eq=False)
class Scores:
    label: np.ndarray
    probabilities: np.ndarray
    blocks: Blocks

    @cached_property
    def areas(self) -> np.ndarray:
        """The areas under the ROC and precision-recall curves, in percent: each class against the rest, averaged."""
        if not len(ranked := ranked_classes(np.bincount(self.label))):
            return np.full((2, 1 + self.blocks.count), np.nan)
        areas = [_areas(self.label == one, self.probabilities[:, one], self.blocks) for one in ranked]
        return 100 * mean_of_defined(np.stack(areas, axis=-1))


def roc_auc(scores: Scores) -> np.ndarray:
    return scores.areas[0]


def pr_auc(scores: Scores) -> np.ndarray:
    return scores.areas[1]


def log_loss(scores: Scores) -> np.ndarray:
    """The log loss. scikit-learn's clips by the array's type, so it would change with a stored log's precision."""
    label, blocks = scores.label, scores.blocks
    losses = -np.log(scores.probabilities[np.arange(len(label)), label].astype(float).clip(LEAST_PROBABILITY))
    loss, rows = _without_each(np.bincount(blocks.of_row, losses, blocks.count)), _without_each(blocks.sizes)
    return loss / np.where(rows > 0, rows, np.nan)


def ranked_classes(support: np.ndarray) -> np.ndarray:
    """The classes whose areas under the curve are averaged: all that have rows, but of two only the rarer."""
    present = np.flatnonzero(support)
    if len(present) > 2:
        return present
    if len(present) == 2 and support[present[0]] < support[present[1]]:
        return present[:1]
    return present[1:]


def _without_each(sums: np.ndarray) -> np.ndarray:
    """From sums by block on the first axis to their total, followed by the total without each."""
    total = sums.sum(axis=0, keepdims=True)
    return np.concatenate([total, total - sums])


def _areas(is_class: np.ndarray, score: np.ndarray, blocks: Blocks) -> np.ndarray:
    """One class's areas under the ROC curve and the precision-recall curve. Both step only at its own scores."""
    steps, own_step = np.unique(-score[is_class], return_inverse=True)
    others = -score[~is_class]
    reached = np.searchsorted(steps, others)  # the first step at which each other row is a false alarm
    is_tied = np.append(steps, np.nan)[reached] == others

    def by_step(rows: np.ndarray, step: np.ndarray) -> np.ndarray:
        sums = np.bincount(blocks.of_row[rows] * (len(steps) + 1) + step, minlength=blocks.count * (len(steps) + 1))
        return _without_each(sums.reshape(blocks.count, -1))

    own, reaching = by_step(is_class, own_step), by_step(~is_class, reached)
    above = by_step(~is_class, reached + is_tied)
    hits, false_alarms = own.cumsum(axis=1), reaching.cumsum(axis=1)
    ahead = (false_alarms + above.cumsum(axis=1)) / 2  # a tie counts half
    with np.errstate(invalid="ignore"):  # a class that lies in one block has no area without it
        roc = 1 - (own * ahead).sum(axis=1) / (hits[:, -1] * false_alarms[:, -1])
        precision = (own * hits / np.maximum(hits + false_alarms, 1)).sum(axis=1) / hits[:, -1]
    return np.stack([roc, precision])
