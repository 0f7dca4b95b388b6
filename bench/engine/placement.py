"""Where a sweep's runs train. The runner decides, from what the check found, so nothing here imports torch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bench.core.spec import RunSpec

# docs/gpu.md derives these from timings on an H100 with 16 cores.
CORE_RATE, GPU_RATE = 5e9, 1e12  # multiply-adds of the forward pass a second, with the rest of the step included
STACKED_LAYER, AUTOGRAD_LAYER = 160e-6, 450e-6  # seconds to launch one layer's share of an eager step
GPU_START = 7.0  # seconds


@dataclass(frozen=True)
class Work:
    """The size of one run."""

    steps: int
    multiply_adds: int  # in the forward pass of a step
    layers: int
    stacked: bool


@dataclass(frozen=True)
class Widths:
    """How many runs form a cohort."""

    cpu: int = 1
    gpu: int = 1


@dataclass(frozen=True)
class Needs:
    """What the runner must know to place runs and to form cohorts."""

    widths: Widths
    gpus: tuple[str, ...] = ()  # those that it may use; none if it trains on the CPU
    work: Work | None = None  # given where the runner may choose the CPU instead
    pretraining: str | None = None  # equal for the configurations that share it, seed for seed
    pretraining_widths: Widths = field(default_factory=Widths)


def gpus_are_sooner(groups: Sequence[tuple[Needs, int]], cores: int) -> bool:
    """The rule of `trainer.device=auto`. A group is a number of runs that could share a cohort."""
    on_cores, on_gpus, gpus = list[float](), list[float](), 1
    for needs, runs in groups:
        if work := needs.work:
            launching = work.layers * (STACKED_LAYER if work.stacked else AUTOGRAD_LAYER)
            step = max(launching, needs.widths.gpu * work.multiply_adds / GPU_RATE)
            on_cores += [work.steps * work.multiply_adds / CORE_RATE] * runs
            on_gpus += [work.steps * step] * math.ceil(runs / needs.widths.gpu)
            gpus = len(needs.gpus)
    return GPU_START + _shared_out(on_gpus, gpus) < _shared_out(on_cores, cores)


def _shared_out(seconds: list[float], workers: int) -> float:
    return max([sum(seconds) / workers, *seconds])


def placed(spec: RunSpec, device: str) -> RunSpec:
    """The same run on that device. Its id comes from its config, and stays."""
    learner = {**spec.learner, "trainer": {**spec.learner["trainer"], "device": device}}
    return replace(spec, learner=learner, pretraining={**spec.pretraining, "device": device})
