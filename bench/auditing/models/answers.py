"""What a model said, batch by batch: classes, a score per class or one score, alone or among other outputs."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from bench.auditing.columns import as_array
from bench.auditing.scores import two_columns
from bench.core.errors import InputError

log = logging.getLogger(__name__)
SCORE_KEYS = ["logits", "logit", "scores", "probs", "probabilities", "log_probs", "predictions", "out", "output"]


class ModelAnswers:
    def __init__(self, name: str) -> None:
        self.name = name
        self._parts: dict[object, list[np.ndarray]] = defaultdict(list)
        self._widths: dict[object, int] = {}
        self._has_nan: set[object] = set()

    def add(self, output: Any, rows: int) -> None:
        for key, part in _parts(output).items():
            values = as_array(part)
            values = values.reshape(1, -1) if rows == 1 and values.ndim < 2 else values  # undoes a squeeze()
            if values.ndim in (1, 2) and len(values) == rows and values.size:
                self._widths[key] = width = values.size // rows
                if values.dtype.kind == "f" and np.isnan(values).any():
                    self._has_nan.add(key)
                self._parts[key].append(values.copy() if width > 1 else values.reshape(-1).copy())

    def read(self, labels: np.ndarray, classes: int, gives_classes: bool) -> np.ndarray:
        """Scores with a column per class, or the classes if the model names them."""
        key = self._choose(len(labels), classes)
        if key in self._has_nan:
            raise InputError(
                f"The model `{self.name}` returns NaN, so it has no accuracy. Check its weights and inputs."
            )
        values, width = np.concatenate(self._parts[key]), self._widths[key]
        if width > 1:
            return values
        if values.dtype.kind != "f" or gives_classes or set(np.unique(values)) <= set(labels.tolist()):
            return values
        if classes > 2:
            raise InputError(f"`{self.name}` returns one number a sample, for {classes} classes. Return one per class.")
        if 0 <= values.min() <= values.max() <= 1:
            log.warning(
                "All outputs of `%s` lie from 0 to 1, so they are read as probabilities, not logits.", self.name
            )
        return two_columns(values)

    def _choose(self, rows: int, classes: int) -> object:
        """Of several outputs, the one with a score per class. Features may come before it or after."""
        whole = [key for key, parts in self._parts.items() if sum(map(len, parts)) == rows]
        fitting = [key for key in whole if self._widths[key] == classes or (self._widths[key], classes) == (1, 2)]
        if not (chosen := whole if len(whole) == 1 else fitting):
            raise InputError(
                f"The model `{self.name}` must return one score per sample and class. Wrap it so that it does or, if "
                "it returns several things, give class_names so that the scores can be told by their width."
            )
        if len(chosen) > 1:
            log.warning("`%s` returns several things that could be its scores. The first is used.", self.name)
        return chosen[0]


class EstimatorScores:
    """Collects an estimator's scores, if it has any, for the test of ranking."""

    def __init__(self, model: Any) -> None:
        self._classes = getattr(model, "classes_", None)
        self._score = getattr(model, "predict_proba", None) or getattr(model, "decision_function", None)
        self._parts: list[np.ndarray] = []

    def add(self, inputs: Any) -> None:
        if self._score and self._classes is not None:
            self._parts.append(as_array(self._score(as_array(inputs) if hasattr(inputs, "detach") else inputs)))

    def read(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The scores, and the class of each column."""
        if not self._parts:
            return None
        values, classes = np.concatenate(self._parts), np.asarray(self._classes)
        if values.ndim == 1:
            values = two_columns(values)
        return (values, classes) if values.shape[1] == len(classes) else None  # else a score per pair of classes


def _parts(output: Any) -> dict[object, Any]:
    several = isinstance(output, list) and any(getattr(part, "ndim", 0) > 1 for part in output)
    if hasattr(output, "_asdict"):
        output = output._asdict()
    elif hasattr(output, "logits"):
        return {"logits": output.logits}
    elif isinstance(output, tuple) or several:
        output = dict(enumerate(output))
    if not isinstance(output, Mapping):
        return {0: output}
    arrays = {key: part for key, part in output.items() if hasattr(part, "shape")}
    return next(({key: arrays[key]} for key in SCORE_KEYS if key in arrays), arrays)
