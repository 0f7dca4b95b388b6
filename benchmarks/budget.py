"""How well a budget keeps its share and picks its rows, on a file with the columns time, label and label_time."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import bench

BLOCK = 10_000
HISTORY = 1_000  # rows that pass before a predictor that is called by hand is first asked


def by_sweep(path: Path, budget: bench.Budget) -> pd.DataFrame:
    keys = ["experiment=prequential", "learner=grove", f"dataset.path={path}", "dataset.time=time"]
    keys += ["dataset.label_time=label_time", "evaluation.unscored=0", "save=[predictions]", "debug=true"]
    keys += ["decision=budget", f"decision.positive={budget.positive}", f"decision.share={budget.share}"]
    with tempfile.TemporaryDirectory() as folder:
        results = bench.run_sweep(*keys, f"output_dir={folder}")
        return results.predictions(results.runs["run_id"][0])


def by_hand(path: Path, budget: bench.Budget, batch: int, observes: bool) -> pd.DataFrame:
    """Before each batch, it learns the rows whose labels have arrived."""
    rows = pd.read_parquet(path).sort_values("time", kind="stable", ignore_index=True)
    features, labels = rows.drop(columns=["label", "label_time"]), rows["label"].astype(str)
    order = rows["label_time"].argsort(kind="stable").to_numpy()
    arrived = np.searchsorted(rows["label_time"].to_numpy()[order], rows["time"].to_numpy())
    predictor, learned, log = bench.Predictor(bench.Grove(random_state=0), time="time", decision=budget), 0, []
    for start in range(HISTORY, len(rows), batch):
        if len(new := order[learned : arrived[start]]):
            unseen = new[new < HISTORY] if observes else new
            predictor.learn(features.iloc[unseen], labels.iloc[unseen])
            predictor.feedback(new, labels.iloc[new])  # it does not know the ids of the others
        learned, now = arrived[start], features[start : start + batch]
        if observes:
            log.append(predictor.observe(now, now.index))
        else:
            log.append(predictor.predict_proba(now).add_prefix("p_").assign(prediction=predictor.predict(now)))
    return pd.concat(log).assign(label=labels, row=lambda log: log.index)


def by_block(log: pd.DataFrame, budget: bench.Budget) -> pd.DataFrame:
    """In percent, for each whole block after the first."""
    found, name = [], budget.positive
    for number, block in log.groupby(log["row"] // BLOCK):
        if number and len(block) == BLOCK:
            is_flagged, top = block["prediction"] == name, block.nlargest(round(budget.share * BLOCK), f"p_{name}")
            found.append(
                [is_flagged.mean(), (block["label"][is_flagged] == name).mean(), (top["label"] == name).mean()]
            )
    table = 100 * pd.DataFrame(found, columns=["flagged", "precision", "precision of the top"])
    return table.assign(ratio=table["precision"] / table["precision of the top"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="a Parquet file")
    parser.add_argument("way", choices=["sweep", "observe", "predict"], help="how the rows are answered")
    parser.add_argument("--positive", default="1")
    parser.add_argument("--share", type=float, default=0.05)
    parser.add_argument("--batch", type=int, default=200, help="the rows of one call, by hand")
    options = parser.parse_args()
    budget = bench.Budget(options.positive, options.share)
    if options.way == "sweep":
        log = by_sweep(options.file, budget)
    else:
        log = by_hand(options.file, budget, options.batch, options.way == "observe")
    table = by_block(log, budget)
    print(table.agg(["min", "mean", "max"]).round(3).to_string())
    print(f"Of {len(table)} blocks, {(table['ratio'] >= 0.8).sum()} have four fifths of their top's precision.")
    print(f"Over all blocks: {np.average(table['precision'], weights=table['flagged']):.1f}")


if __name__ == "__main__":
    main()
