"""Every option and key in conf/ is found here by itself. It must change the result, and leak no evaluation sample."""

import copy
import functools
import hashlib

import numpy as np
import pytest
import torch
from omegaconf import OmegaConf
from support import configs, records, spec

from bench.core.spec import select
from bench.data import delivery
from bench.data.dataset import Dataset
from bench.data.scenario import make_scenario
from bench.engine import loop
from bench.neural.harness import Harness
from bench.neural.samples import Resident, Samples
from bench.sweep.catalogue import CONF, PARTS, options
from bench.sweep.compose.values import assign

BASE = "dataset=digits memory=cbrs memory.size=12 protocol.mlp_hidden=[8] imbalance.factors=[0.04,0.12]"
DRIFT = "stream=drift stream.size=60 trainer.pretrain.epochs=1"
# What an option needs around it, or a key in order to matter.
AROUND = {
    "imbalance": "learner=slda",
    "imbalance=flip": "learner=slda stream=shuffled",
    "learner=refit": "learner.every=40 learner.window=60 imbalance.factors=[0.07] diversity.classes=2 stream=shuffled",
    "learner=nightly": "learner.trees=2 learner.growth=0.7 imbalance.factors=[1.0] diversity.classes=2 stream=shuffled",
    "learner=sklearn": "stream=shuffled",
    "decision": "learner=prototypes stream=shuffled diversity=none",
    "decision=cost": "learner=oob stream=shuffled diversity=none",
    "latent": f"{DRIFT} latent.steps=2",
    "latent=none": DRIFT,
    "trainer": "trainer.steps_per_batch=1",
    "trainer=gdumb": "trainer.epochs=2",
    "trainer=joint": "trainer.epochs=2 memory=none",
    "trainer=replay": "",
    "trainer.pretrain": DRIFT,
    "trainer.remember_pretraining": DRIFT,
    "trainer.replay_pass": "model=reduced_resnet18 model.filters=1 imbalance.factors=[0.01]",
    "trainer.momentum": "trainer.optimizer=sgd",
    "stream.cycles": "stream.schedule=recurring",
    "stream=drift": "trainer.pretrain.epochs=1 learner=slda",
    "memory.evict": "memory.size=25",
    "memory": "memory.size=40 imbalance.factors=[0.1,0.15] diversity.classes=3",
    "retrieval=mir": "memory.size=40 trainer.replay_size=3 retrieval.candidates=6",
    "learner=prototypes": "learner.per_class=2 learner.shrinkage=0.9",
    "learner=mosaic": "learner.filters=2",
    "learner=onpro": "learner.projection=4 learner.mixup=0.9 learner.feedback=0.8 trainer.batch_size=5",
    "imbalance.order": "stream=tasks",
    "stream=domains": "learner=slda",
    "learner=randumb": "learner.width=20",
    "learner=river": "+learner.estimator.n_models=2",
    "model=convnet": "model.channels=[2] model.hidden=[4]",
    "model=reduced_resnet18": "model.filters=1 imbalance.factors=[0.01]",
    "model=resnet18": "imbalance.factors=[0.01] diversity.classes=2",
    "augment=crop_flip": "augment.padding=1",
}
# Another value, for keys whose own gives no hint of one.
OTHER = {
    "order": "ascending", "within": "sequential", "schedule": "gradual", "level": "class", "init": "xavier",
    "optimizer": "rmsprop", "head": "ncm", "weight_decay": 0.5, "space": "latent", "counts": "arrivals",
    "evict": "any_full", "clustering": "kmeans", "every": 25, "size": 30, "minority": 3, "factors": [0.06],
    "latent": "features", "any_full": "largest", "kmeans": "spectral", "rho": 1.0, "samples": 2, "refit_every": 3,
    "rate": 1.0, "estimator": {"_target_": "sklearn.naive_bayes.GaussianNB"}, "strength": 1e4,
    "joined": "separate", "float32": "bfloat16", "paper": "augment", "nearest": "down", "permuted": "rotated",
    "positive": "3", "costs": {"3": {"0": 1e9}},
    "imbalance.order": "head_first",
    "_target_": None, "device": None, "engine": None,  # what runs and where; test_cohorts.py covers the engines
}  # fmt: skip
# The files of the other data sets and the hub's encoders are in tests/data.
OPTIONS = [
    (g, o)
    for g in PARTS
    for o in options(g, [CONF])
    if g != "dataset"
    and (g, o) not in [("learner", "logged"), ("encoder", "text"), ("encoder", "image"), ("model", "timm")]
]
CANNOT_MATTER = {
    ("memory", "none", "memory.size"),
    ("trainer", "joint", "trainer.head"),
    ("trainer", "joint", "trainer.remember_pretraining"),
}


def line_for(group, option, key=""):
    own = AROUND.get(f"{group}={option}", AROUND.get(group, ""))
    base = BASE if group != "imbalance" else BASE.rpartition(" ")[0]
    base = base.replace(" protocol.mlp_hidden=[8]", "") if group == "model" and option != "mlp" else base
    quick = "trainer.steps_per_batch=1" * (group != "trainer")
    return f"{base} {quick} {group}={option} {own} {AROUND.get('.'.join(key.split('.')[:2]), '')}"


def keys_of(group, option):
    """Those that the option's file sets; the trainers' common keys are taken with one of each kind."""
    own = OmegaConf.to_container(OmegaConf.load(CONF / group / f"{option}.yaml"))
    if group == "trainer" and option in ("replay", "joint"):
        own |= OmegaConf.to_container(OmegaConf.load(CONF / group / "_common.yaml"))
    flat = {f"{k}.{inner}" for k, v in own.items() if isinstance(v, dict) for inner in v}
    flat |= {k for k, v in own.items() if not isinstance(v, dict) and k != "defaults"}
    return sorted(f"{group}.{key}" for key in flat if OTHER.get(key.rpartition(".")[2], 1) is not None)


KEYS = [(g, o, key) for g, o in OPTIONS for key in keys_of(g, o) if (g, o, key) not in CANNOT_MATTER]


def another(name, value):
    if isinstance(value, str) and value in OTHER:
        return OTHER[value]
    if name in OTHER:
        return OTHER[name]
    if isinstance(value, list):
        return [another(name, item) for item in value]
    return not value if isinstance(value, bool) else value + 2 if isinstance(value, int) else value / 2 or 0.3


def outcome(config):
    """A hash of all that a run stores, and of the scores behind its last predictions."""
    (record,), content = records([config], ["predictions"]), hashlib.sha256()
    for array in [*record.arrays.values(), *record.saved["predictions"].values()]:
        content.update(array.tobytes())
    return content.hexdigest()


@functools.cache
def outcome_of(line):
    return outcome(configs(line)[0])


@pytest.mark.parametrize(("group", "option", "key"), KEYS)
def test_every_key_changes_the_result(group, option, key):
    changed = copy.deepcopy(configs(line := line_for(group, option, key))[0])
    assign(changed, key, OTHER.get(key) or another(key.rpartition(".")[2], select(changed, key)))
    assert outcome(changed) != outcome_of(line)


@pytest.mark.parametrize("group", sorted({group for group, _ in OPTIONS}))
def test_no_two_options_of_a_group_give_the_same_result(group):
    outcomes = [outcome_of(line_for(g, option)) for g, option in OPTIONS if g == group]
    assert len(set(outcomes)) == len(outcomes) > 1
    assert outcomes[0] == outcome(configs(line_for(*next(pair for pair in OPTIONS if pair[0] == group)))[0])


@pytest.mark.parametrize(
    "line",
    [
        *(line_for(*pair) for pair in OPTIONS if pair != ("evaluation", "prequential") and pair[1] != "resnet18"),
        *(f"{line_for('learner', name)} {DRIFT}" for name in ("network", "ewc", "slda")),
        f"{line_for('trainer', 'joint')} split=validation",
    ],
    ids=lambda line: "-".join(word for word in line.split() if "." not in word.partition("=")[0])[27:],
)
def test_no_learner_or_memory_is_shown_an_evaluation_sample(line, monkeypatch):
    (config,) = configs(line)
    scenario, shown, asking = make_scenario(spec(config).data, 0), set(), []

    def spy_on(owner, name):
        usual = getattr(owner, name)

        def spy(self, ids):
            shown.update([] if asking else torch.as_tensor(ids).flatten().tolist())
            return usual(self, ids)

        monkeypatch.setattr(owner, name, spy)

    def excuse(owner, name):
        usual = getattr(owner, name)

        def excused(*arguments, **keys):
            asking.append(1)
            try:
                return usual(*arguments, **keys)
            finally:
                asking.pop()

        monkeypatch.setattr(owner, name, excused)

    for owner, name in [(Resident, "__getitem__"), (Dataset, "take"), (Samples, "features"), (Samples, "labels")]:
        spy_on(owner, name)
    for owner, name in [(loop, "answers_of_all"), (delivery, "answers_of_all"), (Harness, "latent_means")]:
        excuse(owner, name)
    records([config])
    allowed = {*scenario.pretraining.tolist(), *scenario.stream.tolist()}
    assert shown and shown <= allowed and allowed.isdisjoint(scenario.held_out.tolist())
    assert config["split"] == "test" or np.max(list(shown)) < scenario.data.train_size
