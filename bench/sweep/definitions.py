"""Classes of a script or a notebook, which no worker could import, travel to the workers as pickles."""

import hashlib
import importlib
import io
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from bench.core.errors import InputError


def named_in(overrides: Iterable[str], config_dirs: Iterable[Path]) -> dict[str, Any]:
    """What the overrides and the user's YAML files take from __main__."""
    texts = [*overrides, *(file.read_text("utf-8", "replace") for d in config_dirs for file in d.glob("*/*.yaml"))]
    main, names = vars(sys.modules["__main__"]), {name for t in texts for name in re.findall(r"__main__\.(\w+)", t)}
    return {f"__main__.{name}": main[name] for name in names if name in main}


def pickled(name: str, value: Any) -> tuple[bytes, str]:
    """The pickle, and a hash of the code and of the values that it uses."""
    try:
        _Whole(whole := io.BytesIO()).dump(value)
        _Content(content := io.BytesIO()).dump(value)
        return whole.getvalue(), hashlib.sha256(content.getvalue()).hexdigest()
    except Exception as error:
        raise InputError(
            f"{name} cannot be sent to the workers ({error}). Move it into a file in config_dir."
        ) from error


def is_importable(value: Any) -> bool:
    module = sys.modules.get(value.__module__)
    return value.__module__ != "__main__" and getattr(module, value.__qualname__, None) is value


class _Whole(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # cloudpickle takes `task.classes` for a use of torch.classes, which is no plain module, and fails on it.
        if isinstance(value, ModuleType) and type(value) is not ModuleType:
            return importlib.import_module, (value.__name__,)
        return super().reducer_override(value)


class _Content(_Whole):
    """A pickler for hashing.

    It leaves out what differs each time a cell is run, such as file names and line numbers.
    """

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            constants = [sorted(map(repr, c)) if isinstance(c, frozenset) else c for c in value.co_consts]
            return list, ([value.co_code, constants, value.co_names, value.co_varnames, value.co_exceptiontable],)
        if isinstance(value, type | FunctionType) and not is_importable(value):
            reduced = super().reducer_override(value)
            if reduced is NotImplemented or len(reduced) < 3:
                return reduced
            if isinstance(value, type):
                members = {
                    k: v for k, v in reduced[2][0].items() if k not in ("__doc__", "__firstlineno__", "__slotnames__")
                }
                return list, (), [value.__name__, value.__bases__, sorted(members.items())]
            used = reduced[2][1]
            parts = [value.__code__, value.__defaults__, value.__kwdefaults__, value.__closure__]
            return list, (), [*parts, sorted(used["__globals__"].items()), reduced[2][0]]
        return super().reducer_override(value)
