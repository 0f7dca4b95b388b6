"""Saved state: plain arrays, and a JSON layout that says where each belongs."""

import io
import json
import pickle
import pkgutil
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from bench.core.errors import InputError
from bench.core.tags import FORMAT_1_TAGS, PLACES, TAGS

LAYOUT = "layout"
SEQUENCES = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
FACTORIES = {kind.__name__: kind for kind in (int, float, list, set, dict)}
BIT_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")


class Storable:
    """Marks the classes that a saved file may name, each by its tag in tags.py. Reading one creates no other object."""


class Writer:
    """Encodes a value as a layout and arrays. Whatever is not plain or Storable is pickled."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self._shared: dict[int, tuple[int, Any]] = {}  # the object is held, so that its id is not used again

    def write(self, value: Any) -> dict[str, np.ndarray]:
        layout = json.dumps(self.lay_out(value))
        return {**self.arrays, LAYOUT: np.frombuffer(layout.encode(), np.uint8)}

    def lay_out(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return ["scalar", self.add(np.array(value))]
        if isinstance(value, int | float | str | None):
            return ["value", value]
        if not isinstance(value, np.ndarray | np.random.Generator | Storable):
            return self._container(value)
        if id(value) in self._shared:
            return ["again", self._shared[id(value)][0]]
        number = len(self._shared)
        self._shared[id(value)] = number, value
        return ["shared", number, self._single(value)]

    def add(self, array: np.ndarray) -> str:
        name = str(len(self.arrays))
        self.arrays[f"state/{name}"] = array
        return name

    def pairs(self, items: Iterable[tuple[Any, Any]]) -> list[Any]:
        return [[self.lay_out(key), self.lay_out(item)] for key, item in items]

    def _single(self, value: Any) -> Any:
        if isinstance(value, np.random.Generator):
            return ["generator", self.lay_out(value.bit_generator.state)]
        if isinstance(value, np.ndarray) and value.dtype.hasobject:
            return ["objects", value.shape, self.lay_out(value.ravel().tolist())]
        if isinstance(value, np.ndarray):
            return ["array", self.add(np.array(value))]
        if not (tag := TAGS.get(f"{type(value).__module__}:{type(value).__name__}")):
            return self.other(value)  # a user's subclass
        return ["tagged", tag, self.lay_out(value.__getstate__() or {})]

    def _container(self, value: Any) -> Any:
        if type(value) is defaultdict and value.default_factory in FACTORIES.values():
            return ["defaultdict", value.default_factory.__name__, self.pairs(value.items())]  # type: ignore[union-attr]
        if type(value) in (dict, Counter):
            return [type(value).__name__, self.pairs(value.items())]
        if type(value) in SEQUENCES.values():
            return [type(value).__name__, self.pairs(enumerate(value))]
        if type(value) is deque:
            return ["deque", self.pairs(enumerate(value)), value.maxlen]
        return self.other(value)

    def other(self, value: Any) -> Any:
        import cloudpickle

        try:
            content = cloudpickle.dumps(value)
        except Exception as error:  # an object's own __reduce__ may raise anything
            raise InputError(f"A {type(value).__name__} cannot be saved ({error}). Make it picklable.") from error
        return ["pickle", self.add(np.frombuffer(content, np.uint8)), type(value).__name__]


class PlainWriter(Writer):
    """A Writer for state that must never hold a pickle."""

    def other(self, value: Any) -> Any:
        raise InputError(f"A {type(value).__name__} cannot be saved. Use numbers, arrays, lists, sets and dicts.")


class Reader:
    """The inverse of a Writer. `present` is what stands in a value's place already, and may be filled."""

    def __init__(self, arrays: Mapping[str, np.ndarray], trusted: bool = False) -> None:
        self._arrays, self._trusted = arrays, trusted
        self._shared: dict[int, Any] = {}

    def read(self, present: Any = None) -> Any:
        return self.filled(json.loads(self._arrays[LAYOUT].tobytes()), present)

    def array(self, name: str) -> np.ndarray:
        return np.array(self._arrays[f"state/{name}"])

    def filled(self, layout: Any, present: Any = None) -> Any:
        match layout:
            case ["value", value]:
                return value
            case ["array", name]:
                return self.array(name)
            case ["scalar", name]:
                return self.array(name)[()]
            case ["objects", shape, items]:
                return np.fromiter(self.filled(items), dtype=object).reshape(shape)
            case ["shared", number, inner]:
                self._shared[number] = self.filled(inner, present)
                return self._shared[number]
            case ["again", number]:
                return self._shared[number]
            case ["generator", state]:
                return _generator(self.filled(state), present)
            case ["tagged", tag, state]:
                return self.tagged(tag, self.filled(state))
            case ["storable", module, name, state]:
                return self.tagged(FORMAT_1_TAGS.get(f"{module}:{name}", f"{module}.{name}"), self.filled(state))
            case ["dict", items]:
                return self.fill(present if isinstance(present, dict) else {}, items)
            case ["Counter", items]:
                return self.fill(Counter(), items)
            case ["defaultdict", factory, items]:
                return self.fill(defaultdict(FACTORIES[factory]), items)
            case ["deque", items, *longest]:
                return deque(self._items(items, present), *longest)
            case [kind, items] if kind in SEQUENCES:
                return SEQUENCES[kind](self._items(items, present))
            case ["pickle", name, kind]:
                return self._unpickled(name, kind)
        return self.other(layout, present)

    def fill(self, target: dict[Any, Any], items: list[Any]) -> dict[Any, Any]:
        for key, item in items:
            name = self.filled(key)
            target[name] = self.filled(item, target.get(name))
        return target

    def tagged(self, tag: str, state: dict[str, Any]) -> Any:
        if tag not in PLACES:
            raise ValueError(f"it names {tag}, which is no part of a saved state")
        kind = pkgutil.resolve_name(PLACES[tag])
        value = kind.__new__(kind)
        if hasattr(value, "__setstate__"):
            value.__setstate__(state)
        else:
            vars(value).update(state)
        return value

    def other(self, layout: Any, present: Any) -> Any:
        raise ValueError(f"its layout has an unknown part, {str(layout)[:40]}")

    def _items(self, items: list[Any], present: Any) -> list[Any]:
        earlier = dict(enumerate(present)) if isinstance(present, list | tuple) else {}
        return [self.filled(item, earlier.get(position)) for position, (_, item) in enumerate(items)]

    def _unpickled(self, name: str, kind: str) -> Any:
        if not self._trusted:
            raise InputError(
                f"The file holds a pickled {kind}, and a pickle can run any code. "
                "If you trust the file's source, load it with trusted=True."
            )
        return _Unpickler(io.BytesIO(self.array(name).tobytes())).load()


class _Unpickler(pickle.Unpickler):
    """Finds skewbench's classes where they have moved since a user's subclass was pickled."""

    def find_class(self, module: str, name: str) -> Any:
        if tag := FORMAT_1_TAGS.get(f"{module}:{name}"):
            return pkgutil.resolve_name(PLACES[tag])
        return super().find_class(module, name)


def _generator(state: dict[str, Any], present: Any) -> np.random.Generator:
    if isinstance(present, np.random.Generator):  # others may hold it too
        present.bit_generator.state = state
        return present
    if state["bit_generator"] not in BIT_GENERATORS:
        raise ValueError("it names an unknown random generator")
    bits = getattr(np.random, state["bit_generator"])(0)
    bits.state = state
    return np.random.Generator(bits)
