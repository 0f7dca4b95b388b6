"""Only what varies by seed, and is compared, is trained several times."""

import numpy as np
import pandas as pd
import pytest
from support import configs, run_on, stored, write

from bench.core.spec import used
from bench.sweep.repeats import varies_by_seed

ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 3))).add_prefix("x").assign(label=np.arange(80) % 3)
BAYES = "learner.estimator._target_=sklearn.naive_bayes.GaussianNB"


def varies(line):
    return varies_by_seed(used(configs(f"dataset.path=rows.csv {line}")[0], ()))


@pytest.mark.parametrize(
    "line",
    [
        "experiment=prequential learner=slda",
        "experiment=prequential learner=prototypes",
        "experiment=prequential learner=latest",
        f"experiment=prequential learner=sklearn {BAYES}",
        "experiment=prequential learner=sklearn +learner.estimator.random_state=3",
        "experiment=own_data learner=slda",
    ],
)
def test_what_is_said_not_to_vary_answers_alike_with_another_seed(tmp_path, line):
    assert not varies(line)
    logs = (run_on(ROWS, tmp_path, f"{line} seed={seed}").saved["predictions"] for seed in (0, 1))
    np.testing.assert_allclose(*(log.get("probabilities", log["prediction"]) for log in logs), atol=1e-6)


@pytest.mark.parametrize(
    "keys",
    [
        "learner=network",
        "learner=randumb",
        "learner=grove",
        "learner=refit",
        "learner=sklearn",
        "learner=sklearn learner.estimator._target_=mine.Classifier",
        "learner=prototypes stream=shuffled evaluation=holdout",
        "learner=slda stream=shuffled",
        "learner=slda stream.noise=0.1",
        "learner=slda imbalance=long_tail",
        "learner=slda diversity=merge",
    ],
)
def test_a_learner_or_a_scenario_that_draws_varies(keys):
    assert varies(f"experiment=prequential {keys}")


@pytest.mark.parametrize(
    ("keys", "runs"),
    [
        ("learner=sklearn,latest", 3 + 1),
        ("learner=sklearn evaluation.delay=0,5", 3 + 3),
        ("learner=sklearn", 1),
        ("learner=sklearn dataset.path={folder}/*.csv", 1 + 1),
        ("learner=sklearn,latest seed=4", 1 + 1),
    ],
)
def test_how_many_runs_a_stream_gets(tmp_path, keys, runs):
    write(tmp_path, {"a.csv": ROWS[:30].to_csv(index=False), "b.csv": ROWS[30:60].to_csv(index=False)})
    ids, _ = stored(f"experiment=prequential dataset.path={tmp_path}/a.csv {keys.format(folder=tmp_path)}", tmp_path)
    assert len(set(ids)) == runs
