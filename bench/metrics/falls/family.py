"""One budget for false alarms, shared by the tests of the whole, the classes and the slices."""

import numpy as np

OF_THE_WHOLE = OF_THE_SLICES = 0.2  # an equal share would hide a broad fall among many classes
WEIGHTS = {"recall": 2, "precision": 1, "ranking": 1, "pr_auc": 1}  # of the rest


def shares_of_alpha(tests: dict[str, int], slices: int) -> np.ndarray:
    """Split the significance level among the overall test, the classes' tests and the slices.

    `tests` has the number of classes that are tested for each metric.
    """
    tests = {metric: count for metric, count in tests.items() if count}
    of_classes = 1 - OF_THE_WHOLE - (OF_THE_SLICES if slices else 0)
    total = sum(WEIGHTS[metric] for metric in tests)
    shares = [OF_THE_WHOLE]
    for metric, count in tests.items():
        shares += [of_classes * WEIGHTS[metric] / total / count] * count
    return np.array(shares + [OF_THE_SLICES / max(slices, 1)] * slices)


def weighted_holm(p: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Holm's (1979) adjusted p-values: a rejected test passes its share of alpha on to the others."""
    order = np.argsort(p / shares)
    remaining = np.cumsum(shares[order][::-1])[::-1]
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate((p / shares)[order] * remaining).clip(max=1)
    return adjusted
