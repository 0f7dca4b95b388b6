"""Set, add and delete keys in a composed config, as Hydra's overrides do. This is far cheaper than composing again."""

import copy
import itertools
import math
from typing import Any, NamedTuple, cast

from hydra.core.override_parser.types import Override
from omegaconf import MISSING, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from bench.core.errors import InputError
from bench.core.options import Config, Natural, checked
from bench.core.spec import select
from bench.sweep.catalogue import PARTS
from bench.sweep.compose import arguments, data_names

RUN_KEYS = [*PARTS, "seed", "split"]
SWEEP_KEYS = ["output_dir", "name", "workers", "jobs", "debug", "save", "repeats", "tracker", "report", "sweep"]
TEXT_KEYS = {"name", "output_dir", "encoder.name", "model.name", "tracker.folder", "tracker.experiment"}
TEXT_KEYS |= {f"dataset.{key}" for key in ("path", "test_path", "schema", "sheet", "time_format")}
TEXT_KEYS |= {f"dataset.{key}" for key in ("label", "subclass", "text", "time", "label_time", "group")}
ABSENT: Any = object()


class Grid(NamedTuple):
    points: list[dict[str, Any]]  # each gives every key one value
    seeds: list[int]


def combinations(base: Config, settings: dict[str, Override], chosen: dict[str, str], times: int) -> Grid:
    """Each combination of the keys' values, and the seeds. `times` is how often the caller will ask."""
    axes = {key: _values(base, override, chosen) for key, override in settings.items()}
    if str(base["dataset"].get("_target_")).startswith("bench."):  # a user's own reader may take a pattern itself
        written = axes.get("dataset.path", [base["dataset"].get("path")])
        paths = [file for path in written for file in ([path] if path == MISSING else data_names.matches(path))]
        if paths != written:
            axes["dataset.path"] = paths
    seeds = [checked("seed", seed, Natural) for seed in axes.pop("seed", [base["seed"]])]
    arguments.check_size(times * len(seeds) * math.prod(map(len, axes.values())))
    return Grid([dict(zip(axes, choice, strict=True)) for choice in itertools.product(*axes.values())], seeds)


def with_values(base: Config, values: dict[str, Any]) -> Config:
    config = copy.deepcopy(base)
    for key in sorted(values, key=lambda key: key.count(".")):  # parents first
        assign(config, key, values[key] if values[key] is ABSENT else copy.deepcopy(values[key]))
    return config


def for_seeds(plain: Config, seeds: list[int]) -> list[Config]:
    """The resolved config for each seed."""
    if "seed}" in str(plain):
        return [resolve({**plain, "seed": seed}) for seed in seeds]
    resolved = resolve(plain)
    return [{**resolved, "seed": seed} for seed in seeds]


def _values(base: Config, override: Override, chosen: dict[str, str]) -> list[Any]:
    key = override.key_or_group
    current, (group, _, name) = select(base, key, ABSENT), key.partition(".")
    # With +, an option's target may still take the key; it is checked against its signature later.
    is_addition = group in PARTS and (override.is_add() or override.is_force_add())
    if key in ("sweep", "protocol", "report") or (current is ABSENT and not is_addition):
        known = base[group] if group in PARTS else [*RUN_KEYS, "method", "experiment", *SWEEP_KEYS[:-2]]
        owner = f"{group}={chosen[group]}" if group in PARTS else "The top level"
        listed = ", ".join(key for key in known if key != "_target_") or "no keys"
        adding = f" To add a key, write +{key}=...." if group in PARTS and not override.is_delete() else ""
        raise InputError(f"Cannot set {override.input_line}: unknown key. {owner} has: {listed}.{adding}")
    if override.is_delete():
        if group not in PARTS or name in ("_target_", "size", "device"):
            raise InputError(f"Cannot delete {key}: every run needs it. Give it another value instead.")
        if override.value() is not None and override.value() != current:
            raise InputError(f"Cannot delete {override.input_line}: its value is {current}. Write ~{key}.")
        return [ABSENT]
    values = arguments.values(
        override, key not in TEXT_KEYS and (not isinstance(current, str | float) or "${" in str(current))
    )
    if group in ("report", "name") and len(values) > 1:
        raise InputError(f"{key} holds for a whole sweep. Give it one value.")
    if key in TEXT_KEYS and not override.is_sweep_override() and isinstance(values[0], int | float):
        return [str(override.input_line).partition("=")[2]]
    return values


def assign(config: Config, key: str, value: Any) -> None:
    """Set a dotted key. A dict is merged into a dict, and ABSENT deletes the key."""
    name, _, rest = key.partition(".")
    present = config.get(name)
    if rest:
        if name == "optimizer" and isinstance(present, str):  # its name gives way to a node that can hold arguments
            config[name] = present = {"_target_": present}
        if not isinstance(present := config.setdefault(name, {}), dict):
            raise InputError(f"Cannot set {key}: {name} has no keys of its own.")
        assign(present, rest, value)
    elif value is ABSENT:
        config.pop(name, None)
    elif isinstance(value, dict) and (isinstance(present, dict) or (name == "optimizer" and present)):
        for inner, item in value.items():
            assign(config, f"{name}.{inner}", item)
    else:
        config[name] = value


def resolve(plain: Config) -> Config:
    try:
        resolved = OmegaConf.to_container(OmegaConf.create(plain), resolve=True, throw_on_missing=True)
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key} is required. Add {error.full_key}=... to the command.") from None
    except OmegaConfBaseException as error:
        raise InputError(f"Cannot resolve {error.full_key}: {str(error).splitlines()[0]}") from None
    return cast(Config, resolved)
