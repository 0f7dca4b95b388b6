"""Measure the report's tests on simulated predictions: false alarms and power. docs/results.md quotes them."""

import argparse
import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from bench.metrics.jackknife import Jackknife, left_out_scores
from bench.metrics.log import PredictionLog
from bench.metrics.uncertainty import Estimates, comparison, difference

ALPHA = 0.05
MOST_FALSE_ALARMS, LEAST_POWER = 7, 80  # percent
Rng = np.random.Generator
Pair = list[list[PredictionLog]]  # two methods' logs, by seed


def answers(label: np.ndarray, margin: np.ndarray, group: np.ndarray | None = None) -> PredictionLog:
    """Of two classes. A row is right where its margin is positive."""
    second = ndtr(np.where(label == 1, margin, -margin))
    probabilities = np.stack([1 - second, second], axis=1)
    return PredictionLog(["a", "b"], np.arange(len(label)), label, probabilities.argmax(1), probabilities, group=group)


def simulate(
    rng: Rng,
    seeds: int,
    label: np.ndarray,
    unit: np.ndarray,
    accuracies: tuple[float, float] = (0.7, 0.7),
    varying: int = 2,
    luck: float = 0.0,
    group: np.ndarray | None = None,
) -> Pair:
    """Rows of one `unit` share most of their noise. The first `varying` methods vary by seed.

    A fifth of their noise is then the seed's own, and `luck` moves a whole run: 0.03 is about a point of accuracy.
    """

    def noise() -> np.ndarray:
        return 0.9 * rng.normal(size=unit.max() + 1)[unit] + np.sqrt(1 - 0.9**2) * rng.normal(size=len(unit))

    pair = []
    for number, accuracy in enumerate(accuracies):
        own, spread = (0.2, luck) if number < varying else (0.0, 0.0)
        shared = ndtri(accuracy) * np.sqrt(1 + spread**2) + np.sqrt(1 - own) * noise()  # luck leaves the mean as it is
        margins = [shared + np.sqrt(own) * noise() + spread * rng.normal() for _ in range(seeds)]
        pair.append([answers(label, margin, group) for margin in margins])
    return pair


def file(rng: Rng, seeds: int, rows: int, **keys: object) -> Pair:
    return simulate(rng, seeds, np.arange(rows) % 2, np.arange(rows), **keys)


def rare_file(rng: Rng, seeds: int, rare: int, **keys: object) -> Pair:
    """One method always names the common class, and the other tosses a coin."""
    label = (np.arange(400) < rare).astype(int)
    tossing, _ = simulate(rng, seeds, label, np.arange(400), (0.5, 0.5), **keys)
    return [tossing, [answers(label, np.where(label == 0, 1.0, -1.0))] * seeds]


def grouped_file(rng: Rng, seeds: int, **keys: object) -> Pair:
    group = rng.integers(40, size=800)
    return simulate(rng, seeds, group % 2, group, group=group, **keys)


def stream(rng: Rng, seeds: int, run: int, **keys: object) -> Pair:
    """2,000 rows in runs of equal labels. A method tends to get a whole run right or wrong."""
    spell = np.cumsum(rng.random(2000) < 1 / run)
    label = spell % 2 if run > 1 else rng.integers(2, size=2000)
    return simulate(rng, seeds, label, spell, **keys)


class Case(NamedTuple):
    kind: str  # `null` and `gap` have a target, and `limit` shows where the test is weakest
    name: str
    make: Callable[..., Pair]
    in_time: bool = False
    varying: int = 0  # how many of the two methods vary by seed
    seeds: int = 1


def p_values(case: Case, rng: Rng, all_metrics: bool) -> dict[str, float]:
    """By metric, as the report finds them."""

    def estimates(log: PredictionLog) -> dict[str, Estimates]:
        jackknife = Jackknife(log, case.in_time)
        if all_metrics:
            return jackknife.estimates(left_out_scores(log, case.in_time))
        return jackknife.estimates(of_counts=["balanced_accuracy"])

    first, second = (list(map(estimates, logs)) for logs in case.make(rng, case.seeds, varying=case.varying))
    gaps = {
        name: [difference(a.get(name, {}), b.get(name, {})) for a, b in zip(first, second, strict=True)]
        for name in first[0]
    }
    return {name: comparison(by_seed, case.varying > 0).p for name, by_seed in gaps.items()}


def cases() -> Iterator[Case]:
    held_out, in_stream = partial(file, rows=2000), partial(stream, run=1)
    for varying, seeds in ((0, 1), (2, 3)):
        keys = {"varying": varying, "seeds": seeds}
        yield Case("null", "noise, 60 rows", partial(file, rows=60, accuracies=(0.5, 0.5)), **keys)
        yield Case("null", "noise, 2,000 rows", partial(held_out, accuracies=(0.5, 0.5)), **keys)
        yield Case("null", "40 groups", grouped_file, **keys)
        for rare in (4, 12):
            yield Case("null", f"noise, {rare} rare rows", partial(rare_file, rare=rare), **keys)
        for run in (1, 20, 100):
            yield Case("null", f"stream, runs of {run}", partial(stream, run=run), True, **keys)
    for place, make, in_time in (("held out", held_out, False), ("stream", in_stream, True)):
        for seeds in (1, 2):
            yield Case("null", f"{place}, luck of 3", partial(make, luck=0.09), in_time, 2, seeds)
        for points, seeds in [*itertools.product((1, 3, 10), (3, 5)), (3, 4), (3, 10)]:
            yield Case("null", f"{place}, luck of {points}", partial(make, luck=0.03 * points), in_time, 2, seeds)
        for points in (3, 10):
            yield Case("null", f"{place}, luck of {points}", partial(make, luck=0.03 * points), in_time, 1, 3)
        for high, low in ((55, 50), (80, 75)):
            unequal, name = partial(make, accuracies=(high / 100, low / 100)), f"{place}, {high} against {low}"
            kind = "limit" if in_time and low == 50 else "gap"
            yield Case(kind, name, unequal, in_time)
            yield Case(kind, name, unequal, in_time, 2, 3)
        for points, seeds in ((1, 3), (1, 5), (3, 3), (3, 5)):
            unequal = partial(make, accuracies=(0.8, 0.75), luck=0.03 * points)
            yield Case("limit", f"{place}, 80 against 75, luck of {points}", unequal, in_time, 2, seeds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=500, help="files or streams for each case")
    parser.add_argument("--seed", type=int, default=0, help="try a change to the test with another than 0")
    parser.add_argument("--all-metrics", action="store_true", help="and not balanced accuracy alone; far slower")
    arguments, missed = parser.parse_args(), 0
    print(f"Percent of {arguments.repeats} cases with p < {ALPHA}. The targets are for balanced accuracy.")
    print("Luck is the standard deviation of a run's accuracy, in points.")
    for number, case in enumerate(cases()):
        rng = np.random.default_rng([arguments.seed, number])
        p = pd.DataFrame([p_values(case, rng, arguments.all_metrics) for _ in range(arguments.repeats)])
        if "rare" in case.name:  # by other metrics the two methods really differ
            p = p.filter(["balanced_accuracy", "roc_auc"])
        rates = 100 * (p < ALPHA).mean()
        rate = rates["balanced_accuracy"]
        misses = {"null": rate > MOST_FALSE_ALARMS, "gap": rate < LEAST_POWER}.get(case.kind, False)
        missed += misses
        shown = ", ".join(f"{name} {rates[name]:.1f}" for name in p if p[name].notna().any()) or "no p"
        setting = f"{case.kind:5} {case.name:36} varying={case.varying} seeds={case.seeds:<2}"
        print(setting, shown, "MISSED" if misses else "", flush=True)
    return int(missed > 0)


if __name__ == "__main__":
    raise SystemExit(main())
