from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.core.options import Config, Count, build, checked
from bench.core.seeds import generator
from bench.data.scenario import Scenario
from bench.learners.live import LiveModel
from bench.memory.buffer import LIVE_SIGNALS, Buffer, Policy, Slots, state_bytes
from bench.memory.policies.none import NoMemory
from bench.memory.retrieval import Uniform

LABEL_BYTES = 8


class RunMemory:
    """A run's memory. It stores sample ids, so a policy can reach no sample but those stored and the arriving one."""

    model: LiveModel  # set once the model exists

    def __init__(self, config: Config, scenario: Scenario) -> None:
        keys = dict(config["memory"])
        size = checked("memory.size", keys.pop("size", None), Count)
        self.policy = build("memory", keys)
        if not isinstance(self.policy, Policy):
            raise InputError(f"{keys['_target_']} is not a memory policy. Derive it from bench.Policy.")
        self.size = 0 if isinstance(self.policy, NoMemory) else size
        self._retrieval = build("retrieval", config["retrieval"])
        self.retrieves_uniformly = type(self._retrieval) is Uniform
        self.reads_model = not LIVE_SIGNALS.isdisjoint([*self.policy.signals, *self._retrieval.signals])
        self.shape, self.sample_bytes = scenario.data.shape, scenario.data.inputs[0].nbytes + LABEL_BYTES
        self._scenario, self._rng = scenario, generator(config["seed"], "retrieval")
        self._ids = np.full(self.size + 1, -1)
        self._latents: dict[int, np.ndarray] = {}  # by id, for the model as it is now
        self._buffer = Buffer(
            self.size, self.policy, self, generator(config["seed"], "storage"), self._retrieval.signals
        )

    def offer(self, ids: np.ndarray) -> None:
        self._latents.clear()

        def arrive(row: int) -> None:
            self._ids[-1] = ids[row]

        labels = self._scenario.labels(ids).tolist()
        self._buffer.offer_all(labels, arrive, lambda rows: self._scenario.data.features(ids[rows]))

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
        return len(self._buffer) * self.sample_bytes + state_bytes(
            [self._buffer.seen, self._buffer.counts, self.policy]
        )

    def keep(self, slot: int) -> None:
        self._ids[slot] = self._ids[-1]

    def read(self, signal: str, slots: Slots) -> Any:
        ids = self._ids[slots]
        if len(self._buffer) < self.size and np.any(ids < 0):
            raise InputError("The policy read an empty slot. Only the first len(memory) slots hold samples.")
        match signal:
            case "features":
                return self._scenario.data.features(ids)
            case "subclass":
                return self._scenario.data.subclasses[ids]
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
