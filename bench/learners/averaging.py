import copy

import torch
from torch import Tensor, nn

REGROWTH = 0.25


class AveragedWeights:
    """A moving average of each model over about `horizon` steps. It is evaluated; training never sees it.

    Weights from before a class arrived know nothing of it. So the horizon starts again from 1 at each new class, and
    covers at most a quarter of the steps since.
    """

    def __init__(self, models: list[nn.Module], horizon: int) -> None:
        self.models = [copy.deepcopy(model) for model in models]
        self._pairs = [(_tensors(mean), _tensors(live)) for mean, live in zip(self.models, models, strict=True)]
        self._horizon, self._classes, self._ages = horizon, [0] * len(models), [0] * len(models)

    def update(self, classes_seen: list[int]) -> None:
        for run, (mean, live) in enumerate(self._pairs):
            self._ages[run] = self._ages[run] + 1 if classes_seen[run] == self._classes[run] else 0
            torch._foreach_lerp_(mean, live, 1 / min(1 + REGROWTH * self._ages[run], self._horizon))
        self._classes = classes_seen


def _tensors(model: nn.Module) -> list[Tensor]:
    return [tensor for tensor in model.state_dict().values() if tensor.is_floating_point()]
