import math

import torch

import bench


class NearestMean(bench.Learner):
    def __init__(self, task):
        super().__init__(task)
        self.sums = torch.zeros(task.classes, math.prod(task.shape), device=task.device)
        self.counts = torch.zeros(task.classes, device=task.device)

    def learn(self, x, y):
        self.sums.index_add_(0, y, x.flatten(1))
        self.counts += y.bincount(minlength=self.task.classes)

    def predict(self, x):
        distances = torch.cdist(x.flatten(1), self.sums / self.counts.clamp(min=1)[:, None])
        return -distances.masked_fill(self.counts == 0, torch.inf)
