"""Hydra's part of the work: from a choice of options to one config."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast

from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from hydra.initialize import get_gh_backup, restore_gh_from_backup
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from bench.core.errors import InputError
from bench.core.options import Config
from bench.sweep.catalogue import CONF


@contextlib.contextmanager
def initialised() -> Iterator[None]:
    """A caller that is itself a Hydra application gets its own state back."""
    callers = get_gh_backup()
    GlobalHydra.instance().clear()
    try:
        with initialize_config_dir(str(CONF), version_base="1.3"):
            yield
    finally:
        GlobalHydra.instance()
        restore_gh_from_backup(callers)


def search_path(config_dirs: Sequence[Path]) -> list[str]:
    quoted = (QuotedString(f"file://{folder}", Quote.single).with_quotes() for folder in config_dirs)
    return [f"hydra.searchpath=[{','.join(quoted)}]"] if config_dirs else []


def load(overrides: list[str], config_dirs: Sequence[Path]) -> DictConfig:
    try:
        with initialised():
            return compose("config", [*overrides, *search_path(config_dirs)], return_hydra_config=True)
    except (HydraException, OmegaConfBaseException, YAMLError, ValueError) as error:
        cause = " ".join(str(error).split("Config search path")[0].split())
        raise InputError(f"Cannot compose {' '.join(overrides)}: {cause}") from None


def job_part(config: DictConfig) -> Config:
    return cast(
        Config, OmegaConf.to_container(OmegaConf.masked_copy(config, [k for k in map(str, config) if k != "hydra"]))
    )


def show_info(topic: str, overrides: list[str], config_dirs: Sequence[Path]) -> None:
    load(overrides, config_dirs)  # for its short errors
    with initialised():
        hydra = GlobalHydra.instance().hydra
        assert hydra
        hydra.show_info(topic, "config", [*overrides, *search_path(config_dirs)])
