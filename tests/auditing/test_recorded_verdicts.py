"""Every figure and sentence of the gate and the monitor, on made-up logs of each kind that they tell apart."""

import json

import numpy as np
import pandas as pd
import pytest
from recorded import drawn, flat, numbered, recorded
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
