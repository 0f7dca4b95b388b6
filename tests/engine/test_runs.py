"""Laws of whole runs."""

import functools
from dataclasses import replace

import numpy as np
import pytest
import torch
from support import SMALL, configs, final, records, spec, train, trial

from bench.core.errors import InputError
from bench.data.scenario import make_scenario
from bench.engine.check import check
from bench.engine.trial import Trial
from bench.metrics.history import History
from bench.metrics.recall import Recalls, latent_moves
from bench.neural.stacks.feed import Feed
from bench.sweep.catalogue import CONF, options

MEMORIES = options("memory", [CONF])
SKEWED = "dataset=digits memory.size=30 model.hidden=[24] imbalance.factors=[0.1,0.5] trainer.lr=0.003"


@functools.cache
def accuracy_of(method):
    return final(train(configs(f"{SKEWED} method={method}"))[0]).overall


@pytest.mark.parametrize("method", ["er", "cbrs", "dcbrs", "cover", "er_ace", "derpp", "mir", "ring", "prs", "herding"])
def test_on_classes_in_turn_any_replay_beats_none(method):
    assert accuracy_of(method) > accuracy_of("no_replay") + 5


@pytest.mark.parametrize("memory", ["reservoir", "cbrs", "dcbrs", "cover", "prs", "ring"])
def test_what_a_memory_keeps_does_not_depend_on_a_model_that_it_never_asks(memory):
    line = f"{SMALL} imbalance.factors=[0.1] memory={memory}"
    one, other = (
        train(configs(f"{line} {keys}"))[0] for keys in ("model.hidden=[3]", "model.hidden=[] trainer.lr=0.1")
    )
    assert one["memory_ids"].tolist() == other["memory_ids"].tolist()


def test_methods_of_one_seed_meet_the_same_stream_and_weights():
    a, b, other = (Trial(spec(configs(f"dataset=digits {x}")[0])) for x in ("memory=cbrs", "learner=lwf", "seed=1"))
    assert np.array_equal(a.scenario.stream, b.scenario.stream)
    assert torch.equal(a.harness.learner.model[1].weight, b.harness.learner.model[1].weight)
    assert not np.array_equal(a.scenario.stream[:20], other.scenario.stream[:20])
    assert not torch.equal(a.harness.learner.model[1].weight, other.harness.learner.model[1].weight)


@pytest.mark.parametrize("method", [*(f"memory={name}" for name in MEMORIES), "retrieval=mir", "loss=derpp"])
def test_nothing_depends_on_the_future_of_the_stream(method, monkeypatch):
    (config,) = configs(f"{SMALL} stream=shuffled imbalance.factors=[0.14] model.hidden=[16] trainer.lr=0.02 {method}")
    whole = make_scenario(spec(config).data, 0)
    past, results = whole.stream[:100], []
    for future in (whole.stream[100:], np.setdiff1d(np.arange(400), past)):
        stream = np.concatenate([past, future])
        changed = replace(whole, stream=stream, checkpoints=np.array([100, len(stream)]))
        monkeypatch.setattr("bench.engine.trial.make_scenario", lambda *_, changed=changed: changed)
        results.append(train([config])[0]["confusion"])
    assert np.array_equal(results[0][0], results[1][0]) and not np.array_equal(results[0][1], results[1][1])


def test_each_batch_gets_its_steps_with_fresh_replays_of_earlier_batches_only():
    setup = trial("dataset=digits memory.size=30")
    steps, stream = Feed(setup.harness.learner, setup.schedule).draw(0, 100), setup.scenario.stream
    batches = [
        batch
        for task in np.split(stream, setup.scenario.checkpoints[:-1])
        for batch in np.split(task, range(10, len(task), 10))
    ]
    assert any(len(batch) < 10 for batch in batches[:20])
    for step, (ids, part) in enumerate(zip(steps.ids, steps.part, strict=True)):
        start, batch = sum(map(len, batches[: step // 5])), batches[step // 5]
        assert ids[part == 0].tolist() == batch.tolist()
        assert len(set(ids[part == 1]) & set(stream[:start])) == min(start, 10) == (part == 1).sum()
        assert (
            np.flatnonzero(steps.seen[step]).tolist()
            == np.unique(setup.scenario.labels[stream[: start + len(batch)]]).tolist()
        )
    assert set(steps.ids[-1, 10:]) != set(steps.ids[-2, 10:])


@pytest.mark.parametrize("memory", MEMORIES)
def test_any_memory_works_under_drift(memory):
    line = f"experiment=drift dataset=digits stream.size=100 memory={memory} memory.size=20"
    assert train(configs(line))[0]["memory_counts"].sum() == (0 if memory == "none" else 20)


def test_the_offline_learners():
    line = "dataset=digits imbalance=none diversity=none memory.size=10 trainer.epochs=20"
    joint, gdumb = (
        train(configs(f"{line} {method}"))[0] for method in ("trainer=joint memory=none", "trainer=gdumb memory=greedy")
    )
    assert final(joint).overall > 95 and 45 < final(gdumb).overall < 80  # one sample of each class is all that it saw
    assert len(gdumb["confusion"]) == 1 and gdumb["memory_counts"].tolist() == [1] * 10


def test_gdumb_starts_afresh_after_pretraining():
    (arrays,) = train(
        configs("experiment=drift stream.size=5000 trainer=gdumb memory=greedy memory.size=10 trainer.epochs=1")
    )
    assert final(arrays).overall < 30 and Recalls.of(arrays["confusion_before"], arrays["class_of"]).overall > 80


def test_bytes_count_logits_centres_and_averages_and_cover_stays_within_a_quarter():
    def nbytes(line):
        short = "imbalance.factors=[0.02] model.hidden=[4]"
        return records(configs(f"{short} {line}"))[0].facts["bytes"]

    cbrs = nbytes("memory=cbrs")
    assert cbrs == pytest.approx(500 * (784 + 8), abs=300)
    assert nbytes("memory=cbrs loss=derpp") - cbrs == 500 * 5 * 4
    assert nbytes("memory=cbrs trainer.average=9") - cbrs == 4 * (785 * 4 + 5 * 5)
    assert nbytes("memory=dcbrs") - cbrs > 4 * 5 * 784 * 4
    assert nbytes("memory=none trainer=joint") == pytest.approx(1200 * (784 + 8), rel=0.01)
    assert cbrs < nbytes("memory=cover") <= 1.25 * cbrs


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("imbalance=undersample imbalance.mu=0.5", "imbalance.mu=0.5: input should be greater than or equal to 1"),
        ("imbalance=undersample imbalance.minority=12", "no class"),
        ("imbalance.factors=[0.5,2]", "imbalance.factors"),
        ("diversity.classes=11", "only 10 classes"),
        ("memory.size=0", "memory.size=0"),
        ("memory.size=2.5", "integer"),
        ("memory.size=true", "integer"),
        ("trainer.lr=fast", "trainer.lr='fast'"),
        ("trainer.lr=nan", "trainer.lr"),
        ("model.hidden=[0]", "model.hidden"),
        ("+trainer.typo=3", "Unknown key trainer.typo"),
        ("+trainer.pretrain.typo=3", "Unknown key trainer.pretrain.typo"),
        ("memory.clustering=magic", "warm_kmeans"),
        ("stream=drift stream.size=25000", "cannot fill"),
        ("memory=none retrieval=mir", "nothing to retrieve"),
        ("memory=none loss=derpp", "needs a memory"),
        ("memory=none trainer.head=ncm", "from the memory"),
        ("trainer=joint", "memory=none"),
        ("trainer=gdumb memory=gss", "without a model"),
        ("trainer=gdumb retrieval=balanced", "nothing to retrieve"),
        ("trainer=gdumb stream=drift latent=decoder", "unrelated"),
        ("latent=decoder", "stream=drift"),
        ("trainer.shift=8", "out of their frame"),
        ("trainer.optimizer=sdg", "unknown.*sgd"),
        ("trainer.momentum=0.9", "Adam has no momentum"),
        ("+trainer.optimizer.typo=1", "Unknown key trainer.optimizer.typo"),
        ("+trainer.optimizer.betas=[2,3]", "Cannot build trainer.optimizer"),
        ("learner=agem memory=none", "from a memory"),
        ("learner=agem trainer=gdumb memory=greedy", "online trainer"),
        ("learner=lwf trainer=joint memory=none", "online trainer"),
        ("learner=scr memory=none", "learns by replay"),
        ("learner=slda trainer=gdumb memory=greedy", "a learner that has a memory"),
        ("learner=sklearn learner.estimator._target_=sklearn.svm.SVC", "no classifier with partial_fit"),
        ("learner=sklearn +learner.estimator.typo=1", "Cannot build learner.estimator"),
        ("learner=river learner.estimator._target_=river.linear_model.LogisticRegression", "two classes only"),
        ("learner._target_=bench.CBRS", "not a learner"),
        ("evaluation=prequential trainer=joint memory=none", "cannot test first"),
        ("evaluation=prequential evaluation.delay=5000", "no label"),
    ],
)
def test_a_senseless_config_is_refused_with_its_reason(line, reason):
    with pytest.raises(InputError, match=reason):
        check(configs(f"dataset=digits {line}")[0])


@pytest.mark.smoke
def test_dcbrs_paper_on_mnist():
    reservoir, oracle = (final(train([config])[0]).overall for config in configs("memory=reservoir,dcbrs_oracle"))
    assert 55 < reservoir < 78 and 81 < oracle < 90


def test_drift_paper_on_mnist():
    runs = train(configs("experiment=drift seed=0-2 stream.checkpoints=1 latent=decoder latent.steps=1"))
    before = Recalls.of(np.sum([run["confusion_before"] for run in runs], axis=0), np.arange(10))
    after = Recalls.of(np.sum([run["confusion"][-1] for run in runs], axis=0), np.arange(10))
    assert 92 < before.overall < 95 and abs(after.overall - before.overall) < 2
    assert 7 < before.classes[4] - after.classes[4] < 25
    assert np.nanargmax(sum(latent_moves(*run["latent_means"])[1][4] for run in runs)) == 9


def test_the_curve_gives_the_samples_that_the_model_had_really_learned():
    line = "dataset=digits imbalance=none diversity=none stream=shuffled learner=slda trainer.batch_size=500"
    (arrays,) = train(configs(f"{line} stream.checkpoints=4"))
    assert arrays["arrived"].sum(axis=1).tolist() == [500, 1000, 1438, 1438]
    assert train(configs(f"{line} evaluation.every=400"))[0]["arrived"].sum(axis=1).tolist() == [500, 1000, 1438]


def test_more_checkpoints_do_not_change_what_is_learned():
    few, many = (train(configs(f"{SMALL} trainer.average=5 evaluation.every={n}"))[0] for n in ("null", 35))
    assert len(many["confusion"]) > 10 and np.array_equal(few["confusion"][-1], many["confusion"][-1])


def test_more_checkpoints_do_not_change_the_forgetting_between_tasks():
    line = "dataset=digits stream=tasks diversity=none imbalance=none learner=slda"
    few, many = (History(train(configs(f"{line} evaluation.every={n}"))[0]) for n in ("null", 170))
    np.testing.assert_array_equal(many.forgotten, few.forgotten)


def test_a_huge_memory_takes_only_the_room_that_the_data_needs():
    (arrays,) = train(configs(f"{SMALL} memory=dcbrs memory.size=1000000000000 model.hidden=[4]"))
    assert len(arrays["memory_ids"]) == arrays["arrived"][-1].sum()


def test_seconds_leave_out_warming_up_and_saving(monkeypatch):
    clock = [0.0]

    def takes(seconds):
        return lambda *_: clock.__setitem__(0, clock[0] + seconds)

    monkeypatch.setattr("bench.engine.train.time.process_time", lambda: clock[0])
    for name, seconds in [("warm_up", 60), ("saved_predictor", 30), ("checkpoint", 2)]:
        monkeypatch.setattr(Trial, name, takes(seconds))
    (record,) = records(configs(f"{SMALL} learner=slda stream=shuffled stream.checkpoints=1"), ["model"])
    assert record.facts["seconds"] == 2
