"""A bench.Learner as the estimator of a predictor."""

import contextlib
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from bench.core.codec import Storable
from bench.core.errors import Diverged, InputError
from bench.core.options import Config, build
from bench.core.recipe import Recipe
from bench.core.seeds import generator
from bench.neural import devices
from bench.neural.base import Learner
from bench.neural.evaluation import ROWS
from bench.neural.gradient import GradientLearner
from bench.neural.models import MLP
from bench.neural.samples import Samples
from bench.neural.state import LearnerReader, LearnerWriter
from bench.neural.task import Parts, Task, seed_globals

PROBE_ROWS = 8
MLP_ROWS = 1024  # predicted at once: its activations are small, and a call costs as much as a narrow layer


def new_learner(parts: Parts, classes: int) -> Learner:
    seed_globals(parts.seed, "learner")
    task = Task(parts.samples.shape, classes, parts.samples.device, generator(parts.seed, "learner"), parts)
    learner = build("learner", parts.groups["learner"], task)
    if isinstance(learner, GradientLearner) and not hasattr(learner, "_inherited"):
        raise InputError(f"{type(learner).__name__} has no model. Call super().__init__(task) first.")
    learner.task = task
    return learner


def blank_learner(groups: Config, seed: int, shape: tuple[int, ...], classes: int) -> Learner:
    """A learner on the CPU and without data, to be filled from a file."""
    return new_learner(Parts(groups, Samples.none(shape, torch.device("cpu")), seed), classes)


class LearnerEstimator(Storable):
    takes_ids = True  # of the data's samples, in a run
    answers_untrained = True

    def __init__(self, learner: Learner) -> None:
        self.learner, self.classes_ = learner, np.arange(learner.task.classes)
        self._generators: tuple[Any, ...] | None = None  # in a run, the global ones are the learner's

    def warm_up(self) -> None:
        self.learner._warm_up()

    def partial_fit(self, X: np.ndarray, y: np.ndarray, ids: np.ndarray | None = None) -> Self:
        samples, memory = self.learner.task._parts.samples, self.learner._rehearsal()
        with self.learner._counting(len(y)):
            self.learner.learn(*samples.hand_out(X, y, ids))
        samples.forget_all_but(y[:0] if memory is None else memory.stored_ids())
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """The softmax of the learner's scores. Where a user's scores are probabilities already, those."""
        scores = self._usable_scores(X)
        top = scores.max(axis=1, keepdims=True)
        if not type(self.learner).predict.__module__.startswith("bench.") and _are_probabilities(scores):
            return scores / scores.sum(axis=1, keepdims=True)
        if np.isneginf(top).any():  # every class is ruled out
            scores, top = np.where(np.isneginf(top), 0, scores), np.where(np.isneginf(top), 0, top)
        weights = np.exp(scores - top)
        return weights / weights.sum(axis=1, keepdims=True)

    def best_classes(self, X: np.ndarray) -> np.ndarray:
        """The most probable classes, without the softmax, which costs as much as a small network."""
        return self._usable_scores(X).argmax(axis=1)

    def _usable_scores(self, X: np.ndarray) -> np.ndarray:
        scores = self.scores(X)
        if not scores.max() < np.inf:
            raise self.learner._divergence()
        return scores

    def scores(self, X: np.ndarray) -> np.ndarray:
        task = self.learner.task
        x = torch.from_numpy(np.require(X, np.float32, ["C", "W"])).view(-1, *task.shape).to(task.device)
        at_once = MLP_ROWS if type(getattr(self.learner, "model", None)) is MLP else ROWS
        with self.learner._evaluating():
            return np.concatenate([scores_of(self.learner, part) for part in x.split(at_once)], dtype=np.float64)

    @contextlib.contextmanager
    def session(self) -> Iterator[None]:
        """Outside a run the learner goes on with its own generators, and leaves the caller's alone."""
        with devices.repeatable():
            devices.set_generators(self._generators or devices.generators())
            yield
            self._generators = devices.generators()

    def __getstate__(self) -> dict[str, Any]:
        learner, task = self.learner, self.learner.task
        generators = self._generators or devices.generators()
        with devices.repeatable():
            probe = probe_scores(learner)
        return {
            "recipe": Recipe(task._parts.groups),
            "seed": task._parts.seed,
            "shape": tuple(task.shape),
            "probe": probe,
            "generators": generators,
            "has_optimizer": "optimizer" in vars(learner),
            "arrays": LearnerWriter().write([learner._state(), learner._progress()]),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The learner is built anew, filled, and asked what it was asked before it was saved."""
        with devices.repeatable():
            learner = blank_learner(state["recipe"].options, state["seed"], state["shape"], state["probe"].shape[1])
            if state["has_optimizer"] and isinstance(learner, GradientLearner):
                learner.optimizer  # noqa: B018  # it is built on first use
            reader = LearnerReader(state["arrays"], getattr(learner, "model", None))
            learner._resume(reader.read([vars(learner), learner._progress()])[1])
            check_probe(learner, state["probe"])
        self.learner, self.classes_, self._generators = learner, np.arange(learner.task.classes), state["generators"]


def scores_of(learner: Learner, x: Tensor) -> np.ndarray:
    scores: Any = learner.predict(x)
    if isinstance(scores, Tensor):
        scores = (scores.float() if scores.dtype == torch.bfloat16 else scores).numpy(force=True)
    if getattr(scores, "shape", None) != (wanted := (len(x), learner.task.classes)):
        found = f"shape {scores.shape}" if isinstance(scores, np.ndarray) else f"a {type(scores).__name__}"
        raise InputError(f"{type(learner).__name__}.predict returned {found}. Return scores of shape {wanted}.")
    return scores


def probe_scores(learner: Learner) -> np.ndarray:
    inputs = np.random.default_rng(0).random((PROBE_ROWS, *learner.task.shape), dtype=np.float32)
    torch.default_generator.manual_seed(0)  # for a model that draws while it predicts
    with learner._evaluating():
        return scores_of(learner, torch.from_numpy(inputs).to(learner.task.device)).astype(np.float64)


def check_probe(learner: Learner, expected: np.ndarray) -> None:
    try:
        agrees = scores_agree(probe_scores(learner), expected)
    except Diverged:
        agrees = False
    if not agrees:
        raise InputError("The model no longer answers as it did in its run. Restore the code that trained it.")


def scores_agree(found: np.ndarray, expected: np.ndarray) -> bool:
    """Whether the scores are equal, within the rounding of another device."""
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return np.allclose(found, expected, rtol=0, atol=0.01 * scale, equal_nan=True)


def _are_probabilities(scores: np.ndarray) -> bool:
    return bool(scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1, atol=1e-4))
