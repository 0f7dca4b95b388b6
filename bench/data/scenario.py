import functools
import json
from dataclasses import dataclass

import numpy as np

from bench.core.errors import InputError
from bench.core.options import Config, build
from bench.core.seeds import generator
from bench.data.dataset import Dataset
from bench.data.streams import Pool


@dataclass(frozen=True, eq=False)
class Scenario:
    """Everything that the methods of one comparison share."""

    data: Dataset
    class_of: np.ndarray  # subclass -> class, after merging
    class_names: list[str]
    shares: np.ndarray
    pretraining: np.ndarray
    stream: np.ndarray
    checkpoints: np.ndarray  # positions in the stream
    has_tasks: bool
    evaluation: np.ndarray

    def labels(self, ids: np.ndarray) -> np.ndarray:
        return self.class_of[self.data.subclasses[ids]]


def load_dataset(option: Config) -> Dataset:
    return _load_dataset(json.dumps(option, sort_keys=True))


@functools.lru_cache(maxsize=2)
def _load_dataset(option: str) -> Dataset:
    return build("dataset", json.loads(option))


_split = functools.lru_cache(maxsize=2)(Dataset.split)


def make_scenario(config: Config) -> Scenario:
    data, seed = load_dataset(config["dataset"]), config["seed"]
    train, evaluation = _split(data, config["split"])
    if not len(evaluation):
        raise InputError("The classes are too small to hold out validation samples. Add samples, or use split=test.")
    merged = build("diversity", config["diversity"], len(data.class_names), generator(seed, "diversity"))
    names = ["+".join(data.class_names[i] for i in np.flatnonzero(merged == new)) for new in range(merged.max() + 1)]
    class_of = merged[data.class_of]
    shares = build("imbalance", config["imbalance"], data, class_of, generator(seed, "imbalance"))
    stream = build("stream", config["stream"], Pool(data, train, class_of, shares), generator(seed, "stream"))
    checkpoints = np.cumsum([len(segment) for segment in stream.segments])
    ids = np.concatenate(stream.segments)
    return Scenario(data, class_of, names, shares, stream.pretraining, ids, checkpoints, stream.has_tasks, evaluation)
