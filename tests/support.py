import functools
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.core.spec import RunSpec, used
from bench.data.loading import forget_datasets
from bench.engine import check as checking
from bench.engine.train import pretrain
from bench.engine.train import train as train_cohort
from bench.engine.trial import Trial
from bench.memory.buffer import Buffer
from bench.metrics.recall import Recalls
from bench.online import saved
from bench.sweep import identity
from bench.sweep.compose import Composer
from bench.sweep.workers.runner import Runner

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "docs" / "examples"
SMALL = "dataset=digits memory.size=30 trainer.steps_per_batch=1"


@functools.cache
def composer(*folders):
    return Composer(list(folders))


def runs(line):
    """With their ids, for networks of built-in parts."""
    sweep = composer().sweep(shlex.split(line))
    return identity.identified(sweep.runs, {}, sweep.context, lambda asked: "cpu")


def configs(line):
    return [run.config for run in composer().sweep(shlex.split(line)).runs]


def spec(config):
    """On the CPU, like the references that the tests compare with."""
    config = {**config, "trainer": {**config["trainer"], "device": "cpu"}}
    return RunSpec.of(used(config, checking.groups_used(config)))


def trial(line):
    started = Trial(spec(configs(line)[0]))
    started.begin()
    return started


def records(cohort, save=()):
    """Trained in this process, as one cohort."""
    specs = [spec(config) for config in cohort]
    drifts = specs[0].data.stream["_target_"].endswith("drift")
    shared = drifts and getattr(Trial(specs[0]).harness, "shares_pretraining", False)
    return list(train_cohort(specs, pretrain(specs) if shared else [None] * len(specs), save))


def train(cohort):
    return [record.arrays for record in records(cohort)]


def predictor_of(record):
    return saved.from_arrays(record.saved["predictor"], "The record", trusted=True)


def weights(record):
    """A saved run's model, as one vector."""
    model = predictor_of(record).estimator.learner.model
    return np.concatenate([weight.numpy().ravel() for weight in model.state_dict().values()])


def run_on(table, folder, keys, save=("predictions",)):
    """The record of one run on a DataFrame, which is saved as a file first."""
    table.to_csv(file := folder / "rows.csv", index=False)
    forget_datasets()
    return records(configs(f"dataset.path={file} {keys}"), save)[0]


def final(arrays):
    return Recalls.of(arrays["confusion"][-1], arrays["class_of"])


def stored(line, folder, between=lambda: None):
    """Run a sweep in this process, without a report. Returns its runs' ids in the store, and how many it trained."""
    sweep = composer(folder).sweep([*shlex.split(line), f"output_dir={folder / 'outputs'}"])
    with Runner(replace(sweep, debug=True)) as runner:
        found = runner.identify(lambda: None)
        runner.check(pending := runner.pending(found))
        between()
        assert runner.train(pending) == []
    return [identity.stored_id(run, sweep.context) for run in found], len(pending)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def command(module, line, cwd, **options):
    arguments = [sys.executable, "-m", module, *shlex.split(line)]
    return subprocess.run(arguments, cwd=cwd, capture_output=True, text=True, timeout=300, **options)


class Play:
    """A policy on a made-up stream. Signals are arrays, or functions, of the arrival's number."""

    def __init__(self, policy, size, labels=(), seed=0, shape=(), signals=(), **values):
        self.shape, self.values, self.ids = shape, values, np.full(size + 1, -1)
        self.buffer = Buffer(size, policy, self, np.random.default_rng(seed), signals)
        self.offer(labels)

    def offer(self, labels):
        for label in labels:
            self.ids[-1] = self.buffer.arrivals
            self.buffer.offer(int(label))

    def keep(self, slot):
        self.ids[slot] = self.ids[-1]

    def read(self, signal, slots):
        source = self.values[signal]
        return source(self.ids[-1], self.ids[slots]) if callable(source) else np.asarray(source)[self.ids[slots]]

    @property
    def kept(self):
        return sorted(self.ids[: len(self.buffer)].tolist())
