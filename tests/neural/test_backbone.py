import pytest
import torch
from support import configs, predictor_of, records, stored

import bench

timm = pytest.importorskip("timm")
TINY = "dataset=digits diversity.classes=2 imbalance.factors=[0.015] memory.size=8 trainer.steps_per_batch=1"


def saved_model(folder, kind="test_resnet"):
    timm.models._hub.save_for_hf(timm.create_model(kind), folder, safe_serialization=True)
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return saved_model(tmp_path_factory.mktemp("model"))


@pytest.mark.parametrize("kind", ["test_resnet", "test_vit"])
@pytest.mark.parametrize("train", ["head", "lora", "all"])
def test_only_the_chosen_weights_learn(tmp_path, kind, train):
    model = bench.Backbone((1, 8, 8), 3, str(saved_model(tmp_path, kind)), train, size=32).train()
    before, optimizer = {k: v.clone() for k, v in model.state_dict().items()}, torch.optim.SGD(model.parameters(), lr=1)
    model(torch.rand(4, 1, 8, 8)).square().sum().backward()
    optimizer.step()
    changed = [name for name, value in model.state_dict().items() if not torch.equal(value, before[name])]
    parts = {"head" if name.startswith("head.") else "lora" if "lora_" in name else "all" for name in changed}
    assert parts == {"head", train}


@pytest.mark.parametrize("method", ["er_ace", "derpp", "mir", "gss", "herding", "agem", "ewc", "scr", "pcr", "delta"])
def test_adapters_learn_by_any_replay_method_and_are_saved(folder, method):
    keys = f"{TINY} method={method} model=timm model.name={folder} model.train=lora model.size=8 memory.size=3"
    (record,) = records(configs(keys), ["model"])
    weights = predictor_of(record).estimator.learner.model.state_dict()
    assert any(value.any() for name, value in weights.items() if "lora_B" in name)


def test_other_weights_in_the_same_folder_make_another_run(tmp_path):
    line = f"{TINY} memory=cbrs model=timm model.name={saved_model(tmp_path / 'model')} model.size=8"
    trained = [stored(line, tmp_path)[1], stored(line, tmp_path)[1]]
    saved_model(tmp_path / "model")
    assert [*trained, stored(line, tmp_path)[1]] == [1, 0, 1]
