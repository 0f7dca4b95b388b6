"""The memories for a user's own PyTorch loop."""

import copy
import math
from collections import Counter, defaultdict
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bench.core.errors import InputError
from bench.core.options import Count, Natural, checked
from bench.core.seeds import generator
from bench.memory.buffer import Buffer, Policy, Slots
from bench.memory.retrieval import Balanced, Uniform

_CONTAINERS = {kind.__name__: kind for kind in (list, tuple, set, frozenset, dict, Counter)}


class _Tensors:
    """Storage: one tensor per field, with an extra row for the arriving sample."""

    def __init__(self) -> None:
        self.fields: dict[str, Tensor] = {}

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.fields["features"].shape[1:]) if self.fields else ()

    def keep(self, slot: int) -> None:
        for rows in self.fields.values():
            rows[slot] = rows[-1]

    def read(self, signal: str, slots: Slots) -> np.ndarray:
        rows = self.fields[signal][torch.as_tensor(slots)].to("cpu", copy=True)  # a policy may change what it reads
        if signal == "subclass":
            return rows.numpy()
        return rows.float().numpy().reshape(*np.shape(slots), math.prod(self.shape))


class ReplayMemory:
    """`size` samples, chosen by the policy, on the device and in the type of the first batch."""

    def __init__(self, policy: Policy, size: int = 500, seed: int = 0) -> None:
        if not isinstance(policy, Policy):
            raise InputError(f"{policy!r} is not a policy. Pass an instance, such as bench.CBRS().")
        if live := set(policy.signals) - {"features", "subclass"}:
            raise InputError(f"The signal {min(live)!r} needs the suite's training loop. Choose another policy.")
        self._policy = copy.deepcopy(policy)  # it keeps notes, which a second memory must not inherit
        size, seed = _integer("size", size, Count), _integer("seed", seed, Natural)
        self._storage, self._rng = _Tensors(), generator(seed, "retrieval")
        self._buffer = Buffer(size, self._policy, self._storage, generator(seed, "storage"))
        settings = [f"{key}={value}" for key, value in vars(policy).items() if isinstance(value, int | float | str)]
        self._kind = f"{type(policy).__name__}({', '.join(settings)}) with {size} slots"

    def __len__(self) -> int:
        return len(self._buffer)

    @torch.inference_mode(False)
    def add(self, x: Tensor, y: Tensor, subclass: Tensor | None = None) -> None:
        """Offer a batch. Labels are any integers. `subclass` is for a policy that declares that signal."""
        x, y = as_tensor(x, "inputs"), as_tensor(y, "labels")
        batch = {"features": x.detach(), "label": y.long()}
        if "subclass" in self._policy.signals:
            if subclass is None:
                raise InputError("This policy reads subclasses. Pass them as add(x, y, subclass).")
            batch["subclass"] = as_tensor(subclass, "subclasses").long()
        if y.ndim != 1 or y.is_floating_point() or any(len(values) != len(y) for values in batch.values()):
            raise InputError(
                f"x has shape {tuple(x.shape)} and y {tuple(y.shape)}, {y.dtype}. Give one integer per sample."
            )
        fields = self._storage.fields
        if not fields:
            fields |= {
                name: values.new_zeros(self._buffer.size + 1, *values.shape[1:]) for name, values in batch.items()
            }
        if x.shape[1:] != self._storage.shape or x.dtype != fields["features"].dtype:
            stored = f"{self._storage.shape}, {fields['features'].dtype}"
            raise InputError(
                f"These samples are {tuple(x.shape[1:])}, {x.dtype}, but the first were {stored}. Convert them."
            )
        for row, label in enumerate(y.tolist()):
            for name, values in batch.items():
                fields[name][-1] = values[row]
            self._buffer.offer(label)

    def sample(self, count: int, balanced: bool = False) -> tuple[Tensor, Tensor]:
        """Up to `count` different samples. Before the first `add`, two empty tensors that torch.cat accepts."""
        count = _integer("count", count, Natural)
        if not len(self):
            # torch.cat promotes bool to the type of whatever it is joined with.
            return torch.empty(0, dtype=torch.bool), torch.empty(0, dtype=torch.long)
        slots = (Balanced() if balanced else Uniform()).draw(self._buffer, min(count, len(self)), self._rng)
        index = torch.from_numpy(slots)
        return self._storage.fields["features"][index], self._storage.fields["label"][index]

    def state_dict(self) -> dict[str, Any]:
        """Tensors and plain values only, so that torch.load reads it with weights_only=True."""
        books = {"buffer": self._buffer.state(), "policy": vars(self._policy), "rng": self._rng.bit_generator.state}
        fields = {name: rows.clone() for name, rows in self._storage.fields.items()}
        return {"format": 1, "kind": self._kind, "fields": fields, "books": to_plain(books)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if (state.get("format"), state.get("kind")) != (1, self._kind):
            raise InputError(f"This state is of {state.get('kind')}, not of {self._kind}. Create the memory as it was.")
        books = from_plain(state["books"])
        self._storage.fields = {name: rows.clone() for name, rows in state["fields"].items()}
        self._buffer.restore(books["buffer"])
        vars(self._policy).update(books["policy"])
        self._rng.bit_generator.state = books["rng"]


def _integer(name: str, value: Any, annotation: Any) -> int:
    return checked(name, value.item() if isinstance(value, np.generic | Tensor) else value, annotation)


def as_tensor(values: Any, name: str) -> Tensor:
    try:
        return (
            values
            if isinstance(values, Tensor)
            else torch.as_tensor(values if isinstance(values, list | tuple) else np.array(values))
        )
    except (TypeError, ValueError):
        raise InputError(f"The {name} are not an array of numbers. Give a tensor, with classes as integers.") from None


def to_plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return ("array" if isinstance(value, np.ndarray) else "scalar", torch.from_numpy(np.array(value)))
    if isinstance(value, defaultdict) and value.default_factory in (int, float, list, set, dict):
        return ("defaultdict", (to_plain(value.default_factory()), to_plain(dict(value))))
    if type(value) in _CONTAINERS.values():
        return (
            type(value).__name__,
            [to_plain(item) for item in (value.items() if isinstance(value, dict) else value)],
        )
    if isinstance(value, int | float | str | None):
        return value
    raise InputError(f"A policy's {type(value).__name__} cannot be saved. Use numbers, arrays, lists, sets and dicts.")


def from_plain(value: Any) -> Any:
    if not isinstance(value, tuple):
        return value
    kind, content = value
    if kind in ("array", "scalar"):
        array = content.cpu().numpy().copy()
        return array if kind == "array" else array[()]
    if kind == "defaultdict":
        return defaultdict(type(from_plain(content[0])), from_plain(content[1]))
    items = [from_plain(item) for item in content]
    return _CONTAINERS[kind](dict(items) if kind in ("dict", "Counter") else items)
