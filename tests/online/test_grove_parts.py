"""Each part of Grove, against a hand-worked value or a plain reference."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

import bench
from bench.online.boosted import BoostedTrees
from bench.online.grove import ballots, bayes, logistic, long_memory, neighbours, sample, trees
from bench.online.grove.calibration import LOWEST, Calibration
from bench.online.grove.expert import SOFT
from bench.online.grove.mixer import Mixer
from bench.online.grove.regression import Regression
from bench.online.seen import Seen

RNG = np.random.default_rng(0)
LABELS = np.append([0, 1], RNG.random(118) < 0.3).astype(int)
ROWS = np.column_stack([RNG.normal(size=(120, 2)) + LABELS[:, None], (RNG.random(120) < 0.2 + 0.5 * LABELS)])


@pytest.fixture(scope="module")
def ensemble():
    """Its experts have just been fitted on all its rows."""
    own = bench.Grove(categorical_features=[2], random_state=0).fit(ROWS, LABELS).ensemble_
    own._survey()
    for expert in own.experts:
        expert.rescale(own.memory, own.columns)
    return own


def votes_of(ensemble, kind):
    rows = ROWS[:5] + np.array([0.1, 0.1, 0])
    (expert,) = (one for one in ensemble.experts if type(one).__name__ == kind)
    expert.vote(batch := ensemble._batch(rows), votes := np.zeros((len(expert.prior), len(rows), 2)))
    return expert, batch, votes


def softened(scores):
    return -SOFT * np.log1p((scores.max(axis=1, keepdims=True) - scores) / SOFT)


def leaf_of(nodes, row):
    at = 0
    while (node := nodes[at])["outside"] != at:
        at = node["outside"] - (node["low"] <= row[node["column"]] <= node["high"])
    return at


def test_the_trees_vote_by_the_share_of_each_class_that_their_leaves_hold(ensemble):
    expert, batch, votes = votes_of(ensemble, "Trees")
    shares = np.array(
        [own[leaf_of(nodes, batch.raw[0])] for nodes, own in zip(expert.nodes[0], expert.counts[0], strict=True)]
    )
    shares = shares / expert.totals[0]
    expected = np.log((shares / shares.sum(axis=1, keepdims=True)).mean(axis=0) + trees.FLOOR / 2)
    np.testing.assert_allclose(votes[0, 0], expected, rtol=1e-4)


def test_a_leaf_counts_each_arrival(ensemble):
    expert = trees.Trees(0, horizons=(300,))
    expert.start(ensemble.memory, ensemble.columns)
    expected = expert.counts.copy()
    expected[0, range(trees.TREES), [leaf_of(nodes, ROWS[7]) for nodes in expert.nodes[0]], 1] += 1
    expert.learn(ensemble._batch(ROWS[7:8]), np.array([1]), ensemble.memory, ensemble.columns)
    np.testing.assert_array_equal(expert.counts, expected)


def test_the_linear_expert_is_a_discriminant_with_a_ridge(ensemble):
    _, batch, votes = votes_of(ensemble, "Linear")
    scaled = ensemble.columns.scale(ROWS)[:, :2].astype(float)
    means = np.array([scaled[label == LABELS].mean(axis=0) for label in (0, 1)])
    covariance = np.cov((scaled - means[LABELS]).T, bias=True)
    ridge = (0.01 + 2 / 120) * (np.diag(covariance) + (np.trace(covariance) + 0.01) / 2) / 2
    slopes = np.linalg.solve(covariance + np.diag(ridge), means.T)
    expected = batch.scaled[:, :2] @ slopes - np.diag(means @ slopes) / 2
    np.testing.assert_allclose(votes[-1], softened(expected), atol=1e-4)


def test_naive_bayes_adds_each_cell_s_smoothed_evidence(ensemble):
    _, batch, votes = votes_of(ensemble, "Bayes")
    cells = [
        np.where([0, 0, 1], one, (one * bayes.BINS_A_SPREAD + bayes.MIDDLE) // 1)
        for one in (ensemble.columns.scale(ROWS), batch.scaled)
    ]
    counts, sizes = (
        np.array([(cells[0][k == LABELS, None] == cells[1]).sum(axis=0) for k in (0, 1)]),
        np.bincount(LABELS)[:, None, None],
    )
    ratios = (counts / (counts / sizes).mean(axis=0) + bayes.SMOOTHING) / (sizes + bayes.SMOOTHING)
    np.testing.assert_allclose(votes[-1], softened(np.log(ratios).sum(axis=2).T), atol=1e-4)


@pytest.mark.parametrize(("vote", "latest"), [(0, 4), (1, 32), (2, 256)])
def test_the_neighbours_vote_by_a_soft_minimum_over_each_class_s_latest_rows(ensemble, vote, latest):
    expert, batch, votes = votes_of(ensemble, "Neighbours")
    kept = ensemble.columns.scale(ROWS)[LABELS == 0][-latest:]
    distances = np.minimum(expert.weights * (kept - batch.scaled[0]) ** 2, expert.caps).sum(axis=1) + neighbours.NEAREST
    assert votes[vote, 0, 0] == pytest.approx(np.log(np.mean(distances**-4.0)) / 4, abs=1e-4)


def test_the_scarcer_class_gets_a_vote(ensemble):
    np.testing.assert_allclose(votes_of(ensemble, "Scarcity")[2][0, 0], -np.log(np.bincount(LABELS)) / 4)


def test_the_regression_finds_the_weights_that_made_the_labels():
    votes, shares = np.random.default_rng(1).normal(size=(2, 8_000, 2)), np.tile([0.8, 0.2], (8_000, 1))
    chances = softmax(np.tensordot([1.0, -0.5], votes, 1) + np.log(shares), axis=1)[:, 1]
    labels, regression = (RNG.random(8_000) < chances).astype(int), Regression(np.zeros(2), 1e5, 3.0, -np.inf)
    for rows in np.split(np.arange(8_000), 80):
        regression.learn(np.ascontiguousarray(votes[:, rows]), shares[rows], labels[rows], np.zeros(2))
    np.testing.assert_allclose(regression.weights, [1.0, -0.5], atol=0.1)


def mixed_after(signs, is_stale):
    """The score for the true class, by a vote that is right or wrong in each step. A stale one is its opposite."""
    mixer, labels = Mixer([0.5]), np.arange(10) % 2
    mixer.add_classes(2)
    for sign in signs:
        cast, fresh = np.zeros((2, ballots.EXPERTS.start + 1, 10, 2))
        fresh[ballots.SHARES] = cast[ballots.SHARES] = 1
        fresh[-1], cast[-1] = sign * np.eye(2)[labels], (-sign if is_stale else sign) * np.eye(2)[labels]
        mixer.mix(cast)
        mixer.learn(cast, fresh, labels)
    return cast[ballots.MIXED, 0] @ [1, -1]


def test_the_fast_weights_turn_a_vote_around_soon_after_a_drift():
    assert mixed_after([1] * 200 + [-1] * 12, is_stale=False) > 0.5


def test_the_late_weights_turn_around_a_vote_that_is_wrong_whenever_it_is_cast():
    assert mixed_after([1] * 30, is_stale=True) > 0.5


def test_the_calibration_learns_that_labels_which_arrive_together_say_nothing_of_the_next_rows():
    calibration, rng = Calibration(), np.random.default_rng(1)
    calibration.add_classes(2)
    for step in range(600):
        calibration.count(np.full(10, step // 20 % 2))
        calibration.begin(cast := np.zeros((ballots.EXPERTS.start, 10, 2)))
        calibration.learn(cast, rng.integers(2, size=10), maturity=1.0)
    assert np.divide(*calibration.mix()) == pytest.approx(1, abs=0.2)
    assert (calibration.regression.weights >= LOWEST).all()


def filled(labels, delays):
    own = sample.Sample(1, seed=0)
    own.add_classes(2)
    own.offer(np.arange(len(labels), dtype=float)[:, None], labels, np.arange(len(labels)) - delays)
    return own


def test_the_sample_keeps_a_rare_class_whole_and_draws_the_other_from_all_the_stream(monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", 0)
    own = filled(labels := (np.arange(20_000) % 40 == 0).astype(int), 0.0)
    assert sorted(own.rows[own.labels == 1, 0]) == np.flatnonzero(labels).tolist()
    assert own.rows[own.labels == 0].mean() == pytest.approx(10_000, rel=0.06)


def test_the_sample_holds_back_the_rows_whose_slow_labels_are_still_out():
    own = filled(labels := np.arange(300) % 2, 100.0 * labels)
    assert own.stamps[own.settled(), 0].max() == 200


@pytest.mark.parametrize("classes", [2, 3])
def test_boosted_trees_answer_as_scikit_learn_s_own(classes):
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.normal(size=600), np.ones(600), 3 * rng.integers(40, size=600)])
    labels = ((rows[:, 2] % 7 < 3) + (rows[:, 0] > 0.5).astype(int)) % classes
    rows[rng.random((600, 3)) < [0.1, 0, 0.1]] = np.nan
    rows[-5:, 2] = 1_000  # a category that the fit does not meet
    ours = BoostedTrees(rows[:500], labels[:500], np.array([False, False, True]), np.array([0, 2]), max_iter=4)
    theirs = HistGradientBoostingClassifier(max_iter=4, categorical_features=[2]).fit(rows[:500], labels[:500])
    np.testing.assert_allclose(softmax(ours.scores(rows), axis=1), theirs.predict_proba(rows), atol=1e-12)


def test_the_logistic_regression_answers_as_scikit_learn_s_own():
    standard = (ROWS - ROWS.mean(axis=0)) / ROWS.std(axis=0)
    expected = LogisticRegression(C=1 / logistic.RIDGE).fit(standard, LABELS).decision_function(standard)
    np.testing.assert_allclose(logistic.Logistic(ROWS, LABELS, np.arange(3)).scores(ROWS)[:, 1], expected, atol=1e-3)


def test_the_long_memory_votes_for_equally_common_classes_and_leaves_a_new_one_its_place():
    vote = np.array([[1.0, 0.0, -2.0]])
    long_memory._vote(np.log([[0.9, 0.1]]), np.array([0, 1]), np.array([0.99, 0.01]), vote)
    np.testing.assert_allclose(vote, [[1 - np.log(11), 1, -2]])


def test_the_long_memory_alone_reads_the_history_and_picks_its_useful_columns(monkeypatch):
    for name, value in {
        "FIRST_FIT": 600,
        "FIRST_TREES": 600,
        "ROWS_A_TREE": 50,
        "MOST_COLUMNS": 2,
        "MATURE": 600,
    }.items():
        monkeypatch.setattr(long_memory, name, value)
    rows = np.random.default_rng(0).normal(size=(1_200, 6))
    labels = np.abs(rows[:, 4]) > 1
    grove = bench.Grove(random_state=0, history_features=5).fit(rows[:1_000], labels[:1_000])
    assert grove.score(rows[1_000:], labels[1_000:]) > 0.95


def test_an_unseen_category_is_a_gap_and_not_the_first_one():
    predictor = bench.Predictor(bench.Latest()).learn(pd.DataFrame({"shop": list("abab")}), [0, 0, 1, 1])
    rows = predictor.reader.read(["b", "new"])
    np.testing.assert_array_equal(predictor.pipeline.numbers(Seen(rows))[:, 0], [1, np.nan])
