"""Has a deployed classifier got worse? The command, and a stand-in for the function `bench.monitor`.

>>> import bench, pandas as pd
>>> log = pd.DataFrame({"time": range(400), "label": ["a", "b"] * 200, "prediction": ["a", "b"] * 200})
>>> bench.monitor(log, since=200, threshold=5).passed
True
"""

import argparse
import csv
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from bench.core.cli import run_command

DESCRIPTION = """Has a deployed classifier got worse: overall, in a class or in a slice? Takes its log.
Exit codes: 0, it held; 1, a fall; 2, bad input; 3, the log cannot tell."""


def _names(text: str) -> list[str]:
    return next(csv.reader([text], skipinitialspace=True))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m bench.monitor", description=DESCRIPTION, allow_abbrev=False)
    parser.add_argument("file", type=Path, help="a table with time, label and prediction, or p_CLASS columns")

    add = parser.add_argument_group("the verdict").add_argument
    add("--since", required=True, metavar="TIME", help="a date or a number; the rows before it are the reference")
    add("--threshold", type=float, default=5.0, help="the fall to tolerate, in points (5)")
    add("--alpha", type=float, default=0.05, help="the chance of any false alarm, however long the log grows (0.05)")
    add("--budget", type=float, metavar="SHARE", help="judge the best-scored share of rows as the alerts, as in 0.05")
    add("--slice", action="append", default=[], metavar="COLUMN", help="also watch accuracy at each of its values")

    add = parser.add_argument_group("the input").add_argument
    add("--time", metavar="COLUMN", help="when each prediction was made (time, or else row)")
    add("--label", default="label", metavar="COLUMN", help="the true class, empty until it is known (label)")
    add("--prediction", default="prediction", metavar="COLUMN", help="the predicted class (prediction)")
    add("--id", metavar="COLUMN", help="rows that repeat its value count once (id)")
    add("--classes", type=_names, default=[], metavar="A,B,...", help="the classes that have scores")
    add("--day-first", action=argparse.BooleanOptionalAction, help="whether 01/03/2025 is the first of March")
    add("--time-format", metavar="FORMAT", help="of the days, such as %%d%%m%%y; or number")
    add("--sheet", metavar="NAME", help="a workbook's worksheet")
    add("--any-case", action="store_true", help="take Fraud and fraud for one class")
    add("--allow-unmatched", action="store_true", help="accept classes that look alike or renamed")

    add = parser.add_argument_group("the output").add_argument
    add("--json", type=Path, metavar="FILE", help="write every figure")
    add("--markdown", type=Path, metavar="FILE", help="write a summary")
    add("--report", type=Path, metavar="FOLDER", help="write report.html, with each class over time")
    add("--repair", type=Path, metavar="FILE", help="write the offsets for the new mix")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)

    from bench.auditing.monitor.command import watch

    return watch(options)


class _Callable(ModuleType):
    """Importing this module binds it to `bench.monitor`, in place of the function. So a call of it is passed on."""

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        from bench.auditing.monitor.api import monitor

        return monitor(*arguments, **options)


if __name__ == "__main__":
    run_command(main)
else:
    sys.modules[__name__].__class__ = _Callable
