import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import average_precision_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import run_on

import bench
from bench.core.codec import PlainWriter, Reader
from bench.data import files
from bench.metrics.classification import recalls
from bench.online.baselines import hoeffding

HOUR = 3_600


def skewed(count, seed=100):
    """One row in ten is of class 1, which overlaps class 0."""
    rng = np.random.default_rng(seed)
    labels = (rng.random(count) < 0.1).astype(int)
    return rng.normal(size=(count, 2)) + labels[:, None], labels


def in_batches(model, rows, labels, times=None):
    for batch in np.split(np.arange(len(rows)), len(rows) // 10):
        model.partial_fit(rows[batch], labels[batch], **({} if times is None else {"times": times[batch]}))
    return model


@parametrize_with_checks([bench.OOB(), bench.Latest()])
def test_they_are_scikit_learn_classifiers(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("error")
def test_a_batch_with_a_class_for_each_row_gives_no_warning():
    assert len(bench.Latest().partial_fit(np.zeros((30, 1)), np.arange(30)).classes_) == 30


@pytest.mark.parametrize("kind", [bench.OOB, bench.UOB, bench.Refit, bench.Latest])
def test_they_save_without_pickle_and_go_on_as_if_they_had_never_stopped(kind):
    rows, labels = skewed(1_100)
    model = kind().fit(rows[:300], labels[:300])
    restored = Reader(PlainWriter().write(model)).read()
    answer = "predict" if kind is bench.Latest else "predict_proba"
    for more in (slice(300, 310), slice(310, None)):
        assert np.array_equal(
            *(getattr(m.partial_fit(rows[more], labels[more]), answer)(rows) for m in (model, restored))
        )


@pytest.mark.parametrize("kind", [bench.OOB, bench.UOB, bench.Refit])
def test_they_take_gaps_many_categories_and_late_classes(kind):
    rng = np.random.default_rng(100)
    labels = np.concatenate([np.full(200, 7), rng.choice([7, 2], 800)])
    rows = np.column_stack([labels + rng.normal(size=1_000), np.arange(1_000), np.full(1_000, np.nan)])
    rows[::50, 0] = np.nan
    model = kind(categorical_features=[1], random_state=0).fit(rows[:200], labels[:200])
    assert model.partial_fit(rows[200:], labels[200:]).predict([[7, 5e4, 1], [2, np.nan, 1]]).tolist() == [7, 2]


@pytest.mark.parametrize(("kind", "target"), [(bench.OOB, max), (bench.UOB, min)])
def test_bagging_resamples_at_the_papers_rates(kind, target):
    labels, sizes, expected = [0, 0, 0, 0, 1, 0, 0, 1, 0, 0] * 3, {}, np.zeros(2)
    for truth in labels:
        sizes = {label: 0.9 * sizes.get(label, 0) + 0.1 * (label == truth) for label in {*sizes, truth}}
        expected[truth] += target(sizes.values()) / sizes[truth]
    model = kind(members=1_000, random_state=0).fit(np.zeros((30, 1)), labels)
    assert model.trees_.counts[:1_000].mean(axis=0) == pytest.approx(expected, rel=0.03)


def hoeffding_tree(rows, labels, is_category):
    tree = hoeffding.HoeffdingTrees(1, np.array(is_category))
    tree.learn(rows, labels, np.ones((len(rows), 1), np.int64))
    return tree


def test_a_hoeffding_tree_answers_as_rivers_does():
    from river.tree import HoeffdingTreeClassifier

    rows = np.random.default_rng(100).random((5_000, 3))
    labels = ((rows[:, 0] > 0.3) & (rows[:, 1] < 0.7) | (rows[:, 2] > 0.9)).astype(int)
    labels = labels ^ labels[0]
    theirs = bench.River(HoeffdingTreeClassifier()).partial_fit(rows, labels).predict(rows[:1_000])
    ours = hoeffding_tree(rows, labels, [False] * 3).probabilities(rows[:1_000]).argmax(axis=1)
    assert (ours == theirs).mean() > 0.97


def test_a_hoeffding_tree_splits_on_a_category_where_naive_bayes_fails():
    rng = np.random.default_rng(100)
    rows = np.column_stack([rng.integers(4, size=4_000), rng.random(4_000)])
    labels = ((rows[:, 0] == 2) ^ (rows[:, 1] > 0.8)).astype(int)
    labels = labels ^ labels[0]
    assert (hoeffding_tree(rows, labels, [True, False]).probabilities(rows).argmax(axis=1) == labels).mean() > 0.95


def test_hoeffding_trees_stop_growing_at_their_limit(monkeypatch):
    monkeypatch.setattr(hoeffding, "MOST_VALUES", 700)
    rows, labels = skewed(10_000)
    assert bench.OOB(random_state=0).fit(rows, labels).trees_.cells.size <= 700


class Spy(ClassifierMixin, BaseEstimator):
    """The first column numbers the rows."""

    fits = []  # noqa: RUF012

    def fit(self, X, y):
        self.fits.append((X[0, 0], X[-1, 0]))
        return self

    def predict(self, X):
        return np.zeros(len(X), int)


@pytest.mark.parametrize(("every", "window"), [(100, 150), ("50h", 150), (100, "75h")])
def test_refit_fits_on_its_window_when_it_is_due(every, window):
    Spy.fits.clear()
    times = np.concatenate([[0], np.arange(2, 301)]) * HOUR / 2
    in_batches(bench.Refit(Spy(), every, window), np.arange(300.0)[:, None], np.arange(300) % 2, times)
    assert Spy.fits == [(0, 9), (0, 19), (0, 39), (0, 79), (0, 99), (50, 199), (150, 299)]


def test_refit_takes_a_classifier_without_probabilities():
    rows, labels = skewed(200)
    names = np.array(["z", "a"])[labels]
    model = bench.Refit(LinearSVC(class_weight="balanced")).fit(rows, names)
    assert not hasattr(model, "predict_proba")
    assert model.predict([[-3, -3], [4, 4]]).tolist() == ["z", "a"]


def test_refit_waits_for_enough_rows():
    model = in_batches(bench.Refit(KNeighborsClassifier(15)), np.arange(40.0)[:, None] % 2, np.arange(40) % 2)
    assert model.predict([[0.0], [1.0]]).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (bench.Refit(every="24h"), "needs each row's time"),
        (bench.Refit(every="1m"), "neither a number of rows nor a duration"),
        (bench.Refit(every="0h"), "whole number of rows, or a duration"),
        (bench.Refit(window=0), "whole number of rows"),
        (bench.Refit("boosting"), "give a scikit-learn classifier"),
        (bench.Refit(KNeighborsClassifier(500), every=10), "cannot be fitted on the window"),
        (bench.OOB(members=0), "whole number"),
        (bench.UOB(decay=1), "between 0 and 1"),
        (bench.Rebalanced(bench.Latest()), "no probabilities"),
        (bench.Rebalanced(GaussianNB(), span=0), "above 1"),
    ],
)
def test_what_cannot_work_is_refused(model, message):
    with pytest.raises(bench.InputError, match=message):
        model.fit(*skewed(100))


def test_rebalancing_evens_the_recalls():
    rows, labels = skewed(5_000)
    spreads = [
        np.ptp(recalls(labels, m.fit(rows, labels).predict(rows)))
        for m in (bench.Rebalanced(GaussianNB()), GaussianNB())
    ]
    assert spreads[0] < 0.15 < 0.5 < spreads[1]


def test_rebalancing_follows_the_recent_shares():
    rows, labels = np.tile([[0.0], [2.0]], (1_000, 1)), np.repeat([0, 1], 1_000)
    model = bench.Rebalanced(GaussianNB(), span=500).fit(rows, labels)
    first, second = model.predict_proba([[1.0]])[0]
    assert first / second == pytest.approx(np.exp(1_000 / 500), rel=0.01)


def test_a_rebalanced_river_forest_gets_categories_and_a_seed():
    from river.forest import ARFClassifier

    frame = pd.DataFrame({"shop": list("aaab") * 30, "amount": np.random.default_rng(100).random(120)})
    one, other = (
        bench.Predictor(bench.Rebalanced(ARFClassifier(n_models=2), random_state=0)).learn(frame, [0, 0, 0, 1] * 30)
        for _ in range(2)
    )
    assert one.estimator.estimator_.categorical_features == one.vectorizer.categorical != []
    assert one.predict_proba(frame).equals(other.predict_proba(frame))


def days_of_fits(days, monkeypatch):
    """With three rows a day, and an answer after each day."""
    fitted, model = [], bench.Nightly()
    monkeypatch.setattr(bench.Nightly, "_fitted", lambda own: fitted.append(len(own.batches_[0][1]) // 3 - 1))
    for day in range(days):
        model.partial_fit(np.zeros((3, 1)), np.array([0, 1, 0]), times=86_400 * day + np.arange(3)).predict(
            np.zeros((1, 1))
        )
    return fitted


def test_nightly_is_fitted_on_all_rows_every_night_and_later_as_they_grow(monkeypatch):
    fitted = days_of_fits(450, monkeypatch)
    assert fitted[:400] == list(range(400))
    assert set(np.diff(fitted[402:])) == {2}


def test_nightly_gets_the_hour_of_a_row_and_is_saved_without_pickle(tmp_path):
    rows = pd.DataFrame({"when": pd.date_range("2024-01-01", periods=300, freq="h"), "x": np.arange(300) % 7 / 2})
    labels = rows["when"].dt.hour < 6
    bench.Predictor(bench.Nightly(trees=10), time="when").learn(rows[:250], labels[:250]).save(tmp_path / "file")
    assert bench.Predictor.load(tmp_path / "file").predict(rows[250:]).tolist() == labels[250:].tolist()


def scored_table(scale=1.0):
    rng = np.random.default_rng(0)
    score = rng.random(200).round(3)
    return pd.DataFrame({"x": rng.normal(size=200), "old": scale * score, "label": rng.random(200) < score / 2})


@pytest.mark.parametrize(
    ("scale", "keys", "notes"), [(1, "dataset.ignore=[old]", 0), (1, "", 1), (900, "dataset.ignore=[old]", 1)]
)
def test_logged_scores_are_judged_as_they_stand(tmp_path, scale, keys, notes):
    table = scored_table(scale)
    facts = run_on(table, tmp_path, f"experiment=prequential learner=logged learner.column=old {keys}").facts
    assert facts["metrics"]["pr_auc"] == pytest.approx(
        100 * average_precision_score(table["label"][10:], table["old"][10:])
    )
    assert len(facts["notes"]) == notes


def test_other_logged_scores_make_another_run(tmp_path):
    ids = []
    for scale in (1.0, 0.5):
        scored_table(scale).to_csv(tmp_path / "rows.csv", index=False)
        ids.append(files.load(str(tmp_path / "rows.csv"), ignore=["old"]).fingerprint)
    assert ids[0] != ids[1]


@pytest.mark.parametrize(
    ("keys", "words"),
    [("", "Name it"), ("learner.column=new", "no column of numbers"), ("learner.column=gaps", "no score in 1 rows")],
)
def test_logged_scores_that_cannot_be_judged_are_refused(tmp_path, keys, words):
    table = scored_table().assign(gaps=lambda rows: rows["old"].shift())
    with pytest.raises(bench.InputError, match=words):
        run_on(table, tmp_path, f"experiment=prequential learner=logged {keys}")
