"""What besides its config can move a run's figures: the machine, the libraries and the commit."""

import functools
import platform
import re
import shutil
import subprocess
from importlib import metadata
from pathlib import Path
from typing import Any

from bench.core.options import nested_targets
from bench.core.spec import RunSpec

LIBRARIES = ["skewbench", "torch", "numpy", "numba", "scipy", "scikit-learn"]
CHECKOUT = Path(__file__).parents[2]


def describe_machine(spec: RunSpec) -> dict[str, Any]:
    uses_river = any(target.startswith("river.") for target in nested_targets(spec.learner))
    versions = {name: _version(name) for name in ([*LIBRARIES, "river"] if uses_river else LIBRARIES)}
    return {"cpu": _cpu(), "commit": _commit(), "versions": {"python": platform.python_version(), **versions}}


_version = functools.cache(metadata.version)


@functools.cache
def _cpu() -> str:
    listing = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", listing.read_text()) if listing.is_file() else None
    return named[1] if named else platform.processor() or platform.machine()


@functools.cache
def _commit() -> str | None:
    """The checkout's commit. None for an installed package."""
    if not (CHECKOUT / ".git").exists() or not shutil.which("git"):
        return None
    asked = subprocess.run(["git", "rev-parse", "--short=7", "HEAD"], cwd=CHECKOUT, capture_output=True, text=True)
    return asked.stdout.strip() or None
