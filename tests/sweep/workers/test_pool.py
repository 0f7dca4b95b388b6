"""Workers under each start method, and the progress that they report."""

import multiprocessing
import re
from collections import deque

import numpy as np
import pytest
from support import composer, runs, write

from bench.core.cli import WATCHED
from bench.core.store import Store
from bench.sweep.workers import pool
from bench.sweep.workers.progress import ProgressBar
from bench.sweep.workers.runner import Runner

TASKS = """
import os, signal
from bench.sweep.workers import pool

def task(kind):
    if kind == "exit":
        os._exit(3)
    if kind == "interrupt":
        signal.raise_signal(signal.SIGINT)
    if kind == "count":
        pool.SECONDS_BETWEEN_REPORTS, count = 0, pool.RowCounter()
        count(10), count(5)
    return kind
"""
SLOW = """
import time, numpy as np, bench

class Slow(bench.Prototypes):
    def partial_fit(self, X, y, classes=None):
        time.sleep(0.02)
        return super().partial_fit(X, y, classes)
"""


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # which a sweep on the CPU sets


@pytest.mark.parametrize("method", [one for one in multiprocessing.get_all_start_methods() if one != "fork"])
def test_workers_report_progress_ignore_ctrl_c_and_outlive_each_other(method, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(write(tmp_path, {"pool_tasks.py": TASKS}))
    monkeypatch.setattr(pool, "START_METHOD", method)
    tasks, told = deque((kind, (kind,)) for kind in ("exit", "count", "interrupt")), []
    with pool.Pool(2) as workers:
        answers = dict(workers.run("pool_tasks.task", tasks, lambda *report: told.append(report)))
    assert answers.pop("exit") == pool.Failure("its worker was killed (exit code 3)", killed=True)
    assert answers == {"count": "count", "interrupt": "interrupt"}
    assert told == [("count", 10), ("count", 15)]
    assert not multiprocessing.active_children()


def test_a_spawned_worker_gives_this_process_s_result_and_moves_the_bar_within_a_run(tmp_path, monkeypatch, capsys):
    def trained(*keys):
        line = ["experiment=prequential", f"dataset.path={tmp_path / 'd.csv'}", "learner=slow", "workers=1", *keys]
        sweep = composer(tmp_path).sweep(line)
        with Runner(sweep) as runner:
            runner.check(found := runner.identify(lambda: None))
            assert runner.train(found) == []
        return found[0].id, Store(sweep.output_dir).load(found[0].id).arrays["confusion"]

    table = "x,label\n" + "".join(f"{row % 7},{row % 2}\n" for row in range(300))
    write(tmp_path, {"d.csv": table, "slow.py": SLOW, "learner/slow.yaml": "_target_: slow.Slow"})
    monkeypatch.setattr(pool, "START_METHOD", "spawn")
    monkeypatch.setenv(WATCHED, "1")
    spawned = trained(f"output_dir={tmp_path / 'spawned'}")
    shown = re.findall(r"([\d.]+)/300 .*?(\d)/1 runs", capsys.readouterr().err)
    assert [rows for rows, ended in shown if ended == "0" and 0 < float(rows) < 300]
    assert shown[-1] == ("300", "1")
    np.testing.assert_equal(spawned, trained(f"output_dir={tmp_path / 'here'}", "debug=true"))


def test_the_bar_ends_full_after_a_restart_and_after_more_or_fewer_rows_than_expected(capsys, monkeypatch):
    monkeypatch.setenv(WATCHED, "1")
    cohort = runs("dataset=digits seed=0-1")
    with ProgressBar("train", cohort, lambda run: 100, hidden=False) as bar:
        bar.reached(cohort, 150)
        bar.reached(cohort, 0)
        for run, rows in zip(cohort, (500, 20), strict=True):
            bar.reached([run], rows)
            bar.ended([run])
    assert re.search(r"200/200 .*2/2 runs\]\n$", capsys.readouterr().err)


def test_a_pipe_gets_four_lines_in_place_of_the_bar(capsys):
    cohort = runs("dataset=digits seed=0-1")
    with ProgressBar("train", cohort, lambda run: 100, hidden=False) as bar:
        for rows in range(200):
            bar.reached(cohort, rows)
        bar.ended(cohort)
    assert capsys.readouterr().err == "".join(f"train: {n}%, {2 * (n == 100)}/2 runs\n" for n in (25, 50, 75, 100))
