"""Measure speed and memory as ratios within one run of this script. Name parts to run only those."""

import contextlib
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil

from bench.sweep.pool import available_cores

HERE, CORES = Path(__file__).parent, available_cores()
DRIFT = "experiment=drift imbalance.mu=1,10 imbalance.minority=0-9"
Row = tuple[str, float, float]  # what, numerator, denominator


class Measured(NamedTuple):
    seconds: float
    megabytes: float  # the peak resident size of the largest process
    runs: pd.DataFrame


def suite(line: str) -> Measured:
    """The whole command, report included, from a cold store."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "bench.run", *line.split(), f"output_dir={folder}", "name=timed"]
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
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


def avalanche() -> Iterator[Row]:
    if importlib.util.find_spec("avalanche"):
        theirs = baseline("avalanche_er.py", ["0.15"], 0.15 * CORES / 10)
        yield "Split-MNIST, 10 seeds: Avalanche / suite (s)", theirs, suite("experiment=split_mnist seed=0-9").seconds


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


def files() -> Iterator[Row]:
    measured, rng = [], np.random.default_rng(0)
    for rows in (600_000, 60_000):
        with tempfile.TemporaryDirectory() as folder:
            labels = rng.integers(10, size=rows)
            table = pd.DataFrame(rng.integers(100, size=(rows, 20)) + 30 * np.eye(20, dtype=int)[labels]).add_prefix(
                "x"
            )
            table.assign(label=labels).to_csv(f"{folder}/data.csv", index=False)
            measured.append(suite(f"dataset=file dataset.path={folder}/data.csv trainer=incremental"))
    yield "a CSV of 600,000 rows / 60,000 (s)", measured[0].seconds, measured[1].seconds
    yield "a CSV of 600,000 rows / 60,000 (MB)", measured[0].megabytes, measured[1].megabytes


if __name__ == "__main__":
    print("| measurement | first | second | ratio |\n| --- | --- | --- | --- |")
    for part in (drift, replay, avalanche, memories, scaling, files):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            for what, first, second in part():
                print(f"| {what} | {first:.1f} | {second:.1f} | {first / second:.2f} |", flush=True)
