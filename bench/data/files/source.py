"""`dataset=file`: a user's own samples, split and scaled."""

import logging
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from bench.core.errors import InputError
from bench.core.labels import in_order, lookalikes
from bench.core.limits import check_classes
from bench.core.options import Natural
from bench.core.seeds import generator
from bench.data.dataset import Dataset, hold_out
from bench.data.files.readers import Samples, from_folder, from_npz, from_table

log = logging.getLogger(__name__)
MARKS = {"comma": ",", "point": ".", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}


def load(
    path: str,
    test_path: str | None = None,
    test_share: Annotated[float, Field(gt=0, lt=1)] = 0.2,
    split_seed: Natural = 0,
    label: str = "label",
    subclass: str | None = None,
    ignore: list[str] | str | None = None,
    scale: Literal["standard", "none"] = "standard",
    separator: Literal["comma", "semicolon", "tab", "bar", "space"] | None = None,
    decimal: Literal["comma", "point"] | None = None,
) -> Dataset:
    ignored = [ignore] if isinstance(ignore, str) else ignore or []

    def read(name: str, columns: list[str] | None = None) -> Samples:
        file = Path(name).expanduser()
        if file.is_dir():
            if subclass:
                raise InputError("A folder of images has no subclass column. Leave dataset.subclass out.")
            return from_folder(file)
        if file.suffix.lower() == ".npz":
            return from_npz(file, label, subclass, ignored)
        if file.suffix.lower() in (".pkl", ".pickle", ".pt", ".npy", ".xlsx", ".xls", ".json", ".zip", ".gz"):
            raise InputError(f"{file.suffix} files are not read. Save the data as CSV, Parquet, NPZ or image folders.")
        return from_table(file, label, subclass, ignored, MARKS.get(separator or ""), MARKS.get(decimal or ""), columns)

    parts = [read(path)]
    if test_path:
        parts.append(read(test_path, parts[0].columns))
        _check_test_set(parts[0], parts[1], test_path)
    class_names, subclass_names, class_of, subclasses = _encode(parts, path)
    if test_path:
        inputs, train_size = np.concatenate([part.inputs for part in parts]), len(parts[0].inputs)
    else:
        test = hold_out(subclasses, test_share, generator(split_seed, "test"))
        if (tested := np.bincount(class_of[subclasses[test]], minlength=len(class_names))).min() == 0:
            name = class_names[tested.argmin()]
            raise InputError(
                f"{path}: class {name!r} (first at sample {(parts[0].labels == name).argmax() + 1}) is too small to "
                "split into training and test samples. Add samples, remove it, or give dataset.test_path."
            )
        order = np.argsort(test, kind="stable")
        inputs, subclasses, train_size = parts[0].inputs[order], subclasses[order], int((~test).sum())
    if inputs.ndim == 4 and (inputs == inputs[:, :1]).all():
        inputs = inputs[:, :1]  # grey, however it was saved
    inputs = np.ascontiguousarray(inputs)
    _note_repeats(inputs[:train_size], inputs[train_size:], test_path or path)
    if inputs.ndim == 2:
        if scale == "standard":
            mean, spread = inputs[:train_size].mean(0), inputs[:train_size].std(0)
            inputs -= mean
            inputs /= np.where(spread > 1e-10 * abs(mean), spread, 1)
        inputs = inputs.astype(np.float32)
    divisor = 255.0 if inputs.dtype == np.uint8 else 1.0
    return Dataset(inputs, subclasses, train_size, class_names, subclass_names, class_of, divisor)


def _check_test_set(train: Samples, test: Samples, test_path: str) -> None:
    forms = [f"{part.inputs.dtype} of shape {part.inputs.shape[1:]}" for part in (test, train)]
    if forms[0] != forms[1]:
        raise InputError(f"{test_path} holds {forms[0]}, but the training set {forms[1]}. Save both alike.")
    if new := set(test.labels.tolist()) - set(train.labels.tolist()):
        raise InputError(f"{test_path} has class {min(new)!r}, which the training set lacks. Check its spelling.")
    if untested := set(train.labels.tolist()) - set(test.labels.tolist()):
        log.warning(
            "%s has no sample of %s, so no result covers that.", test_path, ", ".join(map(repr, in_order(untested)))
        )


def _note_repeats(train: np.ndarray, test: np.ndarray, path: str) -> None:
    """A few repeats are normal with coarse features."""
    trained = {hash(sample.tobytes()) for sample in train}
    if (repeats := sum(hash(sample.tobytes()) in trained for sample in test)) > len(test) / 10:
        log.warning(
            "%s: %d of %d test samples are also training samples, so accuracy may be too high.",
            path,
            repeats,
            len(test),
        )


def _encode(parts: list[Samples], path: str) -> tuple[list[str], list[str], np.ndarray, np.ndarray]:
    """Class names, subclass names, each subclass's class, and each sample's subclass."""
    labels = [label for part in parts for label in part.labels.tolist()]
    kinds = [kind for part in parts for kind in (part.labels if part.subclasses is None else part.subclasses).tolist()]
    pairs = set(zip(labels, kinds, strict=True))
    check_classes(path, len(pairs))
    classes, kind_names = in_order(labels), in_order(kinds)
    if len(classes) < 2:
        raise InputError(f"{path} has only the class {classes[0]!r}. Two or more are needed; check dataset.label.")
    if alike := lookalikes(classes):
        log.warning("%s: %r and %r count as two classes. If they are one, spell them alike.", path, *alike)
    ordered = sorted(pairs, key=lambda pair: (classes.index(pair[0]), kind_names.index(pair[1])))
    names = [kind if len(kind_names) == len(pairs) else f"{label}/{kind}" for label, kind in ordered]
    index = {pair: position for position, pair in enumerate(ordered)}
    subclasses = np.array([index[pair] for pair in zip(labels, kinds, strict=True)])
    return classes, names, np.array([classes.index(label) for label, _ in ordered]), subclasses
