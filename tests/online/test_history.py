"""The history's features, against hand-worked values and a plain reference."""

import numpy as np
import pandas as pd
import pytest

import bench
from bench.core.codec import PlainWriter, Reader
from bench.tables.encode import categories
from bench.tables.history.history import History

RNG = np.random.default_rng(0)
ROWS, DELAY = 120, 7
LOG = pd.DataFrame(
    {
        "time": np.sort(RNG.integers(10**6, size=ROWS)).astype(float),
        "shop": RNG.choice(list("abc"), ROWS),
        "amount": RNG.lognormal(size=ROWS),
        "label": np.append([0, 1], RNG.random(ROWS - 2) < 0.3).astype(int),
    }
)


def started(frame=LOG, **keys):
    schema = bench.Schema.infer(frame, label="label", **({"time": "time"} | keys))
    return History(schema), schema.read(frame), frame["time"].to_numpy(float), frame["label"].to_numpy()


@pytest.fixture(scope="module")
def last():
    """The last row's features, where each label comes DELAY rows late."""
    (history, table, times, labels), stamps = started(), []
    for row in range(ROWS):
        if (old := row - DELAY - 1) >= 0:
            history.learn(table[old : old + 1], stamps[old], labels[old : old + 1])
        features, stamp = history.see(table[row : row + 1], times[row : row + 1])
        stamps.append(stamp)
    return pd.Series(features[0], history.names)


NOW, ARRIVED = LOG.iloc[-1], LOG[: ROWS - 1 - DELAY]
EARLIER = LOG[:-1][LOG["shop"][:-1] == NOW["shop"]]
KNOWN, WAITING = EARLIER[EARLIER.index < len(ARRIVED)], EARLIER[EARLIER.index >= len(ARRIVED)]


def faded(rows, span, now):
    return np.exp(-(now - rows.index.to_numpy()) / span)


def odds(weights):
    in_stream = faded(ARRIVED, 30_000, len(ARRIVED) - 1)
    share = (in_stream @ ARRIVED["label"] + 0.5) / (in_stream.sum() + 1)
    return np.log(
        (share + weights @ KNOWN["label"]) / (1 - share + weights @ (1 - KNOWN["label"])) * (1 - share) / share
    )


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("odds of class 2, span 2", odds(0.5 ** np.arange(len(KNOWN))[::-1])),
        ("odds of class 2, span 300", odds(faded(KNOWN, 300, len(ARRIVED) - 1))),
        ("odds of class 3, span 8", 0),
        ("labels, span 64", np.log1p(((63 / 64) ** np.arange(len(KNOWN))).sum())),
        ("time since class 2", np.log1p(NOW["time"] - KNOWN["time"][KNOWN["label"] == 1].max())),
        ("time since", np.log1p(NOW["time"] - EARLIER["time"].max())),
        ("pace, span 300", np.log1p(faded(EARLIER, 300, ROWS - 1).sum())),
        ("mean wait", np.log1p(np.average(NOW["time"] - WAITING["time"], weights=faded(WAITING, 3_000, ROWS)))),
        ("latest wait", np.log1p(NOW["time"] - WAITING["time"].max())),
    ],
)
def test_a_feature_is_what_the_earlier_rows_and_the_arrived_labels_give(last, name, expected):
    assert last[f"shop: {name}"] == pytest.approx(expected, abs=1e-4)


def test_a_number_is_measured_against_its_value_s_own():
    frame = pd.DataFrame(
        {"time": range(5), "shop": list("aabba"), "x": [2.5, 4.5, 9.5, 9.5, 7.0], "label": [0, 1, 0, 1, 1]}
    )
    history, table, times, _ = started(frame)
    features = pd.Series(history.see(table, times)[0][-1], history.names)
    spread = 2 + (2 + 6 + 4) / 3 / 2**2  # its own, and a share of the stream's
    expected = np.arcsinh([3.5 / spread, 7 / 3.5, 3.5])
    np.testing.assert_allclose(features.filter(like="shop: x"), expected, rtol=1e-6)


def test_the_clock_gives_the_hour_and_the_weekday():
    history, table, *_ = started()
    times = pd.to_datetime(["2024-01-01 06:00", "2024-01-07 22:30"]).to_numpy("datetime64[s]").astype(float)
    np.testing.assert_allclose(history.look(table[:2], times)[:, :3], [[6, 0, 1], [22.5, 6, -0.3826834]], atol=1e-5)


@pytest.mark.parametrize("keys", [{}, {"time": None, "ignore": "time"}], ids=["timed", "untimed"])
def test_to_look_gives_what_to_see_gives_and_changes_nothing(keys):
    history, table, times, labels = started(LOG.assign(shop=[*"abc" * 30, *"adebd" * 6]), **keys)
    history.see(table[:90], times[:90], labels[:90])
    looked = history.look(table[90:], times[90:])
    np.testing.assert_array_equal(looked, history.see(table[90:], times[90:])[0])


def test_an_unseen_value_has_no_history():
    history, table, times, labels = started(LOG.assign(shop=[*LOG["shop"][:-1], "new"]))
    features = pd.Series(history.see(table, times, labels)[0][-1], history.names)
    assert not features.filter(like="shop: ").fillna(0).any()


def test_a_full_column_forgets_its_oldest_value_and_ignores_that_one_s_labels(monkeypatch):
    monkeypatch.setattr(categories, "MOST_WORDS", 2)
    history, table, times, labels = started(LOG.assign(shop=[*"abcc" * 30]))
    _, stamps = history.see(table[:2], times[:2])
    history.see(table[2:3], times[2:3])
    history.learn(table[:1], stamps[:1], labels[:1])
    assert history.used == 2 + 2
    assert history.look(table[3:4], times[3:4])[0, history.names.index("shop: labels, span 64")] == 0


def test_it_is_saved_without_pickle():
    history, table, times, labels = started()
    history.see(table[:90], times[:90], labels[:90])
    restored = Reader(PlainWriter().write(history)).read()
    np.testing.assert_array_equal(*(one.see(table[90:], times[90:])[0] for one in (history, restored)))
