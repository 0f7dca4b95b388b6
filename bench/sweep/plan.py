"""What passes between a sweep's steps."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.core.options import Config
from bench.core.placement import Needs
from bench.core.spec import RunSpec
from bench.sweep.context import Context
from bench.sweep.sources import Source


@dataclass(frozen=True)
class Run:
    config: Config
    options: dict[str, str | None]  # group -> option
    keys: dict[str, Any]  # the values of the keys that the sweep sets
    given: tuple[str, ...] = ()  # the groups that were chosen directly, not through a method or an experiment
    tuned: dict[str, Any] = field(default_factory=dict)  # the values that bench.tune chose for it
    repeats: int = 1  # how many seeds it gets if it varies by seed, and is compared with another run
    # The rest is filled in by identity.identified.
    id: str = ""
    configuration: str = ""  # the id without the seed: runs that may be averaged share it
    varies_by_seed: bool = True
    fingerprint: str = ""  # of the data
    basis: str = ""  # hashes all but the seed and the user's modules
    modules: frozenset[tuple[str, str]] = frozenset()  # the name and hash of each of those that setting it up loaded
    own_code: tuple[tuple[str, str], ...] = ()  # the name and the file's hash of skewbench's modules that the id covers

    @property
    def spec(self) -> RunSpec:
        return RunSpec.of(self.config)

    def __str__(self) -> str:
        options = {group: self.options[group] for group in dict.fromkeys(["dataset", "memory", *self.given])}
        settings = {**options, **self.keys, "seed": self.config["seed"]}
        return f"{self.id} ({' '.join(f'{key}={value}' for key, value in settings.items() if value is not None)})"


@dataclass(frozen=True)
class Sweep:
    runs: list[Run]
    context: Context
    name: str | None
    workers: int | None
    jobs: int
    debug: bool
    report: dict[str, Any]
    launcher: list[str]  # the overrides for Hydra itself
    name_is_given: bool = False  # else it is the experiment's
    tracker: Config = field(default_factory=dict)

    @property
    def output_dir(self) -> Path:
        return self.context.output_dir


@dataclass(frozen=True)
class Workload:
    """What a worker answers for a configuration that it has checked. The rows are those of one seed."""

    needs: Needs
    rows: int
    pretraining_rows: int


@dataclass(frozen=True)
class Done:
    """What a worker answers for one run."""

    sources: list[Source]
    notes: list[str]
    start: bytes = b""  # pre-training's result, which the runner passes on without importing torch
    problem: str | None = None


@dataclass(frozen=True)
class Problem:
    text: str
    run_id: str | None = None
    traceback: str = ""
