"""One prediction for one raw row: a loaded predictor, beside a scikit-learn pipeline with a 100-tree random forest.

python benchmarks/predictor.py [table.csv]    a file with a column `label`; else made-up orders
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import bench

ROWS, QUESTIONS = 5000, 300
LEARNERS = "grove,prototypes,slda,network"


def orders() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    kind = rng.choice(3, ROWS, p=[0.8, 0.15, 0.05])
    numbers = pd.DataFrame(rng.normal(kind[:, None] / 2, 1, (ROWS, 8))).add_prefix("x")
    shops = [f"shop{shop}" for shop in rng.integers(30, size=ROWS) + kind]
    return numbers.assign(shop=shops, device=rng.choice(["web", "app"], ROWS), label=kind)


def pipeline(table: pd.DataFrame) -> Callable[[pd.DataFrame], object]:
    features = table.drop(columns="label")
    numbers = features.select_dtypes("number").columns
    columns = ColumnTransformer(
        [
            ("numbers", StandardScaler(), numbers),
            ("categories", OneHotEncoder(handle_unknown="ignore"), features.columns.difference(numbers)),
        ]
    )
    return make_pipeline(columns, RandomForestClassifier(100, random_state=0)).fit(features, table["label"]).predict


def loaded_predictors(table: pd.DataFrame, folder: Path) -> dict[str, Callable[[pd.DataFrame], object]]:
    table.to_csv(folder / "table.csv", index=False)
    keys = [f"dataset.path={folder / 'table.csv'}", f"output_dir={folder}", f"learner={LEARNERS}", "save=[model]"]
    results, loaded = bench.run_sweep("experiment=prequential", "seed=0", *keys), {}
    for run in results.runs.itertuples():
        results.predictor(run.run_id).save(folder / "saved")
        loaded[run.learner] = bench.Predictor.load(folder / "saved").predict
    return loaded


def main() -> None:
    table = pd.read_csv(sys.argv[1])[:ROWS] if len(sys.argv) > 1 else orders()
    with tempfile.TemporaryDirectory() as folder:
        models = {"scikit-learn pipeline": pipeline(table), **loaded_predictors(table, Path(folder))}
    rows = [table.drop(columns="label")[row : row + 1] for row in range(QUESTIONS)]
    medians = {}
    for name, predict in models.items():
        seconds = []
        for row in rows:
            began = time.perf_counter()
            predict(row)
            seconds.append(time.perf_counter() - began)
        medians[name] = float(np.median(seconds))
        print(f"{name:22} {1e6 * medians[name]:7.0f} µs  {medians[name] / medians['scikit-learn pipeline']:.3f}")


if __name__ == "__main__":
    main()
