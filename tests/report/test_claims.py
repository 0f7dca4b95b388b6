"""An answer claims no more than its runs show."""

import numpy as np
import pandas as pd
import pytest
from made_up_stores import guesses, held_out, run, sweep

from bench.core.store import Record
from bench.report.answer import answer
from bench.report.build import build_report
from bench.report.caveats import unequal_seconds
from bench.report.intervals import change_variance
from bench.report.latest import with_latest
from bench.report.naming import axis_names, with_stems
from bench.report.paired import paired
from bench.report.results import load_tables
from bench.report.sections.curves import curves
from bench.report.sections.ranks import boards, ranks_frame

LABEL = (np.random.default_rng(0).random(400) < 0.2).astype(int)


def said(tmp_path, runs):
    results = with_latest(load_tables(sweep(tmp_path, runs)))
    return answer(results, paired(results), boards(results))


def learner(name, accuracy, seeds=1, **keys):
    return [run(name, LABEL, guesses(LABEL, accuracy, [seed, len(name)]), seed, **keys) for seed in range(seeds)]


def configured(runs, **config):
    for _, record in runs:
        record.facts["config"] |= config
    return runs


@pytest.mark.parametrize(("seeds", "is_tested"), [(1, False), (2, False), (3, True)])
def test_a_learner_that_varies_by_seed_is_tested_from_three_seeds_beside_one_run_of_another(tmp_path, seeds, is_tested):
    runs = learner("lucky", 0.95, seeds, varies=True) + learner("steady", 0.6)
    (pair,) = paired(load_tables(sweep(tmp_path, runs))).itertuples()
    assert pair.seeds == seeds
    assert np.isfinite([pair.ci95, pair.p]).tolist() == [is_tested] * 2
    assert ("Add seed=0-2" in pair.untested) != is_tested


def test_latest_needs_no_seeds_beside_a_learner_that_needs_none(tmp_path):
    assert "is significant" in said(tmp_path, learner("steady", 0.95, delay=0))[1]


def test_two_fixed_random_states_of_one_estimator_are_not_tested(tmp_path):
    def pinned(name, accuracy, state):
        return configured(learner(name, accuracy), learner={"_target_": "sklearn.X", "random_state": state})

    assert "untested. No seed covers" in said(tmp_path, pinned("a", 0.9, 0) + pinned("bb", 0.6, 1))[1]


def test_a_gap_that_shows_as_zero_is_a_tie(tmp_path):
    label = np.arange(4000) % 2
    nearly = np.where(np.arange(4000) == 0, 1, label)
    assert said(tmp_path, [run("a", label, label), run("b", label, nearly)])[1].startswith("a and b tie at 100.0")


def test_a_stream_of_one_class_is_not_ranked_and_a_tie_is_no_win(tmp_path):
    cases = {"won": (LABEL, 0.6), "tied": (LABEL, 1), "one": (0 * LABEL, 0.6)}
    runs = [
        run(name, label, guesses(label, accuracy, 0), path=path)
        for path, (label, second) in cases.items()
        for name, accuracy in (("a", 1), ("b", second))
    ]
    results = load_tables(sweep(tmp_path, runs))
    table = ranks_frame(results, boards(results))
    assert table[["method", "wins", "data_sets"]].to_numpy().tolist() == [["a", 1, 2], ["b", 0, 2]]
    gaps = paired(results).set_index("within")["difference"]
    assert gaps["all"] == pytest.approx(gaps[["won", "tied"]].mean())


@pytest.mark.parametrize("files", [1, 2])
@pytest.mark.parametrize("disagree", [True, False])
def test_there_is_no_single_winner_where_another_method_ranks_better(tmp_path, files, disagree):
    score = 0.1 + 0.2 * LABEL * disagree + 0.1 * np.random.default_rng(1).random(len(LABEL))
    runs = []
    for path in "ab"[:files]:
        runs += [*learner("cut", 0.8, path=path), run("timid", LABEL, 0 * LABEL, path=path, score=score)]
    text = said(tmp_path, runs)[1]
    assert "PR AUC" in text
    assert text.startswith("There is no single winner.") == disagree
    assert ("cut leads" in text) != disagree


def merged(seed, hits):
    """Four digits of ten test samples each, merged into two classes."""
    entry, _ = run("a", LABEL, LABEL, seed)
    entry["options"] |= {"dataset": "mnist", "stream": "by_class"}
    confusion = [[count, 10 - count][:: 1 if digit < 2 else -1] for digit, count in enumerate(hits)]
    arrays = {"confusion": [confusion], "arrived": [[100, 50, 10, 5]], "class_of": [0, 0, 1, 1]}
    arrays |= {"shares": [1, 0.5, 0.1, 0.05], "memory_counts": [0] * 4}
    config = {"dataset": {}, "diversity": {"_target_": "merge"}, "memory": {"_target_": "bench.CBRS", "size": 20}}
    facts = {"config": config, "class_names": ["0+1", "2+3"], "subclass_names": list("0123")}
    return entry, Record(facts, {name: np.array(values) for name, values in arrays.items()})


def test_the_answer_opens_with_the_scenario_and_tells_classes_from_subclasses(tmp_path):
    assert said(tmp_path, [merged(0, [10, 2, 5, 5])]) == [
        "Scenario: 4 classes, merged into 2, in mnist; thinned, with 20 samples of the commonest original class for "
        "one of the rarest; samples arrive one class after another; a replay memory holds 20 samples.",
        "The balanced accuracy is 55.0. The weakest class is 2+3, with a recall of 50.0 on 20 rows. "
        "Its weakest subclass is 1, with a recall of 20.0 on 10 rows.",
    ]


def test_two_seeds_give_no_interval_and_the_weakest_recall_is_the_table_s(tmp_path):
    text = said(tmp_path, [merged(0, [10, 10, 1, 1]), merged(1, [3, 3, 4, 4])])[1]
    assert text.startswith(
        "The balanced accuracy is 45.0. The weakest class differs by seed (2+3, 0+1), and has a recall of 20.0 on"
    )


@pytest.mark.parametrize(
    ("other", "engine", "is_said"),
    [("mine.Replay", "auto", True), ("bench.EWC", "auto", False), ("mine.Replay", "autograd", False)],
)
def test_seconds_are_called_unequal_where_own_code_meets_a_fast_network(tmp_path, other, engine, is_said):
    shared = {"model": {"_target_": "bench.MLP"}, "trainer": {"engine": engine}}
    runs = configured(learner("a", 0.9), learner={"_target_": "bench.Network"}, **shared)
    runs += configured(learner("b", 0.9), learner={"_target_": other}, **shared)
    results = load_tables(sweep(tmp_path, runs))
    assert bool(unequal_seconds(results, results.finished)) == is_said


@pytest.mark.parametrize("scored", [1, 2, 3])
def test_a_setting_compares_nothing_only_if_one_class_is_scored(scored, tmp_path):
    entry, record = held_out(0, 0.9, [1, 1, 1], {"dataset": "own", "memory": "cbrs"})
    record.arrays["confusion"][:, scored:] = 0
    assert bool(load_tables(sweep(tmp_path, [(entry, record)])).one_class_settings) == (scored == 1)


def test_options_that_would_share_a_name_are_named_in_full():
    runs = pd.DataFrame({"memory": ["mine", None], "loss": [None, "mine"]}, dtype=object)
    assert axis_names(runs, ["memory", "loss"]).tolist() == ["memory=mine", "loss=mine"]


def test_a_report_with_ranks_is_rebuilt_in_place(tmp_path, monkeypatch):
    monkeypatch.setattr("bench.report.build.write_page", lambda *page: None)
    runs = [run(name, LABEL, guesses(LABEL, 0.9, len(name)), path=path) for path in "xy" for name in ("a", "bb")]
    first = build_report(folder := sweep(tmp_path, runs))
    assert build_report(folder) == first


def test_the_variance_of_a_change_adds_a_hit_and_a_miss_to_each_side():
    assert change_variance(90, 60, 10) == pytest.approx(1e4 * (10 / 12 * 2 / 12 + 7 / 12 * 5 / 12) / 12)


def test_only_paths_are_shortened():
    runs = pd.DataFrame({"dataset": "file", "dataset.path": ["in/a.csv"], "encoder.name": "org/model-1.5"})
    assert with_stems(runs).iloc[0].tolist() == ["file", "a", "org/model-1.5"]


def test_a_method_without_an_error_has_no_weakest_class(tmp_path):
    assert "gets every scored row right" in " ".join(said(tmp_path, [run("a", LABEL, LABEL)]))


@pytest.mark.parametrize("checkpoints", [1, 2])
def test_a_curve_needs_two_checkpoints(checkpoints, tmp_path):
    results = load_tables(sweep(tmp_path, [held_out(0, 0.9, [1, 1], {"memory": "cbrs"}, checkpoints=checkpoints)]))
    assert any(curves(results)) == (checkpoints == 2)
