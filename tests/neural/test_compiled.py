"""The compiled step is torch's Adam, and its bits depend on nothing but the run."""

import copy

import numpy as np
import pytest
import torch
from support import SMALL, configs, predictor_of, records, trial, weights
from torch import nn

from bench.neural.devices import repeatable
from bench.neural.models import MLP
from bench.neural.stacks.compiled_mlp import CompiledMLP
from bench.online.predictor import Predictor

WIDE = f"{SMALL} imbalance.factors=[0.1]"


@pytest.fixture(autouse=True)
def seeded():
    with repeatable():
        torch.manual_seed(0)
        yield


def flat(model):
    return nn.utils.parameters_to_vector(model.parameters()).detach()


def step(stack, x, y):
    """On the mean cross-entropy. Every run gets the same batch."""
    logits = stack.forward(x.repeat(len(stack.models), 1))
    errors = [(own.softmax(dim=-1) - torch.eye(logits.shape[-1])[y]) / len(y) for own in logits]
    stack.update(torch.stack(errors))


def torch_step(model, optimizer, x, y):
    optimizer.zero_grad()
    nn.functional.cross_entropy(model(x), y).backward()
    optimizer.step()


@pytest.mark.parametrize("rows", [1, 20, 24, 25, 50])
@pytest.mark.parametrize(("inputs", "hidden"), [(1, []), (23, [24]), (48, [25, 7]), (57, [3, 49, 9])])
def test_it_is_adam_at_any_size(rows, inputs, hidden):
    model = MLP((inputs,), 3, hidden)
    reference = copy.deepcopy(model)
    stack, optimizer = CompiledMLP([model], 0.001), torch.optim.Adam(reference.parameters())
    for _ in range(5):
        x, y = torch.randn(rows, inputs) * (torch.rand(inputs) < 0.7), torch.randint(3, (rows,))
        step(stack, x, y)
        torch_step(reference, optimizer, x, y)
    torch.testing.assert_close(flat(model), flat(reference), rtol=0, atol=1e-5)


def test_the_moments_of_inputs_that_fall_silent_go_on_decaying_and_moving_their_weights():
    model = MLP((60,), 3, [])
    reference = copy.deepcopy(model)
    stack, optimizer = CompiledMLP([model], 0.001), torch.optim.Adam(reference.parameters())
    for number in range(900):
        x, y = torch.rand(4, 60), torch.randint(3, (4,))
        if number >= 3:
            x[:, 10:] = 0
        step(stack, x, y)
        torch_step(reference, optimizer, x, y)
    (_, means, squares), state = stack.moments(0), optimizer.state[reference[1].weight]
    torch.testing.assert_close(squares[0], state["exp_avg_sq"], rtol=1e-3, atol=0)
    torch.testing.assert_close(flat(model), flat(reference), rtol=0, atol=1e-5)
    assert not (means[0][:, 10:].numpy().view(np.uint32) << 1).any()  # by its bits, since a denormal compares as zero


def test_the_bits_depend_neither_on_the_stack_nor_on_a_pause():
    models = [MLP((37,), 3, [29, 11]) for _ in range(3)]
    alone, batches = copy.deepcopy(models[1]), [(torch.randn(7, 37), torch.randint(3, (7,))) for _ in range(6)]
    together, stack = CompiledMLP(models, 0.01), CompiledMLP([alone], 0.01)
    for batch in batches:
        step(together, *batch)
        step(stack, *batch)
        moments, alone = stack.moments(0), copy.deepcopy(alone)
        stack = CompiledMLP([alone], 0.01)
        stack.load_moments(moments)
    assert torch.equal(flat(alone), flat(models[1]))


def test_a_deployed_predictor_goes_on_exactly_after_a_save(tmp_path):
    (record,) = records(configs(f"{WIDE} memory=cbrs"), ["model"])
    steady, rows = predictor_of(record), np.random.default_rng(0).random((40, 1, 8, 8), np.float32)
    labels = np.resize(steady.predict_proba(rows).columns, 40)
    steady.learn(rows[:20], labels[:20])
    steady.save(tmp_path / "paused.skew")
    paused = Predictor.load(tmp_path / "paused.skew")
    for predictor in steady, paused:
        predictor.learn(rows[20:], labels[20:])
    assert isinstance(paused.estimator.learner._stack, CompiledMLP)
    assert torch.equal(flat(paused.estimator.learner.model), flat(steady.estimator.learner.model))


def test_a_nan_reaches_the_weights_so_that_the_run_is_known_to_diverge():
    model, x = MLP((5,), 2, [4]), torch.ones(2, 5)
    x[0, 0] = torch.nan
    step(CompiledMLP([model], 0.001), x, torch.tensor([0, 1]))
    assert model(torch.ones(1, 5)).isnan().all()


@pytest.mark.parametrize("keys", ["memory=cbrs trainer.average=5", "method=mir", "memory=gss loss=ace"])
def test_a_run_agrees_with_the_plain_learner(keys):
    line = f"{WIDE} {keys}"
    assert trial(line).harness.learner.has_compiled_step
    (compiled,), (plain,) = (
        records(configs(f"{line} trainer.engine={name}"), ["model"]) for name in ("auto", "autograd")
    )
    # Among 500 units, one may be within rounding of zero, and be on in one engine only. Its weights then part.
    assert np.quantile(abs(weights(compiled) - weights(plain)), 0.99) < 1e-5
    assert compiled.arrays["memory_ids"].tolist() == plain.arrays["memory_ids"].tolist()


@pytest.mark.parametrize("keys", ["trainer.optimizer=sgd", "model.hidden=[20]", "trainer.batch_size=64"])
def test_torch_keeps_the_steps_at_which_it_is_no_slower(keys):
    assert not trial(f"{WIDE} {keys}").harness.learner.has_compiled_step
