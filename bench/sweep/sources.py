"""Load the user's modules afresh, and record exactly the text that was run."""

import ast
import contextlib
import functools
import importlib
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from bench.core import targets
from bench.core.spec import digest
from bench.sweep.context import Context

PACKAGE = Path(__file__).parents[1]
LIBRARY_FOLDERS = {"site-packages", "dist-packages"}  # of this environment, or of one that it is layered on
GENERATED = ("_remote_module", "torchinductor", "transformers_modules")  # files that libraries write and import


class Source(NamedTuple):
    module: str
    path: str
    text: bytes

    @property
    def identity(self) -> tuple[str, str]:
        return self.module, code_hash(self.text)


@functools.cache
def code_hash(text: bytes) -> str:
    """A hash of Python source. Comments, docstrings and layout do not count."""
    try:
        return tree_hash(ast.parse(text))
    except (SyntaxError, ValueError):
        return digest(text.hex())


def tree_hash(tree: ast.Module) -> str:
    def strip(node: ast.Module | ast.ClassDef | ast.FunctionDef) -> None:
        if ast.get_docstring(node, clean=False) is not None:
            del node.body[0]
        for child in node.body:
            if isinstance(child, ast.ClassDef | ast.FunctionDef):
                strip(child)

    strip(tree)
    return digest(_outline(tree))


def _outline(node: Any) -> Any:
    """As `ast.dump`, but alike in every Python: a new version adds fields, which are empty in older code."""
    if isinstance(node, list):
        return [_outline(item) for item in node]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):  # some versions put empty texts between the values of an f-string
        return ["f", *(_outline(part) for part in node.values if getattr(part, "value", None) != "")]
    if not isinstance(node, ast.AST):
        return node
    fields = ((name, value) for name, value in ast.iter_fields(node) if name != "ctx" and value not in (None, []))
    return [type(node).__name__, {name: _outline(value) for name, value in fields}]


@contextlib.contextmanager
def watching(context: Context) -> Iterator[list[Source]]:
    """Inside, the config folders are on the path, and each of the user's modules is run again on its first import.

    Its text comes from the sweep's snapshot if that has it, so a file that is saved meanwhile changes nothing.
    """
    folders = context.config_dirs
    finder = _Finder(folders, context.snapshot)
    path, hidden, earlier = sys.path[:], _unload(folders), dict(targets.definitions)
    # Python tells a stale .pyc by the second and the size, which a quick edit of a file loaded by path keeps.
    wrote_no_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.path += map(str, folders)
    targets.definitions.update(context.definitions)
    _listen_for_files_run_by_path()
    sys.meta_path.insert(0, finder)
    importlib.invalidate_caches()
    try:
        yield finder.loaded
    finally:
        sys.meta_path.remove(finder)
        sys.dont_write_bytecode = wrote_no_bytecode
        _unload(folders)
        sys.modules.update(hidden)
        sys.path[:] = path
        targets.definitions.clear()
        targets.definitions.update(earlier)


class _Finder(MetaPathFinder):
    """An import hook that gives the user's own modules a loader that records their text."""

    def __init__(self, folders: tuple[Path, ...], snapshot: Mapping[str, bytes]) -> None:
        self.folders, self.snapshot = folders, snapshot
        self.loaded: list[Source] = []
        self._imported: set[str] = set()

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        others = [finder for finder in sys.meta_path if not isinstance(finder, _Finder)]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and isinstance(spec.loader, SourceFileLoader):
            file = str(Path(spec.loader.path).absolute())
            self._imported.add(file)
            if _is_users(name, file, self.folders):
                spec.loader = _Loader(name, file, self)
        return spec

    def record_if_run_by_path(self, file: Path) -> None:
        if str(file) not in self._imported and _is_users(file.stem, str(file), self.folders) and file.is_file():
            self.loaded.append(Source(file.stem, str(file), file.read_bytes()))


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, finder: _Finder) -> None:
        super().__init__(name, path)
        self._finder = finder

    def get_code(self, fullname: str) -> CodeType:
        snapshot = self._finder.snapshot
        text = snapshot[self.path] if self.path in snapshot else Path(self.path).read_bytes()
        self._finder.loaded.append(Source(fullname, self.path, text))
        return compile(text, self.path, "exec", dont_inherit=True)


@functools.cache
def _listen_for_files_run_by_path() -> None:
    """Record files that `runpy` or `spec_from_file_location` run, which bypass import hooks.

    An audit hook cannot be removed, so it is installed once.
    """

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec" and isinstance(code := arguments[0], CodeType) and code.co_filename.endswith(".py"):
            finders = [finder for finder in sys.meta_path if isinstance(finder, _Finder)]
            if finders:
                finders[0].record_if_run_by_path(Path(code.co_filename).absolute())

    sys.addaudithook(hook)


def _unload(folders: Sequence[Path]) -> Mapping[str, ModuleType]:
    def is_users(name: str, module: ModuleType) -> bool:
        if (spec := object.__getattribute__(module, "__dict__").get("__spec__")) is None:  # lazy modules stay asleep
            return False
        if isinstance(spec.loader, SourceFileLoader):
            return _is_users(name, spec.loader.path, tuple(folders))
        places = list(spec.submodule_search_locations or []) if spec.origin is None else []  # a namespace package
        return bool(places) and all(_is_users(name, place, tuple(folders)) for place in places)

    names = [
        name for name, module in list(sys.modules.items()) if isinstance(module, ModuleType) and is_users(name, module)
    ]
    return {name: sys.modules.pop(name) for name in names}


@functools.cache
def _is_users(module: str, path: str, folders: tuple[Path, ...]) -> bool:
    if module.partition(".")[0] in {"bench", "__main__", "__mp_main__", *targets.LIBRARIES}:
        return False
    file = Path(path)
    if file.is_relative_to(PACKAGE) or any(mark in path for mark in GENERATED):
        return False
    if not LIBRARY_FOLDERS.isdisjoint(file.parts):
        return any(file.is_relative_to(folder) and not LIBRARY_FOLDERS.isdisjoint(folder.parts) for folder in folders)
    return file.parent in folders or not any(map(file.is_relative_to, _library_roots()))


@functools.cache
def _library_roots() -> tuple[Path, ...]:
    """The standard library, and folders that pip has installed into."""
    installed = [Path(entry) for entry in sys.path if entry and any(Path(entry).glob("*.dist-info"))]
    return Path(sysconfig.get_path("stdlib")), Path(ast.__file__).parent, *installed
