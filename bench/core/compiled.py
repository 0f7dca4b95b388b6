"""The one decorator for functions that numba compiles."""

import contextlib
import functools
import hashlib
import inspect
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from numba.core import caching
from numba.core.caching import FunctionCache

DAMAGE = (EOFError, pickle.UnpicklingError)  # of an empty or a cut file


def compiled(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`numba.njit` with a disk cache that workers can share. Use it as `@compiled` or `@compiled(fastmath=True)`.

    A cache in a read-only folder is used too. Division by zero follows NumPy's rules.

    >>> compiled(lambda a, b: a / b)(1.0, 0.0)
    inf
    """
    if function is None:
        return functools.partial(compiled, **options)
    dispatcher: Any = numba.njit(function, **{"error_model": "numpy", **options})
    with contextlib.suppress(RuntimeError):  # how numba says that a function has no file
        dispatcher._cache = _SharedCache(function)
    return dispatcher


class _SharedCache(FunctionCache):
    """numba's disk cache, with a lock. It also survives a damaged file, and reads a folder that is not writable.

    It also goes stale when a function that it calls changes in another file.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._read_only = _ReadOnlyCache(function)
        try:
            super().__init__(function)
        except RuntimeError:  # how numba says that it found no folder to write to
            vars(self).update(vars(self._read_only))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with contextlib.suppress(OSError), self._lock():
            try:
                if found := super().load_overload(sig, target_context):
                    return found
            except DAMAGE:
                self.flush()  # the function is then compiled, and saved anew
        with contextlib.suppress(OSError, *DAMAGE):
            return self._read_only.load_overload(sig, target_context) if self._is_read_only() else None
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError, *DAMAGE), self._lock():  # a full disk costs only the next compilation
            super().save_overload(sig, data)

    def _is_read_only(self) -> bool:
        """Whether nobody writes to the read-only cache, so that it can be read without the lock."""
        try:
            caching._CacheLocator.ensure_cache_path(self._read_only._impl.locator)
        except OSError:
            return True
        return False

    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        return self._read_only._index_key(sig, codegen)

    def _lock(self) -> FileLock:
        return FileLock(Path(self.cache_path) / "compiled.lock")


class _Unchecked:
    def ensure_cache_path(self) -> None:
        """A locator's test that its folder can be written to."""


_PREFERRED_LOCATORS: Any = [type("Locator", (_Unchecked, one), {}) for one in caching.CacheImpl._locator_classes[:2]]


class _ReadOnlyImplementation(caching.CompileResultCacheImpl):
    _locator_classes = _PREFERRED_LOCATORS


class _ReadOnlyCache(FunctionCache):
    """The cache in the folder that numba prefers, writable or not: NUMBA_CACHE_DIR, or the one beside the source."""

    _impl_class = _ReadOnlyImplementation

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._sources = _digest_of_sources(Path(inspect.getfile(function)).parent)

    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        return (*super()._index_key(sig, codegen), self._sources)


@functools.cache
def _digest_of_sources(folder: Path) -> str:
    """A hash of a folder's source files, since a compiled function may call any function in them."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))).hexdigest()
