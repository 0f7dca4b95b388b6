import torch
from torch.nn.functional import cross_entropy

import bench


class Anchored(bench.GradientLearner):
    """Replay, with a penalty that holds the weights near where they started."""

    def __init__(self, task, strength: float = 0.01):
        super().__init__(task)
        self.strength = strength
        self.start = [weight.detach().clone() for weight in self.model.parameters()]

    def loss(self, step):
        x, y = torch.cat([step.x, step.replay_x]), torch.cat([step.y, step.replay_y])
        pairs = zip(self.model.parameters(), self.start, strict=True)
        return cross_entropy(self.model(x), y) + self.strength * sum((now - then).square().sum() for now, then in pairs)
