from bench.memory.buffer import Buffer, Policy, Sample


class Ring(Policy):
    """A first-in, first-out queue per class (Chaudhry et al., 2019). Slots that a class cannot fill go to others."""

    def __init__(self) -> None:
        self.arrived: dict[int, int] = {}

    def choose(self, sample: Sample, memory: Buffer) -> int | None:
        largest = memory.largest_classes()
        label = sample.label if sample.label in largest else memory.pick(largest)
        return min(memory.slots_of(label).tolist(), key=self.arrived.__getitem__)

    def stored(self, slot: int, sample: Sample, memory: Buffer) -> None:
        self.arrived[slot] = memory.arrivals
