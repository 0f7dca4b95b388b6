"""River and scikit-learn get a table's columns as they expect them."""

import datetime
import enum
import io
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from river import compose, linear_model, naive_bayes, preprocessing
from river.base import Classifier
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import bench

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=200)
SHOP = np.array(["web", "app"])[Y ^ (RNG.random(200) < 0.05)]
ROWS = pd.DataFrame({"amount": np.where(np.arange(200) % 9 == 1, np.nan, RNG.normal(size=200)), "shop": SHOP})


class RiverSpy(Classifier):
    def learn_one(self, x, y):
        self.rows = [*getattr(self, "rows", []), x]


class FrameSpy(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.frame_, self.classes_ = X, np.unique(y)
        return self

    def predict(self, X):
        return np.zeros(len(X), int)


class OnlyNumbers(LogisticRegression):
    """As another library's estimator that takes no categories."""


def accuracy(estimator, rows=ROWS):
    return np.mean(bench.Predictor(estimator).learn(rows[:150], Y[:150]).predict(rows[150:]) == Y[150:])


def test_river_gets_the_rows_by_name_without_their_gaps():
    bench.Predictor(spy := RiverSpy()).learn(ROWS[:2], [0, 1])
    assert spy.rows == [ROWS.iloc[0].to_dict(), {"shop": SHOP[1]}]


def test_a_column_that_a_river_pipeline_discards_teaches_nothing():
    assert accuracy(compose.Discard("shop") | naive_bayes.GaussianNB()) < 0.7


def test_a_river_pipeline_that_needs_numbers_gets_them():
    assert accuracy(preprocessing.StandardScaler() | linear_model.LogisticRegression()) > 0.85


def test_an_estimator_inside_refit_gets_the_frame_with_its_categories():
    predictor = bench.Predictor(bench.Refit(FrameSpy(), every=200)).learn(ROWS, Y)
    pd.testing.assert_frame_equal(predictor.estimator.model_.frame_, ROWS.astype({"shop": "category"}))


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(make_column_transformer((OneHotEncoder(), ["shop"])), LogisticRegression()),
        make_pipeline(StandardScaler(), LogisticRegression()),
        SVC(),
        OnlyNumbers(),
    ],
)
def test_any_estimator_inside_refit_learns_from_categories(estimator):
    assert accuracy(bench.Refit(estimator, every=150)) > 0.85


@pytest.mark.parametrize(
    "names",
    [
        list(pd.cut([1, 2], 2)),
        [Decimal("1.5"), Decimal("2.5")],
        [datetime.date(2024, 1, day) for day in (1, 2)],
        list(pd.date_range("2024-01-01", periods=2)),
        list(pd.period_range("2024-01", periods=2, freq="M")),
        [b"ok", b"bad"],
        list(enum.IntEnum("Level", "LOW HIGH")),
    ],
)
def test_ordinary_labels_are_saved_without_a_pickle(names):
    predictor = bench.Predictor(bench.Prototypes()).learn(ROWS, pd.Series([names[y] for y in Y], dtype=object))
    predictor.save(file := io.BytesIO())
    assert bench.Predictor.load(io.BytesIO(file.getvalue())).predict(ROWS).tolist() == predictor.predict(ROWS).tolist()
