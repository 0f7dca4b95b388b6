"""From a choice of options to its config, before any key is set. Hydra composes each choice once."""

import copy
from collections.abc import Collection
from pathlib import Path
from typing import Any, cast

from hydra.core.override_parser.types import Override

from bench.core.errors import InputError
from bench.core.options import Config
from bench.sweep.catalogue import CONF, GROUPS, PARTS, options
from bench.sweep.compose import arguments, data_names
from bench.sweep.compose.hydra_files import Files, Loaded
from bench.sweep.compose.rates import Rate
from bench.sweep.compose.values import RUN_KEYS, SWEEP_KEYS

CHOICES = [*GROUPS, "tuned"]
SKEWS = ["imbalance", "diversity"]
Choice = dict[str, str]  # an option by group


class Choices:
    def __init__(self, config_dirs: list[Path]) -> None:
        self._config_dirs, self._files = config_dirs, Files(config_dirs)
        self._loaded: dict[tuple[tuple[str, str], ...], Loaded] = {}

    def named(self, group: str, override: Override) -> list[str]:
        """The options that an override asks for."""
        known = options(group, [CONF, *self._config_dirs])
        if override.is_delete() and "none" not in known:
            raise InputError(f"Cannot delete {group}: every run needs one. Choose from: {', '.join(known)}.")
        if override.is_delete():
            return ["none"]
        if override.is_discrete_sweep() and "glob(" in str(override.input_line):
            return cast(Any, override.value()).filter(known)
        names = ["none" if value is None else str(value) for value in arguments.values(override, integer=False)]
        if unknown := [name for name in names if name not in known]:
            raise InputError(f"Unknown option {group}={unknown[0]}. Choose from: {', '.join(known)}.")
        return names

    def compose(self, choice: Choice, keys: Collection[str]) -> tuple[Config, Choice]:
        """The config of a choice, and every group's option.

        Where the command swaps an option, the experiment's or the method's values for keys that the new one lacks are
        dropped.
        """
        loaded = self.load(choice | self._unskewed(choice, keys))
        config, chosen = copy.deepcopy(loaded.config), loaded.chosen
        for bundles in (["experiment"], ["experiment", "method"]):
            if choice.get(bundles[-1], "none") == "none":
                continue
            earlier = self.load({group: choice[group] for group in bundles})
            for group in (group for group in PARTS if chosen[group] != earlier.chosen[group]):
                if shared := config[group].keys() & earlier.config[group].keys() - {"_target_"}:
                    spilled = shared - self._own_keys(group, chosen[group])
                    for key in spilled & self._own_keys(group, earlier.chosen[group]):
                        del config[group][key]
        return config, chosen

    def rate(self, choice: Choice, node: str) -> Rate | None:
        """The learning rate that the files set, with its optimizer. A file that names none means its own default."""
        loaded = self.load(choice)
        if (rate := loaded.rates.get(node)) is None or rate.names_optimizer:
            return rate
        if (group := rate.file.partition("/")[0]) not in ("experiment", "method"):
            return rate
        own = self.load({group: loaded.chosen[group]}).rates[node]
        if group == "method" and own.optimizer != rate.optimizer:
            raise InputError(
                f"{rate.file}.yaml sets {node}.lr, which could be meant for {own.optimizer} or for {rate.optimizer}. "
                f"Set {node}.optimizer in that file too."
            )
        return own

    def load(self, choice: Choice) -> Loaded:
        choice = {group: option for group, option in choice.items() if (group, option) != ("experiment", "none")}
        if (key := tuple(sorted(choice.items()))) not in self._loaded:
            loaded = self._files.load([f"{group}={option}" for group, option in key])
            if unknown := loaded.config.keys() - {*RUN_KEYS, *SWEEP_KEYS, *CHOICES, "protocol"}:
                raise InputError(f"Unknown key {min(unknown)} in a YAML file. Check its spelling and its indentation.")
            loaded.config.update({group: {} for group in PARTS if group not in loaded.config})
            self._loaded[key] = loaded
        return self._loaded[key]

    def _unskewed(self, choice: Choice, keys: Collection[str]) -> Choice:
        """The groups to turn off: the default imbalance and merging apply only to the image sets.

        A built-in experiment does, since its file lists only how its protocol differs from the defaults.
        """
        loaded, experiment = self.load(choice), choice["experiment"]
        is_protocol = experiment != "none" and experiment in options("experiment", [CONF])
        if is_protocol or data_names.is_image_set(loaded.config["dataset"]):
            return {}
        asked = loaded.mentioned | {key.partition(".")[0] for key in keys}
        return {group: "none" for group in SKEWS if group not in asked}

    def _own_keys(self, group: str, option: str) -> set[str]:
        return set(self.load({group: option}).config[group])
