"""From a command line to a sweep. Hydra composes each choice of options once, and the values are set afterwards."""

import copy
import itertools
import math
import re
import shlex
import sys
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple, cast

from hydra.core.override_parser.types import Override

from bench.core.errors import InputError
from bench.core.options import Config, Count, checked
from bench.core.spec import digest, select
from bench.core.store import KEEPABLE
from bench.metrics.registry import METRICS
from bench.sweep.catalogue import CONF, GROUPS, PARTS, check_config_dirs, options
from bench.sweep.compose import arguments, data_names, tuned
from bench.sweep.compose.hydra_files import Files, Loaded
from bench.sweep.compose.values import ABSENT, RUN_KEYS, SWEEP_KEYS, combinations, for_seeds, with_values
from bench.sweep.context import Context
from bench.sweep.plan import Run, Sweep

CHOICES = [*GROUPS, "tuned"]
SKEWS = ["imbalance", "diversity"]
WHOLE_SWEEP = ["output_dir", "workers", "jobs", "debug", "save"]
REPORT_KEYS: dict[str, Any] = {"baseline": str, "extras": list[str], "classes": list[str | int]}
REPORT_KEYS |= {"marked": list[str], "marked_note": str}
REPORT_KEYS["metric"] = Literal[tuple(name for name, metric in METRICS.items() if metric.can_rank)]


class Composed(NamedTuple):
    config: Config  # resolved, with the keys of the sweep as a whole
    chosen: dict[str, str]  # every group's option
    choice: dict[str, str]  # those that were asked for
    keys: list[str]  # those that were set
    is_tuned: bool


class Composer:
    def __init__(self, config_dirs: list[Path]) -> None:
        self.config_dirs = [folder.expanduser().resolve() for folder in config_dirs]
        check_config_dirs(self.config_dirs)
        self._loaded: dict[tuple[tuple[str, str], ...], Loaded] = {}
        self._files = Files(self.config_dirs)

    def sweep(self, command: list[str]) -> Sweep:
        for_hydra = list(filter(arguments.is_for_hydra, command))
        if for_hydra and "hydra/launcher=" not in str(for_hydra):
            raise InputError(f"{for_hydra[0]} has no effect without hydra/launcher=.... For folders, set output_dir.")
        jobs = self.jobs(command)
        settings, chosen = jobs[0].config, jobs[0].chosen
        if any(job.config[key] != settings[key] for job in jobs for key in WHOLE_SWEEP):
            raise InputError(f"{', '.join(WHOLE_SWEEP)} hold for a whole sweep. Give each one value, as in save=[a,b].")
        experiments = {job.chosen["experiment"] for job in jobs}
        name = settings["name"] or (chosen["experiment"] if experiments == {chosen["experiment"]} - {"none"} else None)
        if name and (name.lower() == "runs" or not re.fullmatch(r"\w[\w .+=-]*", name)):
            raise InputError(f"name={name} cannot name a sweep's folder. Use letters, digits, - and _, and not 'runs'.")
        if checked("debug", settings["debug"], bool) and for_hydra:
            raise InputError("debug=true runs in this process. Leave hydra/launcher out.")
        workers = checked("workers", settings["workers"], Count | Literal["auto"])
        save = [settings["save"]] if isinstance(settings["save"], str) else settings["save"] or []
        context = Context(
            Path(str(checked("output_dir", settings["output_dir"], str))).expanduser(),
            tuple(checked("save", save, list[Literal[KEEPABLE]])),  # type: ignore[valid-type]
            tuple(self.config_dirs),
            search_path=digest([str(entry.absolute()) for entry in [*map(Path, sys.path), *self.config_dirs]]),
        )
        report = {key: checked(f"report.{key}", settings["report"][key], kind) for key, kind in REPORT_KEYS.items()}
        return Sweep(
            runs=_runs(jobs),
            context=context,
            name=name,
            workers=None if workers == "auto" else workers,
            jobs=checked("jobs", settings["jobs"], Count),
            debug=settings["debug"],
            report={**report, "baseline_given": any(argument.startswith("report.baseline=") for argument in command)},
            launcher=for_hydra,
            name_is_given=bool(settings["name"]),
        )

    def jobs(self, command: list[str]) -> list[Composed]:
        """The command line beats an experiment's grids."""
        given = arguments.parse([argument for argument in command if not arguments.is_for_hydra(argument)])
        saved, jobs = tuned.TunedValues([*self.config_dirs, CONF]), list[Composed]()
        for experiment in self._choices("experiment", given["experiment"]) if "experiment" in given else ["none"]:
            for grid in checked("sweep", self._load({"experiment": experiment}).config["sweep"] or [""], list[str]):
                jobs += self._grid(experiment, arguments.parse(shlex.split(grid)), given, saved)
        if not jobs:
            raise InputError("The command picks no option, so it has no run. Check its glob(...).")
        saved.show_notes()
        return _scored_alike(jobs)

    def _grid(
        self, experiment: str, grid: dict[str, Override], given: dict[str, Override], saved: tuned.TunedValues
    ) -> Iterator[Composed]:
        overrides = {**grid, **given}
        axes = {key: self._choices(key, item) for key, item in overrides.items() if key in CHOICES}
        axes["experiment"] = [experiment]
        for picked in itertools.product(*axes.values()):
            choice = dict(zip(axes, picked, strict=True))
            tuned_option = choice.pop("tuned", None)
            base, chosen = self._compose(choice, overrides)
            settings = {
                key: item
                for key, item in overrides.items()
                if key not in CHOICES and (key in given or not _is_stale(key, base, given))
            }
            points, seeds = combinations(base, settings, chosen, math.prod(map(len, axes.values())))
            for point in points:
                configs = for_seeds(with_values(base, point), seeds)
                found = saved.named(tuned_option) if tuned_option else saved.find(chosen, configs[0])
                if found:
                    swapped = self._swapped(chosen)
                    found = {key: value for key, value in found.items() if not _is_stale(key, base, swapped)}
                    configs = for_seeds(with_values(with_values(base, found), point), seeds)
                for config in configs:
                    yield Composed(config, chosen, choice, list(point), bool(found))

    def _choices(self, group: str, override: Override) -> list[str]:
        known = options(group, [CONF, *self.config_dirs])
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

    def _compose(self, choice: dict[str, str], keys: Collection[str]) -> tuple[Config, dict[str, str]]:
        """An experiment's or a method's values for one option do not spill into another that lacks those keys."""
        config, chosen, _ = self._load(choice | self._unskewed(choice, keys))
        config = copy.deepcopy(config)
        for bundles in (["experiment"], ["experiment", "method"]):
            if choice.get(bundles[-1], "none") != "none":
                earlier, options_before, _ = self._load({group: choice[group] for group in bundles})
                for group in (group for group in PARTS if chosen[group] != options_before[group]):
                    if shared := config[group].keys() & earlier[group].keys() - {"_target_"}:
                        for key in shared - self._own_keys(group, chosen[group]):
                            if key in self._own_keys(group, options_before[group]):
                                del config[group][key]
        return config, chosen

    def _unskewed(self, choice: dict[str, str], keys: Collection[str]) -> dict[str, str]:
        """The defaults thin and merge the image sets. Other data stays whole, unless something asks for a skew.

        A built-in experiment does, since its file lists only how its protocol differs from the defaults.
        """
        loaded, experiment = self._load(choice), choice["experiment"]
        is_protocol = experiment != "none" and experiment in options("experiment", [CONF])
        if is_protocol or data_names.is_image_set(loaded.config["dataset"]):
            return {}
        asked = loaded.mentioned | {key.partition(".")[0] for key in keys}
        return {group: "none" for group in SKEWS if group not in asked}

    def _swapped(self, chosen: dict[str, str]) -> set[str]:
        """The groups that have another option than the one whose keys were tuned."""
        owner = "learner" if chosen["method"] == "none" else "method"
        usual = self._load({group: chosen[group] for group in ("experiment", owner)}).chosen
        return {group for group in PARTS if chosen[group] != usual[group]}

    def _own_keys(self, group: str, option: str) -> set[str]:
        return set(self._load({group: option}).config[group])

    def _load(self, choice: dict[str, str]) -> Loaded:
        choice = {group: option for group, option in choice.items() if (group, option) != ("experiment", "none")}
        if (key := tuple(sorted(choice.items()))) not in self._loaded:
            loaded = self._files.load([f"{group}={option}" for group, option in key])
            if unknown := loaded.config.keys() - {*RUN_KEYS, *SWEEP_KEYS, *CHOICES, "protocol"}:
                raise InputError(f"Unknown key {min(unknown)} in a YAML file. Check its spelling and its indentation.")
            loaded.config.update({group: {} for group in PARTS if group not in loaded.config})
            self._loaded[key] = loaded
        return self._loaded[key]


def _is_stale(key: str, base: Config, replaced: Collection[str]) -> bool:
    """A key for an option that has been replaced by one without it."""
    return key.partition(".")[0] in replaced and select(base, key, ABSENT) is ABSENT


def _scored_alike(jobs: list[Composed]) -> list[Composed]:
    """Under test-then-train, one tuned run takes the validation rows out of the scores of all."""
    chosen_in_time = [job for job in jobs if job.is_tuned and tuned.in_time(job.config)]
    if not chosen_in_time:
        return jobs
    for job in chosen_in_time:
        tuned.check_order(job.config)
    return [
        job._replace(config=tuned.without_validation_rows(job.config, "evaluation.unscored" in job.keys))
        for job in jobs
    ]


def _value(config: Config, key: str, named: Iterable[str]) -> Any:
    """An optimizer whose arguments have columns of their own goes by its name."""
    value = select(config, key)
    has_columns = isinstance(value, dict) and any(other.startswith(f"{key}.") for other in named)
    return value.get("_target_", value) if has_columns else value


def _runs(jobs: list[Composed]) -> list[Run]:
    named = dict.fromkeys(key for job in jobs for key in job.keys if key.partition(".")[0] in (*RUN_KEYS, "protocol"))
    runs = []
    for job in jobs:
        config = {key: job.config[key] for key in RUN_KEYS}
        checked("split", config["split"], Literal["test", "validation"])
        given = tuple(group for group, option in job.choice.items() if (group, option) != ("experiment", "none"))
        runs.append(Run(config, dict(job.chosen), {key: _value(job.config, key, named) for key in named}, given))
    return runs
