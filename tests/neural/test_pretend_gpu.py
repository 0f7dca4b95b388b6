"""Every method that uses torch keeps CUDA's rules about devices."""

import pytest
import torch
from pretend_gpu import pretend_gpu
from support import configs, spec

import bench
from bench.core.placement import placed
from bench.engine.train import train
from bench.engine.trial import harness_for
from bench.sweep.catalogue import CONF, options

TINY = (
    "dataset=digits diversity.classes=2 imbalance.factors=[0.015] stream=tasks stream.classes_per_task=1 memory.size=6"
)
TINY += " protocol.mlp_hidden=[6]"
LIGHT = {"randumb": "learner.width=10", "mosaic": "learner.filters=1", "mosaic_small": "learner.filters=1"}
LIGHT |= dict.fromkeys(["gdumb", "joint", "joint_balanced"], "trainer.epochs=1")
METHODS = options("method", [CONF])
OTHERS = ["model=convnet augment=crop_flip", "model=reduced_resnet18 model.filters=1 trainer.replay_pass=separate"]


def trained(config):
    (record,) = train([placed(spec(config), "cuda:0")], [None])
    return record


@pytest.mark.parametrize("keys", [*(f"method={name} {LIGHT.get(name, '')}" for name in METHODS), *OTHERS])
def test_a_method_trains_and_answers_on_a_pretended_gpu(keys):
    (config,) = configs(f"{TINY} {keys}")
    if not harness_for(config["learner"]):
        pytest.skip("it stays on the CPU")
    if "steps_per_batch" in config["trainer"]:
        config["trainer"]["steps_per_batch"] = 1
    with pretend_gpu():
        assert trained(config).facts["gpu"] == "pretended"


class ForgetsTheDevice(bench.StreamingLDA):
    def learn(self, x, y):
        super().learn(x + torch.ones(8), y)


class ReadsItOnTheHost(bench.StreamingLDA):
    def learn(self, x, y):
        y.numpy()


@pytest.mark.parametrize(("name", "message"), [("ForgetsTheDevice", "two devices"), ("ReadsItOnTheHost", "numpy")])
def test_a_planted_fault_is_caught(name, message):
    with pretend_gpu(), pytest.raises((RuntimeError, TypeError), match=message):
        trained(configs(f"{TINY} learner=slda learner._target_={__name__}.{name}")[0])
