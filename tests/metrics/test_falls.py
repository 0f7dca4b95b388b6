"""The parts of the monitor's tests, each against a worked value or a plain formula."""

import numpy as np
import pytest
from scipy import stats

from bench.metrics.blocks import Blocks
from bench.metrics.falls import chance, pending, runs, sequential
from bench.metrics.falls.groups import Influence, design_effects
from bench.metrics.falls.sequential import PlainSteps, StepsOfAMix
from bench.metrics.falls.stretches import Stretches
from bench.metrics.mix import Shift, start_of_last_mix
from bench.metrics.uncertainty import Estimate


def steps_of(errors, size=10, rows=1000, wrong=100):
    return PlainSteps(np.array([size]), np.array(errors, float), rows, wrong)


def test_the_reference_s_bound_is_clopper_and_pearson_s_on_the_effective_rows():
    bound = stats.binomtest(50, 500).proportion_ci(1 - 2 * stats.norm.sf(2)).high
    assert steps_of([0]).rate(2, dispersion=2) == pytest.approx([bound])


def test_the_bound_of_a_mix_is_fay_and_feuer_s_gamma_quantile():
    steps = StepsOfAMix(*np.array([[100], [0], [20], [4], [0.5]]))
    mean, variance = 20 + 2 * 0.5, 2 * 4 + (2 * 0.5) ** 2
    exact = stats.gamma.ppf(stats.norm.cdf(2), mean**2 / variance, scale=variance / mean)
    assert steps.rate(2, dispersion=2) == pytest.approx([exact / 100], rel=1e-4)


def shiryaev(errors, size, rate):
    """After each step, the binomial likelihood ratio, averaged over the rise and the step at which it began."""
    prior = -np.diff((1 + np.arange(len(errors) + 1) / 40) ** -0.5)
    risen = stats.logistic.cdf(stats.logistic.ppf(rate) + np.array([0.1, 0.3, 1, 2.5]))[:, None]
    ratios = stats.binom.pmf(errors, size, risen) / stats.binom.pmf(errors, size, rate)
    return [
        sum(prior[first] * ratios[:, first : last + 1].prod(axis=1).mean() for first in range(last + 1))
        for last in range(len(errors))
    ]


@pytest.mark.parametrize("risen", [0.25, 0.35, 0.6])
def test_with_an_exact_reference_the_alarm_comes_where_shiryaev_s_ratio_reaches_its_level(risen):
    errors = np.random.default_rng(0).binomial(10, np.where(np.arange(90) < 20, 0.1, risen))
    weakest = (1 - 0.8) / stats.norm.sf(min(np.arange(stats.norm.isf((0.2 * 0.05) ** 1.25), -1, -0.5))) ** 0.8
    wanted = np.argmax(weakest * np.array(shiryaev(errors, 10, 0.15)) >= 1 / 0.05)
    assert sequential.first_alarm(steps_of(errors, rows=1e7, wrong=1e6), 0.05, 1, 0.05) == wanted >= 20


def test_the_onset_is_the_step_at_which_the_errors_rose():
    assert sequential.onset(steps_of([1, 0, 2, 1, 6, 7, 5, 0]), alarm=6) == 4


@pytest.mark.parametrize(("last", "start"), [(3, 48), (1, None)])
def test_a_doubt_names_the_part_in_which_a_binomial_test_shows_the_rise(last, start):
    assert sequential.seems_risen(steps_of([1] * 48 + [last] * 16), 0, 1, 0.01) == start


def test_independent_errors_have_no_overdispersion():
    assert runs.dispersion(np.flatnonzero(np.random.default_rng(0).random(5000) < 0.1), 5000) == 1


def test_errors_that_come_in_fours_have_about_the_dispersion_of_a_chain_with_such_runs():
    marked = np.flatnonzero(np.repeat(np.random.default_rng(0).random(5000) < 0.05, 4))
    correlation = 1 - (np.count_nonzero(np.diff(marked) > 1) + 1.5) / (len(marked) * (1 - len(marked) / 20_000))
    assert runs.dispersion(marked, 20_000) == pytest.approx((1 + correlation) / (1 - correlation))


def test_a_series_with_few_errors_borrows_the_dispersion_of_the_others():
    bursts = np.flatnonzero(np.repeat(np.random.default_rng(0).random(1000) < 0.05, 4)), 4000
    own, count = runs.dispersion(*bursts), np.count_nonzero(np.diff(bursts[0]) > 1) + 1
    pooled = (own * count + 1 * 2) / (count + 2)
    raised = 1 + (pooled - 1) * (1 + 12 * (pooled + 1) / (2 * (len(bursts[0]) + 2)))
    assert runs.dispersions([bursts, (np.array([5, 50]), 100)])[1] == pytest.approx(raised)


def test_long_runs_by_hand():
    assert runs.in_long_runs(np.array([1, 1, 0, 1, 1, 1, 0, 1], bool), 3).tolist() == [0, 0, 0, 1, 1, 1, 0, 0]


@pytest.mark.parametrize(("hits", "is_chance"), [(138, True), (139, False)])
def test_answers_are_like_chance_up_to_three_standard_errors_and_two_rows(hits, is_chance):
    """Of 484 rows, 242 + 3 × 11 + 2 = 277 may agree, or 138.5 a class."""
    label = np.repeat([0, 1], 242)
    prediction = np.where(np.tile(np.arange(242), 2) < hits, label, 1 - label)
    assert chance.answers_like_chance(label, prediction, 2) == is_chance


@pytest.mark.parametrize(("errors", "is_chance"), [(2.99, True), (3.01, False)])
def test_a_ranking_is_like_chance_up_to_three_of_mann_and_whitney_s_standard_errors(errors, is_chance):
    area = 0.5 + errors * np.sqrt((20 + 80 + 1) / (12 * 20 * 80))
    assert chance.ranks_like_chance(np.array([area]), np.array([20]), np.array([80])) == is_chance


def test_pairs_of_equal_rows_have_a_design_effect_of_two():
    influence = Influence(np.zeros(1), np.zeros(4, int), np.arange(4), np.array([1.0, 1, -1, -1]), np.full(4, 0.25))
    assert design_effects(influence, np.array([0, 0, 1, 1]), [0]).tolist() == [[2]]


def test_an_answer_that_is_always_labelled_is_thinned_to_the_other_s_share():
    answer = np.arange(2000) % 2
    kept = pending.evened_by_answer((answer == 0) | (np.arange(2000) % 8 == 1), answer)
    assert kept[:2] == pytest.approx([0.25, 1])


def test_a_stretch_s_predictions_count_at_the_reference_s_mix():
    stretches = Stretches.of(np.array([1, 0, 0, 1, 0, 1, 1, 0]), at=1, support=np.array([9, 1]), own_rows=2)
    said = stretches.predicted(np.array([1, 1, 0, 1, 0, 1, 0, 0], bool))
    np.testing.assert_allclose(said, [[1 + 2 / 9, 1 / 9], [1, 0]])


CONFUSION = np.array([[800, 100], [200, 400]])  # by answer and class


def test_the_mix_solves_the_confusion_matrix():
    later = CONFUSION / CONFUSION.sum(axis=0) @ [100, 900]
    np.testing.assert_allclose(Shift(CONFUSION, later, np.arange(2)).shares, [0.1, 0.9])


def test_the_mix_s_standard_error_is_that_of_simulated_samples():
    rng, recalls = np.random.default_rng(0), simulated_references()
    said = rng.binomial(1000, 0.1 * 0.8 + 0.9 * 0.2, 100_000) / 1000
    simulated = np.std((said - recalls[1]) / (recalls[0] - recalls[1]))
    assert Shift(CONFUSION, np.array([260, 740]), np.arange(2)).errors == pytest.approx([simulated] * 2, rel=0.015)


def simulated_references():
    """How often each class gets the first answer, in references like CONFUSION."""
    return np.random.default_rng(1).binomial([[1000], [500]], [[0.8], [0.2]], (2, 100_000)) / [[1000], [500]]


@pytest.mark.parametrize(("later_share", "start"), [(0.2, 3100), (0.5, 0)])
def test_the_last_mix_starts_a_fiftieth_of_the_rows_after_the_answers_changed(later_share, start):
    prediction = np.arange(5000) % 10 / 10 < np.where(np.arange(5000) < 3000, 0.5, later_share)
    assert start_of_last_mix(prediction.astype(int), np.ones(2)) == start


def test_an_empty_block_has_no_deviation():
    blocks = Blocks(np.array([0, 0, 2, 2]), 3, np.array([4]))
    found = Estimate.of(50, np.array([52, np.nan, 47]), blocks, 0).deviations
    assert found == pytest.approx(np.array([2, 0, -3]) * np.sqrt(1 / 2))


def test_a_perfect_model_s_steady_shares_have_the_error_of_two_proportions():
    shift = Shift(np.diag([80.0, 20]), np.array([150.0, 50]), np.arange(2))
    assert shift.errors_if_steady == pytest.approx([np.sqrt(0.8 * 0.2 * (1 / 100 + 1 / 200))] * 2)


@pytest.mark.parametrize(("dispersion", "misfits"), [(1, [1]), (100, [])])
def test_a_negative_share_is_a_misfit_unless_runs_of_answers_explain_it(dispersion, misfits):
    shift = Shift(np.array([[800.0, 200], [200, 800]]), np.array([950.0, 50]), np.arange(2))
    assert shift.misfits(np.full(2, dispersion)).tolist() == misfits
