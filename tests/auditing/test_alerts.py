"""The gate on an alerting model: two classes, of which one is rare, and scores."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bench

RNG = np.random.default_rng(0)
LABEL = (np.arange(10_000) < 100).astype(int)
NOISE = RNG.normal(size=10_000)
OLD, BETTER = expit(NOISE + 3 * LABEL - 3), expit(NOISE + 4 * LABEL - 6)


def fell(result):
    return set(result.per_test.loc[result.per_test["flagged"], "metric"])


def test_false_alarms_on_top_of_the_list_are_a_fall_in_pr_auc():
    ruined = np.where(np.arange(10_000) >= 9_900, 0.999, OLD)
    assert fell(bench.audit_predictions(LABEL, OLD, ruined, threshold=2, metric="pr_auc")) == {"pr_auc"}
    assert "pr_auc" in fell(bench.audit_predictions(LABEL, OLD / 3, ruined / 3, threshold=2))


@pytest.mark.parametrize("new", [BETTER, OLD / 3, OLD**0.1], ids=["better", "lower", "higher"])
def test_a_model_that_ranks_as_well_passes_wherever_its_scores_lie(new):
    assert bench.audit_predictions(LABEL, OLD, new).passed


def test_the_cut_at_a_half_is_tested_where_it_is_given_or_asked_for():
    assert not bench.audit_predictions(LABEL, (OLD > 0.5) * 1, (BETTER > 0.5) * 1).passed
    assert not bench.audit_predictions(LABEL, OLD, BETTER, metric="recall").passed


def test_scores_are_cut_at_the_share_that_the_other_model_s_predictions_have():
    assert bench.audit_predictions(LABEL, (OLD > 0.2) * 1, OLD / 3).overall["lost"] == 0


def test_between_equally_common_classes_a_shifted_cut_is_a_fall_unless_the_ranking_is_better():
    label = np.arange(10_000) % 2
    old = NOISE + 2 * label - 1
    assert "recall" in fell(bench.audit_predictions(label, old, old - 0.7))
    assert bench.audit_predictions(label, old, NOISE + 3 * label - 2.3).passed


def test_a_budget_compares_each_model_s_top_rows():
    found = bench.audit_predictions(LABEL, OLD, BETTER, budget=0.02).per_class.iloc[1]
    expected = [100 * LABEL[np.argsort(-scores)[:200]].mean() for scores in (OLD, BETTER)]
    assert [found["precision_before"], found["precision_after"]] == pytest.approx(expected)


def test_tied_scores_do_not_take_their_order_from_a_file_that_is_sorted_by_label():
    result = bench.audit_predictions(LABEL, OLD, np.full(10_000, 0.3), budget=0.01)
    assert result.per_class["precision_after"][1] < 10


def test_repeated_ids_count_once_and_broken_rows_keep_their_positions():
    rows = pd.DataFrame({"label": list("aabb"), "new": list("abbb")}).iloc[[0, 0, 1, 1, 2, 3]].rename_axis("id")
    by_index = bench.audit_predictions(rows["label"], rows["label"], rows["new"])
    given = bench.audit_predictions(list(rows["label"]), list(rows["label"]), list(rows["new"]), id=rows.index)
    assert by_index.broken.tolist() == given.broken.tolist() == [3]
