"""Measure the gate on an alerting model: two classes, of which one is rare, and scores."""

import argparse
import itertools
import logging
from collections.abc import Iterator

import numpy as np
import pandas as pd
from gate import exits

import bench
from bench.auditing.scores import two_columns
from bench.metrics.falls import pr_auc, ranking


def _logits(rng: np.random.Generator, label: np.ndarray, leads: list[float], shared: float = 0.8) -> np.ndarray:
    """Two models. In each the rare class leads by some standard deviations, and a part of the noise is shared."""
    noise = shared**0.5 * rng.normal(size=len(label)) + (1 - shared) ** 0.5 * rng.normal(size=(2, len(label)))
    return noise + np.outer(leads, label)


def false_alarms(trials: int = 100) -> Iterator[dict]:
    """Equally good models at threshold 0, with 5 slices. The new one's scores lie lower. In percent."""
    rng = np.random.default_rng(0)
    for (rows, rare), budget in itertools.product([(2000, 30), (5000, 500)], [None, 0.05]):
        label, audits = (np.arange(rows) < rare).astype(int), []
        for _ in range(trials):
            old, new = map(two_columns, _logits(rng, label, [2, 2]) - [[2], [4]])
            audits.append(bench.audit_predictions(label, old, new, budget=budget, slices=rng.integers(5, size=rows)))
        yield {"rows": rows, "rare": rare, "budget": budget} | exits(audits)


def updates(trials: int = 10) -> Iterator[dict]:
    """20,000 rows at threshold 2. A ruined model puts as many random rows on top as the class has. In percent."""
    rng = np.random.default_rng(0)
    for rare, update in itertools.product([40, 200], ["retrained", "better, with lower scores", "ruined"]):
        label, audits = (np.arange(20_000) < rare).astype(int), []
        for _ in range(trials):
            old, new = _logits(rng, label, [2.5, 3 if update.startswith("better") else 2.5]) - 2.5
            if update == "ruined":
                new[rng.choice(len(label), rare, replace=False)] = 6
            new -= 2 * update.startswith("better")
            audits.append(bench.audit_predictions(label, two_columns(old), two_columns(new), threshold=2))
        yield {"rare": rare, "update": update} | exits(audits)


def pr_auc_tails(trials: int = 1500) -> Iterator[dict]:
    """The approximate test of PR-AUC, by simulation, where the area falls by exactly the threshold."""
    rng, levels = np.random.default_rng(0), np.array([0.02, 1e-3])

    def scores(label: np.ndarray, lead: float, loss: float, on_top: float) -> np.ndarray:
        """Each model also puts some other rows on top, `on_top` for each of the class's."""
        logits = _logits(rng, label, [lead, lead - loss])
        return logits + 20 * (~label & (rng.random(logits.shape) < on_top / 9))

    for n in (10, 50, 300):
        label, worst = np.arange(10 * n) < n, np.zeros(len(levels))
        for case in itertools.product([1.5, 5], [0, 0.3], [0, 0.05]):
            many = np.arange(10**6) < 10**5
            before, after, _ = pr_auc.compared(many, *scores(many, *case))
            counts = [ranking.counts_of(pr_auc.compared(label, *scores(label, *case))[2]) for _ in range(trials)]
            p = ranking.p_value(np.transpose(counts), before - after if case[1] else 0)
            worst = np.maximum(worst, (p[:, None] < levels).mean(axis=0) / levels)
        yield {"samples": n} | {f"worst / {level:g}": round(w, 2) for level, w in zip(levels, worst, strict=True)}


def main() -> None:
    parts = {part.__name__: part for part in (false_alarms, updates, pr_auc_tails)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all")
    logging.disable(logging.WARNING)
    for name in parser.parse_args().parts or parts:
        print(f"\n{parts[name].__doc__}\n{pd.DataFrame(parts[name]()).to_string(index=False)}", flush=True)


if __name__ == "__main__":
    main()
