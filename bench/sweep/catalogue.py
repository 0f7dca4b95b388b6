"""The groups and options in conf/ and in the user's own config folders."""

from pathlib import Path

from bench.core.errors import InputError
from bench.core.spec import DATA, LEARNER

_PACKAGE = Path(__file__).parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"  # a wheel, or a checkout
PARTS = [group for group in (*DATA, *LEARNER, "decision", "latent") if group != "split"]
GROUPS = [*PARTS, "tracker", "method", "experiment"]


def options(group: str, folders: list[Path]) -> list[str]:
    return sorted({file.stem for folder in folders for file in (folder / group).glob("[!_.]*.yaml")})


def check_config_dirs(folders: list[Path]) -> None:
    for folder in folders:
        if not folder.is_dir():
            raise InputError(
                f"--config-dir {folder} is not a folder. Give the one that holds memory/, loss/ and so on."
            )
    for group in GROUPS:
        names = [name for folder in (CONF, *folders) for name in options(group, [folder])]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"There are two files named {group}/{twice[0]}.yaml; Hydra would ignore one. Rename it.")
