"""Which runs vary by seed, and the further seeds that these need before a comparison can be tested."""

import inspect
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from bench.core.options import Config, nested_options
from bench.core.seeds import SEED_KEYS
from bench.core.spec import select
from bench.core.targets import locate
from bench.data.loading import GENERATED
from bench.sweep.identity.ids import foreign, id_of, targets
from bench.sweep.plan import Run

ORDER_FREE = "bench.StreamingLDA"  # its statistics are exact
DRAW_NOTHING = {ORDER_FREE, "bench.Prototypes", "bench.Latest"}
WRAPPERS = {"bench.Sklearn", "bench.River", "bench.Refit", "bench.Rebalanced"}  # they pass their seed on


def varies_by_seed(config: Config) -> bool:
    """Whether the scored answers could differ between seeds. A user's code is always assumed to."""
    if foreign(targets(config)) or _scenario_varies(config):
        return True
    return any(map(_draws, nested_options(config["learner"])))


def _scenario_varies(config: Config) -> bool:
    def target(group: str) -> str:
        return select(config, f"{group}._target_", "")

    is_generated = target("dataset") == GENERATED and config["dataset"].get("seed") is None
    is_whole = (target("imbalance"), target("diversity")) == ("bench.data.imbalance.none", "bench.data.diversity.none")
    if is_generated or not is_whole or config["stream"].get("noise") or target("trainer") != "bench.Online":
        return True
    if target("learner") == ORDER_FREE and target("evaluation") == "bench.data.evaluation.Holdout":
        return not target("stream").startswith("bench.data.streams.")  # each of which has all rows, in some order
    return target("stream") != "bench.data.streams.file_order"


def _draws(option: Mapping[str, Any]) -> bool:
    """Whether this part of a learner draws from the run's seed."""
    target = option["_target_"]
    if target in DRAW_NOTHING or (target in WRAPPERS and option.get("estimator")):
        return False
    try:
        parameters = inspect.signature(locate(target)).parameters
    except (TypeError, ValueError):  # it has no signature to tell by
        return True
    return "task" in parameters or any(key in parameters and option.get(key) is None for key in SEED_KEYS)


def repeated(runs: list[Run]) -> list[Run]:
    """Identified runs, with the further seeds of those that vary by seed and have a rival on their data."""

    def data(run: Run) -> str:
        return json.dumps([run.config["dataset"], run.config["split"]])

    rivals = Counter(data(run) for run in runs)
    found = (_seeds(run, run.repeats if run.varies_by_seed and rivals[data(run)] > 1 else 1) for run in runs)
    return list({run.id: run for seeds in found for run in seeds}.values())


def _seeds(run: Run, count: int) -> Iterator[Run]:
    for seed in range(run.config["seed"], run.config["seed"] + count):
        yield replace(run, config={**run.config, "seed": seed}, id=id_of(run.basis, run.modules, seed), repeats=1)
