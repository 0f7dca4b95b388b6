"""scikit-learn's protocol for learners whose classes may come at any time, at little cost a call."""

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from bench.core.codec import Storable
from bench.core.errors import InputError

MOST_CLASSES = 1_000


class StreamClassifier(ClassifierMixin, BaseEstimator, Storable):
    """A base class. A subclass gets float64 rows, and classes numbered in their order of arrival."""

    takes_new_classes = True
    takes_raw = False

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Start afresh, and learn the rows in their order."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        return self.partial_fit(X, y)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Any call may bring new classes. Naming them in `classes` gives them their columns in advance."""
        self._learn(*self._rows_to_learn(X, y, classes))
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _start(self, width: int) -> None:
        """Check the parameters, and make the state."""
        raise NotImplementedError

    def _learn(self, rows: np.ndarray, labels: np.ndarray) -> None:
        raise NotImplementedError

    def _rows_to_learn(self, X: Any, y: Any, classes: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
        if classes is None and self._is_plain(X) and type(y) is np.ndarray and y.shape == (len(X),):
            numbers = [self.numbers_.get(label) for label in y.tolist()]
            if None not in numbers:
                return _as_rows(X), np.array(numbers, np.int64)
        first = not hasattr(self, "classes_")
        rows, labels = validate_data(self, X, y, reset=first, **self._demands())
        with few_rows_a_class():
            check_classification_targets(labels)
        named = [labels] if first else [labels, self.classes_]
        if classes is not None:
            named.append(np.asarray(classes))
        known = unique_labels(*named)
        if len(known) > MOST_CLASSES:
            raise InputError(
                f"{type(self).__name__} takes at most {MOST_CLASSES:,} classes, and these labels make {len(known):,}. "
                "Check the label column, or merge classes."
            )
        if first:
            self._start(rows.shape[1])
            self.numbers_: dict[Any, int] = {}
        numbers = [self.numbers_.setdefault(label, len(self.numbers_)) for label in labels.tolist()]
        self.classes_: np.ndarray = known
        self.positions_ = np.searchsorted(known, list(self.numbers_))
        return _as_rows(rows), np.array(numbers, np.int64)

    def _rows_to_predict(self, X: Any) -> np.ndarray:
        if self._is_plain(X):
            return _as_rows(X)
        check_is_fitted(self, "classes_")
        return _as_rows(validate_data(self, X, reset=False, **self._demands()))

    def _in_order_of_classes(self, probabilities: np.ndarray) -> np.ndarray:
        ordered = np.zeros((len(probabilities), len(self.classes_)))
        ordered[:, self.positions_[: probabilities.shape[1]]] = probabilities  # a call may be under way with more
        return ordered

    def _is_plain(self, X: Any) -> bool:
        """Whether validation, which costs more than a small batch, would have nothing to say."""
        if type(X) is not np.ndarray or not hasattr(self, "classes_") or hasattr(self, "feature_names_in_"):
            return False
        if X.dtype.kind != "f" or X.shape[1:] != (self.n_features_in_,) or not len(X):
            return False
        return self.takes_raw or bool(np.isfinite(X).all())

    def _demands(self) -> dict[str, Any]:
        return {"dtype": np.float64, "ensure_all_finite": not self.takes_raw}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.takes_raw
        return tags


@contextlib.contextmanager
def few_rows_a_class() -> Iterator[None]:
    """Silence scikit-learn's warning about many classes in few rows, which is usual at a stream's start."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        yield


def _as_rows(X: np.ndarray) -> np.ndarray:
    """The rows as a writable C array of float64, since numba would compile again for any other type."""
    return X if X.dtype == np.float64 and X.flags.carray else np.array(X, np.float64, order="C")


def category_mask(positions: Sequence[int] | None, width: int) -> np.ndarray:
    """Which columns hold category codes."""
    mask = np.zeros(width, bool)
    for position in () if positions is None else positions:
        if isinstance(position, bool) or not isinstance(position, Integral) or not 0 <= position < width:
            raise InputError(f"categorical_features holds {position!r}: give column positions from 0 to {width - 1}.")
        mask[position] = True
    return mask
