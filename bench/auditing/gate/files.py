"""Read the gate's input: one table with both models' predictions, or one table per model, joined by an id."""

from argparse import Namespace

import numpy as np
import pandas as pd

from bench.auditing.gate import repeats
from bench.auditing.gate.joining import PredictionFile, joined
from bench.auditing.names import Spelling, named_by_headers
from bench.auditing.reading import numbers_in, schema_of
from bench.auditing.score_columns import list_scores, spread_scores
from bench.auditing.scores import Scores, as_scores, is_one_score
from bench.core.errors import InputError
from bench.metrics.falls.ranking import placements
from bench.tables.cells import categorical_from, comparable_name
from bench.tables.infer.keys import Keys
from bench.tables.labels import LabelRule

SIDES = {"old": ["old", "before"], "new": ["new", "after"]}
PREDICTION = ["prediction", "pred", "predicted", "predicted label", "y pred"]
SCORE = ["probability", "probabilities", "prob", "probs", "proba", "score", "scores", "logit", "logits"]
# How well a class's scores must rank the rows predicted as it, as an area under the ROC curve.
FIXED_CUT = 0.9  # a rule may overrule a few predictions
MOVING_CUT = 0.75  # halfway between scores that have nothing to do with them, and a fixed cut


class PredictionFiles:
    """`options` are the flags of `bench.gate`."""

    def __init__(self, options: Namespace) -> None:
        self.options, (self.sources, self.id) = options, joined(options)
        written = self._labels()
        headers = [name for source in self.sources for name in source.table.names]
        declared = [*(options.classes or []), *named_by_headers(written, headers)]
        self.spelling = Spelling(written, [], declared, options.any_case)
        self.labels = self.spelling.column(written)
        self.slices = {name: self._column(name, "slice")[0] for name in options.slice}
        self.group = self._column(options.group, "group")[0] if options.group else None
        self.notes = repeats.note(sum(len(source.table) - len(source.order) for source in self.sources))
        old, old_column, old_scores = self._predictions("old", self.sources[0])
        new, new_column, new_scores = self._predictions("new", self.sources[-1])
        self._scores = {"old": old_scores, "new": new_scores}
        self.spelling = Spelling(written, [old, new], declared, options.any_case)  # the models may vouch for NA
        self.labels, self.old, self.new = map(self.spelling.column, (written, old, new))
        self._check_missing(old_column, new_column)
        if len(self.sources) == 1 and len({self.sources[0].table.index(options.label, ""), old_column, new_column}) < 3:
            raise InputError("--label, --old and --new must name three different columns. Correct them.")

    @property
    def cut_from(self) -> tuple[Scores | None, Scores | None]:
        """The scores of each model that has no column of predictions."""
        return self._scores["old"], self._scores["new"]

    def new_scores(self) -> Scores:
        if scores := self._scores["new"] or self._scores_beside("new"):
            return scores
        raise InputError("--repair needs the new model's scores. Add a column for each class, such as new_cat.")

    def both_scores(self) -> tuple[Scores, Scores] | None:
        """Both models' scores. None if they do not explain the predictions, as a confidence would not."""
        found = []
        for side, predictions in (("old", self.old), ("new", self.new)):
            try:
                scores = self._scores[side] or self._scores_beside(side)
            except InputError as error:
                self.notes.append(f"The ranking is not tested. {error}")
                return None
            if not scores:
                return None
            if scores is not self._scores[side] and not _lead_to(scores, predictions):
                self.notes.append(f"The ranking is not tested: the {side} scores do not lead to the predictions.")
                return None
            found.append(scores)
        return found[0], found[1]

    def _scores_beside(self, side: str) -> Scores | None:
        source = self.sources[0 if side == "old" else -1]
        chosen = getattr(self.options, side)
        if spread := self._spread(source, side, [chosen, *SIDES[side]] if chosen else SIDES[side]):
            return spread[0]
        for name in self._usual(source, side, SCORE):
            if scores := self._scores_in(source, source.table.index(name, side)):
                return scores
        return None

    def rows(self, samples: np.ndarray) -> pd.DataFrame:
        """Where the samples stand in the first file, their outcomes, and that file's other columns."""
        table, rows = self.sources[0].table, self.sources[0].order[samples]
        outcomes = {"label": self.labels, "old": self.old, "new": self.new} | self.slices
        found = {table.unit: table.rows[rows]} | {name: column[samples] for name, column in outcomes.items()}
        for index, name in enumerate(table.names):
            if not table.holds_lists(index) and name not in outcomes:
                found[f"{name} (in file)" if name in found else name] = table.strings(index).take(rows).to_pylist()
        return pd.DataFrame(found)

    def _column(self, name: str, option: str) -> tuple[pd.Categorical, PredictionFile, int]:
        source = next((source for source in self.sources if source.has(name)), self.sources[0])
        return source.column(index := source.table.index(name, option)), source, index

    def _labels(self) -> pd.Categorical:
        """The labels as they are written, from either file."""
        name = self.options.label
        sources = [source for source in self.sources if source.has(name)] or self.sources[:1]
        found = [schema_of(one.table, Keys(name)).texts(one.table, "label")[one.order] for one in sources]
        if len(found) == 1:
            return found[0]
        names = found[0].categories.union(found[1].categories)
        own, other = (column.set_categories(names).codes for column in found)
        keys = np.array([*map(LabelRule("any" if self.options.any_case else "exact").key, names), ""], dtype=object)
        if (differ := (keys[own] != keys[other]) & (keys[own] != "") & (keys[other] != "")).any():
            raise InputError(
                f"the label is {found[0][differ.argmax()]!r}, but {found[1][differ.argmax()]!r} in "
                f"{sources[1].table.source}.",
                place=sources[0].place(differ, sources[0].table.index(name, "label")),
                remedy="Correct one, or keep labels in one file only.",
            )
        return categorical_from(np.where((keys[own] != "") | (other < 0), own, other), names)

    def _check_missing(self, old_column: int, new_column: int) -> None:
        if self.labels.isna().any() and not self.options.allow_pending:
            _, source, index = self._column(self.options.label, "label")
            remedy = "Fill it in, or add --allow-pending to leave it out."
            raise InputError("the label is missing.", place=source.place(self.labels.isna(), index), remedy=remedy)
        for source, index, said in ((self.sources[0], old_column, self.old), (self.sources[-1], new_column, self.new)):
            if (missing := said.isna() & self.labels.notna()).any() and not self.options.allow_abstain:
                remedy = "Fill it in, or add --allow-abstain to count it wrong."
                raise InputError("the prediction is missing.", place=source.place(missing, index), remedy=remedy)

    def _predictions(self, side: str, source: PredictionFile) -> tuple[pd.Categorical, int, Scores | None]:
        """The predictions, the first column that they come from, and the scores if there are any."""
        chosen = getattr(self.options, side)
        names = [chosen] if chosen else self._usual(source, side, ["", *PREDICTION[:2]], PREDICTION)
        spread = None
        if not (names and source.has(names[0])):
            spread = self._spread(source, side, [chosen] if chosen else SIDES[side])
            names = names or ([] if spread else self._usual(source, side, PREDICTION + SCORE))
        if len(names) > 1:
            raise InputError(f"Both {names[0]!r} and {names[1]!r} could be the {side} predictions. Set --{side}.")
        scores: Scores | None
        if spread:
            scores, index = spread
        else:
            index = source.table.index(names[0] if names else side, side)
            scores = self._scores_in(source, index)
        return scores.predictions() if scores else source.column(index), index, scores

    def _usual(self, source: PredictionFile, side: str, words: list[str], alone: list[str] | None = None) -> list[str]:
        """The columns named like "new prediction" or, in a model's own file, like "prediction"."""
        usual = {f"{start} {word}".strip() for start in SIDES[side] for word in words}
        usual |= set(alone or words) if len(self.sources) > 1 else set()
        found = [name for name in source.table.names if comparable_name(name) in usual]
        return [name for name in found if not comparable_name(name).startswith(f"{SIDES[side][1]} ")] or found

    def _scores_in(self, source: PredictionFile, index: int) -> Scores | None:
        labels, classes = set(self.labels.categories), self.options.classes
        if source.table.holds_lists(index):
            scores = list_scores(source.table, index, classes, labels)
        elif len(labels) <= 2 and is_one_score(self.spelling.column(source.column(index)).categories, labels):
            scores = as_scores(numbers_in(source.table, [index]), classes, labels)
        else:
            return None
        return self.spelling.scores(Scores(scores.values[source.order], scores.classes))

    def _spread(self, source: PredictionFile, side: str, starts: list[str]) -> tuple[Scores, int] | None:
        options = self.options
        others = [options.label, self.id or "", options.group or "", *options.slice]
        taken = {comparable_name(name) for name in [*others, *PREDICTION, side]}
        taken |= {f"{side} {word}" for word in PREDICTION}
        free = [index for index, name in enumerate(source.table.names) if comparable_name(name) not in taken]
        if len(self.sources) > 1 and not getattr(options, side):
            starts = [*starts, ""]
        added = self.spelling.names(options.new_class) if side == "old" else []
        labels = set(self.labels.categories) - set(added)
        classes = [name for name in self.spelling.names(options.classes or []) if name not in added]
        remedy = "Add that column or, if the update adds the class, say so with --new-class."
        if not (found := spread_scores(source.table, free, starts, classes, labels, self.spelling, remedy)):
            return None
        return Scores(found[0].values[source.order], found[0].classes), found[1]


def _lead_to(scores: Scores, predictions: pd.Categorical) -> bool:
    """Whether the scores explain the predictions: by their maximum, or by a threshold for each class."""
    said, values = np.asarray(predictions)[scores.is_scored], scores.values[scores.is_scored]
    is_binary = len(scores.classes) == 2
    if not is_binary and 2 * np.sum(np.array(scores.classes, dtype=object)[values.argmax(axis=1)] == said) > len(said):
        return True
    areas = [
        placements(said == name, scores.strength(name)[scores.is_scored]).mean()
        for name in scores.classes[is_binary:]
        if 0 < np.sum(said == name) < len(said)
    ]
    may_be_a_confidence = is_binary and (values[:, 1] >= values[:, 0]).all()
    return bool(np.mean(areas) > (FIXED_CUT if may_be_a_confidence else MOVING_CUT)) if areas else is_binary
