from bench.memory.buffer import Buffer, Policy, Sample


class Reservoir(Policy):
    """Reservoir sampling (Vitter, 1985): every sample seen so far is equally likely to be stored."""

    def choose(self, sample: Sample, memory: Buffer) -> int | None:
        slot = memory.pick(range(memory.arrivals))
        return slot if slot < memory.size else None
