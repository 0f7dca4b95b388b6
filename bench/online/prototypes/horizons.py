"""One mixture that never forgets, and a pair that does. The two sides vote, weighted by their recent record."""

import numpy as np

from bench.core.codec import Storable
from bench.core.errors import InputError
from bench.online.prototypes.mixture import Covariance, Mixture, log_normalised

FORGETFUL = [(4, 200), (1, 10)]  # prototypes a class, and the horizon in that class's samples
SOURCE = 2  # the mixture whose merges feed the recent covariance; the lasting one is number 0
RECENT_MERGES = 15  # for each feature: the recent covariance's horizon
PRIOR_VOTES = np.log([4, 1])  # unless forgetting clearly pays, the lasting side has the majority
CHANGES_RECALLED, SAMPLES_RECALLED, RECORD_SHARPNESS = 100, 500, 50
STEP = 10  # samples that are judged together, before any of them is learned
VALUES_AT_ONCE = 1 << 20
LEAST_SHRINKAGE = 0.001  # below it, single precision can make the covariance singular
MOST_FEATURES, LARGEST_VALUE = 10_000, 1e12  # the covariances then take 1.2 GB; their sums fit single precision


def _sides(answers: np.ndarray) -> np.ndarray:
    """The lasting and the forgetful side's answers. The forgetful mixtures are averaged, to withstand late labels."""
    return np.array([answers[0], np.logaddexp.reduce(answers[1:]) - np.log(len(FORGETFUL))])


class Horizons(Storable):
    """Rows are float64, and labels are positions from 0."""

    def __init__(self, classes: int, width: int, size: int, shrinkage: float) -> None:
        if width > MOST_FEATURES:
            raise InputError(
                f"The covariance of {width:,} features is too large; the limit is {MOST_FEATURES:,}. Use an encoder."
            )
        self.mixtures = [Mixture(classes, width, size), *(Mixture(classes, width, *each) for each in FORGETFUL)]
        self.lasting, self.recent = Covariance(width, shrinkage), Covariance(width, shrinkage, RECENT_MERGES * width)
        self.lead_on_changes = self.lead_on_samples = 0.0  # of the forgetful side, in accuracy
        self.last_label = -1

    def insert_class(self, position: int) -> None:
        for mixture in self.mixtures:
            mixture.insert_class(position)
        self.last_label += self.last_label >= position

    def rescale(self, factor: np.ndarray, shift: np.ndarray, largest: float) -> None:
        """From now on each feature x comes as factor · x + shift, within ±largest."""
        for covariance in (self.lasting, self.recent):
            covariance.rescale(factor)
        for mixture, covariance in self._members():
            mixture.means[:] = (mixture.means * factor + shift).clip(-largest, largest)
            mixture.settle(np.arange(len(mixture.means)), covariance)

    def log_votes(self) -> np.ndarray:
        """The log weights of the two sides. Forgetting must lead on both records, since each alone can be fooled."""
        lead = min(self.lead_on_changes, self.lead_on_samples)
        return log_normalised(PRIOR_VOTES + np.array([0, RECORD_SHARPNESS * lead]))

    def log_probabilities(self, x: np.ndarray) -> np.ndarray:
        classes = len(self.mixtures[0].means)
        if self.last_label < 0:
            return np.full((len(x), classes), -np.log(classes))
        parts, rows = [], max(VALUES_AT_ONCE // (classes * max(self.mixtures[0].means.shape[1:])), STEP)
        for start in range(0, len(x), rows):
            answers = np.array([mixture.judge(x[start : start + rows], own)[0] for mixture, own in self._members()])
            parts.append(np.logaddexp.reduce(_sides(answers) + self.log_votes()[:, None, None]))
        return np.vstack(parts)

    def learn(self, x: np.ndarray, y: np.ndarray) -> None:
        if not np.abs(x).max() <= LARGEST_VALUE:
            raise InputError(f"A feature is missing or beyond ±{LARGEST_VALUE:g}. Standardise the features.")
        for start in range(0, len(x), STEP):
            rows, labels = x[start : start + STEP], y[start : start + STEP]
            chosen = self._test(rows, labels) if self.last_label >= 0 else labels
            self._train(rows, labels, np.union1d(labels, chosen))
            self.last_label = int(labels[-1])

    def _members(self) -> list[tuple[Mixture, Covariance]]:
        return [(mixture, self.recent if number else self.lasting) for number, mixture in enumerate(self.mixtures)]

    def _test(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Update the records and the lasting prototypes' claims. Returns the classes whose claims changed."""
        answers, leaders = zip(*(mixture.judge(x, own) for mixture, own in self._members()), strict=True)
        chosen, scores = answers[0].argmax(axis=1), _sides(np.array(answers))
        np.add.at(self.mixtures[0].claims, (chosen, leaders[0][np.arange(len(x)), chosen], (chosen != y) * 1), 1)
        for lasting, forgetful in (scores.argmax(axis=2) == y).T.tolist():
            self.lead_on_samples += (forgetful - lasting - self.lead_on_samples) / SAMPLES_RECALLED
        # A change of label tests only the new label against the old. So here nothing is gained by favouring a common
        # class, or by forgetting one that has stopped arriving.
        before = np.append(self.last_label, y[:-1])
        for row in np.flatnonzero(y != before):
            lasting, forgetful = (scores[:, row, y[row]] > scores[:, row, before[row]]).tolist()
            self.lead_on_changes += (forgetful - lasting - self.lead_on_changes) / CHANGES_RECALLED
        return chosen

    def _train(self, x: np.ndarray, y: np.ndarray, changed: np.ndarray) -> None:
        renewed = []
        for number, (mixture, covariance) in enumerate(self._members()):
            lost, importance = mixture.add(x, y)
            if number in (0, SOURCE) and len(lost) and covariance.add(lost, importance):
                renewed.append(covariance)
        for mixture, covariance in self._members():
            mixture.settle(np.arange(len(mixture.means)) if covariance in renewed else changed, covariance)
