import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from bench.core.errors import Diverged
from bench.core.recipe import is_built_in
from bench.core.seeds import generator
from bench.core.sizes import footprint
from bench.neural.augment import draw_offsets, new_augmentation, shifted
from bench.neural.averaging import AveragedWeights
from bench.neural.base import NOT_COUNTED, Learner
from bench.neural.evaluation import class_means, finite, in_chunks
from bench.neural.live import LiveModel
from bench.neural.models import forward_pass, latents
from bench.neural.optimizers import needs_closure
from bench.neural.task import Task


@dataclass(frozen=True)
class Step:
    """One step's samples, already augmented. While there is nothing to replay, the replay tensors have no rows.

    >>> x, y = torch.rand(2, 4), torch.tensor([0, 1])
    >>> Step(x, y, x[:1], y[:1], seen=torch.tensor([True, True])).joined()[1].tolist()
    [0, 1, 0]
    """

    x: Tensor
    y: Tensor
    replay_x: Tensor
    replay_y: Tensor
    seen: Tensor  # per class: whether it has arrived, this batch included

    def joined(self) -> tuple[Tensor, Tensor]:
        return torch.cat([self.x, self.replay_x]), torch.cat([self.y, self.replay_y])


class GradientLearner(Learner):
    """A model that is trained by an optimizer, with replay. A subclass overrides `loss`, or else `update`.

    >>> class Smoothed(bench.GradientLearner):
    ...     def loss(self, step):
    ...         x, y = step.joined()
    ...         return cross_entropy(self.model(x), y, label_smoothing=0.1)
    >>> learner = Smoothed(bench.Task(shape=(2,), classes=3))
    >>> learner.learn(torch.rand(3, 2), torch.tensor([2, 0, 2]))
    >>> len(learner.memory)
    3
    """

    uses: Sequence[str] = ("model", "memory", "retrieval", "augment")

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        parts = task._parts
        self._trainer, self._samples = parts.new_trainer(), parts.samples
        if "memory" not in self.uses:
            self.memory = parts.new_memory()  # an empty one
        self.model, self.nearest_mean = parts.new_model(task.classes), self._trainer.head == "ncm"
        self._given = list(self.model.modules())
        self._meter, self._is_built_in = parts.meter, is_built_in(parts.groups)
        lr = self._trainer.optimizer_option["lr"]
        self.memory.model = LiveModel(lambda: self.model, self._samples, lr, self._meter)
        self._replay_size = self._trainer.replay_size if self.memory.size else 0
        self._augmentation = new_augmentation(parts.groups["augment"]) if parts.groups["augment"] else None
        self._shifts = generator(parts.seed, "shift")
        self._seen = np.zeros(task.classes, dtype=bool)
        self._batches = 0  # learned so far
        self._average: AveragedWeights | None = None
        self._means: Tensor | None = None  # of the memory's classes, for as long as nothing is learned
        self._inherited = {*vars(self), "_inherited", "optimizer", "_needs_closure"}

    @functools.cached_property
    def optimizer(self) -> torch.optim.Optimizer:
        """Built on first use, so that a subclass may first replace or extend its model."""
        return self._trainer.new_optimizer(self.model.parameters())

    @property
    def replays(self) -> bool:
        """Whether steps get replayed samples, once the memory holds some."""
        return self._replay_size > 0

    def _pretrains_plainly(self, shows_features: bool) -> bool:
        kind = type(self)
        has_plain_features = not shows_features or kind.features is GradientLearner.features
        return (
            kind.pretrain is GradientLearner.pretrain
            and has_plain_features
            and list(self.model.modules()) == self._given
        )

    def _warm_up(self) -> None:
        super()._warm_up()
        self._trainer.new_optimizer([torch.zeros(1, 1, requires_grad=True)])  # torch imports much for its first

    def _divergence(self) -> Diverged:
        return Diverged()

    @functools.cached_property
    def _needs_closure(self) -> bool:
        return needs_closure(self.optimizer)

    def loss(self, step: Step) -> Tensor:
        """Experience replay: the mean cross-entropy over the stream's and the replayed samples."""
        x, y = step.joined()
        return cross_entropy(self.model(x), y)

    def update(self, step: Step) -> None:
        self.descend(lambda: self.loss(step))

    def descend(self, loss: Callable[[], Tensor]) -> None:
        """One step of the optimizer on this loss."""

        def backward() -> Any:
            self.optimizer.zero_grad()
            (value := loss()).backward()
            return value

        if self._needs_closure:
            self.optimizer.step(backward)
        else:
            backward()
            self.optimizer.step()

    def learn(self, x: Tensor, y: Tensor) -> None:
        ids = self._samples.identify(x, y)
        self._seen[self._samples.labels(ids)] = True
        for _ in range(self._trainer.steps_before(self._batches), self._trainer.steps_before(self._batches + 1)):
            self._step(ids)
            self._stepped(int(self._seen.sum()))
        self._batches, self._means = self._batches + 1, None
        if self._replay_size:
            self.memory.offer(ids)

    def _step(self, ids: np.ndarray) -> None:
        x, y = self._samples[np.concatenate([ids, self.memory.replay(self._replay_size, ids)])]
        x, rows, seen = self.augment(x), len(ids), torch.tensor(self._seen, device=self.task.device)
        self.model.train()
        with self._counting_step(rows, len(x)):
            self.update(Step(x[:rows], y[:rows], x[rows:], y[rows:], seen))

    def _counting_step(self, *rows: int) -> contextlib.AbstractContextManager[None]:
        """Count a step's FLOPs.

        With built-in parts they depend on its rows alone, unless the optimizer has a closure.
        """
        return self._meter.counting(("step", *rows) if self._is_built_in and not self._needs_closure else None)

    def _counting(self, rows: int) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext() if self._is_built_in else super()._counting(rows)  # its steps count themselves

    def _stepped(self, classes_seen: int) -> None:
        if self._trainer.average:
            if not self._average or self._average.model is not self.model:
                self._average = AveragedWeights(self.model, self._trainer.average)
            self._average.update(classes_seen)

    def augment(self, x: Tensor) -> Tensor:
        """A fresh draw of `trainer.shift` and of the `augment` group."""
        if reach := self._trainer.shift:
            x = shifted(x, reach, torch.from_numpy(draw_offsets((len(x),), reach, self._shifts)).to(x.device))
        return self._augmentation(x) if self._augmentation else x

    def pretrain(self, x: Tensor, y: Tensor) -> None:
        """Plain cross-entropy. Unless this is overridden, the suite does it once for all learners of a seed."""
        settings = self.task._parts.new_pretrainer()
        optimizer = settings.new_optimizer(self.model.train().parameters())
        for _ in range(settings.epochs):
            for rows in torch.from_numpy(self.task.rng.permutation(len(y))).split(settings.batch_size):
                optimizer.zero_grad()
                cross_entropy(self.model(x[rows]), y[rows]).backward()
                optimizer.step()

    def _start_stream(self, pretraining: np.ndarray, rng: np.random.Generator) -> None:
        self._seen[self._samples.labels(pretraining)], self._means = True, None
        if self._trainer.remember_pretraining and self.memory.size:
            self.memory.offer(rng.permutation(pretraining))

    def features(self, x: Tensor) -> Tensor:
        return latents(self.model, x)

    def _head(self) -> torch.nn.Linear:
        """The layer that turns the latent space into logits."""
        with torch.no_grad():
            return forward_pass(self.model.eval(), torch.zeros(2, *self.task.shape, device=self.task.device)).head

    def predict(self, x: Tensor) -> Tensor:
        if self.model.training:
            self.model.eval()
        if not self.nearest_mean or not (len(self.memory) or self._means is not None):
            return self.model(x)
        # iCaRL's head (Rebuffi et al., 2017): the cosine with each class's mean unit latent in the memory.
        if self._means is None:
            stored = self.memory.stored_ids()
            known = normalize(finite(in_chunks(self.features, self._samples.inputs, stored)))
            self._means = normalize(class_means(known, self._samples.labels(stored), self.task.classes))
        return (normalize(finite(self.features(x))) @ self._means.T).nan_to_num(nan=-2.0)

    def nbytes(self) -> int:
        """All that is kept beside the model and its optimizer."""
        own = {name: value for name, value in vars(self).items() if name not in self._inherited}
        beside = footprint(own, without=[self.model, *self.model.parameters()], ignored=NOT_COUNTED)
        return beside + self.memory.nbytes() + (self._average.nbytes if self._average else 0)

    def _weight_bytes(self) -> int:
        return footprint(self.model)

    def _progress(self) -> dict[str, Any]:
        own = {"seen": self._seen, "batches": self._batches, "shifts": self._shifts}
        own["optimizer"] = vars(self).get("optimizer")
        return super()._progress() | own | {"average": self._average.progress() if self._average else None}

    def _resume(self, progress: dict[str, Any]) -> None:
        super()._resume(progress)
        self._seen, self._batches = progress["seen"], progress.get("batches", 0)  # predictor file 1 has no count
        if progress["average"]:
            self._average = AveragedWeights(self.model, self._trainer.average)
            self._average.resume(progress["average"])

    def _state(self) -> dict[str, Any]:
        return {k: value for k, value in vars(self).items() if k not in self._inherited or k in ("model", "_means")}

    @contextlib.contextmanager
    def _evaluating(self) -> Iterator[None]:
        self.model.eval()
        with torch.no_grad(), self._average.applied() if self._average else contextlib.nullcontext():
            yield
