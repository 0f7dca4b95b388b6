"""What the user asks the monitor to tolerate."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from bench.auditing.gate.verdicts import LARGE_BEYOND_THRESHOLD
from bench.core.options import checked


@dataclass(frozen=True)
class Rules:
    threshold: float = 5.0  # in points
    alpha: float = 0.05
    budget: float | None = None  # the share of rows that are alerts

    def __post_init__(self) -> None:
        checked("threshold", self.threshold, Annotated[float, Field(ge=0, lt=100)])
        checked("alpha", self.alpha, Annotated[float, Field(gt=0, lt=1)])
        checked("budget", self.budget, Annotated[float, Field(gt=0, lt=1)] | None)

    @property
    def tolerances(self) -> tuple[float, float]:
        """As shares: the fall beyond which an alarm is raised, and that beyond which a doubt is."""
        return self.threshold / 100, (self.threshold + LARGE_BEYOND_THRESHOLD) / 100
