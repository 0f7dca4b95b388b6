"""What most deployed systems do: fit a batch classifier again, now and then, on the latest rows."""

import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from bench.core.durations import seconds
from bench.core.errors import InputError
from bench.online.baselines.frames import Frames, fitted, handles_columns
from bench.online.classifier import StreamClassifier, category_mask, few_rows_a_class
from bench.online.estimators import seeded
from bench.tables.encode.vectorizers import Vectorizer

FEW_ROWS = 100
MOST_CATEGORIES = 255  # that scikit-learn's boosting takes in a column


class Refit(StreamClassifier):
    """Any scikit-learn classifier, by default class-balanced gradient boosting, fitted again `every` so often.

    `every` and `window` are rows, or durations such as "24h", which need `times` in seconds. Until the first period
    has passed, it is fitted whenever the rows have doubled.

    >>> rows, labels = np.arange(100.0)[:, None], ["low"] * 50 + ["high"] * 50
    >>> Refit(every=50, window=100).fit(rows, labels).predict([[3.0], [97.0]]).tolist()
    ['low', 'high']
    """

    takes_times = takes_columns = True
    columns_: Vectorizer | None = None  # with them, a given estimator gets a DataFrame
    batches_: list[tuple[np.ndarray, ...]]  # the first is what the model was fitted on
    seen_: int
    seen_when_fitted_: int
    period_: int

    def __init__(
        self,
        estimator: Any = None,
        every: int | str = 1_000,
        window: int | str = 3_000,
        categorical_features: list[int] | None = None,
        random_state: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.every = every
        self.window = window
        self.categorical_features = categorical_features
        self.random_state = random_state

    @property
    def takes_raw(self) -> bool:  # type: ignore[override]
        return self.estimator is None or handles_columns(self.estimator)

    @property
    def assumes_equal_classes(self) -> bool:
        return self.estimator is None or getattr(self.estimator, "class_weight", None) == "balanced"

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        times: ArrayLike | None = None,
        columns: Vectorizer | None = None,
    ) -> Self:
        """Keep the rows, and fit if that is due."""
        moments = self._checked_times(times, y)
        rows, labels = self._rows_to_learn(X, y, classes)
        if columns and self.estimator is not None:
            self.columns_ = columns
        if moments is None:
            moments = np.zeros(len(rows))
        if not self.seen_:
            self.first_time_ = self.now_ = float(moments[0])
        self.batches_.append((rows.copy(), labels, moments))
        self.seen_ += len(rows)
        self.now_ = max(self.now_, float(moments.max()))
        elapsed = self.now_ - self.first_time_ if isinstance(self.every, str) else self.seen_
        period = int(elapsed // _length(self.every, "every"))
        if period > self.period_ or (period == 0 and self.seen_ >= 2 * self.seen_when_fitted_):
            self.period_, self.seen_when_fitted_ = period, self.seen_
            self.batches_ = [self._within_window()]
            self._fit()
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        if hasattr(self, "predict_proba"):
            return super().predict(X)
        rows = self._rows_to_predict(X)
        if self.model_ is None:
            return self.classes_[self.positions_[np.full(len(rows), self.batches_[0][1][0])]]
        return self.classes_[self.positions_[self.model_.predict(self._readable(rows))]]

    @available_if(lambda self: self.estimator is None or hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """A class that the latest fit did not meet gets 0."""
        rows = self._rows_to_predict(X)
        probabilities = np.zeros((len(rows), len(self.numbers_)))
        if self.model_ is None:
            probabilities[:, self.batches_[0][1][0]] = 1
        else:
            probabilities[:, self.model_.classes_] = self.model_.predict_proba(self._readable(rows))
        return self._in_order_of_classes(probabilities)

    def _start(self, width: int) -> None:
        if self.estimator is not None and not (hasattr(self.estimator, "get_params") and is_classifier(self.estimator)):
            raise InputError(f"estimator={self.estimator!r}: give a scikit-learn classifier, or none for boosting.")
        self.is_category_ = category_mask(self.categorical_features, width)
        self.seed_ = int(check_random_state(self.random_state).randint(2**31 - 1))
        self.batches_ = []
        self.seen_ = self.seen_when_fitted_ = self.period_ = 0
        self.model_: Any = None

    def _checked_times(self, times: ArrayLike | None, y: ArrayLike) -> np.ndarray | None:
        _length(self.every, "every")
        _length(self.window, "window")
        if not isinstance(self.every, str) and not isinstance(self.window, str):
            return None
        if times is None or np.shape(times) != np.shape(y) or not np.isfinite(times).all():
            raise InputError(
                f"every={self.every} with window={self.window} needs each row's time. Name its column with "
                "dataset.time, or with Predictor(time=...), or give both in rows."
            )
        return np.array(times, float)

    def _within_window(self) -> tuple[np.ndarray, ...]:
        rows, labels, times = (np.concatenate(part) for part in zip(*self.batches_, strict=True))
        if isinstance(self.window, str):
            inside = times > self.now_ - seconds(self.window, "window")
        else:
            inside = np.arange(len(rows)) >= len(rows) - self.window
        return rows[inside], labels[inside], times[inside]

    @few_rows_a_class()
    def _fit(self) -> None:
        """Fit on the window. With one class, no model is needed."""
        rows, labels, _ = self.batches_[0]
        if len(np.unique(labels)) == 1:
            self.model_ = None
        elif self.estimator is None:
            self.common_ = {int(at): _commonest(rows[:, at]) for at in np.flatnonzero(self.is_category_)}
            self.empty_ = np.isnan(rows).all(axis=0)
            self.model_ = HistGradientBoostingClassifier(
                class_weight="balanced",
                categorical_features=self.is_category_,
                early_stopping=False,  # its held-out rows need two of each class
                random_state=self.seed_,
            ).fit(self._readable(rows), labels)
        else:
            self._fit_given(rows, labels)

    def _fit_given(self, rows: np.ndarray, labels: np.ndarray) -> None:
        try:
            if self.columns_:
                self.frames_ = Frames(self.columns_, rows)
            model = seeded(clone(self.estimator), np.random.default_rng(self.seed_))
            self.model_ = fitted(model, self._readable(rows), labels)
        except ValueError as error:
            self.model_ = None
            if self.period_:  # before that, there may just be too few rows for it
                raise InputError(
                    f"{type(self.estimator).__name__} cannot be fitted on the window's {len(rows):,} rows: {error} "
                    "Change its arguments, or widen the window."
                ) from error
            if len(rows) >= FEW_ROWS:
                warnings.warn(f"Refit names one class until its estimator can be fitted: {error}", stacklevel=2)

    def _readable(self, rows: np.ndarray) -> np.ndarray:
        """The rows as the model takes them. For the default one, rare categories become gaps and empty columns 0."""
        if self.estimator is not None:
            return self.frames_.of(rows) if self.columns_ else rows
        rows = rows.copy()
        for at, common in self.common_.items():
            rows[~np.isin(rows[:, at], common), at] = np.nan
        rows[:, self.empty_] = 0
        return rows

    def __getstate__(self) -> dict[str, Any]:
        """The default model is left out, so that no pickle is needed. Its rows and its seed give it back."""
        state = dict(super().__getstate__())
        if self.estimator is None and "model_" in state:
            state["model_"] = None
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self.estimator is None and "model_" in state:
            self._fit()


def _length(value: Any, name: str) -> float:
    """The value of `every` or `window`, in rows or in seconds."""
    if isinstance(value, str) and seconds(value, name):
        return seconds(value, name)
    if isinstance(value, bool) or not isinstance(value, Integral) or value < 1:
        raise InputError(f"{name}={value!r}: give a whole number of rows, or a duration such as 24h.")
    return int(value)


def _commonest(codes: np.ndarray) -> np.ndarray:
    found, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
    return found[np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]]
