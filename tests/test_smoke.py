"""Whole sweeps: every option, a cluster launcher, users' files, and an installed wheel."""

import os
import shutil
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
from formats import write_cifar, write_idx
from support import EXAMPLES, ROOT, command

from bench.sweep.catalogue import CONF, PARTS, options

pytestmark = pytest.mark.smoke
GENERATED = {name for name in options("dataset", [CONF]) if "river" in (CONF / "dataset" / f"{name}.yaml").read_text()}
# The next test and tests/data run these.
ELSEWHERE = {"dataset": {"file", "banking77", "electricity", "weather", *GENERATED}, "encoder": {"text", "image"}}
ELSEWHERE["dataset"].remove("bananas")  # the learners of tables alone need one
ELSEWHERE["model"] = {"timm"}  # tests/neural/test_backbone.py


def sweep(line, cwd, name, **settings):
    result = command("bench.run", f"{line} name={name}", cwd, **settings)
    assert result.returncode == 0, result.stderr
    return pd.read_csv(cwd / "outputs" / name / "runs.csv")


def test_every_option_of_every_group(tmp_path):
    write_idx(tmp_path / "data")
    write_cifar(tmp_path / "data", 10)
    write_cifar(tmp_path / "data", 100)
    files = "dataset=fashion_mnist,kmnist,cifar10,cifar100 dataset.path=data model=convnet memory=cover memory.size=9"
    runs = pd.concat([sweep("experiment=smoke", tmp_path, "all"), sweep(f"{files} trainer.shift=1", tmp_path, "files")])
    for group in [*PARTS, "method"]:
        assert set(runs[group].dropna()) == set(options(group, [CONF])) - ELSEWHERE.get(group, set())
    assert runs["accuracy"].between(0, 100).all()


def test_digits_in_every_format_go_through_both_papers(tmp_path):
    subprocess.run([sys.executable, EXAMPLES / "export_digits.py"], cwd=tmp_path, check=True)
    data = "dataset=file dataset.path=digits.csv,digits.parquet,digits.npz,digits"
    papers = {
        "replay": "memory.size=50",
        "drift": "experiment=drift imbalance.minority=four latent=decoder latent.steps=50",
    }
    for name, paper in papers.items():
        runs = sweep(f"{data} {paper}", tmp_path, name)
        assert len(runs) == 4 and runs["accuracy"][:3].nunique() == runs["worst_subclass"][:3].nunique() == 1
        classes = pd.read_csv(tmp_path / "outputs" / name / "per_subclass.csv").set_index("subclass")
        assert set(classes.loc["seven", "run_id"]) == set(runs["run_id"])
        page = (tmp_path / "outputs" / name / "report.html").read_text()
        for weakest in classes.groupby("run_id")["accuracy"].idxmin():
            assert f"<td>{weakest}</td>" in page
    assert (tmp_path / "outputs" / "drift" / "figures" / "latent_film.gif").is_file()
    assert "The minority is: four." in (tmp_path / "outputs" / "drift" / "report.html").read_text()


def test_submitit_gives_the_same_tables_with_a_user_s_policy(tmp_path):
    line = f"-m -cd {EXAMPLES / 'own'} experiment=drift dataset=digits memory=nearest,cbrs memory.size=20 seed=0-2"
    launched = sweep(f"{line} hydra/launcher=submitit_local jobs=2 workers=1", tmp_path, "launched")
    shutil.rmtree(tmp_path / "outputs")
    pd.testing.assert_frame_equal(
        launched.drop(columns="seconds"), sweep(line, tmp_path, "local").drop(columns="seconds")
    )


def test_a_wheel_compares_a_user_s_learners_with_ours_from_another_folder(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    shutil.copytree(EXAMPLES / "own", tmp_path / "own")
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    where = "from bench.sweep.catalogue import CONF; print(CONF)"
    assert str(tmp_path) in subprocess.check_output(
        [sys.executable, "-c", where], cwd=tmp_path, env=environment, text=True
    )
    line = "-cd own memory=nearest imbalance.factors=[0.03] model.hidden=[50]"
    runs = sweep(f"{line} learner=network,slda,nearest_mean,anchored", tmp_path, "wheel", env=environment)
    assert runs["accuracy"].min() > 55 and runs["memory"].isna().tolist() == [False, True, True, False]
    penalised = sweep(f"{line} learner=anchored learner.strength=0.01,10", tmp_path, "wheel", env=environment)
    assert penalised["accuracy"][0] == runs["accuracy"][3] > penalised["accuracy"][1] + 10


def commands_on(page):
    """Those of the page's first worked example."""
    block = (ROOT / "docs" / page).read_text().partition("## A worked example")[2].partition("```sh\n")[2]
    return [line.removeprefix("python -m bench.run ") for line in block.partition("```")[0].splitlines()]


def test_the_worked_example_for_reproducing_the_papers(tmp_path):
    (line,) = commands_on("reproduction.md")
    accuracy = sweep(line, tmp_path, "papers").groupby("memory")["accuracy"].mean()
    assert accuracy["dcbrs"] > accuracy["reservoir"]


def test_the_worked_example_for_comparing_methods(tmp_path):
    subprocess.run([sys.executable, EXAMPLES / "export_digits.py"], cwd=tmp_path, check=True)
    (line,) = commands_on("choosing.md")
    assert sweep(line, tmp_path, "first")["balanced_accuracy"].min() > 80


def test_the_worked_example_for_deploying_a_classifier(tmp_path):
    subprocess.run([sys.executable, EXAMPLES / "deploy.py"], cwd=tmp_path, check=True)
    assert command("bench.monitor", "log.csv --since 2500", tmp_path).returncode == 0


def test_the_search_with_optuna_draws_only_its_last_sweep(tmp_path):
    subprocess.run([sys.executable, EXAMPLES / "search.py"], cwd=tmp_path, check=True)
    assert len(list(tmp_path.glob("outputs/*/sweep.json"))) == 5
    assert [page.parent.name for page in tmp_path.glob("outputs/*/report.html")] == ["best"]
