"""From a command line to a sweep."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, NamedTuple

from bench.core.errors import InputError
from bench.core.options import Config, Count, checked
from bench.core.spec import digest, select, used
from bench.core.store import KEEPABLE
from bench.metrics.registry import METRICS
from bench.sweep.catalogue import CONF, check_config_dirs
from bench.sweep.compose import arguments, tuned
from bench.sweep.compose.choices import Choices
from bench.sweep.compose.grids import Grids, Overrides, Point
from bench.sweep.compose.values import RUN_KEYS, for_seeds, resolve, with_values
from bench.sweep.context import Context
from bench.sweep.plan import Run, Sweep

WHOLE_SWEEP = ["output_dir", "workers", "jobs", "debug", "save", "tracker"]
REPORT_KEYS: dict[str, Any] = {"baseline": str, "extras": list[str], "classes": list[str | int]}
REPORT_KEYS |= {"marked": list[str], "marked_note": str, "names": dict[str, str]}
REPORT_KEYS["metric"] = Literal[tuple(name for name, metric in METRICS.items() if metric.can_rank)]


class Composed(NamedTuple):
    config: Config  # resolved, with the keys of the sweep as a whole
    chosen: dict[str, str]  # every group's option
    choice: dict[str, str]  # those that were asked for
    keys: list[str]  # those that were set
    is_tuned: bool
    tuned: dict[str, Any]  # the tuned values that the command has left in force
    seed_is_given: bool


class Composer:
    def __init__(self, config_dirs: list[Path]) -> None:
        self.config_dirs = [folder.expanduser().resolve() for folder in config_dirs]
        check_config_dirs(self.config_dirs)
        self._choices = Choices(self.config_dirs)
        self._grids = Grids(self._choices)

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
            tracker=settings["tracker"] if settings["tracker"].get("_target_") else {},
            name_is_given=bool(settings["name"]),
        )

    def jobs(self, command: list[str]) -> list[Composed]:
        given = arguments.parse([argument for argument in command if not arguments.is_for_hydra(argument)])
        experiments = self._choices.named("experiment", given["experiment"]) if "experiment" in given else ["none"]
        saved, jobs = tuned.TunedValues([*self.config_dirs, CONF]), list[Composed]()
        assumed: dict[Path, tuned.Settings] = {}
        for point in self._grids.points(experiments, given):
            cell, values = point.cell, self._tuned_values(point, saved, given, assumed)
            in_force = {key: value for key, value in values.items() if key not in point.values}
            saved.note_use(cell.chosen, in_force)
            for config in for_seeds(self._grids.config(point, values), point.seeds):
                keys, seed_is_given = list(point.values), "seed" in cell.overrides
                jobs.append(Composed(config, cell.chosen, cell.choice, keys, bool(values), in_force, seed_is_given))
        if not jobs:
            raise InputError("The command picks no option, so it has no run. Check its glob(...).")
        saved.show_notes()
        return _scored_alike(jobs)

    def _tuned_values(
        self, point: Point, saved: tuned.TunedValues, given: Overrides, assumed: dict[Path, tuned.Settings]
    ) -> dict[str, Any]:
        """The tuned values for this point, if they were chosen on its data and with its keys. `assumed` is a cache."""
        chosen = point.cell.chosen
        if point.cell.tuned:
            return saved.named(point.cell.tuned)
        if not saved.has_any(chosen):
            return {}
        untuned = resolve(with_values(point.cell.base, point.values))
        if not (found := saved.find(chosen, untuned)):
            return {}
        tuned.check_order(untuned)
        if not found.tuned_with and not any(key.partition(".")[0] in (*tuned.DECIDING, "evaluation") for key in given):
            return found.values  # the experiment and the method stand as they are
        if not found.tuned_with and found.file not in assumed:
            assumed[found.file] = self._own_settings(chosen, found.values, given)
        settings = found.tuned_with or assumed[found.file]
        if changed := tuned.changes(resolve(self._grids.config(point, found.values)), settings, found, point.values):
            if found.values.keys() - point.values.keys():
                saved.note_change(chosen, changed)
            return {}
        return found.values

    def _own_settings(self, chosen: dict[str, str], values: dict[str, Any], given: Overrides) -> tuned.Settings:
        """The settings to assume for a tuned file that lists none: those of its experiment and method, on this data."""
        picked = arguments.parse([f"{group}={option}" for group, option in tuned.options(tuned.owner(chosen)).items()])
        picked |= {key: override for key, override in given.items() if key.partition(".")[0] == "dataset"}
        points = self._grids.points([chosen["experiment"]], picked)
        configs = [resolve(self._grids.config(point, values)) for point in points]
        has_network = "trainer.lr" in configs[0]["protocol"]["tune"]
        return tuned.settings_of(config if has_network else used(config, ()) for config in configs)


def _scored_alike(jobs: list[Composed]) -> list[Composed]:
    """If one test-then-train run is tuned, leave the validation rows out of the scores of all runs."""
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
    """A key's value for the tables. An optimizer whose arguments have their own columns is shown by its name."""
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
        keys = {key: _value(job.config, key, named) for key in named}
        repeats = checked("repeats", job.config["repeats"], Count)
        arguments.check_size(repeats)
        runs.append(Run(config, dict(job.chosen), keys, given, job.tuned, 1 if job.seed_is_given else repeats))
    return runs
