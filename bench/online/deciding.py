"""A predictor whose columns are not decided reviews them as labels come, and starts afresh where they change."""

import copy
from typing import Any

import numpy as np

from bench.online import calls
from bench.online.decisions.decider import Decider
from bench.online.decisions.mix import mix_for
from bench.online.diary import Diary
from bench.online.pending import Pending
from bench.online.pipeline import Pipeline
from bench.online.readers import TableReader
from bench.online.turns import undisturbed


def afresh(old: Pipeline, diary: Diary, reader: TableReader, history: bool | None) -> Pipeline:
    """The pipeline that would have come of the diary's calls with this reader. A budget has counted them already."""
    estimator: Any = old.estimator
    new = Pipeline(estimator, old.classes, Decider(None, mix_for(estimator)), Pending(old.pending.limit))
    new.add_history(reader.schema, history)
    if diary.rows:
        cells = calls.with_gaps(reader, diary.cells(range(diary.rows)), np.arange(diary.rows))
        given, start = calls.read(new, reader, cells), 0
        vars(estimator).clear()  # in place, since the user may hold it too
        vars(estimator).update(vars(copy.deepcopy(diary.untrained)))
        with undisturbed():
            for rows, ids, labels, is_timed in diary.calls:
                own = given.part(slice(start, start := start + rows))
                if labels is None:
                    calls.observe(new, own, ids, answers=False)
                elif ids is None:
                    own = calls.read(new, reader, cells.take(np.arange(start - rows, start)), True) if is_timed else own
                    calls.learn(new, own, np.array(labels), None)
                else:
                    calls.feedback(new, ids, np.array(labels), None)
    old.decider.mix, new.decider, new.pending.counts = new.decider.mix, old.decider, old.pending.counts
    return new
