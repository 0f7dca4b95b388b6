"""Take a cohort of runs through their streams, and turn what they answered into records."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bench.core.errors import Diverged, InputError
from bench.core.seeds import generator
from bench.core.spec import RunSpec
from bench.core.store import Record
from bench.engine import loop
from bench.engine.machine import describe_machine
from bench.engine.scoring import Scorecard, confusions
from bench.engine.trial import Trial, cohort_of, session
from bench.metrics.classification import log_metrics
from bench.metrics.jackknife import left_out_decisions, left_out_scores
from bench.metrics.log import UNKNOWN, PredictionLog
from bench.neural.pretrain import Pretrained, pretraining_of
from bench.neural.trainers import NoRehearsal


def pretrain(specs: Sequence[RunSpec]) -> list[Pretrained | Diverged]:
    """Pre-train these runs. Each result is a start that several runs share."""
    with session(specs[0]):
        trials = [Trial(pretraining_of(spec)) for spec in specs]
        starts: dict[Trial, Pretrained | Diverged] = {}
        for trial in trials:
            rng = generator(trial.spec.seed, "pretraining")
            trial.schedule = trial.trainer.schedule(trial.scenario, NoRehearsal(), False, rng)
        assert trials[0].harness
        trials[0].harness.seed_globals(specs[0].seed, "pretraining noise")
        with contextlib.closing(cohort_of(trials)) as cohort:
            for batches in sorted({len(trial.schedule) for trial in trials}):
                cohort.advance(batches)
                starts |= {trial: _shared_start(trial) for trial in trials if len(trial.schedule) == batches}
        return [starts[trial] for trial in trials]


def _shared_start(trial: Trial) -> Pretrained | Diverged:
    assert trial.harness
    try:
        return replace(trial.measured(), weights=trial.harness.weights())
    except Diverged as diverged:
        return diverged


def train(
    specs: Sequence[RunSpec],
    starts: Sequence[Pretrained | None],
    save: Sequence[str] = (),
    progress: loop.Progress = lambda rows: None,
) -> Iterator[Record | Diverged]:
    """Train runs of one cohort. Their records are yielded one at a time, since each may be large."""
    device, models = specs[0].device, {}
    clock = time.process_time if device == "cpu" else time.perf_counter  # other work on the machine must not count
    with session(specs[0]):
        trials = [Trial(spec, start) for spec, start in zip(specs, starts, strict=True)]
        trials[0].warm_up()
        seconds = -clock()
        before = [trial.begin() for trial in trials]
        cards = [Scorecard(trial) for trial in trials]
        for number in loop.run(trials, cards, progress):
            seconds += clock()
            models[number] = _saved_predictor(trials[number]) if "model" in save else None
            seconds -= clock()
        seconds += clock()
        for number, card in enumerate(cards):
            yield card.failure or _record(card, before[number], models[number], seconds / len(trials), save)


def _saved_predictor(trial: Trial) -> dict[str, np.ndarray] | InputError:
    """The saved predictor or, if it cannot be saved, the error. The run keeps its result either way."""
    try:
        return trial.saved_predictor()
    except InputError as error:
        return error


def _record(card: Scorecard, before: np.ndarray | None, model: Any, seconds: float, save: Sequence[str]) -> Record:
    trial, scenario, log = card.trial, card.trial.scenario, card.log()
    facts = _facts(trial, log) | {"seconds": seconds}
    arrays, saved = _counts(card, log) | trial.arrays(), {}
    if scenario.is_prequential or scenario.data.file_rows is not None:  # the report then judges by the rows
        arrays |= left_out_scores(log, scenario.is_scored_in_time_order)
        if trial.predictor.decision:
            arrays |= left_out_decisions(log, scenario.is_scored_in_time_order, trial.predictor.stakes)
    if before is not None:
        arrays["confusion_before"] = confusions(scenario, [scenario.held_out], [before])[0]
    if isinstance(model, InputError):
        facts["not_saved"] = str(model)
    elif model:
        saved["predictor"] = model
    if "predictions" in save:
        saved["predictions"] = {name: own for name, own in vars(log).items() if isinstance(own, np.ndarray)}
    return Record(facts, arrays, saved)


def _facts(trial: Trial, log: PredictionLog) -> dict[str, Any]:
    scenario, data = trial.scenario, trial.scenario.data
    facts = {
        "class_names": scenario.class_names,
        "subclass_names": data.subclass_names,
        "rows": {
            "all": len(data.inputs),
            "trained": len(scenario.pretraining) + int(np.count_nonzero(scenario.labels[scenario.stream] != UNKNOWN)),
            "held_out": len(scenario.held_out),
            "pending": int(np.count_nonzero(data.subclasses == UNKNOWN)),
        },
        "metrics": log_metrics(log, scenario.is_prequential, trial.predictor.stakes),
        "in_time_order": scenario.is_scored_in_time_order,
        "notes": trial.notes,
        **trial.facts(),
        **describe_machine(trial.spec),
    }
    if data.schema:
        facts["schema"] = data.schema.yaml()
    if trial.spec.data.stream.get("noise") and len(stored := trial.stored_ids()):
        facts["wrong_labels"] = 100 * np.mean(scenario.labels[stored] != scenario.true_labels(stored)).item()
    return facts


def _counts(card: Scorecard, log: PredictionLog) -> dict[str, np.ndarray]:
    trial, scenario = card.trial, card.trial.scenario
    positions = np.array([checkpoint.position for checkpoint in trial.schedule.checkpoints])
    is_scored = log.label != UNKNOWN

    def by_subclass(ids: np.ndarray) -> np.ndarray:
        subclasses = scenario.data.subclasses[ids]
        return np.bincount(subclasses[subclasses != UNKNOWN], minlength=len(scenario.data.subclass_names))

    arrays = {
        "arrived": np.cumsum([by_subclass(ids) for ids in np.split(scenario.stream, positions[:-1])], axis=0),
        "class_of": scenario.class_of,
        "shares": scenario.shares,
        "memory_ids": trial.stored_ids(),
        "memory_counts": by_subclass(trial.stored_ids()),
        "scored_row": log.row[is_scored].astype(np.int32),
        "scored_label": log.label[is_scored].astype(np.int16),
        "scored_prediction": log.prediction[is_scored],
    }
    if len(scenario.breaks) and not scenario.is_prequential:
        arrays["ends_task"] = np.isin(positions, [*scenario.breaks, len(scenario.stream)])
    if scenario.has_domains:
        arrays["has_domains"] = np.array(True)
    if log.group is not None:
        arrays["scored_group"] = log.group[is_scored]
    if len(scenario.held_out):
        return {"confusion": confusions(scenario, [scenario.held_out] * len(positions), card.predictions), **arrays}
    ids, latest = card.scored_ids(), np.repeat(card.latest_labels, [len(batch) for batch in card.predictions])
    arrays["scored_last_label"] = latest[is_scored].astype(np.int16)
    cuts = scenario.is_asked.cumsum()[positions[:-1] - 1]
    for name, answers in (("confusion", log.prediction), ("confusion_last_label", latest)):
        windows = confusions(scenario, np.split(ids, cuts), np.split(answers, cuts))
        arrays[name] = windows.cumsum(axis=0, out=windows)
    return arrays
