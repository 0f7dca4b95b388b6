"""What a team would build first: boosting on the raw columns of all labelled rows, fitted again every night."""

from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.special import softmax
from sklearn.utils import check_random_state

from bench.core.options import Count, checked
from bench.online.boosted import BoostedTrees, varies
from bench.online.classifier import StreamClassifier, category_mask
from bench.online.turns import aside
from bench.tables.encode.calendar import DAY

ROWS_A_DAY = 1_000  # where the rows have no times
RIDGE = 1.0  # without one, a leaf of a rare class runs away


class Nightly(StreamClassifier):
    """scikit-learn's gradient boosting with so many `trees`. A predictor adds the hour and the weekday to its rows.

    It is fitted again when a row of a new day is learned, if the rows have grown by the share `growth`. The default
    means every night of the first 400, and over 200 times while the rows double. On its first day it is fitted
    whenever they have doubled.

    >>> rows, labels = np.arange(100.0)[:, None], ["low"] * 50 + ["high"] * 50
    >>> Nightly(trees=10).fit(rows, labels).predict([[3.0], [97.0]]).tolist()
    ['low', 'high']
    """

    takes_raw = takes_times = takes_clock = True
    is_asked = False  # for an answer, since the last fit; a model that nobody asks is not fitted until somebody does
    batches_: list[tuple[Any, ...]]  # of rows and labels; the first is what the model is fitted on
    seen_: int  # rows in all,
    due_: int  # in that batch,
    fitted_: int  # and behind the model
    first_day_: float
    day_: float
    model_: BoostedTrees | None

    def __init__(
        self,
        trees: int = 100,
        growth: float = 0.0025,
        categorical_features: list[int] | None = None,
        random_state: int | None = None,
    ) -> None:
        self.trees = trees
        self.growth = growth
        self.categorical_features = categorical_features
        self.random_state = random_state

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None, times: ArrayLike | None = None
    ) -> Self:
        """Keep the rows, and fit if that is due. `times` are in seconds."""
        rows, labels = self._rows_to_learn(X, y, classes)
        self.batches_.append((rows.copy(), labels))
        self.seen_ += len(rows)
        day = self.seen_ // ROWS_A_DAY if times is None else np.fmax.reduce(np.asarray(times, float)) // DAY
        self.first_day_ = np.fmin(self.first_day_, day)
        is_first_day = not np.fmax(self.day_, day) > self.first_day_
        has_grown = self.seen_ >= (2 if is_first_day else 1 + self.growth) * self.due_
        if has_grown and (is_first_day or day > self.day_):
            self.batches_, self.day_ = [tuple(map(np.concatenate, zip(*self.batches_, strict=True)))], day
            if self.is_asked:
                with aside():
                    model = self._fitted()
                self.model_, self.fitted_, self.is_asked = model, self.seen_, False
            self.due_ = self.seen_
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """A class that the latest fit did not meet gets 0."""
        rows = self._rows_to_predict(X)
        if self.fitted_ < self.due_:
            self.model_, self.fitted_ = self._fitted(), self.due_
        self.is_asked, probabilities = True, np.zeros((len(rows), len(self.numbers_)))
        if self.model_:
            probabilities[:, self.model_.classes] = softmax(self.model_.scores(rows), axis=1)
        else:
            probabilities[:] = np.bincount(self.batches_[0][1], minlength=len(self.numbers_)) / self.due_
        return self._in_order_of_classes(probabilities)

    def _start(self, width: int) -> None:
        checked("trees", self.trees, Count)
        checked("growth", self.growth, Annotated[float, Field(ge=0)])
        self.is_category_ = category_mask(self.categorical_features, width)
        self.seed_ = int(check_random_state(self.random_state).randint(2**31 - 1))
        self.batches_ = []
        self.seen_ = self.due_ = self.fitted_ = 0
        self.first_day_ = self.day_ = np.nan
        self.model_ = None

    def _fitted(self) -> BoostedTrees | None:
        """A model of the rows so far. None if they have one class, or no column varies."""
        rows, labels = self.batches_[0]
        if len(np.unique(labels)) == 1 or not len(used := np.flatnonzero(varies(rows))):
            return None
        settings = {"max_iter": self.trees, "l2_regularization": RIDGE, "random_state": self.seed_}
        return BoostedTrees(rows, labels, self.is_category_, used, **settings)
