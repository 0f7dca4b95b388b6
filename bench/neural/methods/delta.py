import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from bench.core.options import Positive
from bench.neural.contrastive import ContrastiveLearner, View, supervised_contrastive
from bench.neural.gradient import Step
from bench.neural.models import forward_pass
from bench.neural.task import Task


class DELTA(ContrastiveLearner):
    """DELTA (Raghavan, He and Zhu, 2024): a contrastive stage for the features, and then a stage for the head alone.

    As in its authors' code, the first stage has the equalization loss too, and it predicts by the nearest class mean.

    >>> learner = bench.DELTA(bench.Task(shape=(3, 8, 8), classes=3))
    >>> learner.learn(torch.rand(4, 3, 8, 8), torch.tensor([0, 1, 0, 1]))
    >>> learner.predict(torch.rand(5, 3, 8, 8)).shape
    torch.Size([5, 3])
    """

    def __init__(self, task: Task, temperature: Positive = 0.09, view: View = "paper") -> None:
        super().__init__(task, view)
        self.temperature, self.nearest_mean = temperature, True

    def update(self, step: Step) -> None:
        x, y = step.joined()
        if len(x) < 2:  # batch norm cannot train on one row
            return
        self.descend(lambda: self.representation_loss(x, y))
        with torch.no_grad():
            latents, head, _ = forward_pass(self.model, x)
        self.descend(lambda: equalization_loss(head(latents), y))

    def representation_loss(self, x: Tensor, y: Tensor) -> Tensor:
        views, y = [x, self.second_view(x)], y.repeat(2)
        logits = self.model(torch.cat(views))  # the authors' batch norm sees the views together here, and apart below
        z = normalize(torch.cat([self.features(view.clone()) for view in views]))
        return supervised_contrastive(z, y, self.temperature) + equalization_loss(logits, y)


def equalization_loss(logits: Tensor, y: Tensor) -> Tensor:
    """Cross-entropy, with the logits raised by the log of each class's share in the step."""
    shares = y.bincount(minlength=logits.shape[1]) / len(y)
    return cross_entropy(logits + shares.log(), y)
