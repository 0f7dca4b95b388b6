"""Which device a run gets. GPUs are only pretended here; test_gpu.py needs real ones."""

import contextlib

import pytest
import torch
from support import SMALL, stored

from bench.core.errors import InputError
from bench.core.placement import placed
from bench.neural import devices
from bench.sweep.workers import pool, worker

BRIEF = f"{SMALL} imbalance.factors=[0.03] model.hidden=[5]"


@pytest.fixture
def trained_on(monkeypatch):
    """Two GPUs that work. The runs train on the CPU all the same, and the list says where they were sent."""
    sent = []
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(devices, "_works", lambda gpu: True)
    monkeypatch.setattr(pool.OneProcess, "size", 4)
    monkeypatch.setattr(worker, "placed", lambda spec, device: sent.append(device) or placed(spec, "cpu"))
    return sent


def test_auto_uses_every_gpu_for_torch_and_the_cpu_for_an_estimator(trained_on, tmp_path):
    stored(f"{BRIEF} learner=network,sklearn seed=0-3", tmp_path)
    assert sorted(trained_on) == ["cpu"] * 4 + ["cuda:0"] * 2 + ["cuda:1"] * 2


def test_auto_passes_over_a_gpu_that_is_listed_but_fails(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 9)
    assert "cuda:8" not in devices.gpus_named("auto")


def test_a_cpu_and_a_gpu_result_never_share_an_id(trained_on, tmp_path):
    on_gpu, on_cpu = (stored(f"{BRIEF} trainer.device={device}", tmp_path) for device in ("auto", "cpu"))
    assert on_gpu[0] != on_cpu[0]


@pytest.mark.parametrize("device", ["cuda", "cuda:1"])
def test_naming_the_gpu_that_auto_chose_retrains_nothing(trained_on, tmp_path, device):
    ids, _ = stored(BRIEF, tmp_path)
    assert stored(f"{BRIEF} trainer.device={device}", tmp_path) == (ids, 0)


def test_naming_the_cpu_that_auto_chose_retrains_nothing(monkeypatch, tmp_path):
    monkeypatch.setattr(devices, "_works", lambda gpu: False)
    ids, _ = stored(BRIEF, tmp_path)
    assert stored(f"{BRIEF} trainer.device=cpu", tmp_path) == (ids, 0)


def test_on_the_cpu_nothing_asks_for_a_gpu(monkeypatch, tmp_path):
    def asked(*arguments):
        raise AssertionError("the GPU was asked")

    for name in ("device_count", "is_available", "_lazy_init"):
        monkeypatch.setattr(torch.cuda, name, asked)
    assert stored(f"{BRIEF} encoder=edges trainer.device=cpu", tmp_path)[1] == 1


@pytest.mark.parametrize("device", ["cuda:99", "tpu"])
def test_a_missing_device_is_refused(device, tmp_path):
    with pytest.raises(InputError, match="not available"):
        stored(f"{BRIEF} trainer.device={device}", tmp_path)


def test_a_gpu_is_asked_for_deterministic_kernels_and_the_caller_s_settings_return(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device", lambda device: contextlib.nullcontext())
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", True)
    restored = []
    monkeypatch.setattr(torch.cuda, "get_rng_state", lambda: "the caller's")
    monkeypatch.setattr(torch.cuda, "set_rng_state", restored.append)
    with torch.no_grad(), devices.repeatable("cuda:0"):
        inside = torch.backends.cudnn.deterministic, torch.backends.cudnn.benchmark, torch.is_grad_enabled()
        assert torch.are_deterministic_algorithms_enabled()
    assert inside == (True, False, True)
    assert restored == ["the caller's"]
    assert (torch.backends.cudnn.benchmark, torch.are_deterministic_algorithms_enabled()) == (True, False)


def test_a_cohort_that_fails_is_tried_again_run_by_run(monkeypatch, tmp_path):
    sizes, train = [], worker.train_cohort

    def only_alone(runs, *rest):
        sizes.append(len(runs))
        return train(runs, *rest) if len(runs) == 1 else pool.Failure("out of memory")

    monkeypatch.setattr(worker, "train_cohort", only_alone)
    ids, _ = stored(f"{SMALL} imbalance.factors=[0.03] model.hidden=[5] seed=0-2 trainer.device=cpu", tmp_path)
    assert sizes == [3, 1, 1, 1] and all(ids)
