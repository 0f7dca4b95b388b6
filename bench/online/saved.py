"""A saved predictor's file: a zip of plain arrays, with a format version. docs/deploy.md gives the format."""

import contextlib
import io
import os
import shutil
import uuid
from pathlib import Path
from typing import IO, Any

import numpy as np

from bench.core.codec import Reader, Writer
from bench.core.errors import InputError, is_out_of_memory
from bench.core.spec import digest
from bench.core.store import DAMAGE, Arrays
from bench.online.format_1 import Format1Reader

FORMAT = 2
_THIS_PROCESS = uuid.uuid4().hex  # a process id would not do: a container that starts again gets the same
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
    """The file holds training rows, so the draft has its permissions before it has any content."""
    earlier = file.stat() if file.exists() else None
    draft = file.parent / f".{digest(file.name)}.{_THIS_PROCESS}.{uuid.uuid4().hex}"
    if earlier and not file.is_file():  # a device or a pipe cannot be replaced
        file.write_bytes(content)
        return
    _remove_stale_drafts(file)
    try:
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
    finally:
        draft.unlink(missing_ok=True)


def _remove_stale_drafts(file: Path) -> None:
    """Remove what another process has left when it was killed while it saved this file."""
    for draft in file.parent.glob(f".{digest(file.name)}.*"):
        if draft.name.split(".")[2] != _THIS_PROCESS:
            with contextlib.suppress(OSError):
                draft.unlink()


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
