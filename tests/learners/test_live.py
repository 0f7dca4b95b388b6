import numpy as np
import pytest
import torch
from torch import nn

from bench.learners.evaluation import nearest_mean_scores
from bench.learners.inputs import Inputs
from bench.learners.live import LiveModel, gradient_products, mlp_gradient_products
from bench.learners.models import MLP, resnet18


def inputs(rows):
    return Inputs(np.array(rows, dtype=np.float32), 1, torch.device("cpu"))


def test_the_shortcut_for_gradient_products_equals_autograd():
    torch.manual_seed(0)
    model, x, y = MLP((6,), 3, [8, 7]), torch.randn(5, 6), torch.randint(3, (5,))
    torch.testing.assert_close(mlp_gradient_products(model, x, y), gradient_products(model, x, y))


def test_a_step_harms_the_same_input_of_another_class_and_leaves_the_model_alone():
    model = nn.Linear(2, 2, bias=False)
    model.weight.data.zero_()
    live = LiveModel(model, inputs([[1, 0], [1, 0], [0, 1], [1, 0]]), np.array([0, 1, 1, 0]).__getitem__, lr=1)
    rises = live.interference(np.array([0]), np.array([1, 2, 3]))
    assert rises == pytest.approx(np.log([(1 + np.e) / 2, 1, (1 + 1 / np.e) / 2]), abs=1e-6)
    assert live.gradient_cosines(np.arange(4)) == pytest.approx([-1, 0, 1])
    assert not model.weight.any()


def test_questions_do_not_move_batch_norm():
    model = resnet18((1, 8, 8), 2).train()
    live = LiveModel(model, inputs(np.ones((3, 1, 8, 8))), np.zeros(3, dtype=int).__getitem__, lr=0.1)
    assert live.latents(np.arange(3)).shape == (3, 512)
    assert not model.bn1.running_mean.any()


def test_the_nearest_mean_head_ignores_the_linear_layer_and_classes_that_it_lacks():
    data = inputs([[4, 0], [0, 1], [3, 1], [-1, 9], [-1, -2]])
    scores = nearest_mean_scores(MLP((2,), 3, []), data, np.arange(2, 5), np.arange(2), np.array([2, 1]), classes=3)
    assert scores.argmax(dim=1).tolist() == [2, 1, 2]
