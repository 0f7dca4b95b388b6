"""A store that commit 47de577 wrote opens whole: tables, reports, predictions, models and held-out samples."""

import functools
import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench
from bench.report.build import build_report

HERE = Path(__file__).parent
EXPECTED = HERE / "store_expected"
TABLES = {file.stem: pd.read_csv(file) for file in sorted((EXPECTED / "runs").glob("*.csv"))}
RUNS = [
    pytest.param(sweep, run_id, id=f"{sweep}-{learner}")
    for sweep, table in TABLES.items()
    for run_id, learner in zip(table["run_id"], table["learner"], strict=True)
]
HELD_OUT = [run for run in RUNS if run.values[0] != "prequential"]
TOLERANCE = 1e-4
# Each sweep's rows, as its user would read them.
RAW = {
    "orders": lambda: pd.read_csv("orders.csv", sep=";", decimal=","),
    "sorted": lambda: pd.read_csv("sorted.csv"),
    "time": lambda: pd.read_csv("visits.csv"),
    "test_path": lambda: pd.concat([pd.read_csv("train.csv"), pd.read_csv("test.csv")]),
    "parquet": lambda: pd.read_parquet("orders.parquet"),
    "workbook": lambda: pd.read_excel("orders.xlsx", sheet_name="Orders"),
}


def having(file, runs):
    return [run for run in runs if (HERE / "store/outputs/runs" / run.values[1] / file).is_file()]


def results_of(sweep):
    return bench.load_results(Path("outputs", sweep))


@functools.cache
def held_out(sweep, run_id):
    return results_of(sweep).held_out(run_id)


def log_of(source):
    return pd.read_csv(source, dtype={"label": str, "prediction": str}, keep_default_na=False)


def expected_log(run_id):
    return log_of(EXPECTED / "predictions" / f"{run_id}.csv")


def expected_held_out(name):
    with np.load(EXPECTED / "held_out.npz") as arrays:
        return arrays[name]


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    return shutil.copytree(HERE / "store", tmp_path_factory.mktemp("stored") / "store")


@pytest.fixture(autouse=True)
def in_the_store(copy, monkeypatch):
    monkeypatch.chdir(copy)


def test_each_sweep_has_its_table():
    assert {file.parent.name for file in Path("outputs").glob("*/sweep.json")} == set(TABLES)


@pytest.mark.parametrize("sweep", TABLES)
def test_the_table_of_runs_keeps_its_columns_and_values(sweep):
    runs = pd.read_csv(io.StringIO(results_of(sweep).runs.to_csv(index=False)))
    pd.testing.assert_frame_equal(runs[TABLES[sweep].columns], TABLES[sweep], check_dtype=False)


@pytest.mark.parametrize(("sweep", "run_id"), having("predictions.npz", RUNS))
def test_the_predictions_are_those_that_were_saved(sweep, run_id):
    log, expected = log_of(io.StringIO(results_of(sweep).predictions(run_id).to_csv())), expected_log(run_id)
    pd.testing.assert_frame_equal(log[expected.columns], expected, check_dtype=False, atol=TOLERANCE)


@pytest.mark.parametrize(("sweep", "run_id"), HELD_OUT)
def test_the_held_out_inputs_are_the_same(sweep, run_id):
    inputs, _ = held_out(sweep, run_id)
    np.testing.assert_allclose(inputs, expected_held_out(f"{run_id}_inputs"), atol=TOLERANCE)


@pytest.mark.parametrize(("sweep", "run_id"), HELD_OUT)
def test_the_held_out_labels_are_the_same(sweep, run_id):
    _, labels = held_out(sweep, run_id)
    np.testing.assert_array_equal(labels, expected_held_out(f"{run_id}_labels"))


@pytest.mark.parametrize(("sweep", "run_id"), having("predictor.npz", HELD_OUT))
def test_a_model_gives_the_saved_predictions_for_its_held_out_samples(sweep, run_id):
    results = results_of(sweep)
    choices = results.model(run_id)(held_out(sweep, run_id)[0]).argmax(dim=1).numpy()
    assert results.predictor(run_id).classes_[choices].tolist() == expected_log(run_id)["prediction"].tolist()


@pytest.mark.parametrize(("sweep", "run_id"), [run for run in RUNS if run.values[0] in RAW])
def test_a_predictor_gives_the_saved_probabilities_for_the_raw_rows(sweep, run_id):
    log = expected_log(run_id)
    probabilities = results_of(sweep).predictor(run_id).predict_proba(RAW[sweep]().iloc[log["row"]])
    np.testing.assert_allclose(probabilities, log[[f"p_{name}" for name in probabilities]], atol=TOLERANCE)


@pytest.mark.parametrize("run_id", TABLES["prequential"]["run_id"])
def test_a_predictor_of_test_then_train_takes_its_file_s_labels_as_its_classes(run_id):
    rows = pd.read_csv("visits.csv")  # Yes, yes, No, and gaps
    assert results_of("prequential").predictor(run_id).learn(rows, rows["label"]).classes_.tolist() == ["No", "Yes"]


@pytest.mark.parametrize(("sweep", "words"), [("orders", "81.7"), ("prequential", "latest")])
def test_a_report_is_written(sweep, words):
    assert words in build_report(Path("outputs", sweep))


@pytest.mark.parametrize(
    ("sweep", "file", "old", "new"),
    [
        ("orders", "orders.csv", ";north;", ";South;"),
        ("orders_unsaved", "orders.csv", ";north;", ";South;"),
        ("group", "visits.csv", ",No,", ",Yes,"),
        ("test_path", "test.csv", ",yes,", ",no,"),
    ],
)
def test_changed_data_is_noticed(sweep, file, old, new, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(HERE / "store", tmp_path / "store"))
    Path(file).write_text(Path(file).read_text().replace(old, new, 1))
    with pytest.raises(bench.InputError, match="has changed"):
        results_of(sweep).held_out(TABLES[sweep]["run_id"][0])
