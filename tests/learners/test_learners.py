import numpy as np
import pytest
import torch
from bench.engine.setup import Setup
from bench.engine.stacked import Autograd, StackedMLP, stack_width
from support import SMALL, configs, train
from torch import nn

from bench.core.seeds import generator
from bench.engine.feed import Feed
from bench.engine.loop import train as loop
from bench.learners.averaging import AveragedWeights
from bench.learners.inputs import Inputs
from bench.learners.models import MLP

TOLERANCE = 1e-4  # on every weight; docs/speed.md states it


def feed(setup, draws=1):
    phase = setup.trainer.phase(setup.scenario, setup.memory, generator(setup.seed, "epochs"))
    return Feed(phase, setup.scenario, setup.memory, draws, setup.trainer.shift, generator(setup.seed, "shift"))


def weights(model):
    return nn.utils.parameters_to_vector(model.parameters()).detach().clone()


def plain_torch(setup):
    """The same steps with torch.nn and torch.optim alone."""
    model, steps = setup.new_model(), feed(setup)
    optimizer = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam}[setup.trainer.optimizer]
    optimizer = optimizer(model.parameters(), lr=setup.trainer.lr)
    drawn = steps.draw(0, steps.checkpoints[-1])
    for ids, labels, part in zip(drawn.ids, drawn.labels, drawn.part, strict=True):
        optimizer.zero_grad()
        x, y = torch.tensor(setup.scenario.data.features(ids[part >= 0])), torch.tensor(labels[part >= 0])
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
    return weights(model)


@pytest.mark.parametrize("learner", [StackedMLP, Autograd])
@pytest.mark.parametrize("optimizer", ["trainer.optimizer=adam", "trainer.optimizer=sgd trainer.lr=0.1"])
def test_a_stack_of_unequal_streams_agrees_with_plain_torch(learner, optimizer):
    stack = configs(
        f"{SMALL} memory=cbrs loss=mean model.hidden=[30,20] seed=0-1 imbalance.factors=[0.2],[0.5] {optimizer}"
    )
    setups = [Setup(config) for config in stack]
    models, feeds, ends = [setup.new_model() for setup in setups], [feed(setup) for setup in setups], {}
    assert len({one.checkpoints[-1] for one in feeds}) > 1
    trainer = setups[0].trainer
    for due in loop(learner(models, trainer.optimizer, trainer.lr), setups[0].new_loss(), feeds, setups[0].inputs):
        ends |= {run: weights(models[run]) for run in due}
    for run, config in enumerate(stack):
        assert (ends[run] - weights(Setup(config).new_model())).abs().max() > 100 * TOLERANCE
        torch.testing.assert_close(ends[run], plain_torch(Setup(config)), atol=TOLERANCE, rtol=0)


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
def test_no_step_waits_for_the_device(loss, optimizer):
    """Tensors on the meta device have no values, so reading one on the host would raise."""
    setups = [Setup(c) for c in configs(f"{SMALL} seed=0-1 loss={loss} trainer.shift=1 imbalance.factors=[0.02]")]
    data, criterion = setups[0].scenario.data, setups[0].new_loss()
    models = [setup.new_model().to("meta") for setup in setups]
    criterion.stored_logits = torch.zeros(2, len(data.inputs), 5, device="meta")
    feeds, inputs = [feed(s, criterion.replay_draws) for s in setups], Inputs(data.inputs, 16, torch.device("meta"))
    reached = list(loop(StackedMLP(models, optimizer, 0.1), criterion, feeds, inputs, AveragedWeights(models, 3)))
    assert sum(map(len, reached)) == 10


def test_stacks_are_bounded_by_memory(monkeypatch):
    def width(hidden, device):
        return stack_width(MLP((784,), 10, hidden), "auto", "adam", 20, torch.device(device))

    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (2**30, 2**31))
    assert width([250, 250], "cpu") == 1 < width([20], "cpu")
    assert 10 < width([250, 250], "cuda") < 2**30 / (16 * 262_000)


def test_the_averaging_horizon_grows_to_its_limit_and_starts_again_at_a_new_class():
    model = nn.Linear(1, 1, bias=False)
    average, history = AveragedWeights([model], horizon=2), []
    for value, classes in [(5, 1), *[(0, 1)] * 5, (7, 2)]:
        model.weight.data.fill_(value)
        average.update([classes])
        history.append(average.models[0].weight.item())
    assert history == pytest.approx([5, 1, 1 / 3, 1 / 7, 1 / 14, 1 / 28, 7])


def test_a_shift_moves_an_image_and_fills_in_zeros():
    inputs = Inputs(np.arange(1, 5, dtype=np.uint8).reshape(1, 1, 2, 2), 1, torch.device("cpu"))
    moved = inputs.shifted(torch.tensor([0, 0, 0]), 1, torch.tensor([[1, 1], [0, 1], [1, 2]]))
    assert moved[:, 0].tolist() == [[[1, 2], [3, 4]], [[0, 0], [1, 2]], [[2, 0], [4, 0]]]
