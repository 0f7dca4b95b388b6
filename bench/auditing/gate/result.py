"""What an audit returns."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from bench.auditing.gate import wording
from bench.auditing.gate.evidence import AuditEvidence
from bench.auditing.gate.verdicts import FELL, worst_first
from bench.auditing.outputs import records
from bench.report.document import Figure, Section, TableSection, write_csv, write_page


@dataclass(frozen=True, repr=False)
class Audit(AuditEvidence):
    """Accuracies are in percent and changes in points. docs/audit.md describes the tables.

    >>> import bench
    >>> labels = ["cat", "dog"] * 20
    >>> result = bench.audit_predictions(labels, labels, ["cat"] * 40)
    >>> result.passed, result.accuracy_after
    (False, 50.0)
    """

    @property
    def doubts(self) -> list[str]:
        """What keeps the update from being cleared, other than a fall that is shown, and what would settle it."""
        return wording.doubts(self)

    @property
    def passed(self) -> bool:
        """No fall was shown, overall, in a class or in a slice, and there is no doubt."""
        return self.verdict != FELL and not self.doubts

    def __repr__(self) -> str:
        return wording.text(self)

    def markdown(self) -> str:
        """A summary that fits a pull request."""
        return wording.markdown(self)

    def to_dict(self) -> dict[str, Any]:
        """Everything but `lost_to` and `broken`, as plain values that JSON can hold."""
        plain = ["verdict", "passed", "flagged", "inconclusive", "metric", "threshold", "large_fall", "alpha"]
        plain += ["budget", "alerted"]
        plain += ["accuracy_before", "accuracy_after", "pending", "doubts", "notes"]
        tables: dict[str, Any] = {"overall": records(pd.DataFrame([self.overall]))[0]}
        tables |= {name: records(getattr(self, name)) for name in ("per_class", "per_test", "per_slice")}
        return {name: getattr(self, name) for name in plain} | {"broken_share": wording.broken_share(self)} | tables

    def save(self, folder: str | Path) -> Path:
        """Write the tables, the figures and report.html, and return the page's path."""
        from bench.report.style import forest, heat_map

        worst = worst_first(self.per_class).set_index("class")
        sections: list[Section] = [*wording.tables(self)]
        for metric, tests in self.per_test.dropna(subset="change").groupby("metric", sort=False):
            changes = worst_first(tests).set_index("class").rename(columns={"change": "mean"})
            draw = partial(forest, changes, f"change in {metric} (points)", zero=True)
            name = "change" if metric == self.per_test["metric"][0] else f"change_{metric}"
            sections.append(Figure(name, f"Change in {metric}", draw, "With 95% intervals."))
        if self.lost_to.to_numpy().any():
            lost = self.lost_to.loc[worst.index, self.lost_to.any()]
            note = "Samples that the old model got right and the new one gets wrong."
            figure = partial(heat_map, lost, "samples", "new prediction", down="true class", digits=0)
            sections.append(Figure("lost_to", "Where the lost samples went", figure, note))
        if self.latent_shift is not None:
            note = (
                "Moved: in percent of the mean gap between classes. Share: percent of the way to that class's old mean."
            )
            sections.append(
                TableSection("latent_shift", "Where each class mean moved", self.latent_shift.round(1), note)
            )
        lines = [wording.headline(self), *wording.findings(self), *self.notes]
        page = write_page(Path(folder), "Audit of a model update", lines, "", sections + self._pictures)
        write_csv(self.per_class, Path(folder) / "per_class.csv")
        write_csv(self.per_test, Path(folder) / "per_test.csv")
        if len(self.per_slice):
            write_csv(self.per_slice, Path(folder) / "per_slice.csv")
        return page
