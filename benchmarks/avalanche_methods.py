"""LwF, EWC and A-GEM on Split-MNIST, here and in Avalanche, from the same weights and on the same stream."""

import copy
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
from bench.engine.machine import repeatable
from bench.engine.train import train
from bench.engine.trial import Trial
from bench.report.document import plus_minus
from bench.report.measure import measure
from bench.report.statistics import describe
from bench.sweep.compose import Composer

BATCH = 50
PLUGINS = {
    "lwf": lambda: LwFPlugin(alpha=1.0, temperature=2.0),
    "ewc": lambda: EWCPlugin(ewc_lambda=0.5),  # its penalty lacks the paper's factor of a half
    "agem": lambda: AGEMPlugin(patterns_per_experience=100, sample_size=BATCH),
}


def in_avalanche(method: str, spec: RunSpec) -> float:
    trial = Trial(spec)
    model, tasks = copy.deepcopy(trial.learner.model), []
    for ids in np.split(trial.scenario.stream, trial.scenario.task_ends[:-1]):
        labels = DataAttribute(trial.scenario.labels[ids].tolist(), "targets")
        one_head = DataAttribute([0] * len(ids), "targets_task_labels", use_in_getitem=True)
        samples = TensorDataset(*trial.samples[ids])
        tasks.append(TaskAwareSupervisedClassificationDataset([samples], data_attributes=[labels, one_head]))
    optimizer, silent = torch.optim.SGD(model.parameters(), lr=trial.trainer.lr), EvaluationPlugin(loggers=None)
    strategy = Naive(
        model=model, optimizer=optimizer, train_mb_size=BATCH, plugins=[PLUGINS[method]()], evaluator=silent
    )
    for experience in benchmark_from_datasets(train=tasks).train_stream:
        strategy.train(experience, num_workers=0, shuffle=False)
    x, y = trial.samples[trial.scenario.held_out]
    return 100 * (model(x).argmax(1) == y).double().mean().item()


if __name__ == "__main__":
    seeds, rows = int(sys.argv[1]) if sys.argv[1:] else 5, []
    line = [
        "experiment=split_mnist",
        f"method={','.join(PLUGINS)}",
        f"trainer.batch_size={BATCH}",
        f"seed=0-{seeds - 1}",
    ]
    for run in Composer([]).sweep([*line, "trainer.device=cpu"]).runs:
        with repeatable():
            (record,), method = train([run.spec], [None]), run.options["method"]
            ours, theirs = measure(record)[0]["accuracy"], in_avalanche(method, run.spec)
        rows.append({"method": method, "skewbench": ours, "Avalanche": theirs, "difference": ours - theirs})
    table = pd.DataFrame(rows)
    stats = {column: describe(table, ["method"], column) for column in table.columns[1:]}
    cells = {column: plus_minus(values["mean"], values["ci95"], 2) for column, values in stats.items()}
    print(pd.DataFrame(cells, index=list(PLUGINS)).to_markdown())
