"""A run's decision: how it is built, and how it is made ready for held-out rows."""

import numpy as np

from bench.core.options import build
from bench.core.spec import Option
from bench.data.delivery import Delivery, answers_of_all
from bench.data.events import Schedule
from bench.data.scenario import Scenario
from bench.metrics.log import UNKNOWN
from bench.online.decisions.rules import Budget, Decision
from bench.online.predictor import Predictor

RANKED_ROWS = 4096  # of the training rows, against which a budget ranks the held-out ones


def decision_of(option: Option | None, scenario: Scenario) -> Decision | None:
    decision = build("decision", option) if option else None
    if isinstance(decision, Budget) and decision.positive is None:
        counts = np.bincount(_labels(scenario, np.concatenate([scenario.pretraining, scenario.stream])))
        return Budget(scenario.class_names[np.where(counts > 0, counts, np.inf).argmin()], decision.share)
    return decision


def prepare_for_held_out(predictor: Predictor, delivery: Delivery, learned: np.ndarray) -> None:
    """Set the class mix and the budget from the learned rows, since no row was served before the held-out ones."""
    decider = predictor.pipeline.decider
    if not delivery.scenario.keeps_order:
        decider.take_mix_of(_labels(delivery.scenario, learned))
    if decider.pacer and len(learned):
        decider.forget_rows()
        ids = np.random.default_rng(0).permutation(learned)[:RANKED_ROWS]
        answers_of_all([predictor], delivery.data, ids, spends=True)


def labels_to_come(scenario: Scenario, schedule: Schedule) -> int:
    """The number of labels that were still on their way when the stream ended."""
    if not scenario.is_prequential:
        return 0
    return max(len(_labels(scenario, scenario.stream)) - schedule.rows_before(len(schedule)), 0)


def _labels(scenario: Scenario, ids: np.ndarray) -> np.ndarray:
    return (labels := scenario.labels[ids])[labels != UNKNOWN]
