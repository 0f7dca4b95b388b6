"""The storage behind ReplayMemory: the samples themselves, in columns that grow as the memory fills."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bench.core.errors import InputError
from bench.memory.buffer import Slots
from bench.neural.replay.batches import Column, Place, as_column, copied, join, name_of

X, FEATURES, SUBCLASS = ("x",), ("features",), ("subclass",)
AUTOCAST_TYPES = {torch.float16, torch.bfloat16, torch.float32}
NUMPY_TYPES = {torch.bool, torch.uint8, torch.int32, torch.int64, torch.float16, torch.float32, torch.float64}
ColumnsByPlace = dict[Place, Column]


class SampleStorage:
    """The arriving sample, slot number `size`, is read from its batch."""

    def __init__(self, size: int, reads_features: bool) -> None:
        self.size, self.stored = size, 0
        self.columns: ColumnsByPlace = {}
        self.listed: set[Place] = set()  # first given as lists, whose samples may have had one length by chance
        # While a batch is offered: the columns and the batch, in the form that is fastest to index.
        self._stored: dict[Place, Any] = {}
        self._arriving: dict[Place, Any] = {}
        self._reads_features, self._row = reads_features, 0

    def admit(self, fields: dict[Place, Any], count: int) -> None:
        """Make these fields the arriving batch, with room for them. A batch that is refused changes nothing."""
        if self.columns and fields.keys() != self.columns.keys():
            new, first = (", ".join(map(name_of, places)) for places in (fields, self.columns))
            raise InputError(f"These samples have {new}, but the first had {first}. Give the same fields each time.")
        batch, columns = {}, {}
        for place in self.columns or fields:
            columns[place], batch[place] = self._matched(place, fields[place], count)
        if self._reads_features and not all(isinstance(batch[place], Tensor) for place in _feature_places(batch)):
            raise InputError(
                "This policy compares samples, which takes numbers of one shape. "
                "Stack them, or give a vector for each sample from the first batch on: add(x, y, features=vectors)."
            )
        if not count:
            return
        if not self.columns:
            self.listed = {place for place in fields if place[0] == "x" and isinstance(fields[place], list | tuple)}
        self._receive(columns, batch, count)

    def hand_over(self, batch: ColumnsByPlace, count: int) -> None:
        """Make another memory's columns the first batch, as they are."""
        self._receive({place: _empty(column) for place, column in batch.items()}, batch, count)

    def _receive(self, columns: ColumnsByPlace, batch: ColumnsByPlace, count: int) -> None:
        rows = min(self.stored + count, self.size)
        self.columns = {place: _with_room(column, rows, self.size) for place, column in columns.items()}
        self._stored, self._arriving = dict(self.columns), dict(batch)
        for place, column in self.columns.items():
            if isinstance(column, Tensor) and column.is_cpu and column.dtype in NUMPY_TYPES:
                # A copy, because numpy() would stop the caller from ever resizing their tensor.
                arriving = self._arriving[place].to("cpu", column.dtype, copy=True)
                self._stored[place], self._arriving[place] = column.numpy(), arriving.numpy()

    def release(self) -> None:
        """Let go of the batch, after its last sample."""
        self._stored, self._arriving = {}, {}

    def _matched(self, place: Place, values: Any, count: int) -> tuple[Column, Column]:
        """The stored column and the arriving one, as one kind."""
        stored = self.columns.get(place)
        new = as_column(values, count, place, as_items=isinstance(stored, list))
        if stored is None:
            return _empty(new), new
        if isinstance(stored, list) or not count:
            return stored, new
        if isinstance(new, Tensor) and new.shape[1:] == stored.shape[1:]:
            if new.dtype == stored.dtype:
                return stored, new
            if {new.dtype, stored.dtype} <= AUTOCAST_TYPES:  # float32 holds all three without loss
                return stored.float(), new
        elif place in self.listed and isinstance(values, list | tuple):
            items = as_column(values, count, place, as_items=True)
            if isinstance(items[0], Tensor):  # torch had read tensors of one element as bare numbers
                return [row.reshape(row.shape or [1] * items[0].ndim).clone() for row in stored[: self.stored]], items
            if isinstance(items[0], list | tuple):
                return stored[: self.stored].tolist(), items
        these = f"{tuple(new.shape[1:])}, {new.dtype}" if isinstance(new, Tensor) else "not numbers of one shape"
        raise InputError(
            f"These samples of {name_of(place)} are {these}, but the first were {tuple(stored.shape[1:])}, "
            f"{stored.dtype}. Convert them or, if their length varies, give every batch as a list of samples."
        )

    def arrive(self, row: int) -> None:
        self._row = row

    def keep(self, slot: int) -> None:
        self.stored = max(self.stored, slot + 1)
        for place, column in self._stored.items():
            if isinstance(column, list) and slot == len(column):
                column.append(None)
            column[slot] = self._arriving[place][self._row]

    @property
    def shape(self) -> tuple[int, ...]:
        columns = [self.columns[place] for place in _feature_places(self.columns)]
        shapes = [tuple(column.shape[1:]) for column in columns if isinstance(column, Tensor)]
        return shapes[0] if len(shapes) == 1 else (sum(map(math.prod, shapes)),)

    def arriving_features(self, rows: slice) -> np.ndarray:
        return _signal("features", self._arriving, rows)

    def read(self, signal: str, slots: Slots) -> np.ndarray:
        flat = np.asarray(slots, dtype=np.int64).ravel() % (self.size + 1)
        unstored = (flat >= self.stored).nonzero()[0].tolist()
        rows = _signal(signal, self._stored, np.minimum(flat, self.stored - 1))
        for index in unstored:
            arriving = flat[index] == self.size
            rows[index] = _signal(signal, self._arriving, slice(self._row, self._row + 1))[0] if arriving else 0
        return rows.reshape(np.shape(slots) + rows.shape[1:])

    def samples(self, slots: np.ndarray) -> Any:
        return join(taken(self._inputs(), slots))

    def sample(self, slot: int) -> Any:
        return join({place: copied(column[slot]) for place, column in self._inputs().items()})

    def _inputs(self) -> ColumnsByPlace:
        return {place: column for place, column in self.columns.items() if place[0] == "x"}


def taken(columns: ColumnsByPlace, slots: np.ndarray) -> ColumnsByPlace:
    """Copies of these slots."""
    index = torch.from_numpy(slots)
    return {
        place: column[index] if isinstance(column, Tensor) else [copied(column[slot]) for slot in slots.tolist()]
        for place, column in columns.items()
    }


def _empty(column: Column) -> Column:
    return column.new_zeros(0, *column.shape[1:]) if isinstance(column, Tensor) else []


def _feature_places(columns: ColumnsByPlace) -> list[Place]:
    return [FEATURES] if FEATURES in columns else [place for place in columns if place[0] == "x"]


def _signal(signal: str, columns: dict[Place, Any], rows: np.ndarray | slice) -> np.ndarray:
    if signal == "subclass":
        part = columns[SUBCLASS][rows]
        return part.cpu().numpy() if isinstance(part, Tensor) else part
    parts = [_vectors(columns[place][rows]) for place in _feature_places(columns)]
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


def _vectors(rows: Tensor | np.ndarray) -> np.ndarray:
    array = rows.to("cpu", torch.float32).numpy() if isinstance(rows, Tensor) else rows.astype(np.float32, copy=False)
    return array.reshape(len(array), math.prod(array.shape[1:]))


def _with_room(column: Column, rows: int, size: int) -> Column:
    # A memory that was copied or unpickled in inference mode holds tensors that cannot be written outside it.
    if isinstance(column, list) or (rows <= len(column) and not column.is_inference()):
        return column
    larger = column.new_zeros(min(max(rows, 2 * len(column)), size), *column.shape[1:])
    larger[: len(column)] = column
    return larger
