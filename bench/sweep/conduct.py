"""A sweep from start to end: its folder, its runs, its report."""

import contextlib
import importlib
import itertools
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.core.store import MANIFEST, Store, read_json, write_json
from bench.sweep.arguments import is_for_hydra
from bench.sweep.compose import Composer
from bench.sweep.plan import Sweep
from bench.sweep.runner import execute

MOST_PROBLEMS_SHOWN = 50


def conduct(sweep: Sweep, composer: Composer, overrides: list[str], command: str) -> int:
    """Returns the exit code."""
    store = Store(sweep.output_dir)
    pending = [run for run in sweep.runs if run.id not in store]
    runs = [
        {"id": r.id, "configuration": r.configuration, "seed": r.config["seed"], "options": r.options, "keys": r.keys}
        for r in sweep.runs
    ]
    folders: list[Path] = []

    def record(ended: bool = False) -> None:
        """Called only after the checks, so that bad input leaves an earlier sweep's folder alone."""
        if not folders:
            folders.append(sweep.output_dir / sweep.name if sweep.name else _timestamp_folder(sweep.output_dir, runs))
            folders[0].mkdir(parents=True, exist_ok=True)
            print(f"{len(runs)} runs: {len(runs) - len(pending)} stored, {len(pending)} to train.", file=sys.stderr)
        write_json(folders[0] / MANIFEST, {"command": command, "report": sweep.report, "ended": ended, "runs": runs})

    def prepare_report() -> None:
        importlib.import_module("bench.report.build").check_extras(sweep.report["extras"])

    problems = []
    hydra_overrides = list(filter(is_for_hydra, overrides))
    if pending and any(override.startswith("hydra/launcher=") for override in hydra_overrides):
        from bench.sweep.launch import launch

        prepare_report()
        problems = launch(replace(sweep, runs=pending), composer, hydra_overrides, record)
    elif pending:
        problems = execute(sweep, meanwhile=prepare_report, checked=record)
    prepare_report()
    record(ended=True)
    if any(run.id in store for run in sweep.runs):
        from bench.report.build import build_report

        print(f"{build_report(folders[0])}\n\nResults: {folders[0]} (open report.html)")
    for problem in problems[:MOST_PROBLEMS_SHOWN]:
        print(problem, file=sys.stderr)
    if failed := sum(run.id not in store for run in sweep.runs):
        print(f"Error: {failed} of {len(runs)} runs failed. The same command tries them again.", file=sys.stderr)
    return int(bool(problems or failed))


def _timestamp_folder(output_dir: Path, runs: list[dict[str, Any]]) -> Path:
    """The folder of the same sweep, if it was run before; else a new one."""
    for manifest in sorted(output_dir.glob(f"????-??-??_??-??-??*/{MANIFEST}")):
        with contextlib.suppress(ValueError):
            if read_json(manifest)["runs"] == runs:
                return manifest.parent
    stamp = time.strftime("%Y-%m-%d_%H-%M-%S")
    for suffix in itertools.chain([""], map("_{}".format, itertools.count(2))):
        with contextlib.suppress(FileExistsError):  # another sweep began in the same second
            (folder := output_dir / (stamp + suffix)).mkdir(parents=True)
            break
    return folder
