import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB

import bench

ROWS, LABELS = load_iris(return_X_y=True, as_frame=True)


def test_rebalanced_takes_a_frame_s_columns_by_name():
    fitted = bench.Rebalanced(GaussianNB()).fit(ROWS, LABELS)
    np.testing.assert_array_equal(fitted.predict_proba(ROWS.iloc[:, ::-1]), fitted.predict_proba(ROWS))
    with pytest.raises(bench.InputError, match="lack the column 'sepal length"):
        fitted.predict(ROWS.iloc[:, 1:])


def test_fitting_the_scikit_learn_adapter_starts_afresh():
    fitted = bench.Sklearn(GaussianNB()).fit(ROWS, 2 - LABELS).fit(ROWS, LABELS)
    np.testing.assert_allclose(fitted.predict_proba(ROWS), GaussianNB().fit(ROWS, LABELS).predict_proba(ROWS))


def test_a_river_pipeline_has_probabilities_only_if_its_last_step_has():
    from river import base, linear_model, preprocessing

    class Constant(base.Classifier):
        def learn_one(self, x, y):
            pass

        def predict_one(self, x):
            return 0

    ends = Constant(), linear_model.LogisticRegression()
    assert [hasattr(bench.River(preprocessing.StandardScaler() | end), "predict_proba") for end in ends] == [
        False,
        True,
    ]


def test_saving_a_predictor_removes_the_draft_of_a_killed_process(tmp_path, monkeypatch):
    predictor = bench.Predictor(bench.Latest()).learn(ROWS.to_numpy(), LABELS.to_numpy())
    with monkeypatch.context() as killed:
        for step in ("pathlib.Path.replace", "pathlib.Path.unlink", "os.unlink"):
            killed.setattr(step, lambda *arguments, **keys: None)
        predictor.save(tmp_path / "iris.skew")
    assert len(list(tmp_path.glob(".*.draft"))) == 1
    predictor.save(tmp_path / "iris.skew")
    assert [file.name for file in tmp_path.iterdir()] == ["iris.skew"]


def test_saving_a_predictor_spares_the_draft_of_a_save_that_is_under_way(tmp_path, monkeypatch):
    first, second = (bench.Predictor(bench.Latest()).learn([[0]], [label]) for label in ("first", "second"))
    monkeypatch.setattr("os.fsync", lambda _: (monkeypatch.undo(), second.save(tmp_path / "one.skew")))
    first.save(tmp_path / "one.skew")
    assert bench.Predictor.load(tmp_path / "one.skew").classes_.tolist() == ["first"]
