"""From the overrides of an experiment's grids and of a command to points, each of which gives every key one value."""

import itertools
import logging
import math
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

from hydra.core.override_parser.types import Override

from bench.core.options import Config, checked
from bench.core.spec import select
from bench.sweep.compose import arguments, rates
from bench.sweep.compose.choices import CHOICES, Choice, Choices
from bench.sweep.compose.values import ABSENT, combinations, with_values

log = logging.getLogger(__name__)
Overrides = dict[str, Override]  # by key or group


class Cell(NamedTuple):
    """One choice of options in one grid."""

    choice: Choice  # the options that were asked for
    chosen: Choice  # every group's
    base: Config
    tuned: str | None  # the option of `tuned`, if one was asked for
    grid: Overrides
    overrides: Overrides  # of keys, by the grid and the command
    siblings: int  # how many cells the grid has


class Point(NamedTuple):
    cell: Cell
    values: dict[str, Any]  # by dotted key
    seeds: list[int]


class Grids:
    def __init__(self, choices: Choices) -> None:
        self._choices = choices

    def points(self, experiments: list[str], given: Overrides) -> Iterator[Point]:
        """Every point of the sweep.

        The command overrides an experiment's grids, and a key goes to the options with it.
        """
        cells = [cell for name in experiments for grid in self._grids(name) for cell in self._cells(name, grid, given)]
        taken = {key for cell in cells for key, override in cell.overrides.items() if has_key(cell.base, override)}
        for cell in cells:
            for point in _points(cell, given, taken):
                yield self._without_foreign_rates(point, given)

    def config(self, point: Point, tuned: dict[str, Any]) -> Config:
        """A point's config, with its interpolations unresolved. The point's values override the tuned ones."""
        base = with_values(point.cell.base, tuned) if tuned else point.cell.base
        config = with_values(base, point.values)
        for node in rates.NODES:
            if rates.is_set(node, tuned | point.values) or not (rate := self._choices.rate(point.cell.choice, node)):
                continue
            if usual := rates.replacement(config, node, rate):
                config = with_values(config, usual)
        return config

    def _grids(self, experiment: str) -> list[Overrides]:
        lines = checked("sweep", self._choices.load({"experiment": experiment}).config["sweep"] or [""], list[str])
        return [arguments.parse(shlex.split(line)) for line in lines]

    def _cells(self, experiment: str, grid: Overrides, given: Overrides) -> Iterator[Cell]:
        overrides = {**grid, **given}
        axes = {key: self._choices.named(key, item) for key, item in overrides.items() if key in CHOICES}
        axes["experiment"] = [experiment]
        arguments.check_size(count := math.prod(map(len, axes.values())))
        of_keys = {key: item for key, item in overrides.items() if key not in CHOICES}
        for picked in itertools.product(*axes.values()):
            choice = dict(zip(axes, picked, strict=True))
            tuned = choice.pop("tuned", None)
            base, chosen = self._choices.compose(choice, overrides)
            yield Cell(choice, chosen, base, tuned, grid, of_keys, count)

    def _without_foreign_rates(self, point: Point, given: Overrides) -> Point:
        """Drop a grid's learning rate where the command has changed the optimizer that it was written for."""
        for node in rates.NODES:
            if (key := f"{node}.lr") not in point.cell.grid or key in given:
                continue
            of_learning = {name: item for name, item in point.cell.grid.items() if not name.startswith("dataset.")}
            cells = self._cells(point.cell.choice["experiment"], of_learning, {})
            own = {_optimizer(other, node) for cell in cells for other in _points(cell, {}, set(cell.overrides))}
            if (optimizer := _optimizer(point, node)) not in own:
                log.warning("The experiment's %s is for %s, so %s does not get it.", key, min(own), optimizer)
                point = point._replace(values={name: value for name, value in point.values.items() if name != key})
        return point


def has_key(config: Config, override: Override) -> bool:
    """Whether the config has an override's key or, for one that is to be added, its parent."""
    key = override.key_or_group
    is_addition = override.is_add() or override.is_force_add()
    return select(config, key.rpartition(".")[0] or key if is_addition else key, ABSENT) is not ABSENT


def _points(cell: Cell, given: Overrides, taken: set[str]) -> list[Point]:
    """A cell's points. It skips the keys that it lacks, if another cell has `taken` them or their group was swapped."""

    def is_for_another_option(key: str) -> bool:
        is_swapped = key not in given and key.partition(".")[0] in given
        is_absent = select(cell.base, key, ABSENT) is ABSENT
        return (is_swapped and is_absent) or (key in taken and not has_key(cell.base, cell.overrides[key]))

    own = {key: override for key, override in cell.overrides.items() if not is_for_another_option(key)}
    points, seeds = combinations(cell.base, own, cell.chosen, cell.siblings)
    return [Point(cell, values, seeds) for values in points]


def _optimizer(point: Point, node: str) -> str:
    return rates.optimizer_of(with_values(point.cell.base, point.values), node)
