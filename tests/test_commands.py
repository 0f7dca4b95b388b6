"""The commands as users run them, in processes of their own."""

import os
import signal
import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest
from support import command, write

TINY = "dataset=digits memory.size=20 model.hidden=[16] trainer.steps_per_batch=1"
FAULTY = """
import os, signal, bench

class Faulty(bench.Reservoir):
    def __init__(self, fault: str):
        self.fault = fault

    def choose(self, sample, memory):
        if self.fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        return 1 / 0 if self.fault == "raise" else super().choose(sample, memory)
"""


def run(line, cwd, **options):
    return command("bench.run", line, cwd, **options)


def table(folder, name="runs"):
    return pd.read_csv(folder / f"{name}.csv").drop(columns="seconds", errors="ignore")


@pytest.mark.smoke
def test_a_finished_sweep_prints_the_same_without_training_or_torch(tmp_path):
    line = f"memory=reservoir,cbrs -m {TINY} seed=0-1 trainer.device=cpu"  # under auto, torch must try the GPUs
    first = run(line, tmp_path)
    listing_imports = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    again, help_ = run(line, tmp_path, env=listing_imports), run("--help", tmp_path, env=listing_imports)
    assert " pandas\n" in again.stderr and " torch\n" not in again.stderr + help_.stderr
    assert (first.returncode, again.returncode, help_.returncode) == (0, 0, 0)
    assert "4 to train" in first.stderr and "0 to train" in again.stderr
    assert first.stdout == again.stdout and "dcbrs_oracle" in help_.stdout
    (folder,) = tmp_path.glob("outputs/2*")
    assert {"run_id", "seed", "memory", "memory.size", "accuracy", "accuracy_before"} <= set(table(folder))
    (folder / "summary.csv").unlink()
    assert command("bench.report", str(folder), tmp_path).returncode == 0 and (folder / "summary.csv").is_file()


@pytest.mark.smoke
def test_bad_input_stops_the_whole_sweep_before_any_training(tmp_path):
    result = run(f"{TINY} trainer.lr=0.1,-1", tmp_path)
    assert result.returncode == 2 and result.stderr == "Error: trainer.lr=-1: input should be greater than 0.\n"
    assert not (tmp_path / "outputs").exists()


@pytest.mark.smoke
def test_a_failing_run_a_killed_worker_and_a_diverged_run_stop_no_other(tmp_path):
    (tmp_path / "own" / "memory").mkdir(parents=True)
    (tmp_path / "own" / "faulty.py").write_text(FAULTY)
    (tmp_path / "own" / "memory" / "faulty.yaml").write_text("_target_: faulty.Faulty\nsize: 20\nfault: none\n")
    faults = "memory=faulty memory.fault=raise,kill,none trainer=incremental trainer.lr=0.1,1e30"
    result = run(f"-cd own {TINY} {faults} name=x", tmp_path)
    runs = table(tmp_path / "outputs" / "x").set_index("run_id")
    assert result.returncode == 1 and "most recent call" not in result.stderr
    assert all(cause in result.stderr for cause in ("ZeroDivisionError", "was killed", "diverged"))
    assert runs["status"].tolist() == ["failed"] * 4 + ["finished", "failed"] and runs["accuracy"].count() == 1
    assert all(f"Run {run_id}" in result.stderr for run_id in runs.index[runs["status"] == "failed"])
    line = next(line for line in result.stderr.splitlines() if "ZeroDivisionError" in line)
    assert all(word in line for word in ("trainer=incremental", "memory.fault=raise", "trainer.lr=", "faulty.py, line"))
    assert "return 1 / 0 if" in (tmp_path / line.rpartition("Traceback: ")[2]).read_text()


@pytest.mark.smoke
def test_a_stopped_sweep_leaves_no_worker_and_ends_with_the_same_tables_on_any_number_of_workers(tmp_path):
    line = "dataset=digits memory.size=20 seed=0-11 name=x"
    for stop in (signal.SIGKILL, signal.SIGINT):
        done = len(list(tmp_path.glob("outputs/runs/[!.]*")))
        arguments = [sys.executable, "-m", "bench.run", *line.split(), "workers=2"]
        sweep = psutil.Popen(
            arguments,
            cwd=tmp_path,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
        )
        while len(list(tmp_path.glob("outputs/runs/[!.]*"))) == done:
            assert sweep.poll() is None
            time.sleep(0.01)
        helpers = sweep.children(recursive=True)
        os.killpg(sweep.pid, stop) if stop == signal.SIGINT else sweep.kill()
        assert "Traceback" not in sweep.communicate(timeout=60)[1] and sweep.returncode in (-9, 130)
        assert all(left.status() == psutil.STATUS_ZOMBIE for left in psutil.wait_procs(helpers, timeout=5)[1])
    assert " 0 stored" not in run(line, tmp_path).stderr
    run(f"{line} workers=1 output_dir=whole", tmp_path)
    for name in ("runs", "per_class", "memory"):
        pd.testing.assert_frame_equal(table(tmp_path / "outputs" / "x", name), table(tmp_path / "whole" / "x", name))


@pytest.mark.smoke
def test_debug_gives_a_working_breakpoint_and_a_full_traceback(tmp_path):
    stopping = FAULTY.replace("        if self.fault ==", "        breakpoint()\n        if self.fault ==", 1)
    write(
        tmp_path,
        {"own/faulty.py": stopping, "own/memory/faulty.yaml": "_target_: faulty.Faulty\nsize: 20\nfault: raise"},
    )
    result = run(f"-cd own {TINY} memory=faulty debug=true", tmp_path, input="p memory.size * 111\nc\n")
    assert "2220" in result.stdout and result.returncode == 1
    assert "most recent call" in result.stderr and result.stderr.endswith("ZeroDivisionError: division by zero\n")


def test_tuning_on_other_data_leaves_the_built_in_rates_alone(tmp_path):
    result = command("bench.tune", "experiment=leaderboard_drift method=er dataset=digits", tmp_path)
    assert result.returncode == 2 and "--config-dir" in result.stderr and not (tmp_path / "outputs").exists()


@pytest.mark.parametrize(("lost", "code"), [(30, 1), (2, 0)])
def test_the_gate(tmp_path, lost, code):
    rows = ["NA;NA;NA"] * 100 + ["=1+1;=1+1;NA"] * lost + ["=1+1;=1+1;=1+1"] * 70
    (tmp_path / "p.csv").write_text("Release 2\n\nLabel;Old prediction;new_prediction\r\n" + "\r\n".join(rows))
    result = command("bench.gate", "p.csv --threshold 5 --report page", tmp_path)
    assert result.returncode == code and ("FELL" in result.stdout) == bool(code)
    assert pd.read_csv(tmp_path / "page" / "per_class.csv", keep_default_na=False)["class"].tolist() == ["'=1+1", "NA"]
    assert command("bench.gate", "missing.csv", tmp_path).returncode == 2
