"""Set a run up and try its parts, so that whatever is wrong with a config shows before any training."""

import logging
from dataclasses import replace

import numpy as np

from bench.core.errors import InputError
from bench.core.options import Config
from bench.core.placement import Needs, placed
from bench.core.spec import RunSpec, used
from bench.engine.trial import Trial, harness_for, session
from bench.neural.pretrain import pretraining_of
from bench.neural.trainers import NoRehearsal, Offline

log = logging.getLogger(__name__)
MOST_COUNTS = 2 * 10**8
FIRST_ROWS = 10


def groups_used(config: Config) -> tuple[str, ...]:
    """The config groups that the learner reads."""
    if not harness_for(config["learner"]):
        return ()
    from bench.neural import checks

    return checks.groups_used(config["learner"])


def check(config: Config) -> Needs:
    """Try the run's parts, and return what it needs. That is alike for all seeds and devices, so the CPU does."""
    spec = placed(replace(RunSpec.of(used(config, groups_used(config))), seed=0), "cpu")
    with session(spec):
        trial = Trial(spec)
        _check_scenario(trial)
        if not trial.harness:
            _check_estimator(trial)
            return Needs()
        from bench.neural import checks

        pretraining = Trial(pretraining_of(spec)).harness if trial.harness.shares_pretraining else None
        return checks.check(trial.harness, pretraining, trial.numbers)


def _check_estimator(trial: Trial) -> None:
    scenario = trial.scenario
    trial.trainer.check(NoRehearsal(), trial.delivery.shape)
    if trial.spec.latent:
        raise InputError(f"{trial.spec.learner.target} has no latent space. Use latent=none.")
    trial.warm_up()
    known = scenario.stream[scenario.labels[scenario.stream] >= 0]
    one_of_each = known[np.unique(scenario.labels[known], return_index=True)[1]]
    try:
        trial.delivery.teach(trial.predictor, np.concatenate([known[:FIRST_ROWS], one_of_each]))
    except InputError:
        raise
    except Exception:  # a fault in the estimator fails its runs, with a traceback, and no other runs
        pass


def _check_scenario(trial: Trial) -> None:
    scenario, classes = trial.scenario, len(trial.scenario.class_names)
    if scenario.is_prequential and isinstance(trial.trainer, Offline):
        raise InputError("This trainer learns only after the stream, so it cannot test first. Use trainer=replay.")
    if len(scenario.checkpoints) * len(scenario.class_of) * classes > MOST_COUNTS:
        raise InputError(
            f"{len(scenario.checkpoints):,} checkpoints are too many for {classes} classes. Raise evaluation.every."
        )
    if scenario.is_prequential:
        scenario.schedule(trial.trainer.batch_size)  # refuses a delay that cannot work
    if scenario.is_prequential and not scenario.keeps_order:
        log.warning("This stream does not keep the rows in time order. For that, use experiment=prequential.")
    for note in trial.notes:
        log.warning("%s", note)
