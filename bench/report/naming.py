"""Name each configuration by all that was chosen differently for it."""

from typing import Any

import pandas as pd

SETTING = ["experiment", "dataset", "split", "diversity", "stream", "imbalance", "evaluation"]  # the problem
METHOD = ["method", "learner", "encoder", "memory", "retrieval", "loss", "model", "augment", "trainer", "latent"]
METHOD += ["protocol"]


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
