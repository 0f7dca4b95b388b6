"""Cover: keep the rare kinds of a class without being told what they are. docs/cover.md explains the choices."""

import numpy as np

from bench.core import edges
from bench.core.options import Count, checked
from bench.memory.buffer import Buffer, Policy, Sample

NEIGHBOURS = 5
MOST_GRAPH_NODES = 300
SKETCH_SCALE = 510  # histogram entries rarely pass 0.5
SMALLEST_SKETCHED = 560  # pixels; on smaller images a sketch would add over a quarter to the bytes


class Cover(Policy):
    """Each slot stands for a group of similar arrivals. Room is made by merging two groups of the commonest kind."""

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
        new = memory.size
        self._open_group(new, memory)
        slots = np.append(memory.slots_of(sample.label), new)
        positions = self._positions(slots, memory)
        if len(slots) > 1:
            self.kind[new] = self.kind[slots[_distances(positions[-1:], positions[:-1]).argmin()]]
        label = sample.label
        if len(slots) <= max(memory.counts.values()):
            label = memory.pick(memory.largest_classes())
            slots = memory.slots_of(label)
            positions = self._positions(slots, memory)
        if len(slots) == 1:  # more classes than slots
            return None

        if not self.merges_left.get(label):
            self.kind[slots] = _find_kinds(positions, self.kinds)
            self.merges_left[label] = len(slots)
        self.merges_left[label] -= 1
        kinds = self.kind[slots]
        commonest = kinds == np.bincount(kinds).argmax()
        freed = self._merge_closest(slots[commonest], positions[commonest], memory)
        return None if freed == new else freed

    def stored(self, slot: int, sample: Sample, memory: Buffer) -> None:
        if memory.arrivals <= memory.size:
            self._open_group(memory.size, memory)
        for notes in (self.weights, self.kind, self.sketches):
            notes[slot] = notes[memory.size]

    def _open_group(self, slot: int, memory: Buffer) -> None:
        if not len(self.weights):
            shape, rows = memory.input_shape, memory.size + 1
            sketched = len(shape) == 3 and shape[1] * shape[2] >= SMALLEST_SKETCHED
            self.weights, self.kind = np.ones(rows, np.float32), np.zeros(rows, np.int16)
            self.sketches = np.zeros((rows, edges.LENGTH * sketched), np.uint8)
        self.weights[slot], self.kind[slot] = 1, 0
        if self.sketches.size:
            histogram = edges.edge_histogram(memory.features(slot).reshape(memory.input_shape))
            self.sketches[slot] = np.minimum(histogram * SKETCH_SCALE + 0.5, 255)

    def _positions(self, slots: np.ndarray, memory: Buffer) -> np.ndarray:
        return self.sketches.take(slots, axis=0).astype(np.float32) if self.sketches.size else memory.features(slots)

    def _merge_closest(self, slots: np.ndarray, positions: np.ndarray, memory: Buffer) -> int:
        """Merge the pair of least Ward cost, among the last slot and a few at random, and free the lighter's slot."""
        tried = (memory.rng.random(self.candidates) * len(slots)).astype(int)
        tried[0] = len(slots) - 1
        lightness = 1 / self.weights[slots]
        costs = _distances(positions[tried], positions) / (lightness[tried, None] + lightness)
        costs[np.arange(len(tried)), tried] = np.inf
        row, column = divmod(int(costs.argmin()), len(slots))
        lighter, heavier = sorted([int(slots[tried[row]]), int(slots[column])], key=self.weights.__getitem__)
        self.weights[heavier] += self.weights[lighter]
        return lighter


def _distances(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Squared."""
    return np.vecdot(some, some)[:, None] + np.vecdot(others, others) - 2 * (some @ others.T)


def _find_kinds(positions: np.ndarray, kinds: int) -> np.ndarray:
    """Spectral clustering of the nearest-neighbour graph. scikit-learn's would take longer than the training."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.linalg import eigh

    nodes = positions[:: -(-len(positions) // MOST_GRAPH_NODES)]
    if len(nodes) <= max(NEIGHBOURS + 1, kinds):
        return np.zeros(len(positions))
    distances = _distances(nodes, nodes)
    np.fill_diagonal(distances, np.inf)
    graph = np.zeros_like(distances)
    np.put_along_axis(graph, distances.argpartition(NEIGHBOURS)[:, :NEIGHBOURS], 1, axis=1)
    graph = graph + graph.T + 0.01 * NEIGHBOURS / len(nodes)  # a faint link between all keeps it connected
    scale = graph.sum(axis=1) ** -0.5
    embedding = eigh(scale[:, None] * graph * scale, subset_by_index=[len(nodes) - kinds, len(nodes) - 1])[1]
    embedding /= np.linalg.norm(embedding, axis=1, keepdims=True)
    found = fcluster(linkage(embedding, "ward"), kinds, "maxclust")
    return found if len(nodes) == len(positions) else found[_distances(positions, nodes).argmin(axis=1)]
