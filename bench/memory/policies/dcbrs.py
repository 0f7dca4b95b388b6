"""D-CBRS, Algorithm 1: CBRS that evicts from the largest cluster of a class. docs/readings.md has the options."""

from bisect import insort
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from bench.core.options import Count, checked
from bench.memory.books import with_room
from bench.memory.buffer import Buffer, Policy, Sample
from bench.memory.policies.clustering import CLUSTERINGS, cluster_means, nearest, squared_norms


class Algorithm1(Policy):
    """The decisions of the paper's Algorithm 1. Subclasses say what the clusters are."""

    def __init__(self, evict: str = "largest") -> None:
        self.evict = checked("memory.evict", evict, Literal["largest", "any_full"])
        self.full: set[int] = set()

    def choose(self, sample: Sample, memory: Buffer) -> int | None:
        memory.mark_largest(self.full)
        if sample.label not in self.full:
            return memory.pick(self.largest_cluster(self._victim(memory), memory)[1])
        if not memory.counts[sample.label]:  # more classes than slots
            return None
        cluster, slots = self.largest_cluster(sample.label, memory)
        if self.cluster_of(sample, memory) != cluster:
            return memory.pick(slots)
        m_c, n_c = len(slots), self.seen_in(cluster, len(slots), sample, memory)
        return memory.pick(slots) if memory.rng.random() < m_c / n_c else None

    def _victim(self, memory: Buffer) -> int:
        if self.evict == "largest":
            return memory.pick_largest()
        return memory.pick([label for label in sorted(self.full) if memory.counts[label]])

    def largest_cluster(self, label: int, memory: Buffer) -> tuple[int, list[int] | np.ndarray]:
        """One of the class's largest clusters, uniformly, and its slots in ascending order."""
        raise NotImplementedError

    def cluster_of(self, sample: Sample, memory: Buffer) -> int:
        raise NotImplementedError

    def seen_in(self, cluster: int, stored: int, sample: Sample, memory: Buffer) -> float:
        """n_c: the arrivals of the sample's cluster, this one included."""
        raise NotImplementedError


class OracleDCBRS(Algorithm1):
    """The paper's omniscient case: the clusters are the hidden subclasses.

    $ python -m bench.run dataset=digits memory=dcbrs_oracle memory.size=20
    """

    signals = ("subclass",)

    def __init__(self, evict: str = "largest") -> None:
        super().__init__(evict)
        self.seen: dict[tuple[int, int], int] = {}

    def choose(self, sample: Sample, memory: Buffer) -> int | None:
        self._count(sample)
        return super().choose(sample, memory)

    def stored(self, slot: int, sample: Sample, memory: Buffer) -> None:
        if sample.found_room:
            self._count(sample)

    def inherit(self, earlier: Self, origins: np.ndarray, memory: Buffer) -> None:
        self.seen = earlier.seen

    def _count(self, sample: Sample) -> None:
        key = (sample.label, sample.subclass)
        self.seen[key] = self.seen.get(key, 0) + 1

    def largest_cluster(self, label: int, memory: Buffer) -> tuple[int, np.ndarray]:
        slots = memory.slots_of(label)
        subclasses = memory.subclasses(slots)
        sizes = np.bincount(subclasses)
        cluster = memory.pick((sizes == sizes.max()).nonzero()[0])
        return cluster, slots[subclasses == cluster]

    def cluster_of(self, sample: Sample, memory: Buffer) -> int:
        return sample.subclass

    def seen_in(self, cluster: int, stored: int, sample: Sample, memory: Buffer) -> float:
        return self.seen[sample.label, cluster]


@dataclass(slots=True)
class _Clusters:
    """What follows from a class's assignment and centres, kept in the memory's scratch between refits."""

    slots: list[list[int]]  # per cluster
    norms: np.ndarray  # of the centres, squared
    arrival: int = 0  # the last one that was placed; its cluster is asked for up to three times
    cluster: int = 0


class DCBRS(Algorithm1):
    """The paper's realistic case. A class is clustered again every `refit_every` decisions about it.

    >>> rare, common = torch.full((5, 2), 9.0), torch.linspace(0, 1, 400).view(200, 2)  # two kinds of one class
    >>> memory = bench.ReplayMemory(bench.DCBRS(clusters=2), size=10)
    >>> memory.add(torch.cat([rare, common]), [0] * 205)
    >>> int((memory.sample(10)[0][:, 0] == 9).sum())
    4
    """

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

    def largest_cluster(self, label: int, memory: Buffer) -> tuple[int, list[int]]:
        decisions = self.decisions[label] = self.decisions.get(label, -1) + 1
        if decisions % self.refit_every == 0:
            self._refit(memory.slots_of(label), label, memory)
        slots = self._clusters(label, memory).slots
        most = max(map(len, slots))
        cluster = memory.pick([cluster for cluster, its_slots in enumerate(slots) if len(its_slots) == most])
        return cluster, slots[cluster]

    def cluster_of(self, sample: Sample, memory: Buffer) -> int:
        if sample.label not in self.centres:
            return 0
        known = self._clusters(sample.label, memory)
        if known.arrival != memory.arrivals:
            point = sample.latent if "latent" in self.signals else sample.features
            known.arrival, known.cluster = memory.arrivals, int(nearest(point, self.centres[sample.label], known.norms))
        return known.cluster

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
        if sample.found_room:
            self.assignment = with_room(self.assignment, slot + 1, memory.size)
        known = memory.scratch[id(self)]
        listed = sample.label in known
        if sample.displaced in known:
            known[sample.displaced].slots[self.assignment[slot]].remove(slot)
        cluster = self.assignment[slot] = self.cluster_of(sample, memory)
        if listed:
            insort(known[sample.label].slots[cluster], slot)
        else:  # if cluster_of has just listed the class, it saw the slot's old cluster
            known.pop(sample.label, None)

    def inherit(self, earlier: Self, origins: np.ndarray, memory: Buffer) -> None:
        if self.counts == "arrivals":  # each class starts as one cluster, with all its arrivals
            self.assignment[:], self.centres, self.decisions = 0, {}, {}
            self.arrivals = {label: seen * np.eye(self.clusters)[0] for label, seen in memory.seen.items()}
            memory.scratch.pop(id(self), None)

    def _clusters(self, label: int, memory: Buffer) -> _Clusters:
        known = memory.scratch[id(self)]
        if label not in known:
            known[label] = _Clusters([[] for _ in range(self.clusters)], squared_norms(self.centres[label]))
            slots = memory.slots_of(label)
            for slot, cluster in zip(slots.tolist(), self.assignment[slots].tolist(), strict=True):
                known[label].slots[cluster].append(slot)
        return known[label]

    def _refit(self, slots: np.ndarray, label: int, memory: Buffer) -> None:
        points = memory.latents(slots) if "latent" in self.signals else memory.features(slots)
        k, before = self.clusters, self.assignment[slots]
        after = CLUSTERINGS[self.clustering](points, k, before, memory.rng) if len(slots) > k else np.arange(len(slots))
        self.assignment[slots] = after
        self.centres[label] = cluster_means(points, after, k)
        memory.scratch[id(self)].pop(label, None)
        if self.counts == "arrivals":  # each slot carries its part of its old cluster's arrivals into its new one
            arrivals = self.arrivals.get(label, np.full(k, len(slots)))
            self.arrivals[label] = np.bincount(after, arrivals[before] / np.bincount(before)[before], minlength=k)
