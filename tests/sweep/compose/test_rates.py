"""A rate never meets another optimizer than the one that it was written for."""

import itertools

import pytest
import yaml
from support import composer, configs, write

from bench.core.errors import InputError
from bench.core.spec import select
from bench.sweep.catalogue import CONF, options
from bench.sweep.compose import Composer


def pair(config, node="trainer"):
    return select(config, f"{node}.optimizer"), select(config, f"{node}.lr")


def written(name):
    content = yaml.safe_load((CONF / f"{name}.yaml").read_text())
    return pair({"trainer": content} if name.startswith("trainer/") else content)


def test_every_experiment_and_method_take_the_rate_and_the_optimizer_from_one_file():
    """Experiments with one trainer and one source of its rate count once, as do the methods that leave it alone."""
    choices, mixed = composer()._choices, []
    alone = {name: choices.load({"experiment": name}) for name in options("experiment", [CONF])}
    experiments = {repr([one.config["trainer"], one.rates]): name for name, one in alone.items()}.values()
    methods = [name for name in options("method", [CONF]) if "trainer" in (CONF / f"method/{name}.yaml").read_text()]
    for experiment, method in itertools.product(experiments, ["none", *methods]):
        loaded = choices.load({"experiment": experiment, "method": method})
        if pair(loaded.config) != written(loaded.rates["trainer"].file):
            mixed.append((experiment, method))
    assert mixed == []


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("experiment=split_mnist method=recommended", ("adam", 0.0004)),
        ("experiment=split_cifar10 method=joint", ("sgd", 0.1)),
        ("experiment=split_mnist trainer.optimizer=adam", ("adam", 0.001)),
        ("experiment=split_mnist trainer.optimizer={_target_:torch.optim.SGD}", ({"_target_": "torch.optim.SGD"}, 0.1)),
        ("experiment=split_mnist_table method=recommended", ("adam", 0.0004)),
        ("experiment=split_mnist_table trainer.optimizer=adam", ("adam", 0.001)),
        ("experiment=leaderboard_drift dataset=mnist method=er trainer.optimizer=adam", ("adam", 0.001)),
        ("experiment=leaderboard_drift method=er trainer=replay", ("adam", 0.001)),
        ("method=recommended trainer.optimizer=sgd", ("sgd", 0.05)),
        ("trainer.optimizer=sgd trainer.lr=0.001", ("sgd", 0.001)),
    ],
)
def test_a_rate_stays_with_its_optimizer(line, wanted):
    assert pair(configs(f"{line} seed=0")[0]) == wanted


def test_so_does_that_of_pre_training_and_a_note_says_so(caplog):
    assert pair(configs("trainer.pretrain.optimizer=adam")[0], "trainer.pretrain") == ("adam", 0.001)
    assert "adam gets its usual trainer.pretrain.lr=0.001" in caplog.text


@pytest.fixture
def own(tmp_path) -> Composer:
    files = {
        "experiment/rate.yaml": "defaults:\n  - override /trainer: incremental\ntrainer:\n  lr: 0.2",
        "experiment/optimizer.yaml": "defaults: [split_mnist, _self_]\ntrainer:\n  optimizer: adam",
        "method/slow.yaml": "trainer:\n  lr: 0.0002",
    }
    return composer(write(tmp_path, {name: f"# @package _global_\n{text}" for name, text in files.items()}))


def test_a_user_s_files_keep_their_rates_to_their_optimizers(own):
    lines = ["experiment=rate", "experiment=rate method=joint", "experiment=optimizer", "method=slow"]
    found = [pair(own.sweep(line.split()).runs[0].config) for line in lines]
    assert found == [("sgd", 0.2), ("adam", 0.001), ("adam", 0.001), ("adam", 0.0002)]


def test_a_method_s_rate_that_could_be_for_either_optimizer_is_refused(own):
    with pytest.raises(InputError, match=r"method/slow.yaml sets trainer.lr, which could be meant for adam or for sgd"):
        own.sweep(["experiment=split_mnist", "method=slow"])
