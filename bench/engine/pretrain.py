from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from bench.core.options import Config
from bench.core.seeds import generator
from bench.engine.feed import Feed
from bench.engine.loop import train
from bench.engine.setup import Setup
from bench.engine.stacked import learner_for
from bench.learners.decoder import mirrored_widths
from bench.learners.evaluation import Diverged, class_means, confusion, outputs
from bench.learners.losses.base import CrossEntropy
from bench.learners.models import latents
from bench.learners.trainers import Phase


@dataclass(frozen=True)
class Pretrained:
    weights: dict[str, Tensor]
    confusion: np.ndarray
    latent_means: np.ndarray | None
    decode: Callable[[Tensor], Tensor] | None


def pretrain(configs: list[Config]) -> list[Pretrained | Diverged]:
    """Train a stack on D1, with plain cross-entropy and no memory, so that every method can start from it."""
    setups = [Setup(config) for config in configs]
    first, settings = setups[0], setups[0].pretraining
    models = [setup.new_model().to(first.inputs.device) for setup in setups]
    learner = learner_for(models[0], first.trainer.engine)(models, settings.optimizer, settings.lr)
    feeds = []
    for setup in setups:
        rng = generator(setup.seed, "pretraining")
        phase = Phase.epochs(setup.scenario.pretraining, settings.epochs, settings.batch_size, rng)
        feeds.append(Feed(phase, setup.scenario, setup.memory, draws=0, shift=0, rng=rng))
    torch.manual_seed(first.torch_seed("pretraining noise"))
    checkpoints = train(learner, CrossEntropy(), feeds, first.inputs)
    results = {run: _snapshot(setups[run], models[run]) for runs in checkpoints for run in runs}
    return [results[run] for run in range(len(setups))]


def _snapshot(setup: Setup, model: nn.Module) -> Pretrained | Diverged:
    scenario, inputs = setup.scenario, setup.inputs
    try:
        counts = confusion_of(setup, outputs([model], inputs, scenario.evaluation)[0])
    except Diverged as diverged:
        return diverged
    decode = None
    if setup.decoder and scenario.data.has_images:
        encoded, ids = outputs([model], inputs, scenario.pretraining, latents)[0], torch.tensor(scenario.pretraining)
        widths, seed = mirrored_widths(model), setup.torch_seed("decoder")
        decode = setup.decoder.fit(encoded, lambda rows: inputs[ids[rows]], widths, seed)
    weights = {name: tensor.cpu().clone() for name, tensor in model.state_dict().items()}
    return Pretrained(weights, counts, latent_means(setup, model) if setup.decoder else None, decode)


def confusion_of(setup: Setup, scores: Tensor) -> np.ndarray:
    data = setup.scenario.data
    return confusion(scores, data.subclasses[setup.scenario.evaluation], len(data.subclass_names))


def latent_means(setup: Setup, model: nn.Module) -> np.ndarray:
    ids = setup.scenario.evaluation
    encoded = outputs([model], setup.inputs, ids, latents)[0]
    return class_means(encoded, setup.scenario.labels(ids), setup.classes).cpu().numpy()
