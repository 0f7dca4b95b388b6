"""Whole commands from a cold store, beside those of an earlier release.

git worktree add ../released 47de577
python benchmarks/released.py ../released [--weather weather.csv] [--repeats 3] [--only replay drift stream search]
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from compare import DRIFT, HERE, Row, print_table, suite

import bench

REPLAY = "-m memory=reservoir,cbrs,dcbrs seed=0-4"
BRIEF = "dataset=digits imbalance.factors=[0.1]"  # with the default network, and so with the compiled step


def replay(options: argparse.Namespace) -> Iterator[Row]:
    ours, theirs = suite(REPLAY), suite(REPLAY, options.checkout)
    yield f"`{REPLAY}`: this / released (s)", ours.seconds, theirs.seconds


def drift(options: argparse.Namespace) -> Iterator[Row]:
    line = f"{DRIFT} seed=0-9"
    yield "110 drift runs: this / released (s)", suite(line).seconds, suite(line, options.checkout).seconds


def stream(options: argparse.Namespace) -> Iterator[Row]:
    line = "experiment=prequential dataset=weather"
    if options.weather:
        line += f" dataset.path={options.weather.resolve()}"
    line += " learner=prototypes"
    yield "`prototypes` on weather: this / released (s)", suite(line).seconds, suite(line, options.checkout).seconds


def search(options: argparse.Namespace) -> Iterator[Row]:
    """The mean of three calls after the first, as a search makes them."""
    with tempfile.TemporaryDirectory() as folder:
        calls, training = [], []
        for size in (100, 110, 120, 130):
            began = time.perf_counter()
            results = bench.run_sweep("dataset=digits", f"memory.size={size}", f"output_dir={folder}", report=False)
            calls.append(time.perf_counter() - began)
            training.append(results.runs["seconds"].sum())
    yield "a later `run_sweep(report=False)` / its training (s)", fmean(calls[1:]), fmean(training[1:])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (replay, drift, stream, search)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path, help="a checkout of the release")
    parser.add_argument("--weather", type=Path, help="the weather stream's file; else it is downloaded")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    for checkout in (HERE.parent, options.checkout):  # so that both have their bytecode and their compiled loops
        suite(BRIEF, checkout)
        suite("dataset=digits learner=prototypes", checkout)
    print_table([lambda name=name: parts[name](options) for name in options.only], options.repeats)
