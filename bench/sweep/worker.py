"""What the runner asks of its workers. This is the only way from a sweep to torch."""

import logging
import pickle
import platform
from importlib.metadata import version

import numpy as np
import torch

from bench.core.errors import InputError
from bench.core.store import Record
from bench.data.scenario import load_dataset
from bench.engine import setup
from bench.engine.pretrain import pretrain as pretrain_stack
from bench.engine.stream import run_stack
from bench.learners.evaluation import Diverged
from bench.sweep.plan import Run
from bench.sweep.pool import Failure

logging.getLogger("bench").addHandler(logging.NullHandler())  # the runner has shown the notes on the data


def check(runs: list[Run], here: bool) -> list[setup.Needs]:
    return [setup.check(run.config, here) for run in runs]


def pretrain(runs: list[Run]) -> list[bytes | Failure]:
    """The results travel as bytes, which the runner can pass on without importing torch."""
    _prepare(runs[0])
    results = pretrain_stack([run.config for run in runs])
    return [Failure(f"pre-{result}") if isinstance(result, Diverged) else pickle.dumps(result) for result in results]


def train(runs: list[Run], starts: list[bytes | None]) -> list[Record | Failure]:
    _prepare(runs[0])
    try:
        outcomes = run_stack([run.config for run in runs], [pickle.loads(start) if start else None for start in starts])
    except Diverged as diverged:  # met by a policy that reads the model; such a run is alone in its stack
        return [Failure(str(diverged))]
    versions = {"python": platform.python_version(), "numpy": np.__version__, "torch": str(torch.__version__)}
    shared = {"versions": {"skewbench": version("skewbench"), **versions}, "fingerprint": runs[0].fingerprint}
    return [
        Failure(str(outcome))
        if isinstance(outcome, Diverged)
        else Record({"config": run.config, **outcome[0], **shared}, outcome[1])
        for run, outcome in zip(runs, outcomes, strict=True)
    ]


def _prepare(run: Run) -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # Adam's moments for unused pixels decay into denormals, which are slow
    if load_dataset(run.config["dataset"]).fingerprint != run.fingerprint:
        raise InputError("the data changed while the sweep was running. Run the command again.")
