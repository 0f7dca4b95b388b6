"""A learning rate belongs to the optimizer that it was written for, and never passes to another."""

import logging
from collections.abc import Iterable
from typing import Any, NamedTuple

from bench.core.errors import InputError
from bench.core.options import Config
from bench.core.spec import select
from bench.sweep.compose.values import with_values

log = logging.getLogger(__name__)
NODES = ("trainer", "trainer.pretrain")  # each has an optimizer and a rate
DEFAULT_OPTIMIZER = "adam"
USUAL_RATES = {
    "sgd": 0.05,
    **dict.fromkeys(["adam", "adamw", "radam", "rmsprop"], 0.001),
    **dict.fromkeys(["adamax", "nadam"], 0.002),
    "adagrad": 0.01,
    **dict.fromkeys(["adadelta", "lbfgs"], 1.0),
}


class Rate(NamedTuple):
    """Where the files of a config set a rate."""

    file: str  # such as method/recommended
    optimizer: str  # the one in force there
    names_optimizer: bool  # whether that file chose it too


def optimizer_of(config: Config, node: str) -> str:
    """
    >>> optimizer_of({"trainer": {"optimizer": {"_target_": "torch.optim.SGD"}}}, "trainer")
    'sgd'
    """
    return _named_optimizer(config, node) or DEFAULT_OPTIMIZER


def _named_optimizer(config: Config, node: str) -> str | None:
    optimizer = select(config, f"{node}.optimizer")
    name = optimizer.get("_target_") if isinstance(optimizer, dict) else optimizer
    return None if name is None else str(name).removeprefix("torch.optim.").lower()


def of_files(files: Iterable[tuple[str, Config]]) -> dict[str, Rate]:
    """The rate that these files set for each node. They come with their contents, in the order of merging."""
    found, in_force = {}, dict.fromkeys(NODES, DEFAULT_OPTIMIZER)
    for file, content in files:
        for node in NODES:
            named = _named_optimizer(content, node)
            in_force[node] = named or in_force[node]
            if select(content, f"{node}.lr") is not None:
                found[node] = Rate(file, in_force[node], bool(named))
    return found


def is_set(node: str, values: dict[str, Any]) -> bool:
    """Whether these dotted keys give the node its rate."""
    return select(with_values({}, values), f"{node}.lr") is not None


def replacement(config: Config, node: str, rate: Rate) -> dict[str, float]:
    """The usual rate of the node's optimizer, if the files' rate was written for another."""
    optimizer, key = optimizer_of(config, node), f"{node}.lr"
    if optimizer == rate.optimizer or select(config, f"{node}.optimizer.lr") is not None:
        return {}
    if optimizer not in USUAL_RATES:
        raise InputError(
            f"The usual rate of {node}.optimizer={optimizer} is unknown, and that of {rate.file}.yaml is for "
            f"{rate.optimizer}. Give {key} too, or choose from: {', '.join(USUAL_RATES)}."
        )
    if select(config, key) != (usual := USUAL_RATES[optimizer]):
        note = "%s gets its usual %s=%s, since the rate of %s.yaml is for %s."
        log.warning(note, optimizer, key, usual, rate.file, rate.optimizer)
    return {key: usual}
