"""Test-then-train."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support import predictor_of, run_on

import bench
from bench.report.measure import measure

calls = []


class Spy(bench.Learner):
    """Repeats its last label. A sample's only feature is its row."""

    last = 0

    def learn(self, x, y):
        calls.append(("learn", x[:, 0].long().tolist()))
        self.last = int(y[-1])

    def predict(self, x):
        calls.append(("predict", x[:, 0].long().tolist()))
        return torch.eye(self.task.classes)[[self.last] * len(x)]


def run(folder, table, keys):
    return run_on(table, folder, f"experiment=prequential {keys}")


@given(st.integers(25, 130), st.integers(1, 12), st.integers(0, 24))
def test_each_batch_is_predicted_and_then_the_rows_of_a_delay_ago_are_learned(tmp_path_factory, rows, size, delay):
    labels = np.append(np.random.default_rng(rows).integers(2, size=rows - 4), [0, 1, 0, 1])
    keys = f"dataset.scale=none dataset.keep=[x] learner._target_={__name__}.Spy"
    keys += f" trainer.batch_size={size} evaluation.delay={delay}"
    calls.clear()
    record = run(tmp_path_factory.mktemp("time"), pd.DataFrame({"x": np.arange(rows), "label": labels}), keys)
    expected, right, first = [], [], rows // 20
    for start in range(0, rows, size):
        batch = range(start, min(start + size, rows))
        expected += [("predict", [i for i in batch if i >= first]), ("learn", [i - delay for i in batch if i >= delay])]
        right += [labels[i] == (labels[start - delay - 1] if start > delay else 0) for i in batch if i >= first]
    assert calls == [call for call in expected if call[1]]
    metrics, tables = measure(record)
    assert metrics["accuracy"] == metrics["last_label_accuracy"] == pytest.approx(100 * np.mean(right))
    assert tables["class_curves"]["support"].sum() == len(right) == len(record.saved["predictions"]["row"])


@pytest.mark.parametrize(
    "learner",
    [
        "memory=cover loss=logit_adjusted loss.window=20",
        "memory=dcbrs trainer.head=ncm retrieval=balanced",
        "memory=prs loss=ace trainer.engine=autograd trainer.average=4",
        "learner=agem memory=herding",
        "learner=slda",
    ],
)
@settings(max_examples=5)
@given(now=st.integers(4, 9), delay=st.integers(0, 25))
def test_no_later_label_frequency_or_scale_reaches_a_prediction(tmp_path_factory, learner, now, delay):
    rng, now = np.random.default_rng(now), 10 * now
    labels = np.append([0, 1, 2], rng.integers(3, size=117))
    table = pd.DataFrame(
        {"x": labels + rng.normal(size=120), "colour": rng.choice(["red", "blue"], 120), "label": labels}
    )
    other = table.copy()
    other.loc[now - 10 - delay :, "label"] = 2  # these have not arrived when row now - 1 is predicted
    other.loc[now:, ["x", "colour"]] = [1e4, "green"]
    other.loc[now + 3, "x"] = np.nan
    keys = (
        f"{learner} evaluation.delay={delay} memory.size=15 model.hidden=[8] trainer.steps_per_batch=1 trainer.lr=0.05"
    )
    keys += " dataset.copies=anywhere"  # so that the equal later rows are predicted too
    first, second = (run(tmp_path_factory.mktemp("time"), one, keys).saved["predictions"] for one in (table, other))
    past = first["row"] < now
    assert first["prediction"][past].tolist() == second["prediction"][past].tolist()
    assert first["prediction"].tolist() != second["prediction"].tolist()


def test_a_river_classifier_predicts_as_in_a_plain_loop(tmp_path):
    from river.tree import HoeffdingTreeClassifier

    rng = np.random.default_rng(0)
    x = rng.integers(64, size=(400, 3)) / 8
    labels = (x[:, 0] + rng.normal(size=400) > 4).astype(int)
    keys = "dataset.scale=none learner=river learner.estimator._target_=river.tree.HoeffdingTreeClassifier"
    keys += " +learner.estimator.grace_period=20 trainer.batch_size=1 evaluation.delay=7"
    record = run(tmp_path, pd.DataFrame(x).add_prefix("x").assign(label=labels), keys)
    tree, plain = HoeffdingTreeClassifier(grace_period=20), []
    for row in range(400):
        plain.append(tree.predict_one(dict(enumerate(x[row]))))
        if row >= 7:
            tree.learn_one(dict(enumerate(x[row - 7])), labels[row - 7])
    assert record.saved["predictions"]["prediction"].tolist() == plain[20:] and len(set(plain[20:])) == 2


def test_rows_are_streamed_by_their_time_and_validation_takes_the_first_fifth(tmp_path):
    order = np.random.default_rng(0).permutation(100)
    table = pd.DataFrame(
        {"x": order, "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(order, "D"), "label": order % 2}
    )
    calls.clear()
    record = run(
        tmp_path,
        table,
        f"dataset.scale=none dataset.keep=[x] dataset.time=when learner._target_={__name__}.Spy split=validation",
    )
    assert [row for kind, rows in calls if kind == "learn" for row in rows] == list(range(20))
    assert order[record.saved["predictions"]["row"]].tolist() == list(range(1, 20))


def timed(hours, labels=None):
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h")
    return pd.DataFrame({"x": np.arange(len(when)), "when": when, "label": labels or [0, 1] * (len(when) // 2)})


def spied(folder, table, keys):
    calls.clear()
    spy = f"dataset.scale=none dataset.keep=[x] dataset.time=when learner._target_={__name__}.Spy"
    return run(folder, table, f"{spy} {keys}"), list(calls)


def test_on_hourly_rows_a_delay_of_a_day_is_one_of_24_rows(tmp_path):
    table = timed(np.arange(100))
    in_rows, in_hours, in_days = (spied(tmp_path, table, f"evaluation.delay={one}")[1] for one in (24, "24h", "1d"))
    assert in_rows[:-1] == in_hours[: len(in_rows) - 1] == in_days[: len(in_rows) - 1]


@settings(max_examples=15)
@given(seed=st.integers(0, 99), size=st.integers(1, 7))
def test_a_label_is_learned_once_it_has_arrived_and_no_sooner(tmp_path_factory, seed, size):
    rng = np.random.default_rng(seed)
    table = timed(np.sort(rng.integers(200, size=60)))
    table["arrived"] = table["when"] + pd.to_timedelta(rng.integers(30, size=60), "h")
    _, asked = spied(tmp_path_factory.mktemp("time"), table, f"dataset.label_time=arrived trainer.batch_size={size}")
    learned = set()
    for kind, rows in asked:
        if kind == "learn":
            learned |= set(rows)
        else:
            now = table["when"][rows[0] // size * size]
            assert learned == set(np.flatnonzero(table["arrived"] < now))


def test_the_time_of_a_label_is_no_feature(tmp_path):
    table = timed(np.arange(40)).assign(arrived=lambda rows: rows["when"] + pd.to_timedelta(rows["label"], "h"))
    keys = "experiment=prequential learner=slda dataset.keep=[x] dataset.time=when dataset.label_time=arrived"
    schema = predictor_of(run_on(table, tmp_path, keys, ["model"])).reader.schema
    assert [column.name for column in schema.features] == ["x"]


def test_a_row_without_a_label_is_predicted_and_counted_but_neither_learned_nor_scored(tmp_path):
    pending = {17, *range(50, 60)}
    table = timed(np.arange(60), [None if row in pending else "ab"[row % 2] for row in range(60)])
    record, asked = spied(tmp_path, table, "")
    assert {row for kind, rows in asked if kind == "predict" for row in rows} == set(range(3, 60))
    assert {row for kind, rows in asked if kind == "learn" for row in rows} == set(range(60)) - pending
    assert record.facts["rows"]["pending"] == 11
    assert record.arrays["confusion"][-1].sum() == len(record.arrays["scored_row"]) == 57 - 11


@pytest.mark.parametrize(
    ("keys", "remedy"),
    [
        ("evaluation.delay=24h", "dataset.time"),
        ("evaluation.delay=24h dataset.time=x dataset.ignore=[]", "delay in rows"),
        ("evaluation.delay=3m dataset.time=when", "30min"),
        ("evaluation.delay=soon dataset.time=when", "neither a number"),
        ("evaluation.delay=900d dataset.time=when", "no label"),
        ("evaluation.delay=2h dataset.time=when stream=shuffled", "time order"),
    ],
)
def test_a_delay_that_cannot_work_is_refused(tmp_path, keys, remedy):
    table = timed(np.arange(40)).assign(size=np.random.default_rng(0).normal(size=40))
    with pytest.raises(bench.InputError, match=remedy):
        run(tmp_path, table, f"learner=slda {keys}")
