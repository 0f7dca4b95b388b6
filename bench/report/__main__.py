"""Write a sweep's tables, figures and page again from the stored runs, without training."""

import argparse
from pathlib import Path

from bench.core.cli import run_command


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.report", description=__doc__)
    parser.add_argument("folder", type=Path, nargs="+", help="a sweep's folder, such as outputs/dcbrs_table2")
    folders = parser.parse_args().folder
    from bench.report.build import build_report

    for folder in folders:
        print(f"{build_report(folder)}\n\nResults: {folder / 'report.html'}")
    return 0


if __name__ == "__main__":
    run_command(main)
