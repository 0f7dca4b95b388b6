"""Write a sweep's tables, figures and page again from the stored runs, without training."""

import argparse
import functools
from pathlib import Path

from bench.core.cli import run_command
from bench.core.limits import available_cores


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.report", description=__doc__)
    parser.add_argument("folder", type=Path, nargs="+", help="a sweep's folder, such as outputs/dcbrs_table2")
    folders = parser.parse_args().folder
    from bench.report.build import build_report

    for folder in folders:
        build_report(folder, available_cores(), announce=functools.partial(print, flush=True))
        print(f"\nResults: {folder / 'report.html'}")
    return 0


if __name__ == "__main__":
    run_command(main)
