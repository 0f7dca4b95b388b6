"""The contract of every learner, and what defines each of them."""

import runpy

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import SGDClassifier
from support import EXAMPLES, SMALL, configs, final, predictor_of, records, train, trial
from torch import nn
from torch.nn.functional import cross_entropy

import bench
from bench.core.options import bind, target_of
from bench.neural.augment import crop_flip, shifted
from bench.neural.averaging import AveragedWeights
from bench.neural.devices import generators
from bench.neural.methods.agem import AGEM
from bench.neural.methods.ewc import EWC
from bench.neural.methods.lwf import LwF
from bench.neural.methods.scr import SCR
from bench.neural.methods.slda import StreamingLDA
from bench.neural.modules import module_of
from bench.sweep.catalogue import CONF, options

LEARNERS = options("learner", [CONF])
TORCH_LEARNERS = [
    name
    for name in LEARNERS
    if issubclass(target_of("learner", configs(f"learner={name}")[0]["learner"]), bench.Learner)
]
LIGHT = {"mosaic": "learner.filters=2", "randumb": "learner.width=100", "river": "+learner.estimator.n_models=2"}
BRIEF = f"{SMALL} memory=cbrs model.hidden=[12] imbalance.factors=[0.08] trainer.lr=0.01"


def option(name):
    return f"learner={name} {LIGHT.get(name, '')}"


@pytest.mark.parametrize("name", TORCH_LEARNERS)
def test_every_learner_keeps_the_contract(name):
    keys = configs(option(name))[0]["learner"]
    assert bench.check_learner(lambda task: bind("learner", keys, 1)(task)) is None


@pytest.mark.parametrize("name", ["nearest_mean.NearestMean", "anchored.Anchored"])
def test_the_example_learners_keep_it_too(name):
    file = EXAMPLES / "own" / f"{name.partition('.')[0]}.py"
    assert bench.check_learner(runpy.run_path(str(file))[name.partition(".")[2]]) is None
    assert len(file.read_text().splitlines()) <= 25


class Unseeded(StreamingLDA):
    def learn(self, x, y):
        super().learn(x + np.random.default_rng().random(), y)


class SelfTaught(StreamingLDA):
    def predict(self, x):
        super().learn(x, super().predict(x).argmax(1))
        return super().predict(x)


class Transductive(StreamingLDA):
    def predict(self, x):
        return super().predict(x - x.mean(0))


class Idle(StreamingLDA):
    def learn(self, x, y):
        pass


class Undefined(StreamingLDA):
    def predict(self, x):
        return super().predict(x) * 0


class Labels(StreamingLDA):
    def predict(self, x):
        return super().predict(x).argmax(1)


@pytest.mark.parametrize(
    ("learner", "reason"),
    [
        (Unseeded, "same seed"),
        (SelfTaught, "changed what it learned"),
        (Transductive, "other rows"),
        (Idle, "Check that it learns"),
        (Undefined, "NaN"),
        (Labels, r"shape \(40, 4\)"),
    ],
)
def test_the_contract_catches_a_faulty_learner(learner, reason):
    with pytest.raises(AssertionError, match=reason):
        bench.check_learner(learner)


@pytest.mark.parametrize("name", sorted(set(LEARNERS) - {"latest", "logged"}))  # these two learn nothing from features
def test_every_learner_is_pretrained_under_drift_and_gives_its_model(name):
    (config,) = configs(f"{BRIEF} {option(name)} stream=drift stream.size=150 diversity=none trainer.pretrain.lr=0.3")
    (record,), scenario = records([config], ["model"]), trial(f"{BRIEF} diversity=none").scenario
    scores = module_of(predictor_of(record))(torch.tensor(scenario.data.take(scenario.held_out)))
    assert np.trace(record.arrays["confusion_before"]) > 0.2 * 359
    assert record.facts["bytes"] > 0
    assert scores.argmax(1).tolist() == record.arrays["scored_prediction"].tolist()


@pytest.mark.parametrize("memory", sorted(set(options("memory", [CONF])) - {"none", "dcbrs_literal"}))
@pytest.mark.parametrize("name", ["lwf", "agem", "scr"])
def test_gradient_learners_combine_with_every_memory(name, memory):
    (arrays,) = train(configs(f"{BRIEF} learner={name} memory={memory} memory.size=15 imbalance.factors=[0.03]"))
    assert len(set(arrays["memory_ids"])) == 15


def test_slda_agrees_with_scikit_learn_in_any_order_and_batching():
    x, y = load_digits(return_X_y=True)
    x, y = x[:, x.std(0) > 1], y
    x, y = (np.concatenate([part[y == label][:150] for label in range(10)]) for part in (x, y))
    learner, order = (
        StreamingLDA(bench.Task((x.shape[1],), 10), shrinkage=0.1),
        np.random.default_rng(0).permutation(1500),
    )
    for rows in np.split(order, [1, 2, 9, 500]):
        learner.learn(torch.tensor(x[rows]), torch.tensor(y[rows]))
    theirs = LinearDiscriminantAnalysis("lsqr", shrinkage=0.1).fit(x, y)
    np.testing.assert_allclose(learner.predict(torch.tensor(x)).softmax(1), theirs.predict_proba(x), atol=1e-8)


def test_the_scikit_learn_adapter_is_a_plain_loop_over_partial_fit():
    line = f"{BRIEF} learner=sklearn +learner.estimator.random_state=3 stream=shuffled"
    (record,), scenario = records(configs(line), ["predictions"]), trial(line).scenario
    plain, x = SGDClassifier(random_state=3), scenario.data.take(np.arange(1797)).reshape(1797, -1).astype(float)
    for ids in np.split(scenario.stream, range(10, len(scenario.stream), 10)):
        plain.partial_fit(x[ids], scenario.labels[ids], classes=range(5))
    assert record.saved["predictions"]["prediction"].tolist() == plain.predict(x[scenario.held_out]).tolist()


def step_of(x, y, replay_x=None, replay_y=None):
    return bench.Step(x, y, x[:0] if replay_x is None else replay_x, y[:0] if replay_y is None else replay_y, None)


@pytest.fixture
def samples():
    torch.manual_seed(0)
    return bench.Task((4,), 3), torch.randn(6, 4), torch.tensor([0, 1, 0, 1, 2, 2])


def nudge(model):
    for weight in model.parameters():
        weight.data += 0.3 * torch.randn_like(weight)


def test_lwf_distils_the_old_classes_only(samples):
    task, x, y = samples
    learner = LwF(task, alpha=3.0, temperature=2.0)
    learner.end_task(x[:4], y[:4])
    old = (learner.model(x)[:, :2] / 2).softmax(1).detach()
    nudge(learner.model)
    new = (learner.model(x)[:, :2] / 2).softmax(1)
    expected = cross_entropy(learner.model(x), y) + 3 * (old * (old / new).log()).sum(1).mean()
    torch.testing.assert_close(learner.loss(step_of(x, y)), expected)


def test_ewc_has_the_gradient_of_one_penalty_per_task(samples):
    task, x, y = samples
    learner, tasks = EWC(task, strength=7.0), []
    weights = list(learner.model.parameters())
    for rows in ([0, 1, 2], [3, 4, 5]):
        each = [torch.autograd.grad(cross_entropy(learner.model(x[[i]]), y[[i]]), weights) for i in rows]
        tasks += [
            (torch.stack(g).square().mean(0), w, w.detach().clone()) for w, *g in zip(weights, *each, strict=True)
        ]
        learner.end_task(x[rows], y[rows])
        nudge(learner.model)
    expected = cross_entropy(learner.model(x), y) + 3.5 * sum((f * (w - then) ** 2).sum() for f, w, then in tasks)
    torch.testing.assert_close(*(torch.autograd.grad(v, weights) for v in (learner.loss(step_of(x, y)), expected)))


@pytest.mark.parametrize("conflict", [True, False])
def test_agem_projects_a_gradient_only_where_it_would_harm_the_replay(samples, conflict):
    task, x, y = samples
    learner, replayed = AGEM(task), (y + conflict) % 3
    plain, reference = learner.gradient(x, y), learner.gradient(x, replayed)
    learner.update(step_of(x, y, x, replayed))
    taken = torch.cat([weight.grad.flatten() for weight in learner.weights])
    assert (plain @ reference < 0) == conflict
    torch.testing.assert_close(taken, plain - conflict * (plain @ reference) / (reference @ reference) * reference)


def test_scr_s_loss_is_the_supervised_contrastive_one_and_trains_its_projector(samples):
    task, x, y = samples
    learner = SCR(task, temperature=0.5)
    z, labels = nn.functional.normalize(learner.projector(learner.features(x))).repeat(2, 1), y.repeat(2)
    terms = []
    for i in range(12):
        chances = {j: (z[i] @ z[j] / 0.5).exp() for j in range(12) if j != i}
        terms.append(
            -torch.stack([c / sum(chances.values()) for j, c in chances.items() if labels[j] == labels[i]]).log().mean()
        )
    torch.testing.assert_close(learner.loss(step_of(x, y)), torch.stack(terms).mean())
    before = learner.projector[0].weight.clone()
    learner.learn(x, y)
    assert not torch.equal(before, learner.projector[0].weight)


class Negating(bench.GradientLearner):
    def learn(self, x, y):
        super().learn(-x, y)

    def loss(self, step):
        assert (step.replay_x <= 0).all()
        return super().loss(step)

    def predict(self, x):
        return super().predict(-x)


class Neighbour(bench.Learner):
    uses = ("memory",)

    def learn(self, x, y):
        self.memory.add(x, y)

    def predict(self, x):
        known, labels = self.memory.samples()
        return nn.functional.one_hot(labels[torch.cdist(x.flatten(1), known.flatten(1)).argmin(1)], self.task.classes)


@pytest.mark.parametrize("memory", ["dcbrs", "dcbrs_oracle"])
def test_a_learner_that_changes_its_inputs_replays_what_it_passed_on(memory):
    (arrays,) = train(
        configs(
            f"{BRIEF} memory={memory} learner._target_={__name__}.Negating stream=shuffled trainer.steps_per_batch=4"
        )
    )
    assert final(arrays).overall > 50 and arrays["memory_counts"].sum() == 30


def test_a_learner_without_a_model_can_use_the_memory_group():
    (record,) = records(configs(f"{BRIEF} learner._target_={__name__}.Neighbour"))
    assert final(record.arrays).overall > 70 and record.facts["bytes"] == pytest.approx(30 * 72, abs=250)


def test_bytes_count_what_a_learner_keeps_beside_its_model():
    def nbytes(name):
        return records(configs(f"{BRIEF} memory=none learner={name}"))[0].facts["bytes"]

    weights = 4 * (65 * 12 + 13 * 5)
    assert [nbytes("lwf"), nbytes("ewc")] == pytest.approx([weights, 2 * weights], abs=40)
    assert nbytes("slda") == pytest.approx(8 * (64 * 64 + 2 * 5 * 64 + 5), abs=40)


def test_the_nearest_mean_head_ignores_the_linear_layer_and_classes_that_it_lacks():
    learner = bench.GradientLearner(bench.Task((2,), 3))
    learner.model, learner.nearest_mean = nn.Linear(2, 3), True
    learner.memory.add(torch.tensor([[4.0, 0], [0, 1]]), torch.tensor([2, 1]))
    assert learner.predict(torch.tensor([[3.0, 1], [-1, 9], [-1, -2]])).argmax(dim=1).tolist() == [2, 1, 2]


def test_the_averaging_horizon_grows_to_its_limit_and_starts_again_at_a_new_class():
    model = nn.Linear(1, 1, bias=False)
    average, history = AveragedWeights(model, horizon=2), []
    for value, classes in [(5, 1), *[(0, 1)] * 5, (7, 2)]:
        model.weight.data.fill_(value)
        average.update(classes)
        with average.applied():
            history.append(model.weight.item())
        assert model.weight.item() == value
    assert history == pytest.approx([5, 1, 1 / 3, 1 / 7, 1 / 14, 1 / 28, 7])


def test_a_shift_moves_an_image_and_fills_in_zeros():
    images = torch.arange(1.0, 5).view(1, 1, 2, 2).expand(3, 1, 2, 2)
    moved = shifted(images, 1, torch.tensor([[1, 1], [0, 1], [1, 2]]))
    assert moved[:, 0].tolist() == [[[1, 2], [3, 4]], [[0, 0], [1, 2]], [[2, 0], [4, 0]]]


@pytest.mark.parametrize(
    "keys", ["augment=crop_flip augment.padding=0", "+augment._target_=torchvision.transforms.RandomHorizontalFlip"]
)
def test_each_image_of_a_batch_gets_its_own_draw(keys):
    images = torch.arange(64.0).view(1, 1, 8, 8).expand(200, 1, 8, 8)
    corners = trial(f"{SMALL} {keys}").harness.learner.augment(images)[:, 0, 0, 0]
    assert set(corners.tolist()) == {0, 7} and 70 < (corners == 0).sum() < 130
    assert len(crop_flip(images, 1, 0.0).unique(dim=0)) == 9


def test_an_optimizer_that_needs_a_closure_trains():
    keys = "trainer.optimizer=lbfgs +trainer.optimizer.max_iter=2 trainer.lr=0.1 stream=shuffled trainer.batch_size=60"
    for learner in ("loss=mean", "learner._target_=bench.GradientLearner"):
        (arrays,) = train(configs(f"{BRIEF} imbalance.factors=[1.0] model.hidden=[] {keys} {learner}"))
        assert final(arrays).overall > 50


class Replacing(bench.GradientLearner):
    def __init__(self, task):
        super().__init__(task)
        self.model = nn.Sequential(nn.Flatten(), nn.Linear(64, task.classes))
        self.head = nn.Linear(2, 2)  # a name that must mean nothing


class Contrary(bench.GradientLearner):
    def predict(self, x):
        return -super().predict(x)


@pytest.mark.parametrize(("learner", "least", "most"), [("Replacing", 80, 100), ("Contrary", 0, 5)])
def test_the_accuracy_before_a_drift_is_that_of_the_learner_itself(learner, least, most):
    line = (
        f"experiment=drift dataset=digits trainer.lr=1e-9 trainer.pretrain.lr=0.4 learner._target_={__name__}.{learner}"
    )
    (arrays,) = train(configs(line))
    assert np.array_equal(arrays["confusion_before"], arrays["confusion"][-1]) and least <= final(arrays).overall < most


class Hoarding(bench.Learner):
    def learn(self, x, y):
        self.memory = [*getattr(self, "memory", []), x]

    def predict(self, x):
        return torch.zeros(len(x), self.task.classes)


def test_a_learner_s_own_memory_counts():
    (record,) = records(configs(f"{BRIEF} learner._target_={__name__}.Hoarding"))
    assert record.facts["bytes"] == 4 * 64 * record.facts["rows"]["trained"]


class Late(StreamingLDA):
    prior = None

    def learn(self, x, y):
        super().learn(x, y)
        self.prior = self.prior or nn.Linear(1, self.task.classes)

    def predict(self, x):
        return super().predict(x) - 1e9 + (0 if self.prior is None else 500 * self.prior.bias)


def test_large_scores_do_not_hide_that_a_saved_model_lost_a_part():
    (record,) = records(configs(f"{BRIEF} learner=slda learner._target_={__name__}.Late"), ["model"])
    assert "predicts otherwise" in record.facts["not_saved"] and not record.saved


def test_a_river_classifier_inside_another_is_seeded_too():
    (config,) = configs(f"{BRIEF} method=forest_resampled diversity.classes=3 +learner.estimator.classifier.n_models=2")
    np.testing.assert_equal(train([config]), train([config]))


def test_building_or_loading_a_network_leaves_the_caller_s_generators_alone(monkeypatch):
    (record,) = records(configs(BRIEF), ["model"])
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    for name in ("manual_seed", "manual_seed_all"):
        monkeypatch.setattr(torch.cuda, name, lambda seed: pytest.fail("a GPU was seeded"))
    before = generators()
    bench.GradientLearner(bench.Task((2,), 3))
    predictor_of(record)
    np.testing.assert_equal(generators(), before)
