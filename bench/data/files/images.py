"""Samples from folders of images, one subfolder per class."""

import hashlib
import math
import os
from pathlib import Path

import numpy as np
import PIL
from tqdm import tqdm

from bench.core import limits
from bench.core.cli import is_watched
from bench.core.errors import InputError
from bench.core.spec import digest
from bench.data.cache import Arrays, cached, file_digest
from bench.data.dataset import Originals
from bench.data.files.contents import Contents
from bench.tables.formats.unpack import is_visible
from bench.tables.images import open_image

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
COMMON_SIZE = 64
WORTH_CACHING_FILES, WORTH_CACHING_BYTES = 2000, 1 << 24


def from_folders(roots: list[Path], size: int | None) -> Contents:
    notes: list[str] = []
    listed = [_list(root, notes) for root in roots]
    files = [os.sep.join([str(root), *parts]) for root, own in zip(roots, listed, strict=True) for parts in own]  # noqa: PTH118
    decoded = _decode_once(roots, files, size)
    images, originals = decoded["images"], None
    if str(decoded["originals"]):
        side = images.shape[-1]
        note = (
            f"The images differ in size or are too large, so each is cropped to a square and scaled to "
            f"{side}×{side}. dataset.size sets another size; encoder=image reads the originals."
        )
        originals = Originals("photos", files, str(decoded["originals"]), "" if size else note)
    labels = np.array([parts[0] for own in listed for parts in own])
    return Contents(images, labels, len(listed[0]), originals=originals, divisor=255.0, notes=notes)


def _list(root: Path, notes: list[str]) -> list[tuple[str, ...]]:
    """Each image's path below the root, in parts."""
    found = sorted(_visible_files(str(root)))
    images = [parts for parts in found if len(parts) > 1 and parts[-1].lower().endswith(IMAGE_SUFFIXES)]
    if others := sorted(set(found) - set(images)):
        first = "/".join(others[0])
        notes.append(f"Files that are no image in a class's folder are left out: {len(others):,}, such as {first}.")
    labels = {parts[0] for parts in images}
    if not images:
        raise InputError(
            f"{root} has no subfolders with images. Put each class's images in a folder of its own. "
            f"For a folder of tables, give a pattern such as dataset.path='{root}/*.csv'."
        )
    if {label.lower() for label in labels} <= {"train", "test", "val", "valid", "validation"}:
        raise InputError(f"{root} holds splits, not classes. Point dataset.path and dataset.test_path at its folders.")
    if empty := [one for one in root.iterdir() if one.is_dir() and is_visible(one.name) and one.name not in labels]:
        raise InputError(f"{empty[0]} has no images. Add some, or remove the folder.")
    return images


def _visible_files(folder: str) -> list[tuple[str, ...]]:
    entries = [entry for entry in os.scandir(folder) if is_visible(entry.name)]
    return [
        (entry.name, *rest) for entry in entries for rest in (_visible_files(entry.path) if entry.is_dir() else [()])
    ]


def _decode_once(roots: list[Path], files: list[str], size: int | None) -> Arrays:
    try:
        facts = [(s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for s in map(os.stat, files)]
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read ({error.strerror}). Replace or remove it.") from None
    if len(files) < WORTH_CACHING_FILES and sum(fact[0] for fact in facts) < WORTH_CACHING_BYTES:
        return _decode(roots[0], files, size)
    names = [file.removeprefix(str(roots[0])).removeprefix(str(roots[-1])) for file in files]
    state = digest([names, facts, PIL.__version__, file_digest(__file__)])
    return cached(
        "images",
        digest([[str(root.resolve()) for root in roots], size]),
        lambda: {**_decode(roots[0], files, size), "state": state},
        lambda stored: str(stored.get("state")) == state,
    )


def _decode(root: Path, files: list[str], size: int | None) -> Arrays:
    """The images and, if they had to be scaled, a digest of the originals."""
    if size is None and (images := _stack(files, None)) is not None:
        return {"images": images, "originals": ""}
    size = size or COMMON_SIZE
    limits.check_values(root, len(files) * 3 * size * size)
    content = hashlib.sha256("".join(map(file_digest, files)).encode()).hexdigest()
    return {"images": _stack(files, size), "originals": content}


def _stack(files: list[str], size: int | None) -> np.ndarray | None:
    """The images as one array. None if they differ in size or are too large."""
    first = np.asarray(open_image(files[0], size))
    is_grey = (first == first[..., :1]).all()
    if len(files) * math.prod(first.shape[:2]) * (1 if is_grey else 3) > limits.MOST_VALUES:
        return None
    images = np.empty((len(files), 3, *first.shape[:2]), dtype=np.uint8)
    pause = 0.1 if is_watched() else 60  # seconds between two lines of progress
    with tqdm(files, "Reading images", unit="image", delay=2, leave=False, mininterval=pause) as progress:
        for index, file in enumerate(progress):
            if (image := np.asarray(open_image(file, size))).shape != first.shape:
                return None
            images[index] = image.transpose(2, 0, 1)
    return images
