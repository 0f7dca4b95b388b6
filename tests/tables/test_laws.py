"""Laws of the one way in, over seeded tables with every kind of column."""

import functools
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bench
from bench.auditing.monitor.reading import Layout, log_cells, read_log
from bench.auditing.reading import cells_in, numbers_in
from bench.data.files import load
from bench.gate import main as gate
from bench.online import early_rows
from bench.tables.formats.frames import as_cells

SEEDS = range(6)
START = pd.Timestamp("2023-01-13")


def days(rng, rows, form):
    """The first settles which comes first, the day or the month."""
    return (START + pd.to_timedelta(np.append(0, rng.integers(9000, size=rows - 1)), "h")).strftime(form)


KINDS = {
    "point": lambda rng, n: [f"{x:.2f}" for x in rng.normal(50, 30, n)],
    "comma": lambda rng, n: [f"{x:.2f}".replace(".", ",") for x in rng.normal(50, 30, n)],
    "share": lambda rng, n: [f"{x:.1f}%" for x in rng.uniform(0, 100, n)],
    "clock": lambda rng, n: [f"{x // 60}:{x % 60:02}" for x in rng.integers(1440, size=n)],
    "income": lambda rng, n: rng.integers(10_000, 200_000, n).astype(str),
    "store": lambda rng, n: rng.integers(100, 108, n).astype(str),
    "whole at first": lambda rng, n: np.where(np.arange(n) < n - 3, rng.integers(4, size=n).astype(str), "0.5"),
    "paid": lambda rng, n: rng.choice(["yes", "No", "Yes", "no"], n),
    "owner": lambda rng, n: np.where(np.arange(n) < n / 2, rng.choice(["yes", "no"], n), "unknown"),
    "gene": lambda rng, n: rng.choice(["AaBb", "aabb", "AABB", "None"], n),
    "grade": lambda rng, n: np.append(["1", "2"], rng.choice(["1", "A", "B", "C", "D", "E"], n - 2)),
    "iso": lambda rng, n: days(rng, n, "%Y-%m-%d %H:%M"),
    "day first": lambda rng, n: days(rng, n, "%d.%m.%Y"),
    "month first": lambda rng, n: days(rng, n, "%m/%d/%Y %I:%M %p"),
    "named": lambda rng, n: days(rng, n, "%d %B %Y"),
    "late date": lambda rng, n: np.where(np.arange(n) < n / 2, "", days(rng, n, "%Y-%m-%d")),
}


@functools.cache
def table(seed, rows=90):
    """Every cell is text, as in a file."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({name: np.array(make(rng, rows), dtype=object) for name, make in KINDS.items()}, dtype=object)
    frame = frame.mask(
        (rng.random(frame.shape) < 0.05) & (np.arange(rows) > 0)[:, None], rng.choice(["", "NA", "NULL"])
    )
    return frame.assign(label=np.append("no", rng.choice(["no", "no", "No", "1", "1.0", "late", "NULL"], rows - 1)))


def blocks(read):
    return [pd.DataFrame(block) for block in (read.numbers, read.categories, read.timestamps)]


def assert_same_values(read, expected):
    for found, wanted in zip(blocks(read), blocks(expected), strict=True):
        pd.testing.assert_frame_equal(found, wanted)


def saved(frame, folder, name="t.csv"):
    frame.to_csv(folder / name, index=False)
    return folder / name


@pytest.mark.parametrize("seed", SEEDS)
def test_a_sweep_and_a_new_predictor_read_the_same_values_and_classes(seed, tmp_path):
    rows, data = table(seed), load(str(saved(table(seed), tmp_path))).in_order()
    predictor = bench.Predictor(bench.Latest()).learn(rows, rows["label"])
    assert_same_values(predictor.schema.read(rows), data.inputs)
    assert len(predictor.classes_) == len(data.class_names) == 3


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("time", ["iso", "day first", "month first", "named", "comma", "clock"])
def test_the_monitor_reads_the_sweep_s_times_and_classes(seed, time, tmp_path):
    rows = table(seed)[~table(seed)[time].isin(["", "NA", "NULL"])].assign(prediction="late")
    data = load(str(saved(rows, tmp_path)), time=time).in_order()
    log = read_log(log_cells(rows), Layout(time), since=data.times.max()).log
    np.testing.assert_array_equal(log.time, data.times[data.rows])
    assert log.classes == data.class_names
    np.testing.assert_array_equal(log.label[np.argsort(log.row)], data.subclasses[np.argsort(data.rows)])


@pytest.mark.parametrize("seed", SEEDS[:2])
def test_the_gate_reads_the_sweep_s_numbers_and_classes(seed, tmp_path):
    file = saved(table(seed).assign(old="late", new="NO"), tmp_path)
    data = load(str(file)).in_order()
    gate([str(file), "--allow-pending", "--json", str(tmp_path / "gate.json")])
    found = {one["class"]: one["support"] for one in json.loads((tmp_path / "gate.json").read_text())["per_class"]}
    assert found == dict(zip(data.class_names, np.bincount(data.subclasses + 1)[1:], strict=True))
    np.testing.assert_array_equal(
        numbers_in(cells_in(file, "label", "label", None), [0, 1, 2, 3]), data.inputs.numbers[:, :4]
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_a_row_has_the_same_values_whatever_rows_come_with_it(seed):
    rows, schema = table(seed), bench.Schema.infer(table(seed))
    whole, alone = schema.read(rows), [schema.read(row) for row in rows.to_dict("records")]
    assert_same_values(type(whole).joined(alone), whole)


@pytest.mark.parametrize("form", [pl.from_pandas, pa.Table.from_pandas, lambda rows: rows.to_dict("records")])
def test_any_kind_of_frame_gives_the_same_schema_and_values(form):
    rows = table(0).astype(str)
    assert bench.Schema.infer(form(rows)) == bench.Schema.infer(rows)
    assert_same_values(bench.Schema.infer(rows).read(form(rows)), bench.Schema.infer(rows).read(rows))


@pytest.mark.parametrize("seed", SEEDS[:2])
def test_sorting_the_rows_changes_no_role_and_no_kind(seed):
    rng = np.random.default_rng(seed)
    rows = table(seed).assign(n=rng.permutation(90), order_id=np.arange(90), height=rng.integers(10**5, size=90))
    schema = bench.Schema.infer(rows)
    assert [schema[name].role for name in ("n", "order_id", "height")] == ["id", "id", "feature"]
    assert all(bench.Schema.infer(rows.sort_values(name)) == schema for name in rows)


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_row_by_row_a_predictor_ends_with_the_columns_that_it_gets_at_once(seed):
    rows = table(seed, 40).assign(flag=lambda own: own["label"].where(own.index < 30, "late"))
    at_once, by_row = bench.Predictor(bench.Latest()).learn(rows, rows["label"]), bench.Predictor(bench.Latest())
    for row in rows.to_dict("records"):
        by_row.learn({name: cell for name, cell in row.items() if cell}, row["label"])
    assert set(by_row.schema.columns) == set(at_once.schema.columns)
    assert [by_row.schema[name].role for name in ("flag", "label")] == ["feature", "ignored"]


@pytest.mark.parametrize("news", ["key", "value", "fraction", "difference"])
def test_a_predictor_that_changes_its_columns_answers_as_if_it_had_known_them(news, tmp_path):
    rng, is_late = np.random.default_rng(0), np.arange(120) >= 110
    labels = rng.integers(2, size=120)
    late = {
        "key": np.where(is_late, rng.normal(size=120), np.nan),
        "value": np.where(is_late, rng.choice(["p", "q"], 120), None),
        "fraction": rng.integers(5, size=120) + is_late / 2,
        "difference": labels ^ is_late,
    }[news]
    rows = pd.DataFrame({"a": rng.normal(labels), "late": late, "label": labels})
    young, knowing = (bench.Predictor(bench.Prototypes(), schema=one) for one in (None, bench.Schema.infer(rows)))
    for start in range(0, 120, 10):
        part = rows[start : start + 10]
        knowing.learn(part, part["label"])
        young.learn(part.dropna(axis=1) if news == "key" else part, part["label"]).save(tmp_path / "young")
        young = bench.Predictor.load(tmp_path / "young")
    pd.testing.assert_frame_equal(young.predict_proba(rows), knowing.predict_proba(rows))


def test_once_its_columns_are_decided_a_predictor_lets_its_rows_go_and_an_empty_column_may_still_come(monkeypatch):
    monkeypatch.setattr(early_rows, "MOST_ROWS", 10)
    predictor = bench.Predictor(bench.Prototypes()).learn(pd.DataFrame({"x": [None] * 10}), [0, 1] * 5)
    assert predictor._early is None
    rows = pd.DataFrame({"x": ["1.5", "word", "1990-01-01 06:00"] * 60})
    assert predictor.learn(rows, [0, 1, 2] * 60).predict(rows[:3]).tolist() == [0, 1, 2]


def test_refused_rows_change_nothing_in_a_young_predictor():
    rows = table(0)
    predictor, untouched = (bench.Predictor(bench.Prototypes()).learn(rows[:50], rows["label"][:50]) for _ in range(2))
    with pytest.raises(bench.InputError, match="'12 EUR' is not a plain number"):
        predictor.learn(rows[50:52].assign(point="12 EUR"), ["new", "late"])
    answers = (one.learn(rows[50:], rows["label"][50:]).predict_proba(rows) for one in (predictor, untouched))
    pd.testing.assert_frame_equal(*answers)


@pytest.mark.parametrize("form", ["decimal point", "decimal comma"])
def test_the_quick_way_to_numbers_agrees_with_the_rule(form):
    pieces = ["1", "0", ".", ",", "-", "+", "e", "E", " ", "_", "x", "inf", "nan", "NA", "−", "%", "d", "f", "0x1p"]
    rng, cells_of = np.random.default_rng(0), lambda text: as_cells([{"x": text}])
    for text in {"".join(rng.choice(pieces, rng.integers(1, 5))) for _ in range(1500)}:
        if (quick := cells_of(text).in_arrow().plain_numbers(0, form)) is not None:
            np.testing.assert_array_equal(quick, cells_of(text).numbers(0, form), err_msg=text)
