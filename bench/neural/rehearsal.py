import math
from typing import Any

import numpy as np
from torch import Tensor

from bench.core.errors import InputError
from bench.core.options import Config, Count, build, checked
from bench.core.seeds import generator
from bench.core.sizes import footprint
from bench.memory.buffer import LIVE_SIGNALS, Buffer, Policy, Slots
from bench.memory.policies.none import NoMemory
from bench.memory.retrieval import Uniform
from bench.neural.live import LiveModel
from bench.neural.samples import Samples

LABEL_BYTES = 8
FIRST_SLOTS = 16


class Rehearsal:
    """A learner's memory. It stores sample ids, so a policy can reach none but those stored and the arriving one."""

    model: LiveModel  # set by a learner that has a model, for policies and retrievals that ask it

    def __init__(self, option: Config, retrieval: Config, samples: Samples, seed: int) -> None:
        keys = dict(option)
        size = checked("memory.size", keys.pop("size", None), Count)
        self.policy = build("memory", keys)
        if not isinstance(self.policy, Policy):
            raise InputError(f"{keys['_target_']} is not a memory policy. Derive it from bench.Policy.")
        self.size = 0 if isinstance(self.policy, NoMemory) else size
        self._retrieval = build("retrieval", retrieval)
        self.retrieves_uniformly = type(self._retrieval) is Uniform
        self.signals = {*self.policy.signals, *self._retrieval.signals}
        self.reads_model = not LIVE_SIGNALS.isdisjoint(self.signals)
        self.shape = samples.shape
        self.sample_bytes = math.prod(self.shape) * samples.resident.raw.itemsize + LABEL_BYTES
        self._samples, self._rng = samples, generator(seed, "retrieval")
        self._ids = np.full(min(self.size, FIRST_SLOTS) + 1, -1)  # the last is the arriving sample
        self._incoming = self._ids[:0]
        self._latents: dict[int, np.ndarray] = {}  # by id, for the model as it is now
        self._buffer = Buffer(self.size, self.policy, self, generator(seed, "storage"), self._retrieval.signals)

    def __len__(self) -> int:
        return len(self._buffer)

    def add(self, x: Tensor, y: Tensor) -> None:
        """Offer a batch to the policy."""
        self.offer(self._samples.identify(x, y))
        self._samples.forget_all_but(self._ids[: len(self)])

    def sample(self, count: int) -> tuple[Tensor, Tensor]:
        """Up to `count` stored samples, chosen by the `retrieval` group."""
        return self._samples[self.replay(count, self._incoming)]

    def samples(self) -> tuple[Tensor, Tensor]:
        """All that is stored."""
        return self._samples[self.stored_ids()]

    def sample_of(self, classes: np.ndarray) -> Tensor:
        """A random stored sample of each of these classes. The memory must hold them all."""
        stored = self.stored_ids()
        labels = self._samples.labels(stored)
        return self._samples.inputs(np.array([self._rng.choice(stored[labels == label]) for label in classes]))

    def offer(self, ids: np.ndarray) -> None:
        if not self.size:
            return
        self._latents.clear()

        def arrive(row: int) -> None:
            self._ids[-1] = ids[row]

        self._buffer.offer_all(
            self._samples.labels(ids).tolist(), arrive, lambda rows: self._samples.features(ids[rows])
        )

    def replay(self, count: int, incoming: np.ndarray) -> np.ndarray:
        self._incoming = incoming
        self._latents.clear()
        if not (count := min(count, len(self._buffer))):
            return self._ids[:0]
        return self._ids[self._retrieval.draw(self._buffer, count, self._rng)]

    def stored_ids(self) -> np.ndarray:
        return self._ids[: len(self._buffer)].copy()

    def nbytes(self) -> int:
        if not self.size:
            return 0
        return len(self._buffer) * self.sample_bytes + footprint([self._buffer.seen, self._buffer.counts, self.policy])

    def progress(self) -> dict[str, Any]:
        return {
            "samples": self._samples.exported(self.stored_ids()),
            "buffer": self._buffer.state(),
            "policy": vars(self.policy),
            "retrieval": vars(self._retrieval),
            "rng": self._rng,
        }

    def resume(self, progress: dict[str, Any]) -> None:
        """The policy, the retrieval and the generator have been filled in place."""
        ids = self._samples.imported(progress["samples"])
        self._ids = np.append(ids, np.full(max(len(self._ids) - len(ids), 1), -1))
        self._buffer.restore(progress["buffer"])

    def keep(self, slot: int) -> None:
        if slot == len(self._ids) - 1:  # room is taken as it is needed, so that a huge size costs nothing
            self._ids = np.pad(self._ids, (0, min(slot, self.size - slot)), mode="edge")
        self._ids[slot] = self._ids[-1]

    def read(self, signal: str, slots: Slots) -> Any:
        if signal == "incoming":
            return self._samples.labels(self._incoming)
        if len(self) < self.size:
            if np.any((np.asarray(slots) >= len(self)) & (np.asarray(slots) != self.size)):
                raise InputError("The policy read an empty slot. Only the first len(memory) slots hold samples.")
            slots = np.minimum(slots, len(self._ids) - 1)
        ids = self._ids[slots]
        match signal:
            case "features":
                return self._samples.features(ids)
            case "subclass":
                return self._samples.subclasses(ids)
            case "latent":
                return self._read_latents(ids)
            case "gradient":
                return self.model.gradient_cosines(np.append(self._ids[-1], ids))
            case "interference":
                return self.model.interference(self._incoming, ids)

    def _read_latents(self, ids: np.ndarray) -> np.ndarray:
        wanted = np.atleast_1d(ids).tolist()
        if missing := [sample for sample in wanted if sample not in self._latents]:
            self._latents.update(zip(missing, self.model.latents(np.array(missing)), strict=True))
        return np.array([self._latents[sample] for sample in wanted]).reshape(*ids.shape, -1)
