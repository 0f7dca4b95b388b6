"""Seconds of replay training for Split CIFAR-10's network and batches, here and then in Avalanche, on one thread.

The images are random, since their content does not change the work.
"""

import tempfile
import time

import numpy as np
import torch
from avalanche.benchmarks import benchmark_from_datasets
from avalanche.benchmarks.scenarios.online import split_online_stream
from avalanche.benchmarks.utils import as_classification_dataset
from avalanche.models import SlimResNet18
from avalanche.training import Naive
from avalanche.training.plugins import EvaluationPlugin, ReplayPlugin
from avalanche.training.storage_policy import ReservoirSamplingBuffer
from torch.utils.data import TensorDataset

from bench.data.delivery import PlainCohort
from bench.engine.trial import Trial
from bench.neural.devices import repeatable
from bench.sweep.compose import Composer

SAMPLES = 1000


def here(trial: Trial) -> float:
    began = time.perf_counter()
    PlainCohort(trial.delivery, trial.predictor, trial.schedule).advance(len(trial.schedule))
    return time.perf_counter() - began


def in_avalanche(trial: Trial) -> float:
    tasks = []
    for ids in np.split(trial.scenario.stream, trial.scenario.task_ends[:-1]):
        x, y = trial.harness.samples[ids]
        samples = TensorDataset((x - 0.5) / 0.25, y)
        samples.targets = y.tolist()
        tasks.append(as_classification_dataset(samples))
    model = SlimResNet18(10, nf=20)
    replay = ReplayPlugin(1000, batch_size=10, batch_size_mem=10, storage_policy=ReservoirSamplingBuffer(1000))
    optimizer, silent = torch.optim.SGD(model.parameters(), lr=0.1), EvaluationPlugin(loggers=None)
    strategy = Naive(model=model, optimizer=optimizer, train_mb_size=10, plugins=[replay], evaluator=silent)
    stream = split_online_stream(benchmark_from_datasets(train=tasks).train_stream, experience_size=10)
    began = time.perf_counter()
    strategy.train(stream, num_workers=0)
    return time.perf_counter() - began


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, repeatable():
        images = np.random.default_rng(0).integers(256, size=(SAMPLES * 5 // 4, 3, 32, 32), dtype=np.uint8)
        np.savez(file := f"{folder}/images.npz", x=images, label=np.arange(len(images)) % 10)
        line = ["experiment=split_cifar10", "dataset=file", f"dataset.path={file}", "trainer.device=cpu"]
        line += ["trainer.replay_pass=joined", "retrieval.other_classes=false", "loss=mean"]  # as Avalanche trains
        trial = Trial(Composer([]).sweep(line).runs[0].spec)
        trial.warm_up()
        trial.begin()
        print(here(trial), in_avalanche(trial))
