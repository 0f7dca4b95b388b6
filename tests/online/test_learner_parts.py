"""The parts of the prototypes, the Hoeffding trees and the predictor, against worked values and plain references."""

import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.special import log_softmax, softmax

from bench.online import diary, replay
from bench.online.baselines.hoeffding import HoeffdingTrees
from bench.online.decisions.mix import RecentMix
from bench.online.decisions.pacer import Pacer
from bench.online.pending import Pending, Receipt
from bench.online.prototypes.mixture import Covariance, Mixture
from bench.online.seen import Seen


def plain_prototypes(rows, size):
    """Each row opens a cluster. Beyond `size`, or one for every four rows, the cheapest two merge."""
    clusters = []
    for seen, row in enumerate(rows):
        has_room = len(clusters) < size and 4 * len(clusters) <= seen
        clusters.append(row[None])
        if not has_room:

            def cost(pair):
                gap = clusters[pair[0]].mean(axis=0) - clusters[pair[1]].mean(axis=0)
                return gap @ gap / sum(len(clusters[at]) ** -0.5 for at in pair)

            first, second = min(itertools.combinations(range(len(clusters)), 2), key=cost)
            clusters[first] = np.vstack([clusters[first], clusters.pop(second)])
    return sorted([len(one), *one.mean(axis=0)] for one in clusters)


def test_the_prototypes_are_those_of_plain_ward_merges():
    rows, mixture = np.random.default_rng(0).normal(size=(120, 3)), Mixture(classes=1, width=3, size=5)
    mixture.add(rows, np.zeros(120))
    found = sorted(np.column_stack([mixture.weights[0], mixture.means[0]]).tolist())
    np.testing.assert_allclose(found, plain_prototypes(rows, 5), atol=1e-5)


def test_the_whitening_inverts_the_shrunk_covariance():
    gaps, covariance = np.random.default_rng(0).normal(size=(400, 3)) * [1, 2, 3], Covariance(3, shrinkage=0.1)
    covariance.add(gaps, np.ones(400))
    plain = gaps.T @ gaps / 400
    shrunk = 0.9 * plain + 0.1 * plain.trace() / 3 * np.eye(3)
    np.testing.assert_allclose(covariance.whitening @ covariance.whitening.T, np.linalg.inv(shrunk), atol=1e-6)


def test_with_one_prototype_a_class_it_is_the_nearest_mean():
    means, mixture, covariance = np.array([[0.0, 0], [1, 2]]), Mixture(2, 2, size=1), Covariance(2, 0.1)
    mixture.add(means, np.arange(2))
    mixture.settle(np.arange(2), covariance)
    wanted = log_softmax([-(1**2 + 0.5**2) / 2, -(0**2 + 1.5**2) / 2])
    np.testing.assert_allclose(mixture.judge(np.array([[1, 0.5]]), covariance)[0], [wanted])


def tree_of(rows, labels, is_category=False):
    trees = HoeffdingTrees(1, np.array([is_category]))
    trees.learn(np.array(rows, float)[:, None], np.array(labels), np.ones((len(labels), 1), np.int64))
    return trees


def test_a_leaf_answers_by_gaussian_naive_bayes():
    x, y = np.array([0, 5, 1, 6, 0.5, 7, 2, 5.5, 1]), np.array([0, 1] * 4 + [0])
    own = [x[y == label] for label in (0, 1)]
    densities = [len(one) * stats.norm.pdf(3, one.mean(), np.sqrt(one.var() + x.var() / len(one))) for one in own]
    np.testing.assert_allclose(tree_of(x, y).probabilities(np.array([[3.0]]))[0], softmax(np.log(densities)))


def test_a_leaf_smooths_its_counts_of_categories():
    trees = tree_of([0, 1, 0, 1, 0, 1, 1], [0, 1, 0, 1, 0, 1, 0], is_category=True)
    wanted = softmax(np.log([4 * 1.5 / 6, 3 * 3.5 / 5]))
    np.testing.assert_allclose(trees.probabilities(np.array([[1.0]]))[0], wanted)


@pytest.mark.parametrize(("rows", "nodes"), [(199, 1), (200, 3)])
def test_a_leaf_splits_after_its_grace_period(rows, nodes):
    assert tree_of(np.arange(rows) % 2, np.arange(rows) % 2).used == nodes


def test_a_split_takes_the_first_of_ten_thresholds_that_parts_the_classes():
    x = np.tile([0, 9, 3.5, 11], 50)
    assert tree_of(x, (x > 5).astype(int)).nodes[0]["value"] == pytest.approx(4)


@pytest.mark.parametrize(("rows", "nodes"), [(3200, 1), (3400, 3)])
def test_two_equal_columns_split_once_hoeffding_s_bound_is_a_tie(rows, nodes):
    """The bound, the root of log(10⁷) / 2n, falls below 0.05 at 3,224 rows."""
    trees, labels = HoeffdingTrees(1, np.zeros(2, bool)), np.arange(rows) % 2
    trees.learn(np.column_stack([labels, labels]).astype(float), labels, np.ones((rows, 1), np.int64))
    assert trees.used == nodes


def test_the_recent_mix_is_the_labels_shares():
    (mix := RecentMix()).learn(np.array([0] * 9 + [1]))
    np.testing.assert_allclose(mix.applied_to(np.array([[0.5, 0.5]])), [[9.5 / 11, 1.5 / 11]], atol=1e-3)


def test_the_pacer_flags_the_best_share_of_steady_scores():
    scores = np.random.default_rng(0).random(20_000)
    flagged = Pacer(0.05).spend(scores)
    assert (flagged.sum(), np.quantile(scores[flagged], 0.02)) == pytest.approx((1000, 0.95), rel=0.02)


@pytest.mark.parametrize(("share", "slack"), [(0.05, 50), (0.001, 10)])
def test_the_pacer_gets_no_further_ahead_than_its_slack(share, slack):
    flagged = Pacer(share).spend(np.arange(1.0, 30_001))
    assert (flagged.cumsum() - share * np.arange(1, 30_001)).max() == pytest.approx(slack, abs=0.5)


def test_each_label_counts_once_and_the_oldest_row_expires():
    pending, rows = Pending(limit=3), Seen(np.arange(4.0)[:, None])
    pending.add(list("abcd"), rows, [1, 2, 3, 4])
    pending.close(["b"])
    pending.add(["c"], rows.part(slice(1)), [5])
    assert pending.match(list("abcddz")) == ([2, 3], Receipt(learned=2, repeated=2, unknown=1, expired=1))
    assert pending.rows_of(["c", "d"]).rows.ravel().tolist() == [0, 3]
    assert pending.report()["expired_rows"] == 2


def test_a_replayed_label_arrives_after_the_rows_that_came_before_it():
    batches = replay.in_order(np.array([3.0, 1, 2, 4, 5]), np.array([3.0, 4.5, 0, np.nan, 9]), size=2)
    assert [(rows.tolist(), arrived.tolist()) for rows, arrived in batches] == [
        ([1, 2], [2]),
        ([0, 3], [0, 1]),
        ([4], [4]),
    ]


@pytest.mark.parametrize(
    ("rows", "columns", "is_full"),
    [(diary.MOST_ROWS, 1, True), (diary.MOST_CELLS // 100, 100, True), (diary.MOST_CELLS // 100, 99, False)],
)
def test_the_diary_is_full_by_its_rows_or_by_its_cells(rows, columns, is_full):
    kept = diary.Diary(None)
    kept.rows, kept.columns = rows, dict.fromkeys(range(columns))
    assert kept.is_full == is_full
