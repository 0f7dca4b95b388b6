"""The memories for a user's own PyTorch loop."""

import copy
import operator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from bench.core.codec import PlainWriter, Reader
from bench.core.errors import InputError
from bench.core.options import Count, Natural, checked
from bench.core.seeds import generator
from bench.memory.buffer import Buffer, Policy
from bench.memory.retrieval import Balanced, Uniform
from bench.neural.replay.batches import as_labels, as_tensor, split
from bench.neural.replay.columns import FEATURES, SUBCLASS, ColumnsByPlace, SampleStorage, X, taken
from bench.neural.replay.formats import FORMAT, upgraded

__all__ = ["ReplayMemory", "as_tensor"]


class ReplayMemory(Dataset[tuple[Any, Any]]):
    """`size` samples, chosen by the policy, on the device and in the form of the first batch.

    No method runs in inference mode, whose tensors could be neither overwritten nor trained on later.

    >>> memory = ReplayMemory(bench.CBRS(), size=4)
    >>> memory.add(torch.rand(12, 3), [0] * 10 + [1] * 2)
    >>> sorted(memory.sample(4)[1].tolist())
    [0, 0, 1, 1]
    """

    def __init__(self, policy: Policy, size: int = 500, seed: int = 0) -> None:
        if not isinstance(policy, Policy):
            raise InputError(f"{policy!r} is not a policy. Pass an instance, such as bench.CBRS().")
        if live := set(policy.signals) - {"features", "subclass"}:
            raise InputError(f"The signal {min(live)!r} needs the suite's training loop. Choose another policy.")
        self._unused_policy = copy.deepcopy(policy)
        self._policy = copy.deepcopy(policy)  # it keeps notes, which a second memory must not inherit
        size, seed = _integer("size", size, Count), _integer("seed", seed, Natural)
        self._storage, self._rng = SampleStorage(size, "features" in policy.signals), generator(seed, "retrieval")
        self._buffer = Buffer(size, self._policy, self._storage, generator(seed, "storage"))
        self._names: list[str] = []  # of the classes, if labels are strings; the policy sees their positions
        self._numbers: dict[str, int] = {}
        self._label_device = torch.device("cpu")
        settings = [f"{key}={value}" for key, value in vars(policy).items() if isinstance(value, int | float | str)]
        self._kind = f"{type(policy).__name__}({', '.join(settings)})"

    def __len__(self) -> int:
        return len(self._buffer)

    @torch.inference_mode(False)
    def __getitem__(self, index: int) -> tuple[Any, Any]:
        """One stored sample and its label."""
        if not -len(self) <= (index := operator.index(index)) < len(self):
            raise IndexError(f"There is no sample {index} in a memory that holds {len(self)}.")
        slot = index % len(self)
        return self._storage.sample(slot), self._labels(np.array([slot]))[0]

    @torch.inference_mode(False)
    def add(self, x: Any, y: Any, subclass: Any = None, *, features: Any = None) -> None:
        """Offer a batch. `subclass` and `features` are for a policy that declares that signal; x serves as features."""
        y = as_labels(y)
        if len(self) and len(y) and isinstance(y, list) != bool(self._names):
            first = "strings" if self._names else "integers"
            raise InputError(f"The first labels were {first}, and these are not. Give all classes as {first}.")
        fields = dict(split(x, len(y), X, self._storage.columns))
        if "subclass" in self._policy.signals:
            if subclass is None:
                raise InputError("This policy reads subclasses. Pass them as add(x, y, subclass).")
            fields[SUBCLASS] = as_tensor(subclass, "subclasses").long()
        if "features" in self._policy.signals and features is not None:
            fields[FEATURES] = as_tensor(features, "features")
        self._storage.admit(fields, len(y))
        if isinstance(y, list):
            self._offer([self._number(name) for name in y])
        else:
            self._label_device = self._label_device if len(self) else y.device
            self._offer(y.long().tolist())

    @torch.inference_mode(False)
    def sample(self, count: int, balanced: bool = False) -> tuple[Any, Any]:
        """Up to `count` different samples. Before the first `add`, two empty tensors that torch.cat accepts."""
        count = _integer("count", count, Natural)
        if not len(self):
            # torch.cat promotes bool to the type of whatever it is joined with.
            return torch.empty(0, dtype=torch.bool), torch.empty(0, dtype=torch.long)
        slots = (Balanced() if balanced else Uniform()).draw(self._buffer, min(count, len(self)), self._rng)
        return self._storage.samples(slots), self._labels(slots)

    @torch.inference_mode(False)
    def state_dict(self) -> dict[str, Any]:
        """Tensors and plain values only, so that torch.load reads it with weights_only=True."""
        books = {"buffer": self._buffer.state(), "policy": vars(self._policy), "rng": self._rng.bit_generator.state}
        return {
            "format": FORMAT,
            "kind": self._kind,
            "size": self._buffer.size,
            "columns": taken(self._storage.columns, np.arange(len(self))),
            "listed": [place for place in self._storage.columns if place in self._storage.listed],
            "names": list(self._names),
            "label": torch.empty(0, device=self._label_device),  # so that map_location moves the labels too
            "books": {name: torch.from_numpy(array.copy()) for name, array in PlainWriter().write(books).items()},
        }

    @torch.inference_mode(False)
    def load_state_dict(self, state: dict[str, Any]) -> None:
        """From a memory with the same policy. If its size was another, the policy chooses again among its samples."""
        state = upgraded(state)
        if (state.get("format"), state.get("kind")) != (FORMAT, self._kind):
            raise InputError(f"This state is of {state.get('kind')}, not of {self._kind}. Create the memory as it was.")
        books = Reader({name: tensor.cpu().numpy() for name, tensor in state["books"].items()}).read()
        loaded = ReplayMemory(self._unused_policy, self._buffer.size)
        if state["size"] == self._buffer.size:
            loaded._storage.stored = len(books["buffer"]["labels"])
            loaded._storage.columns = taken(state["columns"], np.arange(loaded._storage.stored))
            loaded._buffer.restore(books["buffer"])
            vars(loaded._policy).update(books["policy"])
        elif len(books["buffer"]["labels"]):
            loaded._take_over(state["columns"], books)
        else:
            loaded._buffer.restore(books["buffer"])
        loaded._storage.listed, loaded._label_device = set(state["listed"]), state["label"].device
        loaded._rng.bit_generator.state = books["rng"]
        for name in state["names"]:
            loaded._number(name)
        vars(self).update(vars(loaded))

    def _take_over(self, columns: ColumnsByPlace, books: dict[str, Any]) -> None:
        """Offer an earlier memory's samples, so that any policy's notes fit the new size, then restore its counts."""
        earlier, labels = copy.deepcopy(self._unused_policy), books["buffer"]["labels"]
        vars(earlier).update(books["policy"])
        order = np.array(earlier.handover_order(len(labels)))
        self._buffer.rng.bit_generator.state = books["buffer"]["rng"]
        self._storage.hand_over(taken(columns, order), len(order))
        origins = dict(zip(self._offer(labels[order].tolist()), order, strict=True))
        self._buffer.restore(self._buffer.state() | {"seen": books["buffer"]["seen"]})
        self._policy.inherit(earlier, np.array([origins[slot] for slot in range(len(self))]), self._buffer)

    def _offer(self, labels: list[int]) -> list[int | None]:
        try:
            return self._buffer.offer_all(labels, self._storage.arrive, self._storage.arriving_features)
        finally:
            self._storage.release()

    def _number(self, name: str) -> int:
        if name not in self._numbers:
            self._numbers[name] = len(self._names)
            self._names.append(name)
        return self._numbers[name]

    def _labels(self, slots: np.ndarray) -> Tensor | list[str]:
        labels = self._buffer.labels[slots]
        return (
            [self._names[label] for label in labels] if self._names else torch.from_numpy(labels).to(self._label_device)
        )


def _integer(name: str, value: Any, annotation: Any) -> int:
    return checked(name, value.item() if isinstance(value, np.generic | Tensor) else value, annotation)
