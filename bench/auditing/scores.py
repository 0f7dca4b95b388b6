"""A model's scores, one per sample and class, and the predictions that follow from them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from bench.auditing.columns import as_array
from bench.core.errors import InputError
from bench.tables.cells import categorical_from
from bench.tables.values import as_number, text_of

NO_AND_YES = [("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes")]


@dataclass(frozen=True)
class Scores:
    values: np.ndarray  # (samples, classes); a row of NaN is an abstention
    classes: list[str]

    def predictions(self) -> pd.Categorical:
        missing = np.isnan(self.values)
        if (partly := missing.any(axis=1) & ~missing.all(axis=1)).any():
            raise InputError(f"Sample {partly.argmax() + 1} lacks some of its scores. Fill them in, or remove it.")
        return categorical_from(np.where(missing[:, 0], -1, self.values.argmax(axis=1)), self.classes)

    @cached_property
    def is_scored(self) -> np.ndarray:
        return ~np.isnan(self.values).any(axis=1)

    def strength(self, name: str) -> np.ndarray:
        """A value that ranks the samples as the class's probability does. From logits, it is the log odds."""
        at = self.classes.index(name)
        if self._are_probabilities:
            return self.values[:, at]
        best, total, runners_up = self._totals
        with np.errstate(divide="ignore", invalid="ignore"):
            others = np.where(best == at, runners_up, total + np.log1p(-np.exp(self.values[:, at] - total)))
            return self.values[:, at] - others

    @cached_property
    def confidence(self) -> np.ndarray:
        """A value that ranks the samples as the probability of their best class does."""
        if self._are_probabilities:
            return self.values.max(axis=1)
        return self.values.max(axis=1) - self._totals[2]

    @cached_property
    def _are_probabilities(self) -> bool:
        return are_probabilities(self.values)

    @cached_property
    def _totals(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Per sample: the best class, the log of all classes' summed odds, and of all but the best one's."""
        rows, best, rest = np.arange(len(self.values)), self.values.argmax(axis=1), self.values.copy()
        rest[rows, best] = -np.inf
        runners_up = logsumexp(rest, axis=1)
        with np.errstate(invalid="ignore"):
            return best, np.logaddexp(runners_up, self.values[rows, best]), runners_up


def are_probabilities(values: np.ndarray) -> bool:
    """Whether the rows are non-negative and sum to 1, allowing for scores that were saved with two decimals."""
    totals = values.sum(axis=1)  # NaN in a row without scores, which compares as False
    slack = min(0.011 + 0.005 * values.shape[1], 0.2)
    return not ((values < 0).any() or (abs(totals - 1) > slack).any())


def is_one_score(column: Collection[str], labels: Collection[str]) -> bool:
    """Whether a column's distinct values are a binary model's scores, not class names."""

    def fractional(name: str) -> bool:
        return bool((as_number(name.replace(",", ".")) or 0) % 1)

    numeric = all(as_number(name.replace(",", ".")) is not None for name in column)
    if set(labels) <= set(column) and len(column) == len(labels) + 1:  # a third answer, such as 0.5 for "unsure"
        return False
    return numeric and len(labels) <= 2 and not any(map(fractional, labels)) and any(map(fractional, column))


def two_columns(score: np.ndarray) -> np.ndarray:
    """Both classes' scores from the second's: a probability if all values lie from 0 to 1, and else a logit."""
    score = score.reshape(-1).astype(float)
    logits = (score < 0).any() or (score > 1).any()
    return np.stack([0 * np.sign(score) if logits else 1 - score, score], axis=1)


def as_scores(given: Any, classes: Sequence[Any] | None, labels: Collection[str]) -> Scores:
    """The given array or frame as Scores. A DataFrame's columns name the classes; else `classes` does, or 0, 1, ..."""
    if isinstance(given, pd.DataFrame) and all(str(name).startswith("p_") and name not in labels for name in given):
        given = given.rename(columns=lambda name: name.removeprefix("p_"))  # as in results.predictions
    values = as_array(given)
    try:
        values = values.astype(float, copy=False)
    except (TypeError, ValueError):
        raise InputError("The scores are not all numbers. Give one probability or logit per class.") from None
    if values.ndim not in (1, 2) or not values.size:
        raise InputError(f"The scores have the shape {values.shape}. Give a row per sample and a column per class.")
    if values.size == len(values):
        if np.nanmin(values) >= 0 and np.nanmax(values) > 1:
            raise InputError("A lone score exceeds 1 and is never negative. Give probabilities from 0 to 1, or logits.")
        values, classes = two_columns(values), _no_and_yes(labels) if classes is None else classes
    elif isinstance(given, pd.DataFrame) and (
        classes is None or set(map(text_of, classes)) == set(map(text_of, given))
    ):
        classes = list(given.columns)
    names = [text_of(name) for name in (range(values.shape[1]) if classes is None else classes)]
    if not len(set(names)) == len(names) == values.shape[1]:
        raise InputError(
            f"There are {len(set(names))} different class names for {values.shape[1]} scores a sample. "
            "Give one for each with --classes (in Python, classes)."
        )
    return Scores(values, names)


def _no_and_yes(labels: Collection[str]) -> list[str]:
    written = {label.casefold(): label for label in labels}
    for pair in NO_AND_YES:
        if written.keys() <= set(pair):
            return [written.get(name, name) for name in pair]
    raise InputError(
        "There is one score a sample, and it is not clear which class it stands for. Name both classes with "
        "--classes (in Python, classes), that one last."
    )
