"""Compressed files."""

import lzma
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath

from fsspec.compression import compr
from fsspec.utils import infer_compression

from bench.core.errors import InputError
from bench.core.limits import check_bytes
from bench.tables.cells import listing

TABLE_SUFFIXES = {".csv", ".tsv", ".parquet", ".pq", ".jsonl", ".ndjson", ".arff", ".data", ".dat", ".xlsx", ".xls"}
SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx"}


def is_visible(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in SYSTEM_FILES


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The file itself or, for a while, the one table in it."""
    compression = infer_compression(path.name)
    if compression is None:
        yield path
        return
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        try:
            if compression == "zip":  # fsspec would take the first member, which may be a README or macOS's metadata
                archive = stack.enter_context(zipfile.ZipFile(path))
                member = _only_table(archive, path)
                name, packed = member.filename, stack.enter_context(archive.open(member))
            else:
                whole = stack.enter_context(path.open("rb"))
                name, packed = path.stem, stack.enter_context(compr[compression](whole, mode="rb"))
            plain = Path(folder, "table" + PurePath(name).suffix)
            with plain.open("wb") as file:
                while block := packed.read(1 << 24):
                    check_bytes(f"Unpacked, {path}", file.tell() + len(block))
                    file.write(block)
        except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
            raise InputError(f"Cannot unpack {path} ({error}). Give a whole copy, or the unpacked file.") from None
        yield plain


def _only_table(archive: zipfile.ZipFile, path: Path) -> zipfile.ZipInfo:
    files = [
        one for one in archive.infolist() if not one.is_dir() and all(map(is_visible, PurePath(one.filename).parts))
    ]
    tables = [one for one in files if PurePath(one.filename).suffix.lower() in TABLE_SUFFIXES] or files
    if len(tables) != 1:
        held = listing([one.filename for one in tables]) or "nothing"
        raise InputError(f"{path} must hold one table, but holds {held}. Unpack it, and give the file or the folder.")
    check_bytes(f"Unpacked, {path}", tables[0].file_size)
    return tables[0]
