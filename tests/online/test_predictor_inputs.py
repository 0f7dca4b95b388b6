"""A new predictor reads rows and labels as they were meant, or says why it cannot."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.linear_model import SGDClassifier, SGDRegressor
from sklearn.naive_bayes import GaussianNB

import bench

ROWS = pd.DataFrame({"price": np.arange(60.0), "zip": pd.Categorical([10, 20, 30] * 20)})
LABELS = pd.Series(["ok", "late", "fraud"] * 20, name="outcome")
TABLE = ROWS.assign(outcome=LABELS)


def learned(rows=ROWS, labels=LABELS):
    return bench.Predictor(bench.Prototypes()).learn(rows, labels)


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        (TABLE, LABELS.to_numpy()),
        (TABLE, LABELS == "fraud"),
        (TABLE, LABELS.mask(LABELS.index > 50)),
        (TABLE.to_dict("records"), LABELS),
        (ROWS.assign(outcome=[0, 1] * 30), pd.Series(["no", "yes"] * 30, name="outcome")),
        ({"price": 5, "zip": 10, "label": 1}, 1),
    ],
)
def test_the_labels_column_is_no_feature_however_the_labels_are_given(rows, labels):
    assert [column.name for column in learned(rows, labels).schema.features] == ["price", "zip"]


@pytest.mark.parametrize(
    ("rows", "labels"),
    [(ROWS, ROWS["price"] > 30), (ROWS, ROWS["zip"].sample(frac=1, random_state=0, ignore_index=True))],
)
def test_a_feature_stays_though_it_gave_the_labels_their_name(rows, labels):
    assert [column.name for column in learned(rows, labels).schema.features] == ["price", "zip"]


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ([False, True], [0, 1]),
        (["0", "1"], [False, True]),
        (["No", "Yes"], ["NO", "yes"]),
        (["0", "1"], ["0.0", "1.0"]),
    ],
)
def test_another_spelling_of_a_class_is_no_new_class(first, later):
    assert learned(labels=first * 30).learn(ROWS, later * 30).classes_.tolist() == first


def test_codes_that_look_alike_stay_apart():
    predictor = bench.Predictor(bench.Prototypes(), classes=["q", "Q"])
    assert len(predictor.learn(ROWS, ["q", "Q", "1.1", "1.10"] * 15).classes_) == 4


@pytest.mark.parametrize("gap", [None, "", "NULL"])
@pytest.mark.parametrize("later", [["a", "b"], ["-5", "5"]])
def test_a_column_that_begins_with_any_mark_of_a_gap_may_hold_either_kind(gap, later):
    predictor = learned({"x": gap}, 0).learn({"x": later * 100}, [0, 1] * 100)
    unseen_numbers = ["-4.5", "4.5"]
    assert predictor.predict({"x": later if later[0] == "a" else unseen_numbers}).tolist() == [0, 1]


@pytest.mark.parametrize(
    "row",
    [ROWS.iloc[1], pa.Table.from_pandas(ROWS[1:2]), {"price": 1, "zip": "20.0"}, {"price": 1, "zip": b"20"}],
)
def test_one_row_in_another_form_gets_the_same_answer(row):
    predictor = learned()
    np.testing.assert_array_equal(predictor.predict_proba(row), predictor.predict_proba(ROWS[1:2]))


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: learned(ROWS.sort_values("zip")), "different orders"),
        (lambda: learned().learn(ROWS, [0, 1, 2] * 20), "classes are words"),
        (lambda: learned(labels=[["a"], ["a", "b"]] * 30), "one class for each row"),
        (lambda: learned({"size": ["01", "02", "A7"] * 20}), r"'size'.*Schema.infer\(rows, categorical=\['size'\]"),
        (lambda: learned(labels=["AA", "Aa", "aa"] * 20), "may be one class or two"),
        (lambda: learned(ROWS.assign(refunded=LABELS == "ok"), np.where(LABELS == "ok", "a", "b")), "fixes the label"),
        (lambda: learned(ROWS.to_numpy(float)).predict(ROWS), "learned from arrays"),
        (lambda: learned([np.zeros((4, 4)), np.zeros((5, 5))], [0, 1]), "differ in size"),
        (lambda: learned(sparse.eye(60)), "sparse"),
        (lambda: bench.Predictor(learned().estimator).learn(ROWS, LABELS), "learned already"),
        (lambda: bench.Predictor(SGDRegressor()), "no classifier"),
        (lambda: bench.Predictor(SGDClassifier()).learn(ROWS[:1], ["ok"]), "Name them all"),
        (lambda: bench.Predictor(SGDClassifier(), classes="ok,late"), "no list"),
        (lambda: bench.Predictor(GaussianNB(), classes=[0, 1]).learn(ROWS[:1], 0).predict(ROWS), "not finite"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_what_would_give_wrong_answers_is_refused(call, reason):
    with pytest.raises(bench.InputError, match=reason):
        call()


LEARNERS = [bench.Grove, bench.Prototypes]


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(
    ("first", "later"),
    [
        ([1234, 0], ["01234", "00000"]),
        ([1234, 0], [Decimal("1234.00"), Decimal("0.00")]),
        ([True, False], ["Yes", "No"]),
        ([True, False], ["Y", "N"]),
        (["yes", "no"], [True, False]),
        (["Y", "N"], [True, False]),
    ],
)
def test_a_category_in_another_spelling_is_the_same_one(learner, first, later):
    def learned_from(second):
        predictor = bench.Predictor(learner()).learn(pd.DataFrame({"x": pd.Categorical(first * 20)}), ["a", "b"] * 20)
        rows = pd.DataFrame({"x": second * 20})
        return predictor.learn(rows, ["a", "b"] * 20).predict_proba(rows)

    pd.testing.assert_frame_equal(learned_from(later), learned_from(first))


def test_a_code_is_found_without_its_leading_zeros():
    predictor = learned(pd.DataFrame({"x": pd.Categorical(["01234", "00007"] * 20)}), ["a", "b"] * 20)
    assert predictor.predict(pd.DataFrame({"x": ["1234", "7"]})).tolist() == ["a", "b"]


@pytest.mark.parametrize("codes", [["f", "n"], ["0", "f"], ["1.1", "1.10"]])
def test_codes_that_only_look_alike_stay_apart(codes):
    rows = pd.DataFrame({"x": pd.Categorical(codes * 20)})
    assert learned(rows, ["a", "b"] * 20).predict(rows[:2]).tolist() == ["a", "b"]


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("at_once", [1, 24])
def test_free_text_behind_a_short_first_row_is_read_as_text(learner, at_once):
    rows = pd.DataFrame({"message": [f"please look at my order number {n}" for n in range(24)], "x": 0.5})
    predictor = bench.Predictor(learner()).learn({"message": "help", "x": 0.5}, "a")
    for start in range(0, len(rows), at_once):
        predictor.learn(rows[start : start + at_once], ["a"] * at_once)
    assert predictor.schema["message"].kind == "text"
