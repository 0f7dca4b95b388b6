"""Growing one extremely randomised tree on a class-balanced draw from the memory.

A cut is a column and an interval: the numbers on one side of a threshold, or one category. Rows outside it, gaps too,
go to the node `outside`, and those inside to the node before that. A leaf's interval is empty and leads back to it.
"""

from typing import Any

import numpy as np

from bench.core.compiled import compiled

NODE = np.dtype([("low", np.float64), ("high", np.float64), ("column", np.uint32), ("outside", np.uint32)])
SMALLEST_CUT = 5  # rows
LOOKS = 8  # for a column in which two rows differ
SMOOTHING = 2.0  # rows' worth of its parent that a node inherits
UNIT = 2.0**-16


@compiled
def uniforms(random: np.ndarray) -> tuple[float, float, float, float]:
    """Four numbers between 0 and 1, of 16 bits each, by SplitMix64. Passing NumPy's generator costs a small tree."""
    random[0] += np.uint64(0x9E3779B97F4A7C15)
    mixed = random[0]
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits = np.int64(mixed ^ (mixed >> np.uint64(31)))
    a, b, c, d = bits & 0xFFFF, bits >> 16 & 0xFFFF, bits >> 32 & 0xFFFF, bits >> 48 & 0xFFFF
    return (a + 0.5) * UNIT, (b + 0.5) * UNIT, (c + 0.5) * UNIT, (d + 0.5) * UNIT


@compiled
def draw(slots: np.ndarray, offered: np.ndarray, per_class: int, random: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Slots and labels, class by class. A class that offers too many rows gives one from each equal stretch."""
    size = 0
    for count in offered:
        size += min(count, per_class)
    drawn, labels = np.empty(size, np.uint32), np.empty(size, np.uint32)
    at = 0
    for label, count in enumerate(offered):
        taken = min(count, per_class)
        stretch = count / taken
        for i in range(taken):
            drawn[at] = slots[label, int((i + uniforms(random)[0]) * stretch)]
            labels[at] = label
            at += 1
    return drawn, labels


@compiled
def grow(
    nodes: np.ndarray,
    counts: np.ndarray,
    rows: np.ndarray,
    drawn: np.ndarray,
    labels: np.ndarray,
    tickets: np.ndarray,
    is_category: np.ndarray,
    tries: int,
    random: np.ndarray,
) -> tuple[int, np.ndarray]:
    """Returns the number of nodes, and what the cuts of each column gained.

    It grows breadth first, so that a tree that runs out of nodes is even. A node's rows are a stretch of `drawn`,
    in which each class that is present forms a run, from one edge to the next.
    """
    classes = counts.shape[1]
    starts, ends = np.empty(len(nodes), np.int64), np.empty(len(nodes), np.int64)
    edges, weights = np.empty(classes + 1, np.int64), np.empty(classes)
    spare, gain = np.empty((2, len(drawn)), np.uint32), np.zeros(rows.shape[1])
    starts[0], ends[0] = 0, len(drawn)
    at, size = 0, 1
    while at < size:
        node, start, end = nodes[at], starts[at], ends[at]
        for label in range(classes):
            counts[at, label] = 0
        runs, edges[0], row = 0, start, start
        while row < end:
            label = labels[row]
            while row < end and labels[row] == label:
                row += 1
            counts[at, label] = row - edges[runs]
            edges[runs + 1], weights[runs] = row, 1 / counts[0, label]
            runs += 1

        best = 0.0
        if runs > 1 and end - start >= SMALLEST_CUT and size + 2 <= len(nodes):
            for _ in range(min(tries, 1 + (end - start) // 2)):
                column, low, high = _random_cut(rows, drawn, edges, runs, tickets, is_category, random)
                improvement = _improvement(rows, drawn, edges, runs, weights, column, low, high)
                if improvement > best:
                    best, node.column, node.low, node.high = improvement, column, low, high
        if best > 0:
            gain[node.column] += best
            middle = _partition(node, rows, drawn, labels, start, end, spare)
            starts[size], ends[size] = start, middle
            starts[size + 1], ends[size + 1] = middle, end
            node.outside = size + 1
            size += 2
        else:
            node.low, node.outside = np.nan, at
        at += 1
    return size, gain


@compiled(forceinline=True, _nrt=False)
def _random_cut(
    rows: np.ndarray,
    drawn: np.ndarray,
    edges: np.ndarray,
    runs: int,
    tickets: np.ndarray,
    is_category: np.ndarray,
    random: np.ndarray,
) -> tuple[np.uint32, float, float]:
    """A cut between two rows of different classes. So neither a column's units nor its spikes matter."""
    for_one, for_other, for_column, for_threshold = uniforms(random)
    run = int(for_one * runs)
    length = edges[run + 1] - edges[run]
    one = edges[run] + int((for_one * runs - run) * length)
    other = edges[0] + int(for_other * (edges[runs] - edges[0] - length))
    if other >= edges[run]:
        other += length
    for _ in range(LOOKS):
        column = np.uint32(tickets[int(for_column * len(tickets))])
        a, b = rows[drawn[one], column], rows[drawn[other], column]
        if a != b:
            break
        for_column = uniforms(random)[0]
    if np.isnan(a):
        a, b = b, a
    if is_category[column]:
        return column, a, a
    if np.isnan(b):
        return column, -np.inf, np.inf
    threshold = a + for_threshold * (b - a)
    if a < b:
        return column, -np.inf, threshold
    return column, threshold, np.inf


@compiled(forceinline=True, _nrt=False)
def _improvement(
    rows: np.ndarray,
    drawn: np.ndarray,
    edges: np.ndarray,
    runs: int,
    weights: np.ndarray,
    column: np.uint32,
    low: float,
    high: float,
) -> float:
    """The fall in Gini impurity, where each class weighs the same at the root."""
    inside = outside = inside_squares = outside_squares = squares = 0.0
    for run in range(runs):
        count = 0
        for row in range(np.uint64(edges[run]), np.uint64(edges[run + 1])):  # unsigned indices need no check
            value = rows[drawn[row], column]
            count += int((low <= value) & (value <= high))
        within, beyond = count * weights[run], (edges[run + 1] - edges[run] - count) * weights[run]
        inside += within
        outside += beyond
        inside_squares += within**2
        outside_squares += beyond**2
        squares += (within + beyond) ** 2
    if inside == 0 or outside == 0:
        return 0.0
    # A cut that gains nothing is still better than none: the next may gain.
    return inside_squares / inside + outside_squares / outside - squares / (inside + outside) + 1e-12


@compiled(_nrt=False)
def _partition(
    node: Any, rows: np.ndarray, drawn: np.ndarray, labels: np.ndarray, start: int, end: int, spare: np.ndarray
) -> int:
    """Move the rows inside the cut to the front, keeping their order. Writing to both sides saves a branch."""
    inside, outside = start, 0
    for row in range(start, end):
        slot, label = drawn[row], labels[row]
        drawn[inside], labels[inside] = slot, label
        spare[0, outside], spare[1, outside] = slot, label
        value = rows[slot, node.column]
        step = int((node.low <= value) & (value <= node.high))
        inside += step
        outside += 1 - step
    for row in range(outside):
        drawn[inside + row], labels[inside + row] = spare[0, row], spare[1, row]
    return inside


@compiled
def smooth(nodes: np.ndarray, counts: np.ndarray, totals: np.ndarray, size: int) -> None:
    """From the root down, add to each node's counts a few rows in its parent's proportions."""
    classes, mean = len(totals), 0.0
    for label in range(classes):
        totals[label] = counts[0, label]
        mean += totals[label] / classes
    for parent in range(size):
        outside = np.int64(nodes[parent].outside)
        if outside != parent:
            mass = np.float32(0)
            for label in range(classes):
                mass += counts[parent, label] / totals[label]
            share = np.float32(SMOOTHING / (mass * mean))
            for label in range(classes):
                inherited = share * counts[parent, label] + np.float32(1e-9)  # tinier numbers are slow to work with
                counts[outside - 1, label] += inherited
                counts[outside, label] += inherited
