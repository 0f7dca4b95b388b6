"""The sentence with which an answer opens: what the learners really met."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from bench.core.spec import select
from bench.core.store import Record
from bench.metrics.recall import by_class
from bench.report.latest import is_latest
from bench.report.results import Tables

MOST_LISTED = 3  # more values are given as a range, or as a count
ORDERS = {
    "by_class": "one class after another",
    "tasks": "task by task",
    "blurry": "in tasks that overlap",
    "shuffled": "shuffled",
    "file_order": "in the data's own order",
    "drift": "after a balanced pre-training",
}


def scenario(results: Tables) -> str:
    """The sentence on the data, the skew, the order and the memory. Where runs differ, it lists the alternatives."""
    runs = results.finished[~is_latest(results.finished) | is_latest(results.finished).all()]
    records = [results.records[run_id] for run_id in runs["run_id"]]
    names = list(runs["data_set"].unique())
    data = _either(names) if len(names) <= MOST_LISTED else f"{len(names)} data sets"
    streams = runs.reindex(columns=["stream"])["stream"].dropna()
    order = _either(ORDERS.get(stream, f"as stream={stream} orders them") for stream in streams)
    parts = [f"{_classes(records)} in {data}", _skew(runs, records), order and f"samples arrive {order}"]
    return f"Scenario: {'; '.join(filter(None, [*parts, _noise(records), _memory(records)]))}."


def _classes(records: list[Record]) -> str:
    kept = [len(record.facts["class_names"]) for record in records]
    original = list(map(_original_classes, records))
    merged = [count for count, before in zip(kept, original, strict=True) if count < before]
    if not merged:
        return f"{_numbers(kept)} classes"
    whole = "whole or " if len(merged) < len(kept) else ""
    return f"{_numbers(original)} classes, {whole}merged into {_numbers(merged)},"


def _original_classes(record: Record) -> int:
    """The number of classes before merging. A merged class is named by its parts, as in 3+7."""
    names = record.facts["class_names"]
    if str(select(record.facts["config"], "diversity._target_", ".none")).endswith(".none"):
        return len(names)
    return min(sum(name.count("+") + 1 for name in names), len(record.facts["subclass_names"]))


def _skew(runs: pd.DataFrame, records: list[Record]) -> str:
    """Words for the imbalance, as it is counted in the streams, among the classes before any merging."""
    is_flipped = (runs.reindex(columns=["imbalance"])["imbalance"] == "flip").tolist()
    are_merged = [_original_classes(record) > len(record.facts["class_names"]) for record in records]
    unit = "original class" if any(are_merged) else "class"
    ratios: dict[str, list[float]] = {"not thinned": [], "thinned": []}
    for record, flips, is_merged in zip(records, is_flipped, are_merged, strict=True):
        if flips:
            continue
        counts = record.arrays["arrived"][-1]
        counts = counts if is_merged else by_class(counts, record.arrays["class_of"])
        counts = counts[counts > 0]
        ratios["thinned" if (record.arrays["shares"] < 1).any() else "not thinned"].append(counts.max() / counts.min())
    skew = f"of the commonest {unit} for one of the rarest"
    spans = {how: _span(found) for how, found in ratios.items() if found}
    parts = [f"{how}, with {span} sample{'s' * (span != '1')} {skew}" for how, span in spans.items()]
    return ", or ".join([*parts, *["thinned so that rare and common classes change places"] * any(is_flipped)])


def _noise(records: list[Record]) -> str:
    shares = [100 * (select(record.facts["config"], "stream.noise") or 0) for record in records]
    return f"{_numbers(shares)}% of their labels are wrong" if any(shares) else ""


def _memory(records: list[Record]) -> str:
    memories = [record.facts["config"].get("memory") or {} for record in records]
    sizes = [one["size"] for one in memories if one.get("size") and not str(one.get("_target_")).endswith("NoMemory")]
    if not sizes:
        return "there is no replay memory"
    return f"a replay memory{', where there is one,' * (len(sizes) < len(records))} holds {_numbers(sizes)} samples"


def _either(words: Iterable[str]) -> str:
    return " or ".join(dict.fromkeys(words))


def _numbers(values: Iterable[float]) -> str:
    shown = [f"{value:,.10g}" for value in sorted(set(values))]
    return _either(shown) if len(shown) <= MOST_LISTED else f"{shown[0]} to {shown[-1]}"


def _span(ratios: list[float]) -> str:
    low, high = (f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.2g}" for ratio in (np.min(ratios), np.max(ratios)))
    return low if low == high else f"{low} to {high}"
