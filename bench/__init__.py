"""skewbench: what an online learner forgets when its stream is skewed.

The names in `__all__` are the public API, which docs/api.md describes. They load on first use, so that the commands
start without torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bench.auditing.models import audit
    from bench.auditing.offsets import Repair, repair
    from bench.auditing.predictions import audit_predictions
    from bench.auditing.result import Audit
    from bench.core.errors import InputError
    from bench.engine.contract import check_learner
    from bench.learners.base import Learner
    from bench.learners.gradient import GradientLearner, Step
    from bench.learners.losses.base import Batch, Loss
    from bench.learners.losses.standalone import LogitAdjustedLoss
    from bench.learners.prototypes.estimator import Prototypes
    from bench.learners.task import Task
    from bench.memory.buffer import Buffer, Policy, Sample
    from bench.memory.contract import check_policy
    from bench.memory.policies.cbrs import CBRS
    from bench.memory.policies.cover import Cover
    from bench.memory.policies.dcbrs import DCBRS
    from bench.memory.policies.guarded import GuardedCover
    from bench.memory.policies.reservoir import Reservoir
    from bench.memory.replay import ReplayMemory
    from bench.sweep.api import run_sweep
    from bench.sweep.results import Results, load_results

_MODULES = {
    "bench.auditing.models": ["audit"],
    "bench.auditing.offsets": ["Repair", "repair"],
    "bench.auditing.predictions": ["audit_predictions"],
    "bench.auditing.result": ["Audit"],
    "bench.core.errors": ["InputError"],
    "bench.engine.contract": ["check_learner"],
    "bench.learners.base": ["Learner"],
    "bench.learners.gradient": ["GradientLearner", "Step"],
    "bench.learners.losses.base": ["Batch", "Loss"],
    "bench.learners.losses.standalone": ["LogitAdjustedLoss"],
    "bench.learners.prototypes.estimator": ["Prototypes"],
    "bench.learners.task": ["Task"],
    "bench.memory.buffer": ["Buffer", "Policy", "Sample"],
    "bench.memory.contract": ["check_policy"],
    "bench.memory.policies.cbrs": ["CBRS"],
    "bench.memory.policies.cover": ["Cover"],
    "bench.memory.policies.dcbrs": ["DCBRS"],
    "bench.memory.policies.guarded": ["GuardedCover"],
    "bench.memory.policies.reservoir": ["Reservoir"],
    "bench.memory.replay": ["ReplayMemory"],
    "bench.sweep.api": ["run_sweep"],
    "bench.sweep.results": ["Results", "load_results"],
}
__all__ = [
    "CBRS", "DCBRS", "Audit", "Batch", "Buffer", "Cover", "GradientLearner", "GuardedCover", "InputError", "Learner",
    "LogitAdjustedLoss", "Loss", "Policy", "Prototypes", "Repair", "ReplayMemory", "Reservoir", "Results", "Sample",
    "Step", "Task", "audit", "audit_predictions", "check_learner", "check_policy", "load_results", "repair",
    "run_sweep",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(module), name)
    raise AttributeError(f"module 'bench' has no attribute {name!r}")
