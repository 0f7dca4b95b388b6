"""Corrections for labels that are not missing at random. Each gives the probability of keeping a labelled row."""

import numpy as np

STANDARD_ERRORS = 4.0  # of a difference that is the largest of many
LEVEL = 0.001  # at which a group's delays count as its own


def evened_by_answer(is_labelled: np.ndarray, answer: np.ndarray) -> np.ndarray | None:
    """Thin the rows until each predicted class has the same share of labels at any time.

    None if no predicted class is shown to differ.
    """
    share = _local_share(is_labelled)
    rows = [np.flatnonzero(answer == one) for one in np.unique(answer)]
    apart = [own for own in rows if _strays(is_labelled[own], share[own])]
    if not apart:
        return None
    rest = np.delete(np.arange(len(answer)), np.concatenate(apart))
    least = np.ones(len(answer))
    for own in filter(len, [*apart, rest]):
        share[own] = _local_share(is_labelled[own])
        least = np.minimum(least, np.interp(np.arange(len(answer)), own, share[own]))
    return least / np.maximum(share, 1e-12)


def evened_by_delay(delay: np.ndarray, age: np.ndarray, group: np.ndarray, cut: int) -> np.ndarray | None:
    """Thin the rows until each group has, at any age, the share of the labels that it has in the reference.

    The reference is the first `cut` rows.

    `delay` is NaN where no label came. None if no group's delays are shown to differ.
    """
    from scipy.stats import ks_2samp  # slow to import

    known = np.flatnonzero(~np.isnan(delay[:cut]))
    delays, groups = delay[known], group[known]
    if len(present := np.unique(groups)) < 2:
        return None
    tests = [ks_2samp(delays[groups == one], delays[groups != one], method="asymp") for one in present]
    apart = present[[test.pvalue < LEVEL for test in tests]]
    if not len(apart):
        return None
    pooled = np.where(np.isin(group, apart), group, -1)
    least, own = np.ones(len(age)), np.ones(len(age))
    for one in np.unique(pooled[known]):
        theirs = np.sort(delays[pooled[known] == one])
        arrived = theirs.searchsorted(age, "right") / len(theirs)
        least, own = np.minimum(least, arrived), np.where(pooled == one, arrived, own)
    return np.where(np.arange(len(age)) < cut, 1, least / np.maximum(own, 1e-12))


def _strays(is_labelled: np.ndarray, share: np.ndarray) -> bool:
    """Whether the first or the last rows, however many, have other labels than the shares let one expect."""
    for way in (slice(None), slice(None, None, -1)):
        excess, variance = (is_labelled - share)[way].cumsum(), (share * (1 - share))[way].cumsum()
        if (excess**2 > STANDARD_ERRORS**2 * (variance + abs(excess) / 3)).any():  # Bernstein's bound, for rare labels
            return True
    return False


def _local_share(is_labelled: np.ndarray) -> np.ndarray:
    """The share of labelled rows around each row. Binary segmentation finds the very row at which labels stop."""
    share, parts = np.empty(len(is_labelled)), [(0, len(is_labelled))]
    while parts:
        start, stop = parts.pop()
        counts, rows = is_labelled[start:stop].cumsum(), stop - start
        share[start:stop] = mean = counts[-1] / rows
        if 0 < mean < 1:
            left = np.arange(1, rows)
            z = abs(counts[:-1] - left * mean) / np.sqrt(mean * (1 - mean) * left * (1 - left / rows) + 1)
            if z.max() > STANDARD_ERRORS:
                middle = start + 1 + int(z.argmax())
                parts += [(start, middle), (middle, stop)]
    return share
