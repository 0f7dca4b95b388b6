"""Run an encoder over a data set once, and keep its features on disk."""

import hashlib
import inspect
import json
import os
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from bench.core.cli import is_watched
from bench.core.errors import InputError
from bench.core.options import Config
from bench.core.spec import digest
from bench.data.cache import Arrays, cached, file_digest
from bench.data.dataset import Dataset
from bench.online.embedding import IMAGES_AT_ONCE, TEXTS_AT_ONCE, Embedding, maker
from bench.tables.images import as_photos, open_image
from bench.tables.table import Table

PACKAGE = Path(__file__).resolve().parents[1]
OWN_SOURCES = [
    "data/encoding.py",
    "neural/encoders.py",
    "neural/hub.py",
    "online/embedding.py",
    "tables/images.py",
    "core/edges.py",
]


@dataclass(frozen=True)
class Batches:
    """A data set as an encoder takes it. The rows are in file order, so that another split needs no new encoding."""

    digest: str
    read: Callable[[slice], Any]
    size: int = IMAGES_AT_ONCE


def encoded(data: Dataset, option: Config) -> Dataset:
    make = maker(option)
    target = make.func
    batches = _batches(data, getattr(target, "takes", None))
    sources = [file_digest(PACKAGE / name) for name in OWN_SOURCES]
    is_ours = target.__module__.startswith("bench.")

    def weights() -> list[str]:
        """The content of the model's files or, for a user's encoder, of the files and folders that its keys name."""
        paths = target.weights(**make.keywords) if hasattr(target, "weights") else _named_paths(make.keywords)
        return [content_digest(Path(path)) for path in paths]

    def compute() -> Arrays:
        embedding = Embedding(option)
        embedding.loaded()
        loaded = weights()  # only now, because loading may have fetched them
        features = _encode(embedding, batches, len(data.inputs))
        code = {} if is_ours else {file: file_digest(file) for file in _users_modules(target.__module__)}
        return {"features": features, "made_with": json.dumps([loaded, code])}

    def is_current(stored: Arrays) -> bool:
        loaded, code = json.loads(str(stored["made_with"]))
        unchanged = all(Path(file).is_file() and file_digest(file) == content for file, content in code.items())
        return unchanged and loaded == weights() and bool(loaded or not hasattr(target, "weights"))

    file = getattr(sys.modules.get(target.__module__), "__file__", None)
    key = digest([batches.digest, option, sources, None if is_ours or not file else [file, file_digest(file)]])
    features = cached("features", key, compute, is_current)["features"][data.rows]
    if isinstance(data.inputs, Table) and data.originals:
        return replace(data, inputs=data.inputs.with_embedded(features), originals=None)
    was_scaled = data.originals and data.originals.note and getattr(target, "takes", None) != "photos"
    notes = [*data.notes, data.originals.note] if data.originals and was_scaled else data.notes
    return replace(data, inputs=features, divisor=1.0, originals=None, source=data.origin, notes=notes)


def _batches(data: Dataset, takes: str | None) -> Batches:
    originals = data.originals
    if originals and originals.kind == "text":
        if takes not in (None, "text"):
            raise InputError(f"This encoder needs images. {originals.note}")
        if originals.doubt:
            raise InputError(originals.doubt)
        return Batches(originals.digest, originals.items.__getitem__, size=TEXTS_AT_ONCE)
    if takes == "text":
        raise InputError("encoder=text needs a column of free text. Name it with dataset.text, or use encoder=none.")
    if takes and not data.has_images:
        raise InputError("This encoder needs images, but the data holds feature vectors. Use encoder=none.")
    inputs = data.inputs
    if isinstance(inputs, Table) and (data.standardise or not inputs.is_plain_numbers):
        raise InputError(
            "An encoder takes text, images, or complete numbers with dataset.scale=none. Set that, or dataset.text."
        )
    if originals and takes == "photos":
        return Batches(originals.digest, lambda rows: list(map(open_image, originals.items[rows])))
    values, order = inputs.numbers.astype(np.float32) if isinstance(inputs, Table) else inputs, np.argsort(data.rows)
    content = hashlib.sha256(repr((values.shape[1:], values.dtype.str, data.divisor)).encode())
    for sample in order:
        content.update(np.ascontiguousarray(values[sample]).data)

    def read(rows: slice) -> Any:
        batch = values[order[rows]] / np.float32(data.divisor)
        return as_photos(batch) if takes == "photos" else batch

    return Batches(content.hexdigest(), read)


def _encode(embedding: Embedding, batches: Batches, count: int) -> np.ndarray:
    with (
        _all_cores(),
        tqdm(total=count, desc="Encoding", unit="sample", mininterval=0.1 if is_watched() else 60) as progress,
    ):

        def read(rows: slice) -> Any:
            progress.update(len(range(count)[rows]))
            return batches.read(rows)

        return embedding.of_all(read, count, batches.size)


@contextmanager
def _all_cores() -> Iterator[None]:
    """Let the encoder use every core. A worker has one thread, but the others wait for this one."""
    if (torch := sys.modules.get("torch")) is None:
        yield
        return
    threads = torch.get_num_threads()
    torch.set_num_threads(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _named_paths(value: Any) -> list[Path]:
    if isinstance(value, dict | list):
        return [path for one in (value.values() if isinstance(value, dict) else value) for path in _named_paths(one)]
    is_path = isinstance(value, str) and value.strip("./~") and os.path.exists(os.path.expanduser(value))  # noqa: PTH110, PTH111
    return [Path(value).expanduser()] if is_path else []


def content_digest(path: Path) -> str:
    if path.is_file():
        return file_digest(path)
    files = sorted(file.relative_to(path) for file in path.rglob("*") if file.is_file())
    return digest([(str(file), file_digest(path / file)) for file in files if not file.parts[0].startswith(".")])


def _users_modules(module: str) -> list[str]:
    """The files of the encoder's package, and of all imported modules that belong to no library."""
    package, python = module.partition(".")[0], sysconfig.get_path("stdlib")
    files = []
    for name, loaded in list(sys.modules.items()):
        file = inspect.getattr_static(loaded, "__file__", None)  # a lazy module would import something
        if isinstance(file, str) and (path := Path(file)).is_file():
            is_library = not {"site-packages", "dist-packages"}.isdisjoint(path.parts) or path.is_relative_to(python)
            top = name.partition(".")[0]
            if top == package or not (is_library or top in ("bench", "__main__", "__mp_main__")):
                files.append(str(path.resolve()))
    return files
