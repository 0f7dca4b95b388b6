"""Logs on which a monitor could pass while blind, or raise an alarm on a model that is unchanged."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import average_precision_score, roc_auc_score

import bench
from bench.metrics.falls.pending import evened_by_answer, evened_by_delay
from bench.metrics.falls.stretches import Stretches
from bench.monitor import main

ROWS, SINCE, CHANGE = 12_000, 4000, 6000
TIME = np.arange(ROWS)
IS_LATE = TIME >= CHANGE


def scored(share=0.1, apart=2.9, cut=2.05):
    """By default it flags 80% of the frauds and 2% of the rest."""
    rng = np.random.default_rng(0)
    is_fraud = rng.random(ROWS) < share
    score = expit(rng.normal(apart * is_fraud) - cut)
    label, prediction = (np.where(side, "fraud", "ok") for side in (is_fraud, score > 0.5))
    return pd.DataFrame({"time": TIME, "label": label, "prediction": prediction, "p_fraud": score})


def plain(**options):
    return scored(**options).drop(columns="p_fraud")


def shuffled(log):
    order = np.append(TIME[:CHANGE], np.random.default_rng(1).permutation(TIME[CHANGE:]))
    return log.iloc[order].assign(time=TIME, label=log["label"].to_numpy())


def pending(log, rows):
    return log.assign(label=log["label"].mask(rows))


def late(log, delay):
    arrival = TIME + delay * np.random.default_rng(1).exponential(size=ROWS)
    return pending(log, arrival >= ROWS).assign(label_time=np.where(arrival < ROWS, arrival, np.nan))


def fell(log, **options):
    alarms = bench.monitor(log, SINCE, **options).alarms
    return set(zip(alarms["name"], alarms["metric"], strict=True))


STEADY, FALLEN = plain(), plain(apart=np.where(IS_LATE, 1.58, 2.9))
IS_FRAUD, IS_FLAGGED = STEADY["label"] == "fraud", STEADY["prediction"] == "fraud"


@pytest.mark.parametrize(
    ("log", "doubt"),
    [
        (pending(STEADY, TIME >= SINCE), "No later row has"),
        (pending(STEADY, IS_LATE), "The last half of the later rows lacks labels"),
        (pending(STEADY, ~IS_FLAGGED), "no better than chance"),
        (STEADY[: SINCE + 30], "too few independent rows to show a large fall in: fraud. More later rows"),
        (STEADY[SINCE - 40 :], "A longer reference"),
        (pending(FALLEN, IS_LATE & IS_FRAUD & (FALLEN["prediction"] == "ok")), "predicts less of: fraud"),
        (plain(apart=np.where(TIME > 11_500, 2.1, 2.9)), "The recall of fraud seems to have fallen"),
        (FALLEN.assign(prediction=FALLEN["prediction"].mask(TIME // 200 == 9, "fraud")), "fraud seems to have fallen"),
        (STEADY.assign(prediction=STEADY["prediction"].mask((TIME // 200 == 9) | (TIME > 11_700))), "not answered"),
    ],
)
def test_a_log_that_cannot_tell_says_why(log, doubt):
    result = bench.monitor(log, SINCE)
    assert (result.verdict, result.passed) == ("inconclusive", False)
    assert doubt in " ".join(result.doubts)


def test_a_model_that_stops_answering_has_fallen_before_any_label_comes():
    assert fell(pending(STEADY, IS_LATE).assign(prediction=STEADY["prediction"][:CHANGE])) == {("overall", "coverage")}


def test_an_outage_in_the_reference_hides_no_fall_and_one_that_recurs_is_none():
    assert ("fraud", "recall") in fell(FALLEN.assign(prediction=FALLEN["prediction"].mask(TIME // 200 == 10)))
    assert bench.monitor(STEADY.assign(prediction=STEADY["prediction"].mask(TIME % 1000 < 100)), SINCE).passed


def test_the_order_of_a_day_s_rows_is_no_run_of_errors():
    days = FALLEN.assign(time=TIME // 1000 * 1000).sort_values(["time", "label", "prediction"])
    result = bench.monitor(days, SINCE)
    assert result.per_class["dispersion"].tolist() == [1, 1]
    assert "fraud" in result.flagged


def test_the_areas_of_one_stretch_are_scikit_learn_s_at_the_reference_s_mix():
    rng = np.random.default_rng(0)
    label, support = rng.integers(3, size=300), np.array([10, 20, 70])
    score, weight = (rng.normal(label == 0)).round(1), (support / np.bincount(label))[label]
    areas = Stretches(label, np.zeros(300, int), 0, support).areas(score)
    expected = [area(label == 0, score, sample_weight=weight) for area in (average_precision_score, roc_auc_score)]
    assert np.mean(areas, axis=1) == pytest.approx(expected)


def test_scores_that_turn_into_noise_fall_though_nothing_is_ever_flagged():
    assert fell(shuffled(scored(apart=1.5, cut=9))) == {("fraud", "pr_auc"), ("fraud", "ranking")}


def test_scores_hold_under_a_new_scale_and_a_moved_mix():
    log = scored(share=np.where(IS_LATE, 0.02, 0.2), apart=1.5)
    assert bench.monitor(log.assign(p_fraud=log["p_fraud"] / np.where(IS_LATE, 100, 1)), SINCE, threshold=0).passed


def test_precision_that_falls_to_the_base_rate_is_a_fall_whatever_the_threshold():
    flooded = STEADY.assign(prediction=STEADY["prediction"].mask(IS_LATE & (TIME % 4 > 0), "fraud"))
    assert fell(flooded, threshold=80) == {("fraud", "precision")}


def test_precision_falls_where_the_recall_was_too_low_to_fall():
    assert fell(shuffled(plain(share=0.3, apart=2.0, cut=3.5))) == {("fraud", "precision")}


def test_a_budget_judges_the_best_scored_rows_and_not_the_cut():
    timid = scored(cut=np.where(IS_LATE, 4, 2.05), share=np.where(IS_LATE, 0.2, 0.1))
    assert ("fraud", "recall") in fell(timid)
    result = bench.monitor(timid, SINCE, budget=0.05)
    assert result.passed
    assert result.per_class["recall_before"][0] == pytest.approx(48, abs=3)
    assert ("fraud", "recall") in fell(shuffled(scored(cut=9)), budget=0.05)


def test_a_budget_needs_scores():
    with pytest.raises(bench.InputError, match="needs two classes in the reference, and scores"):
        bench.monitor(STEADY, SINCE, budget=0.05)


@pytest.mark.parametrize(
    "log",
    [
        pending(STEADY, ~IS_FLAGGED & (TIME > 10_000)),
        pending(STEADY, ~IS_FLAGGED & (TIME % 4 > 0) & (TIME >= SINCE)),
        late(STEADY, 3000 * IS_FRAUD).drop(columns="label_time"),
        late(STEADY, 3000 * (IS_FRAUD == IS_FLAGGED)),
    ],
    ids=["flagged first", "the others sampled", "fraud last", "complaints first"],
)
def test_labels_that_do_not_come_at_random_move_neither_the_verdict_nor_the_mix(log):
    result = bench.monitor(log, SINCE)
    assert (result.verdict, set(result.mix["moved"])) == ("held", {""})


def test_a_class_whose_labels_come_last_is_not_called_rarer_after_a_fall():
    result = bench.monitor(pending(FALLEN, IS_FRAUD & (TIME > 9000)), SINCE)
    assert (result.mix_from, result.rarer) == ("labels", [])


def test_reviewing_the_flagged_rows_first_hides_no_fall():
    assert ("fraud", "recall") in fell(pending(FALLEN, (FALLEN["prediction"] == "ok") & (TIME % 4 > 0) & IS_LATE))


def test_an_answer_s_labels_are_thinned_from_the_row_at_which_another_s_stop():
    answer = np.arange(1000) % 2
    chance = evened_by_answer((answer == 1) | (np.arange(1000) < 600), answer)
    assert (set(chance[1:598:2]), set(chance[601::2])) == ({1}, {0})
    assert evened_by_answer(np.random.default_rng(0).random(1000) < 0.5, answer) is None


def test_prompt_labels_are_thinned_to_the_share_of_slow_ones_that_has_come():
    delay, group = np.append(np.arange(100.0), np.zeros(102)), np.repeat([0, 1], [100, 102])
    assert evened_by_delay(delay, np.append(np.full(200, 500), [49, 9]), group, 200)[200:].tolist() == [0.5, 0.1]


def test_a_new_class_is_reported_and_stops_nothing_else():
    log = shuffled(scored(cut=9))
    result = bench.monitor(log.assign(label=log["label"].mask(TIME > ROWS - 5, "abuse")), SINCE)
    assert (result.new_classes, result.flagged) == (["abuse"], ["fraud"])


def test_rows_that_repeat_an_id_count_once_with_the_label_that_came_last(tmp_path):
    log = STEADY.assign(request=TIME)
    repeated = pd.concat([pending(log, IS_LATE), log[IS_LATE], *[log[IS_LATE & IS_FRAUD & ~IS_FLAGGED][:1]] * 30])
    expected = bench.monitor(log, SINCE).per_class
    assert bench.monitor(repeated.rename(columns={"request": "id"}), SINCE).per_class.equals(expected)
    repeated.to_csv(file := str(tmp_path / "log.csv"), index=False)
    assert [main([file, "--since", str(SINCE), *flags]) for flags in ([], ["--id", "request"])] == [1, 0]


def test_rows_without_an_id_are_not_repeats():
    assert bench.monitor(STEADY.assign(id=np.where(IS_LATE, np.nan, TIME)), SINCE).later_rows == ROWS - SINCE


def test_scores_that_cease_are_a_doubt():
    log = scored()
    assert bench.monitor(log.assign(p_fraud=log["p_fraud"].mask(IS_LATE)), since=SINCE).verdict == "inconclusive"
