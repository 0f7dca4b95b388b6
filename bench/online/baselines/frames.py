"""A table's rows as a scikit-learn estimator expects them: a DataFrame, with its names and its categories."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from bench.core.codec import Storable
from bench.tables.encode.vectorizers import RawVectorizer, Vectorizer

COLUMN_HANDLERS = ("ColumnTransformer", "FunctionTransformer", "Encoder", "HistGradientBoostingClassifier")
MOST_ONE_HOT = 100  # features a column


class Frames(Storable):
    """Makes DataFrames whose categories are those of the training rows. Any other is a gap."""

    def __init__(self, columns: Vectorizer, rows: np.ndarray) -> None:
        self.columns = columns
        self.categories: dict[int, list[str]] = {}
        if isinstance(columns, RawVectorizer):
            for at in columns.categorical:
                self.categories[at] = sorted(filter(None, columns.words(np.unique(rows[:, at]), at)))

    def of(self, rows: np.ndarray) -> pd.DataFrame:
        frame = pd.DataFrame(rows, columns=self.columns.names)
        for at, categories in self.categories.items():
            assert isinstance(self.columns, RawVectorizer)
            codes = pd.Index(categories, dtype=object).get_indexer(self.columns.words(rows[:, at], at))
            frame.isetitem(at, pd.Categorical.from_codes(codes, categories))
        return frame


def handles_columns(estimator: Any) -> bool:
    """Whether a part of it selects or encodes columns, or is another library's. scikit-learn's others need numbers."""
    inner = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    kinds = [type(part) for part in (estimator, *inner) if hasattr(part, "fit")]
    return any(not kind.__module__.startswith("sklearn.") or kind.__name__.endswith(COLUMN_HANDLERS) for kind in kinds)


def fitted(model: Any, rows: np.ndarray | pd.DataFrame, labels: np.ndarray) -> Any:
    """Fit the model. If it refuses categories or gaps, which it cannot be asked about, fit it on numbers."""
    try:
        model.fit(rows, labels).predict(rows[:1])
    except Exception as refusal:  # the user's code may raise anything
        if not isinstance(rows, pd.DataFrame) or not handles_columns(model):
            raise
        try:
            return make_pipeline(_as_numbers(), model).fit(rows, labels)
        except Exception:
            raise refusal from None
    return model


def _as_numbers() -> Any:
    one_hot = OneHotEncoder(handle_unknown="ignore", max_categories=MOST_ONE_HOT, sparse_output=False)
    filled = make_pipeline(SimpleImputer(add_indicator=True, keep_empty_features=True), StandardScaler())
    return make_column_transformer((one_hot, make_column_selector(dtype_include="category")), remainder=filled)
