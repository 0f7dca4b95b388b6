"""Name each configuration by all that was chosen differently for it."""

from collections import Counter
from collections.abc import Iterable
from pathlib import PureWindowsPath
from typing import Any

import pandas as pd

SETTING = ["experiment", "dataset", "split", "diversity", "stream", "imbalance", "evaluation"]  # the problem
METHOD = ["method", "learner", "encoder", "memory", "retrieval", "loss", "model", "augment", "trainer", "latent"]
METHOD += ["decision", "protocol"]
IDENTITY = ["dataset", "dataset.path", "dataset.name"]  # what tells data sets apart; other keys say how one is read
PACKED = {".gz", ".bz2", ".xz", ".zst", ".zip", ".lz4"}


def axes_of(runs: pd.DataFrame, groups: list[str], given: set[str]) -> list[str]:
    """The columns that tell configurations apart.

    What a named method or experiment brings with it goes without saying. Whatever else takes two values is listed,
    even where an earlier column would do to tell the runs apart.
    """
    axes: list[str] = []
    for column in (column for group in groups for column in runs.columns if column.partition(".")[0] == group):
        is_named = column in given or "." in column or not {"method", "experiment"} & {*axes}
        varies = len({repr(value) for value in runs[column] if value is not None}) > 1
        # A column that is merely absent in some runs, as the memory is for a learner without one, adds nothing.
        if (is_named and varies) or distinct(runs, [*axes, column]) > distinct(runs, axes):
            axes.append(column)
    return axes


def distinct(runs: pd.DataFrame, columns: list[str]) -> int:
    return len(set(zip(*(runs[column] for column in columns), strict=True))) or 1


def axis_names(runs: pd.DataFrame, axes: list[str]) -> pd.Series:
    short = [axis.partition(".")[2] for axis in axes]

    def word(axis: str, value: Any, in_full: bool) -> str:
        if axis in IDENTITY and not in_full:
            return str(value)
        if "." in axis:
            key = axis.partition(".")[2]
            return f"{axis if in_full or short.count(key) > 1 else key}={value}"
        return f"{axis}={value}" if in_full or value == "none" else str(value)

    rows = list(zip(*(runs[axis] for axis in axes), strict=True)) or [()] * len(runs)
    for in_full in (False, True):  # in full only where two configurations would else get one name
        names = [" ".join(word(a, v, in_full) for a, v in zip(axes, row, strict=True) if v is not None) for row in rows]
        if len(set(names)) == distinct(runs, axes):
            break
    return pd.Series(names, index=runs.index, dtype=object)


def stems(paths: Iterable[str]) -> dict[str, str]:
    """Each path's stem; where two would be equal, as much of the path as tells them apart.

    >>> list(stems(["streams/rain.csv.gz", "a/train.csv", "b/train.csv"]).values())
    ['rain', 'a/train', 'b/train']
    """
    names = {path: _longer_names(path) for path in paths}
    uses = Counter(name for own in names.values() for name in set(own))
    return {path: next((name for name in own if uses[name] == 1), path) for path, own in names.items()}


def _longer_names(path: str) -> list[str]:
    file = PureWindowsPath(path)  # it takes either kind of slash
    stem = PureWindowsPath(file.stem).stem if file.suffix.lower() in PACKED else file.stem
    folders = [file.parent.parts[-depth:] for depth in range(1, len(file.parent.parts) + 1)]
    return [stem or path, file.name, *("/".join([*parts, name]) for parts in folders for name in (stem, file.name))]


def with_stems(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs as a reader sees them: paths become stems, and among other data sets a file goes by its stem."""
    shown = runs.copy()
    for column in (column for column in runs.columns if "." in column and column.endswith("path")):
        names = stems(value for value in runs[column] if isinstance(value, str))
        shown[column] = pd.Series([names.get(value, value) for value in runs[column]], runs.index, dtype=object)
    if "dataset.path" in runs and runs["dataset"].nunique() > 1:
        is_file = (runs["dataset"] == "file") & runs["dataset.path"].notna()
        shown.loc[is_file, "dataset"] = shown.loc[is_file, "dataset.path"]
        shown.loc[is_file, "dataset.path"] = None
    return shown
