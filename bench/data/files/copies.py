"""Which rows belong together: copies of a row, and the rows of one `dataset.group`."""

import numpy as np
import pandas as pd
from scipy import sparse

from bench.data.files.contents import Contents
from bench.tables.encode.categories import FEW_CATEGORIES
from bench.tables.table import Table

FEW_PATTERNS, ROWS_PER_PATTERN = 30, 10
MOST_COPIES_TO_EXPLAIN = 10
MARGIN = 2  # columns go together, so rows meet more often than independence expects
FEW_PAIRS = 0.1  # in a whole table: a rarer meeting is never put down to chance
NEIGHBOURS = 10  # values on each side, which show how dense a measurement is
MOST_JOINED = 0.1  # of the rows, that copies may add to one of the user's groups
LONG_STRETCH = 30  # rows
RECENT_ROWS, OFTEN = 1000, 0.02  # a learner recalls such rows well, and so many of them would move its score
NEARLY_AS_OFTEN = 0.75  # true copies never differ in their labels, and separate events do as often as any two rows


def originals_of(samples: Contents) -> np.ndarray:
    """For each row, the position of the first row of which it is a copy, or else its own.

    Equal rows are no copies where chance explains them, as in a table of a few categories. New data will repeat such
    rows too, so a test set must.
    """
    patterns = pd.factorize(_hashes(samples))[0]
    counts, own = np.bincount(patterns), np.arange(len(patterns))
    if len(counts) == len(patterns) or len(counts) <= len(set(samples.labels.tolist())):
        return own
    first = np.unique(patterns, return_index=True)[1][patterns]
    if not isinstance(samples.inputs, Table) or samples.originals:
        return first
    if len(counts) <= min(FEW_PATTERNS, len(patterns) / ROWS_PER_PATTERN):
        return own
    if not any(map(_is_measured, samples.inputs.numbers.T)) and _labels_differ(samples.labels, first):
        return own
    return np.where(_equal_by_chance(samples.inputs, counts[patterns] - 1), own, first)


def exported_twice(samples: Contents, originals: np.ndarray) -> np.ndarray:
    """The `originals` that count as copies in a stream, where the same event may truly happen again.

    Where rows have times, a copy counts if it has its original's: a timetable repeats whole days. Else all count if the
    file shows that rows were written twice: a long stretch repeats an earlier one, or measurements often repeat those
    of a recent row.
    """
    if samples.moments is not None:
        pairs = pd.MultiIndex.from_arrays([originals, samples.moments]).factorize()[0]
        return np.unique(pairs, return_index=True)[1][pairs]
    own = np.arange(len(originals))
    is_copy, table = originals != own, samples.inputs
    goes_on = np.append(False, is_copy[1:] & (np.diff(originals) == 1))
    has_stretch = np.bincount(np.cumsum(~goes_on)).max() >= LONG_STRETCH
    is_detailed = not isinstance(table, Table) or samples.originals or any(map(_has_many_numbers, table.numbers.T))
    is_recent = pd.Series(own).groupby(originals).diff() <= RECENT_ROWS
    is_doubled = has_stretch or (is_detailed and is_recent.mean() >= OFTEN)
    return originals if is_doubled and not _labels_differ(samples.labels, originals) else own


def without_chains(originals: np.ndarray, named: np.ndarray | None) -> np.ndarray:
    """The `originals`, but only within groups if equal rows would else chain many groups into one."""
    if named is None or (joined := groups_of(originals, named)) is None:
        return originals
    own = groups_of(np.arange(len(named)), named)
    if own is None or np.bincount(joined).max() - np.bincount(own).max() <= MOST_JOINED * len(named):
        return originals
    pairs = pd.MultiIndex.from_arrays([originals, named]).factorize()[0]
    return np.unique(pairs, return_index=True)[1][pairs]


def groups_of(originals: np.ndarray, named: np.ndarray | None) -> np.ndarray | None:
    """A code for each row, or None if each stands alone. `named` has the user's groups, and is empty for none."""
    rows = np.arange(len(originals))
    links = [originals]
    if named is not None:
        codes = pd.factorize(named)[0]
        links.append(np.where(named == "", rows, np.unique(codes, return_index=True)[1][codes]))
    pairs = np.tile(rows, len(links)), np.concatenate(links)
    graph = sparse.coo_array((np.ones(len(pairs[0])), pairs), shape=(len(rows), len(rows)))
    count, groups = sparse.csgraph.connected_components(graph, directed=False)
    return None if count == len(rows) else groups


def _hashes(samples: Contents) -> np.ndarray:
    if not isinstance(table := samples.inputs, Table):
        return np.fromiter((hash(image.tobytes()) for image in table), np.int64)
    numbers = np.hstack([table.numbers, table.timestamps]) + 0.0  # -0.0 has other bytes than 0.0
    numbers[np.isnan(numbers)] = np.nan
    texts = samples.originals.items if samples.originals else [""] * len(table)
    rows = zip(numbers, table.categories.tolist(), texts, strict=True)
    return np.fromiter((hash((values.tobytes(), *words, text)) for values, words, text in rows), np.int64)


def _has_many_numbers(column: np.ndarray) -> bool:
    return column.dtype.kind == "f" and len(pd.unique(column)) > FEW_CATEGORIES


def _is_measured(column: np.ndarray) -> bool:
    """Whether the column holds many distinct fractions. Whole numbers may be codes."""
    return _has_many_numbers(column) and bool((column % 1 > 0).any())


def _labels_differ(labels: np.ndarray, first: np.ndarray) -> bool:
    """Whether equal rows differ in their labels nearly as often as any two rows. Then they are separate events."""
    classes = pd.factorize(labels)[0]
    later = np.flatnonzero((first != np.arange(len(first))) & (labels != "") & (labels[first] != ""))
    by_chance = len(later) * (1 - np.square(np.bincount(classes) / len(classes)).sum())
    has_enough_pairs = len(later) >= FEW_PATTERNS
    return has_enough_pairs and np.count_nonzero(classes[later] != classes[first[later]]) >= NEARLY_AS_OFTEN * by_chance


def _equal_by_chance(table: Table, others: np.ndarray) -> np.ndarray:
    """Whether chance explains each row's equals. `others` is how many it has.

    Chance explains a row that it makes likely to have them. Many unlikely rows also give some pairs by chance. So
    one of those is a copy only if the surplus of pairs among them makes that likelier than chance.
    """
    is_likely = MARGIN * _expected(table, others, by_density=False) >= others.clip(1, MOST_COPIES_TO_EXPLAIN)
    if is_likely.all():
        return is_likely
    expected = _expected(table, others, by_density=True)
    met, by_chance = others[~is_likely].mean(), expected[~is_likely].mean()
    surplus = met - by_chance if met > MARGIN * by_chance else 0
    return is_likely | (expected >= max(surplus, FEW_PAIRS / len(table)))


def _expected(table: Table, others: np.ndarray, by_density: bool) -> np.ndarray:
    """How many other rows would equal each row if the columns were independent."""
    expected = np.full(len(table), float(len(table)))
    for column in [*table.numbers.T, *table.timestamps.T, *table.categories.T]:
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        sharing = np.bincount(codes)[codes] - 1
        if by_density and _has_many_numbers(column):
            sharing = np.maximum(sharing - others, _density(column))
        elif _is_measured(column):
            sharing = sharing - others  # a row's own copies are no sign that its measurement is common
        expected *= sharing / len(table)
    return expected


def _density(column: np.ndarray) -> np.ndarray:
    """The number of rows around each value, per step of the column's precision, such as a cent."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    positions, below = np.arange(len(values)), np.append(0, counts.cumsum())
    low, high = (positions - NEIGHBOURS).clip(0), (positions + NEIGHBOURS).clip(max=len(values) - 1)
    steps = (values[high] - values[low]) / np.diff(values).min()
    density = (below[high + 1] - below[low] - counts) / steps
    return np.append(density, 0)[np.searchsorted(values, column)]  # a gap sorts last
