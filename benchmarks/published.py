"""Does today's code still give a published table? Run one seed of it again, and compare the accuracies.

python benchmarks/published.py dcbrs_table2 [seed=3] [dataset.path=...] [other overrides that narrow the sweep]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import pandas as pd

import bench
from bench.metrics.registry import METRICS

OUTPUTS = Path(__file__).parents[1] / "outputs"
NOT_NAMES = {"run_id", "configuration", "status", "task_ends", "experiment", "dataset.path", *METRICS}


def moved(name: str, overrides: list[str]) -> pd.Series:
    """For each run that both have, today's accuracy minus the published one."""
    given = {override.partition("=")[0] for override in overrides}
    usual = [f"{key}={value}" for key, value in (("experiment", name), ("seed", 0)) if key not in given]
    with tempfile.TemporaryDirectory() as folder:
        results = bench.run_sweep(*usual, *overrides, f"output_dir={folder}", report=False)
        results.runs.to_csv(file := Path(folder, "runs.csv"), index=False)
        today, published = pd.read_csv(file), pd.read_csv(OUTPUTS / name / "runs.csv")
    keys = [column for column in today if column in published and column not in NOT_NAMES]
    keys = [key for key in keys if published[key].nunique(dropna=False) > 1]
    today, published = (runs.set_index(runs[keys].map(str).agg(" ".join, axis=1)) for runs in (today, published))
    return (today["accuracy"] - published["accuracy"]).reindex(today.index)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", help="a folder of outputs/")
    parser.add_argument("overrides", nargs="*")
    options = parser.parse_args()
    gaps = moved(options.name, options.overrides)
    others = gaps[~(gaps.abs() < 1e-6)]
    print(f"{options.name}: {len(gaps) - len(others)} of {len(gaps)} runs give the published accuracy.")
    for run, gap in others.items():
        print(f"  {run}: {'not in the table' if pd.isna(gap) else f'{gap:+.2f}'}")
    sys.exit(bool(len(others)))
