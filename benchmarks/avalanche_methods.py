"""LwF, EWC and A-GEM on Split-MNIST, here and in Avalanche, from the same weights and on the same stream."""

import copy
import itertools
import sys

import numpy as np
import pandas as pd
import torch
from avalanche.benchmarks import benchmark_from_datasets
from avalanche.benchmarks.utils import DataAttribute
from avalanche.benchmarks.utils.classification_dataset import TaskAwareSupervisedClassificationDataset
from avalanche.training import Naive
from avalanche.training.plugins import AGEMPlugin, EvaluationPlugin, EWCPlugin, LwFPlugin
from torch.utils.data import TensorDataset

from bench.core.spec import RunSpec
from bench.engine.train import train
from bench.engine.trial import Trial
from bench.metrics.statistics import describe
from bench.neural.devices import repeatable
from bench.report.document import plus_minus
from bench.report.measure import measure
from bench.sweep.compose import Composer

BATCH = 50
PLUGINS = {
    "lwf": lambda trial: LwFPlugin(alpha=1.0, temperature=2.0),
    "ewc": lambda trial: EWCPlugin(ewc_lambda=0.5),  # its penalty lacks the paper's factor of a half
    "agem": lambda trial: AGEMPlugin(patterns_per_experience=100, sample_size=BATCH),
    "agem on our replay": lambda trial: OurReplay(trial),
}


class OurReplay(AGEMPlugin):
    """Avalanche's projection on the samples that skewbench replays. Its own memory holds finished tasks only."""

    def __init__(self, trial: Trial) -> None:
        super().__init__(0, 0)
        self.trial, self.batches = trial, map(trial.schedule.batch, itertools.count())

    def before_training_iteration(self, strategy: Naive, **keys: object) -> None:
        self.buffers = [None] if len(self.trial.harness.memory) else []
        super().before_training_iteration(strategy, **keys)
        self.trial.harness.memory.offer(next(self.batches))

    def sample_from_memory(self) -> tuple[torch.Tensor, ...]:
        x, y = self.trial.harness.memory.sample(BATCH)
        return x, y, torch.zeros_like(y)

    def after_training_exp(self, strategy: Naive, **keys: object) -> None:
        pass


def in_avalanche(method: str, spec: RunSpec) -> float:
    trial = Trial(spec)
    trial.begin()
    model, tasks = copy.deepcopy(trial.harness.learner.model), []
    for ids in np.split(trial.scenario.stream, trial.scenario.task_ends[:-1]):
        labels = DataAttribute(trial.scenario.labels[ids].tolist(), "targets")
        one_head = DataAttribute([0] * len(ids), "targets_task_labels", use_in_getitem=True)
        samples = TensorDataset(*trial.harness.samples[ids])
        tasks.append(TaskAwareSupervisedClassificationDataset([samples], data_attributes=[labels, one_head]))
    optimizer, silent = torch.optim.SGD(model.parameters(), lr=trial.trainer.lr), EvaluationPlugin(loggers=None)
    strategy = Naive(
        model=model, optimizer=optimizer, train_mb_size=BATCH, plugins=[PLUGINS[method](trial)], evaluator=silent
    )
    for experience in benchmark_from_datasets(train=tasks).train_stream:
        strategy.train(experience, num_workers=0, shuffle=False)
    x, y = trial.harness.samples[trial.scenario.held_out]
    return 100 * (model(x).argmax(1) == y).double().mean().item()


if __name__ == "__main__":
    rows = []
    for name in sys.argv[1:] or PLUGINS:
        line = ["experiment=split_mnist", f"method={name.split()[0]}", f"trainer.batch_size={BATCH}", "seed=0-4"]
        for run in Composer([]).sweep([*line, "trainer.device=cpu"]).runs:
            with repeatable():
                (record,) = train([run.spec], [None])
                ours, theirs = measure(record)[0]["accuracy"], in_avalanche(name, run.spec)
            rows.append({"method": name, "skewbench": ours, "Avalanche": theirs, "difference": ours - theirs})
    table = pd.DataFrame(rows)
    stats = {column: describe(table, ["method"], column) for column in table.columns[1:]}
    cells = {column: plus_minus(values["mean"], values["ci95"], 2) for column, values in stats.items()}
    print(pd.DataFrame(cells, index=table["method"].unique()).to_markdown())
