"""Finished runs on disk: JSON and plain arrays, written whole or not at all. docs/results.md gives the format."""

import json
import shutil
import uuid
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import InputError

FORMAT = 1
MANIFEST = "sweep.json"


@dataclass(frozen=True)
class Record:
    facts: dict[str, Any]
    arrays: dict[str, np.ndarray]


class Store:
    def __init__(self, output_dir: Path) -> None:
        self.folder = output_dir / "runs"

    def __contains__(self, run_id: str) -> bool:
        return (self.folder / run_id).is_dir()

    def save(self, run_id: str, record: Record) -> None:
        draft = self.folder / f".{uuid.uuid4().hex}"
        draft.mkdir(parents=True)
        try:
            write_json(draft / "run.json", record.facts)
            np.savez_compressed(draft / "arrays.npz", allow_pickle=False, **record.arrays)
            draft.rename(self.folder / run_id)
        except OSError:
            if run_id not in self:  # else another job was first, with the same result
                raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def load(self, run_id: str) -> Record:
        folder = self.folder / run_id
        try:
            facts = read_json(folder / "run.json")
            with (folder / "arrays.npz").open("rb") as file:
                return Record(facts, dict(np.load(file, allow_pickle=False)))
        except InputError:
            raise
        except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(
                f"The run in {folder} is damaged ({error}). Delete that folder to train it again."
            ) from None


def write_json(file: Path, content: dict[str, Any]) -> None:
    draft = file.with_name(f".{uuid.uuid4().hex}")
    draft.write_text(json.dumps({"format": FORMAT, **content}, ensure_ascii=False) + "\n", encoding="utf-8")
    draft.replace(file)


def read_json(file: Path) -> dict[str, Any]:
    content = json.loads(file.read_text(encoding="utf-8"))
    if content.get("format") != FORMAT:
        raise InputError(f"{file} has format {content.get('format')}; this version reads {FORMAT}. Upgrade skewbench.")
    return content
