"""A column that is awkward in the first rows, or in any others, does not cost an easy task its score."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import predictor_of, run_on

from bench.report.measure import measure
from bench.tables.encode.categories import OneHot
from bench.tables.encode.scaling import Scaler

ROWS = 1200
RNG = np.random.default_rng(0)
Y, LATE = RNG.integers(2, size=ROWS), np.arange(ROWS) >= 100
SIGNAL, NOISE = RNG.normal(4 * Y), RNG.normal(size=ROWS)
WRONG = RNG.random(ROWS) < 0.03
SHOPS = 2 * RNG.integers(50, size=ROWS) + (Y ^ WRONG)
COLUMNS = {
    "constant at first": {"a": SIGNAL, "b": np.where(LATE, 50_000 + 20_000 * NOISE, 0)},
    "empty at first": {"a": SIGNAL, "b": np.where(LATE, 50_000 + 20_000 * NOISE, np.nan)},
    "the signal is empty at first": {"a": np.where(LATE, 1e6 + SIGNAL, np.nan), "b": NOISE},
    "the signal is tiny, and constant at first": {"a": np.where(LATE, SIGNAL * 1e-9, 0), "b": NOISE},
    "an early spike": {"a": np.where(np.arange(ROWS) == 0, 999_999, SIGNAL), "b": NOISE},
    "a stand-in for missing values": {"a": np.where(RNG.random(ROWS) < 0.05, -9999, SIGNAL), "b": NOISE},
    "a unit that changes": {"a": SIGNAL, "b": np.where(LATE, 1e5 * NOISE, NOISE)},
    "a gap that tells the class": {"a": np.where(Y ^ WRONG, np.nan, NOISE[::-1]), "b": NOISE},
    "such a gap among idle ones": {
        **{f"idle{n}": np.where(RNG.random(ROWS) < 0.3, np.nan, RNG.normal(size=ROWS)) for n in range(6)},
        "a": np.where(Y ^ WRONG, np.nan, NOISE),
    },
    "batches that come and go": {"a": SIGNAL, "b": [f"lot_{row // 30}" for row in range(ROWS)]},
    "late categories": {"a": np.array(["north", "south", "east", "west"])[(Y ^ WRONG) + 2 * LATE], "b": NOISE},
    "more categories than slots": {"a": [f"shop_{shop}" for shop in SHOPS], "b": NOISE},
    "a rising date": {"a": SIGNAL, "b": pd.date_range("2024-01-01", periods=ROWS, freq="h")},
}


def balanced_accuracy(columns, folder, keys):
    record = run_on(pd.DataFrame({**columns, "label": Y}), folder, f"model.hidden=[16] trainer.lr=0.005 {keys}")
    return measure(record)[0]["balanced_accuracy"]


@pytest.mark.parametrize("learner", ["network trainer.steps_per_batch=2", "prototypes", "grove", "oob"])
@pytest.mark.parametrize("kind", COLUMNS)
def test_under_test_then_train(kind, learner, tmp_path):
    assert balanced_accuracy(COLUMNS[kind], tmp_path, f"experiment=prequential learner={learner}") > 85


@pytest.mark.parametrize("kind", COLUMNS)
def test_with_a_held_out_set(kind, tmp_path):
    assert balanced_accuracy(COLUMNS[kind], tmp_path, "experiment=own_data learner=slda") > 85


@pytest.mark.parametrize(("placeholder", "level"), [(0, 30), (-999, 0), (9999, 0)])
def test_a_long_placeholder_at_first_does_not_hide_the_signal(placeholder, level, tmp_path):
    columns = {"a": np.where(np.arange(ROWS) < 450, placeholder, level + SIGNAL), "b": NOISE}
    assert balanced_accuracy(columns, tmp_path, "experiment=prequential learner=slda evaluation.unscored=0.6") > 90


@pytest.mark.parametrize("experiment", ["prequential", "own_data"])
def test_a_common_placeholder_costs_no_more_than_a_gap(experiment, tmp_path):
    is_unknown, keys = np.arange(ROWS) % 4 == 0, f"experiment={experiment} learner=slda"
    scores = [balanced_accuracy({"a": np.where(is_unknown, mark, SIGNAL)}, tmp_path, keys) for mark in (np.nan, -999)]
    assert scores[1] > scores[0] - 3


def test_a_date_that_does_not_follow_the_stream_is_a_feature(tmp_path):
    born = pd.Timestamp("1970-01-01") + pd.to_timedelta((1000 * SIGNAL).round(), "D")
    assert balanced_accuracy({"born": born}, tmp_path, "experiment=prequential learner=slda") > 90


def test_the_order_of_classes_does_not_change_how_a_held_out_run_scales_them(tmp_path):
    table = pd.DataFrame({"a": 3 * SIGNAL, "b": NOISE, "label": Y})
    keys = "experiment=own_data learner=slda stream="
    mixed, in_turn = (
        run_on(table, tmp_path, keys + stream).saved["predictions"] for stream in ("shuffled", "by_class")
    )
    np.testing.assert_allclose(in_turn["probabilities"], mixed["probabilities"], atol=1e-6)


def test_held_out_rows_leave_no_trace_in_the_encoder(tmp_path):
    table = pd.DataFrame({"a": SIGNAL, "shop": [f"shop_{shop}" for shop in SHOPS % 5], "label": Y})[:300]
    first = run_on(table, tmp_path, "experiment=own_data learner=slda", ["model", "predictions"])
    other, held_out = table.copy(), first.saved["predictions"]["row"]
    other.loc[held_out, "a"], other.loc[held_out, "shop"] = 1e6 + NOISE[held_out], "elsewhere"
    second = run_on(other, tmp_path, "experiment=own_data learner=slda", ["model"])
    pd.testing.assert_frame_equal(*(predictor_of(record).predict_proba(table) for record in (first, second)))


@given(st.lists(st.floats(-1e30, 1e30), min_size=1, max_size=40))
def test_scaled_values_are_bounded_and_keep_their_order(values):
    scaler, column = Scaler(1), np.array(values)[:, None]
    scaler.learn(column[: len(column) // 2 + 1])
    scaled = scaler.transform(np.sort(column, axis=0))[:, 0]
    assert np.abs(scaled).max() < 7
    assert (np.diff(scaled) >= 0).all()


def test_a_settled_scale_stays_and_its_state_stops_growing():
    scaler, rng, states = Scaler(2), np.random.default_rng(0), set()
    for batch in range(500):
        scaler.learn(rng.normal(size=(10, 2)))
        if batch > 110:
            states.add((*scaler.centre, *scaler.spread, len(scaler.sample)))
    assert len(states) == 1


def test_a_row_s_own_label_is_not_in_its_features():
    cells = np.array([[f"id{row // 2}"] for row in range(400)], dtype=object)
    first, other = (OneHot(["id"], 2).transform(cells, np.append(Y[:399], label)) for label in (0, 1))
    np.testing.assert_allclose(first[-1], other[-1], atol=1e-7)
