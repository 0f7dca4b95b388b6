import functools
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
from bench.engine.stream import run_stack

from bench.engine.pretrain import pretrain
from bench.memory.buffer import Buffer
from bench.report.metrics import Scores
from bench.sweep.compose import Composer

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "docs" / "examples"
SMALL = "dataset=digits memory.size=30 trainer.steps_per_batch=1"


@functools.cache
def composer():
    return Composer([])


def runs(line):
    return composer().sweep(shlex.split(line)).runs


def configs(line):
    return [run.config for run in runs(line)]


def train(stack):
    """The arrays of each run, trained in this process as one stack."""
    drift = stack[0]["stream"]["_target_"].endswith("drift")
    return [arrays for _, arrays in run_stack(stack, pretrain(stack) if drift else [None] * len(stack))]


def final(arrays):
    return Scores(arrays["confusion"][-1], arrays["class_of"])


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
