"""The migrations of a ReplayMemory's saved state."""

from collections import Counter, defaultdict
from typing import Any

import torch

from bench.core.codec import SEQUENCES, PlainWriter
from bench.neural.replay.columns import SUBCLASS, X

FORMAT = 3


def upgraded(state: dict[str, Any]) -> dict[str, Any]:
    if state.get("format") == 1:
        state = _from_format_1(state)
    if state.get("format") == 2:
        books = PlainWriter().write(_untagged(state["books"]))
        state = {**state, "format": 3, "books": {name: torch.from_numpy(array.copy()) for name, array in books.items()}}
    return state


def _from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """Migrate format 1, which has the size in its kind, and tensors of size + 1 rows."""
    kind, size = state["kind"].removesuffix(" slots").rsplit(" with ", 1)
    fields = state["fields"]
    columns = {place: fields[name] for place, name in [(X, "features"), (SUBCLASS, "subclass")] if name in fields}
    added = {"columns": columns, "listed": [], "names": [], "label": fields.get("label", torch.empty(0))}
    return {"format": 2, "kind": kind, "size": int(size), "books": state["books"], **added}


def _untagged(value: Any) -> Any:
    """Format 2 has each container as a pair of its kind and its content."""
    if not isinstance(value, tuple):
        return value
    kind, content = value
    if kind in ("array", "scalar"):
        array = content.cpu().numpy()
        return array if kind == "array" else array[()]
    if kind == "defaultdict":
        return defaultdict(type(_untagged(content[0])), _untagged(content[1]))
    items = [_untagged(item) for item in content]
    if kind in SEQUENCES:
        return SEQUENCES[kind](items)
    return Counter(dict(items)) if kind == "Counter" else dict(items)
