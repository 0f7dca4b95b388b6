"""River's streams, and imbalance in time."""

import numpy as np
import pytest
from support import composer, configs, runs

from bench.core.errors import InputError
from bench.core.spec import DataSpec
from bench.data.imbalance import Flip
from bench.data.river_sets import river
from bench.data.scenario import make_scenario

SEA = "river.datasets.synth.SEA"
IN_TIME = "experiment=prequential dataset=river dataset.name=SEA dataset.rows=600"


def scenario(line, seed=0):
    return make_scenario(DataSpec.of(configs(line)[0]), seed)


def test_each_seed_draws_its_own_stream_unless_the_data_has_a_seed():
    assert len({scenario(IN_TIME, seed).data.fingerprint for seed in (0, 1, 2)}) == 3
    assert len({scenario(f"{IN_TIME} dataset.seed=7", seed).data.fingerprint for seed in (0, 1)}) == 1


def test_the_seeds_of_a_generated_stream_share_a_configuration():
    found = runs(f"{IN_TIME} seed=0-2")
    assert len({run.id for run in found}) == 3
    assert len({run.configuration for run in found}) == 1


def test_nested_generators_are_seeded():
    settings = {"stream": {"_target_": SEA}, "drift_stream": {"_target_": SEA, "variant": 2}, "position": 100}
    first, again, other = (river("ConceptDriftStream", settings, rows=200, seed=seed).fingerprint for seed in (1, 1, 2))
    assert first == again != other


def test_concepts_take_turns():
    data = river("SEA", concepts=[{"variant": 2}, {"variant": 3}], cycles=2, rows=2000)
    threshold = np.repeat([7, 9.5, 7, 9.5], 500)
    assert ((data.inputs.numbers[:, :2].sum(axis=1) > threshold) == data.subclasses).all()


def test_a_gradual_change_mixes_the_concepts_within_its_width_only():
    data = river("Sine", concepts=[{"classification_function": f} for f in (0, 1)], width=1000, rows=3000)
    x, y = data.inputs.numbers.T
    is_second = (x >= np.sin(y)) == data.subclasses  # the second concept reverses the first
    assert is_second.reshape(6, 500).mean(axis=1) == pytest.approx([0, 0, 0.25, 0.75, 1, 1], abs=0.06)


def test_the_board_has_twenty_streams_that_need_no_download():
    grid = composer()._choices.load({"experiment": "leaderboard_streams"}).config["sweep"][0]
    names = set(grid.split()[0].removeprefix("dataset=").split(",")) - {"electricity", "weather"}
    assert len(names) >= 20
    for name in names:
        one = scenario(f"experiment=prequential dataset={name} dataset.rows=500")
        counts = np.bincount(one.labels[: len(one.labels) // 2] if "flip" in name else one.labels)
        assert counts.max() > 3 * counts.min(), name


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"name": "Sea"}, "River has no data set Sea"),
        ({"name": "Friedman"}, "is for regression"),
        ({"name": "SEA", "settings": {"variant": 9}}, "Cannot build River's SEA"),
        ({"name": "SEA", "settings": {"kind": 1}}, "Unknown key dataset.settings.kind"),
        ({"name": "SEA", "flip": True}, "Set dataset.mu"),
        ({"name": "ConceptDriftStream", "settings": {"width": 1}}, "use dataset.concepts"),
    ],
)
def test_bad_keys_are_named(keys, message):
    with pytest.raises(InputError, match=message):
        river(**keys)


@pytest.mark.parametrize("at", [0.3, 0.5])
@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.95, 0.05], [0.1, 0.2, 0.7]])
def test_a_flip_reverses_the_shares_at_its_place(shares, at):
    rng = np.random.default_rng(0)
    labels = rng.choice(len(shares), 20_000, p=shares)
    kept = labels[Flip(8, at).kept(labels, rng)]
    before, after = (np.bincount(part) for part in np.split(kept, [round(at * len(kept))]))
    common, rare = np.bincount(labels).argmax(), np.bincount(labels).argmin()
    assert before[common] / before[rare] == pytest.approx(8, rel=0.1)
    assert after[rare] / after[common] == pytest.approx(8, rel=0.1)


@pytest.mark.parametrize("imbalance", ["flip", "long_tail", "retention", "undersample imbalance.minority=3"])
def test_imbalance_drops_rows_but_keeps_their_order(imbalance):
    one = scenario(f"experiment=prequential dataset=digits imbalance={imbalance}")
    assert len(one.stream) < len(one.data.inputs)
    assert (np.diff(one.data.rows[one.stream]) > 0).all()


def test_a_flip_needs_every_class_on_both_sides():
    with pytest.raises(InputError, match="mixes its classes"):
        scenario("dataset=digits imbalance=flip")
    with pytest.raises(InputError, match="too few rows early or late"):
        Flip(10, 0.5).kept(np.repeat([0, 1, 2], 100), np.random.default_rng(0))
