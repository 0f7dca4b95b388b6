"""The metrics of a budget and of costs. Each gives its value on all rows, followed by that without each block."""

from dataclasses import dataclass

import numpy as np

from bench.metrics.blocks import Blocks


@dataclass(frozen=True, eq=False)
class Stakes:
    """The flagged class or the costs that a decision rule was given. `decision=learner` has neither."""

    positive: int | None = None  # the class that a budget flags
    costs: np.ndarray | None = None  # by true class and decision


@dataclass(frozen=True, eq=False)
class Decisions:
    label: np.ndarray
    prediction: np.ndarray
    stakes: Stakes
    blocks: Blocks


def precision_at_budget(decisions: Decisions) -> np.ndarray:
    if (positive := decisions.stakes.positive) is None:
        return np.full(1, np.nan)
    return 100 * _mean(decisions.label == positive, decisions.prediction == positive, decisions.blocks)


def cost(decisions: Decisions) -> np.ndarray:
    """The mean cost of a row."""
    if (costs := decisions.stakes.costs) is None:
        return np.full(1, np.nan)
    return _mean(costs[decisions.label, decisions.prediction], np.ones(len(decisions.label), bool), decisions.blocks)


def _mean(values: np.ndarray, rows: np.ndarray, blocks: Blocks) -> np.ndarray:
    sums, counts = (np.bincount(blocks.of_row[rows], weights, blocks.count) for weights in (values[rows], None))
    sums, counts = (own.sum() - np.append(0, own) for own in (sums, counts))
    return sums / np.where(counts > 0, counts, np.nan)
