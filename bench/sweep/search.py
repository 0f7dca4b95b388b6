"""Choose each method's keys on validation data, with one budget for all."""

import itertools
import json
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
from hydra.core.override_parser.types import Override

from bench.core.errors import InputError
from bench.core.options import Config
from bench.core.spec import LEARNER, select
from bench.report.results import Tables
from bench.sweep.compose import arguments, tuned
from bench.sweep.compose.composer import Composed, Composer
from bench.sweep.compose.values import ABSENT
from bench.sweep.plan import Run, Sweep

FACTORS = (0.3, 1.0, 3.0)
FIRST_SEED = 100
Candidate = tuple[Any, ...]  # a value for each searched key


@dataclass
class Search:
    """The candidates and their scores for one method or learner."""

    owner: str  # as tuned.owner names it
    keys: list[str]
    candidates: list[Candidate]
    scores: dict[Candidate, float] = field(default_factory=dict)  # of those whose runs all finished
    problems: set[str] = field(default_factory=set)  # as tuned.problem_of names them
    higher_is_better: bool = True
    settings: dict[Candidate, tuned.Settings] = field(default_factory=dict)  # of the runs behind each score

    @property
    def options(self) -> dict[str, str]:
        """The choice of options that selects its runs."""
        return tuned.options(self.owner)

    @property
    def best(self) -> Candidate:
        pick = max if self.higher_is_better else min
        return pick(self.scores, key=self.scores.__getitem__)

    def drop(self, key: str) -> None:
        place = self.keys.index(key)
        del self.keys[place]
        self.candidates = list(dict.fromkeys(one[:place] + one[place + 1 :] for one in self.candidates))

    def words(self, candidate: Candidate) -> str:
        return " ".join(f"{key}={value!r}" for key, value in zip(self.keys, candidate, strict=True))

    def beyond_the_edge(self) -> list[Candidate]:
        """For each number in which the best candidate is the lowest or the highest tried, one step further."""
        if not self.scores:
            return []
        found = []
        for place, value in enumerate(best := self.best):
            tried = {candidate[place] for candidate in self.candidates}
            if len(tried) < 2 or not all(type(one) in (int, float) and one > 0 for one in tried):
                continue
            if value in (min(tried), max(tried)):
                further = value**2 / min(tried - {value}, key=lambda other: abs(other - value))
                further = max(round(further), 1) if all(type(one) is int for one in tried) else float(f"{further:.2g}")
                found.append((*best[:place], further, *best[place + 1 :]))
        return [candidate for candidate in found if candidate not in self.candidates]


class Tuning:
    def __init__(self, composer: Composer, overrides: list[str], seeds: int) -> None:
        """A learner's key with several values is searched. A swept part of the scenario is averaged over."""
        self._given = arguments.parse([override for override in overrides if not arguments.is_for_hydra(override)])
        self._searched = {key: override for key, override in self._given.items() if _is_searched(override)}
        fixed = [override for override in overrides if override.lstrip("+").partition("=")[0] not in self._searched]
        self._composer = composer
        self._fixed = [*fixed, f"seed={FIRST_SEED}-{FIRST_SEED + seeds - 1}", "split=validation", "tuned=none"]
        jobs = composer.jobs(self._fixed)
        self._check(jobs)
        self.experiment = jobs[0].chosen["experiment"]
        self.skipped: list[str] = []  # what is not searched, and why
        self.searches: list[Search] = []
        by_owner = defaultdict(list)
        for job in jobs:
            by_owner[tuned.owner(job.chosen)].append(job)
        self._lacking = {owner: self._keys_of_others(own) for owner, own in by_owner.items()}
        for owner, own in by_owner.items():
            if grid := self._grid(owner, own):
                candidates = list(dict.fromkeys(itertools.product(*grid.values())))
                self.searches.append(Search(owner, list(grid), candidates, problems=_problems(own)))
            else:
                self.skipped.append(f"{owner}: it has no key to tune.")
        self._check_something_is_left()

    def _keys_of_others(self, jobs: list[Composed]) -> set[str]:
        """The command's keys that went to other methods, and not to the one of these jobs."""
        keys = {key for key in self._given if key.partition(".")[0] in LEARNER and "." in key}
        return keys - {key for job in jobs for key in job.keys}

    def _check(self, jobs: list[Composed]) -> None:
        if len({job.chosen["experiment"] for job in jobs}) > 1:
            raise InputError("Tuning is per experiment. Give one experiment=....")
        if any(job.chosen["method"] == "none" for job in jobs) and not (self._searched or "learner" in self._given):
            raise InputError("Say what to tune: method=..., or a learner with a grid, as in learner.alpha=1,10.")
        for key, override in self._searched.items():
            if not any(_applies(override, job.config) for job in jobs):
                raise InputError(f"No method here has the key {key}. Check its spelling, or add it as +{key}=....")
        for job in jobs:
            tuned.check_order(job.config)

    def _check_something_is_left(self) -> None:
        if not self.searches:
            raise InputError(
                f"Nothing is left to tune. {' '.join(self.skipped)} Give a grid, as in learner.alpha=1,10."
            )

    def _grid(self, owner: str, jobs: list[Composed]) -> dict[str, list[Any]]:
        """The command's keys that the method has; else the method's own."""
        config = jobs[0].config
        for group in ("encoder", *LEARNER):
            if any(job.config[group] != config[group] for job in jobs):
                raise InputError(
                    f"{owner} comes with several settings of {group}, and one choice would be saved for all. "
                    "Give each a method file of its own, or name the key to search, with its values."
                )
        grid = {key: _values(override) for key, override in self._searched.items() if _applies(override, config)}
        self.skipped += [f"{key} for {owner}: it has no such key." for key in self._searched if key not in grid]
        if grid:
            return grid
        for key in (key for key in config["protocol"]["tune"] if key not in self._given):
            if not isinstance(value := select(config, key), int | float):
                raise InputError(f"{owner} has no number {key} to tune. Correct protocol.tune in its file.")
            grid[key] = [float(f"{value * factor:.3g}") for factor in FACTORS]
        return grid

    def sweep(self) -> Sweep:
        """A sweep of every candidate so far. Those of earlier rounds are found in the store."""
        keys, runs = [key for search in self.searches for key in search.keys], list[Run]()
        for search in self.searches:
            choice = [f"{group}={option}" for group, option in search.options.items()]
            fixed = [
                one for one in self._fixed if one.lstrip("+~").partition("=")[0] not in self._lacking[search.owner]
            ]
            for candidate in search.candidates:
                values = [f"++{key}={json.dumps(value)}" for key, value in zip(search.keys, candidate, strict=True)]
                sweep = self._composer.sweep([*fixed, *choice, *values])
                runs += sweep.runs
        named = dict.fromkeys([*(key for run in runs for key in run.keys), *keys])
        runs = [replace(run, keys={key: select(run.config, key) for key in named}) for run in runs]
        name = sweep.name if sweep.name_is_given else f"tuning_{self.experiment}"
        return replace(sweep, runs=runs, name=name, report={**sweep.report, "extras": []})

    def score(self, results: Tables) -> None:
        """Record each candidate's mean score. One that has a failed run gets none."""
        for search in list(self.searches):
            runs = results.runs[(results.runs[list(search.options)] == pd.Series(search.options)).all(axis=1)]
            for key in [key for key in search.keys if runs[key].isna().all()]:
                self.skipped.append(f"{key} for {search.owner}: it cannot change the result.")
                search.drop(key)
            if not search.keys:
                self.searches.remove(search)
                continue
            search.higher_is_better = results.higher_is_better
            for candidate in search.candidates:
                own = runs[_have(runs, search.keys, candidate)]
                if len(own) and own[results.metric].notna().all():
                    search.scores[candidate] = own[results.metric].mean()
                    search.settings[candidate] = tuned.settings_of(map(results.config, own["run_id"]))
        self._check_something_is_left()

    def widen(self, budget: int) -> bool:
        """Add candidates beyond the edges of the grids. Returns whether any method got one."""
        before = sum(len(search.candidates) for search in self.searches)
        for search in self.searches:
            search.candidates += search.beyond_the_edge()[: max(budget - len(search.candidates), 0)]
        return sum(len(search.candidates) for search in self.searches) > before


def _is_searched(override: Override) -> bool:
    group, _, key = override.key_or_group.partition(".")
    return group in LEARNER and bool(key) and not override.is_delete() and len(_values(override)) > 1


def _applies(override: Override, config: Config) -> bool:
    return override.is_add() or override.is_force_add() or select(config, override.key_or_group, ABSENT) is not ABSENT


def _problems(jobs: list[Composed]) -> set[str]:
    first_seed = {json.dumps(job.config): job.config for job in jobs if job.config["seed"] == FIRST_SEED}
    return set(map(tuned.problem_of, first_seed.values()))


def _have(runs: pd.DataFrame, keys: list[str], candidate: Candidate) -> pd.Series:
    """Which runs have the candidate's values. The table holds a list as its text."""
    wanted = [str(json.loads(json.dumps(value))) if isinstance(value, tuple) else value for value in candidate]
    return pd.Series([list(row) == wanted for row in runs[keys].itertuples(index=False)], runs.index, dtype=bool)


def _values(override: Override) -> list[Any]:
    return [_hashable(value) for value in arguments.values(override, integer=True)]


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list) else value
