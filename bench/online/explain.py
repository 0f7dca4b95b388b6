"""Each column's part in a score: Shapley values, sampled as by Štrumbelj and Kononenko (2014)."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from bench.core.errors import InputError
from bench.online.pipeline import Pipeline
from bench.online.seen import Seen
from bench.online.turns import let_answers_pass
from bench.tables.cells import Cells, listing
from bench.tables.column import Kind
from bench.tables.table import ARRAY, Table
from bench.tables.values import text_of

KINDS: dict[str, Kind] = {"numbers": "number", "categories": "category", "timestamps": "timestamp"}
VALUES_AT_ONCE = 2**19
SURE = 1e-9


def explained(pipeline: Pipeline, batch: Any, seen: Seen, of: Any, index: pd.Index | None) -> pd.DataFrame:
    """Each column's part in each row's score. A column that is no feature has a part of 0."""
    if not isinstance(seen.rows, Table):
        raise InputError("Only the columns of a table can be explained, and these rows have none.")
    if (reference := pipeline.reference.rows()) is None:
        raise InputError("This predictor holds no rows to compare with. Let it learn some first.")

    def probabilities(seen: Seen) -> np.ndarray:
        let_answers_pass()
        own = pipeline.answer(seen).probabilities
        assert own is not None
        return pipeline.decider.probabilities(own)

    def log_odds(seen: Seen) -> np.ndarray:
        return logit(np.clip(probabilities(seen), SURE, 1 - SURE))

    if of is not None and pipeline.classes.position_of(of) is None:
        raise InputError(f"{of!r} is no class. Give one of {listing(list(map(text_of, pipeline.classes.names)))}.")
    if of is not None or len(pipeline.classes) == 2:
        classes = np.full(len(batch), _rarer(pipeline) if of is None else pipeline.classes.position_of(of))
    else:
        classes = pipeline.answer(seen).prediction
    parts = parts_of(seen, reference, pipeline.history.sources if pipeline.history else [], log_odds, classes)
    if isinstance(batch, Cells):
        found = {name if (at := batch.find(name)) is None else batch.names[at]: own for name, own in parts.items()}
        parts = dict.fromkeys(batch.names, np.zeros(len(batch))) | found
    return pd.DataFrame(parts, index)


def _rarer(pipeline: Pipeline) -> int:
    """The class that a budget flags, or else the rarer of the two."""
    flagged = pipeline.decider.stakes(pipeline.classes).positive
    return min((1, 0), key=pipeline.reference.counts.__getitem__) if flagged is None else flagged


def parts_of(
    seen: Seen, reference: Seen, history: list[str], score: Callable[[Seen], np.ndarray], classes: np.ndarray
) -> dict[str, np.ndarray]:
    """The Shapley values by column. A row's add up to its score, less the reference rows' mean score.

    Each reference row is turned into the row one column at a time, in an order of its own. A column brings its history
    with it, and its part is the mean change that it makes. `score` gives a column for each class.
    """
    assert isinstance(seen.rows, Table)
    sources = _sources(seen.rows, history)
    names = list(dict.fromkeys(name for block in sources.values() for name in block))
    owners = {block: np.array(list(map(names.index, own)), int) for block, own in sources.items() if own}
    size = max(VALUES_AT_ONCE // ((len(names) + 1) * sum(map(len, owners.values()))), 1)
    parts = np.zeros((len(classes), len(names)))
    for at, turns in enumerate(_turns(len(reference.rows), len(names))):
        is_own = turns < np.arange(len(names) + 1)[:, None]  # by step and column
        for rows in (np.arange(start, min(start + size, len(classes))) for start in range(0, len(classes), size)):
            scores = score(_blended(seen.part(rows), reference.part(slice(at, at + 1)), is_own, owners))
            scores = scores.reshape(len(rows), len(is_own), -1)[np.arange(len(rows)), :, classes[rows]]
            parts[rows] += np.diff(scores, axis=1)[:, turns] / len(reference.rows)
    return dict(zip(names, parts.T, strict=True))


def _sources(table: Table, history: list[str]) -> dict[str, list[str]]:
    """For each block, the column behind each value. Several texts make one vector, which goes to the first."""
    sources = {block: [column.name for column in table.of(kind)] for block, kind in KINDS.items()}
    if sources["numbers"][:1] == [ARRAY]:
        sources["numbers"] = [f"{ARRAY}{at}" for at in range(len(sources["numbers"]))]
    sources["embedded"] = [column.name for column in table.of("text")[:1]] * table.embedded.shape[1]
    return sources | {"history": history}


def _turns(count: int, columns: int) -> Iterator[np.ndarray]:
    """Random orders of the columns. Every other one is the last one reversed, which halves the noise."""
    rng, turns = np.random.default_rng(0), np.arange(columns)
    for at in range(count):
        yield (turns := columns - 1 - turns if at % 2 else rng.permutation(columns))


def _blended(seen: Seen, other: Seen, is_own: np.ndarray, owners: dict[str, np.ndarray]) -> Seen:
    """For each row and step, the reference row with the columns so far taken from that row."""
    own, theirs = seen.arrays(), other.arrays()
    blocks: dict[str, Any] = {
        block: np.where(is_own[:, columns], own[block][:, None], theirs[block]).reshape(-1, len(columns))
        for block, columns in owners.items()
    }
    history = blocks.pop("history", None)
    assert isinstance(seen.rows, Table)
    return Seen(replace(seen.rows[np.repeat(np.arange(len(seen.rows)), len(is_own))], **blocks), history=history)
