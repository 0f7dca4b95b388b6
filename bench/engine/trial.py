"""A trial is a run that has been set up: its scenario, its schedule, and the predictor around its learner."""

import contextlib
import random
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from bench.core.errors import Diverged, InputError
from bench.core.options import build, target_of
from bench.core.seeds import generator
from bench.core.sizes import footprint
from bench.core.spec import Option, RunSpec
from bench.data.delivery import Delivery, PlainCohort, predictions_of
from bench.data.events import Schedule, cut
from bench.data.scenario import make_scenario
from bench.engine import decisions
from bench.neural.marker import TorchLearner
from bench.neural.pretrain import Pretrained
from bench.neural.trainers import NoRehearsal, Offline, Trainer
from bench.online import saved
from bench.online.answers import Answers
from bench.online.estimators import seeded
from bench.online.predictor import Predictor

if TYPE_CHECKING:
    from bench.neural.harness import Harness

COMPARED_ROWS = 512


class Cohort(Protocol):
    """Runs that take their steps side by side."""

    def advance(self, batches: int) -> None:
        """Go on until every run has learned this many of its batches, or all of them."""

    def finish(self, number: int) -> None:
        """Give that run's learner all the state that the cohort has held for it."""

    def close(self) -> None: ...


def harness_for(learner: Option) -> "type[Harness] | None":
    """The harness class for a torch learner. None for a scikit-learn estimator, whose runs import no torch."""
    if not isinstance(kind := target_of("learner", learner), type):
        raise InputError(f"{learner['_target_']} is not a learner. Give a class.")
    if issubclass(kind, TorchLearner):
        from bench.neural.harness import Harness

        return Harness
    if not hasattr(kind, "partial_fit"):
        raise InputError(
            f"{learner['_target_']} is not a learner. Derive it from bench.Learner, or give it partial_fit."
        )
    return None


@contextlib.contextmanager
def session(spec: RunSpec) -> Iterator[None]:
    """The context that a trial runs in. The caller gets its global generators back."""
    harness = harness_for(spec.learner)
    with contextlib.ExitStack() as undo:
        undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        undo.callback(random.setstate, random.getstate())
        if harness:
            undo.enter_context(harness.session(spec.device))
        yield


class Trial:
    schedule: Schedule  # once it has begun

    def __init__(self, spec: RunSpec, start: Pretrained | None = None) -> None:
        """`start` is a pre-training that it shares with other runs."""
        self.spec, self.start = spec, start
        if harness := harness_for(spec.learner):
            harness.seed_globals(spec.seed, "scenario")
        self.scenario = make_scenario(spec.data, spec.seed)
        self.trainer: Trainer = build("trainer", spec.trainer)
        estimator: Any = None if harness else _new_estimator(spec)
        self.delivery = Delivery(self.scenario, estimator, isinstance(self.trainer, Offline), spec.history)
        self.harness = harness(spec, self.trainer, self.delivery, start) if harness else None
        if self.harness:
            estimator = self.harness.estimator
        decision = decisions.decision_of(spec.decision, self.scenario)
        self.predictor = self.delivery.new_predictor(estimator, spec.data.encoder, self.trainer.batch_size, decision)

    @property
    def notes(self) -> list[str]:
        """The notes to show the user."""
        estimator = self.predictor.estimator
        return self.scenario.notes + (estimator.notes if self.predictor.pipeline.tags.takes_one_column else [])

    def warm_up(self) -> None:
        """Import and compile, which is no part of a run's seconds."""
        if hasattr(self.predictor.estimator, "warm_up"):
            self.predictor.estimator.warm_up()
        if history := self.predictor.pipeline.history:
            history.warm_up()

    def begin(self) -> np.ndarray | None:
        """Pre-train, and make the schedule. Returns the held-out predictions after any pre-training."""
        earlier, rng, harness = self.scenario.pretraining, generator(self.spec.seed, "epochs"), self.harness
        if len(earlier) and self.start is None:
            self._pretrain(generator(self.spec.seed, "pretraining").permutation(earlier))
            self.start = self.measured()
        before = self.start.predictions if self.start else None
        if not harness:
            self._follow(self.trainer.schedule(self.scenario, NoRehearsal(), False, rng))
            return before
        harness.start_stream(rng)
        if harness.learner.needs_task_ends and len(earlier):
            self.end_task(earlier)
        self._follow(self.trainer.schedule(self.scenario, harness.memory, harness.learner.needs_task_ends, rng))
        if before is not None and (harness.may_answer_unlike_its_start or self.predictor.decision):
            before = self._held_out_predictions()
        harness.seed_globals(self.spec.seed, "noise")  # a run that may draw from these is alone in its cohort
        return before

    def _follow(self, schedule: Schedule) -> None:
        self.schedule = schedule
        self.predictor.pipeline.pending.reserve(schedule.most_waiting())

    def _pretrain(self, ids: np.ndarray) -> None:
        if self.harness:
            self.harness.seed_globals(self.spec.seed, "pretraining noise")
            self.harness.learner.pretrain(*self.harness.tensors(self.numbers(ids), ids))
            return
        for batch in np.split(ids, cut(len(ids), self.trainer.batch_size)[1:-1]):
            self.delivery.teach(self.predictor, batch)

    def measured(self) -> Pretrained:
        if not len(self.scenario.held_out):
            return Pretrained()
        start = Pretrained(predictions=self._held_out_predictions())
        return self.harness.with_latents(start) if self.harness else start

    def _held_out_predictions(self) -> np.ndarray:
        return predictions_of(self.predictor, self.delivery.data, self.scenario.held_out)

    def numbers(self, ids: np.ndarray) -> np.ndarray:
        """These samples as the learner gets them."""
        return self.delivery.numbers(self.predictor, ids)

    def serve(self, ids: np.ndarray, is_scored: bool, cohort: Cohort) -> Answers | Diverged | None:
        """Let rows of the stream pass. A faster cohort reads its rows itself, so none waits in the predictor."""
        try:
            return self.delivery.observe(self.predictor, ids, is_scored, isinstance(cohort, PlainCohort))
        except Diverged as diverged:
            return diverged

    def ready_for_held_out(self, batches: int) -> Predictor:
        """The predictor, prepared to answer the held-out rows after that many batches."""
        if len(self.scenario.held_out):
            if self.harness and batches == len(self.schedule):
                self.harness.end_stream(self.numbers(self.scenario.stream[[0, -1]]))
            learned = np.append(self.scenario.pretraining, self.schedule.ids[: self.schedule.rows_before(batches)])
            decisions.prepare_for_held_out(self.predictor, self.delivery, learned)
        return self.predictor

    def end_task(self, ids: np.ndarray) -> None:
        if self.harness:
            self.harness.end_task(self.numbers(ids), ids)

    def checkpoint(self) -> None:
        if self.harness:
            self.harness.checkpoint()

    def stored_ids(self) -> np.ndarray:
        return self.harness.stored_ids() if self.harness else np.empty(0, dtype=np.int64)

    def facts(self) -> dict[str, Any]:
        if self.harness:
            return self.harness.facts()
        size = footprint([self.predictor.estimator, self.predictor.pipeline.history])
        return {"bytes": size, "bytes_with_weights": size, "task_ends": False, "device": "cpu"}

    def arrays(self) -> dict[str, np.ndarray]:
        return self.harness.latent_arrays(self.start) if self.harness and self.start else {}

    def saved_predictor(self) -> dict[str, np.ndarray]:
        self.predictor.pipeline.decider.awaited = decisions.labels_to_come(self.scenario, self.schedule)
        arrays, stream = saved.to_arrays(self.predictor), self.scenario.stream
        if self.harness:
            self.harness.check_copy(arrays, self.numbers(stream[:: -(-len(stream) // COMPARED_ROWS)]))
        return arrays


def cohort_of(trials: Sequence[Trial]) -> Cohort:
    """A stacked cohort where there is one. Otherwise the run is alone, and learns one batch a call."""
    first, learners = trials[0], [trial.harness.learner for trial in trials if trial.harness]
    faster = first.harness.faster_cohort(learners, [trial.schedule for trial in trials]) if first.harness else None
    return faster or PlainCohort(first.delivery, first.predictor, first.schedule)


def _new_estimator(spec: RunSpec) -> Any:
    """Build the estimator, after seeding the global generators that a user's code may draw from."""
    value = int(generator(spec.seed, "noise").integers(2**32))
    np.random.seed(value)  # noqa: NPY002
    random.seed(value)
    return seeded(build("learner", spec.learner), generator(spec.seed, "learner"))
