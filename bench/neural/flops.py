"""Count the floating-point operations (FLOPs) of a run's training. A multiplication and an addition are two."""

import contextlib
from collections.abc import Hashable, Iterator

import torch


class FlopMeter:
    """Adds up FLOPs. Watching torch slows it, so work whose cost depends on its shape alone is watched only once."""

    def __init__(self) -> None:
        self.total = 0
        self.is_on = False  # a run turns it on where its stream begins
        self._costs: dict[Hashable, int] = {}
        self._tallies: list[int] = []  # of the open `counting` blocks; an operation counts for the innermost
        self._is_watching = False

    @contextlib.contextmanager
    def counting(self, shape: Hashable = None, cost: int | None = None) -> Iterator[None]:
        """Count the work inside. Blocks of one `shape` cost the same. Give the `cost` of work that torch cannot see."""
        if not self.is_on:
            yield
            return
        cost = self._costs.get(shape) if cost is None else cost
        self._tallies.append(0)
        try:
            with self._watching() if cost is None and not self._is_watching else contextlib.nullcontext():
                yield
        finally:
            tally = self._tallies.pop()
        self.total += tally if cost is None else cost
        if shape is not None and cost is None:
            self._costs[shape] = tally

    @staticmethod
    def warm_up() -> None:
        """Import what watching needs. torch imports much of it only at the first operation that is watched."""
        from bench.neural.flop_formulas import Watcher

        with Watcher(lambda flops: None):
            torch.zeros(1)

    def forget_shapes(self) -> None:
        """The learner's steps have changed, as when it gains a teacher."""
        self._costs.clear()

    @contextlib.contextmanager
    def _watching(self) -> Iterator[None]:
        from bench.neural.flop_formulas import Watcher  # it takes a second to import, and a stack never needs it

        self._is_watching = True
        try:
            with Watcher(self._add):
                yield
        finally:
            self._is_watching = False

    def _add(self, flops: int) -> None:
        self._tallies[-1] += flops
