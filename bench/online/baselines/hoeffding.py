"""Hoeffding trees (Domingos and Hulten, 2000), with the default settings of MOA's.

A leaf keeps, for each class, a Gaussian for each column of numbers and counts for each column of categories. It
answers by naive Bayes or with its class counts, whichever has been right more often there.
"""

import math

import numpy as np

from bench.core.compiled import compiled
from bench.online.part import Part, extended

GRACE = 200  # the weight that a leaf learns between two attempts to split
CONFIDENCE = 1e-7
TIE = 0.05
THRESHOLDS = 10
LEAST_BRANCH = 0.01  # of a leaf's weight
ALL_CATEGORIES, FEWEST_CATEGORIES = 2048, 64  # that the columns share, and that each gets; later ones say nothing
LARGEST = 1e100  # of a number, so that its square is still finite
MOST_VALUES = 2**24  # of all leaves' statistics; then the trees stop growing

WEIGHT, GAPS = range(2)  # a column's first cells; then come its categories' counts, or its Gaussian
COUNTS = 2
MEAN, SQUARES, LEAST, MOST = range(2, 6)
NODE = np.dtype(
    [
        ("column", np.int64),
        ("value", np.float64),  # a threshold, or the category that goes left
        ("left", np.int64),  # the right child follows it; 0 in a leaf
        ("for_gaps", np.int64),  # the heavier child
        ("unchecked", np.float64),  # the weight learned since the last attempt
        ("bayes_lead", np.float64),  # the weight that naive Bayes got right, less that of the counts
    ]
)


class HoeffdingTrees(Part):
    """Several trees in shared arrays, in which the roots come first."""

    def __init__(self, members: int, is_category: np.ndarray) -> None:
        self.members, self.used = members, members
        share = max(ALL_CATEGORIES // max(int(is_category.sum()), 1), FEWEST_CATEGORIES)
        self.categories = np.where(is_category, share, 0)  # how many each column tells apart
        sizes = np.where(is_category, COUNTS + share, MOST + 1)
        self.starts = np.cumsum(sizes) - sizes
        self.nodes = np.zeros(members, NODE)
        self.counts = np.zeros((members, 0))
        self.cells = np.zeros((members, 0, sizes.sum()))

    def learn(self, rows: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> None:
        """Learn the rows. `weights` has a row for each, and a column for each tree."""
        done = 0
        while done < len(rows):
            has_room = self._make_room(labels[done] + 1)
            learned, self.used = _learn(self._arrays(), self.used, has_room, rows[done:], labels[done:], weights[done:])
            done += learned

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        return _probabilities(self._arrays(), self.members, rows)

    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self.nodes, self.counts, self.cells, self.starts, self.categories

    def _make_room(self, classes: int) -> bool:
        """Grow the arrays. Returns whether every tree could split once more."""
        if classes > self.counts.shape[1]:
            self.counts, self.cells = extended(self.counts, 1, axis=1), extended(self.cells, 1, axis=1)
            kept = max(self.used, MOST_VALUES // self.cells[0].size)  # a node has become larger
            self.nodes, self.counts, self.cells = self.nodes[:kept], self.counts[:kept], self.cells[:kept]
        needed = self.used + 2 * self.members
        more = min(len(self.nodes) // 2 + 2 * self.members, MOST_VALUES // self.cells[0].size - len(self.nodes))
        if needed > len(self.nodes) and more > 0:
            self.nodes, self.counts, self.cells = (extended(a, more) for a in (self.nodes, self.counts, self.cells))
        return needed <= len(self.nodes)


@compiled
def _learn(
    arrays: tuple[np.ndarray, ...], used: int, has_room: bool, rows: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> tuple[int, int]:
    """Returns the rows learned and the nodes used. It stops where the arrays must grow first."""
    nodes, counts, cells, starts, categories = arrays
    members, scores = weights.shape[1], np.empty(counts.shape[1])
    for i, label in enumerate(labels):
        if label >= counts.shape[1] or (has_room and used + 2 * members > len(nodes)):
            return i, used
        for member in range(members):
            weight = weights[i, member]
            if weight == 0:
                continue
            leaf = _leaf(nodes, categories, member, rows[i])
            _bayes(counts[leaf], cells[leaf], starts, categories, rows[i], scores)
            if scores.argmax() == label:
                nodes[leaf].bayes_lead += weight
            if counts[leaf].argmax() == label:
                nodes[leaf].bayes_lead -= weight
            counts[leaf, label] += weight
            _observe(cells[leaf, label], starts, categories, rows[i], weight)
            nodes[leaf].unchecked += weight
            if has_room and nodes[leaf].unchecked >= GRACE:
                nodes[leaf].unchecked = 0
                used = _attempt_split(arrays, leaf, used)
    return len(labels), used


@compiled
def _probabilities(arrays: tuple[np.ndarray, ...], members: int, rows: np.ndarray) -> np.ndarray:
    nodes, counts, cells, starts, categories = arrays
    classes = counts.shape[1]
    probabilities, scores = np.zeros((len(rows), classes)), np.empty(classes)
    for i in range(len(rows)):
        for member in range(members):
            leaf = _leaf(nodes, categories, member, rows[i])
            for label in range(classes):
                scores[label] = counts[leaf, label]
            if nodes[leaf].bayes_lead >= 0:
                _bayes(counts[leaf], cells[leaf], starts, categories, rows[i], scores)
            total = scores.sum()
            for label in range(classes):
                probabilities[i, label] += (scores[label] / total if total > 0 else 1 / classes) / members
    return probabilities


@compiled(inline="always")
def _is_usable(value: float, categories: int) -> bool:
    return 0 <= value < categories if categories else abs(value) < LARGEST


@compiled
def _leaf(nodes: np.ndarray, categories: np.ndarray, at: int, row: np.ndarray) -> int:
    while nodes[at].left:
        node = nodes[at]
        value = row[node.column]
        if categories[node.column]:
            at = node.left if value == node.value else node.left + 1
        elif not _is_usable(value, 0):
            at = node.for_gaps
        else:
            at = node.left if value <= node.value else node.left + 1
    return at


@compiled
def _observe(cells: np.ndarray, starts: np.ndarray, categories: np.ndarray, row: np.ndarray, weight: int) -> None:
    for column, at in enumerate(starts):
        value = row[column]
        if np.isnan(value):
            cells[at + GAPS] += weight
        if not _is_usable(value, categories[column]):
            continue
        is_first = cells[at + WEIGHT] == 0
        cells[at + WEIGHT] += weight
        if categories[column]:
            cells[at + COUNTS + int(value)] += weight
        elif is_first:
            cells[at + MEAN] = cells[at + LEAST] = cells[at + MOST] = value
        else:
            apart = value - cells[at + MEAN]
            cells[at + MEAN] += weight * apart / cells[at + WEIGHT]
            cells[at + SQUARES] += weight * apart * (value - cells[at + MEAN])
            cells[at + LEAST], cells[at + MOST] = min(cells[at + LEAST], value), max(cells[at + MOST], value)


@compiled
def _bayes(
    counts: np.ndarray,
    cells: np.ndarray,
    starts: np.ndarray,
    categories: np.ndarray,
    row: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Fill `scores` with numbers in proportion to the probabilities. A leaf that has learned nothing gives its counts.

    Each class's variance gets one row's worth of the column's, so that a constant column rules no class out.
    """
    for label, count in enumerate(counts):
        scores[label] = np.log(count)
    for column, at in enumerate(starts):
        value = row[column]
        _weigh_gap(cells, at, np.isnan(value), scores)
        if not _is_usable(value, categories[column]):
            continue
        if categories[column]:
            for label in range(len(counts)):
                scores[label] += np.log(
                    (cells[label, at + COUNTS + int(value)] + 0.5) / (cells[label, at + WEIGHT] + 2)
                )
            continue
        mean, variance = _overall(cells, at)
        if variance > 0:
            for label in range(len(counts)):
                weight = cells[label, at + WEIGHT]
                own = (cells[label, at + SQUARES] + variance) / max(weight, 1)
                centre = cells[label, at + MEAN] if weight else mean
                scores[label] -= (np.log(own) + min((value - centre) ** 2 / own, 1e100)) / 2
    best = scores.max()
    for label in range(len(counts)):
        scores[label] = np.exp(scores[label] - best) if counts[label] else 0.0


@compiled(inline="always")
def _weigh_gap(cells: np.ndarray, at: int, is_gap: bool, scores: np.ndarray) -> None:
    """Add the evidence of a gap, or of its absence, in a column that has had gaps."""
    if cells[:, at + GAPS].any():
        for label in range(len(cells)):
            share = (cells[label, at + GAPS] + 1) / (cells[label, at + GAPS] + cells[label, at + WEIGHT] + 2)
            scores[label] += np.log(share if is_gap else 1 - share)


@compiled(inline="always")
def _overall(cells: np.ndarray, at: int) -> tuple[float, float]:
    """A column's mean and variance over all classes."""
    weight = mean = squares = 0.0
    for label in range(len(cells)):
        own = cells[label, at + WEIGHT]
        if own:
            weight += own
            apart = cells[label, at + MEAN] - mean
            mean += apart * (own / weight)
            squares += cells[label, at + SQUARES] + own * apart * (cells[label, at + MEAN] - mean)
    return mean, squares / weight


@compiled
def _attempt_split(arrays: tuple[np.ndarray, ...], leaf: int, used: int) -> int:
    """Split if the best column's gain leads the next one's by the Hoeffding bound, or if that bound is a tie."""
    nodes, counts, cells, starts, categories = arrays
    classes = counts.shape[1]
    sides = np.empty((2, classes))
    best, second, best_column, best_value = 0.0, 0.0, 0, 0.0
    for column, at in enumerate(starts):
        least, most = np.inf, -np.inf
        for label in range(classes):
            if cells[leaf, label, at + WEIGHT]:
                least, most = min(least, cells[leaf, label, at + LEAST]), max(most, cells[leaf, label, at + MOST])
        gain, value = 0.0, 0.0
        for k in range(categories[column] if categories[column] else THRESHOLDS):
            tried = float(k) if categories[column] else least + (most - least) * (k + 1) / (THRESHOLDS + 1)
            _divide(cells[leaf], at, categories[column], tried, sides)
            gained = _information_gain(sides)
            if gained > gain:
                gain, value = gained, tried
        second = max(second, min(best, gain))
        if gain > best:
            best, best_column, best_value = gain, column, value
    bound = np.log2(max(classes, 2)) * math.sqrt(math.log(1 / CONFIDENCE) / (2 * counts[leaf].sum()))
    is_clear, is_tie = best - second > bound, bound < TIE
    if best <= 1e-9 or not (is_clear or is_tie):
        return used
    _divide(cells[leaf], starts[best_column], categories[best_column], best_value, sides)
    for label in range(classes):
        counts[used, label], counts[used + 1, label] = sides[0, label], sides[1, label]
    node = nodes[leaf]
    node.column, node.value, node.left = best_column, best_value, used
    node.for_gaps = used if sides[0].sum() > sides[1].sum() else used + 1
    return used + 2


@compiled
def _divide(cells: np.ndarray, at: int, categories: int, value: float, sides: np.ndarray) -> None:
    """Fill `sides` with the weight of each class that would go left and right."""
    for label in range(len(cells)):
        weight = cells[label, at + WEIGHT]
        if categories:
            left = cells[label, at + COUNTS + int(value)]
        elif weight == 0 or value < cells[label, at + LEAST]:
            left = 0.0
        elif value >= cells[label, at + MOST]:
            left = weight
        else:
            deviation = math.sqrt(cells[label, at + SQUARES] / (weight - 1))
            left = weight * math.erfc((cells[label, at + MEAN] - value) / (deviation * math.sqrt(2))) / 2
        sides[0, label], sides[1, label] = left, weight - left


@compiled
def _information_gain(sides: np.ndarray) -> float:
    left, right = sides[0].sum(), sides[1].sum()
    total = left + right
    if min(left, right) <= LEAST_BRANCH * total:
        return 0.0
    gain = 0.0
    for label in range(sides.shape[1]):
        share = (sides[0, label] + sides[1, label]) / total
        for side, weight in enumerate((left, right)):
            if sides[side, label] > 0:
                gain += sides[side, label] / total * np.log2(sides[side, label] / weight / share)
    return gain
