"""What ReplayMemory costs with each policy, in microseconds of CPU time, at 10, 100 and 1,000 classes.

The memory has 2,000 slots and is full before the timing starts. Samples are 32 random numbers, in batches of 32 with
shuffled labels. Each figure is the median of three passes. Herding and GSS read the live model, so they are not here.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial

import torch

import bench
from bench.memory.policies.greedy import GreedyBalancer
from bench.memory.policies.prs import PRS
from bench.memory.policies.ring import Ring

CLASSES, SLOTS, BATCH, FEATURES = (10, 100, 1000), 2000, 32, 32
FILLING, TIMED, DRAWS = 4000, 4000, 200
POLICIES = [bench.Reservoir, bench.CBRS, GreedyBalancer, Ring, PRS, bench.DCBRS, bench.Cover]


def filled(policy: bench.Policy, classes: int) -> tuple[bench.ReplayMemory, list[tuple[torch.Tensor, torch.Tensor]]]:
    """The memory, and the batches still to come."""
    torch.manual_seed(0)
    x, y = torch.rand(FILLING + TIMED, FEATURES), torch.randint(classes, (FILLING + TIMED,))
    memory = bench.ReplayMemory(policy, SLOTS)
    memory.add(x[:FILLING], y[:FILLING])
    return memory, list(zip(x[FILLING:].split(BATCH), y[FILLING:].split(BATCH), strict=True))


def add(policy: Callable[[], bench.Policy], classes: int) -> float:
    memory, batches = filled(policy(), classes)
    began = time.process_time()
    for x, y in batches:
        memory.add(x, y)
    return (time.process_time() - began) / TIMED


def draw(balanced: bool, classes: int) -> float:
    memory, _ = filled(bench.Reservoir(), classes)
    began = time.process_time()
    for _ in range(DRAWS):
        memory.sample(BATCH, balanced)
    return (time.process_time() - began) / DRAWS


def main() -> None:
    torch.set_num_threads(1)
    rows = {f"add a sample, {policy.__name__}": partial(add, policy) for policy in POLICIES}
    rows |= {"draw a batch, uniform": partial(draw, False), "draw a batch, balanced": partial(draw, True)}
    print("| µs to | 10 classes | 100 | 1,000 | 1,000 / 10 |\n| --- | --- | --- | --- | --- |")
    for name, measure in rows.items():
        passes = [[measure(classes) for classes in CLASSES] for _ in range(3)]
        costs = [1e6 * statistics.median(times) for times in zip(*passes, strict=True)]
        print(f"| {name} | {' | '.join(f'{cost:.1f}' for cost in costs)} | {costs[-1] / costs[0]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
