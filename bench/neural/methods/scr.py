import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from bench.core.options import Count, Positive
from bench.neural.contrastive import ContrastiveLearner, View, supervised_contrastive
from bench.neural.gradient import Step
from bench.neural.task import Task


class SCR(ContrastiveLearner):
    """Supervised contrastive replay (Mai et al., 2021): draw each class together, and predict by the nearest mean.

    >>> learner = bench.SCR(bench.Task(shape=(2,), classes=3))
    >>> learner.learn(torch.rand(4, 2), torch.tensor([0, 1, 0, 1]))
    >>> learner.predict(torch.rand(5, 2)).shape
    torch.Size([5, 3])
    """

    def __init__(self, task: Task, temperature: Positive = 0.1, projection: Count = 128, view: View = "paper") -> None:
        super().__init__(task, view)
        self.temperature, self.nearest_mean = temperature, True
        width = self._head().in_features
        self.projector = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, projection)).to(task.device)
        self.optimizer.add_param_group({"params": self.projector.parameters()})

    def loss(self, step: Step) -> Tensor:
        x, y = step.joined()
        z = normalize(self.projector(self.features(torch.cat([x, self.second_view(x)]))))
        return supervised_contrastive(z, y.repeat(2), self.temperature)
