"""A CPU has no graphs, so a recording of torch's operations stands in: like a graph, it replays without Python."""

import copy
import sys

import numpy as np
import pytest
import torch
from support import SMALL, configs, records, spec, trial, weights
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from bench.data.delivery import PlainCohort
from bench.engine.check import check
from bench.engine.trial import Trial, cohort_of
from bench.neural.losses.logit_adjusted import LogitAdjusted
from bench.neural.samples import Resident
from bench.neural.stacks import capturable, cohorts, feed, graphs
from bench.neural.stacks.capturable import obstacle
from bench.neural.stacks.cohorts import Stack

BRIEF = f"{SMALL} memory=cbrs imbalance.factors=[0.04]"
GRAPH, CONVNET = "trainer.engine=graph", "model=convnet model.channels=[2] model.hidden=[5]"
CAPTURABLE = "+trainer.optimizer.capturable=true"  # as the engine sets it on a GPU
UNCAPTURABLE = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape, torch.Tag.nondeterministic_seeded}


class Recording(TorchDispatchMode):
    """The first call records the step. Later ones repeat its operations on the same memory, with the same numbers."""

    def __init__(self, step, stream):
        super().__init__()
        self.step, self.operations = step, []

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        if operation is torch.ops.aten.index.Tensor:  # its shape depends on values only with a mask
            assert all(index is None or index.dtype == torch.long for index in arguments[1])
        else:
            assert UNCAPTURABLE.isdisjoint(operation.tags), operation
        call = arguments, keywords or {}, operation(*arguments, **keywords or {})
        if operation.namespace != "profiler":
            self.operations.append((operation, *tree_map_only(Tensor, Tensor.detach, call)))
        return call[-1]

    def __call__(self):
        if not self.operations:
            with self:
                return self.step()
        for operation, arguments, keywords, outputs in self.operations:
            results = operation(*arguments, **keywords)
            for output, result in zip(tree_leaves(outputs), tree_leaves(results), strict=True):
                if isinstance(output, Tensor) and output.data_ptr() != result.data_ptr():
                    output.data.copy_(result)
        return None


@pytest.fixture
def recordings(monkeypatch):
    made = []
    monkeypatch.setattr(capturable, "LOSSES", (*capturable.LOSSES, capturable.ACE, capturable.DERPlusPlus))  # any torch
    monkeypatch.setattr(graphs, "captured", lambda *both: made.append(Recording(*both)) or made[-1])
    for name in ("adam", "adamw", "rmsprop"):
        module = sys.modules[f"torch.optim.{name}"]
        monkeypatch.setattr(module, "_get_capturable_supported_devices", lambda **_: ["cpu", "meta"], raising=False)
    return made


def outcome(line, together=True):
    cohort = configs(line)
    found = records(cohort, ["model"]) if together else [records([config], ["model"])[0] for config in cohort]
    return [(record.arrays, weights(record), record.facts["bytes"]) for record in found]


@pytest.mark.parametrize(
    "keys",
    [
        "model.hidden=[9] imbalance.factors=[0.04],[0.08] trainer.steps_per_batch=3",
        "model.hidden=[9] seed=0-2 loss=derpp trainer.optimizer=sgd trainer.shift=1 trainer.average=4",
        "model.hidden=[9] loss=ace evaluation=prequential evaluation.delay=13",
        f"model.hidden=[9] seed=0-1 trainer.optimizer=adamw {CAPTURABLE} stream=drift stream.size=60",
        f"{CONVNET} imbalance.factors=[0.04],[0.08] loss=derpp trainer.head=ncm {CAPTURABLE}",
        f"{CONVNET} loss=ace trainer.optimizer=rmsprop trainer.shift=1 {CAPTURABLE}",
        "model=reduced_resnet18 model.filters=1 trainer.optimizer=sgd trainer.momentum=0.5 trainer.average=4",
    ],
)
def test_a_graph_takes_the_eager_steps(keys, recordings, monkeypatch):
    """Warm-up steps are among them, so one too many or too few would show."""
    expected = outcome(f"{BRIEF} {keys}", together=False)
    monkeypatch.setattr(cohorts, "fixed_width", lambda network: 2)
    for module in (feed, graphs):
        monkeypatch.setattr(module, "LOOKAHEAD", 4)
    found = outcome(f"{BRIEF} {keys} {GRAPH}")
    for (arrays, ended, size), (eager_arrays, eager_ended, eager_size) in zip(found, expected, strict=True):
        np.testing.assert_equal((arrays, size), (eager_arrays, eager_size))
        # On some CPUs the last bits of a run's weights depend on whether it is stacked with others.
        np.testing.assert_allclose(ended, eager_ended, rtol=1e-5, atol=1e-6)
    assert recordings


def test_without_cuda_the_step_is_called():
    line = f"{BRIEF} {CONVNET} seed=0-1"
    np.testing.assert_equal(outcome(f"{line} {GRAPH}"), outcome(line, together=False))


@pytest.mark.parametrize("keys", ["loss=logit_adjusted loss.window=9", CONVNET])
def test_a_recording_exposes_state_in_python(keys, recordings, monkeypatch):
    """A loss that rebinds its counts, and Adam while it counts steps on the host."""
    monkeypatch.setattr(capturable, "LOSSES", (*capturable.LOSSES, LogitAdjusted))
    expected = outcome(f"{BRIEF} {keys}")
    with pytest.raises(AssertionError, match=r"not equal|_local_scalar_dense"):
        np.testing.assert_equal(outcome(f"{BRIEF} {keys} {GRAPH}"), expected)


@pytest.mark.parametrize("keys", ["loss=mean", "loss=class_weighted", "loss=derpp", f"loss=ace {CONVNET}"])
def test_a_step_reads_no_value_and_takes_no_tensor_from_the_host(keys, recordings, monkeypatch):
    """Tensors on the meta device have no values. The data's scale is a constant, which a kernel gets as a number."""
    meta = torch.device("meta")
    monkeypatch.setattr("bench.neural.harness._resident", lambda data, shape, device: Resident(data.inputs, 16, meta))
    one = Trial(spec(configs(f"{BRIEF} {GRAPH} trainer.shift=1 stream=shuffled trainer.batch_size=8 {keys}")[0]))
    one.begin()
    cohort_of([one]).advance(len(one.schedule))
    tensors = [t for _, *call in recordings[0].operations for t in tree_leaves(call) if isinstance(t, Tensor)]
    assert {t.data_ptr() for t in tensors if not t.is_meta} == {one.harness.samples.resident._scale.data_ptr()}


@pytest.mark.parametrize(
    ("keys", "kind", "reason"),
    [
        ("loss=logit_adjusted", Stack, "LogitAdjusted"),
        ("retrieval=mir", Stack, "asks the model"),
        ("augment=crop_flip", PlainCohort, "augmentation"),
        ("trainer.optimizer=lbfgs", PlainCohort, "LBFGS"),
        (f"{CONVNET} trainer.replay_pass=separate", PlainCohort, "separate pass"),
        ("learner=agem", PlainCohort, "steps of its own"),
    ],
)
def test_what_cannot_be_captured_runs_eagerly_and_says_so(keys, kind, reason, caplog):
    assert type(cohort_of([trial(f"{BRIEF} {GRAPH} {keys}")])) is kind
    check(configs(f"{BRIEF} {GRAPH} {keys}")[0])
    assert reason in caplog.text


def test_only_known_or_declared_modules_are_captured():
    class Own(nn.Linear):
        pass

    class Declared(nn.Module):
        capturable = True

    class Derived(Declared):
        pass

    hooked, one = nn.ReLU(), trial(BRIEF)
    hooked.register_forward_hook(print)
    model = one.harness.learner.model
    for module in (
        Declared(),
        nn.Dropout(),
        nn.RReLU(),
        Own(1, 1),
        Derived(),
        hooked,
        nn.BatchNorm1d(1, momentum=None),
    ):
        one.harness.learner.model = copy.deepcopy(model).append(nn.Sequential(module))
        assert (obstacle(one.harness.learner) is None) == (type(module) is Declared)
