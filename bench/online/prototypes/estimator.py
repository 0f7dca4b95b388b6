import copy
from numbers import Integral, Real
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from bench.core.codec import Storable
from bench.core.errors import InputError
from bench.core.options import Count
from bench.online.prototypes.horizons import LEAST_SHRINKAGE, STEP, Horizons
from bench.tables.encode.scaling import LARGEST_SCALED, Scaler

MOST_GROWTH = 1000  # of a column at once, so that the covariance stays within single precision
Shrinkage = Annotated[float, Field(ge=LEAST_SHRINKAGE, le=1)]


class Prototypes(Storable, ClassifierMixin, BaseEstimator):
    """A one-pass classifier that keeps up to `per_class` running means a class. docs/prototypes.md is the guide.

    `shrinkage` moves the covariance towards its mean variance. `scale=False` is for columns that share a unit, as
    pixels and embeddings do. All classes have the same prior.

    >>> model = Prototypes().fit([[0, 5000], [1, 5200], [9, 5100], [10, 4900]], ["a", "a", "b", "b"])
    >>> model.predict([[9, 5000]]).tolist()
    ['b']
    """

    takes_new_classes = assumes_equal_classes = True

    def __init__(self, per_class: Count = 30, shrinkage: Shrinkage = 0.02, scale: bool = True) -> None:
        self.per_class = per_class
        self.shrinkage = shrinkage
        self.scale = scale

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Learning writes to the arrays, which joblib may have mapped read-only. Version 0.2.0 did not scale."""
        super().__setstate__(
            {"scale": False, "scaler_": None, **copy.deepcopy(state)} if "horizons_" in state else state
        )

    def warm_up(self) -> None:
        """Compile the loops, or load them from the cache."""
        Prototypes().fit([[0.0], [1.0]], [0, 1]).predict([[0.0]])

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Start afresh, and learn the rows in their order."""
        if hasattr(self, "horizons_"):
            delattr(self, "horizons_")
        return self.partial_fit(X, y)

    def partial_fit(self, X: Any, y: Any, classes: ArrayLike | None = None) -> Self:
        """Any call may bring new classes. Naming them in `classes` gives them their columns in advance."""
        if not (classes is None and self._is_plain(X) and self._are_known(y, len(X))):
            X, y = self._admit(X, y, classes)
        positions = np.searchsorted(self.classes_, y)
        for start in range(0, len(X), STEP):
            rows = X[start : start + STEP].astype(float)
            if self.scaler_:
                self._learn_scales(rows, self.scaler_)
            self.horizons_.learn(self._scaled(rows), positions[start : start + STEP])
        return self

    def predict_log_proba(self, X: Any) -> np.ndarray:
        if not self._is_plain(X):
            check_is_fitted(self, "horizons_")
            X = validate_data(self, X, reset=False, dtype=np.float64)
        return self.horizons_.log_probabilities(self._scaled(X.astype(float)))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _learn_scales(self, rows: np.ndarray, scaler: Scaler) -> None:
        """Where a column's scale changes, what has been learned moves with it."""
        centre, spread = scaler.centre, scaler.spread
        scaler.learn(rows)
        if (changed := (scaler.spread > 0) & ((scaler.spread != spread) | (scaler.centre != centre))).any():
            new_spread = np.where(changed, scaler.spread, 1)
            factor = np.where(changed & (spread > 0), spread / new_spread, 1).clip(max=MOST_GROWTH)
            shift = np.where(changed, np.nan_to_num(centre - scaler.centre) / new_spread, 0)
            self.horizons_.rescale(factor, shift, LARGEST_SCALED)

    def _scaled(self, rows: np.ndarray) -> np.ndarray:
        return self.scaler_.transform(rows) if self.scaler_ else rows

    def _is_plain(self, X: Any) -> bool:
        """Such rows need none of scikit-learn's checks, which take longer than a prediction."""
        if type(X) is not np.ndarray or not hasattr(self, "horizons_") or hasattr(self, "feature_names_in_"):
            return False
        fits = X.dtype.kind == "f" and X.shape[1:] == (self.n_features_in_,) and len(X) > 0
        return fits and bool(np.isfinite(X).all())

    def _are_known(self, y: Any, count: int) -> bool:
        return type(y) is np.ndarray and y.shape == (count,) and set(y.tolist()) <= set(self.classes_.tolist())

    def _admit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
        first = not hasattr(self, "horizons_")
        rows, labels = validate_data(self, X, y, reset=first, dtype=np.float64)
        if labels.dtype.kind not in "biuU":  # else it would only warn that a short batch has many classes
            check_classification_targets(labels)
        earlier: list[Any] = [] if first else [self.classes_]
        known = unique_labels(labels, *earlier, *([] if classes is None else [np.asarray(classes)]))
        if first:
            self._check_parameters()
            self.horizons_ = Horizons(len(known), rows.shape[1], int(self.per_class), float(self.shrinkage))
            self.scaler_ = Scaler(rows.shape[1]) if self.scale else None
        else:
            for position in np.flatnonzero(~np.isin(known, self.classes_)).tolist():
                self.horizons_.insert_class(position)
        self.classes_: np.ndarray = known
        return rows, labels

    def _check_parameters(self) -> None:
        if not isinstance(self.per_class, Integral) or self.per_class < 1:
            raise InputError(f"per_class={self.per_class!r}: give a whole number of at least 1.")
        if not isinstance(self.shrinkage, Real) or not LEAST_SHRINKAGE <= self.shrinkage <= 1:
            raise InputError(f"shrinkage={self.shrinkage!r}: give a number from {LEAST_SHRINKAGE} to 1.")
