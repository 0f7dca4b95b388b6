import sys

import pandas as pd
import pytest
import yaml
from support import composer, write

from bench import tune
from bench.core.errors import InputError
from bench.sweep.search import Search, Tuning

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


def test_any_keys_are_searched_an_edge_is_widened_and_the_saved_score_is_the_winner_s_own(tmp_path, monkeypatch):
    files = {
        "own/peaked.py": PEAKED,
        "own/learner/peaked.yaml": "_target_: peaked.Peaked\nrate: 1.0\nmode: bad",
        "own/method/peaked.yaml": "# @package _global_\ndefaults:\n  - override /learner: peaked",
        "d.csv": "x,label\n" + "".join(f"{row % 10},{row % 10}\n" for row in range(200)),
    }
    monkeypatch.chdir(write(tmp_path, files))
    monkeypatch.setattr("bench.report.build.write_page", lambda *_: None)
    line = "-cd own experiment=own_data dataset.path=d.csv dataset.scale=none method=peaked debug=true"
    monkeypatch.setattr(sys, "argv", ["tune", *f"{line} learner.rate=0.1,1.0 learner.mode=bad,good".split()])
    assert tune.main() == 0
    saved = (tmp_path / "own" / "tuned" / "own_data" / "peaked.yaml").read_text()
    assert yaml.safe_load(saved) == {"learner": {"rate": 0.01, "mode": "good"}}
    assert "# 100.0 at learner.rate=0.01 " in saved and "# 70.0 at learner.rate=0.001 " in saved
    tried = pd.read_csv(tmp_path / "outputs" / "tuning_own_data" / "runs.csv")
    assert set(tried["split"]) == {"validation"} and set(tried["seed"]) == {100, 101, 102} and len(tried) == 18
    chosen = composer(tmp_path / "own").sweep(["experiment=own_data", "dataset.path=d.csv", "method=peaked"])
    assert chosen.runs[0].config["learner"]["rate"] == 0.01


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


def test_scores_are_never_averaged_over_different_learners():
    with pytest.raises(InputError, match="several settings of loss"):
        Tuning(composer(), ["experiment=drift", "method=er", "loss=ace,mean"], seeds=3)
