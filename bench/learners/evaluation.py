from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, one_hot

from bench.learners.inputs import Inputs
from bench.learners.models import latents

ROWS = 256


class Diverged(ArithmeticError):
    def __init__(self) -> None:
        super().__init__("training diverged: the model's output is NaN or infinite. Lower the learning rate.")


def finite(values: Tensor) -> Tensor:
    if not values.isfinite().all():
        raise Diverged
    return values


@torch.no_grad()
def outputs(
    models: list[nn.Module],
    inputs: Inputs,
    ids: np.ndarray,
    read: Callable[[nn.Module, Tensor], Tensor] = nn.Module.__call__,
) -> list[Tensor]:
    """Each model's logits, or what `read` takes from it. The models share each chunk while it is in cache."""
    models = [model.eval() for model in models]
    chunks = (inputs[ids[first : first + ROWS]] for first in range(0, len(ids), ROWS))
    return [torch.cat(parts) for parts in zip(*([read(model, x) for model in models] for x in chunks), strict=True)]


def class_means(values: Tensor, labels: np.ndarray, classes: int) -> Tensor:
    """A class without samples has a mean of NaN."""
    membership = one_hot(torch.from_numpy(labels), classes).to(values)
    return membership.T @ values / membership.sum(dim=0)[:, None]


def nearest_mean_scores(
    model: nn.Module, inputs: Inputs, ids: np.ndarray, stored: np.ndarray, labels: np.ndarray, classes: int
) -> Tensor:
    """iCaRL's head (Rebuffi et al., 2017): the cosine with each class's mean unit latent in the memory."""
    known, queries = (normalize(finite(outputs([model], inputs, part, latents)[0])) for part in (stored, ids))
    return (queries @ normalize(class_means(known, labels, classes)).T).nan_to_num(nan=-2.0)


def confusion(scores: Tensor, subclasses: np.ndarray, subclass_count: int) -> np.ndarray:
    """Counts of true subclass by predicted class."""
    classes, predicted = scores.shape[1], finite(scores).cpu().numpy().argmax(axis=1)
    return np.bincount(subclasses * classes + predicted, minlength=subclass_count * classes).reshape(-1, classes)
