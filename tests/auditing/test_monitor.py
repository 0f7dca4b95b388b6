import json
import runpy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from support import ROOT

import bench
from bench.auditing.monitor.alarms import answers_test, sample_of
from bench.auditing.monitor.rules import Rules
from bench.metrics.falls.runs import dispersion
from bench.metrics.log import UNKNOWN, PredictionLog
from bench.monitor import main

in_runs = runpy.run_path(str(ROOT / "benchmarks" / "monitor.py"))["in_runs"]
NAMES = np.array(["cat", "dog", "fox"])
ROWS, SINCE, CHANGE = 6000, 2000, 4000


def make_log(seed=0, mix=(1, 1, 1), bias=(0, 0, 0), strength=2.2, change=CHANGE, rows=ROWS):
    """A calibrated model of three equal classes. From `change` on, the mix, a bias and its strength are as given."""
    rng, later = np.random.default_rng(seed), np.arange(rows) >= change
    label = np.where(later, rng.choice(3, rows, p=np.divide(mix, sum(mix))), rng.integers(3, size=rows))
    signal = np.where(later, strength, 2.2)[:, None] * np.eye(3)[label] + rng.normal(size=(rows, 3))
    scores = softmax(2.2 * signal + np.outer(later, bias), axis=1)
    log = pd.DataFrame({"time": np.arange(rows), "label": NAMES[label], "prediction": NAMES[scores.argmax(axis=1)]})
    return log.join(pd.DataFrame(scores, columns=NAMES).add_prefix("p_"))


def plain(log):
    return log[["time", "label", "prediction"]]


def unlabelled(log):
    return log.assign(label=log["label"][:SINCE])


FALLEN = make_log(bias=(0, -5, 0))


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(log, *flags):
        log.to_csv("log.csv", index=False)
        code = main(["log.csv", *flags, "--json", "out.json"])
        result = json.loads((tmp_path / "out.json").read_text())
        assert result["exit_code"] == code
        return result

    return run


def test_an_alarm_names_the_class_and_when_its_fall_began():
    first = bench.monitor(plain(FALLEN), SINCE).alarms.query("metric == 'recall'")
    assert first["name"].tolist() == ["dog"]
    assert abs(first["began"].item() - CHANGE) < 60
    assert CHANGE < first["raised"].item() < CHANGE + 300


def test_a_log_that_grows_keeps_its_alarms_and_gains_none_in_the_past():
    columns = ["name", "metric", "began", "raised"]
    alarms = bench.monitor(plain(FALLEN), SINCE).alarms[columns]
    for end in (alarms["raised"][0] - 1, alarms["raised"][0], 5000):
        early = bench.monitor(plain(FALLEN)[: end + 1], SINCE).alarms[columns]
        assert early.to_numpy().tolist() == alarms[alarms["raised"] <= end].to_numpy().tolist()


@pytest.mark.parametrize("run", [1, 20])
def test_steady_logs_rarely_raise_an_alarm_even_without_a_threshold(run):
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(20):
        label = rng.integers(3, size=30_000)
        said = np.where(in_runs(rng, 30_000, 0.1, run), (label + 1) % 3, label)
        log = pd.DataFrame({"row": np.arange(30_000), "label": label, "prediction": said})
        alarms += not bench.monitor(log, 3000, threshold=0).passed
    assert alarms <= 1


def test_the_dispersion_of_runs_is_that_of_their_chain():
    rng = np.random.default_rng(0)
    assert dispersion(np.flatnonzero(in_runs(rng, 200_000, 0.1, 1)), 200_000) == 1
    assert 32 < dispersion(np.flatnonzero(in_runs(rng, 200_000, 0.1, 20)), 200_000) < 2 * 35


def test_a_class_with_a_small_reference_has_the_least_fall_that_it_can_show():
    def watched(recall):
        is_right = np.append(np.arange(20) % 10 > 0, np.random.default_rng(0).random(5000) < recall / 100)
        said = np.column_stack([np.where(is_right, "a", "b"), np.full((len(is_right), 9), "b")]).ravel()
        log = pd.DataFrame({"row": range(len(said)), "label": list("abbbbbbbbb") * len(is_right), "prediction": said})
        return bench.monitor(log, 200)

    steady = watched(90)
    assert steady.per_class["least_fall"][0] > 25
    least = steady.per_class["least_fall"][0]
    assert ["a" in watched(90 - fall).flagged for fall in (least / 2, least + 3)] == [False, True]


def test_a_fall_within_the_threshold_raises_no_alarm():
    assert bench.monitor(plain(FALLEN), SINCE, threshold=60).passed


def test_a_rare_class_s_precision_falls_though_no_recall_does():
    log = pd.DataFrame({"time": range(40_000), "label": (["fraud"] + ["ok"] * 49) * 800})
    wrong = np.random.default_rng(0).random(40_000) < np.where(log["time"] < 20_000, 0.002, 0.02)
    alarms = bench.monitor(log.assign(prediction=log["label"].mask(wrong, "fraud")), 10_000).alarms
    assert alarms[["name", "metric"]].to_numpy().tolist() == [["fraud", "precision"]]


def test_a_moved_mix_is_no_fall_though_it_lowers_the_plain_precision():
    result = bench.monitor(plain(make_log(mix=(10, 1, 10), change=SINCE)), SINCE, threshold=0)
    assert result.per_class["precision_after"][1] < result.per_class["precision_before"][1] - 20
    assert (result.passed, result.rarer) == (True, ["dog"])


@pytest.mark.parametrize("change", [SINCE, 8000])
def test_mu_is_found_without_labels_from_when_the_mix_moved(change):
    result = bench.monitor(unlabelled(make_log(mix=(5, 1, 5), change=change, rows=16_000)), SINCE)
    assert result.mix["mu_low"][1] < 5 < result.mix["mu_high"][1] < 8
    assert change <= result.mix_since < change + 1000
    assert result.mix_fits


def test_the_interval_of_mu_covers_it():
    mixes = [bench.monitor(plain(unlabelled(make_log(s, (3, 1, 3), change=SINCE))), SINCE).mix for s in range(25)]
    assert sum(mix["mu_low"][1] < 3 < mix["mu_high"][1] for mix in mixes) >= 22


def test_predictions_that_no_mix_explains_are_said_not_to_fit():
    never_dog = plain(unlabelled(make_log(bias=(0, -50, 0), change=SINCE)))
    less_sure = unlabelled(make_log(strength=1, change=SINCE))
    for log in (never_dog, less_sure):
        assert "do not fit" in repr(bench.monitor(log, SINCE))


def test_a_class_that_fell_is_not_called_rarer():
    result = bench.monitor(plain(FALLEN), SINCE)
    assert (result.rarer, result.mix_from) == ([], "labels")


def test_a_class_that_the_model_has_learned_is_not_called_more_common():
    result = bench.monitor(plain(make_log(bias=(0, -4, 0), change=SINCE * 2))[::-1].assign(time=range(ROWS)), SINCE)
    assert set(result.mix["moved"]) == {""}


def test_a_class_that_is_never_predicted_has_no_mu():
    log = plain(make_log()).replace({"prediction": {"dog": "cat"}})
    assert bench.monitor(unlabelled(log), SINCE).mix["mu"].isna().tolist() == [True, True, False]


def test_offsets_undo_a_bias_on_rows_that_they_were_not_fitted_to():
    repair = bench.monitor(FALLEN, SINCE).repair
    assert repair.offsets[1] - repair.offsets[0] == pytest.approx(5, abs=0.7)
    assert repair.helps
    fresh = make_log(1, bias=(0, -5, 0), change=0)
    said = repair.apply(fresh.filter(like="p_").to_numpy()).argmax(axis=1)
    assert 100 * (NAMES[said] == fresh["label"]).mean() == pytest.approx(repair.accuracy_after, abs=2)


def test_offsets_that_only_name_the_commonest_class_do_not_help():
    log = make_log(mix=(20, 1, 1), strength=0, change=0)
    for repair in (bench.monitor(log, SINCE).repair, bench.repair(log["label"], log.filter(like="p_"))):
        assert repair.accuracy_after > repair.accuracy_before + 40
        assert not repair.helps


def test_without_labels_the_offsets_are_the_log_of_the_mix_s_change():
    repair = bench.monitor(unlabelled(make_log(mix=(10, 1, 10), change=SINCE)), SINCE).repair
    assert repair.offsets[0] - repair.offsets[1] == pytest.approx(np.log(10), abs=0.8)
    assert repair.accuracy_after > repair.accuracy_before


def test_a_slice_falls_alone(command):
    log = plain(make_log()).assign(lang=np.where(np.arange(ROWS) % 20, "en", "fr"))
    log.loc[(log["lang"] == "fr") & (log["time"] > 3000), "prediction"] = "cat"
    assert command(log, "--since", "2000")["exit_code"] == 0
    assert [alarm["name"] for alarm in command(log, "--since", "2000", "--slice", "lang")["alarms"]] == ["lang=fr"]


def test_a_log_gives_the_same_alarms_however_it_is_saved(command):
    hours = pd.Series(pd.date_range("2025-01-01", periods=ROWS, freq="h"))
    log = FALLEN.assign(time=hours, label=FALLEN["label"].mask(np.arange(ROWS) % 7 == 0))
    since = str(hours[SINCE])
    expected = bench.monitor(plain(log), since).to_dict()["alarms"]
    in_paris = log.assign(time=hours.dt.tz_localize("UTC").dt.tz_convert("Europe/Paris"))
    for form in [
        plain(log).sample(frac=1, random_state=0),
        plain(in_paris),
        plain(log).assign(time=hours.dt.strftime("%d/%m/%Y %H:%M")),
        plain(log).assign(time=hours.dt.strftime("%Y-%m-%d %H:%M:%S,000")),
        plain(log).fillna({"label": "NULL"}),
    ]:
        assert command(form, "--since", since)["alarms"] == expected
    expected = bench.monitor(log, since).to_dict()["alarms"]  # with scores, more tests share alpha
    for form in (log.drop(columns="prediction"), log.drop(columns="prediction").rename(columns=str.upper)):
        assert command(form, "--since", since)["alarms"] == expected
    indexed, in_periods = log.set_index("time"), log.assign(time=hours.dt.to_period("h"))
    for frame in (in_paris, indexed, indexed.rename_axis(None), in_periods, log.astype({"label": "category"})):
        assert bench.monitor(frame, hours[SINCE]).to_dict()["alarms"] == expected


@pytest.mark.parametrize("score", ["p_1", "p_1.0"])
def test_numbered_classes_with_gaps_and_one_score(command, score):
    log = FALLEN[FALLEN["label"] != "fox"]
    label = (log["label"] == "dog").astype(float).mask(log["time"] > 5500)
    binary = pd.DataFrame({"time": log["time"], "label": label, score: log["p_dog"] / (log["p_dog"] + log["p_cat"])})
    alarms = command(binary, "--since", "2000")["alarms"]
    assert [alarm["name"] for alarm in alarms if alarm["metric"] == "recall"] == ["1"]


def test_a_run_s_log_is_valid_without_times_scores_or_a_first_answer():
    label, said = (pd.Index(NAMES).get_indexer(FALLEN[column]) for column in ("label", "prediction"))
    said[0], label[-50:] = UNKNOWN, UNKNOWN
    frame = PredictionLog(list(NAMES), np.arange(ROWS), label, said, np.full((ROWS, 3), np.nan)).frame()
    result = bench.monitor(frame, SINCE)
    assert ("dog" in result.flagged, result.pending, result.repair) == (True, 50, None)


def test_before_any_later_row_there_is_nothing_to_show(command):
    assert command(FALLEN, "--since", "7000")["exit_code"] == 3
    assert "ends at 5999, before --since" in repr(bench.monitor(FALLEN, 7000))
    assert "finding" not in repr(bench.monitor(FALLEN, 7000))


def test_a_database_s_null_is_no_prediction():
    log = plain(FALLEN).assign(prediction=FALLEN["prediction"][:-50])
    assert bench.monitor(log.fillna("NULL"), SINCE).to_dict() == bench.monitor(log, SINCE).to_dict()


def test_scores_do_not_stand_in_for_a_named_column_of_predictions():
    with pytest.raises(bench.InputError, match="no column 'served'"):
        bench.monitor(FALLEN, SINCE, prediction="served")


@pytest.mark.parametrize(
    ("log", "since", "reason"),
    [
        (FALLEN, 0, "no reference rows"),
        (FALLEN.assign(label=FALLEN["label"][SINCE:]), SINCE, "No reference row has a label"),
        (FALLEN.assign(time=["soon", *range(1, ROWS)]), SINCE, "row 1, column 'time'.*soon"),
        (FALLEN.assign(time=FALLEN["time"][1:]), SINCE, "time is missing"),
        (FALLEN.assign(time="01/02/2025"), "2025-01-01", "day_first=True"),
        (FALLEN, "2025-03-01", "no number"),
        (FALLEN.assign(time="2025-01-01"), "01/03/2025", "no date"),
        (plain(FALLEN).replace({"label": {"dog": "Dog"}}), SINCE, "look like one class"),
        (FALLEN.assign(label_time="2025-01-01"), SINCE, "both hold dates, or both numbers"),
        (plain(FALLEN).assign(label=[0, 1] * 3000, prediction=FALLEN["p_dog"].round(1)), SINCE, "holds scores"),
        (plain(FALLEN).replace({"label": {"dog": "hound"}}), SINCE, "never predicts 'hound', but predicts 'dog'"),
        (FALLEN[["time", "label"]], SINCE, "no column 'prediction'"),
        (FALLEN.drop(columns="time"), SINCE, "no column 'time'"),
    ],
)
def test_bad_input_is_named(log, since, reason):
    with pytest.raises(bench.InputError, match=reason):
        bench.monitor(log, since)


def test_written_files_keep_text_as_text_and_spare_the_input(command, tmp_path):
    log = FALLEN.replace("dog", "=<b>@x").rename(columns={"p_dog": "p_=<b>@x"})
    command(log, "--since", "2000", "--markdown", "log.md", "--report", "page", "--repair", "offsets.csv")
    summary, page = ((tmp_path / name).read_text() for name in ("log.md", "page/report.html"))
    assert "FELL" in summary and "<b>" not in summary + page and "@x" not in summary
    assert page.count("data:image/png") == 2
    assert "'=<b>@x" in pd.read_csv("offsets.csv")["class"].tolist()
    with pytest.raises(bench.InputError, match="overwrite"):
        command(log, "--since", "2000", "--markdown", "log.csv")


def test_the_function_works_before_and_after_its_module_is_imported_and_without_torch(tmp_path):
    FALLEN.to_csv(tmp_path / "log.csv", index=False)
    code = """
import sys, pandas, bench
first = bench.monitor(log := pandas.read_csv(sys.argv[1]), 2000).flagged
import bench.monitor
from bench import monitor
print(first == bench.monitor(log, since=2000).flagged == monitor(log, 2000).flagged, "torch" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", code, tmp_path / "log.csv"], capture_output=True, text=True)
    assert done.stdout == "True False\n", done.stderr
    line = [sys.executable, "-m", "bench.monitor", tmp_path / "log.csv", "--since", "2000"]
    done = subprocess.run(line, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "")


def test_the_monitor_s_tests_share_one_alpha():
    label = np.arange(600) % 3
    log = PredictionLog(
        list(NAMES), np.arange(600), label, (label + (np.arange(600) % 7 == 0)) % 3, time=np.arange(600)
    )
    rules = Rules(alpha=0.1)
    levels = [test.level for test in [answers_test(log, 300, rules), *sample_of(log, None, 300, rules).tests]]
    of_classes = [0.8 * 2 / 9] * 3 + [0.8 / 9] * 3  # recall has twice the share of precision
    assert levels == pytest.approx([0.002, *(0.098 * share for share in [0.2, *of_classes])])
