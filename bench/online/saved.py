"""A saved predictor's file: a zip of plain arrays, with a format version. docs/predictor.md gives the format."""

import contextlib
import io
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from filelock import FileLock

from bench.core.codec import Reader, Writer
from bench.core.errors import InputError, is_out_of_memory
from bench.core.spec import digest
from bench.core.store import DAMAGE, Arrays
from bench.online.format_1 import Format1Reader

FORMAT = 2
ZIP_START = b"PK\x03\x04"
MARK = "skewbench_predictor_format"
File = str | os.PathLike[str] | IO[bytes]


def to_arrays(predictor: Any) -> dict[str, np.ndarray]:
    return {MARK: np.array(FORMAT), **Writer().write(predictor)}


def from_arrays(arrays: Arrays, source: object, trusted: bool) -> Any:
    if MARK not in arrays:
        raise InputError(f"{source} is no saved predictor. Give a file that Predictor.save wrote.")
    if (version := int(arrays[MARK])) > FORMAT:
        raise InputError(f"{source} has format {version}; the latest known is {FORMAT}. Upgrade skewbench.")
    return (Format1Reader if version == 1 else Reader)(arrays, trusted).read()


def write(arrays: dict[str, np.ndarray], file: File) -> None:
    if isinstance(file, io.TextIOBase):
        raise InputError("The file is open for text. Open it with the mode 'wb'.")
    try:
        np.savez_compressed(packed := io.BytesIO(), **arrays)  # type: ignore[arg-type]
        if isinstance(file, str | os.PathLike):
            _replace(Path(file).expanduser().resolve(), packed.getvalue())
        else:
            file.write(packed.getvalue())
    except OSError as error:
        reason = error.strerror or error
        raise InputError(f"Cannot write {file} ({reason}). Check its folder and the free space.") from None


def _replace(file: Path, content: bytes) -> None:
    """Replace the file atomically. It holds training rows, so the draft gets its permissions before any content."""
    earlier = file.stat() if file.exists() else None
    if earlier and not file.is_file():  # a device or a pipe cannot be replaced
        file.write_bytes(content)
        return
    with _draft_of(file) as draft:
        draft.touch(0o600 if earlier else 0o666)
        with draft.open("wb") as opened:
            if earlier:
                with contextlib.suppress(AttributeError, PermissionError):  # only root may give a file away
                    os.chown(draft, earlier.st_uid, earlier.st_gid)
                shutil.copymode(file, draft)
            opened.write(content)
            opened.flush()
            os.fsync(opened.fileno())
        if earlier and earlier.st_nlink > 1:  # a rename would leave the file's other names with the old content
            with contextlib.suppress(OSError):
                shutil.copyfile(draft, file)
                return
        draft.replace(file)


@contextlib.contextmanager
def _draft_of(file: Path) -> Iterator[Path]:
    """A path for a draft. Each draft has a lock, so one that nobody holds was left by a save that was killed."""
    for lock in file.parent.glob(f".{digest(file.name)}.*.lock"):
        with contextlib.suppress(OSError), _held(lock):  # a lock that is held raises Timeout, an OSError
            pass
    with _held(file.parent / f".{digest(file.name)}.{uuid.uuid4().hex}.lock") as draft:
        yield draft


@contextlib.contextmanager
def _held(lock: Path) -> Iterator[Path]:
    """Hold a draft's lock, and remove both afterwards."""
    lock.parent.stat()  # filelock would make a missing folder
    with FileLock(lock, blocking=False):
        try:
            yield lock.with_suffix(".draft")
        finally:
            for path in (lock.with_suffix(".draft"), lock):
                with contextlib.suppress(OSError):
                    path.unlink()


def read(file: File, trusted: bool) -> Any:
    if isinstance(file, io.TextIOBase):
        raise InputError("The file is open for text. Open it with the mode 'rb'.")
    if isinstance(file, str | os.PathLike) and not Path(file).expanduser().is_file():
        raise InputError(f"There is no file {file}. Check the path.")
    try:
        content = Path(file).expanduser().read_bytes() if isinstance(file, str | os.PathLike) else file.read()
        if not content.startswith(ZIP_START):
            raise InputError(f"{file} is no saved predictor. Give a file that Predictor.save wrote.")
        arrays = dict(np.load(io.BytesIO(content), allow_pickle=False))  # reading all of it checks every checksum
        return from_arrays(arrays, file, trusted)
    except InputError:
        raise
    except ImportError as error:
        raise InputError(f"{file} needs a module that is missing ({error}). Install it, or add its folder.") from None
    except (*DAMAGE, TypeError, AttributeError) as error:
        if is_out_of_memory(error):
            raise MemoryError from error
        raise InputError(f"{file} is cut short or damaged ({error}). Use a whole copy.") from None
