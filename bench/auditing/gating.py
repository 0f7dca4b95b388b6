"""What `bench.gate` does once its flags are parsed."""

import json
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.auditing import wording
from bench.auditing.comparison import Outcomes, compare, compare_quietly
from bench.auditing.files import PredictionFiles
from bench.auditing.predictions import as_slices, matched
from bench.auditing.result import Audit
from bench.auditing.scores import Scores
from bench.auditing.verdicts import FELL, INCONCLUSIVE, Rules
from bench.core.errors import InputError
from bench.report.document import write_csv


def gate(options: Namespace) -> int:
    """Returns the exit code."""
    rules = Rules(options.threshold, options.alpha, options.metric, options.large_fall)
    _check_outputs(options)
    files = PredictionFiles(options)
    scores = files.new_scores() if options.repair else None
    slices = as_slices(files.slices, len(files.labels))
    outcomes = matched(files.labels, files.old, files.new, slices, options.new_class, options.allow_unmatched)
    audit = compare(outcomes, rules)
    code = {FELL: 1, INCONCLUSIVE: 3 * options.strict}.get(audit.verdict, 0)
    print(audit)
    lines, repaired = _repair(scores, outcomes, audit, rules) if scores else ([], {})
    if lines:
        print("", *lines, sep="\n")
    if isinstance(options.repair, Path):
        offsets = {"class": repaired["classes"], "offset": repaired["offsets"]}
        if options.repair.suffix.lower() == ".csv":
            write_csv(pd.DataFrame(offsets), _in_folder(options.repair))
        else:
            _write_json(repaired, options.repair)
    if options.json:
        _write_json({"exit_code": code} | audit.to_dict() | ({"repair": repaired} if repaired else {}), options.json)
    if options.markdown:
        _in_folder(options.markdown).write_text(wording.markdown(audit, lines), encoding="utf-8")
    if options.broken:
        write_csv(files.rows(audit.broken), _in_folder(options.broken))
    if options.report:
        print(f"Report: {audit.save(options.report)}")
    return code


def _repair(scores: Scores, outcomes: Outcomes, audit: Audit, rules: Rules) -> tuple[list[str], dict[str, Any]]:
    """Fit the offsets, and audit their out-of-fold predictions against the old model."""
    from bench.auditing.offsets import repair

    names = list(dict.fromkeys(outcomes.names + scores.classes))
    rows = (outcomes.truth >= 0) & (outcomes.new >= 0) & ~np.isnan(scores.values).all(axis=1)
    found = repair(np.array(names, dtype=object)[outcomes.truth[rows]], scores.values[rows], scores.classes)
    predicted = outcomes.new.copy()
    predicted[rows] = pd.Index(names).get_indexer(found.predictions)
    again = compare_quietly(replace(outcomes, new=predicted, names=names), rules)
    lines = [repr(found)]
    if audit.flagged:
        fallen = audit.per_class["flagged"]
        old, new, mended = audit.per_class["before"], audit.per_class["after"], again.per_class["after"]
        lines.append(
            f"Mean {rules.metric} of the classes that fell: {old[fallen].mean():.1f} before the update, "
            f"{new[fallen].mean():.1f} after it, {mended[fallen].mean():.1f} with offsets."
        )
    still = ["overall accuracy"] * bool(again.overall["flagged"]) + again.flagged
    still += ["a slice"] * bool(again.per_slice["flagged"].any())
    lines.append(
        f"With offsets, a fall is shown in: {wording.some(still)}." if still else "With offsets, no fall is shown."
    )
    summary = {name: getattr(found, name) for name in ("helps", "accuracy_before", "accuracy_after", "classes")}
    return lines, summary | {"offsets": found.offsets.tolist(), "verdict": again.verdict, "flagged": again.flagged}


def _check_outputs(options: Namespace) -> None:
    used = {path.resolve() for path in (options.file, options.new_file) if path}
    for flag in ("json", "markdown", "broken", "repair"):
        if isinstance(path := getattr(options, flag), Path) and not path.is_char_device() and not path.is_fifo():
            if path.resolve() in used:
                raise InputError(f"--{flag} would overwrite {path}, which this command also uses. Name another file.")
            used.add(path.resolve())


def _in_folder(file: Path) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    return file


def _write_json(content: dict[str, Any], file: Path) -> None:
    _in_folder(file).write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")
