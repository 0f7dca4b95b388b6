"""The `tracker` group. A tracker has one method, `log`, which passes over a run that it holds already."""

import os
import re
import shutil
import time
from pathlib import Path

from bench.core.extras import extra
from bench.sweep.tracking import TrackedRun

MLFLOW_BATCH = 100  # the most parameters that it takes in one call


class TensorBoard:
    """A folder for each run, with its curves, and its config and final metrics for the HParams page."""

    def __init__(self, folder: str) -> None:
        extra("tensorboard", "tensorboard", "tracker=tensorboard")
        self.folder = Path(folder).expanduser()

    def log(self, run: TrackedRun) -> None:
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.compat.proto.summary_pb2 import Summary
        from tensorboard.plugins.hparams.summary_v2 import hparams_pb
        from tensorboard.summary.writer.record_writer import RecordWriter

        if any(self.folder.glob(f"*_{run.id}")):
            return
        end = max((samples for _, samples, _ in run.curves), default=0)
        points = [*run.curves, *((f"final/{name}", end, value) for name, value in run.metrics.items())]
        summaries = [(0, hparams_pb(run.config, trial_id=run.id))]
        summaries += [
            (step, Summary(value=[Summary.Value(tag=tag, simple_value=value)])) for tag, step, value in points
        ]
        # Written under another name first, so that a folder with the run's id is whole.
        shutil.rmtree(draft := self.folder / f".{run.id}.draft", ignore_errors=True)
        draft.mkdir(parents=True)
        with (draft / f"events.out.tfevents.{run.id}").open("wb") as file:
            writer = RecordWriter(file)
            writer.write(Event(wall_time=time.time(), file_version="brain.Event:2").SerializeToString())
            for step, summary in summaries:
                writer.write(Event(wall_time=time.time(), step=step, summary=summary).SerializeToString())
        draft.rename(self.folder / "_".join([*re.findall(r"[\w.=-]+", run.name), run.id]))


class MLflow:
    """An MLflow run for each, in a local database unless `uri` names a server."""

    def __init__(self, folder: str, uri: str | None = None, experiment: str = "skewbench") -> None:
        os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # it is read on import
        self.mlflow = extra("mlflow", "mlflow", "tracker=mlflow")
        self.folder, self.uri, self.experiment = Path(folder).expanduser().absolute(), uri, experiment

    def log(self, run: TrackedRun) -> None:
        if not self.uri:
            self.folder.mkdir(parents=True, exist_ok=True)
        uri = self.uri or f"sqlite:///{self.folder / 'mlflow.db'}"
        client, entities = self.mlflow.MlflowClient(uri, registry_uri=uri), self.mlflow.entities
        if found := client.get_experiment_by_name(self.experiment):
            experiment = found.experiment_id
        else:
            experiment = client.create_experiment(self.experiment, None if self.uri else self.folder.as_uri())
        if client.search_runs([experiment], f"tags.run_id = '{run.id}' and attributes.status = 'FINISHED'"):
            return
        own = client.create_run(experiment, tags={"run_id": run.id}, run_name=run.name).info.run_id
        params, now = [entities.Param(*pair) for pair in run.config.items()], int(1000 * time.time())
        metrics = [entities.Metric(f"curve/{name}", value, now, samples) for name, samples, value in run.curves]
        metrics += [entities.Metric(name, value, now, 0) for name, value in run.metrics.items()]
        for first in range(0, max(len(params), len(metrics)), MLFLOW_BATCH):
            client.log_batch(own, metrics[first : first + MLFLOW_BATCH], params[first : first + MLFLOW_BATCH])
        client.set_terminated(own)
