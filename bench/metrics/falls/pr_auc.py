"""A drop in the area under one class's precision-recall curve, as average precision, on paired samples.

The ROC curve hardly sees a few false alarms at the top of a long list, whereas this area does. Its variance comes from
each sample's influence on it. The test is then that of `ranking`, with n the samples of the class.
"""

import numpy as np

from bench.metrics.falls.groups import Influence


def area(is_class: np.ndarray, score: np.ndarray) -> tuple[float, np.ndarray]:
    """The area, and its derivative by each sample's weight.

    The curve steps only at the class's own scores. A sample counts in every step from the first that it reaches.
    """
    steps, own = np.unique(-score[is_class], return_counts=True)
    first = np.searchsorted(steps, -score)
    hits, alerts = own.cumsum(), np.bincount(first, minlength=len(steps))[: len(steps)].cumsum()
    precision = hits / alerts
    value = own @ precision / hits[-1]

    def from_each_step_on(values: np.ndarray) -> np.ndarray:
        return np.append(values[::-1].cumsum()[::-1], 0)

    slopes = -from_each_step_on(own * precision / alerts)[first]
    slopes[is_class] += (from_each_step_on(own / alerts)[:-1] + precision - value)[first[is_class]]
    return value, slopes / hits[-1]


def compared(is_class: np.ndarray, old: np.ndarray, new: np.ndarray) -> tuple[float, float, Influence]:
    """Each of two models' area, and the samples' influence on the drop."""
    (before, old_slopes), (after, new_slopes), rows = area(is_class, old), area(is_class, new), np.arange(len(is_class))
    drop, weight = np.array([before - after]), is_class / is_class.sum()
    return before, after, Influence(drop, np.zeros_like(rows), rows, old_slopes - new_slopes, weight)
