"""FLOPs, fractional steps, and padding."""

import numpy as np
import pytest
import torch
from support import configs, records, weights
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

import bench
from bench.neural.flops import FlopMeter

BRIEF = "dataset=digits memory=cbrs memory.size=30 imbalance.factors=[0.1] model.hidden=[12] trainer.steps_per_batch=1"
ROW = 4 * 64 * 12 + 6 * 12 * 5


def facts(keys):
    return records(configs(f"{BRIEF} {keys}"))[0].facts


def counted(work):
    meter = FlopMeter()
    meter.is_on = True
    with meter.counting():
        work()
    return meter.total


@pytest.mark.parametrize(
    "keys", ["", "trainer.engine=autograd", "trainer.engine=graph", "learner._target_=bench.GradientLearner"]
)
def test_a_step_costs_its_real_rows_in_every_engine(keys):
    found = facts(f"memory=none trainer.steps_per_batch=3 {keys}")
    assert found["flops"] == 3 * found["rows"]["trained"] * ROW


@pytest.mark.parametrize("keys", ["model.hidden=[300,200] imbalance.factors=[0.03]", "retrieval=mir", "loss=derpp"])
def test_a_compiled_or_stacked_step_costs_what_autograd_s_does(keys):
    assert facts(keys)["flops"] == facts(f"{keys} trainer.engine=autograd")["flops"]


class Irregular(bench.Learner):
    batches = 0

    def learn(self, x, y):
        self.batches += 1
        if self.batches == 7:
            torch.ones(3, 4) @ torch.ones(4, 5)

    def predict(self, x):
        return x.flatten(1) @ torch.ones(64, self.task.classes)


def test_a_user_s_learner_is_counted_in_every_batch_and_not_while_it_predicts():
    assert facts(f"learner._target_={__name__}.Irregular")["flops"] == 2 * 3 * 4 * 5


def test_a_solve_that_is_put_off_counts_once_however_often_the_run_is_scored():
    for every in (20, 1000):
        found = facts(f"learner=slda evaluation.every={every}")
        assert found["flops"] == 2 * 64 * 64 * found["rows"]["trained"] + round(2 / 3 * 64**3 + 2 * 64 * 64 * 5)


@pytest.mark.parametrize("name", ["lwf", "ewc", "agem", "scr", "delta"])
def test_counting_each_shape_once_gives_the_count_of_all_steps(name, monkeypatch):
    once = facts(f"learner={name}")["flops"]
    monkeypatch.setattr("bench.neural.gradient.is_built_in", lambda groups: False)
    monkeypatch.setattr("bench.neural.base.is_built_in", lambda groups: False)
    assert facts(f"learner={name}")["flops"] == once > 0


def test_a_convolutional_network_costs_what_torch_counts():
    model = bench.reduced_resnet18((3, 8, 8), 5, 2, [0], [1])
    with FlopCounterMode(display=False) as theirs:
        model(torch.rand(3, 3, 8, 8)).sum().backward()
    assert counted(lambda: model(torch.rand(3, 3, 8, 8)).sum().backward()) == theirs.get_total_flops()


A, B = torch.eye(6), torch.ones(6, 2)


@pytest.mark.parametrize(
    ("work", "flops"),
    [
        (lambda: torch.linalg.cholesky(A), 72),
        (lambda: torch.cholesky_solve(B, A), 144),
        (lambda: torch.linalg.solve_triangular(A, B, upper=True), 72),
        (lambda: torch.linalg.inv(A), 432),
        (lambda: torch.linalg.eigh(A), 1944),
        (lambda: A.clone().addmm_(B, B.T), 144),
        (lambda: A @ B[:, 0], 72),
        (lambda: torch.cdist(A, B.T), 144),
    ],
)
def test_what_torch_does_not_count(work, flops):
    assert counted(work) == flops


@pytest.mark.parametrize("rate", [0.3, 0.5, 1.5])
def test_fractional_steps_are_spread_evenly_and_alike_in_every_engine(rate):
    keys = f"{BRIEF} stream=shuffled trainer.steps_per_batch={rate} trainer.optimizer=sgd"
    stacked, plain = (records(configs(f"{keys} trainer.engine={one}"), ["model"])[0] for one in ("auto", "autograd"))
    np.testing.assert_allclose(weights(stacked), weights(plain), atol=1e-5)
    assert stacked.arrays["memory_ids"].tolist() == plain.arrays["memory_ids"].tolist()
    assert plain.facts["flops"] == pytest.approx(rate * facts("stream=shuffled")["flops"], abs=20 * ROW)


PASSES = []


class Watched(nn.Sequential):
    capturable = True

    def __init__(self, shape, classes):
        super().__init__(nn.Flatten(), nn.BatchNorm1d(64), nn.Linear(64, classes))

    def forward(self, x):
        PASSES.extend([len(x)] * bool(self.training and x.any()))
        return super().forward(x)


@pytest.mark.parametrize("keys", ["", "trainer.replay_pass=separate", "trainer.engine=graph"])
def test_no_padding_row_reaches_the_model(keys):
    (config,) = configs(f"{BRIEF} memory.size=4 {keys}")
    PASSES.clear()
    (record,) = records([config | {"model": {"_target_": f"{__name__}.Watched"}}])
    batches = np.ceil(np.diff(record.arrays["arrived"].sum(axis=1), prepend=0) / 10).sum()
    assert sum(PASSES) == record.facts["rows"]["trained"] + 4 * (batches - 1)
