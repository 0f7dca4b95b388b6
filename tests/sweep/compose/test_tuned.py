"""Tuned values apply to the data that chose them, and no row that chose them is scored."""

import pytest
from support import composer, configs, write

import bench
from bench import tune
from bench.core.errors import InputError
from bench.report import facts
from bench.sweep.catalogue import CONF
from bench.sweep.compose import tuned

STREAM = "experiment=prequential dataset.path=a.csv"


@pytest.fixture
def own(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"a.csv": "first", "b.csv": "second", "copy.csv": "first"}))
    return tmp_path


def save(own, line, owner, values, has_record=False):
    runs = composer().sweep(line.split()).runs
    folder = own / "tuned" / runs[0].options["experiment"]
    settings = tuned.settings_of(run.config for run in runs) if has_record else {}
    return tuned.save(folder, owner, values, {tuned.problem_of(run.config) for run in runs}, settings, [])


def found(own, line, key="trainer.lr"):
    group, name = key.split(".")
    return [run.config[group].get(name) for run in composer(own).sweep(line.split()).runs]


def test_values_follow_the_content_of_a_file_and_not_its_name(own, caplog):
    save(own, STREAM, "er", {"trainer.lr": 0.7})
    assert found(own, "experiment=prequential method=er dataset.path=a.csv,copy.csv,b.csv") == [0.7, 0.7, 0.001]
    assert "er: run untuned on b," in caplog.text
    write(own, {"a.csv": "other rows"})
    assert found(own, f"{STREAM} method=er") == [0.001]


@pytest.mark.parametrize("change", ["evaluation=holdout", "dataset.label=y", "dataset.split_seed=1", "tuned=none"])
def test_values_do_not_pass_to_another_task_or_split(own, change):
    save(own, STREAM, "er", {"trainer.lr": 0.7})
    assert found(own, f"{STREAM} method=er {change}") == [0.001]


@pytest.mark.parametrize("has_record", [True, False])
@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("trainer.optimizer=adamw", "trainer.optimizer"),
        ("+trainer.optimizer.eps=0.1", "trainer.optimizer"),
        ("loss=mean", "loss"),
        ("model.hidden=[3]", "model.hidden"),
        ("evaluation.delay=5", "evaluation.delay"),
    ],
)
def test_values_stay_with_the_settings_that_chose_them(own, caplog, has_record, change, named):
    save(own, f"{STREAM} method=er", "er", {"trainer.lr": 0.7}, has_record)
    assert found(own, f"{STREAM} method=er {change}") == [0.001]
    assert f"er: run untuned, since the saved values were chosen with another {named}." in caplog.text


def test_values_chosen_with_a_change_need_that_change_and_say_when_they_apply(own, caplog):
    save(own, f"{STREAM} method=er trainer.optimizer=sgd", "er", {"trainer.lr": 0.7}, has_record=True)
    assert found(own, f"{STREAM} method=er trainer.optimizer=sgd,adam trainer.device=cpu") == [0.7, 0.001]
    assert "Tuned values apply, unless you add tuned=none: er trainer.lr=0.7." in caplog.text


def test_a_key_of_the_network_leaves_the_values_of_a_learner_without_one():
    line = "experiment=leaderboard_edges dataset=mnist seed=0 method=slda,cbrs memory.size=20"
    assert [job.is_tuned for job in composer().jobs(line.split())] == [True, False]


def test_tuning_again_replaces_only_the_values_for_the_same_data(own):
    for path, rate in [("a.csv", 0.1), ("b.csv", 0.2), ("a.csv", 0.3)]:
        save(own, f"experiment=prequential dataset.path={path}", "er", {"trainer.lr": rate})
    assert found(own, "experiment=prequential method=er dataset.path=a.csv,b.csv") == [0.3, 0.2]
    assert len(list(own.glob("tuned/prequential/*"))) == 2


def test_the_command_beats_tuned_values_and_interpolations_see_them(own):
    save(own, STREAM, "er", {"trainer.lr": 0.7, "trainer.batch_size": 3})
    assert found(own, f"{STREAM} method=er trainer.lr=0.2") == [0.2]
    assert found(own, f"{STREAM} method=er", "trainer.replay_size") == [3]


def test_a_swapped_option_gets_no_tuned_key_that_it_lacks(own):
    save(own, STREAM, "slda", {"learner.shrinkage": 0.7})
    assert found(own, f"{STREAM} method=slda learner=slda,network", "learner.shrinkage") == [0.7, None]


def test_one_tuned_run_takes_the_validation_rows_out_of_every_score(own):
    untuned = found(own, f"{STREAM} learner=slda,network", "evaluation.unscored")
    save(own, STREAM, "learner=slda", {"learner.shrinkage": 0.7})
    assert found(own, f"{STREAM} learner=slda,network", "evaluation.unscored") == [0.2, 0.2]
    assert found(own, f"{STREAM} learner=slda,network tuned=none", "evaluation.unscored") == untuned != [0.2, 0.2]
    assert found(own, f"{STREAM} learner=slda ++evaluation.unscored=0.5", "evaluation.unscored") == [0.5]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("++evaluation.unscored=0.1", "0.2 or more"),
        ("stream=shuffled", "file_order"),
        ("imbalance=long_tail", "imbalance=none"),
    ],
)
def test_a_command_that_would_score_the_validation_rows_is_refused(own, change, reason):
    save(own, STREAM, "er", {"trainer.lr": 0.7})
    with pytest.raises(InputError, match=reason):
        found(own, f"{STREAM} method=er {change}")


def test_a_user_s_values_beat_the_built_in_ones_and_a_file_without_a_record_is_noted(own, caplog):
    write(own, {"tuned/leaderboard_drift/er.yaml": "# @package _global_\ntrainer:\n  lr: 0.7"})
    assert set(found(own, "experiment=leaderboard_drift method=er seed=0")) == {0.7}
    assert "er.yaml does not say on which data" in caplog.text


@pytest.mark.parametrize("board", sorted(folder.name for folder in CONF.glob("tuned/*/")))
def test_every_built_in_file_applies_to_its_board(board):
    jobs = composer().jobs([f"experiment={board}", "seed=0"])
    saved = {file.stem for file in CONF.glob(f"tuned/{board}/*")}
    assert [job.is_tuned for job in jobs] == [job.chosen["method"] in saved for job in jobs]


def test_built_in_values_stay_with_their_data():
    rates = [
        config["trainer"]["lr"] for config in configs("experiment=leaderboard_drift method=er dataset=mnist,digits")
    ]
    assert (rates[0], rates[-1]) == (0.015, configs("experiment=drift")[0]["trainer"]["lr"])


def test_no_row_that_tuning_has_scored_is_scored_in_the_test(own, monkeypatch):
    def scored(results):
        return [set(results.predictions(run)["row"]) for run in results.runs["run_id"]]

    write(own, {"a.csv": "x,label\n" + "".join(f"{row % 7},{row % 2}\n" for row in range(203))})
    monkeypatch.setattr("bench.report.build.write_page", lambda *_: None)
    line = [*STREAM.split(), "debug=true", "save=[predictions]"]
    grid = ["learner=slda", "learner.shrinkage=0.1,0.2"]
    monkeypatch.setattr("sys.argv", ["tune", "-cd", str(own), "--budget", "2", *line, *grid])
    assert tune.main() == 0
    chose = set().union(*scored(bench.load_results("outputs/tuning_prequential")))
    tuned_rows, untuned_rows = scored(results := bench.run_sweep(*line, "learner=slda,prototypes", config_dir=own))
    assert facts.tuned_values(results)[0].startswith("Tuned values apply: slda learner.shrinkage=0.")
    assert tuned_rows == untuned_rows == set(range(max(chose) + 1, 203))
