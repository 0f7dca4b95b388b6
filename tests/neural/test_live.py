import numpy as np
import pytest
import torch
from torch import nn

from bench.neural.flops import FlopMeter
from bench.neural.live import LiveModel, gradient_products, mlp_gradient_products
from bench.neural.models import MLP, reduced_resnet18
from bench.neural.samples import Resident, Samples


def live_model(model, rows, labels):
    samples = Samples(Resident(np.array(rows, np.float32), 1, torch.device("cpu")), np.array(labels))
    return LiveModel(lambda: model, samples, lr=1, meter=FlopMeter())


def test_the_shortcut_for_gradient_products_equals_autograd():
    torch.manual_seed(0)
    model, x, y = MLP((6,), 3, [8, 7]), torch.randn(5, 6), torch.randint(3, (5,))
    torch.testing.assert_close(mlp_gradient_products(model, x, y), gradient_products(model, x, y))


def test_a_step_harms_the_same_input_of_another_class_and_leaves_the_model_alone():
    model = nn.Linear(2, 2, bias=False)
    model.weight.data.zero_()
    live = live_model(model, [[1, 0], [1, 0], [0, 1], [1, 0]], [0, 1, 1, 0])
    rises = live.interference(np.array([0]), np.array([1, 2, 3]))
    assert rises == pytest.approx(np.log([(1 + np.e) / 2, 1, (1 + 1 / np.e) / 2]), abs=1e-6)
    assert live.gradient_cosines(np.arange(4)) == pytest.approx([-1, 0, 1])
    assert not model.weight.any()


@pytest.mark.parametrize("filters", [1, 3, 7, 15, 16])
def test_a_narrow_resnet_has_gradients(filters):
    """In the wrong memory layout, torch ends the process here on some CPUs."""
    model = reduced_resnet18((3, 8, 8), 2, filters, [0.0], [1.0])
    for _ in range(5):
        model(torch.rand(20, 3, 8, 8)).square().sum().backward()
    assert all(weights.grad.isfinite().all() for weights in model.parameters())


def test_latents_and_gradients_do_not_move_batch_norm():
    model = reduced_resnet18((1, 8, 8), 2, 2, [0.0], [1.0]).train()
    live = live_model(model, np.random.default_rng(0).random((4, 1, 8, 8)), [0, 1, 0, 1])
    assert live.latents(np.arange(3)).shape == (3, 16)
    live.gradient_cosines(np.arange(3))
    assert not model[2].running_mean.any()


def test_the_candidates_alone_move_batch_norm_as_in_mir_s_code():
    model, rows = nn.Sequential(nn.BatchNorm1d(2), nn.Linear(2, 2)), np.random.default_rng(0).random((6, 2))
    live_model(model, rows, [0, 1] * 3).interference(np.arange(3), np.arange(3, 6))
    assert model[0].running_mean.numpy() == pytest.approx(0.1 * rows[3:].mean(axis=0))


def test_interference_is_scored_with_the_batch_s_own_statistics_as_in_mir_s_code():
    model = nn.Sequential(nn.BatchNorm1d(2), nn.Linear(2, 2))
    live = live_model(model, np.random.default_rng(0).random((6, 2)), [0, 1] * 3)
    before = live.interference(np.arange(3), np.arange(3, 6))
    model[0].running_mean.fill_(50)
    assert live.interference(np.arange(3), np.arange(3, 6)) == pytest.approx(before)
