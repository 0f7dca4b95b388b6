"""observe and feedback: the laws of docs/events.md."""

import io
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import predictor_of, run_on

import bench
from bench.core.seeds import generator
from bench.online import pending
from bench.online.estimators import seeded
from bench.online.grove import long_memory

KEYS = {"time": "time", "label_time": "known"}
RUN = "experiment=prequential dataset.time=time dataset.label_time=known evaluation.unscored=0.3"


def log(rows=400, seed=0, is_random=False):
    """A fifth of the cards have most of the fraud, which is known later than the rest."""
    rng = np.random.default_rng(seed)
    card, time = rng.integers(40, size=rows), pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(rows), "h")
    fraud = rng.random(rows) < (0.25 if is_random else np.where(card % 5, 0.05, 0.8))
    columns = {"time": time, "card": np.char.add("c", card.astype(str)), "amount": rng.lognormal(size=rows).round(3)}
    known = time + pd.to_timedelta(rng.integers(20, size=rows) + 15 * fraud, "h")
    return pd.DataFrame(columns | {"known": known, "label": np.where(fraud, "fraud", "ok")})


LOG = log()
SCHEMA = bench.Schema.infer(LOG, **KEYS)


@pytest.fixture(autouse=True)
def early_fits(monkeypatch):
    for name, value in {"FIRST_FIT": 200, "FIRST_TREES": 200, "ROWS_A_TREE": 30, "MATURE": 200}.items():
        monkeypatch.setattr(long_memory, name, value)


def new(**keys):
    return bench.Predictor(bench.Grove(random_state=0), **({"schema": SCHEMA} | keys))


def again(predictor):
    predictor.save(file := io.BytesIO())
    return bench.Predictor.load(io.BytesIO(file.getvalue()))


def served(predictor, frame, size=10, saved_at=None):
    """As a service would, with each label given once it is known."""
    answers, is_given = [], np.zeros(len(frame), bool)
    for start in range(0, len(frame), size):
        predictor = again(predictor) if start == saved_at else predictor
        arrived = frame[(frame["known"] < frame["time"][start]) & ~is_given]
        arrived = arrived.iloc[np.argsort(frame["time"].searchsorted(arrived["known"], "right"), kind="stable")]
        is_given[arrived.index] = True
        predictor.feedback(arrived.index, arrived["label"])
        rows = frame[start : start + size].drop(columns=["known", "label"])
        answers.append(predictor.observe(rows, rows.index))
    return pd.concat(answers), predictor


def test_a_run_answers_as_observe_and_feedback_do_across_a_save(tmp_path):
    scored = run_on(LOG, tmp_path, f"{RUN} learner=grove").saved["predictions"]
    predictor = bench.Predictor(seeded(bench.Grove(), generator(0, "learner")), schema=SCHEMA)
    by_hand, _ = served(predictor, LOG, saved_at=250)
    np.testing.assert_array_equal(by_hand.loc[scored["row"], ["p_fraud", "p_ok"]], scored["probabilities"])


@pytest.mark.parametrize("learner", ["slda", "prototypes", "river +learner.estimator.n_models=2"])
def test_any_learner_can_have_the_history(learner, tmp_path):
    keys = f"{RUN} learner={learner}"
    one, other = (run_on(LOG[:150], tmp_path, f"{keys} +learner.history={own}") for own in ("true", "false"))
    assert not np.allclose(one.saved["predictions"]["probabilities"], other.saved["predictions"]["probabilities"])


def test_history_is_refused_where_held_out_rows_would_have_none(tmp_path):
    with pytest.raises(bench.InputError, match="experiment=prequential"):
        run_on(LOG, tmp_path, "experiment=own_data dataset.time=time learner=grove +learner.history=true")


def test_a_run_s_predictor_waits_for_the_labels_that_were_on_their_way(tmp_path):
    keys = "experiment=prequential dataset.time=time evaluation.delay=20 learner=grove"
    predictor = predictor_of(run_on(LOG[:150].drop(columns="known"), tmp_path, keys, ["model"]))
    assert predictor.feedback([0, 149], LOG["label"][[0, 149]].tolist()) == pending.Receipt(learned=1, unknown=1)


def test_a_label_that_has_not_arrived_changes_no_answer(tmp_path):
    other = LOG.assign(label=LOG["label"].where(LOG["known"] < LOG["time"][300], "fraud"))
    one, two = (run_on(frame, tmp_path, f"{RUN} learner=grove").saved["predictions"] for frame in (LOG, other))
    differs = (one["probabilities"] != two["probabilities"]).any(axis=1)
    assert 310 <= one["row"][differs].min() <= 330


@pytest.mark.parametrize(("is_random", "low", "high"), [(True, 0.43, 0.57), (False, 0.8, 1)])
def test_history_finds_the_cards_and_gives_chance_on_coin_tosses(is_random, low, high):
    frame = log(1_600, is_random=is_random).assign(known=lambda rows: rows["time"] + pd.Timedelta("5h"))
    predictor = bench.Predictor(bench.Nightly(trees=10, growth=1), schema=SCHEMA, history=True)
    predictor.learn(frame[:800], frame["label"][:800])
    assert low < roc_auc_score(frame["label"][800:] == "fraud", predictor.predict_proba(frame[800:])["fraud"]) < high


def test_learn_replays_rows_and_labels_in_the_order_in_which_they_came():
    _, by_hand = served(new(), LOG[:300])
    waiting = LOG.loc[list(map(int, by_hand.pipeline.pending.waiting))]
    waiting = waiting.iloc[np.argsort(LOG["time"][:300].searchsorted(waiting["known"], "right"), kind="stable")]
    by_hand.feedback(waiting.index, waiting["label"])
    shuffled = LOG[:300].sample(frac=1, random_state=0)
    replayed = new().learn(shuffled, shuffled["label"])
    pd.testing.assert_frame_equal(replayed.predict_proba(LOG[300:]), by_hand.predict_proba(LOG[300:]), check_like=True)


def test_a_predictor_without_a_schema_ends_as_one_that_had_it_all_along():
    one, other = (served(own, LOG[:280], 20, saved_at=100)[0] for own in (new(), new(schema=None, time="time")))
    pd.testing.assert_frame_equal(one[200:], other[200:])


@pytest.mark.parametrize("way", ["learn", "feedback"])
def test_grove_does_not_depend_on_how_the_calls_are_cut(way):
    frame = LOG.drop(columns="known").assign(born=LOG["time"].sample(frac=1, random_state=0).to_numpy())
    schema, answers = bench.Schema.infer(frame, time="time"), []
    for cuts in ([], [1, 2, 37, 38, 95, 131]):
        predictor = new(schema=schema)
        for half in (np.arange(150), np.arange(150, 300)):
            for rows in np.split(half, cuts) if way == "feedback" else ():
                predictor.observe(frame.iloc[rows], rows)
            for rows in np.split(half, cuts):
                getattr(predictor, way)(rows if way == "feedback" else frame.iloc[rows], frame["label"][rows])
        answers.append(predictor.predict_proba(frame[300:]))
    pd.testing.assert_frame_equal(*answers, check_exact=True, check_like=True)


@pytest.fixture
def waiting():
    """Rows 100 to 104 have expired, and 105 to 124 wait."""
    predictor = new(max_pending=20).learn(LOG[:100], LOG["label"][:100])
    predictor.observe(LOG[100:125], LOG.index[100:125])
    return predictor


def test_repeated_unknown_and_expired_ids_are_counted_and_do_no_harm(waiting):
    plain = again(waiting)
    plain.feedback([110, 111], ["ok", "fraud"])
    waiting.observe(LOG[110:112], ["110", "111"])
    first = waiting.feedback([110, 110, 7, 100, 112], ["ok", "fraud", "other", "other", None])
    waiting.observe(LOG[110:111], [110])
    assert (first, waiting.feedback([110, 111.0], ["fraud", "fraud"])) == ((1, 1, 1, 1), (1, 1, 0, 0))
    assert list(waiting.counts.values()) == [18, 2, 2, 1, 1, 3, 5]
    pd.testing.assert_frame_equal(waiting.predict_proba(LOG[125:]), plain.predict_proba(LOG[125:]))


def test_another_row_under_an_old_id_is_a_new_row(waiting):
    waiting.feedback([110], ["ok"])
    waiting.observe(LOG[130:131], [110])
    assert waiting.feedback([110], ["ok"]).learned == 1


def test_wide_rows_expire_before_they_fill_the_memory(monkeypatch):
    monkeypatch.setattr(pending, "MOST_BYTES", 1_500 * 80)
    predictor = bench.Predictor(bench.Latest())
    predictor.observe(np.random.default_rng(0).random((2_000, 10)), range(2_000))
    assert predictor.counts["pending"] == 1_500


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda own: own.feedback([110, 111], ["ok"]), "one label an id"),
        (lambda own: own.feedback([110], [3]), "classes are words"),
        (lambda own: own.observe(LOG[130:132], [1, None]), "id of row 2 is missing"),
        (lambda own: own.observe(LOG[130:132].assign(amount="much"), [1, 2]), "amount"),
        (lambda own: own.explain(LOG[:1], of="fruad"), "is no class"),
    ],
)
def test_a_refused_call_changes_nothing(waiting, call, words):
    before = waiting.counts, waiting.predict_proba(LOG[130:]).to_numpy().tolist()
    with pytest.raises(bench.InputError, match=words):
        call(waiting)
    assert (waiting.counts, waiting.predict_proba(LOG[130:]).to_numpy().tolist()) == before


def test_answers_go_on_during_a_refit_and_a_save_waits_for_it(monkeypatch):
    predictor, fitted = new().learn(LOG[:150], LOG["label"][:150]), long_memory.LongMemory._fitted
    is_fitting, may_end, file = threading.Event(), threading.Event(), io.BytesIO()

    def slow(*arguments):
        is_fitting.set()
        may_end.wait(20)
        return fitted(*arguments)

    monkeypatch.setattr(long_memory.LongMemory, "_fitted", slow)
    learner = threading.Thread(target=predictor.learn, args=(LOG[150:300], LOG["label"][150:300]))
    saver = threading.Thread(target=predictor.save, args=(file,))
    learner.start()
    is_fitting.wait(20)
    saver.start()
    predictor.predict(LOG[300:])
    was_fitting = learner.is_alive()
    may_end.set()
    learner.join(), saver.join()
    assert was_fitting
    saved = bench.Predictor.load(io.BytesIO(file.getvalue()))
    pd.testing.assert_frame_equal(saved.predict_proba(LOG[300:]), predictor.predict_proba(LOG[300:]))


def test_threads_that_observe_and_feed_back_lose_no_label():
    predictor, usual = new(schema=None, time="time"), sys.getswitchinterval()

    def serve(rows):
        for part in np.split(rows, 8):
            predictor.observe(LOG.iloc[part, :3], part)
            predictor.feedback(part, LOG["label"][part])

    threads = [threading.Thread(target=serve, args=(np.arange(first, 160, 4),)) for first in range(4)]
    sys.setswitchinterval(1e-4)
    try:
        [thread.start() for thread in threads], [thread.join() for thread in threads]
    finally:
        sys.setswitchinterval(usual)
    assert predictor.counts["learned"] == predictor.estimator.ensemble_.steps.rows == 160


@pytest.mark.parametrize("column", ["amount", "card"])
def test_a_deciding_column_comes_first_in_the_explanations(column):
    frame = log(700).drop(columns=["known", "label"]).assign(noise=np.random.default_rng(1).normal(size=700))
    labels = frame["amount"] > 2 if column == "amount" else frame["card"].str[1:].astype(int) % 4 == 0
    schema = bench.Schema.infer(frame.assign(label=labels), time="time")
    parts = new(schema=schema).learn(frame[:640], labels[:640]).explain(frame[640:])
    assert parts.axes[0].equals(frame.index[640:]) and parts.axes[1].equals(frame.columns)
    assert np.mean(parts.abs().idxmax(axis=1) == column) >= 0.95


def test_the_parts_add_up_to_the_log_odds_with_which_a_row_was_observed(waiting):
    scores = waiting.observe(LOG[125:130], LOG.index[125:130])["p_fraud"].to_numpy()
    rest = np.log(scores / (1 - scores)) - waiting.explain(LOG[125:130], LOG.index[125:130]).sum(axis=1)
    assert np.ptp(rest) < 1e-9 < np.ptp(scores)
