"""Which device torch works on, and the settings under which a run repeats there."""

import contextlib
import contextvars
import functools
import itertools
import os
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from bench.core.errors import InputError

SUBNORMAL = np.frombuffer(b"\x01\x00\x00\x00", np.float32)
_REPEATABLE_ON: contextvars.ContextVar[str | None] = contextvars.ContextVar("repeatable_on", default=None)


def gpus_named(name: str, most: int | None = None) -> tuple[str, ...]:
    """The GPUs that `trainer.device` allows. With auto, up to `most` of those that get a small product right.

    Trying one leaves a CUDA context of some 300 MB on it, for as long as this process lives.
    """
    if name == "cpu":
        return ()
    visible = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if torch.mps.device_count():
        visible.append("mps")
    if name == "auto":
        return tuple(itertools.islice(filter(_works, visible), most))
    if not (named := [gpu for gpu in visible if name in (gpu, gpu.partition(":")[0], f"{gpu}:0")]):
        raise InputError(f"trainer.device={name} is not available on this machine. Use auto or cpu.")
    return tuple(named)


def pick_device(name: str) -> torch.device:
    return torch.device(next(iter(gpus_named(name, most=1)), "cpu"))


@functools.cache
def _works(gpu: str) -> bool:
    try:
        ones = torch.ones(2, 2, device=gpu)
        return (ones @ ones).sum().item() == 8
    except (RuntimeError, AssertionError):  # an old driver, a card that torch has no kernels for, or a full one
        return False


@contextlib.contextmanager
def repeatable(device: str = "cpu") -> Iterator[None]:
    """One thread and deterministic kernels, whatever the caller or an earlier run has set. All is put back after."""
    with contextlib.ExitStack() as undo:
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        undo.callback(torch.set_default_dtype, torch.get_default_dtype())
        undo.callback(torch.set_flush_denormal, not (SUBNORMAL > 0).all())
        undo.callback(set_generators, generators())
        undo.callback(_REPEATABLE_ON.reset, _REPEATABLE_ON.set(device))
        torch.set_num_threads(1)
        torch.set_default_dtype(torch.float32)
        torch.set_flush_denormal(True)  # Adam's moments for unused pixels decay into denormals, which are slow
        undo.enter_context(torch.inference_mode(False))
        undo.enter_context(torch.enable_grad())
        if device.startswith("cuda"):
            undo.enter_context(torch.cuda.device(device))  # whatever names no GPU then goes to this one
            undo.enter_context(_deterministic_kernels())
        if gpu := _gpu_module(device):
            undo.callback(gpu.set_rng_state, gpu.get_rng_state())
        yield


def is_repeatable() -> bool:
    """Whether the global generators will be put back."""
    return _REPEATABLE_ON.get() is not None


def seed_torch(value: int) -> None:
    """The CPU's generator, and that of the one GPU whose state `repeatable` will put back."""
    torch.default_generator.manual_seed(value)
    if gpu := _gpu_module(_REPEATABLE_ON.get() or "cpu"):
        gpu.manual_seed(value)


def _gpu_module(device: str) -> Any:
    return {"cuda": torch.cuda, "mps": torch.mps}.get(device.partition(":")[0])


def generators() -> tuple[Any, ...]:
    """The states of torch's, NumPy's and Python's global generators."""
    return torch.get_rng_state().numpy(), np.random.get_state(), random.getstate()  # noqa: NPY002


def set_generators(states: tuple[Any, ...]) -> None:
    torch.set_rng_state(torch.from_numpy(states[0]))
    np.random.set_state(states[1])  # noqa: NPY002
    random.setstate(states[2])


@contextlib.contextmanager
def _deterministic_kernels() -> Iterator[None]:
    cudnn, workspace = torch.backends.cudnn, "CUBLAS_WORKSPACE_CONFIG"
    with contextlib.ExitStack() as undo:
        if workspace not in os.environ:
            os.environ[workspace] = ":4096:8"
            undo.callback(os.environ.pop, workspace)
        before = torch.are_deterministic_algorithms_enabled(), torch.is_deterministic_algorithms_warn_only_enabled()
        undo.callback(torch.use_deterministic_algorithms, before[0], warn_only=before[1])
        torch.use_deterministic_algorithms(True, warn_only=True)  # torch names any operation that has no such kernel
        for name, value in (("deterministic", True), ("benchmark", False)):
            undo.callback(setattr, cudnn, name, getattr(cudnn, name))
            setattr(cudnn, name, value)
        yield
