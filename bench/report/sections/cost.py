"""What each method's training costs, and the board of long-tailed CIFAR-100."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from bench.core.spec import select
from bench.report import style
from bench.report.caveats import unequal_seconds
from bench.report.display_names import display_name
from bench.report.document import Figure, Section, TableSection, number, plus_minus
from bench.report.intervals import capitalised, covered, means, with_unit
from bench.report.results import Tables
from bench.report.sections.continual import MOST_SETTINGS

LEAST_COST_RATIO = 1.05  # methods that are closer in cost need no figure of it
# Last accuracy with 2,000 stored images and 20 tasks: Table 1 of Raghavan, He and Zhu (2024), from their poster.
PUBLISHED = {"cbrs": 8.9, "scr": 15.9, "onpro": 18.0, "delta": 19.9}
PROTOCOL = {"imbalance.mu": 100, "imbalance.order": "random", "stream.classes_per_task": 5, "split": "test"}


def cost(results: Tables) -> Iterator[Section]:
    settings = results.finished.dropna(subset=["flops", results.metric]).groupby("setting", sort=False)
    for position, (setting, runs) in enumerate(settings if len(settings) <= MOST_SETTINGS else [], start=1):
        flops = runs.groupby("variant")["flops"].mean()
        if flops.max() > LEAST_COST_RATIO * flops.min():
            points = means(results, runs, ["variant"], results.metric).assign(x=flops / 1e9)
            points = points.rename(index=partial(display_name, results))
            draw = partial(style.named_points, points, "GFLOPs of training", with_unit(results.metric))
            title = f"{capitalised(results.metric)} against cost" + f": {setting}" * bool(setting)
            yield Figure(f"cost_{position}" if setting else "cost", title, draw, "Bars are 95% intervals.")


def long_tail(results: Tables) -> Iterator[Section]:
    """A table of accuracy and cost. The published figures are shown only beside runs of their protocol."""
    for position, (setting, runs) in enumerate(results.finished.groupby("setting", sort=False), start=1):
        score = means(results, runs, ["variant"], "accuracy").sort_values("mean", ascending=False)
        by_method = runs.groupby("variant")
        costs = by_method[["flops", "seconds", "bytes_with_weights"]].mean().reindex(score.index)
        first = by_method.first().reindex(score.index)
        cells = pd.DataFrame({"Method": [display_name(results, name) for name in first["label"]]})
        cells["Seeds"] = score["n"].to_numpy()
        cells["Last accuracy"] = plus_minus(score["mean"], score["ci95"])
        cells["Published"] = [_published(results, *run) for run in first[["method", "run_id"]].to_numpy()]
        cells["TFLOPs"] = [number(flops / 1e12, 2) for flops in costs["flops"]]
        cells["Seconds"] = [number(seconds, 0) for seconds in costs["seconds"]]
        cells["MB"] = [number(count / 1e6) for count in costs["bytes_with_weights"]]
        note = (
            f"Means over seeds. {covered(results)} The published figures are from Table 1 of "
            "Raghavan, He and Zhu (2024). FLOPs are those of training. Seconds are a run's on one core, with its "
            f"evaluations.{unequal_seconds(results, runs)} MB is all that a method keeps, with its weights."
        )
        title = "Accuracy and cost" + f": {setting}" * bool(setting)
        yield TableSection(f"long_tail_{position}" if setting else "long_tail", title, cells, note, frozenset({(0, 2)}))


def _published(results: Tables, method: str, run_id: str) -> str:
    config = results.config(run_id)
    is_cifar100 = select(config, "dataset._target_") == "bench.data.public.cifar100"
    has_protocol = all(select(config, key) == value for key, value in (PROTOCOL | {"memory.size": 2000}).items())
    return number(PUBLISHED[method]) if is_cifar100 and has_protocol and method in PUBLISHED else ""
