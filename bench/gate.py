"""Did an update make a classifier worse: overall, in a class or in a slice? Takes labels and both models' predictions.

Exit codes: 0, no fall is shown; 1, a fall; 2, bad input; 3, the update cannot be cleared.
"""

import argparse
import csv
from collections.abc import Sequence
from pathlib import Path

from bench.core.cli import run_command


def _names(text: str) -> list[str]:
    return next(csv.reader([text], skipinitialspace=True))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m bench.gate", description=__doc__, allow_abbrev=False)
    parser.add_argument("file", type=Path, help="a table with one row per sample; with two files, the old model's")
    parser.add_argument("new_file", type=Path, nargs="?", help="the new model's table, joined by --id")

    add = parser.add_argument_group("the verdict").add_argument
    add("--threshold", type=float, default=0.0, help="the fall to tolerate, in points (0)")
    add("--alpha", type=float, default=0.05, help="the chance of any false alarm (0.05)")
    metrics = ["all", "recall", "precision", "ranking", "pr_auc"]
    add("--metric", choices=metrics, default="all", help="what is tested in each class (all)")
    add("--budget", type=float, metavar="SHARE", help="both models flag this share of the rows, such as 0.05")
    add("--group", metavar="COLUMN", help="rows with one value of it, such as a user's, are one unit")
    add("--slice", action="append", default=[], metavar="COLUMN", help="also test accuracy at each of its values")
    add("--large-fall", type=float, metavar="POINTS", help="the fall that holding rules out (the threshold + 5)")
    add("--strict", action="store_true", help="exit with 3 if anything is inconclusive")

    add = parser.add_argument_group("the input").add_argument
    add("--label", default="label", help="the column of true classes (label)")
    for side in ("old", "new"):
        add(f"--{side}", help=f"the column of {side} predictions, or how its columns of scores begin ({side})")
    add("--id", metavar="COLUMN", help="names each sample, which then counts once (id)")
    add("--classes", type=_names, metavar="A,B,...", help="the classes, in the order of the scores")
    add("--new-class", action="append", default=[], metavar="CLASS", help="a class that the update adds")
    add("--allow-pending", action="store_true", help="leave out and count the rows without a label")
    add("--allow-abstain", action="store_true", help="count an empty prediction as wrong")
    add("--sheet", metavar="NAME", help="a workbook's worksheet")
    add("--any-case", action="store_true", help="take Fraud and fraud for one class")
    add("--allow-unmatched", action="store_true", help="accept names that look renamed or renumbered")

    add = parser.add_argument_group("the output").add_argument
    add("--json", type=Path, metavar="FILE", help="write every figure")
    add("--markdown", type=Path, metavar="FILE", help="write a summary that fits a pull request")
    add("--broken", type=Path, metavar="FILE", help="write the rows that were right and are now wrong, as CSV")
    add("--report", type=Path, metavar="FOLDER", help="write report.html and its tables")
    add("--repair", type=Path, nargs="?", const=True, metavar="FILE", help="fit an offset per class to the new scores")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_intermixed_args(arguments)

    from bench.auditing.gate.command import gate

    return gate(options)


if __name__ == "__main__":
    run_command(main)
