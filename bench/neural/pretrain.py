"""Under drift a learner first meets D1. Learners that would do the same with it share the work."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from torch import Tensor, nn

from bench.core.errors import Diverged
from bench.core.seeds import generator
from bench.core.spec import NETWORK, FrozenOption, RunSpec
from bench.data.delivery import PlainCohort
from bench.neural.decoder import mirrored_widths
from bench.neural.evaluation import in_chunks
from bench.neural.stacks.cohorts import cohort_for
from bench.neural.task import MEAN, PRETRAINING, seed_globals, weights_of

if TYPE_CHECKING:
    from bench.neural.trial import LearnerTrial


@dataclass(frozen=True)
class Pretrained:
    weights: dict[str, Tensor] | None = None
    predictions: np.ndarray | None = None  # for the held-out samples
    latent_means: np.ndarray | None = None
    decode: Callable[[Tensor], Tensor] | None = None


def pretraining_of(spec: RunSpec) -> RunSpec:
    """Pre-training is itself a run: the model alone, with plain cross-entropy, over epochs of D1."""
    where = {key: spec.trainer[key] for key in ("device", "engine") if key in spec.trainer}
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


def shared(trials: Sequence["LearnerTrial"]) -> list[Pretrained | Diverged]:
    """The trials are those of `pretraining_of`."""
    for trial in trials:
        rng = generator(trial.spec.seed, "pretraining")
        trial.schedule = trial.trainer.schedule(trial.scenario, trial.memory, False, rng)
    first, results = trials[0], dict["LearnerTrial", Pretrained | Diverged]()
    seed_globals(first.spec.seed, "pretraining noise")
    cohort = cohort_for(trials) or PlainCohort(first.delivery, first.predictor, first.schedule)
    try:
        for batches in sorted({len(trial.schedule) for trial in trials}):
            cohort.advance(batches)
            results |= {trial: _with_weights(trial) for trial in trials if len(trial.schedule) == batches}
    finally:
        cohort.close()
    return [results[trial] for trial in trials]


def _with_weights(trial: "LearnerTrial") -> Pretrained | Diverged:
    try:
        return replace(measured(trial), weights=weights_of(vars(trial.learner)["model"]))
    except Diverged as diverged:
        return diverged


def measured(trial: "LearnerTrial") -> Pretrained:
    """How a learner stands after pre-training."""
    scenario, learner = trial.scenario, trial.learner
    if not len(scenario.held_out):
        return Pretrained()
    predictions = trial.held_out_predictions()
    if not trial.decoder:
        return Pretrained(None, predictions)
    decode, ids = None, scenario.pretraining
    if scenario.data.has_images:
        with learner._evaluating():
            encoded = in_chunks(learner.features, trial.samples.inputs, ids).float()
        widths = mirrored_widths(vars(learner).get("model", nn.Identity()))
        seed = int(generator(trial.spec.seed, "decoder").integers(2**63))
        decode = trial.decoder.fit(encoded, lambda rows: trial.samples.resident[ids[rows.numpy()]], widths, seed)
    return Pretrained(None, predictions, trial.latent_means(), decode)
