"""Overdispersion: errors that come in runs vary more than independent ones. The dispersion is that ratio."""

import numpy as np
from scipy.special import chdtrc

LEVEL = 0.001  # at which runs count as shown
FEWEST_BLOCKS = 8
ENOUGH_RUNS = 10  # to tell how long they are
LONG_SHARE = 0.25  # of the pooled dispersion; a series above it may well be as dispersed, since its estimate is noisy
MARGIN = 12  # a variance from n runs is raised by 12/n, about as Student's t does at the levels of an alarm


def dispersion(marked: np.ndarray, rows: int) -> float:
    """The dispersion of errors at the rising positions `marked`. It is 1 unless runs are shown, and then errs high.

    The rows are cut into blocks of 2, 4, 8, ..., and the variance of the blocks' counts is set against the binomial
    one. Runs that outlast the longest block show in pairs, since a chain with correlation r has (1 + r) / (1 − r).
    """
    ratios, is_shown, size = [], False, 2
    counts = np.bincount(marked // size, minlength=rows // size)[: rows // size].astype(float)
    while (blocks := len(counts)) >= FEWEST_BLOCKS:
        share = counts.mean() / size
        if not 0 < share < 1:
            break
        ratio = (counts @ counts - blocks * (share * size) ** 2) / (blocks - 1) / (size * share * (1 - share))
        is_shown |= chdtrc(blocks - 1, ratio * (blocks - 1)) < LEVEL
        ratios.append(ratio)
        counts, size = counts[:-1:2] + counts[1::2], 2 * size
    if not is_shown:
        return 1.0
    correlation = 1 - (_runs(marked) + 0.5) / (len(marked) * (1 - len(marked) / rows))
    return float(max(*ratios, (1 + correlation) / (1 - correlation)))


def dispersions(series: list[tuple[np.ndarray, int]], of_all: float = 1.0, all_errors: int = 1) -> np.ndarray:
    """The dispersion of several like series, each given as `dispersion` takes it. Few errors may hide their runs.

    So one with few runs, or with long ones, is at least as dispersed as the others are on average. And each is at
    least as dispersed as a random part of all errors would be, of which `of_all` is the dispersion.
    """
    own = np.array([dispersion(marked, rows) for marked, rows in series])
    errors, runs = (np.array([count(marked) for marked, _ in series]) for count in (len, _runs))
    if not runs.any():
        return own
    pooled = np.average(own, weights=runs)
    has_few_runs = runs < ENOUGH_RUNS
    has_long_runs = own > 1 + LONG_SHARE * pooled
    as_the_others = np.where(has_few_runs | has_long_runs, _raised(pooled, errors.sum()), 1)
    as_a_part = 1 + (of_all - 1) * np.maximum(errors, errors.mean()) / all_errors
    return np.max([own, as_the_others, as_a_part], axis=0)


def in_long_runs(is_marked: np.ndarray, length: int) -> np.ndarray:
    """Which rows lie among at least `length` marked ones in a row."""
    run = (~is_marked).cumsum()
    return is_marked & (np.bincount(run, is_marked)[run] >= length)


def _raised(estimate: float, errors: int) -> float:
    runs = 2 * errors / (estimate + 1)
    return 1 + (estimate - 1) * (1 + MARGIN / runs)


def _runs(marked: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(marked, prepend=-2) > 1))
