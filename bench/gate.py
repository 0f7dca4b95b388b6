"""Exit with 1 if an update made a class significantly worse. Takes a table of label, old and new prediction."""

import argparse
from pathlib import Path

from bench.core.cli import run_command
from bench.core.errors import InputError

USUAL_NAMES = {
    "old": ["old", "old prediction", "old pred", "before"],
    "new": ["new", "new prediction", "new pred", "after"],
}


def main() -> int:
    parser = argparse.ArgumentParser("python -m bench.gate", description=__doc__)
    parser.add_argument("file", type=Path, help="CSV, TSV or Parquet, one row per sample")
    parser.add_argument("--threshold", type=float, default=0.0, help="the fall in recall to tolerate, in points (0)")
    parser.add_argument("--alpha", type=float, default=0.05, help="the chance of any false alarm (0.05)")
    parser.add_argument("--label", default="label", help="the column of true classes (label)")
    for which, names in USUAL_NAMES.items():
        parser.add_argument(f"--{which}", help=f"the column of {which} predictions ({', '.join(names)})")
    parser.add_argument("--allow-unmatched", action="store_true", help="accept names that look renamed or renumbered")
    parser.add_argument("--report", type=Path, metavar="FOLDER", help="also write report.html and its tables there")
    arguments = parser.parse_args()

    from bench.auditing.predictions import audit_predictions
    from bench.data.files.tabular import normal, read_table

    table = read_table(arguments.file, arguments.label, "--label")
    columns = [table.index(arguments.label, "--label")]
    for which, names in USUAL_NAMES.items():
        found = [name for name in table.names if normal(name) in names] or [which]
        if len(found) > 1 and not getattr(arguments, which):
            raise InputError(f"Both {found[0]!r} and {found[1]!r} could be the {which} predictions. Set --{which}.")
        columns.append(table.index(getattr(arguments, which) or found[0], f"--{which}"))
    if len(set(columns)) < 3:
        raise InputError("--label, --old and --new must name three different columns. Correct them.")
    labels, old, new = map(table.text, columns)
    result = audit_predictions(
        labels,
        old,
        new,
        threshold=arguments.threshold,
        alpha=arguments.alpha,
        allow_unmatched=arguments.allow_unmatched,
    )
    print(result)
    if arguments.report:
        print(f"Report: {result.save(arguments.report)}")
    return int(bool(result.flagged))


if __name__ == "__main__":
    run_command(main)
