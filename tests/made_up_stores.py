"""Stores of made-up predictions, written as the engine writes them."""

import numpy as np

from bench.core.store import MANIFEST, Record, Store, write_json
from bench.metrics.classification import log_metrics
from bench.metrics.jackknife import left_out_scores
from bench.metrics.log import PredictionLog

CLASSES = ["ok", "fraud"]
WINDOWS = 40
TESTED = 211  # rows a subclass; a prime, so that no mean lies where rounding could go either way


def guesses(label, accuracy, seed):
    return np.where(np.random.default_rng(seed).random(len(label)) < accuracy, label, 1 - label)


def run(learner, label, prediction, seed=0, path="/home/ann/data/orders.csv", delay=None, varies=False, **facts):
    """With a `delay`, it is a stream. `varies` says whether the learner could answer otherwise with another seed."""
    in_time, rows = delay is not None, np.arange(len(label))
    second = facts.pop("score", 0.1 + 0.5 * prediction + 0.3 * np.random.default_rng(0).random(len(label)))
    log = PredictionLog(CLASSES, rows, label, prediction, np.stack([1 - second, second], axis=1))
    ends = [part[-1] + 1 for part in np.array_split(rows, WINDOWS)] if in_time else [len(label)]

    def confusion(answers):
        return np.array([np.bincount(2 * label[:end] + answers[:end], minlength=4).reshape(2, 2) for end in ends])

    arrays = {"confusion": confusion(prediction), "arrived": confusion(label).sum(axis=2), "class_of": np.arange(2)}
    arrays |= {"shares": np.ones(2), "memory_counts": np.zeros(2, dtype=int), **left_out_scores(log, in_time)}
    arrays |= {"scored_row": rows, "scored_label": label, "scored_prediction": prediction}
    keys = {"dataset.path": path}
    if in_time:
        arrays |= {"scored_last_label": np.roll(label, 1), "confusion_last_label": confusion(np.roll(label, 1))}
        keys["evaluation.delay"] = delay
    facts = {
        "config": {"dataset": {"path": path}, "split": "test"},
        "class_names": CLASSES,
        "subclass_names": CLASSES,
        "metrics": log_metrics(log, in_time),
        "rows": {"all": len(label), "trained": len(label), "held_out": 0},
        "bytes": 100,
        "seconds": 1.0,
        "in_time_order": in_time,
        **facts,
    }
    options = {"dataset": "file", "imbalance": "none", "learner": learner, "method": "none", "experiment": "none"}
    entry = {"configuration": f"{learner} {keys}", "seed": seed, "options": options, "keys": keys}
    return entry | {"varies_by_seed": varies}, Record(facts, arrays)


def held_out(seed, skill, shares, options, keys=None, classes=None, checkpoints=3, slots=0, config=None, **more):
    """A run on a fixed test set, with a subclass for each of the `shares`. The rarer one is, the lower its recall."""
    shares, keys = np.array(shares, float), keys or {}
    rng, class_of = np.random.default_rng([seed, round(100 * skill)]), np.arange(len(shares)) % (classes or len(shares))

    def confusion(recalls):
        hits, counts = rng.binomial(TESTED, recalls), np.zeros((len(shares), class_of.max() + 1), int)
        counts[range(len(shares)), class_of] = hits
        counts[range(len(shares)), (class_of + 1) % counts.shape[1]] = TESTED - hits
        return counts

    arrived = np.outer(np.arange(1, checkpoints + 1), np.ceil(100 * shares)).astype(int)
    arrays = {"confusion": np.array([confusion(skill * shares**0.1) for _ in arrived]), "arrived": arrived}
    arrays |= {"class_of": class_of, "shares": shares, "memory_counts": rng.multinomial(slots, shares / shares.sum())}
    if options.get("stream") == "drift":
        arrays["confusion_before"] = confusion(np.full(len(shares), 0.85))
    if options.get("stream") == "tasks":
        arrays["ends_task"] = np.ones(checkpoints, bool)
    config = {"dataset": {}, "split": "test", "memory": {"size": slots}, **(config or {})}
    facts = {"config": config, "bytes": round(1e6 * skill) + slots, "bytes_with_weights": 3e6, "seconds": 10 * skill}
    facts |= {"flops": 10 ** (13 * skill), "rows": {"all": 9000, "trained": int(arrived[-1].sum()), "held_out": 600}}
    facts |= {"class_names": list(map(str, np.unique(class_of))), "subclass_names": list(map(str, range(len(shares))))}
    options = {"dataset": "mnist", "imbalance": "retention", "method": "none", "experiment": "none", **options}
    entry = {"configuration": f"{options} {keys}", "seed": seed, "options": options, "keys": keys}
    return entry, Record(facts, arrays | more)


def sweep(output_dir, runs, command="python -m bench.run", failed=(), **report):
    listed = [{"id": f"run{number}", **entry} for number, (entry, _) in enumerate(runs)]
    for number, (_, record) in enumerate(runs):
        if number not in failed:
            Store(output_dir).save(f"run{number}", record)
    report = {"baseline": "cbrs", "metric": "balanced_accuracy", "extras": [], "classes": [], **report}
    (folder := output_dir / "sweep").mkdir()
    write_json(folder / MANIFEST, {"command": command, "report": report, "ended": True, "runs": listed})
    return folder
