"""Probabilities reach the log and the metrics, and hard labels never pass for them."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score
from support import configs, final, records, run_on

import bench
from bench.core.errors import Diverged

RNG = np.random.default_rng(0)
Y = (RNG.random(400) < 0.25).astype(int)
TABLE = pd.DataFrame({"a": RNG.normal(Y), "b": RNG.normal(size=400), "label": Y})
SKLEARN = "learner=sklearn learner.estimator._target_=sklearn"


class OneHot(bench.Learner):
    def learn(self, x, y):
        pass

    def predict(self, x):
        return 5 * torch.eye(2)[(x[:, 0] > 0).long()]


class Chances(OneHot):
    def predict(self, x):
        return torch.stack([(-x[:, 0]).sigmoid(), x[:, 0].sigmoid()], dim=1)


@pytest.mark.parametrize(
    "learner",
    [
        "model.hidden=[4]",
        "learner=slda",
        "learner=river +learner.estimator.n_models=2",
        f"{SKLEARN}.naive_bayes.GaussianNB",
    ],
)
def test_the_auc_is_that_of_the_logged_probabilities(learner, tmp_path):
    record = run_on(TABLE, tmp_path, f"experiment=prequential {learner}")
    log = record.saved["predictions"]
    assert len(np.unique(log["probabilities"])) > 100
    assert record.facts["metrics"]["roc_auc"] == pytest.approx(
        100 * roc_auc_score(log["label"], log["probabilities"][:, 1])
    )


@pytest.mark.parametrize("learner", [f"{SKLEARN}.linear_model.Perceptron", f"learner._target_={__name__}.OneHot"])
def test_a_learner_without_real_scores_has_no_metric_of_scores(learner, tmp_path):
    record = run_on(TABLE, tmp_path, f"experiment=prequential {learner}")
    assert record.facts["metrics"].keys() == {"windowed_balanced"}
    assert "probabilities" not in record.saved["predictions"]


def test_a_user_s_probabilities_are_logged_as_they_are(tmp_path):
    log = run_on(TABLE, tmp_path, f"experiment=prequential dataset.scale=none learner._target_={__name__}.Chances")
    log = log.saved["predictions"]
    np.testing.assert_allclose(log["probabilities"][:, 1], 1 / (1 + np.exp(-TABLE["a"][log["row"]])), atol=1e-6)


def test_scores_that_are_not_finite_fail_the_run():
    line = f"dataset=digits imbalance.factors=[0.05] {SKLEARN}.naive_bayes.GaussianNB trainer.batch_size=1"
    assert isinstance(records(configs(line))[0], Diverged)


def test_one_against_one_learns_classes_that_come_in_turn():
    keys = f"{SKLEARN}.multiclass.OneVsOneClassifier"
    keys += " +learner.estimator.estimator._target_=sklearn.naive_bayes.MultinomialNB"
    (record,) = records(configs(f"dataset=digits diversity=none imbalance.factors=[0.2] {keys}"))
    assert final(record.arrays).overall > 70


WITHOUT_TORCH = """
import sys, bench, pandas as pd
from bench import gate
results = bench.run_sweep(
    "experiment=prequential", "dataset.path=rows.csv", "learner=grove,sklearn", "save=[model,predictions]",
    "seed=0", "workers=1",
)
first, second = results.runs["run_id"]
results.predictor(first).save("file")
bench.Predictor.load("file").predict(pd.read_csv("rows.csv"))
log = results.predictions(first)
log.assign(old=log["prediction"], new=log["prediction"])[["label", "old", "new"]].to_csv("both.csv", index=False)
gate.main(["both.csv"])
"""


@pytest.mark.smoke
def test_tables_need_no_torch(tmp_path):
    """In this folder, importing torch fails, in the workers too."""
    (tmp_path / "torch.py").write_text("raise SystemError('torch was imported')")
    (tmp_path / "script.py").write_text(WITHOUT_TORCH)
    TABLE.to_csv(tmp_path / "rows.csv", index=False)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
