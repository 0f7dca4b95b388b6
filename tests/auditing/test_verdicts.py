import runpy

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binomtest
from sklearn.metrics import average_precision_score, roc_auc_score
from support import ROOT

import bench
from bench.metrics.falls import pr_auc, precision, ranking, recall
from bench.metrics.falls.family import shares_of_alpha, weighted_holm
from bench.metrics.statistics import holm

chance_of_alarm = runpy.run_path(str(ROOT / "benchmarks" / "gate.py"))["chance_of_alarm"]


def audit(rows, **options):
    """From {"label old new": count}, with one letter each."""
    return bench.audit_predictions(*zip(*(row for row, n in rows.items() for _ in range(n)), strict=True), **options)


@pytest.mark.parametrize("n", [10, 100, 1000])
@pytest.mark.parametrize(("threshold", "noise"), [(0, 0.05), (0.02, 0), (0.02, 0.002), (0.05, 0.02)])
def test_false_alarms_stay_within_the_level_far_into_the_tail(n, threshold, noise):
    for level in (0.02, 3e-5):
        assert chance_of_alarm(n, noise + threshold, noise, threshold, level) <= level


def test_the_test_is_mcnemar_s_at_zero_and_the_dirichlet_chance_elsewhere():
    counts = np.array([[30, 30, 0, 520], [12, 12, 3, 20], [358, 0, 9, 9000]])
    assert recall.p_value(counts, 0)[:2] == pytest.approx(binomtest(30, 42, alternative="greater").pvalue)
    draws = np.random.default_rng(0).gamma((counts + np.array([[0], [1], [0]]))[..., None], size=(3, 4, 50_000))
    chance = ((draws[0] - draws[1]) / draws.sum(axis=0) <= 0.05).mean(axis=1)
    assert recall.p_value(counts, 0.05) == pytest.approx(chance, abs=0.007)


def test_the_test_of_precision_follows_its_gamma_model():
    counts = np.array([[10, 0, 0, 0, 0, 10], [400, 30, 25, 5, 10, 16]]).T
    a, b, c, d, e, f = np.random.default_rng(0).gamma(
        (counts + precision.AGAINST_A_DROP)[..., None], size=(6, 2, 10**5)
    )
    chance = ((a + c) / (a + b + c + d) - (a + e) / (a + b + e + f) <= 0.005).mean(axis=1)
    assert precision.p_value(counts, 0.005) == pytest.approx(chance, rel=0.3)


def test_one_alpha_is_shared_out():
    p = np.random.default_rng(0).random(9) ** 4
    assert weighted_holm(p, np.full(9, 1 / 9)) == pytest.approx(holm(p))
    assert weighted_holm(np.array([0.01, 0.03]), np.array([0.2, 0.8])) == pytest.approx([0.0375, 0.0375])
    for slices in (0, 3):
        assert shares_of_alpha({"recall": 7, "precision": 0, "ranking": 1}, slices).sum() == pytest.approx(1)


def test_the_ranking_is_the_area_under_the_curve_however_large_the_logits():
    rng, labels = np.random.default_rng(0), np.arange(300) % 3
    logits = np.eye(3)[labels] + rng.normal(size=(300, 3))
    tied = softmax(logits, axis=1).round(2)
    found = bench.audit_predictions(labels, tied, logits).per_class
    for column, scores in (("ranking_before", tied), ("ranking_after", softmax(logits, axis=1))):
        areas = [100 * roc_auc_score(labels == one, scores[:, one]) for one in range(3)]
        assert found[column].tolist() == pytest.approx(areas)
    sharper = bench.audit_predictions(labels == 0, logits[:, :2], 1000 * logits[:, :2], classes=[True, False])
    assert sharper.per_test["change"].tolist() == pytest.approx([0] * 6)


def test_pr_auc_is_average_precision_and_a_sample_s_slope_is_its_derivative():
    rng = np.random.default_rng(0)
    label = np.arange(40) < 10
    score = (label + rng.normal(size=40)).round(1)
    value, slopes = pr_auc.area(label, score)
    nudged = [average_precision_score(label, score, sample_weight=1 + 1e-6 * row) for row in np.eye(40)]
    assert value == pytest.approx(average_precision_score(label, score))
    assert slopes == pytest.approx((np.array(nudged) - value) / 1e-6, abs=1e-6)


def test_the_bound_of_the_ranking_inverts_its_test():
    counts = np.array([[30.0], [8], [200]])
    assert ranking.p_value(counts, ranking.least_drop(counts, 1.96)[0]) == pytest.approx(0.025, rel=1e-3)


def test_copies_of_a_row_in_its_group_change_no_verdict():
    rng, labels = np.random.default_rng(0), np.arange(120) % 3
    old, new = (strength * np.eye(3)[labels] + rng.normal(size=(120, 3)) for strength in (3, 1))
    rows = np.repeat(np.arange(120), 7)
    once = bench.audit_predictions(labels, old, new).per_test
    copied = bench.audit_predictions(labels[rows], old[rows], new[rows], group=rows).per_test
    figures = ["low", "high", "p"]
    assert copied[figures].to_numpy() == pytest.approx(once[figures].to_numpy(), rel=1e-3)


@pytest.mark.parametrize(("rows", "right"), [(8, 8), (8, 4), (11, 11), (30, 5)])
def test_a_wiped_out_class_never_passes(rows, right):
    labels = np.repeat(np.arange(300), [rows] + [10] * 299)
    old = np.where(np.arange(len(labels)) < right, 0, np.maximum(labels, 1))
    assert not bench.audit_predictions(labels, old, np.maximum(labels, 1), threshold=2).passed


def test_a_large_fall_that_the_correction_hides_is_a_doubt_until_it_has_the_samples_asked_for():
    def halved(rows):
        labels = np.repeat(np.arange(200), [rows] + [20] * 199)
        new = np.where(np.arange(len(labels)) < rows / 2, 1 + np.arange(len(labels)), labels)
        return bench.audit_predictions(labels, labels, new, threshold=2)

    result = halved(20)
    assert (result.passed, result.verdict, len(result.doubts)) == (False, "inconclusive", 1)
    assert halved(int(result.per_class["needed"][0])).flagged == ["0"]


def test_a_large_overall_fall_on_too_few_groups_does_not_pass():
    rows = np.arange(900)
    labels, group = rows % 2, rows // 300
    new = np.where((group == 0) & (rows % 10 < 4), 1 - labels, labels)
    result = bench.audit_predictions(labels, labels, new, group=group, threshold=2)
    assert result.verdict == "inconclusive"
    assert not result.passed


def test_small_classes_do_not_block_a_harmless_update():
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(300), np.arange(300) % 20 + 1)
    skill = rng.random(len(labels))
    old, new = (np.where(skill + rng.normal(0, 0.03, len(skill)) < 0.85, labels, (labels + 1) % 300) for _ in "on")
    assert bench.audit_predictions(labels, old, new, threshold=2).passed


def test_a_broad_fall_fails_though_no_class_shows_it():
    labels = np.arange(300) % 30
    result = bench.audit_predictions(labels, labels, (labels + (np.arange(300) < 150)) % 30, threshold=2)
    assert not result.passed and not result.flagged and result.broken.tolist() == list(range(150))
    assert result.to_dict()["broken_share"] == 50 and len(repr(result).splitlines()) < 25


def test_a_wiped_rare_class_is_inconclusive_until_it_has_the_samples_asked_for():
    result = audit({"aaa": 200, "ccc": 200, "bba": 4}, threshold=2)
    assert result.passed and result.per_class["verdict"].tolist() == ["held", "inconclusive", "held"]
    assert "b" in audit({"aaa": 200, "ccc": 200, "bba": int(result.per_class["needed"][1])}, threshold=2).flagged


def test_an_unchanged_model_passes_but_few_samples_prove_nothing():
    small = audit({"aaa": 20, "bbb": 20})
    needed = int(small.per_class["needed"][0])
    assert small.passed and small.inconclusive == ["a", "b"] and "agree on every sample" in small.notes[0]
    assert audit({"aaa": needed, "bbb": needed - 5}).inconclusive == ["b"]


def test_precision_is_tested_unless_another_metric_is_chosen():
    rows = {"aaa": 490, "aab": 20, "bbb": 20}
    result = audit(rows, threshold=2, metric="recall", alpha=0.01)
    assert result.passed and result.per_class.loc[1, ["precision_before", "precision_after"]].tolist() == [100, 50]
    assert audit(rows, threshold=2, alpha=0.01).flagged == audit(rows, threshold=2, metric="precision").flagged == ["b"]
    assert audit({"aaa": 500, "bba": 50}, metric="precision").inconclusive == ["b"]


def test_a_new_class_does_not_hide_a_fall_and_leaves_the_guard_on():
    rows = {"aaa": 90, "aab": 10, "bbb": 90, "bba": 10, "cxc": 100}
    assert audit(rows, new_classes=["c"]).overall[["change", "verdict"]].tolist() == [-10, "fell"]
    for more, new_classes in [({}, []), ({"ded": 5}, ["c"]), ({}, ["a"])]:
        with pytest.raises(bench.InputError):
            audit(rows | more, new_classes=new_classes)
