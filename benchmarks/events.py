"""The figures of docs/events.md that the board does not give. benchmarks/event_logs.py writes the logs.

speed     processor time a row, beside a checkout of version 0.3.0: git worktree add ../released 47de577
scale     all 183 days of card payments: the time a row, the size of the state, and the handbook's test week
daily     precision at a daily budget, from a board that ran with save=[predictions]
explain   how often a planted column comes first
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

import bench
from bench.core.sizes import footprint

ROOT = Path(__file__).parents[1]
RUN = ["experiment=prequential", "learner=grove", "debug=true"]
LOG = ["dataset.time=time", "dataset.label_time=label_time", "evaluation.unscored=0.3"]
DAILY_SHARE = 0.01
# The tests' helpers train a run in either version, and spare the time of a report.
WORKER = """
import json, shlex, sys
from support import configs, records
for line in sys.stdin:
    print(records(configs(shlex.join(json.loads(line))))[0].facts["seconds"], flush=True)
"""


def show(table: pd.DataFrame, digits: int = 1) -> None:
    print(table.round(digits).to_markdown(), end="\n\n", flush=True)


@contextlib.contextmanager
def timer(checkout: Path) -> Iterator[Callable[[list[str]], float]]:
    """The seconds of a run in that checkout. One process serves all, so nothing is loaded twice."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(str(checkout.resolve() / part) for part in ("", "tests"))}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", WORKER], cwd=checkout, env=environment, text=True, **pipes) as worker:

        def seconds(keys: list[str]) -> float:
            print(json.dumps([*RUN, "seed=0", *keys]), file=worker.stdin, flush=True)
            return float(worker.stdout.readline())

        yield seconds


def speed(options: argparse.Namespace) -> None:
    """The two versions take turns, file by file."""
    sets = [(sorted(options.streams.glob("*.csv*")), [], pd.read_csv)] if options.streams else []
    sets += [(sorted(options.logs.glob("*.parquet")), LOG, pd.read_parquet)] if options.logs else []
    with timer(options.released) as released, timer(ROOT) as this:
        for files, keys, read in sets:
            table = pd.DataFrame(columns=["rows", "0.3.0", "this"], dtype=float)
            for file in files:
                line = [f"dataset.path={file.resolve()}", *keys]
                table.loc[file.name.split(".")[0]] = len(read(file)), released(line), this(line)
            table.loc["all"] = table.sum()
            costs = table[["0.3.0", "this"]].div(table["rows"] / 1e6, axis=0).add_suffix(", µs a row")
            show(costs.assign(ratio=table["this"] / table["0.3.0"]), 2)


def scale(options: argparse.Namespace) -> None:
    """A run's time and state are read off at its checkpoints."""
    from bench.engine.trial import Trial

    marks: list[tuple[int, float, float]] = []

    def mark(trial: Trial) -> None:
        started, pipeline = time.process_time(), trial.predictor.pipeline
        marks.append((pipeline.history.rows, started, footprint(pipeline) / 1e6))
        marks[:] = [(rows, at + time.process_time() - started, size) for rows, at, size in marks]

    def warm_up(trial: Trial) -> None:
        trial.predictor.estimator.warm_up()
        marks[:] = [(0, time.process_time(), 0.0)]

    frame = pd.read_parquet(options.fraud)
    keys = [*LOG[:2], "evaluation.unscored=0", f"evaluation.every={-(-len(frame) // 6)}", f"seed={options.seed}"]
    with mock.patch.multiple(Trial, checkpoint=mark, warm_up=warm_up):
        frame["score"] = scores_of(options.fraud, keys).reindex(frame.index)
    rows, seconds, megabytes = np.array(marks).T
    costs = 1e6 * (seconds[1:] - seconds[0]) / rows[1:]
    show(pd.DataFrame({"µs a row so far": costs, "MB": megabytes[1:]}, [f"{at:,.0f}" for at in rows[1:]]))
    print(f"A row of all over a row of the first third: {costs[-1] / costs[1]:.2f}")
    week = handbook_week(frame)
    print(
        f"The test week has {len(week):,} rows and {week['label'].sum()} frauds. "
        f"PR-AUC {100 * average_precision_score(week['label'], week['score']):.1f}, "
        f"ROC AUC {100 * roc_auc_score(week['label'], week['score']):.1f}\n"
    )


def handbook_week(frame: pd.DataFrame) -> pd.DataFrame:
    """8 to 14 August, without each day's customers who had a fraud from 25 July up to eight days before."""
    day = frame["time"].dt.normalize()
    first_fraud = day[(frame["label"] == 1) & (day >= "2018-07-25")].groupby(frame["customer"]).min()
    is_known = first_fraud.reindex(frame["customer"]).to_numpy() <= day - pd.Timedelta(days=8)
    return frame[day.between("2018-08-08", "2018-08-14") & ~is_known]


def scores_of(file: Path, keys: list[str]) -> pd.Series:
    """Of class 1, by row."""
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
        results = bench.run_sweep(*RUN, *keys, f"dataset.path={file}", f"output_dir={folder}", "save=[predictions]")
        return results.predictions(results.runs["run_id"][0]).set_index("row")["p_1"]


def daily(options: argparse.Namespace) -> None:
    """Each day's most probable rows are flagged, and at least one. Ties go to the earlier row."""
    results = bench.load_results(options.board)
    runs = results.runs.copy()
    for at, run_id in runs["run_id"].items():
        log = results.predictions(run_id)
        scores = log["p_1"].groupby(pd.to_datetime(log["time"]).dt.date)
        is_flagged = scores.rank(method="first", ascending=False) <= np.ceil(DAILY_SHARE * scores.transform("size"))
        runs.loc[at, "precision"] = 100 * (log["label"][is_flagged] == "1").mean()
    show(runs.pivot_table("precision", "method", "dataset.path"))


def explain(options: argparse.Namespace) -> None:
    """One of seven columns decides, with 1% of wrong labels. The last 300 rows are explained."""
    rng, rows, shares = np.random.default_rng(options.seed), 15_000, {}
    frame = pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd"))
    codes = {name: rng.integers(count, size=rows) for name, count in (("shop", 10), ("card", 400), ("till", 100))}
    frame = frame.assign(**{name: np.char.add(name, own.astype(str)) for name, own in codes.items()})
    frame["time"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.sort(rng.integers(60 * 86_400, size=rows)), "s")
    rules = {"a": frame["a"] > 1.3, "shop": codes["shop"] == 0, "card": codes["card"] % 10 == 0}
    for column, rule in (rules | {"time": frame["time"].dt.hour < 3}).items():
        labels = np.asarray(rule) ^ (rng.random(rows) < 0.01)
        schema = bench.Schema.infer(frame.assign(label=labels), label="label", time="time")
        predictor = bench.Predictor(bench.Grove(random_state=0), schema=schema).learn(frame[:-300], labels[:-300])
        started = time.process_time()
        is_first = predictor.explain(frame[-300:]).abs().idxmax(axis=1) == column
        shares[column] = {
            "first, % of all rows": 100 * is_first.mean(),
            "of those that it flags": 100 * is_first[np.asarray(rule)[-300:]].mean(),
        }
        shares[column]["ms a row"] = 1e3 * (time.process_time() - started) / 300
    show(pd.DataFrame(shares).T)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, scale, daily, explain)}
    needs = {"speed": "released", "scale": "fraud", "daily": "board"}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--released", type=Path, help="the checkout of version 0.3.0")
    parser.add_argument("--logs", type=Path, help="a folder of logs")
    parser.add_argument("--streams", type=Path, help="a folder of CSV files with a column `label`")
    parser.add_argument("--fraud", type=Path, help="fraud_full.parquet")
    parser.add_argument("--board", type=Path, help="the board's folder under outputs/")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for part in options.parts:
        if part in needs and not getattr(options, needs[part]):
            parser.error(f"{part} needs --{needs[part]}")
    for part in options.parts:
        parts[part](options)
