"""The figures of docs/grove.md. Times are processor times on one core, for predicting and learning in batches of 10.

speed     rows a second, against MOA's and River's adaptive random forests with 10 trees
scale     a million rows, 1,000 columns, 150 classes
score     with late and wrong labels too, and the calibration
ablation  what each kind of expert and each horizon is worth
peers     the scores of MOA's ARF and SRP with 100 members (slow)
"""

import argparse
import contextlib
import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from grove_development import generated
from grove_streams import Stream, divided_by_shares, from_frame, read, test_then_train
from river.forest import ARFClassifier
from threadpoolctl import threadpool_limits

import bench
from bench.core.codec import PlainWriter
from bench.metrics.classification import calibration_error
from bench.online.grove import bayes, linear, neighbours, scarcity, trees
from bench.online.grove.expert import Expert
from bench.online.grove.memory import FOREVER

SEEDS = (0, 1, 2)
CHOOSING = (100,)  # the seed of the ablation, which decides what stays
RIVER_ROWS = 1_500  # of each stream, because River is slow
Moa = Callable[[str, int, Stream], tuple[np.ndarray, float]]


@contextlib.contextmanager
def moa(python: str) -> Iterator[Moa]:
    """One Java machine for all runs, so that it stays warm."""
    command = [python, str(Path(__file__).with_name("grove_moa.py"))]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process,
    ):

        def run(learner: str, members: int, stream: Stream) -> tuple[np.ndarray, float]:
            given, answered = Path(folder, "stream.npz"), Path(folder, "votes.npy")
            np.savez(given, rows=stream.rows, labels=stream.labels, categorical=np.array(stream.categorical, int))
            print(learner, members, given, answered, sep="\t", file=process.stdin, flush=True)
            seconds = float(process.stdout.readline())
            return np.load(answered), seconds

        yield run


def show(rows: dict[str, dict[str, float]], digits: int = 1) -> pd.DataFrame:
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    print(table.round(digits).to_markdown(), end="\n\n", flush=True)
    return table


def microseconds(model: object, stream: Stream) -> float:
    return 1e6 * test_then_train(model, stream)[1] / len(stream.labels)


def speed(streams: list[Stream], python: str | None) -> None:
    """µs a row. River runs on the start of each stream, and so does the Grove that it is compared with."""
    costs: dict[str, dict[str, float]] = {stream.name: {} for stream in streams}
    with moa(python) if python else contextlib.nullcontext() as run:
        for stream in streams if run else ():
            run("arf", 10, stream.head(2_000))  # Java compiles what it runs often
        for stream in streams:
            own, start = costs[stream.name], stream.head(RIVER_ROWS)
            own["Grove"] = microseconds(bench.Grove(random_state=0), stream)
            if run:
                own["MOA"] = 1e6 * run("arf", 10, stream)[1] / len(stream.labels)
            own["Grove, start"] = microseconds(bench.Grove(random_state=0), start)
            own["River, start"] = microseconds(bench.River(ARFClassifier(n_models=10, seed=0)), start)
    table = show(costs, digits=0).drop("mean")
    lengths = np.array([len(stream.labels) for stream in streams])
    if python:
        compare("MOA", table["MOA"], table["Grove"], lengths)
    else:
        print("MOA was not timed. Give --moa, the Python of an environment with CapyMOA.")
    compare("River", table["River, start"], table["Grove, start"], np.minimum(lengths, RIVER_ROWS))


def compare(peer: str, theirs: pd.Series, ours: pd.Series, lengths: np.ndarray) -> None:
    ratios = theirs / ours
    print(
        f"Grove's rows a second over {peer}'s: {(theirs @ lengths) / (ours @ lengths):.1f} for all rows, "
        f"from {ratios.min():.1f} ({ratios.idxmin()}) to {ratios.max():.1f} ({ratios.idxmax()})."
    )


def clusters(width: int, classes: int, rows: int) -> Iterator[Stream]:
    """Parts of one endless stream, whose commonest class is 20 times as common as its rarest."""
    rng = np.random.default_rng(100)
    centres, shares = rng.normal(size=(classes, width)) * 3 / np.sqrt(width), np.geomspace(1, 20, classes)
    while True:
        labels = rng.choice(classes, rows, p=shares / shares.sum())
        yield Stream("clusters", centres[labels] + rng.normal(size=(rows, width)), labels, [])


def megabytes(model: bench.Grove) -> float:
    return sum(array.nbytes for array in PlainWriter().write(model).values()) / 1e6


def scale() -> None:
    model, parts = bench.Grove(random_state=0), {}
    for part, stream in enumerate(itertools.islice(clusters(10, 3, 100_000), 10), start=1):
        parts[f"rows to {100_000 * part:,}"] = {"µs a row": microseconds(model, stream), "MB": megabytes(model)}
    costs = show(parts)["µs a row"]
    print(f"A row of a million over a row of the first 100,000: {costs['mean'] / costs.iloc[0]:.2f}\n")
    shapes = {}
    for width, classes, rows in ((10, 3, 20_000), (1_000, 3, 20_000), (10, 150, 20_000), (1_000, 150, 5_000)):
        model, stream = bench.Grove(random_state=0), next(clusters(width, classes, rows))
        cost = microseconds(model, stream)
        started = time.process_time()
        for row in stream.rows[:500]:
            model.predict_proba(row[None])
        alone = 1e6 * (time.process_time() - started) / 500
        name = f"{width:,} columns, {classes} classes, {rows:,} rows"
        shapes[name] = {"µs a row": cost, "µs to predict one row alone": alone, "MB": megabytes(model)}
    print(pd.DataFrame(shapes).T.round(1).to_markdown())


def mean_score(
    make: Callable[..., object], stream: Stream, seeds: tuple[int, ...] = SEEDS, **conditions: float
) -> float:
    runs = (test_then_train(make(random_state=seed), stream, seed=seed, **conditions) for seed in seeds)
    return float(np.mean([stream.score(votes) for votes, _ in runs]))


def score(streams: list[Stream]) -> None:
    table = {}
    for stream in streams:
        runs = (test_then_train(bench.Grove(balanced=False, random_state=seed), stream) for seed in SEEDS)
        errors = [calibration_error(stream.labels[stream.scored], votes[stream.scored]) for votes, _ in runs]
        table[stream.name] = {
            "score": mean_score(bench.Grove, stream),
            "200 rows late": mean_score(bench.Grove, stream, delay=200),
            "10% wrong": mean_score(bench.Grove, stream, wrong=0.1),
            "calibration error, %": 100 * float(np.mean(errors)),
        }
    show(table)


def without(kind: type[Expert], horizon: int | None = None) -> type[bench.Grove]:
    """A Grove that lacks a kind of expert, or one horizon of it."""

    class Ablated(bench.Grove):
        def _experts(self, seed: int) -> list[Expert]:
            experts = []
            for expert in super()._experts(seed):
                if not isinstance(expert, kind):
                    experts.append(expert)
                elif horizon is not None:
                    others = tuple(each for each in expert.horizons if each != horizon)
                    experts.append(trees.Trees(seed, others) if kind is trees.Trees else kind(others))
            return experts

    return Ablated


def held(weights: str) -> type[bench.Grove]:
    """A Grove in whose mixer that set of weights stays with the slow one."""

    class Held(bench.Grove):
        def _start(self, width: int) -> None:
            super()._start(width)
            mixer = self.ensemble_.mixer
            setattr(mixer, weights, SimpleNamespace(weights=mixer.slow.weights, learn=lambda *_, **__: None))

    return Held


def ablation(streams: list[Stream]) -> None:
    """The change in score without each part. Without the trees, no column counts as more useful than another."""
    variants = {
        "the fast weights": held("fast"),
        "the late weights": held("late"),
        "Scarcity": without(scarcity.Scarcity),
        "Neighbours": without(neighbours.Neighbours),
    }
    for kind, horizons in (
        (trees.Trees, trees.HORIZONS),
        (linear.Linear, linear.HORIZONS),
        (bayes.Bayes, bayes.HORIZONS),
    ):
        variants[kind.__name__] = without(kind)
        for horizon in horizons if len(horizons) > 1 else ():
            variants[f"{kind.__name__}, {'all' if horizon == FOREVER else horizon}"] = without(kind, horizon)

    def scores(make: type[bench.Grove]) -> pd.DataFrame:
        return pd.DataFrame(
            {delay: {own.name: mean_score(make, own, CHOOSING, delay=delay) for own in streams} for delay in (0, 200)}
        )

    whole = scores(bench.Grove)
    print(f"The whole: {whole[0].mean():.2f}, and {whole[200].mean():.2f} with labels 200 rows late\n")
    print("| without | labels at once | 200 rows late | largest loss |\n|---|---|---|---|")
    for name, variant in variants.items():
        change = scores(variant) - whole
        means = " | ".join(f"{own.mean():+.2f} ± {own.sem():.2f}" for _, own in change.items())
        print(f"| {name} | {means} | {change.min().min():.1f} ({change.min(axis=1).idxmin()}) |", flush=True)


def peers(streams: list[Stream], python: str) -> None:
    """One seed. A `+` marks votes that are divided by the recent class shares."""
    table: dict[str, dict[str, float]] = {stream.name: {} for stream in streams}
    with moa(python) as run:
        for stream, learner in itertools.product(sorted(streams, key=lambda each: each.rows.size), ("arf", "srp")):
            votes, seconds = run(learner, 100, stream)
            own, name = table[stream.name], learner.upper()
            own[name] = stream.score(votes)
            own[f"{name}+"] = stream.score(divided_by_shares(votes, stream.labels, bench.Rebalanced(None).span))
            own[f"{name}, µs a row"] = 1e6 * seconds / len(votes)
            print(stream.name, *(f"{key} {value:.1f}" for key, value in own.items()), file=sys.stderr)
    show(table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["speed", "scale", "score", "ablation", "peers"])
    parser.add_argument("--streams", type=Path, help="a folder of CSV files with a column `label`; else generated ones")
    parser.add_argument("--moa", help="the Python of an environment with CapyMOA, which needs Java")
    options = parser.parse_args()
    if options.part == "peers" and not options.moa:
        parser.error("peers needs --moa")
    bench.Grove().warm_up()
    if options.part == "scale":
        scale()
        return
    streams = read(options.streams) if options.streams else [from_frame(*named) for named in generated()]
    if options.part == "speed":
        speed(streams, options.moa)
    elif options.part == "peers":
        peers(streams, options.moa)
    elif options.part == "score":
        score(streams)
    else:
        ablation(streams)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
