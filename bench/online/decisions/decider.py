"""Turns a learner's answers into a predictor's."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from bench.core.codec import Storable
from bench.core.errors import Diverged, InputError
from bench.metrics.decisions import Stakes
from bench.online.answers import Answers
from bench.online.classes import Classes
from bench.online.decisions.mix import OwnMix, RecentMix
from bench.online.decisions.pacer import Pacer
from bench.online.decisions.rules import Budget, Costs, Decision
from bench.tables.cells import listing
from bench.tables.values import text_of


class Decider(Storable):
    """Applies the class `mix` to a learner's probabilities, and then the `decision`, if there is one."""

    def __init__(self, decision: Decision | None, mix: RecentMix | OwnMix | None) -> None:
        if not isinstance(decision, Budget | Costs | None):
            raise InputError(f"decision={decision!r} is no decision. Give a bench.Budget or a bench.Costs.")
        if isinstance(decision, Budget) and decision.positive is None:
            raise InputError("The budget names no class. Give the one to flag, as in bench.Budget('fraud', 0.05).")
        self.decision = decision
        self.mix = mix
        self.pacer = Pacer(decision.share) if isinstance(decision, Budget) else None
        self.awaited = 0  # rows that have counted against the budget, and may yet come again with their labels

    def learn(self, labels: np.ndarray) -> None:
        if self.mix:
            self.mix.learn(labels)

    def take_mix_of(self, labels: np.ndarray) -> None:
        """Replace the recent class mix by that of these labels."""
        if self.mix and len(labels):
            self.mix = RecentMix()
            self.mix.learn(labels)

    def forget_rows(self) -> None:
        self.pacer = self.pacer and Pacer(self.pacer.share)

    def count(self, rows: int, answer: Callable[[slice], Answers], classes: Classes) -> None:
        """Count training rows against the budget, unless they were counted when they were observed."""
        counted = min(self.awaited, rows)
        self.awaited -= counted
        if self.pacer and counted < rows:
            with contextlib.suppress(Diverged):  # the learner may have seen too few rows to answer
                self.decide(answer(slice(counted, None)), classes, spends=True)

    def probabilities(self, own: np.ndarray) -> np.ndarray:
        return self.mix.applied_to(own) if self.mix else own

    def decide(self, own: Answers, classes: Classes, spends: bool) -> Answers:
        """The predictor's answers. If it `spends`, the rows count against the budget; otherwise nothing changes."""
        if own.probabilities is None:
            return own
        probabilities, stakes = self.probabilities(own.probabilities), self.stakes(classes)
        if stakes.costs is not None:
            return Answers((probabilities @ stakes.costs).argmin(axis=1), probabilities)
        if stakes.positive is None or not self.pacer:
            return Answers(own.prediction, probabilities)
        scores, others = probabilities[:, stakes.positive], own.probabilities.copy()
        others[:, stakes.positive] = -1
        is_flagged = self.pacer.spend(scores) if spends else self.pacer.preview(scores)
        return Answers(np.where(is_flagged, stakes.positive, others.argmax(axis=1)), probabilities)

    def stakes(self, classes: Classes) -> Stakes:
        """The budget's class or the cost matrix. Both are None until every class that the decision names has come."""
        if self.decision is None or None in (positions := self._positions(classes)).values():
            return Stakes()
        if isinstance(self.decision, Budget):
            return Stakes(positive=positions[self.decision.positive])
        return Stakes(costs=self.decision.matrix(positions, len(classes)))

    def check(self, classes: Classes, remedy: str) -> None:
        """Refuse a decision that names an unknown class, once two classes have come."""
        if self.decision is None:
            return
        unknown = [name for name, position in self._positions(classes).items() if position is None]
        if unknown and len(classes) > 1:
            known = listing(list(map(text_of, classes.names)))
            raise InputError(f"The decision names {unknown[0]!r}, but the classes are {known}.", remedy=remedy)

    def _positions(self, classes: Classes) -> dict[Any, Any]:
        return {name: classes.position_of(name) for name in (self.decision.names if self.decision else ())}
