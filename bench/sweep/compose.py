"""Compose every run's config with Hydra: once per choice of options, since values are cheap to set afterwards."""

import copy
import itertools
import math
import re
import shlex
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, cast

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.override_parser.types import Override
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.types import RunMode
from hydra.version import setbase
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException
from yaml import YAMLError

from bench.core.errors import InputError
from bench.core.options import Config, Count, Natural, checked
from bench.sweep import arguments, identity
from bench.sweep.catalogue import CONF, GROUPS, PARTS, check_config_dirs, options
from bench.sweep.plan import Run, Sweep

CHOICES = [*GROUPS, "tuned"]
RUN_KEYS = [*PARTS, "seed", "split"]
SWEEP_KEYS = ["output_dir", "name", "workers", "jobs", "report", "sweep"]
TEXT_KEYS = {"name", "output_dir", "dataset.path", "dataset.test_path", "dataset.label", "dataset.subclass"}
REPORT_KEYS = {"baseline": str, "extras": list[str], "classes": list[str | int]}
_ABSENT: Any = object()


class Composer:
    def __init__(self, config_dirs: list[Path]) -> None:
        self.config_dirs = [folder.expanduser().resolve() for folder in config_dirs]
        check_config_dirs(self.config_dirs)
        setbase("1.3")
        setup_globals()
        search_path = create_config_search_path(f"file://{CONF}")
        for folder in self.config_dirs:
            search_path.prepend("command-line", f"file://{folder}", anchor=SearchPathQuery(provider="schema"))
            sys.path.append(str(folder))
        self.loader = ConfigLoaderImpl(search_path)
        self._composed: dict[tuple[tuple[str, Any], ...], tuple[Config, dict[str, str]]] = {}

    def load(self, overrides: list[str]) -> DictConfig:
        try:
            return self.loader.load_configuration("config", overrides, RunMode.RUN, from_shell=False)
        except (HydraException, OmegaConfBaseException, YAMLError, ValueError) as error:
            cause = " ".join(str(error).split("Config search path")[0].split())
            raise InputError(f"Cannot compose {' '.join(overrides)}: {cause}") from None

    def sweep(self, command: list[str]) -> Sweep:
        given = arguments.parse([argument for argument in command if not arguments.is_for_hydra(argument)])
        if (for_hydra := list(filter(arguments.is_for_hydra, command))) and "hydra/launcher=" not in str(for_hydra):
            raise InputError(f"{for_hydra[0]} has no effect without hydra/launcher=.... For folders, set output_dir.")
        jobs = list(self.jobs(given))
        settings, chosen, _ = jobs[0]
        if any(config[key] != settings[key] for config, _, _ in jobs for key in ("output_dir", "workers", "jobs")):
            raise InputError("output_dir, workers and jobs hold for a whole sweep. Give each a single value.")
        experiments = {choice["experiment"] for _, choice, _ in jobs}
        name = settings["name"] or (chosen["experiment"] if experiments == {chosen["experiment"]} - {"none"} else None)
        if name and (name.lower() == "runs" or not re.fullmatch(r"\w[\w .+=-]*", name)):
            raise InputError(f"name={name} cannot name a sweep's folder. Use letters, digits, - and _, and not 'runs'.")
        workers = checked("workers", settings["workers"], Count | Literal["auto"])
        runs = _runs(jobs)
        if "report.baseline" in given:
            _check_baseline(str(settings["report"]["baseline"]), runs)
        return Sweep(
            runs=runs,
            output_dir=Path(checked("output_dir", settings["output_dir"], str)).expanduser(),
            name=name,
            workers=None if workers == "auto" else workers,
            jobs=checked("jobs", settings["jobs"], Count),
            report={key: checked(f"report.{key}", settings["report"][key], kind) for key, kind in REPORT_KEYS.items()},
            config_dirs=self.config_dirs,
        )

    def jobs(self, given: dict[str, Override]) -> Iterator[tuple[Config, dict[str, str], list[str]]]:
        """Each run's resolved config, its options, and the keys that were set. The command line beats the grids."""
        for experiment in self._choices("experiment", given["experiment"]) if "experiment" in given else ["none"]:
            grids = self._compose({"experiment": experiment})[0]["sweep"] or [""]
            for grid in checked("sweep", grids, list[str]):
                overrides = {**arguments.parse(shlex.split(grid)), **given}
                axes = {key: self._choices(key, item) for key, item in overrides.items() if key in CHOICES}
                axes["experiment"] = [experiment]
                settings = {key: item for key, item in overrides.items() if key not in CHOICES}
                for choice in itertools.product(*axes.values()):
                    base, chosen = self._compose(dict(zip(axes, choice, strict=True)))
                    for config in _with_values(base, settings, chosen, math.prod(map(len, axes.values()))):
                        yield config, chosen, list(settings)

    def _choices(self, group: str, override: Override) -> list[str]:
        known = options(group, [CONF, *self.config_dirs])
        if override.is_discrete_sweep() and "glob(" in str(override.input_line):
            return cast(Any, override.value()).filter(known)
        names = ["none" if value is None else str(value) for value in arguments.values(override, integer=False)]
        if unknown := [name for name in names if name not in known]:
            raise InputError(f"Unknown option {group}={unknown[0]}. Choose from: {', '.join(known)}.")
        return names

    def _compose(self, choice: dict[str, str]) -> tuple[Config, dict[str, str]]:
        choice = {group: option for group, option in choice.items() if (group, option) != ("experiment", "none")}
        if (key := tuple(sorted(choice.items()))) not in self._composed:
            config = self.load([f"{group}={option}" for group, option in key])
            chosen = {group: config.hydra.runtime.choices[group] for group in GROUPS}
            plain = cast(
                Config,
                OmegaConf.to_container(OmegaConf.masked_copy(config, [k for k in map(str, config) if k != "hydra"])),
            )
            if unknown := plain.keys() - {*RUN_KEYS, *SWEEP_KEYS, *CHOICES, "protocol"}:
                raise InputError(f"Unknown key {min(unknown)} in a YAML file. Check its spelling and its indentation.")
            self._composed[key] = plain, chosen
        return self._composed[key]


def _with_values(base: Config, settings: dict[str, Override], chosen: dict[str, str], times: int) -> Iterator[Config]:
    axes = {}
    for key, override in settings.items():
        current, group = select(base, key, _ABSENT), key.partition(".")[0]
        # With +, an option's target may still take the key; it is checked against its signature later.
        is_addition = group in PARTS and (override.is_add() or override.is_force_add())
        if override.is_delete() or key in ("sweep", "protocol", "report") or (current is _ABSENT and not is_addition):
            known = base[group] if group in PARTS else [*RUN_KEYS, "method", "experiment", *SWEEP_KEYS[:-2]]
            owner = f"{group}={chosen[group]}" if group in PARTS else "The top level"
            listed = ", ".join(name for name in known if name != "_target_") or "no keys"
            raise InputError(f"Cannot set {override.input_line}: unknown key. {owner} has: {listed}.")
        integer = key not in TEXT_KEYS and (not isinstance(current, str | float) or "${" in str(current))
        axes[key] = arguments.values(override, integer)
        if key in TEXT_KEYS and not override.is_sweep_override() and isinstance(axes[key][0], int | float):
            axes[key] = [str(override.input_line).partition("=")[2]]
    seeds = axes.pop("seed", [base["seed"]])
    arguments.check_size(times * len(seeds) * math.prod(map(len, axes.values())))
    for choice in itertools.product(*axes.values()):
        plain = copy.deepcopy(base)
        for key, value in zip(axes, choice, strict=True):
            *parents, last = key.split(".")
            if not isinstance(parent := select(plain, ".".join(parents)) if parents else plain, dict):
                raise InputError(f"Cannot set {key}: unknown key.")
            parent[last] = value
        uses_seed = "seed}" in str(plain)
        resolved = _resolve(plain)
        for seed in seeds:
            checked("seed", seed, Natural)
            yield _resolve({**plain, "seed": seed}) if uses_seed else {**resolved, "seed": seed}


def _resolve(plain: Config) -> Config:
    try:
        return cast(Config, OmegaConf.to_container(OmegaConf.create(plain), resolve=True, throw_on_missing=True))
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key} is required. Add {error.full_key}=... to the command.") from None
    except OmegaConfBaseException as error:
        raise InputError(f"Cannot resolve {error.full_key}: {str(error).splitlines()[0]}") from None


def select(config: Config, key: str, default: Any = None) -> Any:
    value: Any = config
    for name in key.split("."):
        if not isinstance(value, dict) or name not in value:
            return default
        value = value[name]
    return value


def with_value(run: Run, key: str, value: Any) -> Run:
    """The same run with one `group.key` changed."""
    group, name = key.split(".")
    config = {**run.config, group: {**run.config[group], name: value}}
    run_id, configuration, _ = identity.identify(config)
    return replace(run, id=run_id, configuration=configuration, config=config, keys={**run.keys, key: value})


def _check_baseline(baseline: str, runs: list[Run]) -> None:
    """The words are those by which the report names a run."""
    words = {f"{group}=none" if name == "none" else name for run in runs for group, name in run.options.items()}
    words |= {f"{key.partition('.')[2]}={value}" for run in runs for key, value in run.keys.items()}
    if not words.issuperset(baseline.split()):
        raise InputError(f"report.baseline={baseline} is not in this sweep. Choose from: {', '.join(sorted(words))}.")


def _runs(jobs: list[tuple[Config, dict[str, str], list[str]]]) -> list[Run]:
    named = dict.fromkeys(key for _, _, keys in jobs for key in keys if key.partition(".")[0] in RUN_KEYS)
    runs: dict[str, Run] = {}
    for full, chosen, _ in jobs:
        config = {key: full.get(key, {}) for key in RUN_KEYS}
        checked("split", config["split"], Literal["test", "validation"])
        run_id, configuration, fingerprint = identity.identify(config)
        effective = identity.effective(config)
        keys = {key: select(effective, key) for key in named if key != "seed"}
        runs.setdefault(run_id, Run(run_id, configuration, config, fingerprint, chosen, keys))
    return list(runs.values())
