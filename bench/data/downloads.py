"""Find the files of a public image set, and download those that are absent or were cut short."""

import gzip
import http.client
import tarfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.core.errors import InputError
from bench.data.cache import cache_folder, locked
from bench.data.dataset import Dataset


class DamagedFile(InputError):
    def __init__(self, message: str, file: Path | None = None) -> None:
        super().__init__(message)
        self.file = file


@dataclass(frozen=True)
class Edition:
    """The files of a data set in one format, and the subfolder in which torchvision puts them."""

    names: list[str]
    subfolder: str

    def find(self, root: Path) -> dict[str, Path]:
        """Those that are there, gzipped or not, in the folder or its subfolder."""
        places = [(folder, suffix) for folder in (root, root / self.subfolder) for suffix in ("", ".gz")]
        found = {name: [f / (name + s) for f, s in places if (f / (name + s)).is_file()] for name in self.names}
        return {name: files[0] for name, files in found.items() if files}

    def is_in(self, root: Path) -> bool:
        return len(self.find(root)) == len(self.names)

    def files(self, root: Path, cause: str = "") -> list[Path]:
        found = self.find(root)
        if missing := [name for name in self.names if name not in found]:
            raise InputError(
                f"{cause}Put {', '.join(missing)} (gzipped or not) in {root / self.subfolder}, "
                "or set dataset.path to the folder that holds them."
            )
        return list(found.values())

    def read(
        self, path: str | None, parse: Callable[[list[Path]], Dataset], fetch: Callable[[Path], object]
    ) -> Dataset:
        """From the user's folder, which is never changed, or else from the cache."""
        if path:
            return parse(self.files(Path(path).expanduser()))
        root = cache_folder()
        removed: list[Path] = []
        try:
            return parse(self.files(root))
        except InputError:
            pass
        with locked(root / self.subfolder.partition("/")[0]):
            while True:
                try:
                    return parse(self.files(root, "" if self.is_in(root) else _attempt(fetch, root)))
                except DamagedFile as error:
                    if error.file is None or removed.count(error.file) == 2:
                        raise
                    error.file.unlink()
                    removed.append(error.file)


def _attempt(fetch: Callable[[Path], object], root: Path) -> str:
    """Why the download failed, if it did."""
    try:
        fetch(root)
    except (OSError, RuntimeError, EOFError, http.client.HTTPException, tarfile.TarError) as error:
        return f"The download failed ({(str(error).strip() or repr(error)).splitlines()[-1]}). "
    return ""


def read_bytes(file: Path) -> bytes:
    try:
        return gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise DamagedFile(f"{file} is truncated or damaged ({error}). Replace it with a complete copy.", file) from None
