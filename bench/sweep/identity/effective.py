"""Keys that cannot affect a run are no part of its id, so that it is trained once."""

import copy
from typing import Any

from bench.core.errors import InputError
from bench.core.options import Config, Count, checked
from bench.core.spec import BACKBONE, select
from bench.data.imbalance import class_index
from bench.tables.values import as_number

UNDERSAMPLE = "bench.data.imbalance.undersample"


def effective(config: Config) -> Config:
    """The config with None for those keys. Nothing is assumed about a user's own options."""

    def target(group: str) -> str:
        return select(config, f"{group}._target_", "")

    no_drift, drift = target("stream").startswith("bench.data.streams."), target("stream") == "bench.data.drift.drift"
    no_memory = not config["memory"] or target("memory") == "bench.NoMemory"
    offline = target("trainer") in ("bench.GDumb", "bench.Joint")
    in_time = target("evaluation") == "bench.data.evaluation.Prequential"
    own_checkpoints = offline or in_time or select(config, "evaluation.every") is not None
    idle = {
        "imbalance.minority": target("imbalance") == UNDERSAMPLE and select(config, "imbalance.mu") == 1,
        "memory.size": no_memory,
        "trainer.replay_size": no_memory,
        "trainer.head": target("learner") in ("bench.SCR", "bench.DELTA"),
        "trainer.pretrain": no_drift,
        "trainer.remember_pretraining": no_drift or no_memory,
        "model.rank": target("model") == BACKBONE and select(config, "model.train") != "lora",
        "stream.cycles": drift and select(config, "stream.schedule") != "recurring",
        "stream.checkpoints": (drift or no_drift) and own_checkpoints,
        "evaluation.every": offline,
    }
    for key in ("lr", "momentum", "weight_decay"):
        idle[f"trainer.{key}"] = select(config, f"trainer.optimizer.{key}") is not None
    if target("dataset") == "bench.data.files.load":
        idle["dataset.test_share"] = idle["dataset.split_seed"] = in_time or bool(select(config, "dataset.test_path"))
    if config["memory"]:
        checked("memory.size", config["memory"].get("size"), Count)
    config = copy.deepcopy(config)
    for key in (key for key, applies in idle.items() if applies):
        group, name = key.split(".")
        if name in (config[group] or {}):
            config[group][name] = None
    return {group: _whole(part) if target(group).startswith("bench.") else part for group, part in config.items()}


def _whole(value: Any) -> Any:
    """Write 1.0 as 1 in skewbench's own options. To a library, as for scikit-learn's max_features, they differ."""
    if isinstance(value, dict) and str(value.get("_target_", "bench.")).startswith("bench."):
        return {key: _whole(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_whole(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def shown(key: str, asked: Any, deciding: Config) -> Any:
    """A key's value in the tables: None where it cannot matter."""
    if key in ("evaluation.every", "stream.checkpoints") or key.startswith("protocol."):
        return asked  # an offline trainer ignores these checkpoints, but belongs to the same setting
    return None if select(deciding, key) is None else asked


def check_minority(imbalance: Config, names: list[str]) -> None:
    """Refuse an unknown or ambiguous minority class, even at mu=1, since the command would fail with another mu."""
    minority: Any = imbalance.get("minority")
    for wanted in minority if isinstance(minority, list) else [minority]:
        class_index(names, wanted)
        # Hydra reads 1.10 as the number 1.1.
        if len(alike := [name for name in names if wanted is not None and as_number(name) == wanted]) > 1:
            raise InputError(
                f"imbalance.minority={wanted} could be class {' or '.join(alike)}. "
                f"Put it in quotes, as in \"imbalance.minority='{alike[-1]}'\"."
            )
