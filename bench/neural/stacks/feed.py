"""The steps of a cohort, drawn ahead as arrays of sample ids."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bench.data.events import Schedule
from bench.neural.augment import draw_offsets
from bench.neural.losses.base import PADDING, REPLAY, STREAM
from bench.neural.network import Network

LOOKAHEAD = 128  # steps drawn, and sent to the device, at once


class DrawnSteps(NamedTuple):
    ids: np.ndarray  # (steps, rows)
    labels: np.ndarray
    part: np.ndarray
    seen: np.ndarray  # (steps, classes)
    offsets: np.ndarray  # (steps, rows, 2), if images are shifted


class Feed:
    """The steps that a network would take, drawn ahead as arrays. A batch reaches the memory after its last step."""

    def __init__(self, network: Network, schedule: Schedule) -> None:
        self._network, self._schedule, self._labels = network, schedule, network._samples.labels
        self._trainer, self._draws, self._replay_size = (
            network._trainer,
            network.criterion.replay_draws,
            network._replay_size,
        )
        self._bounds, self._offered = schedule.bounds.tolist(), 0
        # A last batch of padding serves every step after the end, while longer runs in the stack go on.
        lengths = np.append(np.diff(schedule.bounds), 0)
        filled = np.arange(self._trainer.batch_size) < lengths[:, None]
        self._batches = np.full(filled.shape, -1)
        self._batches[filled] = schedule.ids[: self._bounds[-1]]
        self._first_batch = np.where(network._seen, 0, len(lengths))
        np.minimum.at(self._first_batch, self._labels(self._batches[filled]), filled.nonzero()[0])

    def draw(self, first: int, last: int) -> DrawnSteps:
        trainer, end = self._trainer, len(self._schedule)
        batches = np.minimum(trainer.batches_of(range(first, last)), end)
        stream = self._batches[batches]
        replay = np.full((len(batches), self._draws, self._replay_size), -1)
        if self._replay_size:
            for step, batch in enumerate(batches[batches < end].tolist()):
                self.offer_before(batch)
                incoming = self._schedule.ids[self._bounds[batch] : self._bounds[batch + 1]]
                for draw in range(self._draws):
                    drawn = self._network.memory.replay(self._replay_size, incoming)
                    replay[step, draw, : len(drawn)] = drawn
        ids = np.concatenate([stream, replay.reshape(len(batches), -1)], axis=1)
        parts = np.repeat(
            [STREAM, *range(REPLAY, REPLAY + self._draws)], [trainer.batch_size] + [self._replay_size] * self._draws
        )
        part = np.where(ids < 0, PADDING, parts)
        self._network._meter.total += int((ids >= 0).sum()) * self._network.flops_per_row
        if (ids < 0).any():
            columns = np.arange(ids.shape[1]) % np.maximum((stream >= 0).sum(axis=1, keepdims=True), 1)
            ids = np.where(ids < 0, np.take_along_axis(stream.clip(0), columns, axis=1), ids)
        offsets = draw_offsets(ids.shape, trainer.shift, self._network._shifts)
        return DrawnSteps(ids, self._labels(ids), part, self._first_batch <= batches[:, None], offsets)

    def offer_before(self, batch: int) -> None:
        position = self._bounds[min(batch, len(self._schedule))]
        if self._replay_size and position > self._offered:
            self._network.memory.offer(self._schedule.ids[self._offered : position])
            self._offered = position

    def pause(self, batches: int) -> None:
        """Leave the network as if it had learned that many batches itself."""
        self.offer_before(batches)
        network, batches = self._network, min(batches, len(self._schedule))
        network._seen = network._seen | (self._first_batch < batches)
        network._batches, network._means = batches, None


class Drawing:
    def __init__(self, networks: Sequence[Network], schedules: Sequence[Schedule]) -> None:
        self._feeds = [Feed(network, schedule) for network, schedule in zip(networks, schedules, strict=True)]
        self._trainer, self._done = networks[0]._trainer, 0
        self._lookahead = 1 if networks[0].memory.reads_model else LOOKAHEAD

    def blocks(self, batches: int) -> Iterator[list[DrawnSteps]]:
        """Each run's steps, a block at a time, until that many batches are learned and have reached the memories."""
        stop = self._trainer.steps_before(batches)
        for first in range(self._done, stop, self._lookahead):
            yield [feed.draw(first, min(first + self._lookahead, stop)) for feed in self._feeds]
        self._done = stop
        for feed in self._feeds:
            feed.pause(batches)
