"""Samples from NumPy's NPZ files."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from bench.core.errors import InputError
from bench.core.limits import check_file, check_values
from bench.data.files.contents import Contents
from bench.tables.cells import comparable_name
from bench.tables.images import channels_first
from bench.tables.infer.keys import Keys
from bench.tables.table import Table
from bench.tables.values import LARGEST

LARGEST_UNSCALED = 16  # images within it may be standardised already


def from_npz(paths: list[Path], keys: Keys) -> Contents:
    if keys.text or keys.categorical or keys.label_time:
        raise InputError(f"{paths[0]} has no columns for dataset.text, categorical or label_time. Save it as a table.")
    parts = [_arrays(path, keys) for path in paths]
    train, test = (f"{part['inputs'].dtype} of shape {part['inputs'].shape[1:]}" for part in (parts[0], parts[-1]))
    if train != test:
        raise InputError(f"{paths[-1]} holds {test}, but the training set {train}. Save both alike.")
    whole = parts[0] if len(parts) == 1 else {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    values = whole["inputs"]
    inputs = Table.of_numbers(np.ascontiguousarray(values)) if values.ndim == 2 else values
    return Contents(
        inputs,
        whole["labels"],
        len(parts[0]["labels"]),
        whole.get("subclasses"),
        whole.get("moments"),
        groups=whole.get("groups"),
        divisor=1.0 if values.ndim == 2 else _brightest(parts[0]["inputs"]),
    )


def _brightest(images: np.ndarray) -> float:
    """The largest value that images of this depth can have: 255, or such as 4,095 for 12 bits."""
    if images.dtype != np.uint8 and images.max() <= LARGEST_UNSCALED:
        return 1.0
    return 2.0 ** max(8, int(images.max()).bit_length()) - 1


def _arrays(path: Path, keys: Keys) -> dict[str, np.ndarray]:
    label, subclass, ignore = keys.label or "label", keys.subclass, keys.ignore
    check_file(path)
    try:
        with zipfile.ZipFile(path) as archive:
            check_values(path, sum(entry.file_size for entry in archive.infolist()) // 4)
        with np.load(path, allow_pickle=False) as file:
            arrays = {
                comparable_name(name): file[name]
                for name in file
                if comparable_name(name) not in map(comparable_name, ignore)
            }
    except InputError:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        if "pickle" in str(error):
            raise InputError(
                f"{path} holds Python objects, which are never loaded. Save text with .astype(str)."
            ) from None
        raise InputError(f"{path} is not a whole NPZ file ({error}). Save it again with numpy.savez.") from None
    held = ", ".join(arrays)

    def take(names: list[str], option: str) -> np.ndarray:
        name = next((comparable_name(name) for name in names if comparable_name(name) in arrays), None)
        if name is None or (values := arrays.pop(name).squeeze()).ndim != 1:
            raise InputError(
                f"{path} has no array {names[0]!r} with one value per sample; it has {held}. Set {option}."
            )
        return values

    def text(names: list[str], option: str) -> np.ndarray:
        values = take(names, option)
        words = np.char.strip(np.char.decode(values, "utf-8") if values.dtype.kind == "S" else values.astype(str))
        if (missing := (words == "") | (values != values)).any():
            raise InputError(f"{path}: {names[0]}[{missing.argmax()}] is missing. Fill it in, or remove the sample.")
        return words

    found = {"labels": text([label, "y", "labels"] if label == "label" else [label], "dataset.label")}
    if subclass:
        found["subclasses"] = text([subclass], "dataset.subclass")
    if keys.group:
        found["groups"] = text([keys.group], "dataset.group")
    if keys.time:
        found["moments"] = moments = take([keys.time], "dataset.time")
        if moments.dtype.kind not in "iufM" or (moments != moments).any():
            raise InputError(f"{path}: {keys.time} must hold a number or a datetime64 for every sample. Save it so.")
    if len(arrays) != 1:
        raise InputError(f"{path} needs one array of features beside the labels; it has {held}. Set dataset.ignore.")
    name, inputs = arrays.popitem()
    if inputs.dtype.kind not in "biuf" or not 1 <= inputs.ndim <= 4 or not inputs.size:
        raise InputError(f"{path}: {name} must hold numbers, as vectors or images. Save it as such.")
    if any(len(values) != len(inputs) for values in found.values()):
        raise InputError(f"{path}: the arrays differ in length. Give one label per sample.")
    inputs = _as_images(inputs) if inputs.ndim > 2 else inputs.reshape(len(inputs), -1).astype(np.float64)
    if inputs.dtype.kind == "f":
        unfit = abs(inputs) > LARGEST if inputs.ndim == 2 else ~np.isfinite(inputs)  # a vector's gaps are filled in
        if (bad := unfit.reshape(len(inputs), -1).any(axis=1)).any():
            raise InputError(f"{path}: {name}[{bad.argmax()}] has a missing or too large value. Correct or remove it.")
    return {"inputs": inputs, **found}


def _as_images(array: np.ndarray) -> np.ndarray:
    array = channels_first(array)
    if array.dtype.kind in "iu" and array.min() >= 0 and array.max() <= 255:
        return array.astype(np.uint8)
    return array.astype(np.float32)
