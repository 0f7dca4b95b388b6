"""The buffer keeps the books and does the writing. A policy only chooses a slot."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from bench.core.errors import InputError

SIGNALS = frozenset({"features", "subclass", "latent", "gradient", "interference"})
LIVE_SIGNALS = SIGNALS - {"features", "subclass"}
Slots = np.ndarray | int


class Storage(Protocol):
    """Holds the samples. The one that is arriving waits in an extra slot, numbered `size`."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def keep(self, slot: int) -> None:
        """Copy the arriving sample into the slot."""

    def read(self, signal: str, slots: Slots) -> Any: ...


class Policy:
    """Decides what a full memory keeps. While there is room, every sample is stored."""

    signals: Sequence[str] = ()  # what it reads besides labels: features, subclass, latent or gradient

    def choose(self, sample: "Sample", memory: "Buffer") -> int | None:
        """The slot that the sample overwrites, or None to drop it."""
        raise NotImplementedError

    def stored(self, slot: int, sample: "Sample", memory: "Buffer") -> None:
        """Called after every write, for a policy that keeps notes per slot."""


@dataclass(frozen=True)
class Sample:
    """The sample that is arriving."""

    label: int
    _memory: "Buffer"

    @property
    def features(self) -> np.ndarray:
        return self._memory.features(self._memory.size)

    @property
    def subclass(self) -> int:
        return int(self._memory.subclasses(self._memory.size))

    @property
    def latent(self) -> np.ndarray:
        return self._memory.latents(self._memory.size)


class Buffer:
    """What a policy sees of the memory: labels, counts, a generator, and the signals that it declared."""

    def __init__(
        self, size: int, policy: Policy, storage: Storage, rng: np.random.Generator, signals: Sequence[str] = ()
    ) -> None:
        self._signals = {*policy.signals, *signals}
        if unknown := self._signals - SIGNALS:
            raise InputError(f"Unknown signal {min(unknown)!r}. `signals` is a list of: {', '.join(sorted(SIGNALS))}.")
        self.size, self.rng = size, rng
        self.arrivals = 0  # like `seen`, this includes the arriving sample
        self.seen: Counter[int] = Counter()
        self.counts: Counter[int] = Counter()  # stored samples per class
        self._labels = np.zeros(size, dtype=np.int64)
        self._policy, self._storage, self._stored = policy, storage, 0

    def __len__(self) -> int:
        return self._stored

    @property
    def input_shape(self) -> tuple[int, ...]:
        """Features are flat; this is the shape that they came in."""
        return self._storage.shape

    @property
    def labels(self) -> np.ndarray:
        labels = self._labels[: self._stored]
        labels.flags.writeable = False
        return labels

    def slots_of(self, label: int) -> np.ndarray:
        return (self._labels[: self._stored] == label).nonzero()[0]

    def largest_classes(self) -> list[int]:
        most = max(self.counts.values())
        return [label for label, count in self.counts.items() if count == most]

    def pick(self, choices: Sequence[int] | np.ndarray) -> int:
        """One of the choices, uniformly."""
        return int(choices[int(self.rng.random() * len(choices))])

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
        """Those of the stream batch for which a retrieval is drawing."""
        return self._storage.read("incoming", 0)

    def _read(self, signal: str, slots: Slots) -> Any:
        if signal not in self._signals:
            raise InputError(f"The signal {signal!r} was read but not declared. Add it to the class's `signals`.")
        return self._storage.read(signal, slots)

    def offer(self, label: int) -> int | None:
        """Show the policy the sample that waits in the storage's extra slot, and store it where it says."""
        self.arrivals += 1
        self.seen[label] += 1
        sample = Sample(label, self)
        slot: int | None
        if self._stored < self.size:
            slot = self._stored
            self._stored += 1
        else:
            slot = self._policy.choose(sample, self)
            if slot is None:
                return None
            if isinstance(slot, bool) or not isinstance(slot, int | np.integer) or not 0 <= slot < self.size:
                name = type(self._policy).__name__
                raise InputError(f"{name}.choose returned {slot!r}. Return a slot from 0 to {self.size - 1}, or None.")
            self.counts[int(self._labels[slot])] -= 1
        self._labels[slot] = label
        self.counts[label] += 1
        self._storage.keep(slot)
        self._policy.stored(slot, sample, self)
        return slot

    def state(self) -> dict[str, Any]:
        books = {"labels": self.labels.copy(), "seen": dict(self.seen), "counts": dict(self.counts)}
        return {**books, "rng": self.rng.bit_generator.state}

    def restore(self, state: dict[str, Any]) -> None:
        self._stored = len(state["labels"])
        self._labels[: self._stored] = state["labels"]
        self.seen, self.counts = Counter(state["seen"]), Counter(state["counts"])
        self.arrivals = self.seen.total()
        self.rng.bit_generator.state = state["rng"]


def state_bytes(value: Any) -> int:
    """The payload of a policy's state: arrays by their bytes, and 8 bytes for any other number."""
    if hasattr(value, "nbytes"):
        return int(value.nbytes)
    if isinstance(value, dict):
        return sum(map(state_bytes, [*value, *value.values()]))
    if isinstance(value, list | tuple | set | frozenset):
        return sum(map(state_bytes, value))
    if hasattr(value, "__dict__"):
        return state_bytes(vars(value))
    return 8 if isinstance(value, int | float) else 0
