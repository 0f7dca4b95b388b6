"""Scores, offsets and the checks of the audit's input, against worked values."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import logit, softmax

import bench
from bench.auditing.gate import verdicts
from bench.auditing.monitor import rules
from bench.auditing.offsets import Offsets
from bench.auditing.outputs import LONGEST_NAME, short
from bench.auditing.scores import Scores, are_probabilities, is_one_score, two_columns

LOGITS = np.array([[2.0, 0, -1], [-3, 1, 0.5]])


def test_from_logits_a_class_s_strength_is_its_log_odds():
    np.testing.assert_allclose(Scores(LOGITS, list("abc")).strength("b"), logit(softmax(LOGITS, axis=1)[:, 1]))


def test_from_logits_the_confidence_is_the_best_class_s_log_odds():
    np.testing.assert_allclose(Scores(LOGITS, list("abc")).confidence, logit(softmax(LOGITS, axis=1).max(axis=1)))


@pytest.mark.parametrize(("row", "wanted"), [([0.5, 0.52], True), ([0.5, 0.53], False), ([1.1, -0.1], False)])
def test_probabilities_may_have_been_rounded_to_two_decimals(row, wanted):
    assert are_probabilities(np.array([row])) == wanted


@pytest.mark.parametrize(
    ("score", "first"), [([0.25, 1], [0.75, 0]), ([0.25, 1.5], [0, 0]), ([0.25, -0.5], [0, 0]), ([0, 0.5], [1, 0.5])]
)
def test_one_score_is_a_probability_if_it_can_be_and_else_a_logit(score, first):
    assert two_columns(np.array(score)).T.tolist() == [first, score]


@pytest.mark.parametrize(
    ("column", "labels", "wanted"),
    [
        (["0,2", "0.7"], ["0", "1"], True),
        (["0", "1", "0.5"], ["0", "1"], False),
        (["0.2", "0.7"], ["0", "1", "2"], False),
        (["0.2", "0.7"], ["0.2", "0.7"], False),
        (["2", "7"], ["0", "1"], False),
        (["0.2", "high"], ["0", "1"], False),
    ],
)
def test_a_column_of_fractions_beside_two_classes_is_a_score(column, labels, wanted):
    assert is_one_score(column, labels) == wanted


@pytest.mark.parametrize(
    ("floor", "scores", "wanted"),
    [
        (None, [[1.0, 2.0]], [[1, 2 + np.log(3)]]),
        (None, [2.0, 0.0], [2 + np.log(3), np.log(3)]),
        (0.1, [[0.5, 0.5], [1, 0]], [[0.25, 0.75], [1 / 1.3, 0.3 / 1.3]]),
        (0.1, [[0.25], [0.5]], [[0.5], [0.75]]),
        (0.1, pd.DataFrame({"b": [0.5], "a": [0.5]}), [[0.75, 0.25]]),
    ],
)
def test_an_offset_of_log_three_triples_a_class_s_odds(floor, scores, wanted):
    np.testing.assert_allclose(Offsets(["a", "b"], np.log([1, 3]), floor).apply(scores), wanted)


@pytest.mark.parametrize(("scores", "reason"), [([[0.2, 0.3, 0.5]], "each of 2 classes"), ([[-1, 2]], "are not")])
def test_offsets_refuse_other_scores(scores, reason):
    with pytest.raises(bench.InputError, match=reason):
        Offsets(["a", "b"], np.zeros(2), 0.1).apply(scores)


TWO = [[0.9, 0.1], [0.2, 0.8]]


@pytest.mark.parametrize(
    ("labels", "scores", "reason"),
    [
        ([0, None], TWO, "not one class per sample"),
        ([0, 1, 1], TWO, "3 labels and 2 rows"),
        ([0, 2], TWO, "'2' has no score"),
        ([0, 1], [[np.inf, 0], [0, 1]], "missing or infinite"),
        ([0, 1], [["high", "low"]] * 2, "not all numbers"),
        ([0, 1], [0.5, 7], "exceeds 1"),
        (["a", "b"], [0.5, 0.7], "which class it stands for"),
    ],
)
def test_a_repair_names_bad_input(labels, scores, reason):
    with pytest.raises(bench.InputError, match=reason):
        bench.repair(labels, scores)


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"labels": [0, None]}, "label is missing"),
        ({"after": [0, None]}, "prediction is missing"),
        ({"labels": [None, None], "allow_pending": True}, "No sample has a label"),
        ({"after": [[0.5, np.nan], [0.1, 0.9]]}, "Sample 1 lacks some"),
        ({"after": [[1], [0, 1]]}, "differ in length"),
        ({"id": [1]}, "The id has the shape"),
        ({"group": [1]}, "The group has the shape"),
        ({"group": [1, 1]}, "in one group"),
        ({"slices": {"shop": [1]}}, "Slice 'shop' has the shape"),
        ({"threshold": 5, "large_fall": 5}, "within the threshold"),
        ({"threshold": 100}, "less than 100"),
        ({"threshold": -0.5}, "greater than or equal to 0"),
        ({"alpha": 1}, "less than 1"),
        ({"budget": 1}, "less than 1"),
    ],
)
def test_an_audit_of_predictions_names_bad_input(keys, reason):
    with pytest.raises(bench.InputError, match=reason):
        bench.audit_predictions(**{"labels": [0, 1], "before": [0, 1], "after": [0, 1], **keys})


X, Y = torch.eye(3), np.arange(3)


@pytest.mark.parametrize(
    ("model", "data", "keys", "reason"),
    [
        (torch.nn.Identity(), (X[:0], Y[:0]), {}, "The data is empty"),
        (torch.nn.Identity(), (X, [0, 1, None]), {}, "label is missing"),
        (torch.nn.Identity(), (X, Y[:2]), {}, "3 inputs and 2 labels"),
        (torch.nn.Identity(), (X, np.eye(3)), {}, "labels have the shape"),
        (torch.nn.Identity(), [{"x": X}] * 3, {}, "a dict without labels"),
        (torch.nn.Identity(), 7, {}, "The data is a int"),
        (torch.nn.Identity(), (X, Y), {"class_names": ["a", "b"]}, "2 names for 3 outputs"),
        (torch.nn.Identity(), (X, Y), {"new_classes": [7]}, "'7' is none of the models' outputs"),
        (torch.nn.Identity(), [(X, Y)] * 3, {"group": Y}, "A loader may shuffle"),
        (lambda x: x, (X, Y), {"layer": "0"}, "has no layers"),
        (lambda x: x * np.nan, (X, Y), {}, "returns NaN"),
        (lambda x: x[:, 0] / 2, (X, Y), {}, "one number a sample, for 3 classes"),
        (lambda x: x[:1], (X, Y), {}, "one score per sample and class"),
    ],
)
def test_an_audit_of_models_names_bad_input(model, data, keys, reason):
    with pytest.raises(bench.InputError, match=reason):
        bench.audit(model, model, data, **keys)


@pytest.mark.parametrize("kind", [verdicts.Rules, rules.Rules])
@pytest.mark.parametrize(
    ("key", "within", "beyond"),
    [
        ("threshold", 0, -0.01),
        ("threshold", 99.9, 100),
        *((key, *pair) for key in ("alpha", "budget") for pair in [(0.001, 0), (0.999, 1)]),
    ],
)
def test_the_rules_end_at_their_bounds(kind, key, within, beyond):
    assert getattr(kind(**{key: within}), key) == within
    with pytest.raises(bench.InputError, match=key):
        kind(**{key: beyond})


def test_a_long_name_keeps_both_ends_and_fills_its_room():
    half = LONGEST_NAME // 2
    assert short("a" * 200 + "z" * 200) == "a" * half + "…" + "z" * (half - 1)


def test_a_doubt_about_a_slice_names_it():
    label, site = np.arange(2000) % 2, np.arange(2000) // 50
    new = np.where(np.arange(2000) < 10, 1 - label, label)
    audit = bench.audit_predictions(label, label, new, threshold=2, slices={"site": site})
    assert "The accuracy at site=0 went from 100.0 to 80.0" in str(audit)


def test_a_model_that_scores_one_more_class_and_errs_less_passes():
    label = np.array(list("abc") * 40)
    new = pd.DataFrame(np.eye(3)[np.arange(120) % 3], columns=list("abc"))
    old = pd.DataFrame(np.eye(2)[np.arange(120) % 3 % 2], columns=list("ab"))
    assert bench.audit_predictions(label, old, new, allow_unmatched=True).passed


def test_a_lazy_model_is_refused_before_it_draws_its_weights():
    model = torch.nn.LazyLinear(2)
    with pytest.raises(bench.InputError):
        bench.audit(model, model, (torch.zeros(4, 3), torch.tensor([0, 1, 0, 1])))
    assert model.has_uninitialized_params()
