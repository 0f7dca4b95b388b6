"""One reader per kind of file that `dataset=file` takes."""

import logging
import math
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from bench.core.errors import InputError
from bench.core.limits import check_file, check_values
from bench.data.files.tabular import fits_float32, normal, read_table

log = logging.getLogger(__name__)
IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx"}


@dataclass(frozen=True)
class Samples:
    inputs: np.ndarray  # vectors are float64 until scaled: float32 would round a timestamp to two minutes
    labels: np.ndarray  # text
    subclasses: np.ndarray | None = None
    columns: list[str] | None = None


def from_table(
    path: Path,
    label: str,
    subclass: str | None,
    ignore: list[str],
    separator: str | None,
    decimal: str | None,
    columns: list[str] | None,
) -> Samples:
    """`columns` are the training file's features, when this is a test file."""
    table = read_table(path, label, "dataset.label and dataset.separator", separator)
    labels = table.index(label, "dataset.label")
    kinds = table.index(subclass, "dataset.subclass") if subclass else None
    if columns is None:
        others = {labels, kinds, *(table.index(name, "dataset.ignore") for name in ignore)}
        columns = [name for position, name in enumerate(table.names) if position not in others]
    if not columns:
        raise InputError(f"{path} has no feature columns. Add some, or shorten dataset.ignore.")
    inputs = table.numbers([table.index(name, "that it has the training file's columns") for name in columns], decimal)
    if inputs.shape[1] == len(columns) and len(inputs) > 10:
        for position in np.flatnonzero((np.diff(inputs[:1000], axis=0) == 1).all(axis=0)):
            log.warning(
                "%s: column %r counts the rows. If it is no feature, list it in dataset.ignore.",
                path,
                columns[position],
            )
    return Samples(inputs, table.text(labels), None if kinds is None else table.text(kinds), columns)


def from_npz(path: Path, label: str, subclass: str | None, ignore: list[str]) -> Samples:
    check_file(path)
    try:
        with zipfile.ZipFile(path) as archive:
            check_values(path, sum(entry.file_size for entry in archive.infolist()) // 4)
        with np.load(path, allow_pickle=False) as file:
            arrays = {normal(name): file[name] for name in file if normal(name) not in map(normal, ignore)}
    except InputError:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        if "pickle" in str(error):
            raise InputError(
                f"{path} holds Python objects, which are never loaded. Save text with .astype(str)."
            ) from None
        raise InputError(f"{path} is not a whole NPZ file ({error}). Save it again with numpy.savez.") from None
    held = ", ".join(arrays)

    def text(names: list[str], option: str) -> np.ndarray:
        name = next((normal(name) for name in names if normal(name) in arrays), None)
        if name is None or (values := arrays.pop(name).squeeze()).ndim != 1:
            raise InputError(
                f"{path} has no array {names[0]!r} with one value per sample; it has {held}. Set {option}."
            )
        words = np.char.strip(np.char.decode(values, "utf-8") if values.dtype.kind == "S" else values.astype(str))
        if (missing := (words == "") | (values != values)).any():
            raise InputError(f"{path}: {name}[{missing.argmax()}] is missing. Fill it in, or remove the sample.")
        return words

    labels = text([label, "y", "labels"] if label == "label" else [label], "dataset.label")
    kinds = text([subclass], "dataset.subclass") if subclass else None
    if len(arrays) != 1:
        raise InputError(f"{path} needs one array of features beside the labels; it has {held}. Set dataset.ignore.")
    name, inputs = arrays.popitem()
    if inputs.dtype.kind not in "biuf" or not 1 <= inputs.ndim <= 4 or not inputs.size:
        raise InputError(f"{path}: {name} must hold numbers, as vectors or images. Save it as such.")
    if len(inputs) != len(labels) or (kinds is not None and len(kinds) != len(labels)):
        raise InputError(f"{path}: the arrays differ in length. Give one label per sample.")
    inputs = _as_images(inputs, path) if inputs.ndim > 2 else inputs.reshape(len(inputs), -1).astype(np.float64)
    if not (finite := fits_float32(inputs)).all():
        raise InputError(f"{path}: {name}[{finite.argmin()}] has a missing or too large value. Correct or remove it.")
    return Samples(inputs, labels, kinds)


def _as_images(array: np.ndarray, path: Path) -> np.ndarray:
    if array.ndim == 3:
        array = array[:, None]
    elif array.shape[1] > 4 >= array.shape[3]:
        array = array.transpose(0, 3, 1, 2)
    if array.dtype.kind in "iu" and array.min() >= 0 and array.max() <= 255:
        return array.astype(np.uint8)
    if array.max() > 16:
        log.warning("%s: images that are not 8-bit are used unscaled, and these reach %g.", path, array.max())
    return array.astype(np.float32)


def from_folder(root: Path) -> Samples:
    parts = {file: file.relative_to(root).parts for file in sorted(_visible_files(root))}
    files = [file for file in parts if len(parts[file]) > 1 and file.suffix.lower() in IMAGE_SUFFIXES]
    if others := sorted(parts.keys() - set(files)):
        log.warning(
            "%d files are no image in a class's folder, and are left out; the first is %s.", len(others), others[0]
        )
    labels = [parts[file][0] for file in files]
    if not files:
        raise InputError(f"{root} has no subfolders with images. Put each class's images in a folder of its own.")
    if {label.lower() for label in labels} <= {"train", "test", "val", "valid", "validation"}:
        raise InputError(f"{root} holds splits, not classes. Point dataset.path and dataset.test_path at its folders.")
    if empty := [
        folder for folder in root.iterdir() if folder.is_dir() and _visible(folder) and folder.name not in labels
    ]:
        raise InputError(f"{empty[0]} has no images. Add some, or remove the folder.")
    first = _image(files[0], len(files))
    images = np.empty((len(files), *first.shape), dtype=np.uint8)
    for index, file in enumerate(files):
        if (image := _image(file, len(files))).shape != first.shape:
            sizes = ["×".join(map(str, one.shape[:0:-1])) for one in (image, first)]
            raise InputError(f"{file} is {sizes[0]}, but {files[0]} is {sizes[1]}. Resize all images to one size.")
        images[index] = image
    return Samples(images, np.array(labels))


def _visible(path: Path) -> bool:
    return not path.name.startswith(".") and path.name.lower() not in SYSTEM_FILES


def _visible_files(folder: Path) -> list[Path]:
    entries = filter(_visible, folder.iterdir())
    return [file for entry in entries for file in (_visible_files(entry) if entry.is_dir() else [entry])]


def _image(file: Path, count: int) -> np.ndarray:
    """As 8-bit RGB, upright, on white where it is transparent."""
    try:
        with Image.open(file) as image:
            check_values(file.parents[1], count * math.prod(image.size) * len(image.getbands()))
            if image.mode.startswith(("I", "F")):
                raise InputError(f"{file} has more than 8 bits a pixel. Convert it, or save the arrays as NPZ.")
            upright = ImageOps.exif_transpose(image).convert("RGBA")
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{file} cannot be read as an image ({error}). Replace or remove it.") from None
    return np.asarray(Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright)).transpose(2, 0, 1)[:3]
