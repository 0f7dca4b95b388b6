"""Find the modules of skewbench that a run depends on, by following the import statements in their source."""

import ast
import functools
import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from bench.core.errors import InputError
from bench.core.targets import public_names
from bench.sweep.sources import PACKAGE, tree_hash

ALWAYS = ("bench.engine.train",)
FOR_TORCH = "bench.neural.harness"  # the engine imports it only for a bench.Learner
PUBLIC = ("core", "memory", "neural", "online")  # a user's code may build on anything in these


class Module(NamedTuple):
    file_hash: str
    code_hash: str  # without comments, layout and messages
    imports: frozenset[str]


def closure(targets: Iterable[str], with_public: bool) -> dict[str, Module]:
    own = [target.replace(":", ".") for target in targets if target.startswith("bench.")]
    waiting = [*ALWAYS, *(public_names().get(target, target) for target in own)]
    if with_public:
        files = (file for part in PUBLIC for file in (PACKAGE / part).rglob("*.py"))
        waiting += [".".join(["bench", *file.relative_to(PACKAGE).with_suffix("").parts]) for file in files]
    found, visited = {}, {"bench"}  # whose __init__ only lists the public names
    while waiting:
        if (name := waiting.pop().removesuffix(".__init__")) not in visited:
            visited.add(name)
            waiting.append(name.rpartition(".")[0])
            if module := read(name):
                found[name] = module
                waiting += (one for one in module.imports if not one.startswith(FOR_TORCH))
                if name == "bench.neural.base":
                    waiting.append(FOR_TORCH)
    return found


def _file(name: str) -> Path | None:
    base = PACKAGE.joinpath(*name.split(".")[1:])
    return next((file for file in (base / "__init__.py", base.with_suffix(".py")) if file.is_file()), None)


@functools.cache
def read(name: str) -> Module | None:
    if not (file := _file(name)):
        return None
    tree, imports = ast.parse(text := file.read_bytes()), set()
    statements: list[ast.AST] = list(tree.body)
    while statements:
        node = statements.pop()
        if isinstance(node, ast.If) and getattr(node.test, "id", None) == "TYPE_CHECKING":
            continue
        if isinstance(node, ast.ImportFrom):
            imports |= {f"{node.module}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.Import):
            imports |= {alias.name for alias in node.names}
        elif isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
            node.exc.args = []  # the wording of a message decides no result
        elif (
            isinstance(node, ast.Expr)
            and isinstance(node.value, ast.Call)
            and ast.unparse(node.value.func) == "log.warning"
        ):
            node.value.args = []
        for part in ("body", "orelse", "handlers", "finalbody", "cases"):
            statements += getattr(node, part, [])
    own = frozenset(name for name in imports if name.startswith("bench."))
    return Module(hashlib.sha256(text).hexdigest(), tree_hash(tree), own)


_verified: set[tuple[str, str]] = set()


def verify(expected: Mapping[str, str]) -> None:
    """Make sure that the modules, which setting the runs up has imported, are those that the ids were made from."""
    for name, file_hash in expected.items() - _verified:
        if not (file := _file(name)) or hashlib.sha256(file.read_bytes()).hexdigest() != file_hash:
            raise InputError(f"{name} changed after the sweep began. Run the command again.")
        _verified.add((name, file_hash))
