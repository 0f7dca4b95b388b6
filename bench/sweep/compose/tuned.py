"""The values that bench.tune has chosen. They apply only to the data and the settings that chose them."""

import glob
import json
import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

import yaml
from omegaconf import OmegaConf

from bench.core.errors import InputError
from bench.core.options import Config
from bench.core.spec import LEARNER, digest
from bench.sweep.compose import data_names
from bench.sweep.compose.hydra_files import short_errors
from bench.sweep.compose.values import RUN_KEYS

log = logging.getLogger(__name__)
VALIDATION_SHARE = 0.2  # of a stream, under test-then-train
RECORD, SETTINGS = "tuned_on", "tuned_with"
DECIDING = ("encoder", "imbalance", "diversity", "stream", *LEARNER, "decision")  # what a best value depends on
INCIDENTAL = {"trainer.device", "trainer.engine", "stream.checkpoints"}  # they change nothing that is learned
Settings = dict[str, list[Any]]  # by dotted key, the values that it took in the runs that chose


class Saved(NamedTuple):
    file: Path
    values: dict[str, Any]  # by dotted key
    tuned_on: frozenset[str]  # empty in a file that does not say, such as one written by hand
    tuned_with: Settings  # likewise


def owner(chosen: dict[str, str]) -> str:
    """The name that tuned values are saved under: the method's, or without one the learner's."""
    return chosen["method"] if chosen["method"] != "none" else f"learner={chosen['learner']}"


def options(name: str) -> dict[str, str]:
    """The choice of options that selects an owner's runs."""
    if name.startswith("learner="):
        return {"method": "none", "learner": name.removeprefix("learner=")}
    return {"method": name}


def settings_of(configs: Iterable[Config]) -> Settings:
    """The values that each deciding key has in these configs. A key that a config lacks is None there."""
    runs = list(map(_deciding, configs))
    keys = dict.fromkeys(key for run in runs for key in run)
    return {key: list({repr(run.get(key)): run.get(key) for run in runs}.values()) for key in keys}


def _deciding(config: Config) -> dict[str, Any]:
    """The keys on which tuned values depend, without the groups that the learner does not use."""
    keys = _dotted({group: config[group] or {"_target_": None} for group in DECIDING if config[group] is not None})
    if in_time(config):
        keys["evaluation.delay"] = config["evaluation"]["delay"]
    return {key: value for key, value in keys.items() if key not in INCIDENTAL}


def changes(config: Config, settings: Settings, saved: Saved, given: Collection[str]) -> list[str]:
    """The keys in which a config that has the saved values differs from the runs that chose them.

    The command may overrule a tuned key, but for the optimizer, since a tuned rate would follow it. A key without a
    record counts if the command adds it to a recorded option, and not if a later version does.
    """
    keys, free = _deciding(config), saved.values.keys() - {"trainer.optimizer"}
    changed = [key for key, values in settings.items() if key not in free and keys.get(key) not in values]
    has_network = "model._target_" in settings
    for key in sorted(keys.keys() - settings.keys() - free):
        group = key.partition(".")[0]
        is_recorded = f"{group}._target_" in settings and (group != "trainer" or has_network)
        if is_recorded and any(key == name or key.startswith(f"{name}.") for name in given):
            changed.append(key)
    return changed


def in_time(config: Config) -> bool:
    return "delay" in config["evaluation"]


def problem_of(config: Config) -> str:
    """A hash of the data and the protocol. The validation rows of one protocol are test rows of the other."""
    return f"{data_names.content_of(config['dataset'])} {'prequential' if in_time(config) else 'holdout'}"


class TunedValues:
    """Finds the values for the runs of one sweep. The first folder that has some for a run's data wins."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        self._saved: dict[tuple[Path, str], list[Saved]] = {}
        self._problems: dict[str, str] = {}
        self._unused: dict[str, set[str]] = defaultdict(set)  # by data set, the owners that were tuned on another
        self._unchecked: set[Path] = set()
        self._changed: dict[str, set[str]] = defaultdict(set)  # by what has changed, the owners that run untuned
        self._used: dict[str, None] = {}

    def named(self, option: str) -> dict[str, Any]:
        """The values of `tuned=option`, which asks for them whatever the data."""
        files = (folder / "tuned" / f"{option}.yaml" for folder in self._folders)
        return _read(next(filter(Path.is_file, files))).values

    def has_any(self, chosen: dict[str, str]) -> bool:
        return any(self._by_folder(chosen))

    def find(self, chosen: dict[str, str], config: Config) -> Saved | None:
        """The values that were saved for the config's data, if any."""
        key = json.dumps([config["dataset"], in_time(config)])
        if key not in self._problems:
            self._problems[key] = problem_of(config)
        for saved in self._by_folder(chosen):
            fitting = [one for one in saved if self._problems[key] in one.tuned_on]
            if fitting:
                return min(fitting, key=lambda one: len(one.tuned_on))
            for one in saved:
                if not one.tuned_on:
                    self._unchecked.add(one.file)
                    return one
        self._unused[data_names.name_of(config["dataset"])].add(owner(chosen))
        return None

    def _by_folder(self, chosen: dict[str, str]) -> list[list[Saved]]:
        return [self._saved_in(folder / "tuned" / chosen["experiment"], owner(chosen)) for folder in self._folders]

    def _saved_in(self, folder: Path, name: str) -> list[Saved]:
        if (folder, name) not in self._saved:
            self._saved[folder, name] = _saved(folder, name)
        return self._saved[folder, name]

    def note_change(self, chosen: dict[str, str], keys: list[str]) -> None:
        parts = dict.fromkeys(key.removesuffix("._target_") for key in keys)
        names = [part for part in parts if not any(part.startswith(f"{other}.") for other in parts)]
        self._changed[" and ".join(names)].add(owner(chosen))

    def note_use(self, chosen: dict[str, str], values: dict[str, Any]) -> None:
        if values:
            self._used[" ".join([owner(chosen), *(f"{key}={value}" for key, value in values.items())])] = None

    def show_notes(self) -> None:
        for data, owners in self._unused.items():
            log.warning(
                "%s: run untuned on %s, since the saved values were chosen on other data or under another "
                "evaluation. bench.tune chooses values for this data.",
                ", ".join(sorted(owners)),
                data,
            )
        for changed, owners in self._changed.items():
            log.warning(
                "%s: run untuned, since the saved values were chosen with another %s. bench.tune chooses values "
                "for this setting.",
                ", ".join(sorted(owners)),
                changed,
            )
        if self._used:
            log.warning("Tuned values apply, unless you add tuned=none: %s.", "; ".join(self._used))
        for file in sorted(self._unchecked):
            log.warning("%s does not say on which data it was chosen, so it applies to any. See tuned=none.", file)


def _saved(folder: Path, name: str) -> list[Saved]:
    files = [folder / f"{name}.yaml", *sorted(folder.glob(f"{glob.escape(name)}@*.yaml"))]
    return [_read(file) for file in files if file.is_file()]


def _read(file: Path) -> Saved:
    with short_errors(str(file)):
        content = cast(Config, OmegaConf.to_container(OmegaConf.merge({}, OmegaConf.load(file))))
        tuned_on = frozenset(content.pop(RECORD, None) or [])
        tuned_with = {key: list(values) for key, values in dict(content.pop(SETTINGS, None) or {}).items()}
    if unknown := content.keys() - {*RUN_KEYS, "protocol"}:
        raise InputError(f"Unknown key {min(unknown)} in {file}. Check its spelling and its indentation.")
    return Saved(file, _dotted(content), tuned_on, tuned_with)


def _dotted(content: Config, prefix: str = "") -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in content.items():
        if isinstance(value, dict):
            values |= _dotted(value, f"{prefix}{key}.")
        else:
            values[f"{prefix}{key}"] = value
    return values


def save(
    folder: Path, name: str, values: dict[str, Any], problems: Iterable[str], settings: Settings, comments: list[str]
) -> Path:
    """Replaces the values for the same data, and leaves those for other data alone."""
    tuned_on, earlier = sorted(problems), _saved(folder, name)
    replaced = [one.file for one in earlier if one.tuned_on in (frozenset(tuned_on), frozenset())]
    if replaced:
        file = replaced[0]
    elif (folder / f"{name}.yaml").exists():
        file = folder / f"{name}@{digest(tuned_on)[:8]}.yaml"
    else:
        file = folder / f"{name}.yaml"
    content = OmegaConf.create({RECORD: tuned_on})
    for key, value in values.items():
        OmegaConf.update(content, key, value)
    text = "".join(f"# {line}\n" for line in comments) + OmegaConf.to_yaml(content)
    folder.mkdir(parents=True, exist_ok=True)
    file.write_text(text + yaml.safe_dump({SETTINGS: settings}, default_flow_style=None), encoding="utf-8")
    return file


def check_order(config: Config) -> None:
    """Refuse a reordered or thinned stream, whose first fifth would not be the validation rows."""
    stream, imbalance = (str(config[group].get("_target_")) for group in ("stream", "imbalance"))
    if in_time(config) and not (stream.endswith(".file_order") and imbalance.endswith(".none")):
        raise InputError(
            "Under test-then-train, tuned values need stream=file_order and imbalance=none: else rows that chose them "
            "could be scored. Use those, or run with tuned=none."
        )


def without_validation_rows(config: Config, share_is_given: bool) -> Config:
    """The config of a run that is compared with a tuned one under test-then-train."""
    if not in_time(config) or config["split"] != "test":
        return config
    share = config["evaluation"].get("unscored", 0)
    if not isinstance(share, int | float) or share >= VALIDATION_SHARE:
        return config
    if share_is_given:
        raise InputError(
            f"evaluation.unscored={share} would score rows that chose the tuned values. "
            f"Give {VALIDATION_SHARE} or more, or add tuned=none."
        )
    return {**config, "evaluation": {**config["evaluation"], "unscored": VALIDATION_SHARE}}
