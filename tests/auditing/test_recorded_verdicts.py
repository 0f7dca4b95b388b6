"""Every figure and sentence of the gate and the monitor, on made-up logs of each kind that they tell apart."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from recorded import checksums, digest, drawn, flat, numbered, outcome, recorded
from scipy.special import expit, softmax

import bench
from bench import gate
from bench.report import style
from bench.report.document import TableSection

NAMES = np.array(["cat", "dog", "fox"])
SINCE, CHANGE = 1500, 3000


def log_of(mix=(1, 1, 1), bias=(0, 0, 0), strength=2.2, rows=4500, seed=0):
    """A model of three classes. From CHANGE on, the mix, its bias and its strength are as given."""
    rng, later = np.random.default_rng(seed), np.arange(rows) >= CHANGE
    label = np.where(later, rng.choice(3, rows, p=np.divide(mix, sum(mix))), rng.choice(3, rows, p=[0.5, 0.3, 0.2]))
    signal = np.where(later, strength, 2.2)[:, None] * np.eye(3)[label] + rng.normal(size=(rows, 3))
    scores = softmax(2.2 * signal + np.outer(later, bias), axis=1)
    log = {"time": np.arange(rows), "label": NAMES[label], "prediction": NAMES[scores.argmax(axis=1)]}
    log["shop"] = np.where(rng.random(rows) < 0.3, "web", np.where(np.arange(rows) < 4000, "town", "new"))
    return pd.DataFrame(log).join(pd.DataFrame(scores, columns=NAMES).add_prefix("p_"))


def alerts_of(strength=1.5, rows=9000):
    """A model of a rare class, which it seldom names."""
    rng = np.random.default_rng(1)
    is_fraud = rng.random(rows) < 0.06
    score = expit(np.where(np.arange(rows) < 5000, 1.5, strength) * is_fraud + rng.normal(size=rows) - 2)
    said = np.where(score > 0.5, "fraud", "ok")
    return pd.DataFrame({"label": np.where(is_fraud, "fraud", "ok"), "prediction": said, "p_fraud": score}).assign(
        time=pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(rows), "h")
    )


def without_scores(log):
    return log[["time", "label", "prediction"]]


def labelled_where(log, chance):
    return log.assign(label=log["label"].where(np.random.default_rng(2).random(len(log)) < chance))


def with_delays(log):
    delay = np.random.default_rng(3).exponential(np.where(log["label"] == "dog", 500, 20))
    return log.assign(label_time=log["time"] + delay, label=log["label"].where(log["time"] + delay < len(log)))


def in_runs(log):
    """Errors come in bursts, in the reference too."""
    is_burst = np.repeat(np.random.default_rng(4).random(len(log) // 15) < 0.08, 15)
    return without_scores(log).assign(prediction=log["prediction"].mask(is_burst, "cat"))


def with_outages(log):
    is_out = log["time"].between(500, 540) | (log["time"] > 4300) | (log["time"] % 97 == 0)
    return without_scores(log).assign(prediction=log["prediction"].mask(is_out))


STEADY = (5, 3, 2)
FALLEN, MOVED, EARLY = log_of(STEADY, (0, -5, 0)), log_of((5, 0.3, 4)), np.arange(4500) < SINCE
LOGS = {
    "fall": (FALLEN, {"slices": "shop"}),
    "slight_fall": (without_scores(log_of(STEADY, (0, -2.4, 0), rows=3500)), {}),
    "moved_mix": (MOVED, {}),
    "moved_mix_unlabelled": (labelled_where(MOVED, EARLY), {}),
    "moved_mix_few_labels": (labelled_where(MOVED, np.where(EARLY, 1, 0.15)), {}),
    "rarer_unreviewed": (labelled_where(without_scores(MOVED), EARLY | (MOVED["prediction"] == "dog")), {}),
    "misfit": (labelled_where(log_of(STEADY, strength=0.5), np.where(EARLY, 1, 0.03)), {}),
    "flagged_first": (labelled_where(FALLEN, np.where(EARLY | (FALLEN["prediction"] == "fox"), 1, 0.4)), {}),
    "slow_class": (with_delays(log_of(STEADY)), {}),
    "runs": (in_runs(log_of(STEADY, (0, -4, 0))), {"threshold": 2}),
    "outages": (with_outages(log_of(STEADY)), {}),
    "few_rows": (without_scores(log_of(STEADY))[1440:1560], {}),
    "new_class": (without_scores(FALLEN).assign(label=FALLEN["label"].mask(FALLEN["time"] > 4400, "owl")), {}),
    "noise": (alerts_of(strength=0), {"since": "2024-05-01"}),
    "budget": (alerts_of(strength=0.5), {"since": "2024-05-01", "budget": 0.05}),
}


def saved(result, module, monkeypatch, tmp_path):
    """The page's sections in lines."""
    found = {}

    def write_page(folder, title, lines, source, sections):
        for one in sections:
            with style.style():
                own = list(map(" | ".join, one.rows())) if isinstance(one, TableSection) else drawn(one.draw())
            found.update(numbered(f"page {one.name}", [one.title, one.note, *own]))

    monkeypatch.setattr(f"bench.auditing.{module}.result.write_page", write_page)
    result.save(tmp_path)
    return found


@pytest.mark.parametrize("name", LOGS)
def test_the_monitor_finds_what_it_found(name, monkeypatch, tmp_path):
    log, keys = LOGS[name]
    result = bench.monitor(log, **{"since": SINCE, **keys})
    found = flat(result.to_dict()) | numbered("text", repr(result).splitlines())
    found |= saved(result, "monitor", monkeypatch, tmp_path) if name in ("fall", "noise") else {}
    assert found == recorded(f"monitor/{name}", found, tolerance=1e-3)


def test_no_fall_is_dated_before_it_began_where_flagged_rows_are_labelled_first():
    assert bench.monitor(LOGS["flagged_first"][0], SINCE).alarms["raised"].min() > CHANGE


def update(bias, rows=1200, classes=3, noise=0.6):
    """Two models' logits on the same rows."""
    rng = np.random.default_rng(0)
    label = rng.choice(classes, rows, p=(shares := 0.6 ** np.arange(classes)) / shares.sum())
    old = 2 * np.eye(classes)[label] + rng.normal(size=(rows, classes))
    return label, old, old + noise * rng.normal(size=old.shape) + np.pad(bias, (0, classes - len(bias)))


def of_a_rare_class(strength):
    rng = np.random.default_rng(0)
    label, noise = (rng.random(3000) < 0.08).astype(int), rng.normal(size=(2, 3000))
    return label, expit(2 * label + noise[0] - 2), expit(strength * label + 0.8 * noise[0] + 0.6 * noise[1] - 3)


def as_classes(label, old, new):
    return label, old.argmax(axis=1), new.argmax(axis=1)


AUDITS = {
    "fall": (update([0, -1.5]), {"slices": {"shop": np.arange(1200) % 3 // 2}}),
    "harmless": (update([0], noise=0.1), {"threshold": 1}),
    "groups": (update([0, -1]), {"group": np.argsort(np.argsort(update([0])[1][:, 1])) // 30}),
    "many_small_classes": (as_classes(*update([0, 0, 0, 0, -1.2, -9], 500, 12)), {"allow_unmatched": True}),
    "suspect": (as_classes(*update([0, 0, -1.6], 130)), {"alpha": 0.001}),
    "precision": (update([0, 0, 1.5]), {"metric": "precision"}),
    "scores": (of_a_rare_class(1), {}),
    "budget": (of_a_rare_class(1.7), {"budget": 0.05}),
}


@pytest.mark.parametrize("name", AUDITS)
def test_the_gate_finds_what_it_found(name, monkeypatch, tmp_path):
    columns, keys = AUDITS[name]
    result = bench.audit_predictions(*columns, **keys)
    found = flat(result.to_dict()) | numbered("text", result.markdown().splitlines())
    found |= saved(result, "gate", monkeypatch, tmp_path) if name == "fall" else {}
    assert found == recorded(f"gate/{name}", found)


@pytest.mark.parametrize("bias", [-1.5, -0.1])
def test_the_gate_s_command_repairs_as_it_did(bias, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    label, old, new = update([0, bias], noise=0.2)
    scores = [pd.DataFrame(own, columns=NAMES).add_prefix(f"{side}_") for side, own in (("old", old), ("new", new))]
    pd.concat([pd.Series(NAMES[label], name="label"), *scores], axis=1).to_csv("both.csv", index=False)
    code = gate.main(["both.csv", "--repair", "offsets.json", "--broken", "broken.csv"])
    found = flat(json.loads((tmp_path / "offsets.json").read_text())) | {"code": code}
    found |= numbered("text", capsys.readouterr().out.splitlines()[-4:])
    found |= {"broken": pd.read_csv("broken.csv").iloc[:3, :4].to_numpy().tolist()}
    assert found == recorded(f"gate/repair_{bias}", found, tolerance=1e-3)


def in_brief(result):
    """The last line, a digest of all words, and checksums of all numbers."""
    if isinstance(result, str):
        return result
    values = [one for own in flat(result.to_dict()).values() for one in (own if isinstance(own, list) else [own])]
    numbers = [np.nan if one is None else one for one in values if not isinstance(one, str)]
    words = [re.sub(r"[\d.,+ -]+", "", text) for text in [repr(result), *values] if isinstance(text, str)]
    return [repr(result).splitlines()[-1], digest(words), *checksums(np.arcsinh(numbers))]


def any_log(seed):
    """Of any size, classes, fault and way of labelling, with the options to read it by."""
    rng = np.random.default_rng(seed)
    rows, classes, since = rng.choice([400, 1500, 3000]), rng.choice([2, 2, 3, 7]), rng.choice([0.15, 0.4])
    later, shares = np.arange(rows) >= rng.uniform(0.4, 0.9) * rows, rng.choice([0.1, 0.5, 0.8]) ** np.arange(classes)
    moved = shares * np.exp(rng.normal(size=classes) * rng.choice([0, 0, 0.4, 1.5]))
    label = np.where(later, *(rng.choice(classes, rows, p=own / own.sum()) for own in (moved, shares)))
    strength = rng.choice([0.2, 1.5, 3, 3]) * np.where(later, rng.choice([1, 1, 0.8, 0.3]), 1)
    run = rng.choice([1, 1, 10])
    noise = np.repeat(rng.normal(size=(rows // run, classes)), run, axis=0)
    logits = strength[:, None] * np.eye(classes)[label] + noise + np.log(shares) / 2
    said = logits.argmax(axis=1)
    labelled = [1, 1, 0.5, np.where(said == 1, 1, 0.3), np.where(label == 1, 0.4, 1), np.where(later, 0.05, 1)]
    log = pd.DataFrame({"time": np.arange(rows) // rng.choice([1, 1, 50]), "label": label, "prediction": said})
    log = labelled_where(log, labelled[rng.integers(6)])
    log["prediction"] = log["prediction"].mask(np.repeat(rng.random(rows // 25) < rng.choice([0, 0, 0.04]), 25))
    keys = {"since": int(since * log["time"].max()), "threshold": rng.choice([0.0, 5, 5, 15]).item()}
    if rng.random() < 0.6:
        scores = softmax(logits, axis=1) if rng.random() < 0.7 else logits
        log = log.join(pd.DataFrame(scores).add_prefix("p_")[: rows if rng.random() < 0.85 else rows // 2])
        keys |= {"budget": 0.1} if classes == 2 and rng.random() < 0.4 else {}
    if rng.random() < 0.25:
        log["label_time"] = log["time"] + rng.exponential(np.where(label == said, 0.002, 0.1)) * log["time"].max()
        log["label"] = log["label"].mask(log["label_time"] > log["time"].max())
    if rng.random() < 0.25:
        log["id"] = np.where(rng.random(rows) < 0.05, "", (np.arange(rows) // 1.1).astype(int).astype(str))
    if rng.random() < 0.25:
        log["shop"], keys["slices"] = rng.choice(["web", "town", None], rows), "shop"
    return log, keys | {"allow_unmatched": True, "alpha": rng.choice([0.05, 0.2]).item()}


@pytest.mark.parametrize("first", [0, 25, 50])
def test_the_monitor_judges_any_log_as_it_did(first):
    logs = {f"seed {seed}": any_log(seed) for seed in range(first, first + 25)}
    found = {name: in_brief(outcome(bench.monitor, log, **keys)) for name, (log, keys) in logs.items()}
    assert found == recorded(f"monitor/any_from_{first}", found, tolerance=1e-3)


def any_update(seed):
    rng = np.random.default_rng(seed)
    rows, classes = rng.choice([40, 200, 800]), rng.choice([2, 2, 3, 9])
    label = rng.choice(classes, rows, p=(shares := rng.choice([0.15, 0.7]) ** np.arange(classes)) / shares.sum())
    old = rng.choice([0, 2, 2, 3]) * np.eye(classes)[label] + rng.normal(size=(rows, classes))
    new = (
        old
        + rng.choice([0, 0.3, 1]) * rng.normal(size=old.shape)
        + rng.choice([0, 0, -0.5, 1]) * np.eye(classes)[label]
    )
    new[:, 1] -= rng.choice([0, 0, 1, 20])
    forms = [lambda own: own, lambda own: softmax(own, axis=1), lambda own: own.argmax(axis=1).astype(float)]
    both = [forms[at](own) for at, own in zip(rng.integers(3, size=2) * (seed % 3 > 0), (old, new), strict=True)]
    for own in both if rng.random() < 0.3 else ():
        own[rng.random(rows) < 0.05] = np.nan
    keys = {"threshold": rng.choice([0.0, 2, 10]).item(), "allow_pending": True, "allow_abstain": True}
    options = [
        {"group": np.arange(rows) // 7},
        {"id": np.arange(rows) // 1.2},
        {"slices": rng.choice(list("abc"), rows)},
    ]
    options += [{"metric": ["recall", "precision", "ranking", "pr_auc"][seed % 4]}, {"budget": 0.2}, {"large_fall": 30}]
    for option in (option for option in options if rng.random() < 0.2):
        keys |= option
    label = np.where(rng.random(rows) < rng.choice([0, 0.1]), np.nan, label)
    return (label, *both), keys | {"allow_unmatched": True}


@pytest.mark.parametrize("first", [0, 25])
def test_the_gate_judges_any_update_as_it_did(first):
    updates = {f"seed {seed}": any_update(seed) for seed in range(first, first + 25)}
    found = {name: in_brief(outcome(bench.audit_predictions, *own, **keys)) for name, (own, keys) in updates.items()}
    assert found == recorded(f"gate/any_from_{first}", found)


def gate_files():
    """Each file's columns, by its name, and the flags for it."""
    label, old, new = update([0, -1], rows=150)
    truth, said = NAMES[label], {"old": NAMES[old.argmax(axis=1)], "new": NAMES[new.argmax(axis=1)]}
    p, q, ids = softmax(old, axis=1), softmax(new, axis=1), np.arange(150)
    some_missing, binary = np.where(ids % 9 == 0, "", truth), (label == 1).astype(int)

    def spread(prefix, values, names=NAMES):
        return {f"{prefix}{name}": own for name, own in zip(names, values.T, strict=False)}

    both = spread("old_", p) | spread("new_", q)
    gaps = spread("old_", p) | spread("new_", np.where(ids[:, None] % 7 == 0, np.nan, q))
    return {
        "spelled": [{"Label": truth, "before prediction": said["old"], "after": said["new"]}, ""],
        "two candidates": [{"label": truth, "old": truth, "old pred": truth, "new": truth}, ""],
        "one column": [{"label": truth, "old": truth}, "--new old"],
        "beside": [{"label": truth, **said, **both}, "--repair --strict"],
        "beside others": [{"label": truth, **said, **spread("old_", p[::-1]), **spread("new_", q)}, ""],
        "beside, one lacking": [{"label": truth, **said, **spread("old_", old[:, :2]), **spread("new_", q)}, ""],
        "no scores to repair": [{"label": truth, **said}, "--repair"],
        "gaps": [{"label": some_missing, **gaps}, "--repair --allow-pending --allow-abstain"],
        "label gaps": [{"label": some_missing, **said}, ""],
        "score gaps": [{"label": truth, **gaps}, ""],
        "numbered": [{"label": truth, **spread("a.", p, "012"), **spread("b.", q, "012")}, "--old a --new b" + CLASSES],
        "more numbered": [{"label": truth, "old": truth, **spread("new_", np.c_[q, q], "0123")}, CLASSES],
        "unlabelled class": [{"label": np.where(label == 2, "cat", truth), **both}, "--allow-unmatched"],
        "other logit": [{"label": truth, "old": truth, **spread("new_", new), "new_age": ids}, ""],
        "other column": [{"label": truth, **both, "new_age": ids, "new_note": truth}, ""],
        "two prefixes": [{"label": truth, "old": truth, **spread("new_p_", q), **spread("new_z_", new)}, ""],
        "one score": [{"label": binary, "old_score": p[:, 1], "new_score": q[:, 1]}, "--repair"],
        "confidence": [{"label": binary, "old": binary, "new": 1 - binary, "old_prob": p.max(axis=1)}, ""],
        "new class": [{"label": truth, **spread("old_", old[:, :2]), **spread("new_", new)}, "--new-class fox"],
        "no new class": [{"label": truth, **said}, "--new-class fox"],
        "renamed": [{"label": truth, "old": truth, "new": np.char.upper(said["new"])}, ""],
        "any case": [{"label": truth, "old": truth, "new": np.char.upper(said["new"])}, "--any-case"],
        "ids": [{"id": np.where(ids % 5, ids // 2, -1), "label": some_missing, **said}, "--allow-pending"],
        "users": [{"id": ids // 3, "label": truth, **said, "shop": ids % 2}, "--group id --slice shop"],
        "joined": [
            {"id": ids, "label": some_missing, "pred": said["old"]},
            {"id": ids, "label": truth, **spread("", q)},
            "",
        ],
        "other labels": [
            {"id": ids, "label": truth, "pred": truth},
            {"id": ids, "label": said["new"], "pred": truth},
            "",
        ],
        "other ids": [{"id": ids, "label": truth, "pred": truth}, {"id": ids + 2, "pred": truth}, ""],
        "no ids": [{"label": truth, "pred": truth}, {"pred": truth}, ""],
    }


CLASSES = " --classes cat,dog,fox"


def test_the_gate_reads_its_files_as_it_did(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    found = {}
    for name, (*tables, flags) in gate_files().items():
        for at, columns in enumerate(tables):
            pd.DataFrame(columns)[:: 1 - 2 * at].to_csv(f"{at}.csv", index=False)
        code = outcome(gate.main, [f"{at}.csv" for at in range(len(tables))] + flags.split() + ["--markdown", "a.md"])
        found[name] = [
            code,
            digest(capsys.readouterr().out),
            isinstance(code, int) and digest(Path("a.md").read_text()),
        ]
    assert found == recorded("gate/files", found)
