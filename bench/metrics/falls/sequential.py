"""A sequential test of whether errors are more frequent than in a reference. It is valid after every row.

For each error rate that the reference leaves possible, the later rows give a likelihood ratio against that rate plus
the tolerance. It is averaged over when the rise began and how large it is, as by Shiryaev (1963). By Ville's inequality
it ever reaches 1/level with a chance of at most the level. The reference's own evidence against the rate is an e-value,
and multiplies it. The alarm is raised when no rate is left.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, betaincinv, log_ndtr, ndtr, ndtri

RISES = np.array([0.1, 0.3, 1.0, 2.5])[:, None]  # in log odds
EARLY_STEPS = 40  # the prior chance that the rise begins after step s is (1 + s / EARLY_STEPS) ** -0.5
KAPPA = 0.8  # (1 − κ) / p**κ is an e-value (Vovk and Wang, 2021)
Z_STEP, LEAST_Z = 0.5, -1.0
FEWEST_ERRORS = 10  # independent ones that a last quarter or less must allow, or a few would raise a doubt


@dataclass(frozen=True)
class StepsOfAMix:
    """The later rows, a few at a time. Each array has an entry per step, and `size` may have one for all."""

    size: np.ndarray
    errors: np.ndarray
    expected: np.ndarray  # the errors that the reference lets one expect, given the step's true classes
    variance: np.ndarray  # of that estimate
    heaviest: np.ndarray  # the most that one more error in the reference would add to it

    def rate(self, z: float, dispersion: float) -> np.ndarray:
        """An upper bound of the error rate, by Fay and Feuer's (1997) gamma interval."""
        mean = self.expected + dispersion * self.heaviest + 1e-12
        spread = np.sqrt(dispersion * self.variance + (dispersion * self.heaviest) ** 2) / (3 * mean)
        return mean * (1 - spread**2 + z * spread) ** 3 / np.maximum(self.size, 1)


@dataclass(frozen=True)
class PlainSteps:
    """Steps whose rows all have one error rate. A row may be partly wrong, which varies less than a coin does."""

    size: np.ndarray
    errors: np.ndarray
    reference_rows: float
    reference_errors: float

    @property
    def expected(self) -> np.ndarray:
        return self.size * self.reference_errors / self.reference_rows

    def rate(self, z: float, dispersion: float) -> np.ndarray:
        """An upper bound of the error rate, by Clopper and Pearson's interval. It suits a small reference."""
        rows, errors = self.reference_rows / dispersion, self.reference_errors / dispersion
        return np.array([betaincinv(errors + 1, max(rows - errors, 1e-9), ndtr(z))])


Steps = StepsOfAMix | PlainSteps


def error_variance(errors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The variance of a count of errors. It stays above 0 where a few rows are all wrong."""
    return errors * (rows - errors + 1) / (rows + 1)


def first_alarm(steps: Steps, tolerance: float, dispersion: float, level: float) -> int | None:
    """The step that shows a rise of the error rate by more than `tolerance`. Later steps never change the answer."""
    if not len(steps.errors):
        return None
    later = (1 + np.arange(len(steps.errors) + 1) / EARLY_STEPS) ** -0.5
    log_prior = np.log(-np.diff(later) / len(RISES))
    alarm = 0
    for z in np.arange(_refuted(level), LEAST_Z, -Z_STEP):
        rate = np.clip(steps.rate(z, dispersion) + tolerance, 0, 1)
        evidence = _log_ratio(steps, rate, dispersion, log_prior) + np.log(1 - KAPPA) - KAPPA * log_ndtr(-z)
        reached = evidence >= -np.log(level)
        if not reached.any():
            return None
        alarm = max(alarm, int(reached.argmax()))
    return alarm


def seems_risen(steps: Steps, tolerance: float, dispersion: float, level: float, runs: float = 1) -> int | None:
    """The step from which a plain binomial test shows a rise: in all steps, or in the last half, quarter, and so on.

    It allows for one standard error of the reference, and not for repeated looks. So it gives a doubt, and no alarm.
    A dispersion that is given as `runs` widens no interval, and only keeps short parts from being judged.
    """
    if not (count := len(steps.errors)):
        return None
    size = np.broadcast_to(steps.size, count)
    allowed = size * np.clip(steps.rate(1, dispersion) + tolerance, 0, 1)
    starts = count - (count >> np.arange(count.bit_length()))
    rows, errors, most = (part[::-1].cumsum()[::-1][starts] / dispersion for part in (size, steps.errors, allowed))
    p = betainc(np.maximum(errors, 1e-9), rows - errors + 1, most / np.maximum(rows, 1e-9))
    p[(errors <= most) | ((most < FEWEST_ERRORS * runs) & (np.arange(len(starts)) > 1))] = 1
    return int(starts[p.argmin()]) if p.min() < level else None


def onset(steps: Steps, alarm: int) -> int:
    """The step from which, up to the alarm, the errors lie furthest above the expected ones."""
    excess = (steps.errors - steps.expected)[alarm::-1].cumsum()
    size = np.broadcast_to(steps.size, steps.errors.shape)[alarm::-1].cumsum()
    return alarm - int((excess / np.sqrt(np.maximum(size, 1))).argmax())


def least_rise(steps: Steps, tolerance: float, dispersion: float, level: float) -> float:
    """The smallest rise of one class's error rate that can be detected, given the reference's uncertainty."""
    return float((steps.rate(_refuted(level), dispersion) + tolerance - steps.expected / steps.size)[0])


def _refuted(level: float) -> float:
    """The z beyond which the reference's evidence against a rate suffices."""
    return -ndtri(((1 - KAPPA) * level) ** (1 / KAPPA))


def _log_ratio(steps: Steps, rate: np.ndarray, dispersion: float, log_prior: np.ndarray) -> np.ndarray:
    """The log likelihood ratio after each step. The null is a two-state chain with that rate and dispersion."""
    tilt, correlation = RISES / dispersion, (dispersion - 1) / (dispersion + 1)
    starts = rate * (1 - correlation)  # the chance of an error after a right answer
    trace = 1 - starts + (starts + correlation) * np.exp(tilt)
    growth = (trace + np.sqrt(np.maximum(trace**2 - 4 * correlation * np.exp(tilt), 0))) / 2  # of E exp(tilt · errors)
    gains = tilt * steps.errors - steps.size * np.log(growth)
    total = gains.cumsum(axis=1)
    by_rise = total + np.logaddexp.accumulate(log_prior - (total - gains), axis=1)
    return np.log(np.exp(by_rise.clip(-100, 100)).sum(axis=0))
