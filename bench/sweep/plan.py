from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.core.options import Config


@dataclass(frozen=True)
class Run:
    id: str
    configuration: str  # the id without the seed: runs that may be averaged share it
    config: Config
    fingerprint: str  # of the data
    options: dict[str, str]  # group -> option
    keys: dict[str, Any]  # the swept keys' values

    def __str__(self) -> str:
        options = {group: self.options[group] for group in ("dataset", "memory")}
        settings = {**options, **self.keys, "seed": self.config["seed"]}
        return f"{self.id} ({' '.join(f'{key}={value}' for key, value in settings.items() if value is not None)})"


@dataclass(frozen=True)
class Sweep:
    runs: list[Run]
    output_dir: Path
    name: str | None
    workers: int | None
    jobs: int
    report: dict[str, Any]
    config_dirs: list[Path] = field(default_factory=list)
