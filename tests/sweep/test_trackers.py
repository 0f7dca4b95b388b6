import pytest
from support import composer

import bench
from bench.sweep.conduct import conduct

LINE = ["dataset=digits", "learner=latest", "seed=0-1", "debug=true", "name=tracked"]


def swept(folder, *keys):
    conduct(composer().sweep([*LINE, f"output_dir={folder}", *keys]), "", report=False)
    return bench.load_results(folder / "tracked")


def test_tensorboard_gets_each_run_once_with_its_curves_and_config(tmp_path):
    reader = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    untracked, _, results = swept(tmp_path), *(swept(tmp_path, "tracker=tensorboard") for _ in range(2))
    assert results.runs["run_id"].tolist() == untracked.runs["run_id"].tolist()
    assert len(list(tmp_path.glob("tensorboard/*/*"))) == 2
    run = results.runs.iloc[1]
    events = reader.EventAccumulator(str(next(tmp_path.glob(f"tensorboard/*{run['run_id']}")))).Reload()
    curve = results.curves[results.curves["run_id"] == run["run_id"]]
    assert [one.step for one in events.Scalars("accuracy")] == curve["samples"].tolist()
    assert events.Scalars("final/accuracy")[0].value == pytest.approx(run["accuracy"])
    assert b"bench.Latest" in next(iter(events.PluginTagToContent("hparams").values()))


@pytest.mark.smoke
def test_mlflow_gets_each_run_once_and_stays_local(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path / 'elsewhere.db'}")
    monkeypatch.chdir(tmp_path)
    _, results = (swept(tmp_path / "out", "tracker=mlflow") for _ in range(2))
    import mlflow

    client = mlflow.MlflowClient(f"sqlite:///{tmp_path / 'out/mlflow/mlflow.db'}")
    runs = {
        run.data.tags["run_id"]: run
        for run in client.search_runs([client.get_experiment_by_name("skewbench").experiment_id])
    }
    assert [runs[one].data.metrics["accuracy"] for one in results.runs["run_id"]] == results.runs["accuracy"].tolist()
    assert sorted(run.data.params["seed"] for run in client.search_runs(["1"])) == ["0", "1"]
    assert len(client.get_metric_history(next(iter(runs.values())).info.run_id, "curve/accuracy")) == 5
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert mlflow.telemetry.get_telemetry_client() is None


def test_a_tracker_that_fails_loses_no_run(tmp_path, caplog):
    pytest.importorskip("tensorboard")
    (tmp_path / "tensorboard").write_text("a file, where the folder belongs")
    assert swept(tmp_path, "tracker=tensorboard").runs["status"].tolist() == ["finished"] * 2
    assert caplog.text.count("The tracker failed") == 1
