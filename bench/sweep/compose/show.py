"""`--cfg` and `--info`: print what the first run of a sweep would be."""

from typing import Any

from omegaconf import OmegaConf

from bench.core.errors import InputError
from bench.core.spec import select
from bench.sweep.compose import arguments, hydra_files
from bench.sweep.compose.choices import SKEWS
from bench.sweep.compose.composer import Composer
from bench.sweep.compose.values import ABSENT, RUN_KEYS


def show(composer: Composer, overrides: list[str], cfg: str | None, package: str | None, info: str | None) -> None:
    job = composer.jobs(overrides)[0]
    shown = dict.fromkeys([*job.choice, *SKEWS])
    for_hydra = [f"{group}={job.chosen[group]}" for group in shown]
    for_hydra += filter(arguments.is_for_hydra, overrides)
    if info:
        given = arguments.parse(overrides)
        single = [item for key, item in given.items() if key in (*job.keys, "seed") and not item.is_sweep_override()]
        values = [str(item.input_line) for item in single]
        hydra_files.show_info(info, for_hydra + values, composer.config_dirs)
        return
    config: Any = {key: job.config[key] for key in RUN_KEYS} if cfg != "hydra" else {}
    if cfg != "job":
        config["hydra"] = OmegaConf.to_container(hydra_files.with_hydra_node(for_hydra, composer.config_dirs).hydra)
    if package and package != "_global_":
        if (config := select({**job.config, **config}, package, ABSENT)) is ABSENT:
            raise InputError(f"--package {package} is no part of the config. Choose from: {', '.join(RUN_KEYS)}.")
        if isinstance(config, dict):
            print(f"# @package {package}")
    print(OmegaConf.to_yaml(config) if isinstance(config, dict | list) else f"{config}\n", end="")
