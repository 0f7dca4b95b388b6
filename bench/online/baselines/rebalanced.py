"""The cheapest remedy for skew: divide a classifier's probabilities by the class shares."""

from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from bench.core.codec import Storable
from bench.core.errors import InputError
from bench.online.adapters import River
from bench.online.estimators import Tags, as_estimator, seeded, tags_of


class Rebalanced(ClassifierMixin, BaseEstimator, Storable):
    """Any online classifier, River's too, with its probabilities divided by the class shares of about `span` rows.

    >>> from sklearn.naive_bayes import GaussianNB
    >>> rows, labels = [[0.0], [2.0]] * 10, ["common"] * 18 + ["rare"] * 2
    >>> Rebalanced(GaussianNB()).fit(rows, labels).predict_proba([[1.0]]).round(1).tolist()
    [[0.5, 0.5]]
    """

    assumes_equal_classes = True

    def __init__(
        self,
        estimator: Any,
        span: float = 300,
        categorical_features: list[int] | None = None,
        random_state: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.span = span
        self.categorical_features = categorical_features
        self.random_state = random_state

    @property
    def takes_raw(self) -> bool:
        return self._inner_tags.takes_raw

    @property
    def takes_new_classes(self) -> bool:
        return self._inner_tags.takes_new_classes

    @property
    def takes_times(self) -> bool:
        return self._inner_tags.takes_times

    @property
    def takes_columns(self) -> bool:
        return self._inner_tags.takes_columns

    @property
    def _inner_tags(self) -> Tags:
        return tags_of(as_estimator(self.estimator))

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Start afresh, and learn the rows in their order."""
        if hasattr(self, "estimator_"):
            delattr(self, "estimator_")
        return self.partial_fit(X, y, classes=np.unique(y))

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None, **extras: Any) -> Self:
        if classes is not None:
            extras["classes"] = classes
        estimator = self.estimator_ if hasattr(self, "estimator_") else self._start(X)
        estimator.partial_fit(self._rows(X), np.asarray(y), **extras)
        self.estimator_: Any = estimator
        self.classes_ = estimator.classes_
        labels = np.asarray(y).tolist()
        kept = 1 - 1 / self.span
        for label in self.counts_:
            self.counts_[label] *= kept ** len(labels)
        for age, label in enumerate(reversed(labels)):
            self.counts_[label] = self.counts_.get(label, 0.0) + kept**age
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "estimator_")
        counts = np.array([self.counts_.get(label, 0.0) for label in self.classes_.tolist()])
        # A class that has long been absent counts as one row, or its faintest vote would win.
        votes = self.estimator_.predict_proba(self._rows(X)) / np.maximum(counts, 1.0)
        return votes / votes.sum(axis=1, keepdims=True)

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def warm_up(self) -> None:
        if hasattr(self.estimator, "warm_up"):
            self.estimator.warm_up()

    def _rows(self, X: Any) -> Any:
        """A DataFrame's columns are taken by name. It stays a DataFrame, but River's adapter gets an array."""
        if not hasattr(X, "columns") or not hasattr(self, "feature_names_in_"):
            return np.asarray(X)
        if missing := [name for name in self.feature_names_in_ if name not in X.columns]:
            raise InputError(f"The rows lack the column {missing[0]!r}. Give the columns that it was fitted on.")
        rows = X[list(self.feature_names_in_)]
        return np.asarray(rows) if isinstance(as_estimator(self.estimator), River) else rows

    def _start(self, X: Any) -> Any:
        if hasattr(X, "columns"):
            self.feature_names_in_ = np.array(list(X.columns), dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        if not isinstance(self.span, Real) or not self.span > 1:
            raise InputError(f"span={self.span!r}: give a number of rows above 1.")
        estimator = clone(as_estimator(self.estimator), safe=False)
        if not hasattr(estimator, "predict_proba"):
            raise InputError(f"{type(self.estimator).__name__} has no probabilities to divide. Give another estimator.")
        if self.categorical_features is not None:
            estimator.set_params(categorical_features=self.categorical_features)
        self.counts_: dict[Any, float] = {}
        return seeded(estimator, np.random.default_rng(self.random_state))
