"""The `trainer` group: the optimiser's settings, and what is trained on after any pre-training."""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from bench.core.errors import InputError
from bench.core.options import Count, Natural, Positive

Optimizer = Literal["sgd", "adam"]


class Course(Protocol):
    @property
    def pretraining(self) -> np.ndarray: ...
    @property
    def stream(self) -> np.ndarray: ...
    @property
    def checkpoints(self) -> np.ndarray: ...
    @property
    def has_tasks(self) -> bool: ...


class Memory(Protocol):
    size: int
    reads_model: bool

    def offer(self, ids: np.ndarray) -> None: ...
    def stored_ids(self) -> np.ndarray: ...


@dataclass(frozen=True)
class Phase:
    ids: np.ndarray
    checkpoints: np.ndarray  # positions in ids
    batch_size: int
    steps_per_batch: int = 1
    replay_size: int = 0  # 0: the memory is neither read nor written
    breaks: tuple[int, ...] = ()  # positions that no batch spans

    @staticmethod
    def epochs(ids: np.ndarray, count: int, batch_size: int, rng: np.random.Generator) -> "Phase":
        order = np.concatenate([rng.permutation(ids) for _ in range(count)])
        return Phase(order, np.array([len(order)]), batch_size)


@dataclass(frozen=True)
class Pretraining:
    epochs: Count
    optimizer: Optimizer
    lr: Positive
    batch_size: Count


@dataclass(frozen=True, kw_only=True)
class Trainer:
    optimizer: Optimizer
    lr: Positive
    batch_size: Count
    shift: Natural
    average: Natural
    head: Literal["linear", "ncm"]
    remember_pretraining: bool
    device: str
    engine: Literal["auto", "autograd"]
    pretrain: dict[str, object]

    keeps_pretrained_weights = True
    keeps_every_sample = False

    def check(self, memory: Memory, has_images: bool) -> None:
        if self.shift and not has_images:
            raise InputError("trainer.shift moves images, but the data holds feature vectors. Set trainer.shift=0.")
        if self.head == "ncm" and not memory.size:
            raise InputError("trainer.head=ncm takes its class means from the memory. Choose a memory other than none.")

    def phase(self, course: Course, memory: Memory, rng: np.random.Generator) -> Phase:
        raise NotImplementedError

    def _remember(self, course: Course, memory: Memory, rng: np.random.Generator) -> None:
        if self.remember_pretraining and memory.size:
            memory.offer(rng.permutation(course.pretraining))


@dataclass(frozen=True, kw_only=True)
class Online(Trainer):
    """One pass. Each batch gets its steps, with a fresh replay draw for each, and is then offered to the memory."""

    steps_per_batch: Count
    replay_size: Count

    def phase(self, course: Course, memory: Memory, rng: np.random.Generator) -> Phase:
        self._remember(course, memory, rng)
        replay_size = self.replay_size if memory.size else 0
        breaks = tuple(course.checkpoints[:-1]) if course.has_tasks else ()
        return Phase(course.stream, course.checkpoints, self.batch_size, self.steps_per_batch, replay_size, breaks)


@dataclass(frozen=True, kw_only=True)
class GDumb(Trainer):
    """Prabhu et al., 2020: let the stream fill the memory, then train a new model on the memory alone."""

    epochs: Count

    keeps_pretrained_weights = False

    def check(self, memory: Memory, has_images: bool) -> None:
        super().check(memory, has_images)
        if not memory.size or memory.reads_model:
            raise InputError(
                "trainer=gdumb trains last, on a memory that was filled without a model. Use memory=greedy."
            )

    def phase(self, course: Course, memory: Memory, rng: np.random.Generator) -> Phase:
        self._remember(course, memory, rng)
        memory.offer(course.stream)
        return Phase.epochs(memory.stored_ids(), self.epochs, self.batch_size, rng)


@dataclass(frozen=True, kw_only=True)
class Joint(Trainer):
    """The bound without forgetting: shuffled epochs over every sample of the scenario."""

    epochs: Count

    keeps_every_sample = True

    def check(self, memory: Memory, has_images: bool) -> None:
        super().check(memory, has_images)
        if memory.size:
            raise InputError("trainer=joint has every sample at hand, so a memory would do nothing. Use memory=none.")

    def phase(self, course: Course, memory: Memory, rng: np.random.Generator) -> Phase:
        return Phase.epochs(np.concatenate([course.pretraining, course.stream]), self.epochs, self.batch_size, rng)
