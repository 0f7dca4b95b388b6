"""`trainer.engine=graph`: a step is recorded once as a CUDA graph and then replayed. On a CPU it is just called."""

import contextlib
import itertools
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from bench.data.events import Schedule
from bench.neural.stacks.feed import LOOKAHEAD, Drawing, DrawnSteps
from bench.neural.stacks.steppers import Stepper

WARM_UP = 3  # the run's own first steps, taken eagerly, so that optimizer state and workspaces exist before the capture


def captured(step: Callable[[], None], stream: torch.cuda.Stream | None) -> Callable[[], None]:
    """A function that does on the device what `step` does. Capturing takes no step."""
    if stream is None:
        return step
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):  # cuBLAS has a workspace for each stream, which graphs must not share
        step()
    return graph.replay


class Graph:
    """One stepper on a stream of its own. Its step reads a block in fixed buffers, at a cursor on the device."""

    def __init__(self, stepper: Stepper) -> None:
        self.stepper, device = stepper, stepper.device
        self._stream = torch.cuda.Stream(device) if device.type == "cuda" else None
        self._cursor, self._buffers = torch.zeros(1, dtype=torch.long, device=device), list[Tensor]()
        self._replay: Callable[[], None] | None = None
        self._warmed = 0

    def _on_stream(self) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext() if self._stream is None else torch.cuda.stream(self._stream)

    def load(self, drawn: list[DrawnSteps]) -> None:
        """On the graph's stream, the copies come after the steps that read the last block."""
        block = self.stepper.joined(drawn)
        with self._on_stream():
            if not self._buffers:
                self._buffers = [self._cursor.new_zeros((LOOKAHEAD, *t.shape[1:]), dtype=t.dtype) for t in block]
            for buffer, tensor in zip(self._buffers, block, strict=True):
                buffer[: len(tensor)].copy_(tensor)
            self._cursor.zero_()

    def _step(self) -> None:
        ids, labels, part, seen, offsets = (b.index_select(0, self._cursor) if b.numel() else b for b in self._buffers)
        (_,) = self.stepper.take(ids, labels, part, seen, offsets)
        self._cursor.add_(1)

    def launch(self, step: int) -> None:
        with self._on_stream():
            is_usual = self.stepper.prepare(step)
            if self._warmed < WARM_UP or not is_usual:
                self._warmed += is_usual
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")
                    self._step()
            else:
                self._replay = self._replay or captured(self._step, self._stream)
                self._replay()
            self.stepper.stepped(step)

    def close(self) -> None:
        self._replay = None  # now, since the garbage collector might free it in the middle of a later capture


class Graphs:
    """Graphs side by side. The steppers hold the runs' networks, in the order of the schedules."""

    def __init__(self, steppers: Sequence[Stepper], schedules: Sequence[Schedule]) -> None:
        self._graphs, self._device = [Graph(stepper) for stepper in steppers], steppers[0].device
        self._drawing = Drawing([network for stepper in steppers for network in stepper.networks], schedules)

    def advance(self, batches: int) -> None:
        self._synchronize()  # setting up and evaluating use the default stream
        for drawn in self._drawing.blocks(batches):
            runs = iter(drawn)
            for graph in self._graphs:
                graph.load(list(itertools.islice(runs, len(graph.stepper.networks))))
            for step, graph in itertools.product(range(len(drawn[0].ids)), self._graphs):
                graph.launch(step)
        self._synchronize()

    def finish(self, number: int) -> None:
        runs = [(graph.stepper, row) for graph in self._graphs for row in range(len(graph.stepper.networks))]
        stepper, row = runs[number]
        stepper.hand_back(row)

    def _synchronize(self) -> None:
        if self._device.type == "cuda":
            torch.cuda.synchronize(self._device)

    def close(self) -> None:
        for graph in self._graphs:
            graph.close()
