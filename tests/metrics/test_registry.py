import re

import numpy as np
import pytest
from made_up_stores import guesses, run, sweep
from sklearn import metrics
from support import ROOT

from bench.metrics.counts import mean_of_defined
from bench.metrics.recall import percent
from bench.metrics.registry import METRICS, OfCounts
from bench.report.results import load_tables
from bench.report.summary import summarise

LABEL = (np.arange(400) % 4 == 0).astype(int)
PREDICTION = guesses(LABEL, 0.8, 0)


def test_the_report_s_metrics_of_counts_equal_scikit_learn_s(tmp_path):
    found = load_tables(sweep(tmp_path, [run("grove", LABEL, PREDICTION)])).runs.iloc[0]
    wanted = {
        "g_mean": 100 * np.sqrt(metrics.recall_score(LABEL, PREDICTION, average=None).prod()),
        "kappa": 100 * metrics.cohen_kappa_score(LABEL, PREDICTION),
        "macro_f1": 100 * metrics.f1_score(LABEL, PREDICTION, average="macro"),
    }
    assert found[list(wanted)].to_dict() == pytest.approx(wanted)


def test_one_entry_gives_a_metric_its_column_and_its_interval(tmp_path, monkeypatch):
    entry = OfCounts("precision", lambda counts: mean_of_defined(percent(counts.hits, counts.predicted)))
    monkeypatch.setitem(METRICS, entry.name, entry)
    summary = summarise(load_tables(sweep(tmp_path, [run("grove", LABEL, PREDICTION)], metric="precision"))).iloc[0]
    assert summary["precision"] == pytest.approx(100 * metrics.precision_score(LABEL, PREDICTION, average="macro"))
    assert 0 < summary["precision_ci95"] < 10


def test_the_manual_lists_every_metric_and_those_that_can_rank_first():
    table = (ROOT / "docs" / "results.md").read_text().partition("| metric | definition |")[2].partition("\n\n")[0]
    listed = [
        {name for cell in re.findall(r"^\| (`.*?) \|", part, re.MULTILINE) for name in re.findall(r"`(\w+)`", cell)}
        for part in table.split("| | |")
    ]
    ranking = {name for name, metric in METRICS.items() if metric.can_rank}
    assert listed == [ranking, METRICS.keys() - ranking]
