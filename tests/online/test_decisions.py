"""A predictor's probabilities follow the recent mix, and its decision is a matter apart."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Perceptron
from sklearn.naive_bayes import GaussianNB
from support import predictor_of, run_on

import bench
from bench.online.decisions.mix import RecentMix
from bench.online.decisions.pacer import Pacer
from bench.online.seen import Seen

RNG = np.random.default_rng(0)
X = RNG.normal(size=(3000, 1))
Y = np.where(RNG.random(3000) < 1 / (1 + np.exp(2.5 - 1.5 * X[:, 0])), "fraud", "ok").astype(object)
TABLE = pd.DataFrame({"x": X[:, 0].round(3), "label": Y})
STORMY = 1 / (1 + np.exp(2 - RNG.normal(size=30_000) - np.repeat(RNG.normal(size=30), 1000)))
BUDGET, COSTS = bench.Budget("fraud", 0.1), bench.Costs({("fraud", "ok"): 9})
RUN = "experiment=prequential learner=sklearn learner.estimator._target_=sklearn.naive_bayes.GaussianNB"


def trained(decision, rows=1000):
    return bench.Predictor(GaussianNB(), decision=decision).learn(X[:rows], Y[:rows])


def content(predictor):
    predictor.save(file := io.BytesIO())
    return [array.tobytes() for array in np.load(io.BytesIO(file.getvalue())).values()]


def share_after(labels):
    mix = RecentMix()
    for batch in np.split(labels.astype(int), len(labels) // 10):
        mix.learn(batch)
    return mix.applied_to(np.ones((1, 2)))[0, 1]


def test_the_mix_follows_a_storm_within_a_few_hundred_rows():
    assert share_after(np.append(np.arange(3000) % 50 == 0, np.arange(400) % 2)) > 0.4


def test_the_mix_of_a_steady_rare_class_is_not_moved_by_its_latest_row():
    assert share_after(np.arange(10_000) % 500 == 499) == pytest.approx(0.002, rel=0.15)


@pytest.mark.parametrize("learner", [bench.Grove(random_state=0), bench.Prototypes(), bench.Rebalanced(GaussianNB())])
def test_the_probabilities_have_the_base_rate_and_the_decision_is_still_the_learner_s(learner):
    predictor = bench.Predictor(learner).learn(X[:600], Y[:600])
    assert predictor.predict_proba(X[600:])["fraud"].mean() == pytest.approx(np.mean(Y == "fraud"), abs=0.03)
    own = learner.predict(predictor.pipeline.numbers(Seen(predictor.reader.read(X[600:]))))
    np.testing.assert_array_equal(predictor.predict(X[600:]), predictor.classes_[own])


def test_probabilities_that_have_the_base_rate_already_stay_as_they_are():
    expected = GaussianNB().fit(X[:1000], Y[:1000]).predict_proba(X[1000:])
    np.testing.assert_allclose(trained(None).predict_proba(X[1000:]), expected, atol=0.01)


@pytest.mark.parametrize("scores", [STORMY, np.sort(STORMY), -np.sort(-STORMY), STORMY.round(1), STORMY * 0 + 0.3])
def test_any_ten_thousand_rows_are_within_a_fifth_of_the_budget(scores):
    flagged = Pacer(0.05).spend(scores).cumsum()
    assert abs(flagged[10_000:] - flagged[:-10_000] - 500).max() <= 100


def test_a_budget_picks_nearly_the_top_of_steady_scores():
    scores = np.random.default_rng(1).random(10_000)
    assert np.mean(scores[Pacer(0.05).spend(scores)] > 0.95) > 0.9


def test_a_budget_flags_the_same_rows_however_they_are_cut_into_calls():
    whole, pieces = trained(BUDGET), trained(BUDGET)
    log = pd.concat([pieces.observe(rows) for rows in np.split(X[1000:], [1, 7, 500])])
    assert log["prediction"].tolist() == whole.predict(X[1000:]).tolist()


def test_to_predict_changes_nothing():
    predictor = bench.Predictor(bench.Prototypes(), decision=BUDGET).learn(X[:200], Y[:200])
    before = content(predictor)
    predictor.predict(X[200:400])
    assert content(predictor) == before


def test_a_budget_holds_where_only_the_flagged_rows_get_labels():
    predictor, flagged = trained(BUDGET), 0
    for rows in np.split(np.arange(1000, 3000), 40):
        reviewed = rows[predictor.observe(X[rows])["prediction"] == "fraud"]
        predictor.learn(X[reviewed], Y[reviewed])
        flagged += len(reviewed)
    assert flagged == pytest.approx(200, abs=50)
    assert len(predictor.pipeline.decider.pacer._latest) == 3000


def test_rows_without_labels_count_against_a_budget():
    observed, shown = trained(BUDGET), trained(BUDGET)
    observed.observe(X[1000:2000] + 1)
    shown.learn(X[1000:2000] + 1, [None] * 1000)
    assert shown.predict(X[2000:]).tolist() == observed.predict(X[2000:]).tolist()


def test_costs_flag_a_row_from_the_probability_at_which_they_break_even():
    predictor = trained(COSTS)
    np.testing.assert_array_equal(predictor.predict(X) == "fraud", predictor.predict_proba(X)["fraud"] > 0.1)


@pytest.mark.parametrize(
    "keys",
    ["decision=budget decision.share=0.2", "decision=cost decision.costs={fraud:{ok:9}}"],
    ids=["budget", "cost"],
)
def test_a_run_that_is_saved_and_continued_decides_as_one_that_never_stopped(keys, tmp_path):
    keys = f"experiment=prequential learner=grove {keys}"
    predictor_of(run_on(TABLE[:200], tmp_path, keys, ["model"])).save(tmp_path / "file")
    continued = bench.Predictor.load(tmp_path / "file").learn(TABLE[200:400], Y[200:400])
    whole = predictor_of(run_on(TABLE[:400], tmp_path, keys, ["model"]))
    pd.testing.assert_frame_equal(continued.observe(TABLE[400:]), whole.observe(TABLE[400:]))


def test_a_run_s_budget_flags_the_rarest_class_and_stores_its_precision(tmp_path):
    record = run_on(TABLE[:1500], tmp_path, f"{RUN} decision=budget evaluation.delay=300 trainer.batch_size=50")
    log = record.saved["predictions"]
    flagged = log["prediction"] == record.facts["class_names"].index("fraud")
    assert flagged.mean() == pytest.approx(0.05, abs=0.015)
    assert record.facts["metrics"]["precision_at_budget"] == pytest.approx(100 * np.mean(log["label"][flagged] == 0))


def test_a_run_stores_the_mean_cost_of_a_row(tmp_path):
    record = run_on(TABLE[:400], tmp_path, f"{RUN} decision=cost decision.costs={{fraud:{{ok:9}}}}")
    label, said = (record.saved["predictions"][name] for name in ("label", "prediction"))
    assert record.facts["metrics"]["cost"] == pytest.approx(np.mean((label != said) * np.where(label == 0, 9, 1)))


def test_classes_that_came_in_turn_are_equally_recent_for_held_out_rows(tmp_path):
    record = run_on(TABLE[:1000], tmp_path, "experiment=own_data learner=prototypes stream=by_class")
    assert record.saved["predictions"]["probabilities"][:, 0].mean() == pytest.approx(np.mean(Y == "fraud"), abs=0.06)


def test_a_decision_waits_for_its_class():
    predictor = bench.Predictor(bench.Prototypes(), decision=BUDGET).learn(X[:50], ["ok"] * 50)
    assert set(predictor.predict(X[:50])) == {"ok"}


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: bench.Budget("fraud", 5), "less than 1"),
        (lambda: bench.Costs({"fraud": 5}), "no true class and decision"),
        (lambda: bench.Costs({("fraud", "ok"): np.nan}), "finite"),
        (lambda: bench.Predictor(GaussianNB(), decision="budget"), "no decision"),
        (lambda: bench.Predictor(Perceptron(), decision=BUDGET), "no probabilities"),
        (lambda: trained(bench.Budget("fruad", 0.1)).predict(X), "names 'fruad'"),
        (lambda: trained(BUDGET).observe(X, ids=[1, 2]), "one id a row"),
    ],
)
def test_a_decision_that_cannot_work_is_refused(call, words):
    with pytest.raises(bench.InputError, match=words):
        call()
