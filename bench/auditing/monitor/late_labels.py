"""Which alarms stand, given that the labelled rows are no random part of the log.

Where labels come by class, the labelled rows show each recall as it is. Where they come by prediction, they do so once
every prediction is thinned to the same share of labels. A log does not tell which it is. So both samples are tested,
and an alarm stands only if the fall is also shown with every pending row taken as right, or by the predictions.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bench.auditing.monitor.alarms import COLUMNS, KEY, Sample, sample_of, table_of
from bench.auditing.monitor.mix import RARER, Mix
from bench.auditing.monitor.reading import Reading
from bench.auditing.monitor.rules import Rules
from bench.metrics.falls.pending import evened_by_answer, evened_by_delay
from bench.metrics.log import UNKNOWN, PredictionLog

UNSURE = 0.05  # of the rows, without a budget: reviewers may take these first, whatever is predicted


@dataclass(frozen=True)
class Judgement:
    sample: Sample  # that which the figures and the doubts come from
    alarms: pd.DataFrame
    unconfirmed: pd.DataFrame  # alarms of every sample that the pending rows may yet undo
    at_random: bool  # nothing shows that labels depend on the class or the prediction


def judge(reading: Reading, rules: Rules) -> Judgement:
    log, none = reading.log, table_of([])

    def tested(rows: PredictionLog, rules: Rules = rules) -> Sample:
        return sample_of(rows, reading.scores, reading.cut, rules)

    if (log.label != UNKNOWN).all():
        return Judgement(sample := tested(log), sample.alarms, none, True)
    answer, by_delay = _answers(reading, rules), _by_delay(reading)
    timely = log if by_delay is None else _thinned(log, by_delay)
    if (by_answer := evened_by_answer(timely.label != UNKNOWN, answer)) is None:
        return Judgement(sample := tested(timely), sample.alarms, none, by_delay is None)

    evened = _thinned(timely, by_answer, seed=2)
    keeps_classes = np.isin(log.label[: reading.cut], [*np.unique(evened.label[: reading.cut]), UNKNOWN]).all()
    samples = [tested(rows) for rows in ([evened, timely] if keeps_classes else [timely])]
    found = _latest_alarms(samples)
    if len(found):
        hopeful = replace(log, label=np.where(log.label == UNKNOWN, log.prediction, log.label))
        if len(alarms := found.merge(tested(hopeful, replace(rules, threshold=0)).alarms[KEY])):
            return Judgement(max(samples, key=lambda one: len(one.alarms[KEY].merge(alarms[KEY]))), alarms, none, False)
    calmest = min(samples, key=lambda one: (len(one.alarms) > 0, len(one.alarms) + len(one.suspects) > 0))
    return Judgement(calmest, none, calmest.alarms, False)


def with_predictions(judgement: Judgement, mix: Mix) -> Judgement:
    """Confirm a fall in recall if the class is also predicted less often, which needs no label."""
    found = judgement.unconfirmed
    stands = (found["metric"] == "recall") & found["name"].isin(mix.table.loc[mix.table["moved"] == RARER, "class"])
    return replace(judgement, alarms=found[stands], unconfirmed=found[~stands]) if stands.any() else judgement


def _latest_alarms(samples: list[Sample]) -> pd.DataFrame:
    """All samples' alarms. Of two for one metric, the later counts, since a biased sample may raise it too early."""
    rows = [row for sample in samples for row in sample.alarms.to_numpy(object).tolist()]
    table = pd.DataFrame(rows, columns=COLUMNS).sort_values("raised", kind="stable")
    return table.drop_duplicates(KEY, keep="last").reset_index(drop=True)


def _answers(reading: Reading, rules: Rules) -> np.ndarray:
    """What a reviewer sees of each row: its prediction, and whether the model was unsure."""
    log, scores = reading.log, reading.scores
    if not scores or not scores.is_scored[log.row].any():
        return log.prediction
    confidence = scores.confidence[log.row]
    return 2 * log.prediction + (confidence < np.nanquantile(confidence, rules.budget or UNSURE))


def _by_delay(reading: Reading) -> np.ndarray | None:
    """Each row's chance of being kept, so that all classes are equally far labelled. None if they are already."""
    log = reading.log
    if reading.label_time is None or log.time is None:
        return None
    unit = np.timedelta64(1, "s") if log.time.dtype.kind == "M" else 1
    time, arrival = ((times - log.time[0]) / unit for times in (log.time, reading.label_time[log.row]))
    arrival = np.where(log.label == UNKNOWN, np.nan, arrival)
    now, group = np.nanmax(np.append(arrival, time[-1])), 2 * log.label + (log.label == log.prediction)
    return evened_by_delay(np.maximum(arrival - time, 0), now - time, group, reading.cut)


def _thinned(log: PredictionLog, chance: np.ndarray, seed: int = 1) -> PredictionLog:
    return replace(log, label=np.where(np.random.default_rng(seed).random(len(log)) < chance, log.label, UNKNOWN))
