"""`experiment=split_cifar10` takes the steps of Aljundi et al. (2019)."""

import copy

import numpy as np
import pytest
import torch
from support import trial
from torch.nn.functional import cross_entropy

SETTING = (
    "experiment=split_cifar10 dataset=digits imbalance=retention imbalance.factors=[0.1] "
    "model.filters=2 model.mean=[0] model.std=[1]"
)


def learn_watching_the_replay(run, batch):
    """The ids that the batch's step replayed."""
    replayed, replay = [], run.harness.memory.replay
    run.harness.memory.replay = lambda *arguments: replayed.append(replay(*arguments)) or replayed[-1]
    ids = run.schedule.batch(batch)
    run.harness.learner.learn(*run.harness.tensors(run.numbers(ids), ids))
    del run.harness.memory.replay
    return replayed[0]


def test_a_step_adds_the_mean_losses_of_two_passes():
    run = trial(f"{SETTING} method=er")
    full = [batch for batch in range(len(run.schedule)) if len(run.schedule.batch(batch)) == 10]
    for batch in full[0], full[-1]:  # the first has nothing to replay
        expected = copy.deepcopy(run.harness.learner.model).train()
        expected.zero_grad()
        for ids in run.schedule.batch(batch), learn_watching_the_replay(run, batch):
            if len(ids):
                x, y = run.harness.samples[ids]
                cross_entropy(expected(x), y).backward()
        torch.optim.SGD(expected.parameters(), lr=0.1).step()
        torch.testing.assert_close(run.harness.learner.model.state_dict(), expected.state_dict(), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("method", ["er", "mir", "er trainer.replay_size=1", "derpp"])
def test_no_class_of_the_batch_is_replayed(method):
    run, counts = trial(f"{SETTING} method={method}"), []
    for batch in range(6):
        replayed = run.harness.samples.labels(learn_watching_the_replay(run, batch))
        assert not np.isin(replayed, run.harness.samples.labels(run.schedule.batch(batch))).any()
        counts.append(len(replayed))
    assert max(counts) == run.trainer.replay_size
