"""What `bench.gate` does once its flags are parsed."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.auditing.gate import wording
from bench.auditing.gate.comparison import compare, compare_quietly
from bench.auditing.gate.counting import Outcomes
from bench.auditing.gate.files import PredictionFiles
from bench.auditing.gate.predictions import matched, with_parts
from bench.auditing.gate.result import Audit
from bench.auditing.gate.verdicts import FELL, INCONCLUSIVE, Rules
from bench.auditing.outputs import check_outputs, in_folder, listing, write_json, write_offsets
from bench.auditing.reading import as_flag
from bench.auditing.scores import Scores
from bench.core.errors import worded
from bench.metrics.log import UNKNOWN
from bench.report.document import write_csv


@worded(as_flag)
def gate(options: Namespace) -> int:
    """Returns the exit code."""
    rules = Rules(options.threshold, options.alpha, options.metric, options.large_fall, options.budget)
    written = {flag: getattr(options, flag) for flag in ("json", "markdown", "broken", "repair")}
    check_outputs([options.file, options.new_file], written)
    files = PredictionFiles(options)
    scores = files.new_scores() if options.repair else None
    outcomes = matched(
        files.labels, files.old, files.new, files.spelling.names(options.new_class), options.allow_unmatched
    )
    outcomes = with_parts(outcomes, files.both_scores(), files.slices, files.group)
    outcomes = replace(outcomes, notes=outcomes.notes + files.notes, cut_from=files.cut_from)
    audit = compare(outcomes, rules)
    code = _exit_code(audit, options.strict)
    print(audit)
    lines, repaired = _repair(scores, outcomes, audit, rules) if scores else ([], {})
    if lines:
        print("", *lines, sep="\n")
    if isinstance(options.repair, Path):
        write_offsets(repaired, options.repair)
    if options.json:
        write_json({"exit_code": code} | audit.to_dict() | ({"repair": repaired} if repaired else {}), options.json)
    if options.markdown:
        in_folder(options.markdown).write_text(wording.markdown(audit, lines), encoding="utf-8")
    if options.broken:
        write_csv(files.rows(audit.broken), in_folder(options.broken))
    if options.report:
        print(f"Report: {audit.save(options.report)}")
    return code


def _exit_code(audit: Audit, strict: bool) -> int:
    if audit.verdict == FELL:
        return 1
    if not audit.passed or (strict and audit.verdict == INCONCLUSIVE):
        return 3
    return 0


def _repair(scores: Scores, outcomes: Outcomes, audit: Audit, rules: Rules) -> tuple[list[str], dict[str, Any]]:
    """Fit the offsets, and audit their out-of-fold predictions against the old model."""
    from bench.auditing.offsets import repair

    log = outcomes.new
    names = list(dict.fromkeys(log.classes + scores.classes))
    rows = (log.label != UNKNOWN) & (log.prediction != UNKNOWN) & scores.is_scored
    found = repair(np.array(names, dtype=object)[log.label[rows]], scores.values[rows], scores.classes)
    predicted = log.prediction.copy()
    predicted[rows] = pd.Index(names).get_indexer(found.predictions)
    mended = replace(
        outcomes,
        old=replace(outcomes.old, classes=names),
        new=replace(log, classes=names, prediction=predicted),
        scores=outcomes.scores and (outcomes.scores[0], Scores(found.apply(scores.values), scores.classes)),
    )
    again = compare_quietly(mended, rules)
    lines = [repr(found)]
    for metric, fell in audit.per_test[audit.per_test["flagged"]].groupby("metric", sort=False):
        with_offsets = again.per_class.set_index("class").loc[fell["class"], f"{metric}_after"]
        lines.append(
            f"Mean {metric} of the classes that fell in it: {fell['before'].mean():.1f} before the update, "
            f"{fell['after'].mean():.1f} after it, {with_offsets.mean():.1f} with offsets."
        )
    lines.append(f"With offsets, {_what_remains(again)}.")
    summary = {name: getattr(found, name) for name in ("helps", "accuracy_before", "accuracy_after", "classes")}
    verdicts = {"verdict": again.verdict, "passed": again.passed, "flagged": again.flagged}
    return lines, summary | {"offsets": found.offsets.tolist()} | verdicts


def _what_remains(again: Audit) -> str:
    fell = again.flagged
    if again.overall["flagged"]:
        fell.insert(0, "overall accuracy")
    if again.per_slice["flagged"].any():
        fell.append("a slice")
    if fell:
        return f"a fall is shown in: {listing(fell)}"
    return "no fall is shown" if again.passed else "no fall is shown, but the update cannot be cleared"
