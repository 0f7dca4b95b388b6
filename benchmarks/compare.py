"""Measure speed and memory as ratios within one run of this script.

Name parts to run only those. Each is run three times, or as often as a number among the arguments says, and the
repetition with the median ratio is printed.
"""

import contextlib
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil

from bench.core.limits import available_cores

HERE, CORES = Path(__file__).parent, available_cores()
DRIFT = "experiment=drift imbalance.mu=1,10 imbalance.minority=0-9"
Row = tuple[str, float, float]  # what, numerator, denominator


class Measured(NamedTuple):
    seconds: float
    megabytes: float  # the peak resident size of the largest process
    runs: pd.DataFrame


def suite(line: str, checkout: Path = HERE.parent) -> Measured:
    """The whole command, report included, from a cold store."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "bench.run", *line.split(), f"output_dir={folder}", "name=timed"]
        began, peak = time.perf_counter(), 0
        environment = {**os.environ, "PYTHONPATH": str(checkout.resolve()), "PYTHONDONTWRITEBYTECODE": ""}
        silent = subprocess.DEVNULL
        process = psutil.Popen(command, cwd=checkout, env=environment, stdout=silent, stderr=silent)
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess, subprocess.TimeoutExpired, psutil.TimeoutExpired):
                peak = max(peak, *(one.memory_info().rss for one in [process, *process.children(recursive=True)]))
                process.wait(0.2)
        if process.returncode:
            raise SystemExit(f"This failed: {' '.join(command)}")
        return Measured(time.perf_counter() - began, peak / 1e6, pd.read_csv(f"{folder}/timed/runs.csv"))


def baseline(script: str, jobs: list[str], fraction: float) -> float:
    """One single-threaded process per core. Their training time is scaled up from `fraction`; start-up counts once."""
    began, environment = time.perf_counter(), {**os.environ, "OMP_NUM_THREADS": "1"}
    commands = [[sys.executable, HERE / script, *jobs[core % len(jobs)].split()] for core in range(CORES)]
    with ThreadPoolExecutor(CORES) as threads:
        done = threads.map(partial(subprocess.run, capture_output=True, check=True, env=environment), commands)
        training = [float(process.stdout.split()[-1]) for process in done]
    return time.perf_counter() - began - max(training) + np.mean(training) / fraction


def drift() -> Iterator[Row]:
    plain = baseline("plain.py", ["0 1 2 3"], 4 * CORES / 110)
    yield "110 drift runs: plain PyTorch / suite (s)", plain, suite(f"{DRIFT} seed=0-9").seconds


def replay() -> Iterator[Row]:
    plain, ours = baseline("plain.py", ["reservoir", "cbrs"], CORES / 10), suite("memory=reservoir,cbrs seed=0-4")
    yield "reservoir and CBRS, 5 seeds: plain PyTorch / suite (s)", plain, ours.seconds
    yield "largest process / 1,200 (MB)", ours.megabytes, 1200


def has_avalanche() -> bool:
    if importlib.util.find_spec("avalanche"):
        return True
    print("A comparison is left out, because the `avalanche` extra is not installed.", file=sys.stderr)
    return False


def avalanche() -> Iterator[Row]:
    if has_avalanche():
        theirs = baseline("avalanche_er.py", ["0.15"], 0.15 * CORES / 10)
        yield "Split-MNIST, 10 seeds: Avalanche / suite (s)", theirs, suite("experiment=split_mnist seed=0-9").seconds


def cifar() -> Iterator[Row]:
    if has_avalanche():
        command = [sys.executable, HERE / "avalanche_cifar.py"]
        ours, theirs = subprocess.run(command, capture_output=True, check=True).stdout.split()[-2:]
        yield "Split CIFAR-10, 100 steps: Avalanche / suite (s)", float(theirs), float(ours)


def drift_memories() -> Iterator[Row]:
    runs = suite("experiment=drift memory=cbrs,dcbrs,cover seed=0-1").runs.groupby("memory")["seconds"].mean()
    yield "a drift run: D-CBRS / CBRS (s)", runs["dcbrs"], runs["cbrs"]
    yield "a drift run: cover / CBRS (s)", runs["cover"], runs["cbrs"]


def memories() -> Iterator[Row]:
    runs = suite("memory=cbrs,dcbrs,cover seed=0-1").runs.groupby("memory")["seconds"].mean()
    yield "a run: D-CBRS / CBRS (s)", runs["dcbrs"], runs["cbrs"]
    yield "a run: cover / CBRS (s)", runs["cover"], runs["cbrs"]
    short = suite("memory=dcbrs_literal,dcbrs imbalance.factors=[0.05]").runs.set_index("memory")["seconds"]
    yield "a run of 3,000 samples: KMeans at every arrival / D-CBRS (s)", short["dcbrs_literal"], short["dcbrs"]
    large = suite("memory=cbrs,dcbrs memory.size=5000")
    for run in large.runs.itertuples():
        yield f"a run of {run.memory}: 5,000 slots / 500 (s)", run.seconds, runs[run.memory]
    yield "largest process with 5,000 slots / 1,200 (MB)", large.megabytes, 1200


def scaling() -> Iterator[Row]:
    line = "trainer.steps_per_batch=1 imbalance.factors="
    yield "a stream of 60,000 / 6,000 (s)", suite(f"{line}[1.0]").seconds, suite(f"{line}[0.1]").seconds
    line = "experiment=drift imbalance.minority=0-9 stream.checkpoints=1"
    yield "a sweep of 200 runs / 20 (s)", suite(f"{line} seed=0-19").seconds, suite(f"{line} seed=0-1").seconds


def table(folder: str, rows: int, classes: int) -> str:
    rng = np.random.default_rng(0)
    labels = rng.integers(classes, size=rows)
    features = rng.integers(100, size=(rows, 20)) + rng.integers(60, size=(classes, 20))[labels]
    pd.DataFrame(features).add_prefix("x").assign(label=labels).to_csv(f"{folder}/data.csv", index=False)
    return f"dataset.path={folder}/data.csv trainer=incremental model.hidden=[20]"


def stream() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        long, short = (suite(f"experiment=prequential {table(folder, rows, 10)}") for rows in (10**6, 10**5))
    yield "test-then-train on 1,000,000 rows / 100,000 (s)", long.seconds, short.seconds
    yield "the same, the run alone (s)", long.runs["seconds"][0], short.runs["seconds"][0]
    yield "its largest process / 2,000 (MB)", long.megabytes, 2000


def classes() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        measured = suite(f"experiment=own_data stream=by_class seed=0-24 {table(folder, 12_000, 1000)}")
    yield "25 runs at 1,000 classes with their report: largest process / 1,500 (MB)", measured.megabytes, 1500


def print_table(parts: Iterable[Callable[[], Iterator[Row]]], repeats: int) -> None:
    """For each row, the repetition with the median ratio."""
    print("| measurement | first | second | ratio |\n| --- | --- | --- | --- |")
    for part in parts:
        for rows in zip(*(list(part()) for _ in range(repeats)), strict=True):
            what, first, second = sorted(rows, key=lambda row: row[1] / row[2])[repeats // 2]
            print(f"| {what} | {first:.1f} | {second:.1f} | {first / second:.2f} |", flush=True)


if __name__ == "__main__":
    every = (drift, replay, avalanche, cifar, drift_memories, memories, scaling, stream, classes)
    parts = {part.__name__: part for part in every}
    named = [argument for argument in sys.argv[1:] if not argument.isdigit()]
    if unknown := set(named) - set(parts):
        raise SystemExit(f"There is no part {min(unknown)}. Choose from: {', '.join(parts)}.")
    repeats = next((int(argument) for argument in sys.argv[1:] if argument.isdigit()), 3)
    print_table([parts[name] for name in named or parts], repeats)
