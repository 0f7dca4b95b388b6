"""The model that is in service today, by the scores that it has logged."""

from typing import Self

import numpy as np

from bench.core.codec import Storable
from bench.core.errors import InputError
from bench.tables.cells import listing


class Logged(Storable):
    """Answers with a `column` of scores for the class `positive`, by default the rarest. It learns nothing.

    $ python -m bench.run experiment=prequential dataset=bananas learner=logged learner.column=1
    """

    takes_raw = takes_one_column = takes_new_classes = answers_untrained = True

    def __init__(self, column: str | int | None, positive: str | int | bool | None = None) -> None:
        if column is None:
            raise InputError("learner=logged needs the column of scores. Name it with learner.column.")
        self.column, self.positive = column, positive

    def introduce(self, scores: np.ndarray, counts: dict[str, int], is_feature: bool) -> None:
        """Set up from all the scores, and from the number of rows of each class."""
        names, rows = list(counts), np.array(list(counts.values()), float)
        if self.positive is not None and str(self.positive) not in names:
            raise InputError(f"learner.positive={self.positive} is no class. Give one of {listing(names)}.")
        self.classes_ = np.arange(len(names))
        rarest = len(rows) - 1 - int(np.where(rows > 0, rows, np.inf)[::-1].argmin())
        self.at_ = rarest if self.positive is None else names.index(str(self.positive))
        rows[self.at_] = 0
        self.others_ = rows / max(rows.sum(), 1)
        self.range_ = min(float(scores.min()), 0.0), max(float(scores.max()), 1.0)
        self.notes = [
            f"Column {self.column!r} holds no probabilities, so it is scaled to them. Only PR AUC, ROC AUC and a "
            "budget's precision, which need no more than the order, then judge that model."
        ] * (self.range_ != (0, 1))
        self.notes += [
            f"Column {self.column!r} is a feature too, so other learners see that model's scores. To keep it from "
            "them, list it in dataset.ignore."
        ] * is_feature

    def partial_fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """The score for the positive class. The others share the rest in proportion to their rows."""
        low, high = self.range_
        scores = np.clip((X[:, :1] - low) / (high - low), 0, 1)
        return np.where(self.classes_ == self.at_, scores, (1 - scores) * self.others_)
