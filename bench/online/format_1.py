"""Brings a predictor that was saved in format 1 into today's form. It goes on reading its columns as it did."""

from dataclasses import replace
from typing import Any

import numpy as np

from bench.core.codec import Reader
from bench.online.classes import Classes
from bench.online.deciding import Deciding
from bench.online.decisions.decider import Decider
from bench.online.pending import Pending
from bench.online.pipeline import Pipeline
from bench.tables import dates, values
from bench.tables.column import Column
from bench.tables.encode.categories import Vocabulary
from bench.tables.labels import LabelRule
from bench.tables.schema import Schema

DATE_FORMATS = {None: dates.ISO, True: dates.DAY_FIRST, False: dates.MONTH_FIRST}
ANY_CASE = LabelRule(case="any")


class Format1Reader(Reader):
    def tagged(self, tag: str, state: dict[str, Any]) -> Any:
        match tag:
            case "column":
                return _column(**state)
            case "schema":
                return _schema(**state)
            case "classes":
                return Classes(state["names"], ANY_CASE)
            case "dense vectorizer":  # it took a far, frequent value for a gap, and whole numbers only for numbers
                state |= {"far_value": 0.0, "coded": [], "codes": None, "number_names": []}
            case "raw vectorizer":
                unsurveyed = np.empty((0, len(state["calendar"].earliest)))
                state |= {"own_names": [], "unsurveyed": unsurveyed, "surveyed": 0}
            case "predictor":
                vectorizer = state["table_encoder"]
                state = _predictor(state)
                if vocabulary := getattr(getattr(vectorizer, "one_hot", vectorizer), "vocabulary", None):
                    schema = _with_formats_of(vocabulary, state["reader"].schema)
                    state["reader"] = replace(state["reader"], schema=schema)
        return super().tagged(tag, state)


def _predictor(state: dict[str, Any]) -> dict[str, Any]:
    """The predictor's state. It gets no mix, since users may have set a cut on its probabilities, and no history."""
    pipeline = Pipeline(state["estimator"], state["_classes"], Decider(None, mix=None), Pending())
    pipeline.vectorizer, pipeline.is_trained = state["table_encoder"], state["is_trained"]
    asked, kept = state["_asked_for"], {name: state[name] for name in ("reader", "batch_size")}
    times = {"time": asked["time"]} if asked["time"] else {}
    is_new = state["reader"] is None
    new = {"_history": None if is_new else False, "_early": Deciding(times, None) if is_new else None}
    return kept | new | {"pipeline": pipeline, "_encoder": asked["encoder"]}


def _column(name: str, kind: Any, width: int, decimal: str, day_first: bool | None, undecided: bool) -> Column:
    if undecided:  # it stood twice, as numbers and as categories
        return Column(name, kind="category", format=values.ANY_CASE, mixed=("number", "category"))
    number = values.LIST if width > 1 else values.COMMA_LOOSE if decimal == "," else values.LOOSE
    formats = {"number": number, "timestamp": DATE_FORMATS[day_first], "category": values.ANY_CASE}
    return Column(name, kind=kind, format=formats.get(kind), width=width)


def _schema(fields: tuple[Column, ...], time: Column | None) -> Schema:
    times = [replace(time, role="time")] if time else []
    return Schema((*dict.fromkeys(fields), *times), ANY_CASE)


def _with_formats_of(vocabulary: Vocabulary, schema: Schema) -> Schema:
    """The schema with a format for each category column that merges the spellings which the vocabulary did."""
    formats, renamed = {}, []
    for name, known in zip(vocabulary.names, vocabulary.numbers, strict=True):
        formats[name] = form = values.ANY_CASE if schema[name].mixed else _format(known)
        renamed.append({values.category_of(word, form): number for word, number in reversed(known.items())})
    vocabulary.__setstate__(vocabulary.__getstate__() | {"numbers": renamed})
    columns = (replace(one, format=formats[one.name]) if one.name in formats else one for one in schema.columns)
    return replace(schema, columns=tuple(columns))


def _format(known: dict[Any, int]) -> str:
    """The most lenient format that keeps the column's categories apart."""
    words = {word: number for word, number in known.items() if word not in (None, "")}
    is_numeric = all(values.as_number(values.text_of(word)) is not None for word in words)
    is_truth = all(values.text_of(word).lower() in values.TRUTH for word in words)
    form = values.CODES if is_numeric else values.YES_NO if is_truth else values.ANY_CASE
    is_lossless = len({values.category_of(word, form) for word in words}) == len(set(words.values()))
    return form if words and is_lossless else values.ANY_CASE
