"""Start the process from which workers are forked. Its imports take seconds, so a command does this before its own."""

import os

from bench.core.targets import public_names
from bench.sweep.plan import Sweep
from bench.sweep.workers import pool

FIRST = "bench.sweep.workers.seldom_collect"
WORKER, FOR_TORCH = "bench.sweep.workers.worker", "bench.neural.checks"
ADAPTERS = "bench.online.adapters"  # it imports scikit-learn, which the learners without torch build on


def is_on_cpu(sweep: Sweep) -> bool:
    return all(run.config["trainer"].get("device") == "cpu" for run in sweep.runs)


def prepare_workers(sweep: Sweep) -> None:
    if is_on_cpu(sweep):
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # torch's optimizers would else ask the driver at every step
    modules = {public_names().get(run.config["learner"].get("_target_"), "") for run in sweep.runs} - {""}
    needs_torch = any(module.startswith("bench.neural.") for module in modules)
    pool.preload([FIRST, WORKER, FOR_TORCH if needs_torch else ADAPTERS, *sorted(modules)])
