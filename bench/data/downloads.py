"""Find the files of a public data set, and download those that are absent or were cut short."""

import contextlib
import gzip
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.core.errors import InputError
from bench.data.cache import cache_folder, locked
from bench.data.dataset import Dataset


def download(url: str, checksum: str, folder: Path) -> Path:
    """The file in the folder, fetched unless it is there and has the checksum, such as `md5:...`."""
    import pooch

    name = url.rpartition("/")[2]
    try:
        return Path(pooch.retrieve(url, checksum, name, folder))
    except ValueError:
        cause = "its checksum is not the published one"
    except OSError as error:
        cause = str(error)
    raise InputError(
        f"The download of {url} failed ({cause}). Try again, or put the file in {folder}, or set dataset.path."
    )


@dataclass(frozen=True)
class Edition:
    """The files of a data set in one format, and the subfolder in which torchvision puts them."""

    names: list[str]
    subfolder: str

    def find(self, root: Path) -> dict[str, Path]:
        """The files that are present, gzipped or not, in the folder or its subfolder."""
        places = [(folder, suffix) for folder in (root, root / self.subfolder) for suffix in ("", ".gz")]
        found = {name: [f / (name + s) for f, s in places if (f / (name + s)).is_file()] for name in self.names}
        return {name: files[0] for name, files in found.items() if files}

    def is_in(self, root: Path) -> bool:
        return len(self.find(root)) == len(self.names)

    def files(self, root: Path) -> list[Path]:
        found = self.find(root)
        if missing := [name for name in self.names if name not in found]:
            raise InputError(
                f"Put {', '.join(missing)} (gzipped or not) in {root / self.subfolder}, "
                "or set dataset.path to the folder that holds them."
            )
        return list(found.values())

    def read(
        self, path: str | None, parse: Callable[[list[Path]], Dataset], fetch: Callable[[Path], object]
    ) -> Dataset:
        """Read the files from the user's folder, which is never changed, or else from the cache."""
        if path:
            return parse(self.files(Path(path).expanduser()))
        root = cache_folder()
        with contextlib.suppress(InputError):
            return parse(self.files(root))
        with locked(root / self.subfolder.partition("/")[0]):
            with contextlib.suppress(InputError):  # another process may have been first
                return parse(self.files(root))
            fetch(root)
            return parse(self.files(root))


def read_bytes(file: Path) -> bytes:
    try:
        return gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{file} is truncated or damaged ({error}). Replace it with a complete copy.") from None
