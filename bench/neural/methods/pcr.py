import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from bench.core.options import Positive
from bench.neural.contrastive import ContrastiveLearner, View
from bench.neural.gradient import Step
from bench.neural.models import forward_pass
from bench.neural.task import Task


class PCR(ContrastiveLearner):
    """Proxy-based contrastive replay (Lin et al., 2023). A class's proxy is its row of the model's head.

    A sample is contrasted with the proxies of the samples in its step. So a class that it lacks is not pushed away.

    >>> learner = bench.PCR(bench.Task(shape=(3, 8, 8), classes=3))
    >>> learner.learn(torch.rand(4, 3, 8, 8), torch.tensor([0, 1, 0, 1]))
    >>> learner.predict(torch.rand(5, 3, 8, 8)).shape
    torch.Size([5, 3])
    """

    def __init__(self, task: Task, temperature: Positive = 0.09, view: View = "paper") -> None:
        super().__init__(task, view)
        self.temperature = temperature

    def scores(self, x: Tensor) -> Tensor:
        """The cosine between each sample and each proxy, over the temperature."""
        latents, head, _ = forward_pass(self.model, x)
        return normalize(latents) @ normalize(head.weight).T / self.temperature

    def loss(self, step: Step) -> Tensor:
        parts = [(x, y) for x, y in [(step.x, step.y), (step.replay_x, step.replay_y)] if len(y)]
        scores = torch.cat([self.scores(torch.cat([x, self.second_view(x)])) for x, _ in parts])
        labels = torch.cat([y.repeat(2) for _, y in parts])
        return cross_entropy(scores[:, labels], torch.arange(len(labels), device=labels.device))

    def predict(self, x: Tensor) -> Tensor:
        self.model.eval()
        scores = self.scores(x)
        return scores.masked_fill(~torch.tensor(self._seen, device=x.device), -torch.inf)
