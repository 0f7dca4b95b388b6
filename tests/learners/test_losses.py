import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import configs

from bench.core.options import build
from bench.learners.losses.ace import ACE
from bench.learners.losses.base import Batch, CrossEntropy
from bench.learners.losses.class_weighted import ClassWeighted
from bench.learners.losses.derpp import DERPlusPlus
from bench.learners.losses.logit_adjusted import LogitAdjusted
from bench.sweep.catalogue import CONF, options


def batch(labels, part, seen, ids=None):
    rows = [torch.tensor([row]) for row in (ids or list(range(len(labels))), labels, part)]
    return Batch(*rows, torch.tensor([seen], dtype=torch.bool), part.count(0))


def logits_of(*probabilities):
    return torch.tensor([probabilities]).log().requires_grad_()


@pytest.mark.parametrize("option", options("loss", [CONF]))
@given(seed=st.integers(0, 1000))
def test_every_loss_gives_its_own_gradient_and_keeps_runs_and_padding_apart(option, seed):
    torch.manual_seed(seed)
    part = torch.tensor([0, 0, -1, 1, 1, 2]).expand(2, 3, 6)
    block = Batch(torch.arange(6).expand(2, 3, 6), torch.randint(4, (2, 3, 6)), part, torch.ones(2, 3, 4) > 0, 3)
    fast, slow = (build("loss", configs(f"dataset=digits loss={option}")[0]["loss"]) for _ in range(2))
    fast.stored_logits, slow.stored_logits = torch.ones(3, 6, 4), torch.ones(3, 6, 4)
    gradient = fast.gradients(block)
    for step in range(2):
        logits = torch.randn(3, 6, 4, requires_grad=True)
        (expected,) = torch.autograd.grad(slow(logits, block[step])[1], logits)
        torch.testing.assert_close(gradient(step, logits.detach())[1], expected[1])
        assert expected[1].any() and not expected[[0, 2]].any() and not expected[:, 2].any()


def test_class_weighted_gives_the_stream_one_over_the_classes_seen():
    logits = logits_of([0.5, 0.25, 0.125, 0.125], [0.5, 0.25, 0.125, 0.125])
    assert ClassWeighted()(logits, batch([0, 1], [0, 1], [1, 1, 1, 0])).item() == pytest.approx(
        math.log(2) * (1 / 3 + 4 / 3)
    )
    assert ClassWeighted()(logits, batch([0, 1], [0, -1], [1, 1, 1, 0])).item() == pytest.approx(math.log(2))


def test_ace_spares_absent_old_classes_whatever_their_ids():
    logits = logits_of([0.1, 0.2, 0.3, 0.4], [0.1, 0.2, 0.3, 0.4])
    loss = ACE()(logits, batch([0, 3], [0, 1], [1, 0, 1, 1]))  # 0 arrives after 2 and 3; 1 is yet to come
    assert loss.item() == pytest.approx(-math.log(0.1 / 0.3) - math.log(0.4))
    assert torch.autograd.grad(loss, logits)[0][0, 0].ne(0).tolist() == [True, True, False, False]


def test_ace_still_learns_from_a_batch_of_the_last_class_alone():
    logits = torch.zeros(1, 1, 3, requires_grad=True)
    loss = ACE()(logits, batch([1], [0], [1, 1, 1]))
    assert loss.item() == pytest.approx(math.log(2))
    assert torch.autograd.grad(loss, logits)[0].tolist() == [[[0, -0.5, 0]]]


def test_derpp_pulls_replayed_logits_to_those_of_their_arrival():
    loss = DERPlusPlus(alpha=2, beta=0.5)
    loss.stored_logits = torch.zeros(1, 9, 2)
    loss(torch.tensor([[[3.0, 1.0]]]), batch([0], [0], [1, 1], ids=[7]))
    for _ in range(2):  # a replay does not refresh them
        value = loss(torch.zeros(1, 3, 2), batch([1, 0, 0], [0, 1, 2], [1, 1], ids=[8, 7, 7]))
        assert value.item() == pytest.approx(1.5 * math.log(2) + 2 * (9 + 1) / 2)


def test_logit_adjustment_expects_the_label_frequencies_of_its_window():
    loss, logits = LogitAdjusted(window=2), torch.zeros(1, 4, 2)
    first = loss(logits, batch([0, 0, 0, 1], [0] * 4, [1, 1])).item()
    assert first == pytest.approx(-(3 * math.log(0.75) + math.log(0.25)) / 4, abs=1e-3)
    assert loss(logits, batch([1] * 4, [0] * 4, [1, 1])).item() == pytest.approx(-math.log(4.5 / 6), abs=1e-3)


def test_a_subclass_with_its_own_formula_does_not_inherit_the_shortcut():
    class Doubled(CrossEntropy):
        def __call__(self, logits, batch):
            return 2 * super().__call__(logits, batch)

    one = batch([0], [0], [1, 1])
    block = Batch(one.ids[None], one.labels[None], one.part[None], one.seen[None], 1)
    assert Doubled().gradients(block)(0, torch.zeros(1, 1, 2)).tolist() == [[[-1, 1]]]
