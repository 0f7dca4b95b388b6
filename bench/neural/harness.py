"""What a bench.Learner has in a run that a plain estimator lacks: tensors on a device, a memory, a latent space."""

import contextlib
import functools
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bench.core.errors import Diverged, InputError
from bench.core.options import build
from bench.core.seeds import generator
from bench.core.spec import NETWORK, RunSpec
from bench.data.dataset import Dataset
from bench.data.delivery import Delivery
from bench.neural import devices
from bench.neural.decoder import Decoder, mirrored_widths
from bench.neural.estimator import LearnerEstimator, new_learner, scores_agree
from bench.neural.evaluation import class_means, in_chunks
from bench.neural.network import Network
from bench.neural.pretrain import Pretrained
from bench.neural.samples import Resident, Samples
from bench.neural.stacks.cohorts import cohort_for
from bench.neural.task import Parts, seed_globals, weights_of
from bench.neural.trainers import Trainer
from bench.online import saved
from bench.tables.table import Table


@functools.lru_cache(maxsize=1)
def _resident(data: Dataset, shape: tuple[int, ...], device: torch.device) -> Resident:
    """The data set on the device. It is empty for a table that is encoded as its rows arrive."""
    raw = np.empty((0, *shape), np.float32) if isinstance(data.inputs, Table) else data.inputs
    return Resident(raw, data.divisor, device)


class Harness:
    # A trial reaches torch through this class alone.
    session = staticmethod(devices.repeatable)
    seed_globals = staticmethod(seed_globals)
    faster_cohort = staticmethod(cohort_for)

    def __init__(self, spec: RunSpec, trainer: Trainer, delivery: Delivery, start: Pretrained | None) -> None:
        self.spec, self.trainer, self.scenario = spec, trainer, delivery.scenario
        resident = _resident(delivery.data, delivery.shape, torch.device(trainer.device))
        self.samples = Samples(resident, self.scenario.labels, self.scenario.data.subclasses)
        weights = start.weights if start and trainer.keeps_pretrained_weights else None
        self.parts = Parts(spec.learner_groups, self.samples, spec.seed, spec.pretraining, weights)
        self.learner = new_learner(self.parts, len(self.scenario.class_names))
        self.estimator = LearnerEstimator(self.learner)
        self.memory = self.learner.memory if "memory" in self.learner.uses else self.parts.new_memory()
        self.decoder: Decoder | None = build("latent", spec.latent) if spec.latent else None
        self._latent_means: list[np.ndarray] = []

    @property
    def shares_pretraining(self) -> bool:
        return len(self.scenario.pretraining) > 0 and self.learner._pretrains_plainly(bool(self.decoder))

    @property
    def may_answer_unlike_its_start(self) -> bool:
        """Whether the learner may predict otherwise than the bare network on which a shared start was measured."""
        return bool(self.parts.weights) and self.spec.learner.target != NETWORK and self.trainer.head == "linear"

    def tensors(self, rows: np.ndarray, ids: np.ndarray) -> tuple[Tensor, Tensor]:
        return self.samples.hand_out(rows, self.scenario.labels[ids], ids)

    def start_stream(self, rng: np.random.Generator) -> None:
        """Prepare for the first batch, and start counting FLOPs. Pre-training is not counted."""
        self.learner._start_stream(self.scenario.pretraining, rng)
        self.parts.meter.is_on = True
        if len(self.scenario.held_out) and len(self.scenario.checkpoints) > 1:
            self.samples.keep_frozen_features()

    def end_task(self, rows: np.ndarray, ids: np.ndarray) -> None:
        with self.parts.meter.counting():
            self.learner.end_task(*self.tensors(rows, ids))
        self.parts.meter.forget_shapes()

    def end_stream(self, rows: np.ndarray) -> None:
        """Count work that is put off until the learner is asked, such as a solve: a second answer lacks it."""
        if type(self.learner) is Network and not self.learner.nearest_mean:
            return
        meter, totals = self.parts.meter, [self.parts.meter.total]
        with devices.repeatable(), contextlib.suppress(Diverged):  # which the last checkpoint reports
            for row in rows:
                with meter.counting():
                    self.estimator.scores(row[None].copy())
                totals.append(meter.total)
            meter.total -= 2 * (totals[2] - totals[1])

    def weights(self) -> dict[str, Tensor]:
        return weights_of(vars(self.learner)["model"])

    def with_latents(self, start: Pretrained) -> Pretrained:
        """Add the latent means after pre-training, and a decoder, if the run follows the latent space."""
        if not self.decoder:
            return start
        decode, ids = None, self.scenario.pretraining
        if self.scenario.data.has_images:
            encoded, widths = self._latents(ids), mirrored_widths(vars(self.learner).get("model", nn.Identity()))
            seed = int(generator(self.spec.seed, "decoder").integers(2**63))
            decode = self.decoder.fit(encoded, lambda rows: self.samples.resident[ids[rows.numpy()]], widths, seed)
        return replace(start, latent_means=self.latent_means(), decode=decode)

    def checkpoint(self) -> None:
        if self.decoder:
            self._latent_means.append(self.latent_means())

    def latent_means(self) -> np.ndarray:
        ids = self.scenario.held_out
        return class_means(self._latents(ids), self.scenario.true_labels(ids), self.learner.task.classes).cpu().numpy()

    def _latents(self, ids: np.ndarray) -> Tensor:
        with self.learner._evaluating():
            return in_chunks(self.learner.features, self.samples.inputs, ids).float()

    def latent_arrays(self, start: Pretrained) -> dict[str, np.ndarray]:
        if start.latent_means is None:
            return {}
        means = np.stack([start.latent_means, *self._latent_means])
        if not (decode := start.decode):
            return {"latent_means": means}
        return {
            "latent_means": means,
            "reconstructions": np.stack([decode(torch.from_numpy(z)).numpy() for z in means]),
        }

    def stored_ids(self) -> np.ndarray:
        origins = self.samples.origins(self.memory.stored_ids())
        return origins[origins >= 0]

    def facts(self) -> dict[str, Any]:
        size, device = int(self.learner.nbytes()), self.samples.device
        if self.trainer.keeps_every_sample:
            size += (len(self.scenario.pretraining) + len(self.scenario.stream)) * self.memory.sample_bytes
        facts = {"bytes": size, "task_ends": bool(self.learner.needs_task_ends), "device": str(device)}
        facts |= {"bytes_with_weights": size + self.learner._weight_bytes(), "flops": int(self.parts.meter.total)}
        return facts | ({"gpu": torch.cuda.get_device_name(device)} if device.type == "cuda" else {})

    def check_copy(self, arrays: dict[str, np.ndarray], rows: np.ndarray) -> None:
        """Load a saved predictor at once, and refuse it if it answers otherwise than the learner."""
        expected, cause = _scores(self.estimator, rows), "a copy of them predicts otherwise"
        try:
            with contextlib.suppress(InputError):
                found = _scores(saved.from_arrays(arrays, "The copy", trusted=True).estimator, rows)
                same = np.mean(found.argmax(axis=1) == expected.argmax(axis=1))
                if scores_agree(found, expected) and same >= (1 if self.samples.device.type == "cpu" else 0.99):
                    return
        except Exception as error:  # the user's predict, on a state with parts missing
            cause = f"a copy of them fails with {type(error).__name__}: {error}"
        raise InputError(
            f"{type(self.learner).__name__} is saved as its attributes, but {cause}. Hold all that `predict` needs in "
            "arrays, tensors, numbers, and modules that `__init__` creates; or use save=[predictions]."
        )


def _scores(estimator: LearnerEstimator, rows: np.ndarray) -> np.ndarray:
    with devices.repeatable():
        torch.default_generator.manual_seed(0)  # for a model that draws while it predicts
        return estimator.scores(rows.copy())
