"""`dataset=river`: River's data sets and generators, with drift and imbalance."""

import contextlib
import inspect
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from bench.core.errors import InputError
from bench.core.limits import check_values
from bench.core.options import AtLeastOne, Config, Count, Natural, build
from bench.core.seeds import generator
from bench.core.targets import locate
from bench.data.dataset import Dataset
from bench.data.imbalance import Flip, skewed
from bench.tables.cells import Cells

GENERATED_ROWS = 10_000
Pair = tuple[dict[Any, Any], Any]  # features and label


def river(
    name: str,
    settings: Config | None = None,
    concepts: list[Config] | None = None,
    cycles: Count = 1,
    width: Natural = 0,
    rows: Count | None = None,
    mu: AtLeastOne | None = None,
    flip: bool = False,
    categorical: list[str | int] | None = None,
    seed: Natural = 0,
) -> Dataset:
    """A River stream, of which the last fifth is the test set. conf/dataset/river.yaml explains the keys.

    >>> river("SEA", concepts=[{"variant": 0}, {"variant": 3}], rows=500).class_names
    ['False', 'True']
    """
    from bench.data.files.source import from_stream

    if flip and mu is None:
        raise InputError("dataset.flip needs the ratio of the shares that change places. Set dataset.mu.")
    rng = generator(seed, "river")
    sources = [_source(name, {**(settings or {}), **concept}, rng) for concept in concepts or [{}]]
    rows = rows or sources[0].n_samples or GENERATED_ROWS
    check_values(name, rows * sources[0].n_features)
    pairs = _read(name, sources, _turns(len(sources), cycles, width, rows, rng))
    if mu is not None:
        labels = np.array([str(label) for _, label in pairs])
        pairs = [pairs[row] for row in (Flip(mu, 0.5).kept(labels, rng) if flip else skewed(labels, mu, rng))]
    return from_stream(_cells(name, pairs), list(map(str, categorical or [])))


def _source(name: str, settings: Config, rng: np.random.Generator) -> Any:
    datasets = locate("river.datasets")
    short = name.removeprefix("river.").removeprefix("datasets.").removeprefix("synth.")
    if short not in (*datasets.__all__, *datasets.synth.__all__):
        known = ", ".join(datasets.synth.__all__)
        raise InputError(f"River has no data set {name}. Name a class of river.datasets, or a generator: {known}.")
    target = f"river.datasets.{short}" if short in datasets.__all__ else f"river.datasets.synth.{short}"
    try:
        source = build("dataset.settings", _seeded({**settings, "_target_": target}, rng))
    except InputError:
        raise
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(f"Cannot build River's {short}: {error}. Correct dataset.settings.") from None
    if source.task not in (datasets.base.BINARY_CLF, datasets.base.MULTI_CLF):
        raise InputError(f"River's {short} is for {source.task.lower()}. Choose a data set with one class a row.")
    return source


def _seeded(option: Any, rng: np.random.Generator) -> Any:
    """Each generator, at any depth, gets the seeds that it was not given. It would draw them from the system."""
    if not isinstance(option, dict) or "_target_" not in option:
        return option
    option = {key: _seeded(option[key], rng) for key in sorted(option)}
    for key in inspect.signature(locate(option["_target_"])).parameters:
        if key.startswith("seed") and option.get(key) is None:
            option[key] = int(rng.integers(2**31))
    return option


def _turns(concepts: int, cycles: int, width: int, rows: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's concept. Over `width` rows around a change, the chance of the next one rises evenly from 0 to 1."""
    places = np.clip(np.arange(rows) + width * rng.uniform(-0.5, 0.5, rows), 0, rows - 1)
    return (places * concepts * cycles // rows).astype(int) % concepts


def _read(name: str, sources: list[Any], turns: np.ndarray) -> list[Pair]:
    """Draw each row from its concept's source. A data set that ends early ends the stream."""
    streams: list[Iterator[Pair]] = [iter(source) for source in sources]
    pairs: list[Pair] = []
    try:
        with contextlib.redirect_stdout(sys.stderr):  # where River tells of a download
            for turn in turns.tolist():
                features, label = next(streams[turn])
                pairs.append((dict(features), label))
    except StopIteration:
        pass
    except OSError as error:
        raise InputError(f"River cannot download {name} ({error}). Try again, or save it as a file.") from None
    except OverflowError:
        raise InputError(
            f"River's {name} overflows where a position is over 177 times the width. For abrupt drift, use "
            "dataset.concepts."
        ) from None
    return pairs


def _cells(name: str, pairs: list[Pair]) -> Cells:
    keys = list(dict.fromkeys(key for features, _ in pairs for key in features))
    check_values(name, len(keys) * len(pairs))
    columns = [[features.get(key) for features, _ in pairs] for key in keys]
    columns.append([None if label is None else str(label) for _, label in pairs])
    arrays = [pa.chunked_array([pa.array(column)]) for column in columns]
    return Cells(name, [*map(str, keys), "label"], arrays, np.arange(len(pairs)) + 1)
