"""Long tails, tasks of unequal size, Si-Blurry, domains, and a user's own stream."""

from dataclasses import replace

import numpy as np
import pytest
from support import EXAMPLES, composer, configs, spec

import bench
from bench.core.spec import DataSpec
from bench.data.domains import Domains
from bench.data.imbalance import long_tail
from bench.data.public import digits
from bench.data.scenario import make_scenario


def scenario(keys, seed=0):
    return make_scenario(spec(configs(f"dataset=digits diversity=none imbalance=none {keys}")[0]).data, seed)


def tasks_of(one):
    return [one.true_labels(ids) for ids in np.split(one.stream, one.task_ends[:-1])]


def test_long_tailed_cifar100_has_the_published_sizes():
    labels = np.arange(100).repeat(500)
    data = replace(digits(), subclasses=labels, train_size=len(labels))
    keys = configs("experiment=cifar100_lt")[0]["imbalance"]
    shares = long_tail(data, np.arange(100), np.random.default_rng(0), keys["mu"], keys["order"], keys["rounding"])
    sizes = np.round(500 * shares)
    assert (sizes.sum(), sizes.max(), sizes.min()) == (10_847, 500, 5)


@pytest.mark.parametrize("stream", ["by_class", "tasks", "tasks stream.order=ascending"])
@pytest.mark.parametrize(("order", "sign"), [("head_first", -1), ("tail_first", 1)])
def test_an_ordered_tail_follows_the_order_of_arrival(stream, order, sign):
    for seed in range(3):
        sizes = [
            len(task)
            for task in tasks_of(scenario(f"imbalance=long_tail imbalance.order={order} stream={stream}", seed))
        ]
        assert (sign * np.diff(sizes) >= 0).all()
        assert max(sizes) > 20 * min(sizes)


def test_an_ordered_tail_needs_classes_that_arrive_in_turn():
    with pytest.raises(bench.InputError, match="arrive in turn"):
        scenario("imbalance=long_tail imbalance.order=head_first stream=shuffled")


def test_tasks_may_differ_in_size():
    tasks = tasks_of(scenario("stream=tasks stream.order=ascending stream.classes_per_task=[5,1,4]"))
    assert [sorted(set(task)) for task in tasks] == [[0, 1, 2, 3, 4], [5], [6, 7, 8, 9]]
    with pytest.raises(bench.InputError, match="adds up to 9"):
        scenario("stream=tasks stream.classes_per_task=[5,4]")


@pytest.mark.parametrize("seed", range(4))
def test_si_blurry_keeps_disjoint_classes_in_one_task_and_moves_a_share_of_the_others(seed):
    sharp, blurred = (scenario(f"stream=si_blurry stream.blur={blur}", seed) for blur in (0, 0.4))
    spreads = [sum(label in task for task in tasks_of(one)) for one in (sharp, blurred) for label in range(10)]
    assert sorted(blurred.stream) == sorted(blurred.train)
    assert spreads[:10] == [1] * 10
    assert spreads[10:].count(1) == 5


@pytest.mark.parametrize("change", ["permuted", "rotated"])
def test_each_task_is_one_domain_with_every_class(change):
    one = scenario(f"stream=domains stream.tasks=4 stream.change={change}")
    domains = [set(one.data.subclasses[ids] % 4) for ids in np.split(one.stream, one.task_ends[:-1])]
    assert sorted(map(tuple, domains)) == [(0,), (1,), (2,), (3,)]
    assert all(len(set(task)) == 10 for task in tasks_of(one))
    assert np.bincount(one.data.subclasses[one.held_out], minlength=40).min() >= 8
    assert np.array_equal(one.true_labels(np.arange(1797)), digits().subclasses)


def test_held_out_images_are_changed_as_their_domain_s_training_images():
    one, plain = scenario("stream=domains stream.tasks=2 stream.change=rotated"), digits().inputs
    is_turned = one.data.subclasses % 2 == 1
    assert np.array_equal(one.data.inputs[is_turned], np.rot90(plain[is_turned], axes=(2, 3)))
    assert np.array_equal(one.data.inputs[~is_turned], plain[~is_turned])


def test_a_permutation_moves_the_pixels_of_all_images_and_channels_alike():
    images = np.arange(16).reshape(1, 1, 4, 4) + 100 * np.arange(6).reshape(2, 3, 1, 1)
    moved = (Domains(2, "permuted").shown(images, 1) % 100).reshape(6, 16)
    assert len(np.unique(moved, axis=0)) == 1
    assert sorted(moved[0]) == list(range(16)) != moved[0].tolist()


def test_the_example_stream_and_imbalance(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES / "own")
    line = ["dataset=digits", "diversity=none", "imbalance=one_common", "stream=two_rounds"]
    one = make_scenario(DataSpec.of(composer(EXAMPLES / "own").sweep(line).runs[0].config), 0)
    assert [task[0] for task in tasks_of(one)] == [*range(10)] * 2
    assert sorted(one.shares) == [0.1] * 9 + [1]


def leaking(candidates, rng):
    return bench.Stream([np.arange(1797)])


def too_many(data, class_of, rng):
    return np.full(len(class_of), 2)


@pytest.mark.parametrize(
    ("group", "name", "message"), [("stream", "leaking", "not for training"), ("imbalance", "too_many", "up to 1")]
)
def test_a_faulty_stream_or_imbalance_is_refused(group, name, message):
    config = {**configs("dataset=digits")[0], group: {"_target_": f"{__name__}.{name}"}}
    with pytest.raises(bench.InputError, match=message):
        make_scenario(DataSpec.of(config), 0)
