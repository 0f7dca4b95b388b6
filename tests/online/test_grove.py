import copy
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import bench
from bench.core.codec import PlainWriter, Reader
from bench.metrics.classification import calibration_error, recalls
from bench.online.grove import memory, sample

BATCH = 10


def blobs(count, shares=(0.8, 0.15, 0.05), apart=3.0, width=4, seed=100):
    """Class k lies `apart` along column k."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(len(shares), count, p=shares)
    return rng.normal(size=(count, width)) + apart * np.eye(width)[labels], labels


def grove(**parameters):
    return bench.Grove(**{"random_state": 0, **parameters})


def prequential(model, rows, labels):
    """The first batch has no answer, and gets zeros."""
    answers = np.zeros((len(rows), labels.max() + 1))
    for start in range(0, len(rows), BATCH):
        batch = slice(start, start + BATCH)
        if start:
            answers[batch, model.classes_] = model.predict_proba(rows[batch])
        model.partial_fit(rows[batch], labels[batch])
    return answers


def late_score(rows, labels, last=1_000, **parameters):
    return recalls(labels[-last:], prequential(grove(**parameters), rows, labels)[-last:].argmax(axis=1)).mean()


def saved(model):
    return {name: array.tobytes() for name, array in PlainWriter().write(model).items()}


@parametrize_with_checks([bench.Grove()])
def test_it_is_a_scikit_learn_classifier(estimator, check):
    check(estimator)


def test_a_seed_repeats_exactly_whatever_runs_in_between():
    rows, labels = blobs(400)
    one, other = grove(), grove()
    for start in range(0, 400, BATCH):
        for model in (one, other):
            model.partial_fit(rows[start : start + BATCH], labels[start : start + BATCH])
    assert np.array_equal(one.predict_proba(rows), grove().fit(rows, labels).predict_proba(rows))


def test_another_seed_grows_other_trees():
    rows, labels = blobs(200)
    assert not np.array_equal(*(grove(random_state=seed).fit(rows, labels).predict_proba(rows) for seed in (0, 1)))


@pytest.mark.parametrize("way", ["without pickle", "pickled", "read-only"])
def test_a_restored_grove_goes_on_as_if_it_had_never_stopped(way, tmp_path):
    rows, labels = blobs(800)
    model = grove().fit(rows[:330], labels[:330])
    if way == "without pickle":
        restored = Reader(PlainWriter().write(model)).read()
    elif way == "pickled":
        restored = pickle.loads(pickle.dumps(model))
    else:
        restored = joblib.load(joblib.dump(model, tmp_path / "grove")[0], mmap_mode="r")
    assert np.array_equal(*(prequential(each, rows[330:], labels[330:]) for each in (model, restored)))


def test_predicting_and_warming_up_change_nothing():
    rows, labels = blobs(300)
    model = grove().fit(rows, labels)
    before = saved(model)
    model.predict_proba(rows)
    model.warm_up()
    assert saved(model) == before


def test_nothing_is_compiled_after_warming_up():
    from numba.core import event

    grove().warm_up()
    rows, labels = blobs(300)
    rows[:, 3] = labels
    frozen = np.asfortranarray(rows, np.float32)
    frozen.flags.writeable = False
    with event.install_recorder("numba:compiler_lock") as recorder:
        for given in (rows, frozen, rows[:, :1]):
            categorical = [given.shape[1] - 1]
            prequential(grove(balanced=False, categorical_features=categorical), given, labels)
    assert not recorder.buffer


def test_a_columns_units_do_not_matter():
    rows, labels = blobs(1_500, apart=2.0)
    other = rows * [1e-9, 1e12, 3.0, 1.0] + [0, 0, -273.15, 1.7e9]
    assert np.allclose(prequential(grove(), rows, labels), prequential(grove(), other, labels), atol=0.01)


def spikes(rows, rng):
    rows[0] = 1e300
    rows[rng.integers(len(rows), size=20), rng.integers(4, size=20)] = rng.choice([1e30, -1e308, np.inf], 20)
    return rows


def constant_at_first(rows, rng):
    rows[:700] = 0
    return rows


def empty_at_first(rows, rng):
    rows[:700] = np.nan
    return rows


def clocks(rows, rng):
    time = np.arange(len(rows))
    return np.column_stack([rows, time, 1.7e9 - 60 * time + rng.normal(size=len(rows)) * 300, time**2.0])


def noise(rows, rng):
    return np.column_stack([rows, rng.normal(size=(len(rows), 40)), np.ones(len(rows)), np.full(len(rows), np.nan)])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("spoil", [spikes, constant_at_first, empty_at_first, clocks, noise])
def test_awkward_columns_cost_little(spoil):
    rows, labels = blobs(3_000)
    assert late_score(spoil(rows.copy(), np.random.default_rng(100)), labels) > late_score(rows, labels) - 0.03


@pytest.mark.parametrize("direction", [1, -1])
def test_a_column_that_the_rows_are_sorted_by_is_learned(direction):
    rows = np.random.default_rng(0).normal(size=(3_000, 3))
    labels = (rows[:, 0] > 0.7).astype(int)
    order = np.argsort(direction * rows[:2_000, 0])
    assert grove().fit(rows[order], labels[order]).score(rows[2_000:], labels[2_000:]) > 0.9


def test_a_gap_is_evidence():
    rows, labels = blobs(1_500, shares=(0.9, 0.1), apart=0.0)
    rows[labels == 1, 2] = np.nan
    assert late_score(rows, labels) > 0.98


def test_hundreds_of_categories_are_learned_whatever_their_codes():
    rng = np.random.default_rng(100)
    codes = rng.integers(400, size=4_000)
    labels = (rng.random(400) < 0.2)[codes].astype(int)
    rows = np.column_stack([codes, rng.normal(size=4_000), np.arange(4_000) * 25])
    assert late_score(rows, labels, categorical_features=[0, 2]) > 0.95


def test_a_late_class_takes_its_sorted_column():
    rows, labels = blobs(600, shares=(0.4, 0.3, 0.3), apart=8.0)
    names = np.array(["m", "z", "a"])[labels]
    model = grove().fit(rows[labels < 2], names[labels < 2]).partial_fit(rows[:60], names[:60])
    assert model.classes_[model.predict_proba(8 * np.eye(4)[:3]).argmax(axis=1)].tolist() == ["m", "z", "a"]


def test_a_class_that_was_only_named_gets_nothing():
    model = grove().partial_fit([[0.0], [1.0]], [5, 1], classes=[1, 3, 5])
    assert model.predict_proba([[0.5]])[0, 1] == 0


@pytest.mark.parametrize("order", ["sorted by class", "one class vanishes"])
def test_an_old_class_is_not_forgotten(order):
    (rows, labels), (test, truth) = blobs(4_000, shares=(0.4, 0.3, 0.3)), blobs(600, shares=(0.4, 0.3, 0.3), seed=101)
    kept = np.argsort(labels, kind="stable") if order == "sorted by class" else (labels < 2) | (np.arange(4_000) < 300)
    assert recalls(truth, grove().fit(rows[kept], labels[kept]).predict(test)).min() > 0.85


def test_it_recovers_when_the_classes_swap():
    rows, labels = blobs(3_400, shares=(0.8, 0.2))
    labels[3_000:] = 1 - labels[3_000:]
    assert late_score(rows, labels, last=300) > 0.9


def test_balanced_probabilities_treat_a_rare_class_like_a_common_one():
    rows, labels = blobs(5_000, shares=(0.92, 0.08), apart=1.2)
    assert np.ptp(recalls(labels[1_000:], prequential(grove(), rows, labels)[1_000:].argmax(axis=1))) < 0.1


def test_unbalanced_probabilities_are_calibrated_as_the_mix_flips():
    parts = blobs(2_000, shares=(0.9, 0.1), apart=1.0), blobs(2_000, shares=(0.1, 0.9), apart=1.0, seed=101)
    rows, labels = (np.concatenate(part) for part in zip(*parts, strict=True))
    assert calibration_error(labels[200:], prequential(grove(balanced=False), rows, labels)[200:]) < 0.03


def test_the_memory_keeps_each_classes_latest_rows_and_evicts_from_the_largest(monkeypatch):
    monkeypatch.setattr(memory, "SLOTS", 300)
    monkeypatch.setattr(memory, "LEAST_SLOTS", 300)
    _, labels = blobs(2_000, shares=(0.6, 0.38, 0.02))
    store = memory.Memory(1)
    store.add_classes(3)
    for batch in np.split(np.arange(2_000), 200):
        store.store(batch[:, None].astype(float), batch[:, None].astype(np.float32), labels[batch])
    for label, held in enumerate(store.held):
        assert (
            store.rows[store.slots[label, :held], 0].tolist() == np.flatnonzero(labels == label)[::-1][:held].tolist()
        )
    assert store.held[2] == (labels == 2).sum()
    assert abs(store.held[0] - store.held[1]) <= 2
    assert store.held.sum() == 300


def test_the_state_stops_growing(monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", 3_000)
    rows, labels = blobs(6_000, shares=(0.5, 0.5))
    model = grove().fit(rows, labels)
    sizes = [sum(map(len, saved(each).values())) for each in (copy.deepcopy(model), model.partial_fit(rows, labels))]
    assert sizes[1] == pytest.approx(sizes[0], rel=1e-3)


@pytest.mark.parametrize(
    ("parameters", "rows", "message"),
    [
        ({"balanced": "no"}, np.zeros((2, 2)), "True or False"),
        ({"categorical_features": [2]}, np.zeros((2, 2)), "from 0 to 1"),
        ({"categorical_features": [True, False]}, np.zeros((2, 2)), "column positions"),
        ({}, np.zeros((2, 20_001)), "at most 20,000 columns"),
        ({}, np.zeros((1_001, 1)), "at most 1,000 classes"),
    ],
)
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_what_cannot_work_is_refused(parameters, rows, message):
    with pytest.raises(bench.InputError, match=message):
        grove(**parameters).fit(rows, np.arange(len(rows)))


def test_a_predictor_saves_it_without_pickle(tmp_path):
    frame = pd.DataFrame({"amount": [9, None, 950, 870] * 10, "shop": ["a", "b", "a", "c"] * 10})
    bench.Predictor(grove()).learn(frame, ["ok", "ok", "fraud", "fraud"] * 10).save(tmp_path / "orders.skew")
    new = pd.DataFrame({"amount": [900, 9], "shop": ["unheard of", "a"]})
    assert bench.Predictor.load(tmp_path / "orders.skew").predict(new).tolist() == ["fraud", "ok"]
