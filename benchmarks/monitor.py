"""Measure the monitor: false alarms, late labels, noise, delays, the mix and speed. See docs/monitor.md."""

import argparse
import contextlib
import io
import logging
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import bench
from bench.auditing.monitor.command import EXIT_CODES
from bench.monitor import main as command

ROWS, CLASSES, LOGS = 100_000, 10, 200
FRAUD_ROWS = 40_000
LATE = ["at random", "by class", "by prediction", "by class, the others", "missed ones last", "missed ones first"]
ONE_RARE = np.array([0.02] + [0.98 / 9] * 9)


def in_runs(rng: np.random.Generator, rows: int, rate: float, length: float) -> np.ndarray:
    """Which rows are wrong: a share `rate`, in runs of that mean length, or independently if it is 1."""
    if length == 1:
        return rng.random(rows) < rate
    lengths = rng.geometric([rate / (1 - rate) / length, 1 / length], (rows // 20, 2)).ravel()
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)[1000:][:rows]


def as_log(rng: np.random.Generator, label: np.ndarray, is_wrong: np.ndarray) -> pd.DataFrame:
    other = (label + rng.integers(1, CLASSES, len(label))) % CLASSES
    return pd.DataFrame({"time": np.arange(len(label)), "label": label, "prediction": np.where(is_wrong, other, label)})


def steady(rng: np.random.Generator, kind: str, reference: int) -> pd.DataFrame:
    """Every class has a recall of 90 throughout."""
    label = rng.integers(CLASSES, size=ROWS)
    is_wrong = in_runs(rng, ROWS, 0.1, 20 if kind == "runs of 20" else 1)
    if kind == "runs of 20 in each class":
        for one in range(CLASSES):
            is_wrong[label == one] = in_runs(rng, (label == one).sum(), 0.1, 20)
    if kind == "a moved mix":
        label[reference:] = rng.choice(CLASSES, ROWS - reference, p=np.array([1, 50] + [10] * 8) / 131)
    return as_log(rng, label, is_wrong)


def fraud(rng: np.random.Generator, share: float = 0.03, apart: float = 2.9, runs: float = 1) -> pd.DataFrame:
    """A model with scores, whose cut flags 2% of the other rows. At 2.9 `apart`, its recall is 80."""
    is_fraud = rng.random(FRAUD_ROWS) < share
    signal = apart * (is_fraud & ~in_runs(rng, FRAUD_ROWS, 0.1, runs) if runs > 1 else is_fraud)
    score = expit(rng.normal(signal) - 2.05)
    label, prediction = (np.where(side, "fraud", "ok") for side in (is_fraud, score > 0.5))
    return pd.DataFrame({"time": np.arange(FRAUD_ROWS), "label": label, "prediction": prediction, "p_fraud": score})


def with_late_labels(rng: np.random.Generator, log: pd.DataFrame, how: str) -> pd.DataFrame:
    """As it stands at its last row. A late label takes a quarter of the log's length, on average."""
    first = np.sort(log["label"].unique())[0]  # fraud, or class 0
    is_class, is_flagged = log["label"] == first, log["prediction"] == first
    lateness = {
        "never": 0.0,
        "at random": 1.0,
        "by class": is_class,
        "by class, the others": ~is_class,
        "by prediction": ~is_flagged,
        "missed ones last": ~is_flagged * np.where(is_class, 1, 0.1),
        "missed ones first": ~is_flagged * np.where(is_class, 0.1, 1),
    }[how]
    arrival = log["time"] + lateness * rng.exponential(len(log) / 4, len(log))
    return log.assign(label=log["label"].where(arrival < len(log)), label_time=arrival.where(arrival < len(log)))


def outcome(log: pd.DataFrame, since: int, threshold: float = 5) -> dict[str, bool]:
    result = bench.monitor(log, since, threshold=threshold)
    codes = {f"exit {code}": result.verdict == verdict for verdict, code in EXIT_CODES.items()}
    return codes | {"mix called moved": (result.mix["moved"] != "").any()}


def percent(outcomes: Iterable[dict[str, bool]]) -> dict[str, float]:
    return (100 * pd.DataFrame(outcomes).mean()).to_dict()


def false_alarms(logs: int, rng: np.random.Generator, threshold: float = 5) -> Iterator[dict]:
    """The percentage of steady logs with each verdict. No row changes an earlier alarm, so it covers every look."""
    cases = [("independent", 10_000), ("runs of 20", 10_000), ("runs of 20", 2000)]
    for kind, reference in [*cases, ("runs of 20 in each class", 10_000), ("a moved mix", 10_000)]:
        outcomes = (outcome(steady(rng, kind, reference), reference, threshold) for _ in range(logs))
        yield {"errors": kind, "reference": reference} | percent(outcomes)


def no_threshold(logs: int, rng: np.random.Generator) -> Iterator[dict]:
    """As false_alarms, at threshold 0."""
    return false_alarms(logs, rng, 0)


def late_labels(logs: int, rng: np.random.Generator) -> Iterator[dict]:
    """Steady logs whose labels come late, at threshold 0, in percent. The first quarter is the reference."""
    cases = [("fraud", False, LATE), ("fraud", True, [*LATE[1:3], LATE[-1]]), ("ten classes", False, LATE[:3])]
    for model, has_times, ways in cases:
        for how in ways:
            results = []
            for _ in range(logs):
                log = fraud(rng) if model == "fraud" else steady(rng, "independent", 0)[:FRAUD_ROWS]
                log = with_late_labels(rng, log, how).drop(columns=[] if has_times else "label_time")
                results.append(outcome(log, len(log) // 4, threshold=0))
            yield {"late": how, "model": model, "label_time": has_times} | percent(results)


def growing(logs: int, rng: np.random.Generator) -> Iterator[dict]:
    """As no_threshold, run five times as a log grows. Labels take 10,000 rows to come, on average."""
    alarms = []
    for _ in range(logs // 4):
        log = steady(rng, "independent", 10_000)
        arrival = log["time"] + rng.exponential(10_000, ROWS)
        looks = (log.assign(label=log["label"].where(arrival < end))[:end] for end in range(20_000, ROWS + 1, 20_000))
        alarms.append(any(len(bench.monitor(look, 10_000, threshold=0).alarms) for look in looks))
    yield {"logs": len(alarms), "with any alarm %": 100 * np.mean(alarms)}


def hidden(logs: int, rng: np.random.Generator) -> Iterator[dict]:
    """Halfway through, the recall of fraud falls from 80 to 32, while labels come late. Threshold 5, in percent."""
    for how in ("by class", "by prediction", "missed ones last"):
        for has_times in (False, True):
            results = []
            for _ in range(logs // 8):
                log = pd.concat([fraud(rng)[: FRAUD_ROWS // 2], fraud(rng, apart=1.58)[FRAUD_ROWS // 2 :]])
                log = with_late_labels(rng, log, how).drop(columns=["p_fraud", *["label_time"] * (not has_times)])
                results.append(outcome(log, len(log) // 4))
            yield {"late": how, "label_time": has_times} | percent(results)


def noise(logs: int, rng: np.random.Generator) -> Iterator[dict]:
    """The answers of the last half are shuffled among its rows. Threshold 5, in percent. Labels come late in turn."""
    models = {
        "ten classes": lambda runs: steady(rng, "runs of 20 in each class" if runs > 1 else "", 0)[:FRAUD_ROWS],
        "fraud, with scores": lambda runs: fraud(rng, runs=runs),
        "fraud, without scores": lambda runs: fraud(rng, runs=runs).drop(columns="p_fraud"),
        "weak and rare, with scores": lambda runs: fraud(rng, 0.01, 1.2, runs),
    }
    for model, make in models.items():
        for runs in (1, 20):
            results = []
            for number in range(logs // 2):
                log, half = make(runs), FRAUD_ROWS // 2
                order = np.append(np.arange(half), half + rng.permutation(half))
                log = log.iloc[order].assign(time=log["time"].to_numpy(), label=log["label"].to_numpy())
                log = with_late_labels(rng, log, ["never", *LATE][number % (1 + len(LATE))])
                results.append(outcome(log.drop(columns=["label_time"] * (number % 2)), len(log) // 4))
            yield {"model": model, "runs of": runs} | percent(results)


def delay(logs: int, rng: np.random.Generator) -> Iterator[dict]:
    """A class of 2%, with 300 rows in the reference, falls from 90 to 60. Delays count its labelled rows."""
    from river.drift import ADWIN

    reference = np.repeat(np.arange(CLASSES), [300] + [1633] * 6 + [1634] * 3)
    for start in (len(reference), 50_000, 85_000):
        delays, misplaced, adwin = [], [], []
        for number in range(logs):
            label = np.append(rng.permutation(reference), rng.choice(CLASSES, ROWS - len(reference), p=ONE_RARE))
            has_fallen = (label == 0) & (np.arange(ROWS) >= start)
            is_wrong, seen = rng.random(ROWS) < np.where(has_fallen, 0.4, 0.1), has_fallen.cumsum()
            alarms = bench.monitor(as_log(rng, label, is_wrong), len(reference), threshold=5).alarms
            own = alarms[(alarms["name"] == "0") & (alarms["metric"] == "recall") & (alarms["raised"] >= start)]
            delays.append(seen[own["raised"].iloc[0]] if len(own) else np.inf)
            misplaced += [(label[slice(*sorted([start, began]))] == 0).sum() for began in own["began"]]
            if number < logs // 4:  # it takes a row at a time
                detector, drifts = ADWIN(), []
                for row, wrong in enumerate(is_wrong.tolist()):
                    detector.update(wrong)
                    if detector.drift_detected:
                        drifts.append(row)
                adwin.append((any(row >= start for row in drifts), any(row < start for row in drifts)))
        found = {"named %": 100 * np.isfinite(delays).mean(), "median delay": np.median(delays)}
        found["median miss of the onset"] = np.median(misplaced)
        found |= zip(["ADWIN after %", "ADWIN before %"], 100 * np.mean(adwin, axis=0), strict=True)
        yield {"falls at row": start} | found


def mix(logs: int, rng: np.random.Generator) -> Iterator[dict]:
    """The drift paper's setting at μ = 10: its pre-trained network, the held-out rows as reference, D2 unlabelled."""
    import torch

    from bench.core.spec import DataSpec
    from bench.data.scenario import make_scenario

    keys = ["experiment=drift", "imbalance.mu=10", "imbalance.minority=0,1,2,3,4,5,6,7,8,9", "stream.checkpoints=1"]
    keys += ["trainer.lr=1e-30", "trainer.device=cpu"]  # at this rate D2 leaves the pre-trained weights as they are
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        results = bench.run_sweep(*keys, "seed=0,1,2", "save=[model]", "workers=1", f"output_dir={folder}")
        runs = []
        for run_id in results.runs["run_id"]:
            config = results.config(run_id)
            scenario, digit = make_scenario(DataSpec.of(config), config["seed"]), config["imbalance"]["minority"]
            ids, cut = np.append(scenario.held_out, scenario.stream), len(scenario.held_out)
            with torch.no_grad():
                said = results.model(run_id)(torch.tensor(scenario.data.inputs[ids]) / scenario.data.divisor).argmax(1)
            log = pd.DataFrame({"label": scenario.true_labels(ids), "prediction": said}).rename_axis("time")
            result = bench.monitor(log.assign(label=log["label"][:cut]), since=cut)
            mu, low, high = result.mix.loc[digit, ["mu", "mu_low", "mu_high"]]
            is_named, is_near = result.rarer[:1] == [str(digit)], abs(mu - 10) <= 10 / 3
            found = {"named %": is_named, "within a third %": is_named and is_near, "covered %": low <= 10 <= high}
            runs.append({"digit": digit, "mean μ": mu} | {name: 100 * int(met) for name, met in found.items()})
    table = pd.DataFrame(runs)
    yield from table.groupby("digit", as_index=False).mean().to_dict("records")
    yield {"digit": "all"} | table.drop(columns="digit").mean().to_dict()


def million(logs: int, rng: np.random.Generator) -> Iterator[dict]:
    """Seconds for a file of a million rows: as whole commands, and with the libraries loaded. The best of three."""
    rows = 10**6
    label = rng.integers(CLASSES, size=rows)
    log = as_log(rng, label, rng.random(rows) < np.where((label == 0) & (np.arange(rows) > rows / 2), 0.4, 0.1))
    names = np.array([f"class_{number}" for number in range(CLASSES)])
    scores = pd.DataFrame(rng.dirichlet(np.ones(CLASSES), rows) + np.eye(CLASSES)[log["prediction"]], columns=names) / 2
    dated = log.assign(time=pd.date_range("2025-01-01", periods=rows, freq="20s"), label=names[label])
    dated["prediction"] = names[log["prediction"]]
    scored = dated.join(scores.add_prefix("p_").round(5))
    cases = [
        ("numbers", log, "100000"),
        ("dates and names", dated, "2025-02-01"),
        ("with scores", scored, "2025-02-01"),
    ]
    with tempfile.TemporaryDirectory() as folder:
        file = str(Path(folder) / "log.csv")
        for name, table, since in cases:
            table.to_csv(file, index=False)
            flags = [file, "--since", since]
            reading = [sys.executable, "-c", f"import pandas; pandas.read_csv({file!r})"]
            watching = [sys.executable, "-m", "bench.monitor", *flags]
            ways = {
                "commands": [partial(_run, reading, 0), partial(_run, watching, 1)],
                "loaded": [partial(pd.read_csv, file), partial(command, flags)],
            }
            for way, calls in ways.items():
                with contextlib.redirect_stdout(io.StringIO()):
                    read, whole = (min(timeit.repeat(call, number=1, repeat=3)) for call in calls)
                yield {"log": name, "as": way, "pandas.read_csv": read, "bench.monitor": whole, "ratio": whole / read}


def _run(arguments: list[str], code: int) -> None:
    done = subprocess.run(arguments, capture_output=True, text=True)
    if done.returncode != code or "Traceback" in done.stderr:
        raise RuntimeError(done.stderr)


def main() -> None:
    parts = {
        part.__name__: part
        for part in (false_alarms, no_threshold, late_labels, growing, hidden, noise, delay, mix, million)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=f"of {', '.join(parts)}")
    parser.add_argument("--logs", type=int, default=LOGS, help="how many to simulate for each line")
    parser.add_argument("--seed", type=int, default=0, help="the manual reports 0, so try changes on another")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    for name in options.parts:
        table = pd.DataFrame(parts[name](options.logs, np.random.default_rng(options.seed))).round(2)
        print(f"\n{parts[name].__doc__}\n{table.to_string(index=False)}", flush=True)


if __name__ == "__main__":
    main()
