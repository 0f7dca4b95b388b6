"""The `trainer` group: the optimiser's settings, and what is trained on after any pre-training."""

import math
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Union

import numpy as np

from bench.core.errors import InputError
from bench.core.options import Count, Natural, Positive
from bench.data.events import Schedule, epochs
from bench.data.scenario import Scenario
from bench.neural.optimizers import Optimisation

if TYPE_CHECKING:
    from bench.neural.rehearsal import Rehearsal


class NoRehearsal:
    """The memory of a learner that has none, and needs no torch."""

    size, reads_model, retrieves_uniformly = 0, False, True


AnyRehearsal = Union["Rehearsal", NoRehearsal]


@dataclass(frozen=True, kw_only=True)
class Trainer(Optimisation):
    batch_size: Count = 10
    shift: Natural = 0
    average: Natural = 0
    head: Literal["linear", "ncm"] = "linear"
    remember_pretraining: bool = True
    precision: Literal["float32", "bfloat16"] = "float32"
    device: str = "auto"
    engine: Literal["auto", "autograd", "graph"] = "auto"
    steps_per_batch: float = field(default=1, init=False)
    replay_size: int = field(default=0, init=False)  # 0: training neither reads nor writes the memory
    replay_pass: Literal["joined", "separate"] = field(default="joined", init=False)

    keeps_pretrained_weights = True
    keeps_every_sample = False

    @cached_property
    def _step_rate(self) -> Fraction:
        return Fraction(str(self.steps_per_batch))  # as it was written: in binary, 10 × 0.3 is not 3

    def steps_before(self, batch: int) -> int:
        """How many steps come before a batch. A fractional `steps_per_batch` is spread evenly, from the first on."""
        return math.ceil(batch * self._step_rate)

    def batches_of(self, steps: range) -> np.ndarray:
        numerator, denominator = self._step_rate.as_integer_ratio()
        return np.array([step * denominator // numerator for step in steps], dtype=np.int64)

    def check(self, memory: AnyRehearsal, shape: tuple[int, ...]) -> None:
        if self.shift and len(shape) != 3:
            raise InputError("trainer.shift moves images, but the data holds feature vectors. Set trainer.shift=0.")
        if self.shift >= min(shape[1:], default=1):
            raise InputError(f"trainer.shift={self.shift} would move images out of their frame. Lower it.")
        if self.head == "ncm" and not memory.size:
            raise InputError("trainer.head=ncm takes its class means from the memory. Choose a memory other than none.")
        if not ((memory.size and self.replay_size) or memory.retrieves_uniformly):
            raise InputError(
                "Without a memory and an online trainer there is nothing to retrieve. Use retrieval=uniform."
            )

    def schedule(self, scenario: Scenario, memory: AnyRehearsal, task_ends: bool, rng: np.random.Generator) -> Schedule:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Online(Trainer):
    """One pass. Each batch gets its steps, with a fresh replay draw for each, and is then offered to the memory.

    $ python -m bench.run dataset=digits trainer=replay
    """

    steps_per_batch: Positive = 1
    replay_size: Count = 10
    replay_pass: Literal["joined", "separate"] = "joined"  # separate: the network's batch norm sees the replay apart

    def schedule(self, scenario: Scenario, memory: AnyRehearsal, task_ends: bool, rng: np.random.Generator) -> Schedule:
        return scenario.schedule(self.batch_size, task_ends)


@dataclass(frozen=True, kw_only=True)
class Offline(Trainer):
    """Shuffled epochs, evaluated at their end only."""

    epochs: Count

    def schedule(self, scenario: Scenario, memory: AnyRehearsal, task_ends: bool, rng: np.random.Generator) -> Schedule:
        return epochs(self.samples(scenario, memory), self.epochs, self.batch_size, rng, len(scenario.stream))

    def samples(self, scenario: Scenario, memory: AnyRehearsal) -> np.ndarray:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class GDumb(Offline):
    """Prabhu et al., 2020: let the stream fill the memory, then train a new model on the memory alone.

    $ python -m bench.run dataset=digits trainer=gdumb
    """

    keeps_pretrained_weights = False

    def check(self, memory: AnyRehearsal, shape: tuple[int, ...]) -> None:
        super().check(memory, shape)
        if not memory.size or memory.reads_model:
            raise InputError(
                "trainer=gdumb trains last, on a memory that was filled without a model. "
                "Use memory=greedy, and a learner that has a memory."
            )

    def samples(self, scenario: Scenario, memory: AnyRehearsal) -> np.ndarray:
        assert not isinstance(memory, NoRehearsal)
        memory.offer(scenario.stream)
        return memory.stored_ids()


@dataclass(frozen=True, kw_only=True)
class Joint(Offline):
    """The bound without forgetting: every sample of the scenario.

    $ python -m bench.run dataset=digits trainer=joint
    """

    keeps_every_sample = True

    def check(self, memory: AnyRehearsal, shape: tuple[int, ...]) -> None:
        super().check(memory, shape)
        if memory.size:
            raise InputError("trainer=joint has every sample at hand, so a memory would do nothing. Use memory=none.")

    def samples(self, scenario: Scenario, memory: AnyRehearsal) -> np.ndarray:
        return np.concatenate([scenario.pretraining, scenario.stream])


@dataclass(frozen=True, kw_only=True)
class Pretraining(Offline):
    """`trainer.pretrain`."""

    def samples(self, scenario: Scenario, memory: AnyRehearsal) -> np.ndarray:
        return scenario.pretraining
