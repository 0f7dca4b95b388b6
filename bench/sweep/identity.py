"""A run's id hashes all that decides its result: the config, the data, and the source of the code that trains."""

import ast
import functools
import hashlib
import importlib.util
import json
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from bench.core.errors import InputError
from bench.core.labels import as_number
from bench.core.options import Config, Count, checked
from bench.data.imbalance import class_index
from bench.data.scenario import load_dataset

PACKAGE = Path(__file__).parents[1]
LIBRARY_FOLDERS = {"site-packages", "dist-packages"}  # of this environment, or of one that it is layered on


def digest(value: Any) -> str:
    # 1 and 1.0 are the same setting.
    plain = json.loads(json.dumps(value), parse_float=lambda text: int(x) if (x := float(text)).is_integer() else x)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:16]


def effective(config: Config) -> Config:
    """The config with None for the keys that cannot affect this run, so that it is trained once."""
    config = dict(config)
    imbalance, memory = config["imbalance"], config["memory"]
    if imbalance.get("_target_") == "bench.data.imbalance.undersample":
        minority = imbalance["minority"]
        for name in minority if isinstance(minority, list) else [minority]:
            _check_minority(name, _class_names(json.dumps(config["dataset"])))
        if imbalance.get("mu") == 1:
            config["imbalance"] = {**imbalance, "minority": None}
    if memory.get("_target_") == "bench.memory.policies.none.NoMemory":
        checked("memory.size", memory.get("size"), Count)
        config["memory"] = {**memory, "size": None}
    return config


def _check_minority(wanted: Any, names: list[str]) -> None:
    class_index(names, wanted)
    # Hydra reads 1.10 as the number 1.1.
    if len(alike := [name for name in names if wanted is not None and as_number(name) == wanted]) > 1:
        raise InputError(
            f"imbalance.minority={wanted} could be class {' or '.join(alike)}. "
            f"Put it in quotes, as in \"imbalance.minority='{alike[-1]}'\"."
        )


@functools.cache
def _class_names(dataset: str) -> list[str]:
    return load_dataset(json.loads(dataset)).class_names


def identify(config: Config) -> tuple[str, str, str]:
    """The run's id, the id of its configuration (the same without the seed), and the data's fingerprint."""
    configuration, fingerprint = _configuration(json.dumps({**config, "seed": None}))
    return digest([configuration, config["seed"]]), configuration, fingerprint


@functools.cache
def _configuration(text: str) -> tuple[str, str]:
    config = effective(json.loads(text))
    fingerprint = _fingerprint(json.dumps(config["dataset"]))
    # The fingerprint stands for the code that reads the data.
    targets = [part.get("_target_") for key, part in config.items() if isinstance(part, dict) and key != "dataset"]
    # A target may be nested in a class, so any prefix of it may be the module.
    paths = [str(target).replace(":", ".").split(".") for target in targets if target]
    modules = {"bench.engine.stream", *(".".join(path[:end]) for path in paths for end in range(1, len(path)))} - {
        "bench"
    }
    sources = sorted({_code(file) for module in modules for file in source_files(module)})
    return digest([config, fingerprint, sources]), fingerprint


@functools.cache
def _fingerprint(dataset: str) -> str:
    return load_dataset(json.loads(dataset)).fingerprint


@functools.cache
def source_files(module: str) -> frozenset[Path]:
    """The module and what it imports, except other installed libraries. Nothing is imported to find them."""
    package = module.partition(".")[0]
    files: set[Path] = set()
    waiting, visited = [module], set()
    while waiting:
        if (name := waiting.pop()) in visited:
            continue
        visited.add(name)
        top = name.partition(".")[0]
        if name == "bench":  # a user's code may build on any of the public classes that it hands out
            files.update(file for part in ("memory", "learners") for file in (PACKAGE / part).rglob("*.py"))
        elif (file := _locate(name)) and (top in (package, "bench") or _is_users(file, package)):
            files.add(file)
            waiting += _imports(name, file)
    return frozenset(files)


def _is_users(file: Path, importer: str) -> bool:
    return importer != "bench" and LIBRARY_FOLDERS.isdisjoint(file.parts)


@functools.cache
def _locate(module: str) -> Path | None:
    parts = module.split(".")
    if parts[0] in sys.stdlib_module_names:
        return None
    spec = importlib.util.find_spec(parts[0]) if parts[0].isidentifier() else None
    for part in parts[1:]:  # find_spec would import the parents
        if spec is None or not spec.submodule_search_locations:
            return None
        folders = list(spec.submodule_search_locations)
        spec = PathFinder.find_spec(part, folders)
        if spec and not spec.origin:  # a namespace package, whose own path would be looked up as a top-level name
            spec.submodule_search_locations = [str(Path(folder) / part) for folder in folders]
    return Path(spec.origin) if spec and spec.origin and spec.origin.endswith(".py") else None


@functools.cache
def _tree(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes())
    except SyntaxError as error:
        raise InputError(f"{file}, line {error.lineno}: {error.msg}. Correct the file.") from None


@functools.cache
def _imports(module: str, file: Path) -> list[str]:
    def names(node: ast.AST) -> Iterator[str]:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = module.split(".")[: None if file.stem == "__init__" else -1]
            parent = package[: len(package) + 1 - node.level] if node.level else []
            base = ".".join([*parent, *filter(None, [node.module])])
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))

    return [name for node in ast.walk(_tree(file)) for name in names(node)]


@functools.cache
def _code(file: Path) -> str:
    """Comments, docstrings and layout do not count."""
    tree = _tree(file)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return digest(ast.unparse(tree))
