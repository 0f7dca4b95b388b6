"""Tests of whether a classifier does no better than chance."""

import numpy as np

from bench.metrics.log import UNKNOWN

STANDARD_ERRORS = 3


def answers_like_chance(label: np.ndarray, prediction: np.ndarray, classes: int) -> bool:
    """Whether Cohen's kappa is not significantly above 0.

    Few samples are never significant, so a kappa above a half always counts as better than chance.
    """
    p, q = (np.bincount(codes[codes != UNKNOWN], minlength=classes) / len(label) for codes in (label, prediction))
    if p.max() == 1:
        return False
    chance = float(p @ q)
    error = np.sqrt(max(chance + chance**2 - float((p * q) @ (p + q)), 0) / len(label))
    luck = STANDARD_ERRORS * error + 2 / len(label)  # one lucky hit in a rare class makes two samples agree
    return bool((label == prediction).mean() - chance <= min(luck, (1 - chance) / 2) + 1e-9)


def ranks_like_chance(areas: np.ndarray, support: np.ndarray, rest: np.ndarray) -> bool:
    """Whether the classes' ROC areas are not significantly above a half, by Mann and Whitney's null variance."""
    z = (areas - 0.5) / np.sqrt((support + rest + 1) / (12.0 * support * rest))
    return bool(z.sum() <= STANDARD_ERRORS * np.sqrt(len(z)))
