import torch
from torch import Tensor

from bench.core.options import Count, Share
from bench.neural.methods.slda import StreamingLDA
from bench.neural.patches import PatchFeatures
from bench.neural.task import Task


class Mosaic(StreamingLDA):
    """Fixed patch features, a mean per class, and one covariance: no pre-training, no stored sample, no gradient.

    The mean of a rare class is mostly noise. So each mean is denoised, and only its direction counts. Feature vectors
    that are no images are taken as they are. docs/mosaic.md has the method.

    >>> learner, images = bench.Mosaic(bench.Task(shape=(1, 8, 8), classes=2), filters=4), torch.rand(2, 1, 8, 8)
    >>> learner.learn(images, torch.tensor([0, 1]))
    >>> learner.predict(images).argmax(dim=1).tolist()
    [0, 1]
    """

    def __init__(self, task: Task, filters: Count = 64, shrinkage: Share = 0.08) -> None:
        patches = PatchFeatures(task.shape, filters).to(task.device) if len(task.shape) == 3 else None
        super().__init__(task, shrinkage, patches.width if patches else None)
        self.patches, self.handed = patches, patches.handed if patches else 0

    def features(self, x: Tensor) -> Tensor:
        return self.patches(x) if self.patches else x.flatten(1)

    def predict(self, x: Tensor) -> Tensor:
        is_known = self.counts > 0
        centre = self.means[is_known].mean(dim=0).nan_to_num()
        if self.directions is None:
            self.directions = self.solved((self.means - centre).float())
        z = self.task._parts.samples.frozen_features(self.features, x).to(self.means.device)
        return ((z - centre.float()) @ self.directions).masked_fill(~is_known, -torch.inf)

    def solved(self, means: Tensor) -> Tensor:
        """From centred class means, the directions (features, classes) whose product with a sample is its score."""
        covariance = self.scatter.float().div_(self.counts.sum().clamp(min=1))
        variance = covariance.diagonal().mean()
        ridge = self.shrinkage * variance if variance > 0 else 1
        covariance.diagonal().add_(ridge)
        if self.handed:
            means[:, -self.handed :] *= self.trust_in_handedness(means, covariance.diagonal())[:, None]
        factor = torch.linalg.cholesky(covariance)
        # A Wiener filter: classes differ where samples vary, so along an axis of variance λ, keep λ / (λ + ridge).
        denoised = means.T - ridge * torch.cholesky_solve(means.T, factor)
        denoised = torch.where(variance > 0, denoised, means.T)  # nothing has varied yet
        directions = torch.cholesky_solve(denoised, factor)
        lengths = (directions * denoised).sum(dim=0).sqrt().clamp(min=1e-12)  # of the whitened means
        return directions / lengths * lengths[self.counts > 0].mean().nan_to_num()

    def trust_in_handedness(self, means: Tensor, variances: Tensor) -> Tensor:
        """Per class, the share of its mean in the handed features that is signal, by empirical Bayes.

        A cat may face either way, so for photographs it is near 0, as if each had also been learned mirrored. For
        letters such as b and d it is near 1.
        """
        counts = self.counts
        observed = (means.square() / variances)[:, -self.handed :].mean(dim=1)  # signal, and 1 / count of noise
        signal = ((counts * observed).sum() - counts.count_nonzero()).clamp(min=0) / counts.sum().clamp(min=1)
        return signal * counts / (signal * counts + 1)
