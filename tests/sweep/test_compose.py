import importlib

import pytest
from support import composer, configs, runs

from bench.core.errors import InputError
from bench.sweep import identity
from bench.sweep.catalogue import CONF, options
from bench.sweep.compose import Composer


def test_ranges_expand_for_integer_keys_only():
    assert [config["seed"] for config in configs("dataset=digits seed=0-2,7")] == [0, 1, 2, 7]
    assert [c["trainer"]["replay_size"] for c in configs("dataset=digits trainer.batch_size=3-4")] == [3, 4]
    assert [composer().sweep(["dataset=digits", f"name={name}"]).name for name in ("0-4", "007")] == ["0-4", "007"]


def test_the_drift_sweep_has_110_runs_because_mu_1_is_one_run():
    assert len(runs("experiment=drift imbalance.mu=1,10 imbalance.minority=0-9 seed=0-9")) == 110


def test_the_command_line_beats_an_experiment_s_grid_and_values():
    found = configs("experiment=drift_table1 seed=3 imbalance.minority=2 model.hidden=[7]")
    assert [(c["seed"], c["imbalance"]["mu"], c["model"]["hidden"]) for c in found] == [(3, 1, [7]), (3, 10, [7])]


@pytest.mark.parametrize("experiment", [name for name in options("experiment", [CONF]) if name != "smoke"])
def test_every_experiment_composes(experiment):
    from bench.report.build import check_extras

    sweep = composer().sweep([f"experiment={experiment}", "dataset=digits", "seed=0"])
    check_extras(sweep.report["extras"])
    assert sweep.runs and sweep.name == (None if experiment == "none" else experiment)


def test_an_id_follows_what_decides_the_result_and_nothing_else():
    def run_id(line):
        return runs(f"dataset=digits {line}")[0].id

    assert len({run_id(line) for line in ("", "seed=1", "trainer.lr=0.002", "split=validation", "dataset=mnist")}) == 5
    assert run_id("") == run_id("name=x workers=1 output_dir=y") == run_id("imbalance.factors=[0.01,0.05,0.1,0.3,1]")
    hashed = {file.parent.name for file in identity.source_files("bench.engine.stream")}
    assert {"learners", "memory", "data", "engine"} <= hashed and "report" not in hashed


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("memory=cbr", "Unknown option memory=cbr. Choose from: cbrs"),
        ("trainer.typo=3", "unknown key. trainer=replay has: .*lr"),
        ("+typo=3", "unknown key"),
        ("seed=4-0", "Write 0-4"),
        ("seed=-1", "seed=-1"),
        ("seed=abc", "seed='abc'"),
        ("seed=0-99999999999", "more than 100,000"),
        ("seed", "key=value"),
        ("memory=cbrs,", "Cannot read"),
        ("dataset=file", "dataset.path is required"),
        ("name=../x", "cannot name"),
        ("memory=reservoir,cbrs report.baseline=resevoir", "not in this sweep. Choose from: .*reservoir"),
        ("workers=0", "workers=0"),
        ("split=train", "split='train'"),
        ("memory=none memory.size=0", "memory.size=0"),
        ("experiment=drift imbalance.mu=1 imbalance.minority=11", "no class"),
    ],
)
def test_bad_arguments(line, reason):
    with pytest.raises(InputError, match=reason):
        runs(f"dataset=digits {line}")


def test_a_user_s_option_cannot_hide_behind_a_built_in_one(tmp_path):
    (tmp_path / "memory").mkdir()
    (tmp_path / "memory" / "cbrs.yaml").touch()
    with pytest.raises(InputError, match="Rename it"):
        Composer([tmp_path])


def test_a_module_in_a_namespace_package_is_hashed_with_its_helpers(tmp_path):
    (tmp_path / "nested" / "deep").mkdir(parents=True)
    (tmp_path / "nested" / "deep" / "net.py").write_text("from .helper import WIDTH\nclass Net:\n    build = None")
    (tmp_path / "nested" / "deep" / "helper.py").write_text("WIDTH = 1")
    Composer([tmp_path])
    importlib.invalidate_caches()
    assert {file.name for file in identity.source_files("nested.deep.net")} == {"net.py", "helper.py"}


def test_libraries_of_another_environment_are_not_hashed(tmp_path):
    (libraries := tmp_path / "base" / "site-packages").mkdir(parents=True)
    (libraries / "layered_library.py").touch()
    (tmp_path / "layered_user.py").write_text("import layered_library")
    Composer([tmp_path, libraries])
    assert {file.name for file in identity.source_files("layered_user")} == {"layered_user.py"}


def test_a_minority_that_two_classes_could_spell_needs_quotes(tmp_path):
    (tmp_path / "d.csv").write_text("x,label\n1,1.1\n2,1.1\n3,1.10\n4,1.10\n")
    line = f"experiment=drift dataset=file dataset.path={tmp_path / 'd.csv'}"
    with pytest.raises(InputError, match=r"could be class 1\.1 or 1\.10"):
        runs(f"{line} imbalance.minority=1.10")
    assert configs(f"{line} \"imbalance.minority='1.10'\"")[0]["imbalance"]["minority"] == "1.10"


@pytest.mark.parametrize("baseline", ["reservoir", "memory=none", "size=20"])
def test_a_baseline_is_named_as_in_the_report(baseline):
    line = ["dataset=digits", "memory=none,reservoir", "memory.size=10,20", f"report.baseline={baseline}"]
    assert composer().sweep(line).report["baseline"] == baseline
