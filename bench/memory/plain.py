"""A policy's notes as tensors and plain values, which torch.load reads with weights_only=True."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np
import torch

from bench.core.errors import InputError

_CONTAINERS = {kind.__name__: kind for kind in (list, tuple, set, frozenset, dict, Counter)}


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
