"""D-CBRS, Algorithm 1: CBRS that evicts from the largest cluster of a class. docs/readings.md explains the options."""

from typing import Literal

import numpy as np

from bench.core.options import Count, checked
from bench.memory.buffer import Buffer, Policy, Sample
from bench.memory.policies.clustering import CLUSTERINGS, cluster_means, nearest


class Algorithm1(Policy):
    """The decisions. Subclasses say what the clusters are."""

    def __init__(self, evict: str = "largest") -> None:
        self.evict = checked("memory.evict", evict, Literal["largest", "any_full"])
        self.full: set[int] = set()

    def choose(self, sample: Sample, memory: Buffer) -> int | None:
        largest = memory.largest_classes()
        self.full.update(largest)
        if sample.label not in self.full:
            victims = largest if self.evict == "largest" else [c for c in sorted(self.full) if memory.counts[c]]
            return memory.pick(self._largest_cluster(memory.pick(victims), memory)[1])
        if not memory.counts[sample.label]:  # more classes than slots
            return None
        cluster, slots = self._largest_cluster(sample.label, memory)
        if self.cluster_of(sample, memory) != cluster:
            return memory.pick(slots)
        m_c, n_c = len(slots), self.seen_in(cluster, len(slots), sample, memory)
        return memory.pick(slots) if memory.rng.random() < m_c / n_c else None

    def _largest_cluster(self, label: int, memory: Buffer) -> tuple[int, np.ndarray]:
        slots = memory.slots_of(label)
        clusters = self.clusters_of(slots, label, memory)
        sizes = np.bincount(clusters)
        cluster = memory.pick((sizes == sizes.max()).nonzero()[0])
        return cluster, slots[clusters == cluster]

    def clusters_of(self, slots: np.ndarray, label: int, memory: Buffer) -> np.ndarray:
        raise NotImplementedError

    def cluster_of(self, sample: Sample, memory: Buffer) -> int:
        raise NotImplementedError

    def seen_in(self, cluster: int, stored: int, sample: Sample, memory: Buffer) -> float:
        """n_c: the arrivals of the sample's cluster, this one included."""
        raise NotImplementedError


class OracleDCBRS(Algorithm1):
    """The paper's omniscient case: the clusters are the hidden subclasses."""

    signals = ("subclass",)

    def __init__(self, evict: str = "largest") -> None:
        super().__init__(evict)
        self.seen: dict[tuple[int, int], int] = {}

    def choose(self, sample: Sample, memory: Buffer) -> int | None:
        self._count(sample)
        return super().choose(sample, memory)

    def stored(self, slot: int, sample: Sample, memory: Buffer) -> None:
        if memory.arrivals <= memory.size:
            self._count(sample)

    def _count(self, sample: Sample) -> None:
        key = (sample.label, sample.subclass)
        self.seen[key] = self.seen.get(key, 0) + 1

    def clusters_of(self, slots: np.ndarray, label: int, memory: Buffer) -> np.ndarray:
        return memory.subclasses(slots)

    def cluster_of(self, sample: Sample, memory: Buffer) -> int:
        return sample.subclass

    def seen_in(self, cluster: int, stored: int, sample: Sample, memory: Buffer) -> float:
        return self.seen[sample.label, cluster]


class DCBRS(Algorithm1):
    """The paper's realistic case. A class is clustered again every `refit_every` decisions about it."""

    def __init__(
        self,
        clusters: int = 5,
        clustering: str = "warm_kmeans",
        refit_every: int = 20,
        space: str = "features",
        counts: str = "share",
        evict: str = "largest",
    ) -> None:
        super().__init__(evict)
        self.clusters = checked("memory.clusters", clusters, Count)
        self.clustering = checked("memory.clustering", clustering, Literal["warm_kmeans", "kmeans", "spectral"])
        self.refit_every = checked("memory.refit_every", refit_every, Count)
        self.signals = (checked("memory.space", space, Literal["features", "latent"]),)
        self.counts = checked("memory.counts", counts, Literal["share", "arrivals"])
        self.assignment = np.empty(0, dtype=np.int32)  # slot -> cluster
        self.centres: dict[int, np.ndarray] = {}
        self.arrivals: dict[int, np.ndarray] = {}  # class -> arrivals per cluster
        self.decisions: dict[int, int] = {}

    def clusters_of(self, slots: np.ndarray, label: int, memory: Buffer) -> np.ndarray:
        decisions = self.decisions[label] = self.decisions.get(label, -1) + 1
        if decisions % self.refit_every == 0:
            self._refit(slots, label, memory)
        return self.assignment[slots]

    def cluster_of(self, sample: Sample, memory: Buffer) -> int:
        if sample.label not in self.centres:
            return 0
        return int(nearest(sample.latent if "latent" in self.signals else sample.features, self.centres[sample.label]))

    def seen_in(self, cluster: int, stored: int, sample: Sample, memory: Buffer) -> float:
        if self.counts == "share":
            return memory.seen[sample.label] * stored / memory.counts[sample.label]
        return self.arrivals[sample.label][cluster] + 1

    def choose(self, sample: Sample, memory: Buffer) -> int | None:
        slot = super().choose(sample, memory)
        if self.counts == "arrivals" and sample.label in self.arrivals:
            self.arrivals[sample.label][self.cluster_of(sample, memory)] += 1
        return slot

    def stored(self, slot: int, sample: Sample, memory: Buffer) -> None:
        if not len(self.assignment):
            self.assignment = np.zeros(memory.size, dtype=np.int32)
        self.assignment[slot] = self.cluster_of(sample, memory)

    def _refit(self, slots: np.ndarray, label: int, memory: Buffer) -> None:
        points = memory.latents(slots) if "latent" in self.signals else memory.features(slots)
        k, before = self.clusters, self.assignment[slots]
        after = CLUSTERINGS[self.clustering](points, k, before, memory.rng) if len(slots) > k else np.arange(len(slots))
        self.assignment[slots] = after
        self.centres[label] = cluster_means(points, after, k)
        if self.counts == "arrivals":  # each slot carries its part of its old cluster's arrivals into its new one
            arrivals = self.arrivals.get(label, np.full(k, len(slots)))
            self.arrivals[label] = np.bincount(after, arrivals[before] / np.bincount(before)[before], minlength=k)
