"""Where two classes' scores are cut. Nobody serves an alerting model at 0.5, so both get one share of alerts."""

from dataclasses import replace

import numpy as np

from bench.auditing.gate.counting import Outcomes
from bench.auditing.gate.verdicts import Rules
from bench.auditing.outputs import short
from bench.auditing.scores import Scores
from bench.core.errors import InputError
from bench.metrics.log import UNKNOWN, PredictionLog

RARE = 1 / 3  # a class that is outnumbered two to one is flagged by its rank, not because it is the more probable


def with_fair_cut(outcomes: Outcomes, rules: Rules) -> Outcomes:
    """Predictions at equal alert rates. Those that the user gave are kept, unless there is a budget."""
    if rules.budget is not None:
        if not outcomes.scores or not _are_binary(outcomes, outcomes.scores):
            raise InputError(
                "A budget needs samples of two classes, and both models' scores for them. Add those, or leave it out."
            )
        every_row = np.ones(len(outcomes.old), dtype=bool)  # one whose label is pending takes an alert too
        return _cut(outcomes, outcomes.scores, rules.budget, every_row)
    if not is_cut_made_up(outcomes, rules):
        return outcomes
    label, rare = outcomes.old.label, _rare_and_common(outcomes.old)[0]
    labelled = label != UNKNOWN
    if (share := float(np.mean(label[labelled] == rare))) >= RARE:
        return outcomes
    for log, scores in zip((outcomes.old, outcomes.new), outcomes.cut_from, strict=True):
        if scores is None:  # this model has made its own cut, which the other then matches
            share = float(np.mean(log.prediction[labelled] == rare))
    if not share:
        return outcomes
    return replace(_cut(outcomes, outcomes.cut_from, share, labelled), notes=[*outcomes.notes, _note(outcomes, rare)])


def is_cut_made_up(outcomes: Outcomes, rules: Rules) -> bool:
    """Whether the gate chose the threshold itself. With the metric recall or precision, the user means 0.5."""
    scores = tuple(own for own in outcomes.cut_from if own)
    return bool(scores) and rules.metric not in ("recall", "precision") and _are_binary(outcomes, scores)


def _are_binary(outcomes: Outcomes, scores: tuple[Scores, ...]) -> bool:
    names = {outcomes.old.classes[at] for at in _rare_and_common(outcomes.old)}
    return len(names) == 2 and not outcomes.new_classes and all(set(own.classes) == names for own in scores)


def _rare_and_common(log: PredictionLog) -> list[int]:
    """The classes that have samples, the rarest first. Ties go to the later class."""
    support = np.bincount(log.label[log.label != UNKNOWN])
    return sorted(np.flatnonzero(support)[::-1].tolist(), key=lambda at: support[at])


def _cut(outcomes: Outcomes, scores: tuple[Scores | None, Scores | None], share: float, rows: np.ndarray) -> Outcomes:
    """Each model that has scores flags that share of the marked rows."""
    rare, common = _rare_and_common(outcomes.old)
    name, alerts = outcomes.old.classes[rare], max(round(share * rows.sum()), 1)
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(rows))  # for ties: a file may be sorted by label

    def recut(log: PredictionLog, own: Scores | None) -> PredictionLog:
        if own is None:
            return log
        prediction, scored = np.where(own.is_scored, common, UNKNOWN), shuffled[own.is_scored[shuffled]]
        prediction[scored[np.argsort(-own.strength(name)[scored], kind="stable")[:alerts]]] = rare
        return replace(log, prediction=prediction)

    old, new = map(recut, (outcomes.old, outcomes.new), scores)
    return replace(outcomes, old=old, new=new, cut_from=(None, None), budget=share, alerted=name)


def _note(outcomes: Outcomes, rare: int) -> str:
    old, new = (100 * np.mean(log.prediction[log.label == rare] == rare) for log in (outcomes.old, outcomes.new))
    return (
        f"With scores cut at 0.5, the recall of {short(outcomes.old.classes[rare])} would go from {old:.1f} to "
        f"{new:.1f}. That is not tested. Give your own share of alerts as the budget, or your own predictions."
    )
