"""The faster ways to advance runs. Each must match the plain learner, and decline what it cannot run."""

from collections.abc import Sequence

from bench.core.placement import Widths
from bench.core.recipe import is_built_in
from bench.data.events import Schedule
from bench.neural.base import Learner
from bench.neural.models import linear_layers
from bench.neural.network import ADAM, Network
from bench.neural.stacks.capturable import obstacle
from bench.neural.stacks.feed import Drawing
from bench.neural.stacks.graphs import Graphs
from bench.neural.stacks.steppers import AutogradStepper, StackStepper

CACHE_BYTES = 2 << 20  # on a CPU, a stack pays only while it stays in cache
GPU_BYTES = 288 << 20  # on an H100, a stack of this size takes about as long as launching its eager step
MOST_NOTE_BYTES = 256 << 20
WIDEST_STACK = 256
GRAPH_SHARE = 4  # a graph launches sooner, so its stack is that much narrower
STACK_STREAMS, MODEL_STREAMS = 8, 16  # graphs side by side


class Stack:
    """The MLPs of `learner=network`, trained side by side without autograd."""

    @staticmethod
    def accepts(network: Network) -> bool:
        return network.is_stackable and len(network._samples.resident) > 0

    @staticmethod
    def widths(network: Network) -> Widths:
        """How many runs are best trained side by side. It depends on the configuration alone, not on the machine."""
        if network.memory.reads_model:
            return Widths()
        copies = 4 if network._trainer.optimizer_option["_target_"] == ADAM else 1
        weights = copies * sum(parameter.numel() for parameter in network.model.parameters())
        inputs = network._trainer.batch_size * sum(layer.in_features for layer in linear_layers(network.model))
        cpu = min(CACHE_BYTES // (4 * (weights + inputs)), 32)
        gpu = min(GPU_BYTES // (4 * (weights + inputs)), WIDEST_STACK)
        if notes := network.criterion.notes_per_sample(network.task.classes):
            most = MOST_NOTE_BYTES // (4 * len(network._samples.resident) * notes)
            cpu, gpu = min(cpu, most), min(gpu, most)
        gpu = gpu // (GRAPH_SHARE if is_captured(network) else 1) if is_built_in(network.task._parts.groups) else 1
        return Widths(max(cpu, 1), 2 ** (max(gpu, 1).bit_length() - 1))

    def __init__(self, networks: Sequence[Network], schedules: Sequence[Schedule]) -> None:
        self._stepper = StackStepper(networks, fixed_width(networks[0]) or len(networks))
        self._drawing = Drawing(networks, schedules)

    def advance(self, batches: int) -> None:
        stepper = self._stepper
        for drawn in self._drawing.blocks(batches):
            for step in stepper.take(*(tensor.to(stepper.device) for tensor in stepper.joined(drawn))):
                stepper.stepped(step)

    def finish(self, number: int) -> None:
        self._stepper.hand_back(number)

    def close(self) -> None:
        """It holds nothing open."""


Stacked = Stack | Graphs


def fixed_width(network: Network) -> int | None:
    """The width of all of a configuration's stacks on CUDA, whose batched kernels round by that width."""
    return Stack.widths(network).gpu if network.task.device.type == "cuda" else None


def is_captured(network: Network) -> bool:
    return network._trainer.engine == "graph" and not obstacle(network)


def cohort_for(learners: Sequence[Learner], schedules: Sequence[Schedule]) -> Stacked | None:
    if not (networks := [learner for learner in learners if isinstance(learner, Network)]):
        return None
    stacks = Stack.accepts(networks[0])
    if not is_captured(networks[0]):
        return Stack(networks, schedules) if stacks else None
    if not stacks:
        return Graphs([AutogradStepper(network) for network in networks], schedules)
    width = fixed_width(networks[0]) or len(networks)
    return Graphs([StackStepper(networks[i : i + width], width) for i in range(0, len(networks), width)], schedules)


def widths_for(learner: Learner) -> Widths:
    if not isinstance(learner, Network):
        return Widths()
    if not Stack.accepts(learner):
        return Widths(gpu=MODEL_STREAMS if is_captured(learner) else 1)
    widths = Stack.widths(learner)
    return Widths(widths.cpu, widths.gpu * (STACK_STREAMS if is_captured(learner) else 1))
