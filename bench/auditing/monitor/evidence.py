"""What the monitor has measured, before it is put into words."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from bench.auditing.gate.verdicts import FELL, HELD, INCONCLUSIVE
from bench.auditing.monitor.mix import RARER
from bench.auditing.monitor.remedy import Remedy
from bench.metrics.log import PredictionLog


@dataclass(frozen=True, repr=False, eq=False)
class MonitorEvidence:
    alarms: pd.DataFrame
    doubts: list[str]  # why a log without an alarm cannot be cleared, each with what would settle it
    inconclusive: list[str]  # the classes with too few rows to show a large fall
    new_classes: list[str]
    per_class: pd.DataFrame
    per_slice: pd.DataFrame
    mix: pd.DataFrame
    mix_since: Any
    mix_from: str
    misfits: list[str]
    repair: Remedy | None
    threshold: float
    alpha: float
    budget: float | None
    reference_rows: int
    later_rows: int
    pending: int
    notes: list[str]
    log: PredictionLog

    @property
    def verdict(self) -> str:
        if len(self.alarms):
            return FELL
        return INCONCLUSIVE if self.doubts else HELD

    @property
    def passed(self) -> bool:
        """No fall was shown, overall, in a class or in a slice, and there is no doubt."""
        return self.verdict == HELD

    @property
    def flagged(self) -> list[str]:
        """The classes that fell, in any metric."""
        return self.per_class.loc[self.per_class["flagged"], "class"].tolist()

    @property
    def rarer(self) -> list[str]:
        """The classes that have become rarer, the largest μ first."""
        return self.mix[self.mix["moved"] == RARER].sort_values("mu", ascending=False)["class"].tolist()

    @property
    def mix_fits(self) -> bool:
        """Nothing shows that the model treats a class otherwise than in the reference."""
        return not self.misfits and self.alarms.empty
