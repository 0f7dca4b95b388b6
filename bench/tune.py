"""Give each method the same budget on validation data, and save its best values for bench.run."""

import argparse
import re
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from bench.core.cli import run_command
from bench.core.errors import InputError
from bench.run import add_sweep_arguments
from bench.sweep.catalogue import CONF

if TYPE_CHECKING:
    from bench.sweep.search import Search

LEAST_SEEDS, WIDENINGS = 3, 2
SAME_EXPERIMENT = r"(experiment|method|workers|jobs|debug|name|output_dir|dataset\.path|trainer\.device)=|\+*hydra[./]"


def main() -> int:
    example = "example: python -m bench.tune -cd mine experiment=split_mnist learner=mine learner.alpha=1,10"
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
    from bench.sweep.conduct import conduct, show_problems, write_report
    from bench.sweep.search import Tuning

    composer = Composer(arguments.config_dir)
    tuning = Tuning(composer, arguments.overrides, arguments.seeds)
    first_grid = max(len(search.candidates) for search in tuning.searches)
    if (budget := first_grid + WIDENINGS if arguments.budget is None else arguments.budget) < first_grid:
        raise InputError(f"--budget {budget} is less than the first grid's {first_grid} candidates. Raise it.")
    command = shlex.join(["python", "-m", "bench.tune", *sys.argv[1:]])
    folder = (composer.config_dirs or [CONF])[0] / "tuned" / tuning.experiment
    done, metric, choices = conduct(sweep := tuning.sweep(), command, report=False), "score", {}
    while done.finished:
        results = load_tables(done.folder)
        tuning.score(results)
        metric = results.metric
        # After each round, so that a search that is stopped keeps its best so far.
        choices = {one.owner: _save(folder, one, metric, arguments.seeds) for one in tuning.searches if one.scores}
        if not tuning.widen(budget):
            break
        try:
            done = conduct(sweep := tuning.sweep(), command, report=False)
        except InputError as error:  # a step beyond a key's range
            print(f"Note: the grids are not widened further: {error}", file=sys.stderr)
            break
    show_problems(done.problems)
    for search in tuning.searches:
        if search.owner in choices:
            print(choices[search.owner])
        for candidate in search.candidates:
            if candidate not in search.scores:
                print(f"Skipped {search.words(candidate)} for {search.owner}: not all of its runs gave a {metric}.")
    for reason in tuning.skipped:
        print(f"Skipped {reason}")
    if done.finished:
        write_report(sweep, done.folder)
    print(f"Results: {done.folder}")
    return 0 if all(search.scores for search in tuning.searches) else 1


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


def _save(folder: Path, search: "Search", metric: str, seeds: int) -> str:
    """Returns the choice in words."""
    from bench.sweep.compose import tuned

    comments = [f"Validation {metric}, each the mean over {seeds} seeds and the experiment's settings:"]
    comments += [f"{score:.4g} at {search.words(candidate)}" for candidate, score in search.scores.items()]
    values = dict(zip(search.keys, search.best, strict=True))
    file = tuned.save(folder, search.owner, values, search.problems, search.settings[search.best], comments)
    choice = f"{search.owner}: {metric} {search.scores[search.best]:.4g} at {search.words(search.best)}"
    if search.beyond_the_edge():
        choice += ", which is still at the edge of the grid"
    return f"{choice}. Saved in {file}"


if __name__ == "__main__":
    run_command(main)
