import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize, one_hot

from bench.core.options import Count, Fraction, Positive
from bench.neural.contrastive import ContrastiveLearner, View, supervised_contrastive
from bench.neural.gradient import Step
from bench.neural.task import Task
from bench.neural.views import onpro_view

MOST_RANDOM_BLEND = 0.6  # of a random partner, drawn uniformly
CONFUSED_BLEND = 0.4  # both parameters of the beta distribution from which a confused pair's blend is drawn
LEAST_CHANCE = 1e-8  # the authors add it inside the logarithm, which stops the gradient of hopeless pairs


class OnPro(ContrastiveLearner):
    """Online prototype learning (Wei et al., 2023). A prototype is the mean projection of a class in one batch.

    The loss has three parts: online prototype equilibrium (OPE), a contrast of instances, and cross-entropy on the
    replay. Adaptive prototypical feedback (APF) mixes replayed samples, above all of classes with close prototypes.

    >>> learner = bench.OnPro(bench.Task(shape=(3, 8, 8), classes=3))
    >>> learner.learn(torch.rand(4, 3, 8, 8), torch.tensor([0, 1, 0, 1]))
    >>> learner.predict(torch.rand(5, 3, 8, 8)).shape
    torch.Size([5, 3])
    """

    paper_view = staticmethod(onpro_view)

    def __init__(
        self,
        task: Task,
        prototype_temperature: Positive = 0.5,
        instance_temperature: Positive = 0.07,
        projection: Count = 128,
        mixup: Fraction = 0.2,
        feedback: Fraction = 0.1,
        view: View = "paper",
    ) -> None:
        super().__init__(task, view)
        self.prototype_temperature, self.instance_temperature = prototype_temperature, instance_temperature
        self.mixup, self.feedback = mixup, feedback
        width = self._head().in_features
        self.projector = nn.Linear(width, min(projection, width)).to(task.device)
        self.optimizer.add_param_group({"params": self.projector.parameters()})

    def loss(self, step: Step) -> Tensor:
        x, y = (step.replay_x, step.replay_y) if len(step.replay_y) > 1 else (step.x, step.y)
        z = normalize(self.projector(self.features(torch.cat([x, self.second_view(x)]))))
        old_prototypes = prototypes(z.unflatten(0, (2, -1)), y)
        mixed, first, second, blend = self.mixed(x, y, old_prototypes.detach() if x is step.replay_x else None)

        views = [self.rotations(step.x), self.rotations(mixed)]
        views = [torch.cat([rotated, self.second_view(rotated)]) for rotated in views]
        new, old = self.features(torch.cat(views)).split([len(both) for both in views])
        new_z, old_z = normalize(self.projector(new)), normalize(self.projector(old))

        new_prototypes = prototypes(new_z.unflatten(0, (2, -1))[:, : len(step.y)], step.y)
        equilibrium = self.equilibrium(new_prototypes) + self.equilibrium(old_prototypes)

        own_classes = self.task.classes + torch.arange(len(y), device=y.device)  # a blend belongs to neither parent
        kinds = torch.where((blend > 0) & (first != second), own_classes, first)
        instances = self.new_instance_loss(new, new_z, step.y) + self.old_instance_loss(old, old_z, kinds)

        targets = (
            one_hot(first, self.task.classes).float().lerp(one_hot(second, self.task.classes).float(), blend[:, None])
        )
        logits = self.model(self.second_view(mixed if len(y) > 1 else torch.cat([mixed, mixed])))  # for batch norm
        return equilibrium + instances + cross_entropy(logits[: len(y)], targets)

    def equilibrium(self, both_views: Tensor) -> Tensor:
        """OPE: a class's prototypes from the two views are drawn together, and away from all others."""
        classes = torch.arange(both_views.shape[1], device=both_views.device).repeat(2)
        return supervised_contrastive(normalize(both_views.flatten(0, 1)), classes, self.prototype_temperature)

    def mixed(self, x: Tensor, y: Tensor, both_views: Tensor | None) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """APF: the blended samples, the classes of their two parents, and the share of the second."""
        rng, partners = self.task.rng, torch.randperm(len(y), device=y.device)
        x1, x2, y1, y2 = x.clone(), x[partners], y.clone(), y[partners]
        blend = rng.uniform(0, MOST_RANDOM_BLEND, len(y))
        if self.feedback and both_views is not None and both_views.shape[1] > 1:
            count = len(y) - int(len(y) * (1 - self.feedback))
            pairs = confused_pairs(y.unique(), both_views.mean(dim=0), count)
            y1[:count], y2[:count] = pairs.T
            x1[:count], x2[:count] = (self.augment(self.memory.sample_of(side)) for side in pairs.T.cpu().numpy())
            blend[:count] = rng.beta(CONFUSED_BLEND, CONFUSED_BLEND, count)
        shares = x.new_tensor(np.where(rng.random(len(y)) < self.mixup, blend, 0))
        return x1.lerp(x2, shares.view(-1, *[1] * (x.ndim - 1))), y1, y2, shares

    def rotations(self, x: Tensor) -> Tensor:
        """As in OCM (Guo et al., 2022): neither half, one or both are turned over, and then the whole is turned."""
        if not self.has_paper_view:
            return x
        left, right = x.tensor_split(2, dim=3)
        over_left, over_right = left.flip(2, 3), right.flip(2, 3)
        halves = [(left, right), (over_left, right), (over_left, over_right), (left, over_right)]
        x = torch.cat([torch.cat(pair, dim=3) for pair in halves])
        quarter_turns = (0, 2, 1, 3) if x.shape[2] == x.shape[3] else (0, 2)
        return torch.cat([x.rot90(turns, (2, 3)) for turns in quarter_turns])

    def new_instance_loss(self, latents: Tensor, z: Tensor, y: Tensor) -> Tensor:
        """Each view is drawn to its class and, once more, to its own other view."""
        itself = torch.eye(len(z), dtype=torch.bool, device=z.device)
        surprise = surprises(self.similarities(latents, z).masked_fill(itself, -torch.inf))
        to_its_class = (positives(y, len(z)) * surprise.masked_fill(itself, 0)).sum(dim=1)
        return (2 * to_its_class + surprise.roll(len(z) // 2, dims=1).diagonal()).mean()

    def old_instance_loss(self, latents: Tensor, z: Tensor, y: Tensor) -> Tensor:
        return (positives(y, len(z)) * surprises(self.similarities(latents, z))).sum(dim=1).mean()

    def similarities(self, latents: Tensor, z: Tensor) -> Tensor:
        """Each projection's similarity to the other projections and to a random slice of the other latents."""
        start = int(self.task.rng.integers(max(latents.shape[1] - z.shape[1], 1)))
        return z @ (z + normalize(latents)[:, start : start + z.shape[1]]).T / self.instance_temperature


def prototypes(both_views: Tensor, y: Tensor) -> Tensor:
    """The mean of each class in each view, as (views, classes that occur, width)."""
    members = (y.unique()[:, None] == y).float()
    return members / members.sum(dim=1, keepdim=True) @ both_views


def confused_pairs(classes: Tensor, centres: Tensor, count: int) -> Tensor:
    """Pairs of classes, each the likelier the closer their prototypes lie."""
    first, second = torch.triu_indices(len(classes), len(classes), 1, device=classes.device)
    distances = (centres[first] - centres[second]).norm(dim=1).nan_to_num().clamp(min=1e-6)
    drawn = torch.multinomial((1 / distances).softmax(dim=0), count, replacement=True)
    return torch.stack([classes[first[drawn]], classes[second[drawn]]], dim=1)


def positives(y: Tensor, views: int) -> Tensor:
    """For each view, weights that average over those of its class and rotation."""
    rotation = torch.arange(views // 2, device=y.device).repeat(2) // len(y)
    labels = y.repeat(views // len(y))
    alike = ((labels[:, None] == labels) & (rotation[:, None] == rotation)).float()
    return alike / alike.sum(dim=1, keepdim=True)


def surprises(similarities: Tensor) -> Tensor:
    return -(similarities.softmax(dim=1) + LEAST_CHANCE).log()
