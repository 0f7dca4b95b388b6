import dataclasses
import sys

import pandas as pd
import pytest
import yaml
from support import composer, write

from bench import tune
from bench.core.errors import InputError
from bench.core.store import Record
from bench.report.results import Tables
from bench.sweep.search import Search, Tuning

DATA = "experiment=own_data dataset.path=d.csv dataset.scale=none dataset.keep=[x]"
PEAKED = """
import math, torch, bench

class Peaked(bench.Learner):
    # Right on fewer samples the further `rate` is from 0.01, and on none unless `mode` is good.
    def __init__(self, task, rate: float, mode: str):
        super().__init__(task)
        self.wrong = 3 * round(abs(math.log10(rate) + 2)) if mode == "good" else 10

    def learn(self, x, y):
        pass

    def predict(self, x):
        labels = x[:, 0].long()
        return torch.eye(10)[torch.where(labels < self.wrong, (labels + 1) % 10, labels)]
"""


@pytest.fixture
def tuned_by(tmp_path, monkeypatch):
    files = {
        "own/peaked.py": PEAKED,
        "own/learner/peaked.yaml": "_target_: peaked.Peaked\nrate: 1.0\nmode: bad",
        "own/method/peaked.yaml": "# @package _global_\ndefaults:\n  - override /learner: peaked",
        "d.csv": "x,label\n" + "".join(f"{row % 10},{row % 10}\n" for row in range(200)),
    }
    monkeypatch.chdir(write(tmp_path, files))
    monkeypatch.setattr("bench.report.build.write_page", lambda *_: None)

    def tuned_by(line):
        monkeypatch.setattr(sys, "argv", ["tune", *f"-cd own debug=true {DATA} {line}".split()])
        return tune.main()

    return tuned_by


def test_any_keys_are_searched_an_edge_is_widened_and_the_saved_score_is_the_winner_s_own(tmp_path, tuned_by):
    assert tuned_by("method=peaked learner.rate=0.1,1.0 learner.mode=bad,good") == 0
    saved = (tmp_path / "own" / "tuned" / "own_data" / "peaked.yaml").read_text()
    assert yaml.safe_load(saved)["learner"] == {"rate": 0.01, "mode": "good"}
    assert "# 100 at learner.rate=0.01 " in saved and "# 70 at learner.rate=0.001 " in saved
    tried = pd.read_csv(tmp_path / "outputs" / "tuning_own_data" / "runs.csv")
    assert set(tried["split"]) == {"validation"} and set(tried["seed"]) == {100, 101, 102} and len(tried) == 18
    chosen = composer(tmp_path / "own").sweep([*DATA.split(), "method=peaked"])
    assert chosen.runs[0].config["learner"]["rate"] == 0.01


def test_a_learner_needs_no_method_file_and_what_is_skipped_is_told(tmp_path, tuned_by, capsys):
    assert tuned_by("learner=peaked,slda learner.mode=bad,good trainer.lr=0.1,0.2") == 0
    assert [line for line in capsys.readouterr().out.splitlines() if line.startswith("Skipped")] == [
        "Skipped learner.mode for learner=slda: it has no such key.",
        "Skipped trainer.lr for learner=peaked: it cannot change the result.",
        "Skipped trainer.lr for learner=slda: it cannot change the result.",
    ]
    assert [file.name for file in tmp_path.glob("own/tuned/own_data/*")] == ["learner=peaked.yaml"]
    chosen = composer(tmp_path / "own").sweep([*DATA.split(), "learner=peaked"])
    assert chosen.runs[0].config["learner"]["mode"] == "good"


@pytest.mark.parametrize(("metric", "best"), [("accuracy", 0.3), ("log_loss", 0.1)])
def test_the_metric_says_whether_lower_is_better(metric, best):
    tuning = Tuning(composer(), ["method=er", "trainer.lr=0.1,0.2,0.3"], seeds=3)
    runs = pd.DataFrame({"method": "er", "trainer.lr": [0.1, 0.2, 0.3], metric: [1.0, 2.0, 3.0]})
    others = {field.name: None for field in dataclasses.fields(Tables)}
    others["records"] = {"any": Record({"config": tuning.sweep().runs[0].config}, {})}
    tuning.score(Tables(**others | {"runs": runs.assign(run_id="any"), "manifest": {"report": {"metric": metric}}}))
    assert tuning.searches[0].best == (best,)


def test_a_method_that_lacks_the_command_s_key_searches_its_own_and_one_without_any_is_skipped():
    tuning = Tuning(composer(), ["experiment=drift", "method=ewc,er,prototypes", "learner.strength=1,10"], seeds=3)
    assert [search.keys for search in tuning.searches] == [["learner.strength"], ["trainer.lr"]]
    assert "prototypes: it has no key to tune." in tuning.skipped


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("experiment=drift", "Say what to tune"),
        ("learner=slda learner.shrinkag=1,2", "No method here has the key learner.shrinkag"),
        ("method=prototypes", "Nothing is left to tune"),
        ("method=er evaluation=prequential stream=shuffled", "stream=file_order"),
        ("experiment=drift method=er loss=ace,mean", "several settings of loss"),
    ],
)
def test_a_search_that_cannot_work(line, reason):
    with pytest.raises(InputError, match=reason):
        Tuning(composer(), line.split(), seeds=3)


def test_every_method_has_the_same_budget():
    tuning = Tuning(composer(), ["experiment=drift", "method=er,slda"], seeds=3)
    assert [search.keys for search in tuning.searches] == [["trainer.lr"], ["learner.shrinkage"]]
    for _ in range(9):
        for search in tuning.searches:
            search.scores = {candidate: -candidate[0] for candidate in search.candidates}
        tuning.widen(budget=5)
    assert [len(search.candidates) for search in tuning.searches] == [5, 5]
    assert tuning.searches[0].candidates[3:] == [(0.0045,), (0.0013,)]


def test_a_winner_inside_the_grid_ends_the_search_and_whole_numbers_stay_whole():
    search = Search("m", ["k"], [(2,), (4,), (8,)], {(2,): 1, (4,): 2, (8,): 0})
    assert search.beyond_the_edge() == []
    search.scores[(8,)] = 3
    assert search.beyond_the_edge() == [(16,)]
