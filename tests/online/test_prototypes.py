"""What bench.Prototypes promises: rare kinds, drift and wrong labels, under one setting."""

import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import parametrize_with_checks

import bench
from bench.core.sizes import footprint
from bench.online.prototypes.estimator import Prototypes
from bench.online.prototypes.mixture import Mixture

WIDTH = 16
CENTRES = np.random.default_rng(0).normal(size=(8, WIDTH)) * 2


def draw(kinds, seed=1):
    return CENTRES[kinds] + np.random.default_rng(seed).normal(size=(len(kinds), WIDTH))


def recall(model, kind, label):
    return np.mean(model.predict(draw([kind] * 200, seed=2)) == label)


@parametrize_with_checks([Prototypes()])
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 6), st.integers(2, 60), st.integers(0, 99))
def test_merges_conserve_the_count_the_mean_and_the_scatter(size, count, seed):
    x, mixture = np.random.default_rng(seed).normal(size=(count, 3)), Mixture(1, 3, size)
    lost = mixture.add(x, np.zeros(count))[0]
    means, weights = mixture.means[0], mixture.weights[0]
    assert weights.sum() == count
    np.testing.assert_allclose(weights @ means, x.sum(axis=0), atol=1e-4)
    np.testing.assert_allclose((means.T * weights) @ means + lost.T @ lost, x.T @ x, atol=1e-3)


def test_a_rare_kind_and_a_class_that_stopped_arriving_are_kept():
    kinds = np.repeat([0, 1, 2, 3, 4], [10, 1000, 10, 600, 600])
    model = Prototypes().fit(draw(kinds), np.array([0, 0, 1, 1, 2])[kinds])
    assert min(recall(model, kind, label) for kind, label in enumerate([0, 0, 1, 1, 2])) > 0.95


def test_it_follows_labels_that_swap():
    kinds = np.random.default_rng(0).integers(2, size=1700)
    model = Prototypes().fit(draw(kinds), np.where(np.arange(1700) < 1500, kinds, 1 - kinds))
    assert min(recall(model, 0, 1), recall(model, 1, 0)) > 0.95


@pytest.mark.parametrize("shuffled", [False, True])
def test_wrong_labels_do_not_win_a_share_of_another_class(shuffled):
    rng, kinds = np.random.default_rng(0), np.repeat([0, 1, 2, 3], [40, 800, 40, 800])
    kinds = rng.permutation(kinds) if shuffled else kinds
    labels = np.where(rng.random(len(kinds)) < 0.1, (kinds + rng.integers(1, 4, len(kinds))) % 4, kinds)
    model = Prototypes().fit(draw(kinds), labels)
    assert min(recall(model, kind, kind) for kind in range(4)) > 0.9
    lasting = model.horizons_.mixtures[0]
    astray = np.linalg.norm(lasting.means[0, :, None] - CENTRES[:4], axis=2).argmin(axis=1) != 0
    by_weight = np.sqrt(lasting.weights[0]) / np.sqrt(lasting.weights[0]).sum()
    assert np.exp(lasting.log_priors[0])[astray].sum() < 0.97 * by_weight[astray].sum()  # equal, without purity


def test_wrong_labels_among_classes_in_turn_never_hand_the_vote_to_the_forgetful_side():
    rng, kinds, model = np.random.default_rng(0), np.repeat([0, 1, 2, 3], 1000), Prototypes()
    x, votes = draw(kinds), []
    labels = np.where(rng.random(len(kinds)) < 0.1, (kinds + rng.integers(1, 4, len(kinds))) % 4, kinds)
    for start in range(0, len(x), 50):
        votes.append(np.exp(model.partial_fit(x[start : start + 50], labels[start : start + 50]).horizons_.log_votes()))
    assert min(lasting for lasting, _ in votes[20:]) > 0.5  # until the second class comes, there is nothing to forget


def test_classes_may_appear_later_or_be_named_in_advance():
    late, early, names = Prototypes(), Prototypes(), ["pear", "fig", "watermelon"]
    for kind, name in enumerate(names):
        late.partial_fit(draw([kind] * 30), [name] * 30)
        early.partial_fit(draw([kind] * 30), [name] * 30, classes=names)
        assert np.count_nonzero(early.predict_proba(CENTRES).sum(axis=0)) == len(late.classes_) == kind + 1
    assert late.predict(CENTRES[:3]).tolist() == names and late.classes_.tolist() == sorted(names)
    np.testing.assert_allclose(late.predict_proba(CENTRES), early.predict_proba(CENTRES), atol=1e-6)


def test_its_state_does_not_grow():
    kinds = np.arange(400) % 3
    early, late = (Prototypes(scale=False).fit(draw(kinds[:rows]), kinds[:rows]) for rows in (10, 400))
    assert footprint(early) == footprint(late)


def test_five_classes_of_edge_counts_take_less_than_500_images():
    assert footprint(Prototypes(scale=False).fit(np.eye(5, 128), range(5))) < 500 * 28 * 28


@given(st.integers(0, 99))
@settings(max_examples=5)
def test_a_column_s_units_make_no_difference(seed):
    rng, kinds = np.random.default_rng(seed), np.arange(300) % 3
    x, units, origins = draw(kinds) / 3, 10.0 ** rng.integers(-6, 9, WIDTH), rng.normal(size=WIDTH) * 100
    plain, other = (Prototypes().fit(rows, kinds).predict_proba(rows) for rows in (x, (x + origins) * units))
    np.testing.assert_allclose(plain, other, atol=1e-4)


def test_a_memory_mapped_model_goes_on_learning(tmp_path):
    kinds = np.arange(200) % 3
    joblib.dump(Prototypes().fit(draw(kinds), kinds), tmp_path / "model")
    plain, mapped = (joblib.load(tmp_path / "model", mode).partial_fit(draw(kinds, 2), kinds) for mode in (None, "r"))
    np.testing.assert_array_equal(mapped.predict_proba(CENTRES), plain.predict_proba(CENTRES))


def test_copies_and_constant_features_do_no_harm():
    x = np.repeat([[0.0, 5], [1, 5]], 50, axis=0)
    assert Prototypes().fit(x, x[:, 0]).predict([[0.1, 5], [0.9, 6]]).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("keys", "x", "message"),
    [
        ({"per_class": 0}, np.eye(2), "per_class=0"),
        ({"shrinkage": 0}, np.eye(2), "shrinkage=0"),
        ({"scale": False}, np.eye(2) * 1e20, "Standardise"),
        ({}, np.eye(2, 10_001), "too large"),
    ],
)
def test_bad_input_is_named(keys, x, message):
    with pytest.raises(bench.InputError, match=message):
        Prototypes(**keys).fit(x, [0, 1])
