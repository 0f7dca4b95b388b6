"""What the runner must know to give runs a device, and to form cohorts."""

from dataclasses import dataclass, field, replace

from bench.core.spec import FrozenOption, RunSpec


@dataclass(frozen=True)
class Widths:
    """How many runs form a cohort."""

    cpu: int = 1
    gpu: int = 1


@dataclass(frozen=True)
class Needs:
    widths: Widths = field(default_factory=Widths)
    can_use_gpu: bool = False
    pretraining: str | None = None  # equal for the configurations that share it, seed for seed
    pretraining_widths: Widths = field(default_factory=Widths)


def placed(spec: RunSpec, device: str) -> RunSpec:
    """The same run on that device."""
    return replace(spec, trainer=FrozenOption({**spec.trainer, "device": device}))
