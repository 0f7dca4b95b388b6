"""Start the process from which workers are forked. Its imports take seconds, so a command does this before its own."""

import os

from bench.core.targets import public_names
from bench.sweep.plan import Sweep
from bench.sweep.workers import pool

FIRST = "bench.sweep.workers.fork_server"
WORKER, FOR_TORCH = "bench.sweep.workers.worker", "bench.neural.checks"
ADAPTERS = "bench.online.adapters"  # it imports scikit-learn, which the learners without torch build on


def is_on_cpu(sweep: Sweep) -> bool:
    return all(run.config["trainer"].get("device") == "cpu" for run in sweep.runs)


def needs_torch(sweep: Sweep) -> bool:
    return any(module.startswith("bench.neural.") for module in _learner_modules(sweep))


def kind_of_workers(sweep: Sweep) -> tuple[bool, bool]:
    """What `prepare_workers` settles for good: whether they see no GPU, and whether they have torch imported."""
    return is_on_cpu(sweep), needs_torch(sweep)


def _learner_modules(sweep: Sweep) -> list[str]:
    return sorted({public_names().get(run.config["learner"].get("_target_"), "") for run in sweep.runs} - {""})


def prepare_workers(sweep: Sweep) -> None:
    if is_on_cpu(sweep):
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # torch's optimizers would else ask the driver at every step
    pool.preload([FIRST, WORKER, FOR_TORCH if needs_torch(sweep) else ADAPTERS, *_learner_modules(sweep)])
