"""Offsets for the new mix, and what they would have gained on rows that they were not fitted to."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bench.auditing.offsets import LEVEL, NO_GAIN, Offsets, as_logits, fit_offsets, floor_of
from bench.auditing.scores import Scores
from bench.metrics.falls.runs import dispersion
from bench.metrics.log import UNKNOWN, PredictionLog

ENOUGH_ROWS, ENOUGH_PER_CLASS = 200, 20
MOST_FITTED = 20_000
LATER, REFERENCE = "later rows", "reference"


@dataclass(frozen=True, repr=False)
class Remedy(Offsets):
    """Figures are in percent, without and with the offsets, on rows that they were not fitted to."""

    fitted_to: str  # "later rows", or the "reference" at the new mix
    judged_on: str
    rows: int
    accuracy_before: float
    accuracy_after: float
    mean_recall_before: float
    mean_recall_after: float
    helps: bool

    def __repr__(self) -> str:
        fitted = "the earlier half of the recent rows" if self.fitted_to == LATER else "the reference at this mix"
        judged = "later rows" if self.judged_on == LATER else "other rows of the reference, at this mix,"
        verdict = "They help." if self.helps else f"They do not help: {NO_GAIN}."
        return (
            f"Offsets fitted to {fitted}: on {self.rows:,} {judged} accuracy goes from {self.accuracy_before:.2f} to "
            f"{self.accuracy_after:.2f}, and mean recall from {self.mean_recall_before:.2f} to "
            f"{self.mean_recall_after:.2f}. {verdict}"
        )

    def to_dict(self) -> dict[str, Any]:
        plain = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return plain | {"offsets": self.offsets.tolist()}


def find_remedy(log: PredictionLog, scores: Scores, cut: int, start: int, mix: pd.DataFrame) -> Remedy | None:
    """Fit offsets to the mix of the rows from `start` on. None if too few rows have a label and scores."""
    column = np.append(pd.Index(scores.classes).get_indexer(log.classes), UNKNOWN)
    truth = column[log.label]
    usable = np.flatnonzero((truth != UNKNOWN) & scores.is_scored[log.row])
    reference, recent = usable[usable < cut], usable[usable >= start]
    shares = mix.set_index("class")["after"].reindex(scores.classes).to_numpy(dtype=float)
    if len(recent) >= max(ENOUGH_ROWS, ENOUGH_PER_CLASS * len(scores.classes)):
        fitted_to, judged_on, (fitted, judged) = LATER, LATER, np.array_split(recent, 2)
    elif len(reference) < ENOUGH_ROWS or np.isnan(shares[truth[reference]]).any():
        return None
    elif len(recent) >= ENOUGH_ROWS:
        fitted_to, judged_on, fitted, judged = REFERENCE, LATER, reference, recent
    else:
        fitted_to, judged_on = REFERENCE, REFERENCE
        fitted, judged = np.array_split(np.random.default_rng(0).permutation(reference), 2)
    if len(fitted) > MOST_FITTED:
        fitted = np.random.default_rng(0).choice(fitted, MOST_FITTED, replace=False)

    def weights(rows: np.ndarray, source: str) -> np.ndarray:
        if source == LATER:
            return np.ones(len(rows))
        own = (shares[truth[rows]] + 1e-3) / np.bincount(truth[rows])[truth[rows]]  # no class is ruled out for ever
        return own / own.mean()

    floor, judged = floor_of(scores.values[log.row[fitted]]), np.sort(judged)
    offsets = fit_offsets(as_logits(scores.values[log.row[fitted]], floor), truth[fitted], weights(fitted, fitted_to))
    before = column[log.prediction[judged]]
    after = (as_logits(scores.values[log.row[judged]], floor) + offsets).argmax(axis=1)
    label, weight = truth[judged], weights(judged, judged_on)
    accuracies = [100 * float(np.average(said == label, weights=weight)) for said in (before, after)]
    mean_recalls = [100 * float(pd.Series(said == label).groupby(label).mean().mean()) for said in (before, after)]
    commonest = np.bincount(label, weight).argmax()
    helps = all(_is_more_accurate(after == label, rival == label, weight) for rival in (before, commonest))
    figures = accuracies[0], accuracies[1], mean_recalls[0], mean_recalls[1]
    return Remedy(scores.classes, offsets, floor, fitted_to, judged_on, len(judged), *figures, helps)


def _is_more_accurate(right: np.ndarray, rival_right: np.ndarray, weight: np.ndarray) -> bool:
    gain = weight * (right.astype(int) - rival_right.astype(int))
    variance = gain @ gain * dispersion(np.flatnonzero(gain), len(gain))
    return bool(gain.sum() - 1 > -ndtri(LEVEL) * np.sqrt(variance))
