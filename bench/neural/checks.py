"""Try a torch learner's parts before any training, and find out which runs it can train beside."""

import hashlib
import logging
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from bench.core.errors import InputError
from bench.core.options import target_of
from bench.core.placement import Needs, Widths
from bench.core.spec import NETWORK_GROUPS, Option, digest
from bench.neural.base import Learner
from bench.neural.gradient import GradientLearner
from bench.neural.harness import Harness
from bench.neural.network import Network
from bench.neural.stacks.capturable import obstacle
from bench.neural.stacks.cohorts import widths_for
from bench.neural.trainers import Offline

log = logging.getLogger(__name__)


def groups_used(learner: Option) -> tuple[str, ...]:
    kind = target_of("learner", learner)
    if isinstance(kind.uses, str) or not set(kind.uses) <= set(NETWORK_GROUPS):
        raise InputError(f"{kind.__name__}.uses is {kind.uses!r}. Give a tuple out of: {', '.join(NETWORK_GROUPS)}.")
    if issubclass(kind, GradientLearner) != ("model" in kind.uses):
        raise InputError(f"{kind.__name__}.uses: a bench.GradientLearner, and no other, uses the model. Correct it.")
    if kind.learn is Learner.learn or kind.predict is Learner.predict:
        raise InputError(f"{kind.__name__} lacks learn(x, y) or predict(x). Define both.")
    if kind.end_task is not Learner.end_task and not kind.needs_task_ends:
        raise InputError(f"{kind.__name__}.end_task would never be called. Set needs_task_ends = True in the class.")
    return tuple(kind.uses)


def check(harness: Harness, pretraining: Harness | None, numbers: Callable[[np.ndarray], np.ndarray]) -> Needs:
    """Try the learner's parts, and return what its runs need. `numbers` gives samples as the learner gets them."""
    _check_scenario(harness)
    _check_learner(harness, numbers)
    if harness.trainer.engine == "graph" and (reason := obstacle(harness.learner)):
        log.warning("trainer.engine=graph: some runs train eagerly, because %s.", reason)
    scenario, spec = harness.scenario, harness.spec
    # Such a table's encoding depends on its stream, so no two runs can be sure to share their samples.
    is_alone = scenario.data.origin.schema is not None and (scenario.is_prequential or scenario.keeps_order)
    needs = Needs(Widths() if is_alone else widths_for(harness.learner), can_use_gpu=True)
    if pretraining is None:
        return needs
    _check_optimizer(pretraining)
    content = hashlib.sha256(scenario.data.fingerprint.encode())
    for array in (scenario.pretraining, scenario.labels[scenario.pretraining], scenario.held_out):
        content.update(array.tobytes())
    samples = [content.hexdigest(), spec.data.diversity, vars(spec.data) if is_alone else None]
    key = digest([samples, pretraining.spec.learner_groups, spec.latent])
    widths = Widths() if is_alone else widths_for(pretraining.learner)
    return replace(needs, pretraining=key, pretraining_widths=widths)


def _check_scenario(harness: Harness) -> None:
    scenario, trainer, name = harness.scenario, harness.trainer, type(harness.learner).__name__
    trainer.check(harness.memory, harness.samples.shape)
    if harness.decoder and not trainer.keeps_pretrained_weights:
        raise InputError(
            "This trainer starts a new model, whose latent space is unrelated to the old. Use latent=none."
        )
    if harness.decoder and (scenario.is_prequential or not len(scenario.pretraining)):
        raise InputError("latent=decoder needs pre-training and held-out data. Use stream=drift, evaluation=holdout.")
    if len(scenario.pretraining) and not (harness.shares_pretraining or trainer.keeps_pretrained_weights):
        raise InputError("This trainer starts a new model, but the learner pre-trains its own. Use another trainer.")
    if harness.learner.needs_task_ends and isinstance(trainer, Offline):
        raise InputError(f"{name} acts at task ends, so it needs an online trainer.")
    if harness.learner.needs_task_ends and not len(scenario.task_ends) + len(scenario.pretraining):
        log.warning("%s acts at the ends of tasks, and this stream has none.", name)


def _check_learner(harness: Harness, numbers: Callable[[np.ndarray], np.ndarray]) -> None:
    learner, stream = harness.learner, harness.scenario.stream
    first = np.resize(stream[harness.scenario.labels[stream] >= 0], 2)
    x, y = harness.tensors(numbers(first), first)
    ids = harness.samples.identify(x, y)
    if harness.decoder or "latent" in harness.memory.signals or getattr(learner, "nearest_mean", None) is True:
        with learner._evaluating():
            learner.features(x.clone())
    if not isinstance(learner, GradientLearner):
        if harness.memory.reads_model:
            raise InputError(
                f"This memory or retrieval asks a model, which {type(learner).__name__} lacks. Choose another."
            )
        return
    harness.parts.new_pretrainer()
    _check_optimizer(harness)
    if getattr(augmented := learner.augment(x.clone()), "shape", None) != x.shape:
        found = tuple(augmented.shape) if isinstance(augmented, Tensor) else type(augmented).__name__
        raise InputError(f"The augmentation maps a batch of shape {tuple(x.shape)} to {found}. It must keep the shape.")
    if "interference" in harness.memory.signals and isinstance(learner.model, torch.jit.ScriptModule | nn.DataParallel):
        raise InputError("retrieval=mir cannot look ahead in a scripted or wrapped model. Return the plain module.")
    if isinstance(learner, Network):
        _check_loss(learner, ids)


def _check_optimizer(harness: Harness) -> None:
    if isinstance(harness.learner, GradientLearner) and not getattr(harness.learner, "is_stackable", False):
        harness.learner.optimizer  # noqa: B018  # building it checks its keys


def _check_loss(network: Network, ids: np.ndarray) -> None:
    loss = network.criterion
    held = loss.parameters() if isinstance(loss, nn.Module) else vars(loss).values()
    parts = (part for value in held for part in (value.parameters() if isinstance(value, nn.Module) else [value]))
    if any(isinstance(part, Tensor) and part.requires_grad for part in parts):
        raise InputError(
            f"{type(loss).__name__} has a parameter, which a Loss cannot train. "
            "Write it as the `loss` of a bench.GradientLearner."
        )
    network._seen[:] = True
    rows, _, block = network._padded(ids[:1], [ids[: min(network._replay_size, 1)]] * loss.replay_draws)
    logits = torch.zeros(1, len(rows), network.task.classes, device=network.task.device)
    loss.make_room(int(rows.max()) + 1, logits[0, 0])
    try:
        loss.gradients(block)(0, logits)
    except InputError:
        raise
    except Exception:  # a fault in the loss itself fails its runs, with a traceback, and no other runs
        return
