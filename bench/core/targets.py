"""From the name in a `_target_` to the class or function."""

import pickle
import pkgutil
import re
from typing import Any

from bench.core.errors import InputError

LIBRARIES = frozenset({"numpy", "river", "scipy", "sentence_transformers", "sklearn", "timm", "torch", "torchvision"})

# Users' YAML files, copied from an earlier conf/, still hold these names.
_MOVED = {
    r"bench\.memory\.(cbrs|cover|dcbrs|greedy|gss|herding|none|prs|reservoir|ring)\b": r"bench.memory.policies.\1",
    r"bench\.training\b": "bench.learners",
}

# By target, the classes of the script or notebook that called run_sweep. They are pickles in any other process, and
# never in the caller's, where unpickling would overwrite the methods of the live class.
definitions: dict[str, Any] = {}


def current_name(name: str) -> str:
    for old, new in _MOVED.items():
        name = re.sub(f"^{old}", new, name)
    return name


def locate(name: str) -> Any:
    try:
        if name in definitions:
            return pickle.loads(found) if isinstance(found := definitions[name], bytes) else found
        return pkgutil.resolve_name(current_name(name))
    except InputError:
        raise
    except SyntaxError as error:
        raise InputError(f"{error.filename}, line {error.lineno}: {error.msg}. Correct the file.") from error
    except (ImportError, AttributeError, ValueError) as error:
        remedy = "Put your module in the --config-dir folder, and install what it imports."
        if name.startswith("river."):
            remedy = "Check the name, and install skewbench's `river` extra."
        raise InputError(f"Cannot load {name}: {error}. {remedy}") from error
