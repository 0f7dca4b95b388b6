"""A ballot is all that Grove computed when it predicted a row. Ballots are arrays by field, row and class.

A class that came later has zeros, and so a share of 0: nobody could have voted for it.
"""

import numpy as np

from bench.online.part import extended

CAST_AT = 0  # how many labels had been learned; NaN for a row that was not predicted
SHARES, SCORES = 1, slice(2, 5)  # the mixer's offset, and the scores of each of its sets of weights
BASE = 5  # the calibration's offset
MIXED, LONG, BIAS, RECENT = 6, slice(7, 9), 9, slice(10, 12)  # the calibration's votes
EVIDENCE, CALIBRATED = slice(MIXED, RECENT.start), slice(MIXED, RECENT.stop)  # without and with the recent mix
EXPERTS = slice(RECENT.stop, None)  # the mixer's votes


def widened(ballots: np.ndarray, classes: int) -> np.ndarray:
    """The ballots, padded with zeros to at least this many classes."""
    return extended(ballots, classes - ballots.shape[2], axis=2) if ballots.shape[2] < classes else ballots
