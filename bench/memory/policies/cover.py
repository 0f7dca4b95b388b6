"""Cover: keep the rare kinds of a class without being told what they are. docs/cover.md explains the choices."""

from typing import Self

import numpy as np

from bench.core import edges
from bench.core.options import Count, checked
from bench.memory.books import with_room
from bench.memory.buffer import Buffer, Policy, Sample

NEIGHBOURS = 5
MOST_GRAPH_NODES = 300
SKETCH_SCALE = 510  # histogram entries rarely pass 0.5
SMALLEST_SKETCHED = 560  # pixels; on smaller images a sketch would add over a quarter to the bytes


class Cover(Policy):
    """Each slot stands for a group of similar arrivals. Room is made by merging two groups of the commonest kind.

    >>> rare, common = torch.full((5, 2), 9.0), torch.linspace(0, 1, 400).view(200, 2)  # two kinds of one class
    >>> memory = bench.ReplayMemory(bench.Cover(kinds=2), size=10)
    >>> memory.add(torch.cat([rare, common]), [0] * 205)
    >>> int((memory.sample(10)[0][:, 0] == 9).sum())
    5
    """

    signals = ("features",)

    def __init__(self, kinds: int = 5, candidates: int = 8) -> None:
        self.kinds = checked("memory.kinds", kinds, Count)
        self.candidates = checked("memory.candidates", candidates, Count)
        # One row per slot, and a last one for the arriving sample.
        self.weights = np.empty(0, dtype=np.float32)
        self.kind = np.empty(0, dtype=np.int16)
        self.sketches = np.empty((0, 0), dtype=np.uint8)  # edge histograms; no columns unless these are images
        self.merges_left: dict[int, int] = {}  # until a class's kinds are found again

    def choose(self, sample: Sample, memory: Buffer) -> int | None:
        new, label = memory.size, sample.label
        self._open_group(new, memory)
        slots = np.concatenate([memory.slots_of(label), [new]])
        positions, norms = self._positions(slots, memory)
        if len(slots) > 1:
            neighbour = _distances(positions[-1], norms[-1], positions[:-1], norms[:-1]).argmin()
            self.kind[new] = self.kind[slots[neighbour]]
        if len(slots) <= memory.most:
            label = memory.pick_largest()
            slots = memory.slots_of(label)
            positions, norms = self._positions(slots, memory)
        if len(slots) == 1:  # more classes than slots
            return None
        freed = self._free_one(label, slots, positions, norms, memory)
        return None if freed == new else freed

    def stored(self, slot: int, sample: Sample, memory: Buffer) -> None:
        if sample.found_room:
            self._make_room(slot, memory)
            self._open_group(slot, memory)
        else:
            for notes in (self.weights, self.kind, self.sketches):
                notes[slot] = notes[memory.size]

    def inherit(self, earlier: Self, origins: np.ndarray, memory: Buffer) -> None:
        self.weights[: len(origins)] += earlier.weights[origins] - 1

    def _free_one(self, label: int, slots: np.ndarray, positions: np.ndarray, norms: np.ndarray, memory: Buffer) -> int:
        if not self.merges_left.get(label):
            self.kind[slots] = _find_kinds(positions, norms, self.kinds)
            self.merges_left[label] = len(slots)
        self.merges_left[label] -= 1
        kinds = self.kind[slots].astype(np.intp)
        commonest = (kinds == np.bincount(kinds).argmax()).nonzero()[0]
        return self._merge_closest(slots[commonest], positions.take(commonest, 0), norms[commonest], memory)

    def _make_room(self, slot: int, memory: Buffer) -> None:
        if not len(self.weights):
            shape = memory.input_shape
            sketched = len(shape) == 3 and shape[1] * shape[2] >= SMALLEST_SKETCHED
            self.sketches = np.zeros((0, edges.LENGTH * sketched), np.uint8)
        self.weights, self.kind, self.sketches = (
            with_room(notes, slot + 2, memory.size + 1) for notes in (self.weights, self.kind, self.sketches)
        )

    def _open_group(self, slot: int, memory: Buffer) -> None:
        self.weights[slot], self.kind[slot] = 1, 0
        if self.sketches.size:
            self.sketches[slot] = memory.derived(_sketches)

    def _positions(self, slots: np.ndarray, memory: Buffer) -> tuple[np.ndarray, np.ndarray]:
        """The samples' positions in feature space, with their squared norms."""
        positions = self.sketches.take(slots, 0).astype(np.float32) if self.sketches.size else memory.features(slots)
        return positions, np.vecdot(positions, positions)

    def _merge_closest(self, slots: np.ndarray, positions: np.ndarray, norms: np.ndarray, memory: Buffer) -> int:
        """Merge the pair of least Ward cost, among the last slot and a few at random, and free the lighter's slot."""
        tried = (memory.rng.random(self.candidates) * len(slots)).astype(int)
        tried[0] = len(slots) - 1
        lightness, column = np.reciprocal(self.weights[slots]), tried[:, None]
        costs = _distances(positions.take(tried, 0), norms[column], positions, norms)
        costs /= lightness[column] + lightness
        costs[np.arange(len(tried)), tried] = np.inf
        row, partner = divmod(int(costs.argmin()), len(slots))
        lighter, heavier = slots.item(tried[row]), slots.item(partner)
        if self.weights[heavier] < self.weights[lighter]:
            lighter, heavier = heavier, lighter
        self.weights[heavier] += self.weights[lighter]
        return lighter


def _sketches(images: np.ndarray) -> np.ndarray:
    return np.minimum(edges.edge_histograms(images) * SKETCH_SCALE + 0.5, 255).astype(np.uint8)


def _distances(some: np.ndarray, their_norms: np.ndarray, others: np.ndarray, norms: np.ndarray) -> np.ndarray:
    """The squared distances between points, from their squared norms. Those of `some` come as a column."""
    products = some @ others.T
    return their_norms + norms - (products + products)


def _find_kinds(positions: np.ndarray, norms: np.ndarray, kinds: int) -> np.ndarray:
    """Spectral clustering of the nearest-neighbour graph. scikit-learn's would take longer than the training."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.linalg import eigh

    step = -(-len(positions) // MOST_GRAPH_NODES)
    nodes, node_norms = positions[::step], norms[::step]
    if len(nodes) <= max(NEIGHBOURS + 1, kinds):
        return np.zeros(len(positions))
    distances = _distances(nodes, node_norms[:, None], nodes, node_norms)
    np.fill_diagonal(distances, np.inf)
    graph = np.zeros_like(distances)
    np.put_along_axis(graph, distances.argpartition(NEIGHBOURS)[:, :NEIGHBOURS], 1, axis=1)
    graph = graph + graph.T + 0.01 * NEIGHBOURS / len(nodes)  # a faint link between all keeps it connected
    scale = graph.sum(axis=1) ** -0.5
    embedding = eigh(scale[:, None] * graph * scale, subset_by_index=[len(nodes) - kinds, len(nodes) - 1])[1]
    embedding /= np.linalg.norm(embedding, axis=1, keepdims=True)
    found = fcluster(linkage(embedding, "ward"), kinds, "maxclust")
    return found if step == 1 else found[_distances(positions, norms[:, None], nodes, node_norms).argmin(axis=1)]
