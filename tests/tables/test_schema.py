"""The schema as users meet it: printed, saved, edited, and given to a sweep or a predictor."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bench
from bench.data.files import load
from bench.tables.encode import categories

RNG = np.random.default_rng(0)
ORDERS = pd.DataFrame(
    {
        "order_id": np.arange(80),
        "created": pd.date_range("2024-01-10", periods=80).strftime("%d/%m/%Y"),
        "discount": [f"{share:.1f}%" for share in RNG.uniform(0, 30, 80)],
        "store": RNG.integers(100, 105, 80),
        "no": RNG.choice(["Köln", "Cádiz"], 80),
        "fraud": RNG.integers(2, size=80),
    }
)
SCHEMA = bench.Schema.infer(ORDERS, label="fraud", time="created")


@pytest.fixture
def edited(tmp_path):
    def file_with(old="", new=""):
        assert old in SCHEMA.yaml()
        (tmp_path / "schema.yaml").write_text(SCHEMA.yaml().replace(old, new, 1), encoding="utf-8")
        return tmp_path / "schema.yaml"

    return file_with


def test_it_prints_a_line_a_column():
    assert [line.split()[:4] for line in str(SCHEMA).splitlines()[1:4]] == [
        ["order_id", "id", "number", "decimal"],
        ["created", "time", "timestamp", "%d/%m/%Y"],
        ["discount", "feature", "number", "percent"],
    ]


def test_saved_and_loaded_it_is_the_same(tmp_path):
    ORDERS.to_csv(tmp_path / "t.csv", sep=";", encoding="cp1252", index=False)
    schema = bench.Schema.infer(tmp_path / "t.csv", label="fraud", keep=["store", "NA"], label_case="any")
    schema.save(tmp_path / "schema.yaml")
    assert bench.Schema.load(tmp_path / "schema.yaml") == schema
    assert (schema.file.encoding, schema.file.separator) == ("cp1252", "semicolon")


def test_an_edit_of_the_kind_alone_is_enough(edited):
    schema = bench.Schema.load(edited("store:\n    role: feature\n    kind: number", "store:\n    kind: category"))
    assert schema.read(ORDERS).categories[:, 0].tolist() == ORDERS["store"].astype(str).tolist()


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("role: id", "role: key", "column 'order_id': role is 'key'"),
        ("role: id", "rol: id", "column 'order_id': an entry is not known"),
        ("role: id", "role: label", "2 columns have the role label"),
        ("format: percent", "format: per cent", "no format 'per cent'"),
        ("skewbench_schema: 1", "skewbench_schema: 9", "Upgrade"),
        ("columns:", "columns: [", "not YAML"),
        ("skewbench_schema", "other", "is no schema"),
    ],
)
def test_a_bad_edit_is_named(edited, old, new, reason):
    with pytest.raises(bench.InputError, match=reason):
        bench.Schema.load(edited(old, new))


@pytest.mark.parametrize(("column", "cell"), [("created", "01/15/2024"), ("discount", "0.125"), ("store", "1,5")])
def test_reading_is_strict_and_its_error_has_its_parts(column, cell):
    schema = bench.Schema.infer(ORDERS, label="fraud")
    with pytest.raises(bench.InputError) as error:
        schema.read(ORDERS[:1].assign(**{column: cell}))
    assert error.value.place == f"The frame, row 1, column {column!r}"
    assert repr(cell) in error.value.cause


def test_a_sweep_reads_by_a_given_schema_and_its_keys_overrule_it(edited, tmp_path):
    ORDERS[:3].assign(extra=1.5, fraud=[0, 1, 1], created=["01/02/2024", "02/02/2024", "03/02/2024"]).to_csv(
        tmp_path / "t.csv", index=False
    )
    data = load(str(tmp_path / "t.csv"), schema=str(edited()), ignore="no", keep="order_id")
    assert [column.name for column in data.inputs.columns] == ["order_id", "discount", "store"]
    assert data.times[1] == np.datetime64("2024-02-02")
    assert "does not list column 'extra'" in data.notes[0]


def test_a_sweep_takes_a_frame_and_writes_the_schema_that_repeats_it(tmp_path):
    keys = "experiment=own_data", "learner=latest", "debug=true", "seed=0", f"output_dir={tmp_path}", "name=s"
    first = bench.run_sweep(pl.from_pandas(ORDERS), *keys, "dataset.label=fraud", "dataset.time=created")
    assert bench.Schema.load(tmp_path / "s" / "schema.yaml") == SCHEMA
    again = bench.run_sweep(*keys, f"dataset.schema={tmp_path}/s/schema.yaml", dataset=ORDERS)
    assert again.held_out(again.runs["run_id"][0])[0].equal(first.held_out(first.runs["run_id"][0])[0])


def test_a_predictor_with_a_schema_reads_one_ambiguous_row_by_it():
    predictor = bench.Predictor(bench.Prototypes(), schema=bench.Schema.infer(ORDERS, label="fraud"))
    row = ORDERS[:1].assign(created="01/02/2024")
    predictor.learn(row, [0]).learn(ORDERS, ORDERS["fraud"])
    pd.testing.assert_frame_equal(*map(predictor.predict_proba, [row, row.assign(created="2024-02-01")]))


def test_the_labels_column_is_no_feature_though_the_schema_takes_it_for_one():
    predictor = bench.Predictor(bench.Prototypes(), schema=bench.Schema.infer(ORDERS))
    assert predictor.learn(ORDERS, ORDERS["fraud"].to_numpy()).schema["fraud"].role == "ignored"


def test_nested_objects_are_columns_in_a_file_and_in_dicts(tmp_path):
    rows = [{"user": {"age": 30.5 + n, "home": {"town": "ab"[n % 2]}}, "label": n // 2} for n in range(4)]
    pd.DataFrame(rows).to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    pd.DataFrame(rows).to_parquet(tmp_path / "t.parquet")
    schemas = [bench.Schema.infer(one) for one in (rows, pd.DataFrame(rows), *tmp_path.iterdir())]
    assert {tuple(column.name for column in one.features) for one in schemas} == {("user.age", "user.home.town")}


def test_the_folders_of_a_parquet_set_are_a_column(tmp_path):
    ORDERS.to_parquet(tmp_path / "parts", partition_cols=["store"])
    table = load(str(tmp_path / "parts"), label="fraud").inputs
    assert sorted(table.numbers[:, -1]) == sorted(ORDERS["store"])


def test_two_worksheets_with_tables_are_a_question(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        for name, rows in (("January", ORDERS[:30]), ("February", ORDERS[30:])):
            rows.to_excel(book, sheet_name=name, index=False)
    with pytest.raises(bench.InputError, match=r"dataset\.sheet=January"):
        load(str(tmp_path / "t.xlsx"), label="fraud")
    assert len(load(str(tmp_path / "t.xlsx"), label="fraud", sheet="February").inputs) == 50


def test_a_full_vocabulary_forgets_the_word_that_has_been_absent_longest(monkeypatch):
    monkeypatch.setattr(categories, "MOST_WORDS", 2)
    vocabulary = categories.Vocabulary(["x"])
    vocabulary.learn(np.array([["a"], ["b"], ["a"], ["c"]], dtype=object), vocabulary.sizes.__getitem__)
    assert vocabulary.look_up(np.array([["a"], ["b"], ["c"]], dtype=object)).ravel().tolist() == [0, -1, 1]
