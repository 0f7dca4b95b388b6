"""Measure the gate: false alarms, power, a million rows, and the repair. docs/audit.md quotes the results."""

import argparse
import itertools
import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import binom

import bench
from bench.metrics.falls import precision, ranking, recall
from bench.metrics.falls.family import shares_of_alpha

ALPHA = 0.05
SLICES = 20
TRIALS = 200


def chance_of_alarm(n: int, lost: float, gained: float, threshold: float, level: float) -> float:
    """Of one test at one level, summed over all outcomes: p falls as more samples are lost."""
    gains = np.arange(binom.ppf(1e-12, n, gained), binom.isf(1e-12, n, gained) + 1).astype(int)
    low, high = np.zeros_like(gains), n - gains + 1  # the fewest lost samples that raise an alarm lie in (low, high]
    while (high - low > 1).any():
        middle = (low + high) // 2
        alarm = recall.p_value(np.stack([middle, gains, n - middle - gains]), threshold) < level
        low, high = np.where(alarm, low, middle), np.where(alarm, middle, high)
    return float(binom.pmf(gains, n, gained) @ binom.sf(high - 1, n - gains, lost / (1 - gained)))


def tails() -> Iterator[dict]:
    """Each test's exact chance of a false alarm, over its level. At most 1 everywhere bounds the whole family's."""
    for n, level in itertools.product([10, 30, 100, 1000, 5000], [0.02, 1e-3, 3e-5]):
        cases = itertools.product([0, 0.005, 0.02, 0.05], [0, 0.001, 0.01, 0.05, 0.2] + [0.45] * (n < 5000))
        worst = max(chance_of_alarm(n, noise + fall, noise, fall, level) for fall, noise in cases)
        yield {"samples": n, "level": level, "worst chance / level": round(worst / level, 3)}


def false_alarms(trials: int = TRIALS // 2) -> Iterator[dict]:
    """Whole audits with all tests on and 5 slices, in percent. Every test's true fall is the threshold."""
    rng = np.random.default_rng(0)
    for classes, n, threshold in [(2, 1000, 0), (10, 20, 0), (10, 1000, 2), (200, 50, 2)]:
        labels, audits = np.arange(classes * n) % classes, []
        for _ in range(trials):
            if threshold:  # errors go to the next class, so precision falls as recall does
                old, new = (_answers(labels, rng.random(len(labels)) < p) for p in (0.9, 0.9 - threshold / 100))
            else:
                shared = 3 * np.eye(classes)[labels] + rng.normal(size=(len(labels), classes))
                old, new = shared + rng.normal(size=(2, *shared.shape)) / 2
            slices = rng.integers(5, size=len(labels))
            audits.append(bench.audit_predictions(labels, old, new, threshold=threshold, slices=slices))
        yield {"classes": classes, "samples": n, "threshold": threshold, "scores": not threshold} | exits(audits)


def false_alarms_long() -> Iterator[dict]:
    """As false_alarms, with 1,000 trials a line."""
    return false_alarms(1000)


def harmless() -> Iterator[dict]:
    """Two equally good models, right 9 times in 10, at threshold 2. Each sample is redrawn with some chance."""
    rng = np.random.default_rng(0)
    for (classes, n), redrawn in itertools.product([(77, 40), (1000, 10)], [0.2, 1]):
        labels, audits = np.arange(classes * n) % classes, []
        for _ in range(TRIALS // 4):
            first, second, which = rng.random((3, len(labels)))
            old, new = _answers(labels, first < 0.9), _answers(labels, np.where(which < redrawn, second, first) < 0.9)
            audits.append(bench.audit_predictions(labels, old, new, threshold=2))
        yield {"classes": classes, "samples": n, "answers changed": 18 * redrawn} | exits(audits)


def _answers(labels: np.ndarray, is_right: np.ndarray) -> np.ndarray:
    return np.where(is_right, labels, (labels + 1) % (labels.max() + 1))


def exits(audits: list[bench.Audit]) -> dict[str, float]:
    fell, passed = np.mean([(audit.verdict == "fell", audit.passed) for audit in audits], axis=0)
    return {
        "exit 0": round(100 * passed, 1),
        "exit 1": round(100 * fell, 1),
        "exit 3": round(100 * (1 - fell - passed), 1),
    }


def groups() -> Iterator[dict]:
    """Users of 50 rows each, which a model gets all right or all wrong, or errs on one by one. In percent."""
    rng = np.random.default_rng(0)
    for users, together, fall, grouped in [
        (40, 50, 0, False),
        (40, 50, 0, True),
        (400, 50, 0, True),
        (40, 1, 10, True),
    ]:
        user, audits = np.repeat(np.arange(users), 50), []
        for _ in range(TRIALS // 2):
            draws = np.repeat(rng.random((2, len(user) // together)), together, axis=1)
            old, new = _answers(user % 4, draws[0] < 0.8), _answers(user % 4, draws[1] < 0.8 - fall / 100)
            audits.append(bench.audit_predictions(user % 4, old, new, group=user if grouped else None))
        yield {"users": users, "rows that err together": together, "fall": fall, "--group": grouped} | exits(audits)


def wiped() -> Iterator[dict]:
    """One class loses all its right samples, among classes of 40 samples that do not change. Exits, in percent."""
    for classes in (2, 10, 100, 1000):
        audits = []
        for n, right, threshold in itertools.product([8, 11, 40], [0.5, 1], [0, 2, 20]):
            labels = np.repeat(np.arange(classes), [n] + [40] * (classes - 1))
            old = _answers(labels, (labels > 0) | (np.arange(len(labels)) < right * n))
            audits.append(bench.audit_predictions(labels, old, np.maximum(old, 1), threshold=threshold))
        yield {"classes": classes, "cases": len(audits)} | exits(audits)


def ranking_tails() -> Iterator[dict]:
    """The approximate test of ranking, by simulation, where the area falls by exactly the threshold."""
    rng, levels = np.random.default_rng(0), np.array([0.02, 1e-3])
    for n in (10, 100, 1000):
        is_class, worst = np.arange(3 * n) < n, np.zeros(len(levels))
        for area, fall, missed in itertools.product([0.8, 0.97], [0, 0.02], [0, 0.02]):
            # The old model ranks a share of the class last, and the rest the better for it.
            shifts = np.sqrt(2) * ndtri([area / (1 - missed), area - fall])
            counts = []
            for _ in range(5000):
                noise = 0.9**0.5 * rng.normal(size=3 * n) + 0.1**0.5 * rng.normal(size=(2, 3 * n))
                old, new = noise + np.outer(shifts, is_class)
                old[:n][rng.random(n) < missed] = -np.inf
                lost = ranking.placements(is_class, old) - ranking.placements(is_class, new)
                counts.append(ranking.counts_of(ranking.influence(is_class, lost)))
            p = ranking.p_value(np.transpose(counts), fall)
            worst = np.maximum(worst, (p[:, None] < levels).mean(axis=0) / levels)
        yield {"samples": n} | {f"worst / {level:g}": round(w, 2) for level, w in zip(levels, worst, strict=True)}


def precision_tails() -> Iterator[dict]:
    """The approximate test of precision, by simulation, where precision falls by exactly the threshold."""
    rng, trials, levels = np.random.default_rng(0), 200_000, [0.02, 1e-3, 1e-4]
    for n in (10, 100, 1000, 5000):
        worst = np.zeros(len(levels))
        for old, agreed, ratio, fall in itertools.product([0.5, 0.98], [0.5, 0.98], [0.8, 1.25], [0, 0.05]):
            made = np.array([[old, 1 - old], [ratio * (old - fall), ratio * (1 - old + fall)]])
            both = agreed * made.min(axis=0)
            counts = rng.poisson(n * np.concatenate([both, *(made - both)]), (trials, 6))
            right, total = ((counts @ (np.hstack([precision.OLD, precision.NEW]) * k)) for k in (precision.RIGHT, 1))
            seen = (right / np.maximum(total, 1)) @ [1, -1]
            counts = counts[(total > 0).all(axis=1) & (seen > fall)].T
            counts = counts[:, _wald(counts, fall) > 1.5]
            for at, level in enumerate(levels):
                counts = counts[:, precision.least_drop(counts, -ndtri(level)) > fall]
                worst[at] = max(worst[at], counts.shape[1] / trials / level)
        yield {"predictions": n} | {f"worst / {level:g}": round(w, 2) for level, w in zip(levels, worst, strict=True)}


def _wald(counts: np.ndarray, fall: float) -> np.ndarray:
    """A cheap z that is larger than the test's, to pass over most outcomes."""
    (old, old_slope), (new, new_slope) = (precision._precision(counts, made) for made in (precision.OLD, precision.NEW))
    return (old - new - fall) / np.sqrt((counts * (old_slope - new_slope) ** 2).sum(axis=0) + 1e-12)


def power() -> Iterator[dict]:
    """The exact chance, in percent, of flagging one class's recall, at threshold 2, with 2% of samples gained."""
    for classes, n in itertools.product([10, 1000], [20, 100, 500, 2000]):
        level = ALPHA * shares_of_alpha({"recall": classes, "precision": classes}, 0)[1]
        chances = {fall: chance_of_alarm(n, 0.02 + fall / 100, 0.02, 0.02, level) for fall in (5, 10, 20, 50)}
        yield {"classes": classes, "samples": n} | {f"falls {k}": round(100 * v) for k, v in chances.items()}


def million() -> Iterator[dict]:
    """Whole commands, start-up included, on one file of 1,000 classes and 20 slices. The best of three."""
    with tempfile.TemporaryDirectory() as folder:
        file = str(Path(folder) / "predictions.csv")
        subprocess.run([sys.executable, __file__, "--write", file], check=True)  # a child inherits this process's peak
        commands = {
            "pandas.read_csv": ["-c", f"import pandas; pandas.read_csv({file!r})"],
            "bench.gate": ["-m", "bench.gate", file, "--threshold", "2", "--slice", "region", "--id", "id"],
        }
        for name, command in commands.items():
            wall, cpu, peak = np.min([_cost([sys.executable, *command]) for _ in range(3)], axis=0)
            yield {"command": name, "seconds": round(wall, 2), "CPU seconds": round(cpu, 2), "peak MB": round(peak)}


def _write_million(file: Path) -> None:
    rng, rows = np.random.default_rng(0), 10**6
    names, labels = np.array([f"intent_{i}" for i in range(1000)]), rng.integers(1000, size=rows)
    old, new = (names[np.where(rng.random(rows) < 0.9, labels, rng.integers(1000, size=rows))] for _ in range(2))
    region = np.array([f"region_{i}" for i in range(SLICES)])[rng.integers(SLICES, size=rows)]
    pd.DataFrame({"label": names[labels], "old": old, "new": new, "region": region}).to_csv(file, index_label="id")


def _cost(command: list[str]) -> tuple[float, float, float]:
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak


def retraining(folder: Path, pairs: int = 20) -> Iterator[dict]:
    """Banking77 at threshold 2: a linear SVM by SGD on TF-IDF, against the same with another seed. In percent."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import SGDClassifier

    train, test = (pd.read_csv(folder / f"{split}.csv") for split in ("train", "test"))
    words = TfidfVectorizer().fit(train["text"])
    x, x_test = words.transform(train["text"]), words.transform(test["text"])
    for name, options in {"to convergence": {}, "one pass": {"max_iter": 1, "tol": None}}.items():
        models = [SGDClassifier(random_state=seed, **options).fit(x, train["category"]) for seed in range(2 * pairs)]
        scores = [pd.DataFrame(model.decision_function(x_test), columns=model.classes_) for model in models]
        audits = [bench.audit_predictions(test["category"], *scores[at::pairs], threshold=2) for at in range(pairs)]
        changed = np.mean(
            [(old.idxmax(axis=1) != new.idxmax(axis=1)).mean() for old, new in itertools.pairwise(scores)]
        )
        accuracy = np.mean([audit.accuracy_before for audit in audits])
        yield {"trained": name, "accuracy": round(accuracy, 1), "answers changed": round(100 * changed, 1)} | exits(
            audits
        )


def embeddings(path: Path) -> dict[str, np.ndarray]:
    """From a folder with Banking77's train.csv and test.csv, or from an .npz of what this returns."""
    if path.suffix == ".npz":
        return dict(np.load(path))
    from sentence_transformers import SentenceTransformer

    encoder, arrays = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2"), {}
    for split in ("train", "test"):
        table = pd.read_csv(path / f"{split}.csv")
        arrays |= {f"x_{split}": encoder.encode(list(table["text"])), f"y_{split}": table["category"].to_numpy(str)}
    return arrays


def repair(path: Path, validation: bool, draws: int) -> Iterator[dict]:
    """Logistic regression on 60% of the training set, then on another such draw: whole, or with ten classes thinned."""
    from sklearn.linear_model import LogisticRegression

    data = embeddings(path)
    for seed in range(100 * validation, 100 * validation + draws):
        rng, x, y = np.random.default_rng(seed), data["x_train"], data["y_train"]
        x_test, y_test = data["x_test"], data["y_test"]
        if validation:  # up to 40 of each class, since the test set is balanced too
            order = pd.Series(y).sample(frac=1, random_state=seed)
            rank, size = order.groupby(order).cumcount(), order.groupby(order).transform("size")
            held = (rank < np.minimum(40, size // 3)).sort_index().to_numpy()
            x, y, x_test, y_test = x[~held], y[~held], x[held], y[held]
        thinned = rng.choice(np.unique(y), 10, replace=False)
        first, second = rng.random((2, len(y))) < 0.6
        kept = np.zeros(len(y), dtype=bool)
        for name in np.unique(y):
            rows = rng.permutation(np.flatnonzero(second & (y == name)))
            kept[rows[: max(1, round(0.15 * len(rows))) if name in thinned else None]] = True
        old, whole, harmed = (LogisticRegression(C=30, max_iter=300).fit(x[r], y[r]) for r in (first, second, kept))
        spared, mended = (bench.repair(y_test, m.decision_function(x_test), m.classes_) for m in (whole, harmed))
        right = [said == y_test for said in (old.predict(x_test), harmed.predict(x_test), mended.predictions)]
        recalls = [100 * rows[np.isin(y_test, thinned)].mean() for rows in right]
        yield {
            **dict(zip(["thinned: old", "new", "repaired"], recalls, strict=True)),
            "won back %": 100 * (recalls[2] - recalls[1]) / (recalls[0] - recalls[1]),
            **dict(zip(["all: old", "all: new", "all: repaired"], 100 * np.mean(right, axis=1), strict=True)),
            "helps": mended.helps,
            "unharmed: change": spared.accuracy_after - spared.accuracy_before,
            "unharmed: helps": spared.helps,
        }


def main() -> None:
    usual = {part.__name__: part for part in (false_alarms, groups, wiped, power, million)}
    parts = usual | {
        part.__name__: part for part in (false_alarms_long, harmless, tails, precision_tails, ranking_tails)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default the first {len(usual)}")
    parser.add_argument("--retraining", type=Path, help="gate harmless updates: a folder with Banking77's two files")
    parser.add_argument("--banking77", type=Path, help="measure the repair: a folder with train.csv and test.csv")
    parser.add_argument("--validation", action="store_true", help="on a part of the training set, with seeds from 100")
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--write", type=Path, help="only write the file of a million rows")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    if options.write:
        return _write_million(options.write)
    for name in options.parts or ([] if options.banking77 or options.retraining else usual):
        print(f"\n{parts[name].__doc__}\n{pd.DataFrame(parts[name]()).to_string(index=False)}", flush=True)
    if options.retraining:
        print(f"\n{retraining.__doc__}\n{pd.DataFrame(retraining(options.retraining)).to_string(index=False)}")
    if options.banking77:
        table = pd.DataFrame(repair(options.banking77, options.validation, options.draws)).astype(float)
        print(pd.concat([table, table.agg(["mean", "sem"])]).round(2).to_string())
    return None


if __name__ == "__main__":
    main()
