import functools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bench.core.errors import InputError
from bench.core.options import Fraction, build, checked
from bench.core.seeds import generator
from bench.core.spec import DataSpec
from bench.data.arrivals import label_arrivals
from bench.data.dataset import Dataset
from bench.data.evaluation import Holdout, Prequential
from bench.data.events import Schedule
from bench.data.imbalance import ByArrival, Flip
from bench.data.loading import load_dataset
from bench.data.streams import Candidates, Stream
from bench.metrics.log import UNKNOWN

VALIDATION_PART = 5  # under test-then-train, choices are made on the first fifth of the rows


@dataclass(frozen=True, eq=False)
class Scenario:
    """Everything that the methods of one comparison share."""

    data: Dataset
    class_of: np.ndarray  # subclass -> class, after merging
    class_names: list[str]
    shares: np.ndarray
    labels: np.ndarray  # by id, as a learner is told them: with `stream.noise`, some are wrong
    pretraining: np.ndarray
    stream: np.ndarray
    checkpoints: np.ndarray  # positions in the stream
    breaks: np.ndarray  # positions that no batch spans
    task_ends: np.ndarray
    protocol: Holdout | Prequential
    held_out: np.ndarray  # empty under test-then-train
    train: np.ndarray  # the samples that the stream was drawn from
    keeps_order: bool  # whether the stream has them in their own order
    has_domains: bool = False  # if so, a task brings new subclasses of all classes, and no new class

    @property
    def is_prequential(self) -> bool:
        return isinstance(self.protocol, Prequential)

    @property
    def is_scored_in_time_order(self) -> bool:
        """Whether the scored rows are in time order, so that neighbours may be alike."""
        return self.keeps_order if self.is_prequential else self.data.is_in_time

    @property
    def notes(self) -> list[str]:
        return self.data.notes + self.data.test_notes

    @functools.cached_property
    def is_asked(self) -> np.ndarray:
        """Under test-then-train, the rows of the stream that are predicted. A copy of a labelled row would be known."""
        assert isinstance(self.protocol, Prequential)
        is_asked = np.arange(len(self.stream)) >= self.protocol.first_scored(len(self.stream))
        if self.data.copy_of is None:
            return is_asked
        ids = np.concatenate([self.pretraining, self.stream])
        is_labelled = self.labels[ids] != UNKNOWN
        originals = pd.Series(self.data.copy_of[self.data.rows[ids]]).where(is_labelled)
        return is_asked & ~(originals.duplicated().to_numpy() & is_labelled)[len(self.pretraining) :]

    def true_labels(self, ids: np.ndarray) -> np.ndarray:
        return _classes(self.class_of, self.data.subclasses[ids])

    def schedule(self, batch_size: int, tells_task_ends: bool = False) -> Schedule:
        told = self.task_ends if tells_task_ends else self.task_ends[:0]
        if isinstance(self.protocol, Holdout):
            return self.protocol.schedule(self.stream, self.checkpoints, batch_size, self.breaks, told)
        arrivals = label_arrivals(self.data, self.stream, self.protocol.delay)
        return self.protocol.schedule(self.stream, self.checkpoints, batch_size, arrivals, told, self.is_asked)


def make_scenario(spec: DataSpec, seed: int) -> Scenario:
    protocol = build("evaluation", spec.evaluation)
    in_time = isinstance(protocol, Prequential)
    data, train, held_out = _split(load_dataset(spec.dataset, spec.encoder, seed), spec.split, in_time)
    merged = build("diversity", spec.diversity, len(data.class_names), generator(seed, "diversity"))
    names = ["+".join(data.class_names[i] for i in np.flatnonzero(merged == new)) for new in range(merged.max() + 1)]
    class_of = merged[data.class_of]
    skew = build("imbalance", spec.imbalance, data, class_of, generator(seed, "imbalance"))
    keys = dict(spec.stream)
    noise = checked("stream.noise", keys.pop("noise", 0.0), Fraction)
    is_labelled = data.subclasses[train] != UNKNOWN

    def drawn(shares: np.ndarray) -> Stream:
        candidates = Candidates(data, train[is_labelled], class_of, shares, names)
        return _checked_stream(build("stream", keys, candidates, generator(seed, "stream")), train)

    shares = np.ones(len(class_of))
    if isinstance(skew, ByArrival):
        shares = skew.shares(_arrival_ranks(drawn(shares), data))
    elif not isinstance(skew, Flip):
        shares = _checked_shares(skew, len(class_of))
    if (stream := drawn(shares)).domains:
        data, class_of, shares = stream.domains.applied(data, class_of, shares)
    labels = _classes(class_of, data.subclasses)
    if isinstance(skew, Flip):
        stream = stream.flipped(skew, labels, generator(seed, "flip"))
    ids, ends = np.concatenate(stream.segments), np.cumsum([len(segment) for segment in stream.segments])
    if noise:
        _corrupt(labels, ids, noise, len(names), generator(seed, "label noise"))
    if not is_labelled.all():  # such rows are predicted too, in their place if the stream keeps the order
        ids = np.concatenate([ids, train[~is_labelled]])
        ids, ends = np.sort(ids) if stream.keeps_order else ids, np.append(ends, len(ids))
    scenario = Scenario(
        data=data,
        class_of=class_of,
        class_names=names,
        shares=shares,
        labels=labels,
        pretraining=stream.pretraining,
        stream=ids,
        checkpoints=protocol.checkpoints(ends, end_tasks=len(stream.task_ends) > 0),
        breaks=ends[:-1] if len(stream.task_ends) else ends[:0],
        task_ends=stream.task_ends,
        protocol=protocol,
        held_out=held_out,
        train=train,
        keeps_order=stream.keeps_order,
        has_domains=stream.domains is not None,
    )
    if in_time and (labels[ids[scenario.is_asked]] == UNKNOWN).all():
        raise InputError("There are too few labelled rows to predict one after learning another. Add rows.")
    return scenario


def _checked_shares(shares: object, subclasses: int) -> np.ndarray:
    """The shares, checked because an imbalance may be the user's own."""
    found = np.asarray(shares)
    if found.shape != (subclasses,) or found.dtype.kind not in "fiu" or not ((found > 0) & (found <= 1)).all():
        raise InputError(f"The imbalance must return {subclasses} shares, one for each subclass, above 0 and up to 1.")
    return found


def _checked_stream(stream: object, train: np.ndarray) -> Stream:
    """The stream, checked because it may be the user's own."""
    if not isinstance(stream, Stream):
        raise InputError(f"The stream returned a {type(stream).__name__}. Return a bench.Stream.")
    if not stream.segments or not all(len(segment) for segment in stream.segments):
        raise InputError("The stream has an empty segment, or none. Give each segment a sample.")
    if not np.isin(np.concatenate([stream.pretraining, *stream.segments]), train, kind="table").all():
        raise InputError("The stream holds samples that are not for training. Take its ids from `candidates`.")
    return stream


def _arrival_ranks(stream: Stream, data: Dataset) -> np.ndarray:
    """Each subclass's place, by the mean position of its samples."""
    if not len(stream.task_ends) or stream.domains:
        raise InputError("imbalance.order needs classes that arrive in turn. Use stream=tasks, or the order random.")
    arriving = data.subclasses[np.concatenate(stream.segments)]
    positions = pd.Series(np.arange(len(arriving))).groupby(arriving).mean().reindex(range(len(data.class_of)))
    return np.argsort(np.argsort(positions.to_numpy()))


def _classes(class_of: np.ndarray, subclasses: np.ndarray) -> np.ndarray:
    return np.where(subclasses == UNKNOWN, UNKNOWN, class_of[subclasses])


@functools.lru_cache(maxsize=2)
def _split(data: Dataset, split: str, in_time: bool) -> tuple[Dataset, np.ndarray, np.ndarray]:
    """The data, the ids that a stream draws from, and the held-out ids."""
    if in_time:
        data = data.in_order()
        ids = np.arange(data.train_size // (VALIDATION_PART if split == "validation" else 1))
        if np.count_nonzero(data.subclasses[ids] != UNKNOWN) < 2:
            raise InputError("There are too few rows to predict one after learning another. Add rows.")
        return data, ids, ids[:0]
    train, held_out = data.split(split)
    if not len(held_out):
        raise InputError(f"There are too few samples, or groups of them, to hold out {split} samples. Add samples.")
    return data, train, held_out


def _corrupt(labels: np.ndarray, ids: np.ndarray, share: float, classes: int, rng: np.random.Generator) -> None:
    """Give that share of the samples another class, drawn uniformly."""
    wrong = rng.permutation(ids)[: round(share * len(ids))]
    labels[wrong] = (labels[wrong] + rng.integers(1, classes, len(wrong))) % classes
