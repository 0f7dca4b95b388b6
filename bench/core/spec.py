"""What a run is. Its id, the pre-training that it shares and the cohort that it joins all derive from these parts."""

import copy
import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from bench.core.options import Config, checked

DATA = ("dataset", "encoder", "split", "imbalance", "diversity", "stream", "evaluation")
NETWORK_GROUPS = ("memory", "retrieval", "loss", "model", "augment")  # a learner says which of these it uses
LEARNER = ("learner", *NETWORK_GROUPS, "trainer")
NETWORK, BACKBONE = "bench.Network", "bench.Backbone"
FEEDING = ("_target_", "batch_size", "epochs", "device")  # the trainer's keys that reach a learner without a model
Option = Mapping[str, Any]  # a `_target_` and its keys, which that target's annotations check


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=dict).encode()).hexdigest()[:16]


class FrozenOption(Option):
    """An immutable config option. It hands out copies, so that no list or dict in it can be changed."""

    __slots__ = ("_keys",)

    def __init__(self, keys: Option) -> None:
        self._keys = copy.deepcopy(dict(keys))

    def __getitem__(self, key: str) -> Any:
        return copy.deepcopy(self._keys[key])

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def __hash__(self) -> int:
        return hash((self.target, frozenset(self._keys)))

    def __repr__(self) -> str:
        return f"FrozenOption({self._keys})"

    @property
    def target(self) -> str | None:
        return self._keys.get("_target_")


@dataclass(frozen=True)
class DataSpec:
    """All that makes a scenario, but for the seed."""

    dataset: FrozenOption
    encoder: FrozenOption
    split: Literal["test", "validation"]
    imbalance: FrozenOption
    diversity: FrozenOption
    stream: FrozenOption
    evaluation: FrozenOption

    @staticmethod
    def of(config: Config) -> "DataSpec":
        return DataSpec(
            dataset=FrozenOption(config["dataset"]),
            encoder=FrozenOption(config["encoder"]),
            split=config["split"],
            imbalance=FrozenOption(config["imbalance"]),
            diversity=FrozenOption(config["diversity"]),
            stream=FrozenOption(config["stream"]),
            evaluation=FrozenOption(config["evaluation"]),
        )


@dataclass(frozen=True, kw_only=True)
class RunSpec:
    """All that decides a run. A group that the learner does not use is None."""

    data: DataSpec
    learner: FrozenOption
    trainer: FrozenOption
    seed: int
    memory: FrozenOption | None = None
    retrieval: FrozenOption | None = None
    loss: FrozenOption | None = None
    model: FrozenOption | None = None
    augment: FrozenOption | None = None
    pretraining: FrozenOption | None = None  # the keys under `trainer.pretrain`
    latent: FrozenOption | None = None
    decision: FrozenOption | None = None  # None for the learner's own
    history: bool | None = None  # `learner.history`, which any learner may be given; None for the learner's default

    @staticmethod
    def of(config: Config) -> "RunSpec":
        trainer, learner = dict(config["trainer"]), dict(config["learner"])
        history = checked("learner.history", learner.pop("history", None), bool | None)
        optional = {group: config[group] for group in (*NETWORK_GROUPS, "latent")}
        optional["pretraining"] = trainer.pop("pretrain", None)
        optional["decision"] = config.get("decision") or None  # a stored config may have none
        return RunSpec(
            data=DataSpec.of(config),
            learner=FrozenOption(learner),
            history=history,
            trainer=FrozenOption(trainer),
            seed=config["seed"],
            **{group: FrozenOption(option) for group, option in optional.items() if option is not None},
        )

    @property
    def device(self) -> str:
        return self.trainer["device"]

    @property
    def learner_groups(self) -> Config:
        """The learner's options as plain copies, which a predictor can save."""
        options = {group: getattr(self, group) for group in LEARNER}
        return {group: None if option is None else dict(option) for group, option in options.items()}

    @property
    def cohort(self) -> str:
        """A key that is equal for runs that can train side by side: one learner on the same samples, in any order."""
        data = self.data
        samples = [data.dataset, data.encoder, data.split, data.diversity, data.evaluation]
        return digest([samples, self.learner_groups, self.pretraining, self.latent, self.history])


def used(config: Config, groups: Collection[str]) -> Config:
    """The config as a learner that uses these groups sees it. What it cannot see cannot change its result."""
    config = {key: None if key in NETWORK_GROUPS and key not in groups else value for key, value in config.items()}
    if "model" not in groups:
        config["trainer"] = {key: value for key, value in config["trainer"].items() if key in FEEDING}
    return config


def select(config: Option, key: str, default: Any = None) -> Any:
    value: Any = config
    for name in key.split("."):
        if not isinstance(value, dict) or name not in value:
            return default
        value = value[name]
    return value
