"""Run the sequential tests on the labelled rows of a log, under one alpha."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bench.auditing.monitor import alerting, watches
from bench.auditing.monitor.rules import Rules
from bench.auditing.monitor.watches import Watch
from bench.auditing.scores import Scores
from bench.metrics.falls.family import shares_of_alpha
from bench.metrics.falls.runs import dispersion, dispersions
from bench.metrics.falls.sequential import PlainSteps, first_alarm, least_rise, onset, seems_risen
from bench.metrics.log import UNKNOWN, PredictionLog

KEY = ["kind", "name", "metric"]
COLUMNS = [*KEY, "began", "raised", "rows", "before", "at_alarm", "since"]
OF_THE_ANSWERS = 0.02  # of alpha. A model that stops answering is plain to see
BEYOND_EXCUSE = 0.3  # of a lead: well short of the half that makes a fall large, so that such a one is not missed
DOUBT_FACTOR, DOUBT_LEVEL = 10, 0.025  # a doubt's level is ten times an alarm's, up to that of a 95% interval


@dataclass(frozen=True)
class Test:
    watch: Watch
    dispersion: float
    level: float
    time: np.ndarray  # of the rows of the watch's log

    def alarm(self) -> list | None:
        """A row for the table of alarms, or None if no fall is shown."""
        watch = self.watch
        if (step := first_alarm(watch.steps, watch.tolerances[0], self.dispersion, self.level)) is None:
            return None
        return self._finding(onset(watch.steps, step), step)

    def suspicion(self) -> list | None:
        """Such a row for a large fall that may still be chance, or None.

        One burst of errors in the reference can make the dispersion very large. So a lasting loss of much of the lead
        over chance is suspect at any dispersion.
        """
        steps, tolerance, lead = self.watch.steps, self.watch.tolerances[1], self.watch.lead
        start = seems_risen(steps, tolerance, self.dispersion, self._doubt_level)
        if start is None and lead > 0:
            start = seems_risen(steps, max(BEYOND_EXCUSE * lead, tolerance), 1, self._doubt_level, self.dispersion)
        return None if start is None else self._finding(start, len(steps.errors) - 1)

    def would_doubt(self, fall: float, rows: float) -> bool:
        """Whether a fall of this size, on this many rows, would raise at least a doubt."""
        steps = self.watch.steps
        if not isinstance(steps, PlainSteps):
            steps = PlainSteps(steps.size, steps.errors, self.watch.errors[1], len(self.watch.errors[0]))
        size = np.array([rows * steps.reference_rows / len(self.watch.reference)])
        fallen = replace(steps, size=size, errors=size * (steps.reference_errors / steps.reference_rows + fall))
        return seems_risen(fallen, self.watch.tolerances[1], self.dispersion, self._doubt_level) is not None

    @property
    def _doubt_level(self) -> float:
        return min(DOUBT_FACTOR * self.level, DOUBT_LEVEL)

    def _finding(self, first: int, last: int) -> list:
        watch = self.watch
        since = watch.later[first * watch.step :]
        shown_by = since[: (last + 1 - first) * watch.step]
        figures = map(watch.figure, (watch.reference, shown_by, since))
        return [watch.kind, watch.name, watch.metric, *self.time[shown_by[[0, -1]]], len(shown_by), *figures]


@dataclass(frozen=True, eq=False)
class Sample:
    """The tests of one choice of labelled rows."""

    log: PredictionLog  # those rows, with the predictions that are judged
    cut: int
    tests: list[Test]  # that of the overall accuracy first

    @cached_property
    def alarms(self) -> pd.DataFrame:
        return table_of([test.alarm() for test in self.tests])

    @cached_property
    def suspects(self) -> pd.DataFrame:
        return table_of([test.suspicion() for test in self.tests])

    @cached_property
    def of_classes(self) -> pd.DataFrame:
        """Each class's `dispersion`, its `least_fall` in recall, and its areas before and after."""
        rows = {name: {"dispersion": 1.0, "least_fall": np.nan} for name in self.log.classes}
        for test in (test for test in self.tests if test.watch.kind == "class"):
            watch, row = test.watch, rows[test.watch.name]
            if watch.metric in alerting.AREAS:
                row[f"{watch.metric}_before"] = watch.figure(watch.reference)
                row[f"{watch.metric}_after"] = watch.figure(watch.later) if len(watch.later) else np.nan
                continue
            row["dispersion"] = max(row["dispersion"], test.dispersion)
            if watch.metric == "recall":
                row["least_fall"] = 100 * least_rise(watch.steps, watch.tolerances[0], test.dispersion, test.level)
        return pd.DataFrame(list(rows.values()), list(rows))


def table_of(findings: list[list | None]) -> pd.DataFrame:
    """The findings in the order in which they were raised. Of two tests of one metric, only the earlier is listed."""
    firsts: dict[tuple, list] = {}
    for row in sorted(filter(None, findings), key=lambda row: row[COLUMNS.index("raised")]):
        firsts.setdefault(tuple(row[: len(KEY)]), row)
    return pd.DataFrame(list(firsts.values()), columns=COLUMNS)


def answers_test(log: PredictionLog, cut: int, rules: Rules) -> Test:
    assert log.time is not None
    watch = watches.watch_answers(log, cut, rules.tolerances)
    return Test(watch, dispersion(*watch.errors), rules.alpha * OF_THE_ANSWERS, log.time)


def sample_of(log: PredictionLog, scores: Scores | None, cut: int, rules: Rules) -> Sample:
    """The tests of a log. Rows without a label, or of a class that the reference lacks, are left out."""
    is_judged = np.isin(log.label, log.label[:cut]) & (log.label != UNKNOWN)
    log, cut, tolerances = log[is_judged], int(np.count_nonzero(is_judged[:cut])), rules.tolerances
    if rules.budget:
        log = alerting.at_budget(log, scores, cut, rules.budget)
    assert log.time is not None
    whole = watches.watch_accuracy(log, cut, tolerances)
    recalls, precisions, slices = (
        list(kind(log, cut, tolerances))
        for kind in (watches.watch_recalls, watches.watch_precisions, watches.watch_slices)
    )
    alerts = list(alerting.watch_alerts(log, cut, tolerances))
    areas = list(alerting.watch_scores(log, scores, cut, tolerances)) if scores else []

    plain = _dispersions(whole, recalls, precisions, slices)
    of_classes = (
        pd.Series(plain[1 : len(plain) - len(slices)]).groupby([one.name for one in recalls + precisions]).max()
    )
    further = [max(dispersion(*watch.errors), of_classes[watch.name]) for watch in alerts + areas]
    every = [whole, *recalls, *precisions, *alerts, *areas, *slices]
    counts = {"recall": len(recalls), "precision": len(precisions) + len(alerts), "ranking": len(areas)}
    levels = rules.alpha * (1 - OF_THE_ANSWERS) * shares_of_alpha(counts, len(slices))
    spreads = np.insert(plain, len(plain) - len(slices), further)
    return Sample(log, cut, [Test(*parts, log.time) for parts in zip(every, spreads, levels, strict=True)])


def _dispersions(whole: Watch, recalls: list[Watch], *others: list[Watch]) -> np.ndarray:
    """Each test's overdispersion. Errors may come in runs in the log as a whole, or within a class."""
    errors = [len(watch.errors[0]) for watch in recalls]
    if not sum(errors):
        return np.ones(1 + len(recalls) + sum(map(len, others)))
    of_all = dispersions([whole.errors])[0]
    of_recalls = dispersions([watch.errors for watch in recalls], of_all, sum(errors))
    of_all = max(of_all, np.average(of_recalls, weights=errors))
    of_others = [dispersions([watch.errors for watch in kind], of_all, sum(errors)) for kind in others]
    return np.concatenate([[of_all], of_recalls, *of_others])
