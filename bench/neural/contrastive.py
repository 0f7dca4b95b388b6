"""What the methods share that contrast two views of each sample."""

from typing import Literal

import torch
from torch import Tensor

from bench.core.errors import InputError
from bench.neural.gradient import GradientLearner
from bench.neural.task import Task
from bench.neural.views import simclr_view

View = Literal["paper", "augment"]


def supervised_contrastive(z: Tensor, y: Tensor, temperature: float) -> Tensor:
    """Khosla et al., 2020: each unit vector is drawn to the others of its class, and away from the rest."""
    itself = torch.eye(len(y), dtype=torch.bool, device=y.device)
    log_chances = (z @ z.T / temperature).masked_fill(itself, -1e9).log_softmax(dim=1)
    positives = (y[:, None] == y) & ~itself
    return -((log_chances * positives).sum(dim=1) / positives.sum(dim=1)).mean()


class ContrastiveLearner(GradientLearner):
    """With `view="paper"`, the second view of an image is the method's own. Any other is a fresh draw of `augment`."""

    paper_view = staticmethod(simclr_view)

    def __init__(self, task: Task, view: View) -> None:
        super().__init__(task)
        if not self.memory.size:
            raise InputError(f"{type(self).__name__} learns by replay. Choose a memory other than none.")
        self.has_paper_view = view == "paper" and len(task.shape) == 3

    def second_view(self, x: Tensor) -> Tensor:
        return self.paper_view(x) if self.has_paper_view else self.augment(x.clone())
