"""A sweep from start to end: its folder, its runs, its report."""

import contextlib
import functools
import importlib
import json
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.core.errors import InputError
from bench.core.limits import available_cores
from bench.core.store import MANIFEST, Store, write_json
from bench.report.files import remove_report
from bench.sweep import folders, identity
from bench.sweep.compose.data_names import name_of
from bench.sweep.plan import Problem, Run, Sweep
from bench.sweep.tracking import Tracking
from bench.sweep.workers.pool import START_METHOD
from bench.sweep.workers.runner import Runner
from bench.sweep.workers.start import needs_torch

MOST_PROBLEMS_SHOWN = 50
FAILURES = "failures"


@dataclass(frozen=True)
class Conducted:
    folder: Path
    finished: int  # runs
    problems: list[str]


def conduct(sweep: Sweep, command: str, report: bool = True, announce: Callable[[str], object] = str) -> Conducted:
    """Train and report a sweep. `announce` gets the answer and the main tables before the figures are drawn."""

    def import_the_report() -> None:
        if report:
            importlib.import_module("bench.report.build").check_extras(sweep.report["extras"])

    def prepare_the_report() -> None:
        """Done while the workers import their libraries. torch takes so long that there is time for seaborn too."""
        import_the_report()
        if report:
            importlib.import_module("bench.report.style").warm_up(with_seaborn=needs_torch(sweep))

    tracking = Tracking(sweep)
    with Runner(sweep, not sweep.launcher, tracking.send) as runner, contextlib.ExitStack() as claimed:
        runs = runner.identify(meanwhile=prepare_the_report)
        _check_baseline(sweep, runs)
        if pending := runner.pending(runs):
            runner.start_workers()
        import_the_report()
        runner.check(pending)
        if pending and sweep.launcher:
            from bench.sweep.workers.launch import Launcher

            launcher = Launcher(sweep)
        # Only now, so that bad input leaves an earlier sweep's folder alone.
        data = folders.data_of(sweep)
        folder = claimed.enter_context(folders.claimed(sweep, _listed(sweep, runs), data))
        print(f"Runs: {len(runs) - len(pending)} stored, {len(pending)} to train.", file=sys.stderr)
        if pending or not report:
            remove_report(folder)  # it would pass for this sweep's
        problems: list[Problem] = []
        if pending:
            _write_manifest(folder, sweep, runs, data, command, ended=False)
            problems = launcher.launch(pending) if sweep.launcher else runner.train(pending)
        _write_manifest(folder, sweep, runs, data, command, ended=True)
        _write_schemas(folder, sweep, runs)
        for run in runs:
            tracking.send(run)  # those that were stored already, or were trained on a cluster
        failed = sum(not identity.stored_id(run, sweep.context) for run in runs)
        lines = _with_tracebacks(problems, folder / FAILURES)
        if failed:
            lines.append(f"Error: {failed} of {len(runs)} runs failed. The same command tries them again.")
        if report and failed < len(runs):
            write_report(sweep, folder, announce)
        return Conducted(folder, len(runs) - failed, lines)


def write_report(sweep: Sweep, folder: Path, announce: Callable[[str], object] = str) -> None:
    from bench.report.build import build_report

    can_fork = not (sweep.debug or sweep.launcher or START_METHOD == "spawn")
    build_report(folder, (sweep.workers or available_cores()) if can_fork else 1, announce)


def conduct_and_print(sweep: Sweep, command: str) -> Conducted:
    done = conduct(sweep, command, announce=functools.partial(print, flush=True))
    if done.finished:
        print(f"\nResults: {done.folder} (open report.html)", flush=True)
    show_problems(done.problems)
    return done


def show_problems(problems: list[str]) -> None:
    for problem in problems[:-1][:MOST_PROBLEMS_SHOWN] + problems[-1:]:
        print(problem, file=sys.stderr)


def _with_tracebacks(problems: list[Problem], folder: Path) -> list[str]:
    for earlier in folder.glob("[0-9a-f]" * 16 + ".txt"):
        earlier.unlink()
    lines = []
    for problem in problems:
        file = folder / f"{problem.run_id}.txt"
        if problem.traceback:
            folder.mkdir(exist_ok=True)
            file.write_text(f"{problem.text}\n\n{problem.traceback}", encoding="utf-8")
        lines.append(f"{problem.text} Traceback: {file}" if problem.traceback else problem.text)
    return lines


def _listed(sweep: Sweep, runs: list[Run]) -> list[dict[str, Any]]:
    return [
        {
            "id": identity.stored_id(run, sweep.context) or run.id,
            "configuration": run.configuration,
            "seed": run.config["seed"],
            "options": run.options,
            "keys": run.keys,
            "given": list(run.given),
            "tuned": run.tuned,
            "varies_by_seed": run.varies_by_seed,
        }
        for run in runs
    ]


def _write_manifest(folder: Path, sweep: Sweep, runs: list[Run], data: folders.Data, command: str, ended: bool) -> None:
    config_dirs = [str(path) for path in sweep.context.config_dirs]
    content = {"command": command, "report": sweep.report, "ended": ended, "config_dirs": config_dirs}
    write_json(folder / MANIFEST, {**content, "data": data, "runs": _listed(sweep, runs)})


def _write_schemas(folder: Path, sweep: Sweep, runs: list[Run]) -> None:
    """schema.yaml or, where the tables differ in their schemas, one for each. The user's own file is left alone."""
    stored = {json.dumps(run.config["dataset"]): run for run in runs if identity.stored_id(run, sweep.context)}
    names: dict[str, str] = {}  # by the schema
    for run in stored.values():
        facts = Store(sweep.output_dir).load(identity.stored_id(run, sweep.context) or "").facts
        if "schema" in facts:
            names.setdefault(facts["schema"], re.sub(r"[^\w.+=-]", "_", name_of(run.config["dataset"])))
    given = {Path(path).expanduser().resolve() for run in runs if (path := run.config["dataset"].get("schema"))}
    for number, (schema, name) in enumerate(names.items(), 1):
        file = folder / (folders.SCHEMA if len(names) == 1 else f"schema_{number}_{name}.yaml")
        if file.resolve() not in given:
            file.write_text(schema, encoding="utf-8")


def _check_baseline(sweep: Sweep, runs: list[Run]) -> None:
    """Refuse a `report.baseline` that is not among the words by which the report names the runs."""
    words = {f"{group}=none" if name == "none" else name for run in runs for group, name in run.options.items() if name}
    words |= {f"{key.partition('.')[2]}={value}" for run in runs for key, value in run.keys.items()}
    if sweep.report["baseline_given"] and not words.issuperset((baseline := sweep.report["baseline"]).split()):
        raise InputError(f"report.baseline={baseline} is not in this sweep. Choose from: {', '.join(sorted(words))}.")
