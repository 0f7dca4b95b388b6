"""What a predictor says about a batch of rows."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bench.core.errors import Diverged
from bench.online.classes import Classes


class Answers(NamedTuple):
    prediction: np.ndarray  # positions among the classes
    probabilities: np.ndarray | None

    @staticmethod
    def joined(parts: list["Answers"]) -> "Answers":
        prediction = np.concatenate([np.empty(0, dtype=np.int64), *(part.prediction for part in parts)])
        probabilities = [part.probabilities for part in parts if part.probabilities is not None]
        return Answers(prediction, np.concatenate(probabilities) if probabilities else None)

    @staticmethod
    def most_probable(estimator: Any, own: np.ndarray, classes: int) -> "Answers":
        """The answers from an estimator's probabilities, which have a column for each class that it knows."""
        probabilities = np.zeros((len(own), classes))
        probabilities[:, estimator.classes_] = own
        if not np.isfinite(probabilities).all():
            raise Diverged("its probabilities are not finite. Try a larger trainer.batch_size, or another estimator.")
        return Answers(probabilities.argmax(axis=1), probabilities)

    def part(self, rows: np.ndarray) -> "Answers":
        return Answers(self.prediction[rows], None if self.probabilities is None else self.probabilities[rows])

    def frame(self, classes: Classes, index: pd.Index | None) -> pd.DataFrame:
        """The answers as a DataFrame, with the columns that the monitor reads."""
        columns = {"prediction": classes.names_at(self.prediction) if len(classes) else [None] * len(self.prediction)}
        if self.probabilities is not None:
            columns |= {f"p_{name}": own for name, own in zip(classes.names, self.probabilities.T, strict=True)}
        return pd.DataFrame(columns, index)


def blind_answers(estimator: Any, rows: int, classes: int) -> Answers:
    uniform = np.full((rows, classes), 1 / max(classes, 1))
    return Answers(np.zeros(rows, dtype=np.int64), uniform if hasattr(estimator, "predict_proba") else None)


def answers_of(estimator: Any, numbers: np.ndarray, classes: int, needs_probabilities: bool) -> Answers:
    if not needs_probabilities and hasattr(estimator, "best_classes"):
        return Answers(estimator.best_classes(numbers), None)
    if not hasattr(estimator, "predict_proba"):
        return Answers(np.asarray(estimator.predict(numbers), dtype=np.int64), None)
    return Answers.most_probable(estimator, estimator.predict_proba(numbers), classes)
