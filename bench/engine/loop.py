"""The one loop. It hands a schedule's events to learners, and knows no method."""

import contextlib
import heapq
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from bench.data.events import Checkpoint, Predict, TaskEnd
from bench.engine.cohorts import Cohort, cohort_for
from bench.engine.scoring import Scorecard, classify
from bench.engine.trial import Trial


def run(trials: Sequence[Trial], cards: Sequence[Scorecard]) -> Iterator[int]:
    """Yield the number of each run as it ends. Read it at once: its cohort may go on to train it on padding."""
    with contextlib.closing(cohort_for(trials)) as cohort:
        yield from _run(cohort, trials, cards)


def _run(cohort: Cohort, trials: Sequence[Trial], cards: Sequence[Scorecard]) -> Iterator[int]:
    timelines = (zip(trial.schedule.events(), itertools.repeat(number)) for number, trial in enumerate(trials))
    pauses = itertools.groupby(heapq.merge(*timelines, key=lambda pair: pair[0].after), lambda pair: pair[0].after)
    for batches, events in pauses:
        cohort.advance(batches)
        due = []
        for event, number in events:
            trial = trials[number]
            match event:
                case TaskEnd():
                    trial.learner.end_task(*trial.samples.hand_out(event.ids))
                case Predict():
                    cards[number].predicted(event, classify([trial], event.ids)[0])
                case Checkpoint():
                    due.append(number)
        held_out = trials[0].scenario.held_out
        reached = list(dict.fromkeys(due))
        answers: dict[int, np.ndarray | None] = dict(
            zip(reached, classify([trials[n] for n in reached], held_out), strict=True)
        )
        for number in due:
            cards[number].checkpoint(answers[number])
        yield from (number for number in reached if cards[number].is_complete)
        if all(card.failure for card in cards):
            return
