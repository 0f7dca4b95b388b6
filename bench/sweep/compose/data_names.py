"""The files, the name and the content hash of a `dataset` option, found without parsing the data."""

import glob
import hashlib
from pathlib import Path
from typing import Any

from bench.core.errors import InputError
from bench.core.options import Config
from bench.core.spec import digest

IMAGE_SETS, PUBLIC_TABLES = "bench.data.public.", "bench.data.named."


def is_image_set(dataset: Config) -> bool:
    return str(dataset.get("_target_")).startswith(IMAGE_SETS)


def is_public(dataset: Config) -> bool:
    return str(dataset.get("_target_")).startswith((IMAGE_SETS, PUBLIC_TABLES))


def stem(path: str) -> str:
    """A file's name as the report shows it.

    >>> stem("streams/rain.2024.csv.gz")
    'rain.2024'
    """
    from bench.report.naming import stems  # it imports pandas, which should wait until the workers are starting

    return stems([path])[path]


def matches(path: Any) -> list[Any]:
    """The files of a pattern, sorted. Anything else, such as an existing `data[1].csv`, stands for itself."""
    if not isinstance(path, str) or glob.escape(path) == path or (whole := Path(path).expanduser()).exists():
        return [path]
    root = next((folder for folder in whole.parents if folder.is_dir()), Path())  # whose own brackets are no pattern
    found = glob.glob(str(whole.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207  Path.glob takes hidden files
    if not found:
        raise InputError(f"No file matches dataset.path={path} in {root.absolute()}. Correct the pattern.")
    files: dict[str, str] = {}
    for file in sorted(str(root / name) for name in found):
        if stem(file) in files:
            raise InputError(
                f"{files[stem(file)]} and {file} would both be the data set {stem(file)}. "
                "Rename one, or narrow the pattern."
            )
        files[stem(file)] = file
    return list(files.values())


def name_of(dataset: Config) -> str:
    """A data set's name, for messages and folders."""
    if dataset.get("path") and not is_public(dataset):
        return stem(str(dataset["path"]))
    return str(dataset.get("name") or dataset.get("_target_")).rpartition(".")[2]


def content_of(dataset: Config) -> str:
    """A hash of the rows and of how they are read, wherever their files lie. A public set goes by its name."""
    if is_public(dataset):
        return name_of(dataset)
    given = {key: value for key, value in dataset.items() if value not in (None, []) and key != "seed"}
    return digest({key: _file_hashes(key, value) or value for key, value in given.items()})


def _file_hashes(key: str, value: Any) -> dict[str, str]:
    """The hash of each file, by its name within the folder. Empty for a value that names no file."""
    if not isinstance(value, str) or not key.endswith(("path", "file", "folder", "dir", "root", "schema")):
        return {}
    place, hashes = Path(value).expanduser(), {}
    for file in filter(Path.is_file, [place, *place.glob("**/[!.]*")]):
        with file.open("rb") as content:
            hashes[file.relative_to(place).as_posix()] = hashlib.file_digest(content, "sha256").hexdigest()
    return hashes
