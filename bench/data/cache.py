"""Arrays that are slow to compute, kept on disk between processes."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

log = logging.getLogger(__name__)
Arrays = dict[str, Any]


def cache_folder() -> Path:
    return Path(os.environ.get("SKEWBENCH_CACHE") or user_cache_path("skewbench")).expanduser()


def file_digest(file: Path | str) -> str:
    with Path(file).open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """A draft that becomes `file` once it is whole. The caller holds the file's lock."""
    draft = file.with_name(f".{file.name}.draft")
    try:
        yield draft
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def locked(file: Path) -> FileLock:
    file.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(file.with_name(f".{file.name}.lock"))


def cached(kind: str, key: str, compute: Callable[[], Arrays], is_current: Callable[[Arrays], bool]) -> Arrays:
    """The stored arrays, unless they are absent, damaged or stale. Of several processes, only one computes them."""
    file = cache_folder() / kind / f"{key}.npz"
    if (arrays := _read(file)) and is_current(arrays):
        return arrays
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(file))
        except OSError as error:
            _note_unwritable(error)
            return compute()
        if (arrays := _read(file)) and is_current(arrays):
            return arrays
        arrays = compute()
        try:
            with replacing(file) as draft, draft.open("wb") as content:
                np.savez(content, **arrays)
        except OSError as error:
            _note_unwritable(error)
        return arrays


def _read(file: Path) -> Arrays | None:
    try:
        with file.open("rb") as content, np.load(content, allow_pickle=False) as stored:
            return dict(stored)
    except MemoryError:
        raise
    except Exception:  # the archive's checksums find any damage, but it surfaces as many kinds of error
        return None


def _note_unwritable(error: OSError) -> None:
    log.warning("Cannot write the cache (%s), so each process repeats the work. Set SKEWBENCH_CACHE.", error)
