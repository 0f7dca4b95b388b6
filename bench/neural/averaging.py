import contextlib
from collections.abc import Iterator

import torch
from torch import Tensor, nn

REGROWTH = 0.25


class AveragedWeights:
    """A moving average of a model over about `horizon` steps. It is evaluated; training never sees it.

    Weights from before a class arrived know nothing of it. So the horizon starts again from 1 at each new class, and
    covers at most a quarter of the steps since.
    """

    def __init__(self, model: nn.Module, horizon: int) -> None:
        self.model, self._horizon, self._classes, self._age = model, horizon, -1, 0
        self._parameters = {name: weight for name, weight in model.named_parameters() if weight.is_floating_point()}
        self._buffered = [(name, module) for name, module in model.named_modules() if len(module._buffers.keys())]
        self._means: dict[str, Tensor] = {}

    @property
    def nbytes(self) -> int:
        return sum(mean.nbytes for mean in self._means.values())

    def progress(self) -> tuple[int, int, dict[str, Tensor]]:
        return self._classes, self._age, self._means

    def resume(self, progress: tuple[int, int, dict[str, Tensor]]) -> None:
        self._classes, self._age, self._means = progress

    def _live(self) -> dict[str, Tensor]:
        """The model's current tensors, without counters.

        Buffers are looked up each time, as a model may replace them.
        """
        buffers = (pair for name, module in self._buffered for pair in module.named_buffers(name, recurse=False))
        return self._parameters | {name: buffer for name, buffer in buffers if buffer.is_floating_point()}

    @torch.no_grad()
    def update(self, classes_seen: int) -> None:
        self._age, self._classes = self._age + 1 if classes_seen == self._classes else 0, classes_seen
        live = self._live()
        if self._buffered or not self._means:
            self._means = {name: self._mean_of(name, tensor) for name, tensor in live.items()}
        share = 1 / min(1 + REGROWTH * self._age, self._horizon)
        torch._foreach_lerp_(list(self._means.values()), list(live.values()), share)

    def _mean_of(self, name: str, live: Tensor) -> Tensor:
        mean = self._means.get(name)
        return mean if mean is not None and (mean.shape, mean.dtype) == (live.shape, live.dtype) else live.clone()

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        """Inside, the model holds the averages."""
        live = self._live()
        own = {name: live[name].data for name in self._means}
        try:
            for name, mean in self._means.items():
                live[name].data = mean
            yield
        finally:
            for name, data in own.items():
                live[name].data = data
