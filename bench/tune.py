"""Give each method the same budget on validation data, and save its best values where Hydra finds them."""

import argparse
import re
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.core.cli import run_command
from bench.core.errors import InputError
from bench.run import add_sweep_arguments
from bench.sweep.catalogue import CONF

if TYPE_CHECKING:
    from bench.sweep.search import Search

LEAST_SEEDS, WIDENINGS = 3, 2
SAME_EXPERIMENT = r"(experiment|method|workers|jobs|debug|output_dir|dataset\.path|trainer\.device)=|\+*hydra[./]"


def main() -> int:
    example = "example: python -m bench.tune -cd mine experiment=split_mnist method=ewc learner.strength=10,100"
    parser = argparse.ArgumentParser("python -m bench.tune", description=__doc__, epilog=example)
    add_sweep_arguments(parser)
    parser.add_argument("--seeds", type=int, default=LEAST_SEEDS, help=f"validation seeds ({LEAST_SEEDS})")
    parser.add_argument(
        "--budget", type=int, help=f"candidates a method (the largest first grid, and {WIDENINGS} more)"
    )
    arguments = parser.parse_intermixed_args()
    _check(arguments)

    from bench.report.results import load_tables
    from bench.sweep.compose import Composer
    from bench.sweep.conduct import conduct, show_problems
    from bench.sweep.search import Tuning

    composer = Composer(arguments.config_dir)
    tuning = Tuning(composer, arguments.overrides, arguments.seeds)
    first_grid = max(len(search.candidates) for search in tuning.searches)
    if (budget := first_grid + WIDENINGS if arguments.budget is None else arguments.budget) < first_grid:
        raise InputError(f"--budget {budget} is less than the first grid's {first_grid} candidates. Raise it.")
    command = shlex.join(["python", "-m", "bench.tune", *sys.argv[1:]])
    done = conduct(tuning.sweep(), command)
    while done.report:
        tuning.score(load_tables(done.folder))
        if not tuning.widen(budget):
            break
        try:
            done = conduct(tuning.sweep(), command)
        except InputError as error:  # a step beyond a key's range
            print(f"Note: the grids are not widened further: {error}", file=sys.stderr)
            break
    show_problems(done.problems)
    folder = (composer.config_dirs or [CONF])[0] / "tuned" / tuning.experiment
    for search in (finished := [search for search in tuning.searches if search.scores]):
        print(f"{search.method}: {_save(folder / f'{search.method}.yaml', search, arguments.seeds)}")
    print(f"Saved the choices of {len(finished)} methods in {folder}\nResults: {done.folder}")
    return int(len(finished) < len(tuning.searches))


def _check(arguments: argparse.Namespace) -> None:
    if fixed := [given for given in arguments.overrides if given.lstrip("+").startswith(("seed=", "split="))]:
        raise InputError(f"{fixed[0]} is fixed: tuning uses the validation split and seeds from 100. Leave it out.")
    if arguments.seeds < LEAST_SEEDS:
        raise InputError(f"--seeds {arguments.seeds} would mostly choose noise. Give {LEAST_SEEDS} or more.")
    changed = [given for given in arguments.overrides if not re.match(SAME_EXPERIMENT, given)]
    if changed and not arguments.config_dir:
        raise InputError(
            f"{changed[0]} changes the experiment, whose built-in choices would be overwritten. Give a folder of "
            "your own as --config-dir; it may be empty."
        )


def _save(file: Path, search: "Search", seeds: int) -> str:
    """Returns the choice in words."""
    from omegaconf import OmegaConf

    def words(candidate: tuple[Any, ...]) -> str:
        return " ".join(f"{key}={value!r}" for key, value in zip(search.keys, candidate, strict=True))

    config = OmegaConf.create()
    for key, value in zip(search.keys, search.best, strict=True):
        OmegaConf.update(config, key, value)
    edge = ", which is still at the edge of the grid" * bool(search.beyond_the_edge())
    lines = ["@package _global_", f"Validation scores, each the mean over {seeds} seeds and the experiment's settings:"]
    lines += [f"{score:.1f} at {words(candidate)}" for candidate, score in search.scores.items()]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(f"# {line}\n" for line in lines) + OmegaConf.to_yaml(config), encoding="utf-8")
    return f"{search.scores[search.best]:.1f} at {words(search.best)}{edge}"


if __name__ == "__main__":
    run_command(main)
