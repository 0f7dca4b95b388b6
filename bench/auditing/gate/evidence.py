"""What an audit has measured, before it is put into words."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bench.auditing.gate.verdicts import INCONCLUSIVE, LARGE_BEYOND_THRESHOLD, WORST_FIRST
from bench.report.document import Section


@dataclass(frozen=True, repr=False)
class AuditEvidence:
    per_class: pd.DataFrame
    lost_to: pd.DataFrame
    accuracy_before: float
    accuracy_after: float
    threshold: float
    alpha: float
    latent_shift: pd.DataFrame | None = None
    _pictures: list[Section] = field(default_factory=list)
    overall: pd.Series = field(default_factory=pd.Series)
    per_slice: pd.DataFrame = field(default_factory=pd.DataFrame)
    broken: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=int))
    metric: str = "all"
    large_fall: float = LARGE_BEYOND_THRESHOLD
    pending: int = 0
    notes: list[str] = field(default_factory=list)
    per_test: pd.DataFrame = field(default_factory=pd.DataFrame)
    at_chance: list[str] = field(default_factory=list)  # of "old" and "new"
    budget: float | None = None  # the share of alerts at which the models are compared
    alerted: str | None = None  # the class of those alerts

    @property
    def flagged(self) -> list[str]:
        """The classes that fell significantly by more than the threshold."""
        return self.per_class.loc[self.per_class["flagged"], "class"].tolist()

    @property
    def inconclusive(self) -> list[str]:
        """The classes with too few samples to tell."""
        return self.per_class.loc[self.per_class["verdict"] == INCONCLUSIVE, "class"].tolist()

    @property
    def verdict(self) -> str:
        """The worst among the whole, the classes and the slices: "fell", "inconclusive" or "held"."""
        found = {self.overall["verdict"], *self.per_class["verdict"], *self.per_slice["verdict"]}
        if self.at_chance:
            found.add(INCONCLUSIVE)
        return min(found, key=WORST_FIRST.index)
