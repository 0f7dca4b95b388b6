"""What a predictor refuses, and how it says so."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import SGDClassifier
from sklearn.multiclass import OneVsOneClassifier

import bench

LABELS = ["a", "b"] * 3
NUMBERS = np.arange(12.0).reshape(6, 2)
FRAME = pd.DataFrame({"x": NUMBERS[:, 0], "shop": list("ppqqrr")})
PIXELS = np.arange(6 * 4 * 4, dtype=np.uint8).reshape(6, 4, 4)


def trained(rows, **keys):
    return bench.Predictor(bench.Latest(), **keys).learn(rows, LABELS)


@pytest.mark.parametrize(
    ("learned", "asked", "reason"),
    [
        (NUMBERS, FRAME[["shop"]], r"learned from arrays. Give one of the shape \(rows, 2\)"),
        (NUMBERS, NUMBERS[:, :1], "has 1 columns. Give 2"),
        (NUMBERS, [["a", "b"]], "more than numbers"),
        (NUMBERS, [[np.inf, 0]], "infinite or too large"),
        (NUMBERS, 7, "A int is no batch"),
        (FRAME, NUMBERS, "such as 'x', not as an array"),
        (FRAME, ["p", "q"], "such as 'x'"),
        (PIXELS, PIXELS * np.nan, "more than finite numbers"),
        (PIXELS, PIXELS + 200.0, "from 200 to 295. Give 0 to 255"),
        (PIXELS, PIXELS - 0.5, "from -0.5"),
        (PIXELS, [PIXELS[0], PIXELS[0, :2]], "differ in size"),
    ],
)
def test_rows_unlike_those_that_it_learned(learned, asked, reason):
    with pytest.raises(bench.InputError, match=reason):
        trained(learned).predict(asked)


SCHEMA = bench.Schema.infer(FRAME.assign(label=LABELS))


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: trained(FRAME, label_time="x"), "needs each row's own time"),
        (lambda: trained(FRAME, schema=SCHEMA, time="x"), "'x' is not the time"),
        (lambda: trained(FRAME, classes="ab"), "is no list"),
        (lambda: trained(FRAME, classes=["a", "a"]), "listed twice"),
        (lambda: trained(FRAME).learn(FRAME, [LABELS]), "labels have the shape"),
        (lambda: trained(FRAME).learn(FRAME, LABELS[:5]), "6 rows and 5 labels"),
        (lambda: trained(FRAME).observe(FRAME, [1]), "6 rows and 1 ids"),
        (lambda: trained(FRAME).observe(FRAME[:2], [1, None]), "id of row 2 is missing"),
        (lambda: trained(FRAME).feedback([1], LABELS), "1 ids and 6 labels"),
        (lambda: trained(FRAME).predict_proba(FRAME), "has no probabilities"),
        (lambda: trained(FRAME).save(io.StringIO()), "mode 'wb'"),
        (lambda: trained(FRAME).save("no/such/folder/a.skew"), "Check its folder"),
        (lambda: bench.Predictor.load(io.StringIO()), "mode 'rb'"),
        (lambda: bench.Predictor.load("absent.skew"), "no file absent.skew"),
        (lambda: trained(["text"] * 6, encoder=lambda texts: np.ones(6)), "one vector for each"),
        (lambda: trained(["text"] * 6, encoder=lambda texts: NUMBERS * np.nan), "for sample 1"),
        (lambda: bench.Predictor(bench.Prototypes()).learn(PIXELS, LABELS).explain(PIXELS), "columns of a table"),
        (lambda: bench.Predictor(bench.Prototypes()).learn(FRAME, LABELS).explain(FRAME, of="c"), "'c' is no class"),
        (lambda: bench.Costs([1]), "no dict"),
        (lambda: bench.Costs({"a": 1}), "names no true class"),
        (lambda: bench.Costs({("a", "b"): np.inf}), "finite number"),
        (lambda: bench.Budget("a", 1), "less than 1"),
    ],
)
def test_a_call_that_cannot_work(call, reason):
    with pytest.raises(bench.InputError, match=reason):
        call()


def test_an_unlabelled_row_that_cannot_be_read_does_not_stop_the_others():
    rows = pd.DataFrame({"x": [*np.linspace(0, 1, 30), "broken", 0.5]})
    predictor = bench.Predictor(bench.Latest()).learn(rows, ["a", "b"] * 15 + [None, "a"])
    assert predictor.schema["x"].kinds == ("number",)


def test_one_against_one_votes_among_the_classes_that_have_come():
    model = bench.Sklearn(OneVsOneClassifier(SGDClassifier(random_state=0)))
    model.partial_fit(np.array([[-5.0], [5.0]] * 20), np.array([1, 3] * 20), classes=np.arange(4))
    assert model.predict(np.array([[-5.0], [5.0]])).tolist() == [1, 3]


def test_grove_names_how_many_columns_may_be_history():
    with pytest.raises(bench.InputError, match="from 0 to 1"):
        bench.Grove(history_features=2).fit(NUMBERS, LABELS)
