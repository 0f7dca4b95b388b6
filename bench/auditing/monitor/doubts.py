"""Why the monitor cannot stand behind a model although no fall is shown, and what would settle it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bench.auditing.monitor.alarms import Test, table_of
from bench.auditing.monitor.late_labels import Judgement
from bench.auditing.monitor.mix import ENOUGH_LABELS, RARER, Mix
from bench.auditing.monitor.reading import OUTAGE, Reading, shown
from bench.auditing.monitor.rules import Rules
from bench.auditing.outputs import MOST_NAMES, listing, short
from bench.metrics.falls.chance import answers_like_chance, ranks_like_chance
from bench.metrics.log import UNKNOWN

MANY_CLASSES = 0.25  # of all: their loss would be a large fall in mean recall
ENOUGH_OF_A_CLASS = 20  # labelled rows that its old share lets one expect: their absence shows it to be rarer
METRICS = {"pr_auc": "PR-AUC"}


def subject(finding: Any) -> str:
    """What a row of the table of alarms is about, as the start of a sentence."""
    if finding.metric == "coverage":
        return "The share of rows with a prediction"
    metric = METRICS.get(finding.metric, finding.metric)
    return "Overall accuracy" if finding.kind == "overall" else f"The {metric} of {short(finding.name)}"


@dataclass(frozen=True)
class Doubts:
    whole: Reading
    reading: Reading  # without outages, if the reference has any
    judgement: Judgement
    answers: Test
    predicted_mix: Mix
    rules: Rules

    def all(self) -> list[str]:
        log, cut, sample = self.reading.log, self.reading.cut, self.judgement.sample
        if self.whole.cut == len(self.whole.log):
            return [f"The log ends at {shown(self.answers.time[-1])}, before --since. Set an earlier one, or wait."]
        if (log.label[cut:] == UNKNOWN).all():
            return ["No later row has both a label and a prediction yet. Label some, picked at random."]
        if self._is_at_chance():
            return [
                "In the reference the model is no better than chance, so it cannot fall. Check that each label is in "
                "its own row, and that the reference has labels of every class and under every prediction."
            ]
        unsure = "That may be chance. More labelled rows, or a longer reference, would settle it."
        return [
            *_seeming(self.judgement.unconfirmed, "The rows that have no label yet may undo that. Label them."),
            *self._on_answers(),
            *self._on_scores(),
            *_seeming(sample.suspects if self.judgement.unconfirmed.empty else table_of([]), unsure),
            *self._on_sight(),
            *self._on_pending(),
        ]

    @cached_property
    def blind(self) -> dict[str, float]:
        """The classes in which no test would show a large fall, each with that fall in its recall.

        A large fall is half of the lead over chance, or twice what a doubt tolerates if that is more. The
        latter must show on fewer rows, so that a fall to chance always has the same margin in standard errors. A test
        whose whole lead is less has nothing at stake.
        """
        in_sight: dict[str, bool] = {}
        falls: dict[str, float] = {}
        for test in self.judgement.sample.tests:
            watch = test.watch
            fall = max(watch.lead / 2, 2 * watch.tolerances[1])
            if watch.metric == "recall":
                falls[watch.name] = max(min(fall, watch.lead), 0)
            if 0 < fall <= watch.lead:
                rows = self._recent_rows(test) * (watch.lead / 2 / fall) ** 2
                in_sight[watch.name] = in_sight.get(watch.name) or test.would_doubt(fall, rows)
        return {name: falls[name] for name, is_seen in in_sight.items() if not is_seen}

    def _recent_rows(self, test: Test) -> int:
        """A test's later rows, at the labelling rate of their last half. Old labels say little about the present."""
        log, sample = self.reading.log, self.judgement.sample.log
        is_recent = np.isin(sample.row[test.watch.later], log.row[(self.reading.cut + len(log)) // 2 :], kind="table")
        return min(2 * int(np.count_nonzero(is_recent)), len(test.watch.later))

    def _is_at_chance(self) -> bool:
        sample = self.judgement.sample
        reference = sample.log[: sample.cut]
        areas = [test.watch for test in sample.tests if test.watch.metric == "ranking"]
        own = np.array([len(watch.reference) for watch in areas])
        if areas and not ranks_like_chance(np.array([0.5 + watch.lead for watch in areas]), own, sample.cut - own):
            return False
        has_one_class = (reference.label == reference.label[0]).all()
        return bool(has_one_class) or answers_like_chance(reference.label, reference.prediction, len(reference.classes))

    def _on_answers(self) -> Iterator[str]:
        """Doubts about rows without a prediction. An outage that goes on counts once it is the longest so far."""
        remedy, log, cut = "Check that the model is running.", self.whole.log, self.whole.cut
        assert log.time is not None
        gaps = np.diff(answered := np.flatnonzero(np.append(log.prediction != UNKNOWN, True)), prepend=-1) - 1
        if gaps[-1] > max(OUTAGE, gaps[: answered.searchsorted(cut) + 1].max()):
            yield f"The model has not answered since {shown(log.time[-gaps[-1]])}. {remedy}"
        else:
            yield from _seeming(table_of([self.answers.suspicion()]), remedy)

    def _on_scores(self) -> Iterator[str]:
        """A doubt if scores have ceased, since the tests of scores skip rows without them."""
        log, cut, scores = self.reading.log, self.reading.cut, self.reading.scores
        is_scored = scores.is_scored[log.row] if scores else np.zeros(len(log), dtype=bool)
        if is_scored[(cut + len(log)) // 2 :].mean() < is_scored[:cut].mean() / 2:
            yield "Most recent rows lack the scores that the reference has. Log them again, or leave the scores out."

    def _on_sight(self) -> Iterator[str]:
        """A doubt if many classes are too small to show a fall, and overall accuracy would not show it."""
        sample, blind = self.judgement.sample, self.blind
        whole, later = sample.tests[0], sample.log.label[sample.cut :]
        if not (rows := self._recent_rows(whole)):
            yield "The last half of the later rows lacks labels, under one prediction or all. Label some at random."
            return
        shares = dict(zip(sample.log.classes, np.bincount(later, minlength=len(sample.log.classes)), strict=True))
        fall = sum(own * shares[name] for name, own in blind.items()) / len(later)
        are_many = len(blind) >= MANY_CLASSES * len(np.unique(sample.log.label))
        if not are_many or whole.would_doubt(fall, rows):
            return
        first = next(test for test in sample.tests if test.watch.kind == "class" and test.watch.name in blind)
        remedy = "More later rows with labels, under every prediction, would settle it."
        if not first.would_doubt(blind[first.watch.name], 1e9) or len(first.watch.reference) < self._recent_rows(first):
            calmer = ", or one without long runs of errors," if first.dispersion > 1 else ""
            remedy = f"A longer reference{calmer} would settle it: set another --since."
        yield f"There are too few independent rows to show a large fall in: {listing(list(blind))}. {remedy}"

    def _on_pending(self) -> Iterator[str]:
        """Doubts about classes that are predicted less. Without labels, a lost class looks rarer."""
        mix = self.predicted_mix
        log = self.reading.log[mix.start :]
        is_pending = log.label == UNKNOWN
        if not is_pending.any() or log.time is None:
            return
        since, labelled = f"From {shown(log.time[0])} on", np.count_nonzero(~is_pending)
        if mix.misfits and labelled < ENOUGH_LABELS:
            misfits = listing(mix.misfits)
            yield f"{since}, no mix explains the predictions of {misfits}. Label {ENOUGH_LABELS} such rows."
        recalls = {test.watch.name: test.watch for test in self.judgement.sample.tests if test.watch.metric == "recall"}
        rarer = mix.table[(mix.table["moved"] == RARER) & mix.table["class"].isin(recalls)]
        lost = []
        for name, before, after in zip(rarer["class"], rarer["before"] / 100, rarer["after"] / 100, strict=True):
            is_said = log.prediction == log.classes.index(name)
            room = float(np.count_nonzero(is_pending & ~is_said))
            if self.judgement.at_random and before * labelled >= ENOUGH_OF_A_CLASS and is_said.any():
                own = is_pending[is_said].mean()  # as many pending rows under the other predictions hide nothing
                room -= (own + 2 * np.sqrt(own * (1 - own) / is_said.sum())) * np.count_nonzero(~is_said)
            hidden, recall = min(room / len(log), before - after), recalls[name].figure(recalls[name].reference) / 100
            if hidden > 0 and recall * hidden / (after + hidden) > self.rules.tolerances[1]:
                lost.append(name)
        if lost:
            yield (
                f"{since}, the model predicts less of: {listing(lost)}. It may be rarer, or be missed in rows that "
                "have no label yet. Label the rows with other predictions."
            )


def _seeming(findings: pd.DataFrame, remedy: str) -> Iterator[str]:
    for row in findings[:MOST_NAMES].itertuples():
        yield (
            f"{subject(row)} seems to have fallen from {row.before:.1f} to {row.since:.1f}, "
            f"from {shown(row.began)} on. {remedy}"
        )
