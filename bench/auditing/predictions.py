"""Compare two models' predictions on the same labelled samples, class by class."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from bench.core.errors import InputError
from bench.core.labels import in_order, lookalikes
from bench.core.limits import check_classes
from bench.core.options import checked
from bench.report.document import Figure, Section, Table, number, p_values, write_csv, write_page
from bench.report.statistics import drop_p_value, holm, least_drop

log = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class Audit:
    """Accuracies are in percent and changes in points. docs/audit.md describes the tables."""

    per_class: pd.DataFrame
    lost_to: pd.DataFrame
    accuracy_before: float
    accuracy_after: float
    threshold: float
    alpha: float
    latent_shift: pd.DataFrame | None = None
    _pictures: list[Section] = field(default_factory=list)

    @property
    def flagged(self) -> list[str]:
        """The classes whose recall fell significantly by more than the threshold."""
        return self.per_class.loc[self.per_class["flagged"], "class"].tolist()

    def __repr__(self) -> str:
        return "\n".join([self._table().text(), "", *self._verdict()])

    def save(self, folder: str | Path) -> Path:
        """Write the tables, the figures and report.html, and return the page's path."""
        from bench.report.style import forest, heat_map

        changes = self.per_class.set_index("class").rename(columns={"change": "mean"}).sort_values("mean")
        label = "change in recall (points)"
        sections: list[Section] = [self._table()]
        sections.append(
            Figure("change", "Change by class", lambda: forest(changes, label, zero=True), "With 95% intervals.")
        )
        if self.lost_to.to_numpy().any():
            lost = self.lost_to.loc[changes.index, self.lost_to.any()]
            note = "Samples that the old model got right and the new one gets wrong."
            figure = lambda: heat_map(lost, "samples", "new prediction", down="true class", digits=0)  # noqa: E731
            sections.append(Figure("lost_to", "Where the lost samples went", figure, note))
        if self.latent_shift is not None:
            note = (
                "Moved: in percent of the mean gap between classes. Share: percent of the way to that class's old mean."
            )
            sections.append(Table("latent_shift", "Where each class mean moved", self.latent_shift.round(1), note))
        page = write_page(Path(folder), "Audit of a model update", self._verdict(), "", sections + self._pictures)
        write_csv(self.per_class, Path(folder) / "per_class.csv")
        return page

    def _verdict(self) -> list[str]:
        fell = f"Fell by more than {self.threshold:g} points (family-wise level {self.alpha:g})"
        return [
            f"Overall accuracy: {self.accuracy_before:.2f} before, {self.accuracy_after:.2f} after.",
            f"{fell}: {', '.join(self.flagged)}." if self.flagged else f"{fell}: no class.",
        ]

    def _table(self) -> Table:
        table = self.per_class
        cells = table[["class", "support"]].assign(before=table["before"].map(number), after=table["after"].map(number))
        change, low, high = (
            table[column].map(lambda x: number(x, signed=True)) for column in ("change", "low", "high")
        )
        cells = cells.assign(
            change=change, **{"95% interval": low + " to " + high, "p (Holm)": p_values(table["p_holm"])}
        )
        cells = cells.assign(
            **{"lost most to": table["lost_most_to"], "": table["flagged"].map({True: "FELL", False: ""})}
        )
        note = (
            f"Recall in percent. p is one-sided, for a fall of more than {self.threshold:g} points, on paired samples."
        )
        return Table("per_class", "Recall by class", cells, note)


def audit_predictions(
    labels: Any, before: Any, after: Any, *, threshold: float = 0.0, alpha: float = 0.05, allow_unmatched: bool = False
) -> Audit:
    """Each argument holds one class per sample, as text or numbers. `threshold` is in points."""
    columns = [np.asarray(column.cpu() if hasattr(column, "cpu") else column) for column in (labels, before, after)]
    if any(column.ndim != 1 or len(column) != len(columns[0]) for column in columns) or not len(columns[0]):
        shapes = ", ".join(str(column.shape) for column in columns)
        raise InputError(f"Labels and predictions have the shapes {shapes}. Give one class per sample in each.")
    if any(pd.isna(column).any() for column in columns):
        raise InputError("A label or a prediction is missing. Fill it in, or remove the sample.")
    text = [list(map(str, column.tolist())) for column in columns]
    names = in_order(name for column in text for name in column)
    check_classes("The data", len(names))
    if alike := lookalikes(names):
        raise InputError(f"{alike[0]!r} and {alike[1]!r} look like one class. Spell it one way, or rename one of them.")
    for which, column in (("old", text[1]), ("new", text[2])):
        _check_names(set(text[0]), set(column), which, allow_unmatched)
    if strays := (set(names) - set(text[0])) | set(names).difference(text[1], text[2]):
        log.warning("%r occurs only among the labels or only among the predictions. Check its spelling.", min(strays))
    truth, old, new = (pd.Index(names).get_indexer(column) for column in text)
    return compare(truth, old, new, names, threshold, alpha)


def _check_names(labels: set[str], predicted: set[str], which: str, allow_unmatched: bool) -> None:
    """A class under two names has a recall of zero, which hides its fall."""
    if labels.isdisjoint(predicted):
        raise InputError(
            f"No {which} prediction is a label: {min(predicted)!r} against {min(labels)!r}. Use the same names."
        )
    if labels - predicted and predicted - labels and not allow_unmatched:
        raise InputError(
            f"The {which} model never predicts {min(labels - predicted)!r}, but predicts {min(predicted - labels)!r}, "
            "which is no label. Use the same names and numbering. If they are right, add --allow-unmatched "
            "(in Python, allow_unmatched=True)."
        )


def compare(
    truth: np.ndarray, old: np.ndarray, new: np.ndarray, names: list[str], threshold: float, alpha: float
) -> Audit:
    checked("threshold", threshold, Annotated[float, Field(ge=0, lt=100)])
    checked("alpha", alpha, Annotated[float, Field(gt=0, lt=1)])
    was_right, is_right, present = old == truth, new == truth, np.unique(truth)
    went = np.zeros((len(names), len(names)), dtype=int)
    np.add.at(went, (truth[was_right & ~is_right], new[was_right & ~is_right]), 1)
    support, right, gained = (
        np.bincount(rows, minlength=len(names))[present]
        for rows in (truth, truth[was_right], truth[is_right & ~was_right])
    )
    lost_to = pd.DataFrame(went, index=names, columns=names).iloc[present]
    lost = lost_to.to_numpy().sum(axis=1)
    p = drop_p_value(lost, gained, support, threshold / 100)
    table = {
        "class": lost_to.index,
        "support": support,
        "before": 100 * right / support,
        "after": 100 * (right - lost + gained) / support,
        "change": 100 * (gained - lost) / support,
        "low": 100 * least_drop(gained, lost, support),
        "high": -100 * least_drop(lost, gained, support),
        "lost": lost,
        "gained": gained,
        "lost_most_to": np.where(lost > 0, lost_to.idxmax(axis=1), ""),
        "p": p,
        "p_holm": holm(p),
        "flagged": holm(p) < alpha,
    }
    return Audit(pd.DataFrame(table), lost_to, 100 * was_right.mean(), 100 * is_right.mean(), threshold, alpha)
