"""What besides its config can move a run's figures: the settings of torch, the machine and the libraries."""

import builtins
import contextlib
import functools
import os
import platform
import random
import re
import time
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from bench.core.options import nested_targets
from bench.core.spec import RunSpec

EXTRAS = {"river": "river", "sentence_transformers": "sentence-transformers", "timm": "timm"}


@contextlib.contextmanager
def repeatable() -> Iterator[None]:
    """One thread and deterministic kernels, whatever the caller or an earlier run has set. All is put back after."""
    with contextlib.ExitStack() as undo:
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        undo.callback(torch.set_default_dtype, torch.get_default_dtype())
        undo.callback(torch.set_flush_denormal, False)
        undo.callback(torch.set_rng_state, torch.get_rng_state())
        undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        undo.callback(random.setstate, random.getstate())
        torch.set_num_threads(1)
        torch.set_default_dtype(torch.float32)
        torch.set_flush_denormal(True)  # Adam's moments for unused pixels decay into denormals, which are slow
        undo.enter_context(torch.inference_mode(False))
        undo.enter_context(torch.enable_grad())
        if torch.cuda.device_count():
            undo.enter_context(_deterministic_kernels())
        yield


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


def describe_machine(device: torch.device, spec: RunSpec) -> dict[str, Any]:
    packages = {target.partition(".")[0] for target in nested_targets(spec.learner)}
    libraries = ["skewbench", "numpy", "scipy", "scikit-learn", *(EXTRAS[name] for name in packages & EXTRAS.keys())]
    versions = {"python": platform.python_version(), "torch": str(torch.__version__)}
    gpu = {"gpu": torch.cuda.get_device_name(device)} if device.type == "cuda" else {}
    return {
        "device": str(device),
        **gpu,
        "cpu": _cpu(),
        "versions": versions | {name: _version(name) for name in libraries},
    }


_version = functools.cache(metadata.version)


@functools.cache
def _cpu() -> str:
    listing = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", listing.read_text()) if listing.is_file() else None
    return f"{named[1] if named else platform.machine()} ({torch.backends.cpu.get_cpu_capability()})"


class Stopwatch:
    """It stands still during imports, for which a worker's first run would otherwise pay alone."""

    def __enter__(self) -> Self:
        self._import, self._importing = builtins.__import__, False
        builtins.__import__ = self._timed_import
        self.seconds = -time.perf_counter()
        return self

    def __exit__(self, *error: object) -> None:
        self.seconds += time.perf_counter()
        builtins.__import__ = self._import

    def _timed_import(self, *arguments: Any, **keywords: Any) -> Any:
        if self._importing:
            return self._import(*arguments, **keywords)
        self._importing, began = True, time.perf_counter()
        try:
            return self._import(*arguments, **keywords)
        finally:
            self._importing = False
            self.seconds -= time.perf_counter() - began
