"""The machine's cores, and size limits on users' data, which are checked before the bulk is read where possible."""

import os
from pathlib import Path

from bench.core.errors import InputError

MOST_FILE_BYTES = 4 << 30
MOST_VALUES = 2 * 10**9
MOST_CLASSES = 1000


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def check_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    check_bytes(path, path.stat().st_size)


def check_bytes(source: object, size: int) -> None:
    if size > MOST_FILE_BYTES:
        raise InputError(f"{source} has {size / 2**30:.1f} GiB; the limit is {MOST_FILE_BYTES >> 30}. Use a part.")


def check_values(path: object, values: int) -> None:
    if values > MOST_VALUES:
        raise InputError(f"{path} holds {values:,} values; the limit is {MOST_VALUES:,}. Use fewer or smaller samples.")


def check_classes(source: object, classes: int) -> None:
    if classes > MOST_CLASSES:
        raise InputError(f"{source} has {classes:,} classes; the limit is {MOST_CLASSES:,}. Is that the label column?")
