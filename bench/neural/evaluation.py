from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from bench.core.errors import Diverged

ROWS = 256


def finite(values: Tensor) -> Tensor:
    if not values.isfinite().all():
        raise Diverged
    return values


@torch.no_grad()
def in_chunks(read: Callable[[Tensor], Tensor], inputs: Callable[[np.ndarray], Tensor], ids: np.ndarray) -> Tensor:
    return torch.cat([read(inputs(ids[first : first + ROWS])) for first in range(0, len(ids), ROWS)])


def class_means(values: Tensor, labels: np.ndarray, classes: int) -> Tensor:
    """The mean value of each class. That of a class without samples is NaN."""
    membership = one_hot(torch.from_numpy(labels), classes).to(values)
    return membership.T @ values / membership.sum(dim=0)[:, None]
