"""The groups and options in conf/ and in the user's own config folders."""

import logging
from collections.abc import Sequence
from pathlib import Path

from bench.core.errors import InputError
from bench.core.spec import DATA, LEARNER

log = logging.getLogger(__name__)
_PACKAGE = Path(__file__).parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"  # a wheel, or a checkout
PARTS = [group for group in (*DATA, *LEARNER, "latent") if group != "split"]
GROUPS = [*PARTS, "method", "experiment"]
# A user's folder may have had these names before conf/ did, so there the user's file wins.
ADDED_LATER = {
    "dataset": {"banking77", "electricity", "weather"},
    "memory": {"cover_guarded"},
    "model": {"reduced_resnet18"},
    "method": {"agem", "ewc", "lwf", "prototypes", "randumb", "scr", "slda"}
    | {"cover_guarded", "forest", "forest_resampled", "joint_balanced", "mir_weighted"},
    "experiment": {"own_data", "prequential", "split_cifar10"}
    | {f"leaderboard_{name}" for name in ("banking77", "cifar10", "edges", "noise", "pixels", "streams")},
}


def options(group: str, folders: list[Path]) -> list[str]:
    return sorted({file.stem for folder in folders for file in (folder / group).glob("[!_.]*.yaml")})


def replacing(folders: Sequence[Path]) -> dict[Path, Path]:
    """The user's files that take the place of built-in ones, by their path within conf/."""
    names = [Path(group, f"{name}.yaml") for group, added in ADDED_LATER.items() for name in sorted(added)]
    names += [file.relative_to(CONF) for file in CONF.glob("tuned/*/*.yaml")]
    return {name: folder / name for folder in reversed(folders) for name in names if (folder / name).is_file()}


def tuned_for_another(experiment: str, method: str, folders: Sequence[Path]) -> bool:
    """Whether built-in tuned values would reach a user's experiment or method that only shares their name."""
    own, tuned = replacing(folders), Path("tuned", experiment, f"{method}.yaml")
    namesakes = {Path("experiment", f"{experiment}.yaml"), Path("method", f"{method}.yaml")}
    return (CONF / tuned).is_file() and tuned not in own and bool(namesakes & own.keys())


def check_config_dirs(folders: list[Path]) -> None:
    for folder in folders:
        if not folder.is_dir():
            raise InputError(
                f"--config-dir {folder} is not a folder. Give the one that holds memory/, loss/ and so on."
            )
    for group in GROUPS:
        names = [name for name in options(group, [CONF]) if name not in ADDED_LATER.get(group, ())]
        names += [name for folder in folders for name in options(group, [folder])]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"There are two files named {group}/{twice[0]}.yaml; Hydra would ignore one. Rename it.")
    for name, file in replacing(folders).items():
        if name.parts[0] != "tuned":
            log.warning("%s takes the place of the built-in option of that name.", file)
