"""Config options inside a saved predictor. Building an option runs what it names, so only built-in ones are trusted."""

import re
from dataclasses import dataclass
from typing import Any

from bench.core.codec import Storable
from bench.core.options import Config, nested_targets
from bench.core.spec import select
from bench.core.targets import public_names


@dataclass(frozen=True)
class ConfigOfYourOwnCode:
    """Options that name a user's code. It is not Storable, so it is pickled and loads only from a trusted file."""

    options: Config


class Recipe(Storable):
    def __init__(self, options: Config) -> None:
        self.options = options

    def __getstate__(self) -> dict[str, Any]:
        return {"options": self.options if is_built_in(self.options) else ConfigOfYourOwnCode(self.options)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        options = state["options"]
        if isinstance(options, ConfigOfYourOwnCode):
            self.options = options.options
        elif is_built_in(options):
            self.options = options
        else:
            raise ValueError("it names code that is no part of skewbench")


def named_code(options: Config) -> list[str]:
    """Every target, and the optimizers that are given by a dotted name."""
    optimizers = [select(options, key) for key in ("trainer.optimizer", "trainer.pretrain.optimizer")]
    names = nested_targets(options) + [name for name in optimizers if isinstance(name, str)]
    return [name for name in names if "." in name or ":" in name]


def is_built_in(options: Config) -> bool:
    def is_part(name: str) -> bool:
        return public_names().get(name, "").startswith(("bench.neural.", "bench.memory."))

    return all(is_part(name) or re.fullmatch(r"torch\.optim\.[A-Z]\w*", name) for name in named_code(options))
