"""The buffer keeps the books and does the writing. A policy only chooses a slot."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from bench.core.errors import InputError
from bench.memory.books import Books

SIGNALS = frozenset({"features", "subclass", "latent", "gradient", "interference"})
LIVE_SIGNALS = SIGNALS - {"features", "subclass"}
CHUNK = 64  # samples of a batch whose features are read at once
Slots = np.ndarray | int
Derivation = Callable[[np.ndarray], np.ndarray]  # from (samples, *input_shape) to a row for each, by itself


class Storage(Protocol):
    """Holds the samples. The one that is arriving waits in an extra slot, numbered `size`."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def keep(self, slot: int) -> None:
        """Copy the arriving sample into the slot."""

    def read(self, signal: str, slots: Slots) -> Any: ...


class Policy:
    """Decides what a full memory keeps. While there is room, every sample is stored.

    >>> class KeepTheFirst(bench.Policy):
    ...     def choose(self, sample, memory):
    ...         return None
    >>> memory = bench.ReplayMemory(KeepTheFirst(), size=1)
    >>> memory.add(["early", "late"], [0, 0])
    >>> memory[0][0]
    'early'
    """

    signals: Sequence[str] = ()  # what it reads besides labels: features, subclass, latent or gradient

    def choose(self, sample: "Sample", memory: "Buffer") -> int | None:
        """The slot that the sample overwrites, or None to drop it."""
        raise NotImplementedError

    def stored(self, slot: int, sample: "Sample", memory: "Buffer") -> None:
        """Called after every write, for a policy that keeps notes per slot."""

    def handover_order(self, stored: int) -> Sequence[int]:
        """The order in which the stored samples are offered to a new policy, in a memory of another size."""
        return range(stored)

    def inherit(self, earlier: Any, origins: np.ndarray, memory: "Buffer") -> None:
        """After a resize, copy the earlier policy's remaining notes. Slot i was its slot `origins[i]`."""


@dataclass(slots=True, eq=False)
class Sample:
    """The sample that is arriving.

    >>> class OneSlotAClass(bench.Policy):
    ...     def choose(self, sample, memory):
    ...         return sample.label % memory.size
    >>> bench.check_policy(OneSlotAClass)
    """

    label: int
    found_room: bool  # it takes an empty slot, so `choose` is not asked
    _memory: "Buffer"
    displaced: int | None = None  # once it is stored: the label that its slot had

    @property
    def features(self) -> np.ndarray:
        return self._memory.derived(_flat).copy()

    @property
    def subclass(self) -> int:
        return int(self._memory.subclasses(self._memory.size))

    @property
    def latent(self) -> np.ndarray:
        return self._memory.latents(self._memory.size)


def _flat(inputs: np.ndarray) -> np.ndarray:
    return inputs.reshape(len(inputs), -1)


class Buffer:
    """What a policy sees of the memory: labels, counts, a generator, and the signals that it declared.

    >>> class EvictFromTheLargest(bench.Policy):
    ...     def choose(self, sample, memory):
    ...         return memory.pick(memory.slots_of(memory.largest_classes()[0]))
    >>> bench.check_policy(EvictFromTheLargest)
    """

    def __init__(
        self, size: int, policy: Policy, storage: Storage, rng: np.random.Generator, signals: Sequence[str] = ()
    ) -> None:
        self._signals = {*policy.signals, *signals}
        if unknown := self._signals - SIGNALS:
            raise InputError(f"Unknown signal {min(unknown)!r}. `signals` is a list of: {', '.join(sorted(SIGNALS))}.")
        self.size, self.rng = size, rng
        self.arrivals = 0  # like `seen`, this includes the arriving sample
        self.seen: Counter[int] = Counter()
        # By a policy's id, what it could work out again at any time. It is neither saved nor counted, so keep it small.
        self.scratch: defaultdict[int, dict[Any, Any]] = defaultdict(dict)
        self._policy, self._storage, self._books = policy, storage, Books(size)
        self.counts = self._books.counts  # stored samples per class
        self._chunk: Callable[[], np.ndarray] | None = None  # reads the features around the arriving sample
        self._derived: dict[Derivation, np.ndarray] = {}
        self._row = 0  # of the arriving sample, in its chunk

    def __len__(self) -> int:
        return self._books.stored

    @property
    def input_shape(self) -> tuple[int, ...]:
        """The shape of a sample before it was flattened into features."""
        return self._storage.shape

    @property
    def labels(self) -> np.ndarray:
        labels = self._books.labels[: len(self)]
        labels.flags.writeable = False
        return labels

    @property
    def most(self) -> int:
        """The count of the largest classes."""
        return self._books.most

    def slots_of(self, label: int) -> np.ndarray:
        return self._books.slot_array(int(label)).copy()

    def largest_classes(self) -> list[int]:
        return self._books.largest()

    def mark_largest(self, marked: set[int]) -> None:
        """`marked.update(largest_classes())` for a set that only grows, at the cost of what has changed."""
        self._books.mark_largest(marked)

    def class_counts(self) -> np.ndarray:
        """For each slot, the count of its class."""
        ranks = self._books.ranks[: len(self)]
        return np.bincount(ranks)[ranks]

    def pick(self, choices: Sequence[int] | np.ndarray) -> int:
        """One of the choices, uniformly."""
        return int(choices[int(self.rng.random() * len(choices))])

    def pick_largest(self) -> int:
        """`pick(largest_classes())`, without the list."""
        return self._books.classes[self.pick(self._books.largest_ranks())]

    def pick_slot(self, label: int) -> int:
        """`pick(slots_of(label))`, without the array."""
        return self.pick(self._books.slots[label])

    def derived(self, derive: Derivation) -> np.ndarray:
        """The arriving sample's row of a function without state, which is called once for a whole chunk."""
        if self._chunk is None:
            return derive(self.features(self.size).reshape(1, *self.input_shape or [-1]))[0]
        if derive not in self._derived:
            self._require("features")
            self._derived[derive] = derive(self._chunk().reshape(-1, *self.input_shape or [1]))
        return self._derived[derive][self._row]

    def features(self, slots: Slots) -> np.ndarray:
        return self._read("features", slots)

    def subclasses(self, slots: Slots) -> np.ndarray:
        return self._read("subclass", slots)

    def latents(self, slots: Slots) -> np.ndarray:
        return self._read("latent", slots)

    def gradient_cosines(self, slots: np.ndarray) -> np.ndarray:
        """The cosine between the arriving sample's loss gradient and that of each slot."""
        return self._read("gradient", slots)

    def interference(self, slots: np.ndarray) -> np.ndarray:
        """How much each slot's loss would rise after a step on the current stream batch alone."""
        return self._read("interference", slots)

    def incoming_labels(self) -> np.ndarray:
        """The labels of the stream batch for which a retrieval is drawing."""
        return self._storage.read("incoming", 0)

    def _read(self, signal: str, slots: Slots) -> Any:
        self._require(signal)
        return self._storage.read(signal, slots)

    def _require(self, signal: str) -> None:
        if signal not in self._signals:
            raise InputError(f"The signal {signal!r} was read but not declared. Add it to the class's `signals`.")

    def offer(self, label: int) -> int | None:
        """Show the policy the sample that waits in the storage's extra slot, and store it where it says."""
        self.arrivals += 1
        self.seen[label] += 1
        sample = Sample(label, self._books.stored < self.size, self)
        slot = self._books.stored if sample.found_room else self._policy.choose(sample, self)
        if slot is None:
            return None
        if isinstance(slot, bool) or not isinstance(slot, (int, np.integer)) or not 0 <= slot < self.size:
            name = type(self._policy).__name__
            raise InputError(f"{name}.choose returned {slot!r}. Return a slot from 0 to {self.size - 1}, or None.")
        sample.displaced = self._books.write(int(slot), label)
        self._storage.keep(slot)
        self._policy.stored(slot, sample, self)
        return slot

    def offer_all(
        self, labels: Sequence[int], arrive: Callable[[int], None], features: Callable[[slice], np.ndarray]
    ) -> list[int | None]:
        """Offer a batch, with the decisions of `offer` on each sample in turn.

        `arrive(row)` puts that sample in the storage's extra slot. `features(rows)` gives those samples' flat
        features, and is called only if the policy reads them.
        """
        slots = []
        try:
            for start in range(0, len(labels), CHUNK):
                rows = slice(start, start + CHUNK)
                self._chunk, self._derived = partial(features, rows), {}
                for row, label in enumerate(labels[rows]):
                    self._row = row
                    arrive(start + row)
                    slots.append(self.offer(label))
        finally:
            self._chunk, self._derived = None, {}
        return slots

    def state(self) -> dict[str, Any]:
        books = {"labels": self.labels.copy(), "seen": dict(self.seen), "counts": dict(self.counts)}
        return {**books, "rng": self.rng.bit_generator.state}

    def restore(self, state: dict[str, Any]) -> None:
        self._books = Books(self.size, state["counts"])
        for slot, label in enumerate(state["labels"].tolist()):
            self._books.write(slot, label)
        self.seen, self.counts = Counter(state["seen"]), self._books.counts
        self.arrivals = self.seen.total()
        self.rng.bit_generator.state = state["rng"]
        self.scratch.clear()
