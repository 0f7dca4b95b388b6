import runpy

import numpy as np
import pandas as pd
import pytest
import torch
from support import EXAMPLES
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import bench


@pytest.mark.smoke
def test_the_example_flags_4_while_overall_accuracy_hardly_moves(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = runpy.run_path(str(EXAMPLES / "audit_update.py"))["result"]
    assert "4" in result.flagged and abs(result.accuracy_after - result.accuracy_before) < 1.5
    assert result.lost_to.loc["4"].idxmax() == result.latent_shift.set_index("class")["towards"]["4"] == "9"
    assert (tmp_path / "audit" / "report.html").read_text().count("data:image/png") == 6


def test_two_equally_good_models_rarely_raise_an_alarm():
    rng, labels = np.random.default_rng(0), np.arange(1500) % 5

    def predictions():
        return np.where(rng.random(1500) < 0.85, labels, rng.integers(5, size=1500))

    assert (
        np.mean([bool(bench.audit_predictions(labels, predictions(), predictions()).flagged) for _ in range(60)])
        <= 0.05
    )


def test_counts_by_hand(caplog):
    result = bench.audit_predictions(list("aaaabb"), list("aaabbb"), list("abcabb"))
    row = result.per_class.iloc[0]
    assert (row["before"], row["after"], row["lost"], row["gained"]) == (75, 50, 2, 1) and row["low"] < -25 < row[
        "high"
    ]
    assert result.lost_to.to_numpy().tolist() == [[0, 1, 1], [0, 0, 0]] and "'c' occurs only" in caplog.text


@pytest.mark.parametrize(("new", "reason"), [(["01", "02"], "one class"), (["a", "b"], "No new"), ([1], "shapes")])
def test_predictions_that_cannot_be_compared(new, reason):
    with pytest.raises(bench.InputError, match=reason):
        bench.audit_predictions([1, 2], [1, 2], new)


def test_models_are_left_as_they_were_and_a_shuffling_loader_keeps_pairs():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 3))
    model[2].eval()
    loader = DataLoader(TensorDataset(torch.randn(90, 4), torch.arange(90) % 3), 16, shuffle=True)
    result = bench.audit(model, model, loader, layer="1", class_names="xyz")
    assert not result.per_class["lost"].any() and result.latent_shift["moved"].max() < 1e-3
    assert [module.training for module in model] == [True, True, False, True] and not model[1].running_mean.any()
    with pytest.raises(bench.InputError, match="no layer"):
        bench.audit(model, model, loader, layer="head")


@pytest.mark.parametrize(
    ("labels", "old"), [(["cat", "dog"], ["cats", "dog"]), ([1, 2, 3], [0, 1, 2])], ids=["renamed", "renumbered"]
)
def test_a_class_under_two_names_is_refused_unless_the_user_vouches_for_them(labels, old):
    for before, after in ((old, labels), (labels, old)):
        with pytest.raises(bench.InputError, match=r"never predicts .* which is no label"):
            bench.audit_predictions(labels, before, after)
    assert bench.audit_predictions(labels, old, labels, allow_unmatched=True).accuracy_after == 100


def test_a_class_that_an_update_adds_or_abandons_is_audited():
    labels = ["a"] * 20 + ["b"] * 20
    assert bench.audit_predictions(labels, ["a"] * 40, labels).flagged == []
    assert bench.audit_predictions(labels, labels, ["a"] * 40, metric="recall").flagged == ["b"]


def test_data_frames_are_taken_and_other_data_or_models_are_named():
    model, x, y = nn.Linear(2, 2), torch.eye(2), torch.arange(2)
    frames = pd.DataFrame(x.numpy(), index=[7, 3]), pd.Series(y.numpy(), index=[7, 3])
    assert bench.audit(model, model, frames).per_class.equals(bench.audit(model, model, (x, y)).per_class)
    for before, data, reason in [
        (model.state_dict(), (x, y), "Give a torch module"),
        (model, [{"x": x, "z": y}], "dict without labels"),
        (model, (x, ["a", "b"]), "labels must be integers"),
    ]:
        with pytest.raises(bench.InputError, match=reason):
            bench.audit(before, model, data)
