"""`results.model`: a run's learner as a torch module, from encoded inputs to scores."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from bench.core.errors import InputError
from bench.core.options import build
from bench.core.spec import RunSpec
from bench.core.store import Arrays
from bench.neural import devices
from bench.neural.base import Learner
from bench.neural.estimator import LearnerEstimator, blank_learner, check_probe
from bench.neural.gradient import GradientLearner
from bench.neural.state import LearnerReader
from bench.neural.task import load_weights, weights_of
from bench.online.predictor import Predictor
from bench.online.prototypes.horizons import Horizons
from bench.online.seen import Seen
from bench.tables.encode.vectorizers import RawVectorizer


class LearnerModule(nn.Module):
    """A module around a learner whose predictions are more than its network's output."""

    def __init__(self, learner: Learner) -> None:
        super().__init__()
        self.learner = learner

    def forward(self, x: Tensor) -> Tensor:
        with self.learner._evaluating():
            return torch.as_tensor(self.learner.predict(x))


class EstimatorModule(nn.Module):
    def __init__(self, scores: Callable[[np.ndarray], np.ndarray]) -> None:
        super().__init__()
        self.scores = scores

    def forward(self, x: Tensor) -> Tensor:
        return torch.from_numpy(self.scores(x.flatten(1).numpy(force=True).astype(np.float64)))


def module_of(predictor: Predictor) -> nn.Module:
    if isinstance(predictor.estimator, LearnerEstimator):
        return _as_module(predictor.estimator.learner)
    if isinstance(predictor.vectorizer, RawVectorizer):
        raise InputError("This learner takes a table's raw values, not tensors. Use results.predictor(run_id).")

    def scores(rows: np.ndarray) -> np.ndarray:
        """Log-probabilities or, without any, 1 for the learner's choice."""
        prediction, probabilities = predictor.pipeline.answer(Seen(rows))
        if probabilities is None:
            return np.eye(len(predictor.classes_))[prediction]
        return np.log(probabilities.clip(np.finfo(float).tiny))

    return EstimatorModule(scores)


def as_tensors(inputs: np.ndarray, labels: np.ndarray) -> tuple[Tensor, Tensor]:
    return torch.from_numpy(inputs), torch.from_numpy(labels)


def _as_module(learner: Learner) -> nn.Module:
    if not isinstance(learner, GradientLearner) or type(learner).predict is not GradientLearner.predict:
        return LearnerModule(learner)
    if learner.nearest_mean:
        return LearnerModule(learner)
    with learner._evaluating():
        averaged = weights_of(learner.model)
    load_weights(learner.model, averaged)
    return learner.model.eval()


def module_of_format_1(spec: RunSpec, arrays: Arrays) -> nn.Module:
    """A model from a store of format 1, which holds only what a bench.Learner needed to predict."""
    shape, classes = tuple(arrays["shape"].tolist()), arrays["probe"].shape[1]
    if spec.learner.target == "bench.Prototypes":
        horizons = Horizons(classes, int(np.prod(shape)), spec.learner["per_class"], spec.learner["shrinkage"])
        LearnerReader(arrays).read({"horizons": horizons})
        return EstimatorModule(horizons.log_probabilities)
    if spec.learner.target == "bench.Sklearn":
        estimator = LearnerReader(arrays).read(vars(build("learner", spec.learner)))["estimator"]
        return EstimatorModule(lambda rows: np.eye(classes, dtype=np.float32)[estimator.predict(rows)])
    with devices.repeatable():
        learner = blank_learner(spec.learner_groups, spec.seed, shape, classes)
        LearnerReader(arrays).read(vars(learner))
        check_probe(learner, arrays["probe"])
    return _as_module(learner)
