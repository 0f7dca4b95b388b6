"""A sweep's folder. A report is replaced only by one that covers all of its data."""

import contextlib
import glob
import itertools
import json
import re
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from bench.core.errors import InputError
from bench.core.store import MANIFEST, read_json
from bench.sweep.compose import data_names
from bench.sweep.plan import Sweep

LOCK, SCHEMA = ".lock", "schema.yaml"
Data = dict[str, str]  # each data set's name, by its content


def data_of(sweep: Sweep) -> Data:
    datasets = {json.dumps({**run.config["dataset"], "seed": None}): run.config["dataset"] for run in sweep.runs}
    return {data_names.content_of(dataset): data_names.name_of(dataset) for dataset in datasets.values()}


@contextlib.contextmanager
def claimed(sweep: Sweep, runs: list[dict[str, Any]], data: Data) -> Iterator[Path]:
    """Choose and lock the sweep's folder. `runs` are as the manifest lists them."""
    if not sweep.name:
        folder = _timestamp_folder(sweep.output_dir, runs)
    elif sweep.name_is_given:
        folder = sweep.output_dir / sweep.name
    else:
        folder = _folder_for_data(sweep.output_dir / sweep.name, data)
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another sweep is writing to {folder}. Wait for it, or give this one another name=...."
        ) from None
    try:
        if not _data_in(folder).keys() <= data.keys():
            _move_aside(folder)
        yield folder
    finally:
        lock.release()


def _folder_for_data(usual: Path, data: Data) -> Path:
    """The folder of the sweep that this one repeats or extends; else the usual one, if it is free; else a new one."""
    found = {folder: _data_in(folder) for folder in [usual, *sorted(usual.parent.glob(f"{glob.escape(usual.name)}@*"))]}
    covered = [folder for folder, earlier in found.items() if earlier and earlier.keys() <= data.keys()]
    if covered:
        return max(covered, key=lambda folder: len(found[folder]))
    if not found[usual]:
        return usual
    folder = _new_folder(_named_by_data(usual, data))
    print(f"{usual} holds a report with other data or dataset keys, so this one goes to {folder}.", file=sys.stderr)
    return folder


def _move_aside(folder: Path) -> None:
    """Move a report on other data out of a folder that the user has named, so that it is not overwritten."""
    aside = _new_folder(_named_by_data(folder, _data_in(folder)))
    # The manifest goes last, so that the next sweep also protects whatever an interruption leaves behind.
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name == MANIFEST):
        if entry.match("schema*.yaml"):  # the new sweep may be about to read it
            shutil.copy(entry, aside)
        elif entry.name != LOCK:
            entry.rename(aside / entry.name)
    print(f"{folder} held a report with other data or dataset keys, which has moved to {aside}.", file=sys.stderr)


def _data_in(folder: Path) -> Data:
    """The data sets of the report in a folder, if it has one. An old manifest gives only its `dataset` options."""
    try:
        manifest = read_json(folder / MANIFEST)
        return manifest.get("data") or {
            run["options"]["dataset"]: run["options"]["dataset"] for run in manifest["runs"]
        }
    except InputError:  # a later version's
        raise
    except (OSError, ValueError, KeyError):
        return {}


def _named_by_data(folder: Path, data: Data) -> Path:
    first, *others = (re.sub(r"[^\w.+=-]", "_", name)[:60] for name in data.values())
    return folder.with_name(f"{folder.name}@{first}+{len(others)}" if others else f"{folder.name}@{first}")


def _timestamp_folder(output_dir: Path, runs: list[dict[str, Any]]) -> Path:
    """The folder of the same sweep, if it was run before; else a new one."""
    for manifest in sorted(output_dir.glob(f"????-??-??_??-??-??*/{MANIFEST}")):
        with contextlib.suppress(ValueError):
            if read_json(manifest).get("runs") == runs:
                return manifest.parent
    return _new_folder(output_dir / time.strftime("%Y-%m-%d_%H-%M-%S"))


def _new_folder(wanted: Path) -> Path:
    folder = wanted
    for number in itertools.count(2):
        try:
            folder.mkdir(parents=True)
            break
        except FileExistsError:
            folder = wanted.with_name(f"{wanted.name}_{number}")
    return folder
