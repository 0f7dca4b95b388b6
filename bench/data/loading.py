"""A config's data set, read and encoded once in each process."""

import functools
import json
from dataclasses import replace

from bench.core.errors import InputError
from bench.core.options import build
from bench.core.spec import Option
from bench.data.dataset import Dataset

GENERATED = "bench.data.river_sets.river"
CACHED_DRAWS = 6  # of generated streams, which are small; the runs of a sweep take their seeds in turn


def load_dataset(dataset_option: Option, encoder_option: Option | None = None, seed: int = 0) -> Dataset:
    """The data set. With an encoder option, even the empty one, it is ready for a learner; else it is only read.

    A generated stream is drawn from the run's `seed`. In run ids, the draw of seed 0 stands for its generator, so
    that runs which differ in the seed alone share their configuration.
    """
    if dataset_option.get("_target_") == GENERATED and dataset_option.get("seed") is None:
        dataset_option = {**dataset_option, "seed": seed}
    dataset = json.dumps(dict(dataset_option), sort_keys=True)
    if encoder_option is None:
        return _read(dataset)
    return _prepare(dataset, json.dumps(dict(encoder_option), sort_keys=True))


def forget_datasets() -> None:
    _read.cache_clear()
    _draw.cache_clear()
    _prepare.cache_clear()


@functools.lru_cache(maxsize=2)
def _read(dataset: str) -> Dataset:
    option = json.loads(dataset)
    return _draw(dataset) if option.get("_target_") == GENERATED else build("dataset", option)


@functools.lru_cache(maxsize=CACHED_DRAWS)
def _draw(dataset: str) -> Dataset:
    return build("dataset", json.loads(dataset))


@functools.lru_cache(maxsize=2)
def _prepare(dataset: str, encoder: str) -> Dataset:
    data = _read(dataset)
    if option := json.loads(encoder):
        from bench.data.encoding import encoded

        return encoded(data, option)
    if data.originals and data.originals.kind == "text":
        raise InputError(data.originals.note)
    if data.originals and data.originals.note:
        return replace(data, notes=[*data.notes, data.originals.note])
    return data
