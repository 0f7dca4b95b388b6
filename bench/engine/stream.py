"""Take a stack of runs through their streams."""

import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bench.core.options import Config
from bench.core.seeds import generator
from bench.engine.feed import Feed
from bench.engine.loop import train
from bench.engine.pretrain import Pretrained, confusion_of, latent_means
from bench.engine.setup import Setup
from bench.engine.stacked import learner_for
from bench.learners.averaging import AveragedWeights
from bench.learners.evaluation import Diverged, nearest_mean_scores, outputs
from bench.learners.live import LiveModel

Outcome = tuple[dict[str, Any], dict[str, np.ndarray]]  # facts and arrays, as docs/results.md lists them


@dataclass
class Progress:
    setup: Setup
    start: Pretrained | None
    feed: Feed
    confusions: list[np.ndarray] = field(default_factory=list)
    latent_means: list[np.ndarray] = field(default_factory=list)
    failure: Diverged | None = None


def run_stack(configs: list[Config], starts: list[Pretrained | None]) -> list[Outcome | Diverged]:
    """The runs must agree in data, model, loss and trainer."""
    began = time.perf_counter()
    setups = [Setup(config) for config in configs]
    trainer, inputs, loss = setups[0].trainer, setups[0].inputs, setups[0].new_loss()
    models = [_starting_model(setup, start) for setup, start in zip(setups, starts, strict=True)]
    learner = learner_for(models[0], trainer.engine)(models, trainer.optimizer, trainer.lr)
    average = AveragedWeights(models, trainer.average) if trainer.average else None
    evaluated = average.models if average else models
    if loss.stores_logits:
        loss.stored_logits = torch.stack([_known_logits(*pair) for pair in zip(setups, models, strict=True)])
    runs = []
    for setup, start, model in zip(setups, starts, models, strict=True):
        setup.memory.model = LiveModel(model, inputs, setup.scenario.labels, trainer.lr)
        phase = trainer.phase(setup.scenario, setup.memory, generator(setup.seed, "epochs"))
        feed = Feed(
            phase, setup.scenario, setup.memory, loss.replay_draws, trainer.shift, generator(setup.seed, "shift")
        )
        runs.append(Progress(setup, start, feed))

    torch.manual_seed(setups[0].torch_seed("noise"))  # for dropout; models that have it are never stacked
    for due in train(learner, loss, [run.feed for run in runs], inputs, average):
        logits = outputs([evaluated[index] for index in due], inputs, setups[0].scenario.evaluation)
        for index, scores in zip(due, logits, strict=True):
            _checkpoint(runs[index], evaluated[index], scores)

    seconds = (time.perf_counter() - began) / len(runs)
    model_bytes = sum(tensor.nbytes for tensor in models[0].state_dict().values()) if average else 0
    slot_bytes = 4 * setups[0].classes if loss.stores_logits else 0
    return [run.failure or _outcome(run, seconds, model_bytes, slot_bytes) for run in runs]


def _starting_model(setup: Setup, start: Pretrained | None) -> nn.Module:
    model = setup.new_model()
    if start and setup.trainer.keeps_pretrained_weights:
        model.load_state_dict(start.weights)
    return model.to(setup.inputs.device)


def _known_logits(setup: Setup, model: nn.Module) -> Tensor:
    """Samples that enter the memory from D1 bring the pre-trained model's logits."""
    logits = torch.zeros(len(setup.inputs), setup.classes, device=setup.inputs.device)
    if len(ids := setup.scenario.pretraining):
        logits[torch.from_numpy(ids)] = outputs([model], setup.inputs, ids)[0]
    return logits


def _checkpoint(run: Progress, model: nn.Module, scores: Tensor) -> None:
    if run.failure:
        return
    setup, scenario = run.setup, run.setup.scenario
    try:
        run.feed.offer_until(run.feed.checkpoints[len(run.confusions)])
        if setup.trainer.head == "ncm":
            stored = setup.memory.stored_ids()
            labels = scenario.labels(stored)
            scores = nearest_mean_scores(model, setup.inputs, scenario.evaluation, stored, labels, setup.classes)
        run.confusions.append(confusion_of(setup, scores))
    except Diverged as diverged:
        run.failure = diverged
    if setup.decoder:
        run.latent_means.append(latent_means(setup, model))


def _outcome(run: Progress, seconds: float, extra_bytes: int, slot_bytes: int) -> Outcome:
    scenario, data, stored = run.setup.scenario, run.setup.scenario.data, run.setup.memory.stored_ids()

    def counts(ids: np.ndarray) -> np.ndarray:
        return np.bincount(data.subclasses[ids], minlength=len(data.subclass_names))

    positions = scenario.checkpoints[-len(run.confusions) :]  # offline trainers are evaluated at the end only
    arrays = {
        "confusion": np.stack(run.confusions),
        "arrived": np.cumsum([counts(ids) for ids in np.split(scenario.stream, positions[:-1])], axis=0),
        "class_of": scenario.class_of,
        "shares": scenario.shares,
        "memory_ids": stored,
        "memory_counts": counts(stored),
    }
    if run.start:
        arrays["confusion_before"] = run.start.confusion
        if run.start.latent_means is not None:
            arrays["latent_means"] = np.stack([run.start.latent_means, *run.latent_means])
        if run.start.decode:
            decode = run.start.decode
            arrays["reconstructions"] = np.stack([decode(torch.from_numpy(z)).numpy() for z in arrays["latent_means"]])
    if run.setup.trainer.keeps_every_sample:
        extra_bytes += (len(scenario.pretraining) + len(scenario.stream)) * run.setup.memory.sample_bytes
    facts = {
        "class_names": scenario.class_names,
        "subclass_names": data.subclass_names,
        "seconds": seconds,
        "bytes": run.setup.memory.nbytes() + extra_bytes + slot_bytes * len(stored),
        "device": str(run.setup.inputs.device),
    }
    return facts, arrays
