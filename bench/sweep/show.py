"""`--cfg` and `--info`: print what the first run of a sweep would be."""

from typing import Any

from omegaconf import OmegaConf

from bench.core.errors import InputError
from bench.core.spec import select
from bench.sweep import arguments, hydra_files
from bench.sweep.compose import Composer
from bench.sweep.values import ABSENT, RUN_KEYS


def show(composer: Composer, overrides: list[str], cfg: str | None, package: str | None, info: str | None) -> None:
    job = next(composer.jobs(overrides))
    for_hydra = [f"{group}={option}" for group, option in job.choice.items()] + list(
        filter(arguments.is_for_hydra, overrides)
    )
    if info:
        values = [
            a
            for a in overrides
            if (o := arguments.parse([a]).popitem()[1]).key_or_group in job.keys and not o.is_sweep_override()
        ]
        hydra_files.show_info(info, for_hydra + values, composer.config_dirs)
        return
    config: Any = {key: job.config[key] for key in RUN_KEYS} if cfg != "hydra" else {}
    if cfg != "job":
        config["hydra"] = OmegaConf.to_container(hydra_files.load(for_hydra, composer.config_dirs).hydra)
    if package and package != "_global_":
        if (config := select({**job.config, **config}, package, ABSENT)) is ABSENT:
            raise InputError(f"--package {package} is no part of the config. Choose from: {', '.join(RUN_KEYS)}.")
        print(f"# @package {package}\n" * isinstance(config, dict), end="")
    print(OmegaConf.to_yaml(config) if isinstance(config, dict | list) else f"{config}\n", end="")
