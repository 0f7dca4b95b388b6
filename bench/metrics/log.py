"""What a classifier answered, row by row. The loop writes such a log, and so does a user's service."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

UNKNOWN = -1  # a label that has not arrived, or an answer that was not given


@dataclass(frozen=True, eq=False)
class PredictionLog:
    """Labels and predictions, with an entry a row in each array. Both are positions in `classes`."""

    classes: list[str]
    row: np.ndarray  # in the data, from 0
    label: np.ndarray
    prediction: np.ndarray
    probabilities: np.ndarray | None = None  # (rows, classes); None for a classifier that only names a class
    time: np.ndarray | None = None  # numbers, or datetime64
    group: np.ndarray | None = None  # equal for rows that belong together, such as one user's
    slices: dict[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, rows: np.ndarray | slice) -> "PredictionLog":
        arrays: dict[str, Any] = {name: own[rows] for name, own in vars(self).items() if isinstance(own, np.ndarray)}
        return replace(self, **arrays, slices={name: values[rows] for name, values in self.slices.items()})

    def labelled(self) -> "PredictionLog":
        known = self.label != UNKNOWN
        return self if known.all() else self[known]

    def frame(self) -> pd.DataFrame:
        """The log as a DataFrame, with those that it has of the columns row, time, label, prediction and p_CLASS."""
        names = np.array([*self.classes, None], dtype=object)  # UNKNOWN picks the last
        columns = {"row": self.row}
        if self.time is not None:
            columns["time"] = self.time
        columns |= {"label": names[self.label], "prediction": names[self.prediction]}
        if self.probabilities is not None:
            columns |= {f"p_{name}": values for name, values in zip(self.classes, self.probabilities.T, strict=True)}
        return pd.DataFrame(columns | self.slices)
