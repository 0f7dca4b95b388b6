"""Give each method the same budget on validation data, and save the best learning rate where Hydra finds it."""

import argparse
import re
import shlex
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from bench.core.cli import run_command
from bench.core.errors import InputError
from bench.run import add_sweep_arguments
from bench.sweep.catalogue import CONF

FACTORS = (0.3, 1.0, 3.0)
SEED = 100
SAME_EXPERIMENT = r"(experiment|method|workers|jobs|output_dir|dataset\.path|trainer\.device)=|\+*hydra[./]"


def main() -> int:
    parser = argparse.ArgumentParser(
        "python -m bench.tune",
        description=__doc__,
        epilog="example: python -m bench.tune experiment=leaderboard_drift method=er",
    )
    add_sweep_arguments(parser)
    arguments = parser.parse_intermixed_args()
    if fixed := [
        given for given in arguments.overrides if given.lstrip("+").startswith(("seed=", "split=", "trainer.lr="))
    ]:
        raise InputError(f"{fixed[0]} is fixed by the tuning budget. Leave it out.")
    if not arguments.config_dir and (
        changed := [given for given in arguments.overrides if not re.match(SAME_EXPERIMENT, given)]
    ):
        raise InputError(
            f"{changed[0]} changes the experiment, whose built-in rates would be overwritten. Put your experiment "
            "in a folder of your own, and give that as --config-dir."
        )

    from bench.report.results import load_results
    from bench.sweep.compose import Composer, with_value
    from bench.sweep.conduct import conduct

    composer = Composer(arguments.config_dir)
    sweep = composer.sweep([*arguments.overrides, f"seed={SEED}", "split=validation", "tuned=none"])
    if (
        len(experiments := {run.options["experiment"] for run in sweep.runs}) > 1
        or sweep.runs[0].options["method"] == "none"
    ):
        raise InputError("Tuning is per experiment and method. Give one experiment=... and any number of method=....")
    experiment = experiments.pop()
    candidates = [
        with_value(run, "trainer.lr", float(f"{run.config['trainer']['lr'] * factor:.3g}"))
        for run in sweep.runs
        for factor in FACTORS
    ]
    sweep = replace(sweep, runs=candidates, name=f"tuning_{experiment}", report={**sweep.report, "extras": []})
    conduct(sweep, composer, arguments.overrides, shlex.join(["python", "-m", "bench.tune", *sys.argv[1:]]))

    scores: dict[str, dict[float, float]] = defaultdict(dict)
    runs = load_results(sweep.output_dir / f"tuning_{experiment}").runs
    for (method, lr), accuracies in runs.groupby(["method", "trainer.lr"])["accuracy"]:
        if accuracies.notna().all():  # a rate that ever diverges is out
            scores[method][lr] = accuracies.mean()
    folder = (composer.config_dirs or [CONF])[0] / "tuned" / experiment
    for method, by_rate in scores.items():
        _save(folder / f"{method}.yaml", by_rate)
    print(f"Saved the rates of {len(scores)} methods in {folder}")
    return int(len(scores) < runs["method"].nunique())


def _save(file: Path, scores: dict[float, float]) -> None:
    tried = ", ".join(f"{score:.1f} at {lr:g}" for lr, score in scores.items())
    best = max(scores, key=scores.__getitem__)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"# @package _global_\n# Validation accuracy: {tried}\ntrainer:\n  lr: {best}\n", encoding="utf-8")


if __name__ == "__main__":
    run_command(main)
