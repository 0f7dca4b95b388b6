"""Under drift a learner first meets D1. Learners that would do the same with it share the work."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bench.core.spec import NETWORK, FrozenOption, RunSpec
from bench.neural.trainers import Pretraining

if TYPE_CHECKING:
    from torch import Tensor

MEAN = {"_target_": "bench.CrossEntropy"}
PRETRAINING = f"{Pretraining.__module__}.Pretraining"


@dataclass(frozen=True)
class Pretrained:
    """How a learner stands after pre-training. It has weights where runs share it."""

    weights: "dict[str, Tensor] | None" = None
    predictions: np.ndarray | None = None  # for the held-out samples
    latent_means: np.ndarray | None = None
    decode: "Callable[[Tensor], Tensor] | None" = None


def pretraining_of(spec: RunSpec) -> RunSpec:
    """Pre-training is itself a run: the model alone, with plain cross-entropy, over epochs of D1."""
    where = {key: spec.trainer[key] for key in ("device", "engine", "precision") if key in spec.trainer}
    trainer = {"_target_": PRETRAINING, **(spec.pretraining or {}), **where}
    return RunSpec(
        data=spec.data,
        learner=FrozenOption({"_target_": NETWORK}),
        trainer=FrozenOption(trainer),
        seed=spec.seed,
        loss=FrozenOption(MEAN),
        model=spec.model,
        pretraining=spec.pretraining,
        latent=spec.latent,
    )
