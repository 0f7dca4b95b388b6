from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Context:
    """What a worker or a cluster job needs besides its runs. Its snapshot grows as the sweep meets the user's files."""

    output_dir: Path
    save: tuple[str, ...] = ()
    config_dirs: tuple[Path, ...] = ()
    definitions: dict[str, Any] = field(default_factory=dict)  # see core.targets
    definition_hashes: dict[str, str] = field(default_factory=dict)
    snapshot: dict[str, bytes] = field(default_factory=dict)  # the user's files by path, as the sweep first read them
    search_path: str = ""  # hashes where the command looks for modules
