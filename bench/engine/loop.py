"""The one loop. It hands a schedule's events to predictors, and knows no method."""

import contextlib
import heapq
import itertools
from collections.abc import Callable, Iterator, Sequence

from bench.data.delivery import answers_of_all
from bench.data.events import Checkpoint, Predict, Serve, TaskEnd
from bench.engine.scoring import Scorecard
from bench.engine.trial import Cohort, Trial, cohort_of

Progress = Callable[[int], None]  # is told how many further rows have been learned
BATCHES_BETWEEN_REPORTS = 128


def run(trials: Sequence[Trial], cards: Sequence[Scorecard], progress: Progress) -> Iterator[int]:
    """Yield the number of each run as it ends. Read it at once: its cohort may go on to train it on padding."""
    with contextlib.closing(cohort_of(trials)) as cohort:
        yield from _run(cohort, trials, cards, progress)


def _run(cohort: Cohort, trials: Sequence[Trial], cards: Sequence[Scorecard], progress: Progress) -> Iterator[int]:
    data, held_out, done = trials[0].delivery.data, trials[0].scenario.held_out, 0
    timelines = (zip(trial.schedule.events(), itertools.repeat(number)) for number, trial in enumerate(trials))
    pauses = itertools.groupby(heapq.merge(*timelines, key=lambda pair: pair[0].after), lambda pair: pair[0].after)
    for batches, events in pauses:
        _learn(cohort, trials, done, batches, progress)
        done, due = batches, []
        for event, number in events:
            match event:
                case TaskEnd():
                    trials[number].end_task(event.ids)
                case Serve():
                    trials[number].serve(event.ids, False, cohort)
                case Predict():
                    answered = trials[number].serve(event.ids, True, cohort)
                    assert answered
                    cards[number].predicted(event, answered)
                case Checkpoint():
                    due.append(number)
        reached = list(dict.fromkeys(due))
        is_last = any(cards[number].checkpoints_left == due.count(number) for number in reached)
        predictors = [trials[number].ready_for_held_out(batches) for number in reached]
        answers = answers_of_all(predictors, data, held_out, needs_probabilities=is_last)
        for number in due:
            cards[number].checkpoint(answers[reached.index(number)])
        for number in (number for number in reached if cards[number].is_complete):
            cohort.finish(number)
            yield number
        if all(card.failure for card in cards):
            return


def _learn(cohort: Cohort, trials: Sequence[Trial], first: int, last: int, progress: Progress) -> None:
    """Advance the cohort in pieces, to report progress between pauses that may be minutes apart."""
    ends = [first, *range(first + BATCHES_BETWEEN_REPORTS, last, BATCHES_BETWEEN_REPORTS), last]
    for start, stop in itertools.pairwise(ends):
        cohort.advance(stop)
        progress(sum(trial.schedule.rows_before(stop) - trial.schedule.rows_before(start) for trial in trials))
