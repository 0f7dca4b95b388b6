"""Hydra's part of the work: from a choice of options to one config."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

from hydra import compose, initialize_config_dir, version
from hydra._internal.config_repository import CachingConfigRepository, ConfigRepository
from hydra._internal.defaults_list import create_defaults_list
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException
from hydra.initialize import get_gh_backup, restore_gh_from_backup
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from bench.core.errors import InputError
from bench.core.options import Config
from bench.sweep.catalogue import CONF, GROUPS
from bench.sweep.compose import rates

VERSION_BASE = "1.3"


class Loaded(NamedTuple):
    config: Config  # with its interpolations unresolved
    chosen: dict[str, str]  # every group's option
    mentioned: frozenset[str]  # the groups that the choice, or a file outside the group, picks or sets keys of
    rates: dict[str, rates.Rate]  # by node


class Files:
    """Composes as `hydra.compose` does, but reads each file once and leaves out Hydra's own node.

    Hydra has no public way to keep its files between two compositions. A test holds this class to `hydra.compose`.
    """

    def __init__(self, config_dirs: Sequence[Path]) -> None:
        version.setbase(VERSION_BASE)
        search_path = create_config_search_path(f"file://{CONF}")
        for folder in reversed(config_dirs):
            search_path.append("user", f"file://{folder}", anchor=SearchPathQuery("main"))
        self._repository = CachingConfigRepository(ConfigRepository(search_path))
        self._placed = functools.cache(self._place)
        self._merged = functools.cache(self._merge)

    def load(self, overrides: list[str]) -> Loaded:
        """Compose a config. It shares its parts with those of other calls, so copy it before changing it."""
        with short_errors(" ".join(overrides)):
            parsed = [_parsed(override) for override in overrides]
            listed = create_defaults_list(self._repository, "config", parsed, prepend_hydra=False, skip_missing=False)
            files = [(default.config_path, default.package) for default in listed.defaults]
            setting: dict[str, list[Any]] = {}  # by top-level key, the files that set it
            for file in files:
                for key in self._placed(*file):
                    setting.setdefault(key, []).append(file)
            config = {key: self._merged(key, tuple(found)) for key, found in setting.items() if key != "hydra"}
        mentioned = set(listed.overrides.override_choices)
        mentioned |= {key for key, found in setting.items() for path, _ in found if not path.startswith(f"{key}/")}
        chosen = {group: str(listed.overrides.known_choices[group]) for group in GROUPS}
        of_trainer = [(file[0], self._placed(*file)) for file in setting.get("trainer", [])]
        return Loaded(config, chosen, frozenset(mentioned), rates.of_files(of_trainer))

    def _place(self, path: str, package: str) -> Config:
        """A file's content, under the keys of its package."""
        found = self._repository.load_config(path)
        assert found
        content: Any = OmegaConf.to_container(found.config)
        for key in reversed(package.split(".") if package else []):
            content = {key: content}
        if not isinstance(content, dict):
            raise ValueError(f"{path} holds a list, where keys with values belong")
        return content

    def _merge(self, key: str, files: tuple[Any, ...]) -> Any:
        parts = [{key: self._placed(*file)[key]} for file in files]
        return cast(Config, OmegaConf.to_container(OmegaConf.merge(*parts)))[key]


@functools.cache
def _parsed(override: str) -> Override:
    return OverridesParser.create().parse_override(override)


@contextlib.contextmanager
def short_errors(subject: str) -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException, YAMLError, ValueError, TypeError, OSError) as error:
        cause = " ".join(str(error).split("Config search path")[0].split())
        raise InputError(f"Cannot compose {subject}: {cause}") from None


@contextlib.contextmanager
def initialised(config_dirs: Sequence[Path] = ()) -> Iterator[list[str]]:
    """Yields the override that adds the user's folders. A caller that is a Hydra application gets its state back."""
    callers = get_gh_backup()
    GlobalHydra.instance().clear()
    with contextlib.ExitStack() as stack:
        stack.callback(restore_gh_from_backup, callers)
        stack.callback(GlobalHydra.instance)
        stack.enter_context(initialize_config_dir(str(CONF), version_base=VERSION_BASE))
        quoted = [QuotedString(f"file://{folder}", Quote.single).with_quotes() for folder in config_dirs]
        yield [f"hydra.searchpath=[{','.join(quoted)}]"] if quoted else []


def with_hydra_node(overrides: list[str], config_dirs: Sequence[Path]) -> DictConfig:
    """Hydra's own composition, for its launchers and for `--cfg hydra`."""
    with short_errors(" ".join(overrides)), initialised(config_dirs) as search_path:
        return compose("config", [*overrides, *search_path], return_hydra_config=True)


def show_info(topic: str, overrides: list[str], config_dirs: Sequence[Path]) -> None:
    with_hydra_node(overrides, config_dirs)  # for its short errors
    with initialised(config_dirs) as search_path:
        hydra = GlobalHydra.instance().hydra
        assert hydra
        hydra.show_info(topic, "config", [*overrides, *search_path])
