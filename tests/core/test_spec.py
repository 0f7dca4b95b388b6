import pickle

import pytest
from support import configs

from bench.core.placement import placed
from bench.core.spec import RunSpec

LINE = "dataset=digits model.hidden=[8]"


@pytest.fixture
def spec():
    return RunSpec.of(configs(LINE)[0])


def test_an_option_of_a_run_takes_no_new_value(spec):
    with pytest.raises(TypeError):
        spec.trainer["lr"] = 1


def test_a_run_does_not_change_through_what_it_hands_out(spec):
    spec.model["hidden"].append(4)
    spec.learner_groups["model"]["hidden"].append(4)
    dict(spec.data.dataset).clear()
    assert spec == RunSpec.of(configs(LINE)[0])


def test_a_run_does_not_change_with_its_config():
    (config,) = configs(LINE)
    spec = RunSpec.of(config)
    config["model"]["hidden"].append(4)
    assert spec.model["hidden"] == [8]


def test_equal_runs_are_one_value(spec):
    assert len({spec, pickle.loads(pickle.dumps(spec)), placed(spec, "cuda:0")}) == 2
