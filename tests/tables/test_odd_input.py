"""Cells and schemas that are rare, but real."""

import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import bench
from bench.data.files import load
from bench.online import early_rows
from bench.tables.formats.frames import as_cells

RNG = np.random.default_rng(0)
X, COINS = RNG.normal(size=120), RNG.integers(2, size=120)
WORDS = RNG.choice(["new", "paid", "fraud"], 120)


def new_predictor(**keys):
    return bench.Predictor(bench.Prototypes(), **keys)


def test_a_predictor_keeps_the_size_of_a_number_that_is_named_as_an_id():
    rows = pd.DataFrame({"price_index": RNG.permutation(120), "x": X})
    assert new_predictor().learn(rows, COINS).schema["price_index"].kind == "number"


def test_an_ignored_column_has_its_kind_when_it_is_kept_later():
    rows = pd.DataFrame({"x": X, "z": -X, "label": COINS})
    assert bench.Schema.infer(rows, schema=bench.Schema.infer(rows, ignore=["x"]), keep=["x"])["x"].kind == "number"


@pytest.mark.parametrize("has_schema", [False, True])
def test_labels_that_were_computed_from_a_column_of_words_stop_a_predictor(has_schema):
    rows = pd.DataFrame({"x": X, "status": WORDS})
    with pytest.raises(bench.InputError, match="'status' fixes the label"):
        new_predictor(schema=bench.Schema.infer(rows) if has_schema else None).learn(rows, WORDS == "fraud")


def test_a_constant_is_not_lost_for_equalling_the_only_class_so_far(monkeypatch):
    monkeypatch.setattr(early_rows, "MOST_ROWS", 100)
    predictor = new_predictor().learn(pd.DataFrame({"x": X, "errors": 0}), np.zeros(120, int))
    assert predictor.schema["errors"].role == "feature"


def test_keys_that_never_repeat_bring_few_reviews(monkeypatch):
    monkeypatch.setattr(early_rows, "WATCHED_KEYS", 5)
    predictor, schemas = new_predictor(), []
    for at in range(50):
        schemas.append(predictor.learn({"x": X[at], f"key {at}": 1.5}, [COINS[at]]).schema)
    assert len(set(map(id, schemas[30:]))) <= 6


def test_a_missing_column_is_not_filled_from_its_namesake_in_another_case():
    schema = bench.Schema.infer(pd.DataFrame({"t": X, "T": -X}))
    with pytest.raises(bench.InputError, match="no column 'T'"):
        schema.read(pd.DataFrame({"t": X}))


@pytest.mark.parametrize("kind", [pl.Categorical, pl.Enum(["new", "paid", "fraud"])])
def test_polars_categories_are_their_words(kind):
    rows = pl.DataFrame({"status": pl.Series(WORDS.tolist(), dtype=kind), "x": X})
    assert bench.Schema.infer(rows).read(rows).categories[:, 0].tolist() == WORDS.tolist()


def test_uuids_are_ids():
    rows = pd.DataFrame({"u": [uuid.UUID(int=at << 100) for at in range(120)], "x": X})
    assert bench.Schema.infer(rows)["u"].role == "id"


def test_the_parts_of_an_arrow_struct_in_pandas_are_columns():
    users = pd.Series([{"age": x} for x in X], dtype=pd.ArrowDtype(pa.struct([("age", pa.float64())])))
    assert [column.name for column in bench.Schema.infer(pd.DataFrame({"user": users})).features] == ["user.age"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (pd.DataFrame({"x": X, "label": COINS})[:0], "no rows"),
        ({"x": [1, 2], "z": [1]}, "different lengths"),
        (pd.DataFrame({"tags": [["a"], ["a", "b"]] * 40}), "A list holds numbers"),
        (pl.DataFrame({"x": pl.Series([1, 2], dtype=pl.Int128)}), "cannot be read"),
    ],
)
def test_what_is_no_table_is_refused_by_name(rows, cause):
    with pytest.raises(bench.InputError, match=cause):
        bench.Schema.infer(rows)


@pytest.mark.parametrize("entry", ["format: list, width: -2", "mixed: [text]"])
def test_an_impossible_entry_of_a_schema_is_refused(entry):
    with pytest.raises(bench.InputError, match="column 'x'"):
        bench.Schema.of_yaml(f"skewbench_schema: 1\ncolumns: {{x: {{{entry}}}}}", "schema.yaml")


@pytest.mark.parametrize(("form", "cell"), [("%d/%m/%Y %H:%M", "01/02/2024 18:30"), ("%Y%m%d%H%M", "202402011830")])
def test_a_time_format_may_include_the_clock(form, cell):
    rows = pd.DataFrame({"at": [cell], "x": [1.5]})
    schema = bench.Schema.infer(rows, time="at", time_format=form)
    assert schema.times(as_cells(rows))[0] == np.datetime64("2024-02-01T18:30")


def test_days_as_labels_come_back_as_days():
    days = np.array(["2024-01-01", "2024-01-02"], "datetime64[ns]")[COINS]
    assert set(new_predictor().learn(X[:, None], days).classes_) == set(pd.to_datetime(days))


def test_one_row_of_a_frame_with_numbered_columns_is_one_row():
    rows = pd.DataFrame(RNG.normal(size=(120, 3)))
    assert len(new_predictor().learn(rows, COINS).predict(rows.iloc[0])) == 1


def test_refit_says_so_while_its_pipeline_cannot_be_fitted():
    pipeline = make_pipeline(make_column_transformer(("passthrough", ["absent"])), LogisticRegression())
    with pytest.warns(UserWarning, match="names one class"):
        bench.Predictor(bench.Refit(pipeline)).learn(pd.DataFrame({"x": X}), COINS)


def test_exports_that_overlap_and_differ_by_their_stamp_stop_the_run(tmp_path):
    rows = pd.DataFrame({"row_id": np.arange(120), "x": X, "status": WORDS, "label": COINS})
    pd.concat([rows[:80].assign(batch="a"), rows[40:].assign(batch="b")]).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(bench.InputError, match="differ only in 'batch'"):
        load(str(tmp_path / "t.csv"))
