"""Maps between the tensors that a learner gets and the sample ids that its memory keeps."""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bench.core.errors import InputError
from bench.tables.images import scaled

NONE = -1
LEAST_FORGOTTEN = 64  # slots; with fewer to free, looking for them is not worth its time
NOTHING = np.empty(0, dtype=np.int64)


class Resident:
    """A data set's samples, on the device in their stored type and scaled when they are read."""

    def __init__(self, raw: np.ndarray, divisor: float, device: torch.device) -> None:
        self.raw, self.divisor, self.device = raw, divisor, device
        self._raw, self._scale = torch.from_numpy(raw).to(device), torch.tensor(1 / divisor)

    def __len__(self) -> int:
        return len(self.raw)

    def __getitem__(self, ids: Tensor | np.ndarray) -> Tensor:
        return self._raw.index_select(0, torch.as_tensor(ids, device=self.device)).float().mul_(self._scale)


class Samples:
    """The samples of one learner by id. Those of a resident data set come first.

    Any other is copied into a slot: a row that was encoded as it came, one that a user gave, or one that the learner
    made. Its origin is the data's sample that it stands for. `labels` and `subclasses` are by that sample's id.
    """

    def __init__(self, resident: Resident, labels: np.ndarray = NOTHING, subclasses: np.ndarray = NOTHING) -> None:
        self.resident, self.device, self.shape = resident, resident.device, resident.raw.shape[1:]
        self._labels, self._subclasses = labels, subclasses
        self._copies = torch.empty((0, *self.shape), dtype=torch.float32, device=self.device)
        self._notes = np.empty((0, 3), dtype=np.int64)  # each slot's label, origin and subclass
        self._free: list[int] = []
        self._handed: tuple[Tensor | None, np.ndarray] = None, NOTHING
        self._frozen_features: dict[bytes, Tensor] | None = None

    @staticmethod
    def none(shape: tuple[int, ...], device: torch.device) -> "Samples":
        """An empty store of samples, for a learner outside the suite."""
        return Samples(Resident(np.empty((0, *shape), dtype=np.float32), 1, device))

    @property
    def id_count(self) -> int:
        return len(self.resident) + len(self._notes)

    def __getitem__(self, ids: np.ndarray) -> tuple[Tensor, Tensor]:
        return self.inputs(ids), torch.from_numpy(self.labels(ids)).to(self.device)

    def hand_out(self, x: np.ndarray, y: np.ndarray, origins: np.ndarray | None) -> tuple[Tensor, Tensor]:
        if origins is not None and len(self.resident):
            ids = origins
        else:
            ids = self._copy(torch.tensor(x, dtype=torch.float32).view(-1, *self.shape), y, origins)
        inputs, labels = self[ids]
        self._handed = inputs, ids
        return inputs, labels

    def identify(self, x: Tensor, y: Tensor) -> np.ndarray:
        """The ids of what was last handed out, or new ids if the learner has made other samples of it."""
        (handed, ids), labels = self._handed, y.cpu().numpy()
        if not np.array_equal(labels, self.labels(ids)):
            return self._copy(x, labels, None)
        if x is handed and torch.equal(x, self.inputs(ids)):
            return ids
        return self._copy(x, labels, self.origins(ids))

    def forget_all_but(self, ids: np.ndarray) -> None:
        kept = np.concatenate([ids, self._handed[1]])
        if len(self._notes) - len(self._free) > 2 * len(kept) + LEAST_FORGOTTEN:
            self._free = np.setdiff1d(np.arange(len(self._notes)), kept - len(self.resident)).tolist()

    def inputs(self, ids: np.ndarray) -> Tensor:
        slots = ids - len(self.resident)
        if not len(self._notes) or (slots < 0).all():
            return self.resident[ids]
        x = self._copies[slots.clip(0)]
        if (slots < 0).any():
            x[slots < 0] = self.resident[ids[slots < 0]]
        return x

    def features(self, ids: np.ndarray) -> np.ndarray:
        """Flat vectors, scaled as the model sees them."""
        if not len(self._notes):
            return scaled(self.resident.raw.reshape(len(self.resident), -1)[ids], self.resident.divisor)
        flat = self.inputs(np.atleast_1d(ids)).flatten(1).cpu().numpy()
        return flat if np.ndim(ids) else flat[0]

    def keep_frozen_features(self) -> None:
        """Turn on the cache of `frozen_features`, for a run that scores the same samples at each checkpoint."""
        self._frozen_features = {}

    def frozen_features(self, features: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        """`features(x)`, for a function that never learns."""
        if self._frozen_features is None:
            return features(x)
        key = hashlib.sha256(x.cpu().contiguous().numpy().data).digest()
        if key not in self._frozen_features:
            self._frozen_features[key] = features(x)
        return self._frozen_features[key]

    def labels(self, ids: np.ndarray) -> np.ndarray:
        return self._noted(ids, 0, self._labels)

    def origins(self, ids: np.ndarray) -> np.ndarray:
        return self._noted(ids, 1, None)

    def subclasses(self, ids: np.ndarray) -> np.ndarray:
        subclasses = self._noted(ids, 2, self._subclasses)
        if len(self._notes) and np.any(subclasses == NONE):
            raise InputError("The memory reads subclasses, which only a data set's own samples have. Use another.")
        return subclasses

    def exported(self, ids: np.ndarray) -> dict[str, Any]:
        inputs, labels = self[ids]
        return {"inputs": inputs, "labels": labels, "subclasses": self._noted(ids, 2, self._subclasses)}

    def imported(self, samples: dict[str, Any]) -> np.ndarray:
        ids = self._copy(samples["inputs"], samples["labels"].numpy(), None)
        self._notes[ids - len(self.resident), 2] = samples["subclasses"]
        return ids

    def _noted(self, ids: np.ndarray, column: int, of_the_data: np.ndarray | None) -> np.ndarray:
        if not len(self._notes):
            return ids if of_the_data is None else of_the_data[ids]
        flat = np.atleast_1d(ids)
        is_resident = flat < len(self.resident)
        values = self._notes[(flat - len(self.resident)).clip(0), column]
        values[is_resident] = flat[is_resident] if of_the_data is None else of_the_data[flat[is_resident]]
        return values.reshape(np.shape(ids))

    def _copy(self, x: Tensor, labels: np.ndarray, origins: np.ndarray | None) -> np.ndarray:
        if tuple(x.shape[1:]) != self.shape:
            raise InputError(f"A memory keeps samples of the shape {self.shape}, not {tuple(x.shape[1:])}. Keep it.")
        if len(self._free) < len(x):
            more = max(len(x), len(self._notes))
            self._free += range(len(self._notes), len(self._notes) + more)
            self._notes = np.concatenate([self._notes, np.full((more, 3), NONE)])
            self._copies = torch.cat([self._copies, self._copies.new_zeros(more, *self.shape)])
        slots = np.array([self._free.pop() for _ in range(len(x))], dtype=np.int64)
        origins = np.full(len(x), NONE) if origins is None else origins
        subclasses = np.full(len(x), NONE)
        subclasses[origins != NONE] = self._subclasses[origins[origins != NONE]]
        self._copies[slots] = x.detach().to(self._copies)
        self._notes[slots] = np.column_stack([labels, origins, subclasses])
        return slots + len(self.resident)
