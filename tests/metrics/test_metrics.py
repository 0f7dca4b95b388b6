import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from bench.metrics import ranks
from bench.metrics.blocks import cuts
from bench.metrics.classification import calibration_error, log_metrics
from bench.metrics.jackknife import Jackknife, left_out_scores
from bench.metrics.log import UNKNOWN, PredictionLog
from bench.metrics.statistics import describe, holm
from bench.metrics.uncertainty import Estimate, difference, interval, wilson

pytestmark = pytest.mark.filterwarnings("ignore:y_pred contains classes")
few = settings(max_examples=6)


def random_log(seed, classes, rows=200):
    """Its scores are coarse, so that many tie."""
    rng = np.random.default_rng(seed)
    label = rng.permutation(np.minimum(np.arange(rows) % (classes + 1), classes - 1))
    votes = rng.integers(1, 5, (rows, classes)) + 2 * np.eye(classes)[label]
    probabilities = votes / votes.sum(axis=1, keepdims=True)
    return PredictionLog(list("abcde"[:classes]), np.arange(rows), label, probabilities.argmax(axis=1), probabilities)


def by_scikit_learn(log):
    label, prediction, scores = log.label, log.prediction, log.probabilities
    ranked = [0] if len(log.classes) == 2 else range(len(log.classes))  # class 0 is the rarer
    return {
        "accuracy": 100 * metrics.accuracy_score(label, prediction),
        "balanced_accuracy": 100 * metrics.balanced_accuracy_score(label, prediction),
        "g_mean": 100 * stats.gmean(metrics.recall_score(label, prediction, average=None)),
        "kappa": 100 * metrics.cohen_kappa_score(label, prediction),
        "macro_f1": 100 * metrics.f1_score(label, prediction, average="macro"),
        "roc_auc": 100 * np.mean([metrics.roc_auc_score(label == c, scores[:, c]) for c in ranked]),
        "pr_auc": 100 * np.mean([metrics.average_precision_score(label == c, scores[:, c]) for c in ranked]),
        "log_loss": metrics.log_loss(label, scores),
    }


@few
@given(st.integers(0, 999), st.integers(2, 5))
def test_a_log_s_metrics_equal_scikit_learn_s(seed, classes):
    log = random_log(seed, classes, 203)
    windows = zip(np.array_split(log.label, 10), np.array_split(log.prediction, 10), strict=True)
    wanted = by_scikit_learn(log)
    wanted["windowed_balanced"] = 100 * np.mean([metrics.balanced_accuracy_score(*window) for window in windows])
    estimates = Jackknife(log, True).estimates(left_out_scores(log, True))
    assert {name: one["time"].value for name, one in estimates.items()} == pytest.approx(wanted)
    stored = {name: wanted[name] for name in ("windowed_balanced", "roc_auc", "pr_auc", "log_loss")}
    assert log_metrics(log, in_time=True) == pytest.approx(stored)


def test_rows_without_a_label_count_for_nothing():
    log = random_log(0, 3)
    log.label[:50] = UNKNOWN
    assert log_metrics(log, True) == log_metrics(log[50:], True)


def test_calibration_error_by_hand():
    probabilities = np.array([[0.95, 0.05], [0.95, 0.05], [0.35, 0.65], [0.35, 0.65]])
    assert calibration_error(np.array([0, 0, 1, 0]), probabilities) == pytest.approx((0.05 + 0.15) / 2)


@pytest.mark.parametrize("classes", [2, 4])
def test_leaving_a_block_out_equals_measuring_the_rest(classes):
    log = random_log(1, classes)
    estimates = Jackknife(log, True).estimates(left_out_scores(log, True))
    wanted = by_scikit_learn(log[cuts(log.row, log.label, None, True)["time"].of_row != 3])
    found = {name: one["time"].value + one["time"].deviations[3] / np.sqrt(0.9) for name, one in estimates.items()}
    assert {name: found[name] for name in wanted} == pytest.approx(wanted)


def accuracy_of(right, in_time=False, group=None):
    label = np.arange(len(right)) % 2
    log = PredictionLog(["a", "b"], np.arange(len(right)), label, np.where(right, label, 1 - label), group=group)
    return Jackknife(log, in_time).estimates()["accuracy"]


def test_independent_rows_get_the_binomial_interval():
    rights = np.random.default_rng(0).random((20, 4000)) < 0.8
    widths = [interval([accuracy_of(right)]).ci95 for right in rights]
    assert np.mean(widths) == pytest.approx(196 * np.sqrt(0.8 * 0.2 / 4000), rel=0.06)


def test_copies_of_a_row_in_one_group_add_no_evidence():
    right = np.random.default_rng(0).random(400) < 0.7
    copied = accuracy_of(np.tile(right, 9), group=np.tile(np.arange(400), 9))
    assert interval([copied]) == pytest.approx(interval([accuracy_of(right)]))


def test_a_few_rows_that_all_agree_prove_little():
    label = (np.arange(500) < 3).astype(int)
    perfect, blind = (
        Jackknife(PredictionLog(["a", "b"], np.arange(500), label, answers), False).estimates()["balanced_accuracy"]
        for answers in (label, 0 * label)
    )
    assert interval([difference(perfect, blind)]).p > 0.05


def test_equally_good_methods_on_runs_of_equal_labels_rarely_differ():
    rng, p = np.random.default_rng(0), []
    for _ in range(200):
        spell = np.cumsum(rng.random(1000) < 1 / 25)
        label = spell % 2
        answers = [np.where(rng.random(1000)[spell] < 0.7, label, 1 - label) for _ in range(2)]
        logs = [PredictionLog(["a", "b"], np.arange(1000), label, one) for one in answers]
        p.append(interval([difference(*(Jackknife(log, True).estimates()["balanced_accuracy"] for log in logs))]).p)
    assert np.mean(np.array(p) < 0.05) <= 0.07


def test_where_only_seeds_differ_the_test_is_the_t_test():
    values = [1.0, 4, 2, 8]
    found = interval([{"row": Estimate(value, np.zeros(100), 100, 1e-6)} for value in values])
    assert found.p == pytest.approx(stats.ttest_1samp(values, 0).pvalue)


@pytest.mark.parametrize("luck", [0, 1, 3, 10])
def test_three_seeds_of_equal_methods_are_seldom_called_different(luck):
    rng = np.random.default_rng(0)

    def p_value():
        of_rows, deviations = rng.normal(), rng.normal(size=100) / 10
        return interval([{"row": Estimate(of_rows + luck * rng.normal(), deviations, 100, 0)} for _ in range(3)]).p

    assert np.mean([p_value() < 0.05 for _ in range(2000)]) <= 0.07


@pytest.mark.parametrize(("hits", "rows"), [(0, 4), (3, 4), (50, 80)])
def test_wilson_s_interval_equals_scipy_s(hits, rows):
    wanted = stats.binomtest(hits, rows).proportion_ci(method="wilson")
    assert wilson(100 * hits / rows, rows) == pytest.approx(100 * np.array(wanted), abs=0.01)


@few
@given(st.integers(0, 999), st.sampled_from([6, 20]))
def test_the_rank_tests_equal_scipy_s(seed, data_sets):
    scores = pd.DataFrame(np.random.default_rng(seed).integers(0, 30, (data_sets, 3)) + np.arange(3) * 4.0)
    wanted = [stats.wilcoxon(scores[a], scores[b]).pvalue for a, b in itertools.combinations(scores, 2)]
    assert ranks.wilcoxon(scores)["p_holm"].to_numpy() == pytest.approx(holm(np.array(wanted)))
    assert ranks.friedman(scores) == pytest.approx(stats.friedmanchisquare(*scores.T.to_numpy()).pvalue)
    assert ranks.ranks(scores, higher_is_better=False).to_numpy() == pytest.approx(stats.rankdata(scores, axis=1))


def test_a_bar_never_joins_two_methods_that_differ():
    tests = pd.DataFrame({"first": ["a", "a", "b"], "second": ["c", "d", "d"], "p_holm": [0.01, 0.01, 0.2]})
    assert ranks.cliques(list("abcd"), tests) == [(0, 1), (1, 3)]


def test_an_error_that_all_seeds_share_does_not_shrink_with_more_of_them():
    frame = pd.DataFrame({"seeds": [1, *[9] * 9], "change": 3.0, "variance": 4.0})
    assert describe(frame, ["seeds"], "change", "variance")["ci95"].tolist() == pytest.approx([3.92] * 2, abs=0.001)


def test_a_class_s_rows_count_for_less_where_whole_groups_are_right_or_wrong():
    group = np.repeat(np.arange(60), 10)
    label, right = group % 2, np.random.default_rng(0).random(60)[group] < 0.7
    log = PredictionLog(["a", "b"], np.arange(600), label, np.where(right, label, 1 - label), group=group)
    assert Jackknife(log, False).efficiency() == pytest.approx([0.1, 0.1], rel=0.1)
