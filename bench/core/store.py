"""Finished runs on disk: JSON and plain arrays, written whole or not at all. docs/results.md gives the format."""

import contextlib
import json
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from filelock import FileLock

from bench.core.errors import InputError, is_out_of_memory
from bench.core.migrations import migrated_facts

FORMAT = 3
MANIFEST = "sweep.json"
SAVED_AS = {"model": "predictor", "predictions": "predictions"}  # the file for each value of `save`
KEEPABLE = tuple(SAVED_AS)
Arrays = Mapping[str, np.ndarray]
# What zipfile and numpy raise, depending on which byte is wrong.
DAMAGE = (
    OSError,
    ValueError,
    KeyError,
    EOFError,
    RuntimeError,
    SyntaxError,
    TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


@dataclass(frozen=True)
class Record:
    facts: dict[str, Any]
    arrays: Arrays
    saved: dict[str, Arrays] = field(default_factory=dict)  # what `save` asked for, by the name of its file


class ArrayFile(Arrays):
    """Reads an array when it is asked for, so that a sweep's confusion matrices are never in memory together."""

    def __init__(self, file: Path) -> None:
        self._file = file
        with self._opened() as archive:
            self._names = list(archive)

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Any]:
        with reading(self._file.parent), self._file.open("rb") as file:
            yield np.load(file, allow_pickle=False)

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._names:
            raise KeyError(name)
        with self._opened() as archive:
            return archive[name]

    def whole(self) -> dict[str, np.ndarray]:
        with self._opened() as archive:
            return dict(archive)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@contextlib.contextmanager
def reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except DAMAGE as error:
        if is_out_of_memory(error):
            raise MemoryError from error
        raise InputError(f"The run in {folder} is damaged ({error}). Delete that folder to train it again.") from None


class Store:
    def __init__(self, output_dir: Path) -> None:
        self.folder = output_dir / "runs"

    def __contains__(self, run_id: str) -> bool:
        return (self.folder / run_id).is_dir()

    def has(self, run_id: str, save: Sequence[str]) -> bool:
        return run_id in self and all(self.saved(run_id, SAVED_AS[name]) is not None for name in save)

    def save(self, run_id: str, record: Record) -> None:
        """Store a run atomically. The draft is named after the run, so saving again removes that of a killed save."""
        with self.locked():
            shutil.rmtree(draft := self.folder / f".{run_id}.draft", ignore_errors=True)
            draft.mkdir()
            self._save(run_id, record, draft)

    def locked(self) -> FileLock:
        """The lock for writing to the store. Reading needs none."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder.parent / ".runs.lock")

    def _save(self, run_id: str, record: Record, draft: Path) -> None:
        try:
            write_json(draft / "run.json", record.facts)
            for name, arrays in {"arrays": record.arrays, **record.saved}.items():
                _write_arrays(draft / f"{name}.npz", arrays)
            try:
                draft.rename(self.folder / run_id)
            except OSError:
                if run_id not in self:  # else it was stored first by another job, or without what `save` asks for now
                    raise
                self._add_saved(run_id, record, draft)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def _add_saved(self, run_id: str, record: Record, draft: Path) -> None:
        if record.saved and not np.array_equal(self.load(run_id).arrays["confusion"], record.arrays["confusion"]):
            raise InputError(
                "it was trained again for `save`, and did not repeat its stored result, which may come from another "
                f"machine. Use another output_dir, or delete {self.folder / run_id}."
            )
        for name in record.saved:
            (draft / f"{name}.npz").replace(self.folder / run_id / f"{name}.npz")

    def load(self, run_id: str) -> Record:
        folder = self.folder / run_id
        with reading(folder):
            facts = migrated_facts(read_json(folder / "run.json"))
            with zipfile.ZipFile(folder / "arrays.npz") as archive:
                if name := archive.testzip():
                    raise ValueError(f"the checksum of {name} is wrong")
            return Record(facts, ArrayFile(folder / "arrays.npz"))

    def saved(self, run_id: str, name: str) -> ArrayFile | None:
        file = self.folder / run_id / f"{name}.npz"
        return ArrayFile(file) if file.is_file() else None


def write_json(file: Path, content: dict[str, Any]) -> None:
    """Write the file atomically. The caller holds the lock of its folder."""
    draft = file.with_name(f".{file.name}.draft")
    draft.write_text(json.dumps({"format": FORMAT, **content}, ensure_ascii=False) + "\n", encoding="utf-8")
    draft.replace(file)


def read_json(file: Path) -> dict[str, Any]:
    content = json.loads(file.read_text(encoding="utf-8"))
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise ValueError(f"{file.name} names no format")
    if not 1 <= content["format"] <= FORMAT:
        raise InputError(f"{file} has format {content['format']}; the latest known is {FORMAT}. Upgrade skewbench.")
    return content


def _write_arrays(file: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """As np.savez_compressed, which has no choice of level. The lowest is ten times as fast, and about as small."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)
