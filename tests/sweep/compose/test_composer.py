import itertools

import numpy as np
import pytest
from support import command, composer, configs, runs, train, write

from bench.core.errors import InputError
from bench.core.spec import select
from bench.sweep.catalogue import CONF, options
from bench.sweep.compose import Composer
from bench.sweep.compose.show import show
from bench.sweep.conduct import _check_baseline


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


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("memory=glob(x*)", "picks no option"),
        ("memory=cbr", "Unknown option memory=cbr. Choose from: cbrs"),
        ("trainer.typo=3", "unknown key. trainer=replay has: .*lr"),
        ("+typo=3", "unknown key"),
        ("learner=grove,refit learner.evry=7d", "unknown key"),
        ("trainer.optimizer=asgd", "Give trainer.lr too"),
        ("repeats=0", "repeats=0"),
        ("seed=4-0", "Write 0-4"),
        ("seed=-1", "seed=-1"),
        ("seed=abc", "seed='abc'"),
        ("seed=0-99999999999", "more than 100,000"),
        ("seed", "key=value"),
        ("memory=cbrs,", "Cannot read"),
        ("dataset=file", "dataset.path is required"),
        ("name=../x", "cannot name"),
        ("save=[weights]", "save="),
        ("~trainer.lr=5", "its value is 0.001"),
        ("~model", "every run needs one"),
        ("~trainer.typo", "unknown key"),
        ("workers=0", "workers=0"),
        ("split=train", "split='train'"),
        ("memory=none memory.size=0", "memory.size=0"),
        ("experiment=drift imbalance.mu=1 imbalance.minority=11", "no class"),
    ],
)
def test_bad_arguments(line, reason):
    with pytest.raises(InputError, match=reason):
        runs(f"dataset=digits {line}")


@pytest.mark.parametrize(
    ("line", "key", "wanted"),
    [
        ("learner=grove,refit learner.every=7d,14d", "learner.every", [None, "7d", "14d"]),
        ("method=er,slda learner.shrinkage=0.5", "learner.shrinkage", [None, 0.5]),
        ("learner=grove,sklearn +learner.estimator.alpha=2", "learner.estimator.alpha", [None, 2]),
        ("stream=tasks,shuffled stream.classes_per_task=5", "stream.classes_per_task", [5, None]),
    ],
)
def test_a_key_goes_to_the_options_that_have_it(line, key, wanted):
    assert [select(config, key) for config in configs(line)] == wanted


def test_a_user_s_option_cannot_hide_behind_a_built_in_one(tmp_path):
    (tmp_path / "memory").mkdir()
    (tmp_path / "memory" / "cbrs.yaml").touch()
    with pytest.raises(InputError, match="Rename it"):
        Composer([tmp_path])


def test_a_minority_that_two_classes_could_spell_needs_quotes(tmp_path):
    (tmp_path / "d.csv").write_text("x,label\n1,1.1\n2,1.1\n3,1.10\n4,1.10\n")
    line = f"experiment=drift dataset=file dataset.path={tmp_path / 'd.csv'}"
    with pytest.raises(InputError, match=r"could be class 1\.1 or 1\.10"):
        runs(f"{line} imbalance.minority=1.10")
    assert configs(f"{line} \"imbalance.minority='1.10'\"")[0]["imbalance"]["minority"] == "1.10"


def test_a_baseline_is_named_as_in_the_report():
    def check(baseline):
        line = f"dataset=digits memory=none,reservoir memory.size=10,20 report.baseline={baseline}"
        _check_baseline(composer().sweep(line.split()), runs(line))

    assert [check(name) for name in ("reservoir", "memory=none", "size=20")] == [None] * 3
    with pytest.raises(InputError, match=r"not in this sweep. Choose from: .*reservoir"):
        check("resevoir")


def test_dicts_merge_and_keys_and_groups_can_be_deleted():
    (config,) = configs("trainer.pretrain={epochs:2} ~memory.clusters ~trainer.shift=0 ~imbalance")
    assert config["trainer"]["pretrain"] == {"epochs": 2, "optimizer": "sgd", "lr": 0.05, "batch_size": 32}
    assert "clusters" not in config["memory"] and "shift" not in config["trainer"]
    assert config["imbalance"] == configs("imbalance=none")[0]["imbalance"]


@pytest.mark.parametrize(
    ("line", "group", "wanted"),
    [
        ("experiment=split_mnist stream=shuffled", "stream", "stream=shuffled"),
        ("experiment=split_mnist stream=by_class", "stream", "stream=by_class stream.order=ascending"),
        ("experiment=demo_dcbrs imbalance=long_tail", "imbalance", "imbalance=long_tail"),
        ("experiment=dcbrs_table2 diversity=none", "diversity", "diversity=none"),
        ("experiment=drift_figure1 stream=tasks", "stream", "stream=tasks"),
    ],
)
def test_swapping_a_group_under_an_experiment_drops_the_keys_that_the_new_option_lacks(line, group, wanted):
    assert configs(line)[0][group] == configs(wanted)[0][group]


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        (("job", "trainer.pretrain", None), "# @package trainer.pretrain\nepochs: 7\n"),
        (("job", "model.hidden", None), "- 250\n- 250\n"),
        (("hydra", "hydra.job", None), "config_name: config"),
    ],
)
def test_a_part_of_the_config_can_be_shown(capsys, arguments, shown):
    show(composer(), ["memory=cbrs,ring", "trainer.pretrain.epochs=7"], *arguments)
    assert shown in capsys.readouterr().out


def test_hydra_s_own_account_of_a_config(tmp_path):
    assert "memory/ring" in command("bench.run", "memory=ring seed=0-3 --info defaults", tmp_path).stdout


@pytest.mark.parametrize(
    "line",
    [
        "trainer.pretrain.epochs=1,2",
        "trainer.remember_pretraining=true,false",
        "memory=none memory.size=5,6 trainer.replay_size=3,4",
        "experiment=drift stream.cycles=1,2",
        "stream=shuffled evaluation.every=50 stream.checkpoints=2,3",
        "+trainer.optimizer.lr=0.1 trainer.lr=0.1,0.2",
        "learner=scr memory.size=20 imbalance.factors=[0.1] trainer.head=linear,ncm",
    ],
)
def test_a_key_that_cannot_matter_makes_no_second_run(line):
    (first, *others), kept = configs(f"dataset=digits model.hidden=[8] {line}"), runs(f"dataset=digits {line}")
    assert len(kept) == 1
    np.testing.assert_equal(train([first]), train([others[-1]]))


def test_an_optimizer_keeps_its_arguments_in_any_order_and_goes_by_its_name():
    for line in itertools.permutations(["+trainer.optimizer.eps=0.1,0.2", "trainer.optimizer=adamw"]):
        found = runs(f"dataset=digits {' '.join(line)}")
        assert [run.keys for run in found] == [
            {"trainer.optimizer": "adamw", "trainer.optimizer.eps": e} for e in (0.1, 0.2)
        ]


def test_1_and_1_0_are_one_setting_of_ours_but_two_of_a_library_s():
    assert len(runs("dataset=digits trainer.lr=1,1.0")) == 1
    assert len(runs("dataset=digits learner=river +learner.estimator.max_features=1,1.0")) == 2


def test_the_keys_of_a_run_name_its_protocol_and_keep_offline_methods_in_their_setting():
    found = runs("dataset=digits method=er,joint evaluation.every=200 protocol.mlp_hidden=[4]")
    assert [run.keys for run in found] == [{"evaluation.every": 200, "protocol.mlp_hidden": [4]}] * 2


@pytest.mark.parametrize(
    ("line", "skews"),
    [
        ("dataset=mnist", ("retention", "merge")),
        ("dataset=cifar10 method=er", ("retention", "merge")),
        ("dataset=file dataset.path=d.csv", ("none", "none")),
        ("dataset=electricity method=er", ("none", "none")),
        ("dataset=weather imbalance=long_tail", ("long_tail", "none")),
        ("dataset=weather imbalance.factors=[0.1]", ("retention", "none")),
        ("dataset=weather diversity.classes=2", ("none", "merge")),
        ("dataset=weather experiment=dcbrs_figure1", ("retention", "merge")),
        ("dataset=own", ("none", "none")),
        ("dataset=weather experiment=silent", ("none", "none")),
        ("dataset=weather experiment=asking", ("retention", "merge")),
    ],
)
def test_only_image_sets_are_thinned_and_merged_without_being_asked(tmp_path, line, skews):
    asking = "# @package _global_\ndefaults:\n  - override /imbalance: retention\ndiversity:\n  classes: 2"
    files = {"dataset/own.yaml": "_target_: own.load", "experiment/silent.yaml": "", "experiment/asking.yaml": asking}
    run = Composer([write(tmp_path, files)]).sweep(line.split()).runs[0]
    assert (run.options["imbalance"], run.options["diversity"]) == skews
    assert tuple(run.config[group]["_target_"].rpartition(".")[2] for group in ("imbalance", "diversity")) == skews
