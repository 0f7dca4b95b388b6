"""A few trees for each horizon. They are regrown in turn, and their leaves count every arrival in between."""

import math
from typing import NamedTuple

import numpy as np

from bench.core.compiled import compiled
from bench.online.grove.columns import Columns
from bench.online.grove.expert import Expert, RawAndScaled
from bench.online.grove.growing import NODE, draw, grow, smooth
from bench.online.grove.memory import FOREVER, Memory


class Growth(NamedTuple):
    least_offered: int  # a class's latest rows, however old
    drawn: int  # rows a tree, in equal numbers from the classes that offer enough
    tries: int  # cuts at a node, times the root of the number of columns
    renewals: float  # of each tree, while the horizon passes


GROWTH = {
    300: Growth(least_offered=8, drawn=192, tries=3, renewals=1),
    2_000: Growth(least_offered=16, drawn=1_024, tries=6, renewals=0.5),  # in files of version 0.3.0
    FOREVER: Growth(least_offered=16, drawn=4_000, tries=8, renewals=1),
}
HORIZONS = (300, FOREVER)
TREES = 16  # a horizon
NODES = 1_024
LEAST_DRAWN = 32  # of a class that offers so many
JUDGING_HORIZON = 2_000  # trees that reach this far say which columns are useful
GAIN_KEPT = 0.98  # with each such tree
FLOOR = 0.02  # the probability that is shared among all classes before the logarithm


class Trees(Expert):
    """One vote a horizon: the logarithm of its trees' mean probability."""

    def __init__(self, seed: int, horizons: tuple[int, ...] = HORIZONS) -> None:
        self.horizons = horizons
        self.prior = [0.5 if horizon == FOREVER else 0.25 for horizon in horizons]
        self.random = np.array([seed], np.uint64)
        self.oldest = [0 for _ in horizons]
        self.owed = [0.0 for _ in horizons]  # the trees that are due, in fractions

    def start(self, memory: Memory, columns: Columns) -> None:
        self.rescale(memory, columns)
        self.nodes = np.zeros((len(self.horizons), TREES, NODES), NODE)
        self.counts = np.zeros((len(self.horizons), TREES, NODES, memory.classes), np.float32)
        self.totals = np.zeros((len(self.horizons), TREES, memory.classes), np.float32)
        for which in range(len(self.horizons)):
            self._regrow(which, TREES, memory, columns)

    def rescale(self, memory: Memory, columns: Columns) -> None:
        """Trees read raw rows, and so stay as they are. Half of the tickets for a cut go to the useful columns."""
        usefulness = columns.usefulness()
        self.tickets = np.repeat(np.arange(len(usefulness)), 1 + np.round(usefulness / usefulness.mean()).astype(int))

    def learn(self, batch: RawAndScaled, labels: np.ndarray, memory: Memory, columns: Columns) -> None:
        _count(_leaves(self.nodes, batch.raw), self.counts, self.totals, labels)
        for which, horizon in enumerate(self.horizons):
            growth = GROWTH[horizon]
            self.owed[which] += TREES * growth.renewals * len(labels) / memory.span(horizon, growth.least_offered)
            if self.owed[which] >= 1:
                trees, self.owed[which] = divmod(self.owed[which], 1)
                self._regrow(which, min(int(trees), TREES), memory, columns)

    def vote(self, batch: RawAndScaled, votes: np.ndarray) -> None:
        _vote(_leaves(self.nodes, batch.raw), self.counts, self.totals, votes)

    def _regrow(self, which: int, trees: int, memory: Memory, columns: Columns) -> None:
        horizon = self.horizons[which]
        growth = GROWTH[horizon]
        offered = memory.reach(horizon, growth.least_offered)
        per_class = max(growth.drawn // memory.classes, LEAST_DRAWN)
        tries = round(growth.tries * math.sqrt(len(columns.is_category)))
        for _ in range(trees):
            tree = which, self.oldest[which]
            self.oldest[which] = (self.oldest[which] + 1) % TREES
            nodes, counts = self.nodes[tree], self.counts[tree]
            drawn, labels = draw(memory.slots, offered, per_class, self.random)
            size, gain = grow(
                nodes, counts, memory.rows, drawn, labels, self.tickets, columns.is_category, tries, self.random
            )
            smooth(nodes, counts, self.totals[tree], size)
            if horizon >= JUDGING_HORIZON:
                columns.gain = GAIN_KEPT * columns.gain + gain


@compiled
def _leaves(nodes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The leaf of each tree for each row. All rows step down together, so that the processor overlaps them."""
    horizons, trees, _ = nodes.shape
    leaves = np.zeros((horizons, trees, len(rows)), np.uint32)
    for which in range(horizons):
        for tree in range(trees):
            moving = True
            while moving:
                moving = False
                for i in range(len(rows)):
                    at = leaves[which, tree, i]
                    node = nodes[which, tree, at]
                    value = rows[i, node.column]
                    leaves[which, tree, i] = node.outside - int((node.low <= value) & (value <= node.high))
                    moving |= node.outside != at
    return leaves


@compiled
def _count(leaves: np.ndarray, counts: np.ndarray, totals: np.ndarray, labels: np.ndarray) -> None:
    for which in range(leaves.shape[0]):
        for tree in range(leaves.shape[1]):
            for i, label in enumerate(labels):
                counts[which, tree, leaves[which, tree, i], label] += 1
                totals[which, tree, label] += 1


@compiled(fastmath=True)
def _vote(leaves: np.ndarray, counts: np.ndarray, totals: np.ndarray, votes: np.ndarray) -> None:
    """A leaf's probabilities are the shares of each class's rows that it holds, scaled to a sum of 1."""
    horizons, trees, rows = leaves.shape
    classes = totals.shape[2]
    for which in range(horizons):
        for tree in range(trees):
            for i in range(rows):
                leaf, total = leaves[which, tree, i], np.float32(0)
                for label in range(classes):
                    total += counts[which, tree, leaf, label] / totals[which, tree, label]
                for label in range(classes):
                    votes[which, i, label] += counts[which, tree, leaf, label] / (totals[which, tree, label] * total)
        for i in range(rows):
            for label in range(classes):
                votes[which, i, label] = np.log(np.float32(votes[which, i, label] / trees + FLOOR / classes))
