"""What the monitor returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from bench.auditing.monitor import wording
from bench.auditing.monitor.evidence import MonitorEvidence
from bench.auditing.outputs import MOST_ROWS, as_markdown, as_text, records
from bench.report.document import write_csv, write_page


@dataclass(frozen=True, repr=False, eq=False)
class Monitoring(MonitorEvidence):
    """Figures are in percent. docs/monitor.md describes the tables.

    >>> import bench
    >>> log = pd.DataFrame({"time": range(400), "label": ["a", "b"] * 200, "prediction": ["a", "b"] * 200})
    >>> result = bench.monitor(log, since=200)
    >>> result.passed, result.rarer
    (True, [])
    """

    def __repr__(self) -> str:
        return as_text(wording.tables(self, MOST_ROWS), [*wording.findings(self), wording.headline(self)])

    def markdown(self) -> str:
        """A summary that fits an issue or a chat message."""
        lines = [*wording.findings(self), *self.notes]
        return as_markdown(wording.headline(self), lines, wording.tables(self, MOST_ROWS))

    def to_dict(self) -> dict[str, Any]:
        """Everything but the log, as plain values that JSON can hold. An infinite μ is None."""
        names = ["verdict", "passed", "doubts", "flagged", "inconclusive", "new_classes", "rarer", "mix_from"]
        names += ["mix_fits", "misfits", "threshold", "alpha", "budget"]
        plain = {name: getattr(self, name) for name in [*names, "reference_rows", "later_rows", "pending", "notes"]}
        plain |= records(pd.DataFrame({"mix_since": [self.mix_since]}))[0]
        plain |= {name: records(getattr(self, name)) for name in ("alarms", "per_class", "per_slice", "mix")}
        return plain | {"repair": self.repair.to_dict() if self.repair else None}

    def save(self, folder: str | Path) -> Path:
        """Write the tables, the figures and report.html, and return the page's path."""
        from bench.auditing.monitor.figures import figures

        lines = [wording.headline(self), *wording.findings(self), *self.notes]
        page = write_page(Path(folder), "A deployed model", lines, "", [*figures(self), *wording.tables(self)])
        for name in ("alarms", "per_class", "per_slice", "mix"):
            write_csv(getattr(self, name), Path(folder) / f"{name}.csv")
        return page
