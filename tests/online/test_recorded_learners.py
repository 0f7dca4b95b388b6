"""The published tables rest on what these learners answer. If a record changes, regenerate the tables that use it."""

import io

import numpy as np
import pandas as pd
import pytest
import sklearn
from packaging.version import Version
from recorded import checksums, digest, outcome, recorded
from sklearn.naive_bayes import GaussianNB

import bench
from bench.online.baselines.nightly import Nightly
from bench.online.grove import long_memory, memory, sample
from bench.tables.encode.vectorizers import DenseVectorizer, RawVectorizer
from bench.tables.history.history import History

NAMES = np.array(["ok", "fraud", "refund", "late", "lost"])


def events(count, classes=3, seed=0):
    """Orders with gaps, a placeholder, spikes, categories that come and go, and a rule that turns half way."""
    rng, place = np.random.default_rng(seed), np.arange(count)
    x, user = rng.normal(size=(count, 3)), rng.integers(90, size=count)
    sign = np.where(place < count / 2, 1, -1)
    signal = sign * x[:, 0] + x[:, 1] * (user % 3 - 1) + (user % 7 == 0) + 0.3 * rng.normal(size=count)
    label = np.searchsorted(np.quantile(signal, 1 - 0.35 * 0.5 ** np.arange(classes - 1)), signal)
    label[: count // 10] = label[: count // 10].clip(max=1)
    rows = {
        "time": pd.Timestamp("2024-01-03") + pd.to_timedelta(np.cumsum(rng.integers(1, 2400, count)), "s"),
        "amount": np.where(rng.random(count) < 0.01, 1e4, 50 + 20 * x[:, 0]),
        "age": np.where(rng.random(count) < 0.1 + 0.2 * (label == 1), np.nan, x[:, 1]),
        "score": np.where(rng.random(count) < 0.1, -999, x[:, 2] * np.where(place < 0.6 * count, 1, 5)),
        "weight": np.where(rng.random(count) < 0.05, np.nan, rng.exponential(size=count)),
        "user": [f"u{one}" for one in user],
        "shop": rng.choice(["north", "south", "web", None], count),
        "batch": [f"b{one}" for one in place // 40],
        "zone": user % 5,
        "born": pd.Timestamp("1980-01-01") + pd.to_timedelta(100 * user, "D"),
    }
    return pd.DataFrame(rows | {"label": NAMES[label]})


def late_answers(predictor, rows, batch=20, delay=3):
    """Checksums of each tenth's probabilities, when labels come `delay` batches late."""
    parts, logs = [rows[first : first + batch] for first in range(0, len(rows), batch)], []
    for at, part in enumerate(parts):
        logs.append(predictor.observe(part, part.index).drop(columns="prediction"))
        if at >= delay:
            predictor.feedback(parts[at - delay].index, parts[at - delay]["label"])
    log = pd.concat(logs).to_numpy(float)
    return {f"tenth {at}": checksums(part[:, 1:]) for at, part in enumerate(np.array_split(log, 10))}


LEARNERS = {
    "grove": lambda: bench.Grove(random_state=0),
    "grove_unbalanced": lambda: bench.Grove(balanced=False, random_state=1),
    "prototypes": lambda: bench.Prototypes(per_class=8),
    "oob": lambda: bench.OOB(members=3, random_state=0),
    "uob": lambda: bench.UOB(members=3, decay=0.99, random_state=0),
    "rebalanced": lambda: bench.Rebalanced(bench.OOB(members=2), random_state=0),
    "refit": lambda: bench.Refit(GaussianNB(var_smoothing=0.01), every="3d", window="9d", random_state=0),
    "nightly": lambda: Nightly(trees=2, growth=0.5, random_state=0),
}


WITH_BOOSTING = pytest.mark.skipif(Version(sklearn.__version__) < Version("1.9"), reason="it grows other trees")


@pytest.mark.parametrize("name", [pytest.param(name, marks=[WITH_BOOSTING] * (name == "nightly")) for name in LEARNERS])
def test_a_learner_answers_as_it_did(name):
    rows = events(2400)
    schema = bench.Schema.infer(rows, label="label", time="time")
    found = late_answers(bench.Predictor(LEARNERS[name](), schema=schema), rows)
    assert found == recorded(f"learners/{name}", found)


@WITH_BOOSTING
def test_grove_answers_as_it_did_once_its_memories_are_full_and_mature(monkeypatch):
    for name, value in {"FIRST_FIT": 300, "FIRST_TREES": 900, "MATURE": 1200, "PAUSE": 20, "ROWS_A_TREE": 100}.items():
        monkeypatch.setattr(long_memory, name, value)
    monkeypatch.setitem(long_memory.SETTINGS, "max_features", 1.0)  # scikit-learn's draws may change with its version
    for module, name, value in [(sample, "LEAST_ROWS", 900), (sample, "MOST_ROWS", 900), (memory, "PER_CLASS", 300)]:
        monkeypatch.setattr(module, name, value)
    rows = events(2400, classes=2)
    schema = bench.Schema.infer(rows, label="label", time="time")
    found = late_answers(bench.Predictor(bench.Grove(random_state=0), schema=schema), rows)
    assert found == recorded("learners/grove_mature", found)


@pytest.mark.parametrize("time", ["time", None])
def test_the_history_has_the_features_that_it_had(time):
    rows = events(1500, classes=5)
    schema = bench.Schema.infer(rows, label="label", time=time)
    table, labels, history = schema.read(rows), pd.factorize(rows["label"])[0], History(schema)
    times, features, waiting = (rows["time"] - rows["time"][0]).dt.total_seconds().to_numpy(), [], []
    for part in np.split(np.arange(len(rows)), 50):
        own, stamps = history.see(table[part], times[part] if time else None)
        features.append(own)
        waiting.append((table[part], stamps, labels[part]))
        if len(waiting) > 2:
            history.learn(*waiting.pop(0))
    found = dict(zip(history.names, map(checksums, np.concatenate(features).T), strict=True))
    found = {name: own for name, own in found.items() if not name.startswith(("shop", "batch"))}  # like the user's
    assert found == recorded(f"features/history_{time or 'order'}", found)


@pytest.mark.parametrize("kind", ["raw", "dense", "at_hand"])
def test_a_table_is_encoded_as_it_was(kind):
    rows = events(2400)
    table, labels = bench.Schema.infer(rows, label="label").read(rows), pd.factorize(rows["label"])[0]
    if kind == "at_hand":
        features = (vectorizer := DenseVectorizer.for_rows(table[:2000], 3, True, False)).transform_all(table)
    else:
        vectorizer = RawVectorizer(table) if kind == "raw" else DenseVectorizer(table, 3)
        features = np.vstack([vectorizer.transform(table[at], labels[at]) for at in np.split(np.arange(2400), 48)])
    found = {"names": vectorizer.names[:20], "width": features.shape[1]}
    found |= {f"part {at}": checksums(part) for at, part in enumerate(np.array_split(features, 20, axis=1))}
    assert found == recorded(f"features/{kind}", found)


@pytest.mark.parametrize("name", ["grove", "prototypes", "oob"])
@pytest.mark.parametrize(("width", "classes"), [(2, 2), (40, 12)])
def test_a_bare_classifier_answers_as_it_did(name, width, classes):
    """The classes come in turn at first, and later their means swap."""
    rng = np.random.default_rng(0)
    labels = rng.choice(classes, 1200, p=(shares := 0.7 ** np.arange(classes)) / shares.sum())
    labels[:200].sort()
    rows = rng.normal(size=(classes, width))[np.where(np.arange(1200) < 900, labels, classes - 1 - labels)]
    rows = (rows + rng.normal(size=rows.shape)) * np.where(np.arange(1200) < 500, 1, 30)[:, None] ** (
        np.arange(width) == 0
    )
    model, found = LEARNERS[name](), {}
    for at, part in enumerate(np.split(np.arange(1200), [3, 30, 100, 200, 400, 600, 900, 1000])):
        found[f"part {at}"] = checksums(np.sqrt(model.partial_fit(rows[part], labels[part]).predict_proba(rows[::7])))
    assert found == recorded(f"learners/{name}_on_{width}_columns", found)


def any_service(seed):
    """What a predictor without a schema makes of a run of calls, in which columns and classes come and go."""
    rng, rows = np.random.default_rng(seed), events(260, seed=seed).drop(columns=["born", "batch"])
    rows["late"] = rows["amount"].where(rows.index > rng.integers(200))
    rows["echo"] = rows["label"].where(rows.index < rng.integers(200), "ok")
    rows["odd"] = rows["zone"].astype(object).where(rows.index != rng.integers(5, 300), ["soon", 0.5][seed % 2])
    rows["arrived"] = rows["time"] + pd.to_timedelta(rng.integers(20, size=len(rows)), "h")
    times = [{}, {"time": "time"}, {"time": "time", "label_time": "arrived"}][seed % 3]
    decision = [None, bench.Budget("fraud", 0.2), bench.Costs({"fraud": {"ok": 4}}), None][seed % 4]
    keys = {"decision": decision, "max_pending": [None, 30][seed % 2], "history": seed % 5 == 0, **times}
    predictor, first, found = bench.Predictor(bench.Prototypes(per_class=2), classes=["ok", "fraud"], **keys), 0, []
    for size in rng.choice([1, 4, 15, 40], 12):
        part, first = rows[first : first + size], first + size * (first + size < 220)
        given = part.dropna(axis=1, how="all").to_dict("records") if seed % 2 else part
        labels = part["label"].where(rng.random(size) < 0.9)
        if rng.random() < 0.4:
            found.append(outcome(lambda *both: len(predictor.learn(*both).classes_), given, labels))
        else:
            log = outcome(predictor.observe, given, part.index)
            found.append(log if isinstance(log, str) else digest(log["prediction"].tolist()))
            earlier = rows[max(first - 50, 0) : first : 2]
            found.append(outcome(predictor.feedback, earlier.index, earlier["label"]))
        found.append(predictor.schema and predictor.schema.yaml())
    predictor.save(file := io.BytesIO())
    predictor, asked = bench.Predictor.load(io.BytesIO(file.getvalue())), rows[-20:]
    numbers = [
        outcome(lambda call: checksums(call(asked)), call) for call in (predictor.predict_proba, predictor.explain)
    ]
    return [list(predictor.counts.values()), digest(found), *numbers]


@pytest.mark.parametrize("first", [0, 6])
def test_a_young_predictor_answers_any_calls_as_it_did(first):
    found = {f"seed {seed}": any_service(seed) for seed in range(first, first + 6)}
    assert found == recorded(f"learners/calls_from_{first}", found)
