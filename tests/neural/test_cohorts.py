"""The plain learner is the reference: it matches torch.nn and torch.optim, and a stack matches it or declines."""

import functools

import numpy as np
import pytest
import torch
from support import SMALL, configs, records, spec, train, trial, weights
from torch import nn

from bench.core.placement import Widths
from bench.core.spec import NETWORK
from bench.data.delivery import PlainCohort
from bench.engine.trial import Trial, cohort_of
from bench.neural.samples import Resident
from bench.neural.stacks.cohorts import Stack, widths_for
from bench.neural.stacks.feed import Feed
from bench.neural.stacks.mlp import StackedMLP

TOLERANCE = 1e-4  # on every weight; docs/speed.md states it
BRIEF = f"{SMALL} memory=cbrs model.hidden=[30,20] imbalance.factors=[0.2]"


def plain_torch(line, make_optimizer):
    """The same steps with torch.nn and torch.optim alone."""
    started = trial(f"{line} learner._target_={NETWORK}")
    model = started.harness.learner.model
    optimizer = make_optimizer(model.parameters())
    drawn = Feed(started.harness.learner, started.schedule).draw(0, len(started.schedule))
    for ids, labels, part in zip(drawn.ids, drawn.labels, drawn.part, strict=True):
        optimizer.zero_grad()
        x, y = started.harness.samples.inputs(ids[part >= 0]), torch.tensor(labels[part >= 0])
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
    return nn.utils.parameters_to_vector(model.parameters()).detach().numpy()


@pytest.mark.parametrize("learner", ["loss=mean", "learner._target_=bench.GradientLearner"])
@pytest.mark.parametrize(
    ("keys", "make_optimizer"),
    [
        ("", lambda p: torch.optim.Adam(p)),
        ("trainer.optimizer=sgd trainer.lr=0.1", lambda p: torch.optim.SGD(p, 0.1)),
        ("trainer.optimizer=sgd trainer.lr=0.1 trainer.momentum=0.9", lambda p: torch.optim.SGD(p, 0.1, 0.9)),
        ("trainer.weight_decay=0.1", lambda p: torch.optim.Adam(p, weight_decay=0.1)),
        ("trainer.optimizer=adamw trainer.weight_decay=2.0", lambda p: torch.optim.AdamW(p, weight_decay=2.0)),
        ("trainer.optimizer=rmsprop", lambda p: torch.optim.RMSprop(p, 0.001)),
        ("+trainer.optimizer.betas=[0.5,0.9]", lambda p: torch.optim.Adam(p, betas=(0.5, 0.9))),
        (
            "trainer.optimizer={_target_:torch.optim.SGD,_partial_:true,lr:0.05,momentum:0.5,nesterov:true}",
            lambda p: torch.optim.SGD(p, 0.05, 0.5, nesterov=True),
        ),
    ],
)
def test_any_optimizer_trains_as_in_plain_torch(learner, keys, make_optimizer):
    line = f"{BRIEF} {learner} {keys}"
    (record,) = records(configs(line), ["model"])
    untrained = nn.utils.parameters_to_vector(trial(line).harness.learner.model.parameters()).detach().numpy()
    np.testing.assert_allclose(weights(record), plain_torch(line, make_optimizer), atol=TOLERANCE, rtol=0)
    assert abs(weights(record) - untrained).max() > 100 * TOLERANCE


@pytest.mark.parametrize(
    "keys",
    [
        "seed=0-1 imbalance.factors=[0.1],[0.25]",
        "seed=0-1 loss=derpp trainer.shift=1 trainer.average=5",
        "seed=0-1 loss=logit_adjusted loss.window=9 trainer.head=ncm trainer.steps_per_batch=2",
        "seed=0-1 loss=ace evaluation=prequential evaluation.delay=13",
        "seed=0-1 stream=drift stream.size=100 trainer.pretrain.epochs=1",
        "retrieval=mir",
    ],
)
def test_a_stack_agrees_with_the_plain_path(keys):
    stacked = records(configs(f"{BRIEF} {keys}"), ["model"])
    for together, config in zip(stacked, configs(f"{BRIEF} {keys} trainer.engine=autograd"), strict=True):
        (alone,) = records([config], ["model"])
        np.testing.assert_allclose(weights(together), weights(alone), atol=TOLERANCE, rtol=0)
        assert together.arrays["memory_ids"].tolist() == alone.arrays["memory_ids"].tolist()
        assert abs(together.arrays["confusion"] - alone.arrays["confusion"]).sum() <= 4


@pytest.mark.parametrize(
    "keys",
    [
        "trainer.engine=autograd",
        "trainer.optimizer=adamw",
        "trainer.optimizer=sgd trainer.momentum=0.5",
        "trainer.weight_decay=0.1",
        "+trainer.optimizer.eps=0.0",
        "augment=crop_flip",
        "learner=lwf",
        "model=convnet",
    ],
)
def test_a_stack_declines_what_it_cannot_run(keys):
    assert type(cohort_of([trial(SMALL)])) is Stack
    declined = trial(f"{SMALL} {keys}")
    assert type(cohort_of([declined])) is PlainCohort
    assert widths_for(declined.harness.learner) == Widths()


@pytest.mark.parametrize(
    "line",
    [
        "experiment=drift stream.size=3000 trainer.pretrain.epochs=1 stream.checkpoints=1",
        f"{SMALL} model.hidden=[21] trainer.shift=1 trainer.average=5 loss=logit_adjusted loss.window=9",
        f"{SMALL} model.hidden=[21] loss=derpp",
    ],
)
def test_a_run_does_not_depend_on_its_stack(line):
    stack = configs(f"{line} seed=0-2")
    for together, config in zip(train(stack), stack, strict=True):
        np.testing.assert_equal(together, train([config])[0])


@pytest.mark.parametrize("loss", ["class_weighted", "logit_adjusted", "ace", "derpp"])
@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_no_stacked_step_waits_for_the_device(loss, optimizer, monkeypatch):
    """Tensors on the meta device have no values, so reading one on the host would raise."""
    on_meta = functools.cache(lambda data, shape, device: Resident(data.inputs, 16, torch.device("meta")))
    monkeypatch.setattr("bench.neural.harness._resident", on_meta)
    keys = f"loss={loss} trainer.optimizer={optimizer} trainer.shift=1 trainer.average=3 imbalance.factors=[0.02]"
    trials = [Trial(spec(config)) for config in configs(f"{SMALL} seed=0-1 {keys}")]
    for one in trials:
        one.begin()
    Stack([one.harness.learner for one in trials], [one.schedule for one in trials]).advance(len(trials[0].schedule))
    assert len(trials[0].harness.memory) == 30 and trials[0].harness.learner.model[1].weight.is_meta


def test_stacks_are_bounded_by_memory():
    small, large = (
        widths_for(trial(f"dataset=digits model.hidden={hidden}").harness.learner) for hidden in ("[20]", "[500,500]")
    )
    assert large.cpu == 1 < small.cpu and 10 < large.gpu < 2**30 / (16 * 285_000) < small.gpu


@pytest.mark.parametrize("keys", ["loss=derpp trainer.average=4", "loss=logit_adjusted trainer.shift=1"])
def test_padding_a_stack_to_a_fixed_width_changes_no_run(keys, monkeypatch):
    stack, widths, forward = configs(f"{BRIEF} seed=0-1 {keys}"), set(), StackedMLP.forward
    expected = records(stack, ["model"])
    monkeypatch.setattr("bench.neural.stacks.cohorts.fixed_width", lambda network: 5)
    monkeypatch.setattr(StackedMLP, "forward", lambda self, x: widths.add(len(self.models)) or forward(self, x))
    for padded, record in zip(records(stack, ["model"]), expected, strict=True):
        np.testing.assert_equal((padded.arrays, weights(padded)), (record.arrays, weights(record)))
    assert widths == {5}
