"""PCR, DELTA and OnPro against plain loops over their formulas, and the views that they contrast."""

import copy
import math

import numpy as np
import pytest
import torch
from torch.nn.functional import cosine_similarity, cross_entropy, normalize

import bench
from bench.neural import views
from bench.neural.contrastive import supervised_contrastive
from bench.neural.methods import onpro

X, Y = torch.randn(7, 4, generator=torch.Generator().manual_seed(0)), torch.tensor([0, 1, 0, 1, 2, 2, 0])
STEP = bench.Step(X[:3], Y[:3], X[3:], Y[3:], None)


def test_pcr_contrasts_a_sample_with_the_proxies_of_the_samples_in_its_step():
    learner = bench.PCR(bench.Task((4,), 5), temperature=0.3)
    proxies, terms = learner.model[-1].weight, []
    for latent, label in zip(learner.features(X), Y, strict=True):
        chances = (cosine_similarity(latent[None], proxies) / 0.3).exp()
        terms.append(-(chances[label] / (2 * chances[Y].sum())).log())
    torch.testing.assert_close(learner.loss(STEP), torch.stack(terms).mean())


def test_pcr_predicts_no_class_that_has_not_arrived():
    learner = bench.PCR(bench.Task((4,), 5))
    learner.learn(X, Y)
    assert learner.predict(X).isfinite().all(dim=0).tolist() == [True, True, True, False, False]


def test_delta_trains_everything_and_then_the_head_alone():
    learner = bench.DELTA(bench.Task((4,), 5), temperature=0.3)
    learner.optimizer = torch.optim.SGD(learner.model.parameters(), lr=0.5)
    model, prior = copy.deepcopy(learner.model), torch.tensor([3 / 7, 2 / 7, 2 / 7]).log()

    def descend(loss, weights):
        for weight, gradient in zip(weights, torch.autograd.grad(loss, weights), strict=True):
            weight.data -= 0.5 * gradient

    contrast = supervised_contrastive(normalize(model[1](X).relu()).repeat(2, 1), Y.repeat(2), 0.3)
    descend(contrast + cross_entropy(model(X)[:, :3] + prior, Y), list(model.parameters()))
    descend(cross_entropy(model(X)[:, :3] + prior, Y), list(model[-1].parameters()))
    learner.update(STEP)
    torch.testing.assert_close(learner.model.state_dict(), model.state_dict())


def test_onpro_s_loss_is_the_sum_of_its_three_parts():
    learner = bench.OnPro(bench.Task((4,), 3), instance_temperature=0.5, mixup=0, feedback=0)

    def parts(x, y, is_new):
        latents = normalize(learner.features(x)).repeat(2, 1)
        z, labels = normalize(learner.projector(learner.features(x))).repeat(2, 1), y.repeat(2)
        chances, instance = (z @ (z + latents).T / 0.5).exp(), 0
        for i in range(len(z)):
            rivals = [j for j in range(len(z)) if j != i or not is_new]
            surprise = {j: -(chances[i, j] / chances[i, rivals].sum()).log() for j in rivals}
            own = sum(surprise[j] for j in rivals if labels[j] == labels[i]) / (labels == labels[i]).sum()
            instance += (2 * own + surprise[(i + len(y)) % len(z)] if is_new else own) / len(z)
        centres = normalize(torch.stack([z[labels == label].mean(dim=0) for label in y.unique()]))
        return instance + supervised_contrastive(centres.repeat(2, 1), y.unique().repeat(2), 0.5)

    expected = parts(X[:3], Y[:3], True) + parts(X[3:], Y[3:], False) + cross_entropy(learner.model(X[3:]), Y[3:])
    torch.testing.assert_close(learner.loss(STEP), expected)


def test_onpro_blends_stored_samples_of_the_classes_with_the_closest_prototypes():
    learner, y = bench.OnPro(bench.Task((3,), 3), mixup=1, feedback=1), torch.tensor([0, 1, 2] * 4)
    learner.memory.add(x := torch.eye(3)[y], y)
    centres = torch.tensor([[1.0, 0], [0, 1], [1, 0.01]]).expand(2, 3, 2)
    mixed, first, second, blend = learner.mixed(x, y, centres)
    assert (set(first.tolist()), set(second.tolist())) == ({0}, {2})
    torch.testing.assert_close(mixed, torch.stack([1 - blend, 0 * blend, blend], dim=1))
    assert blend.std() > 0.1


def test_onpro_has_sixteen_rotations_each_with_classes_of_its_own():
    rotated = bench.OnPro(bench.Task((1, 4, 4), 2)).rotations(torch.arange(16.0).view(1, 1, 4, 4))
    assert len(rotated.unique(dim=0)) == 16
    assert (onpro.positives(torch.tensor([0, 0, 1]), 12)[0] * 4).tolist() == [1, 1, 0, 0, 0, 0] * 2


@pytest.mark.parametrize("view", [views.simclr_view, views.onpro_view])
@pytest.mark.parametrize("shape", [(3, 8, 8), (1, 6, 9)])
def test_each_image_gets_a_view_of_its_own_that_is_an_image(view, shape):
    torch.manual_seed(0)
    seen = view(torch.rand(shape).expand(50, *shape))
    assert len(seen.unique(dim=0)) > 45
    assert seen.shape[1:] == shape
    assert 0 <= seen.min() <= seen.max() <= 1 + 1e-6


def test_a_crop_covers_between_its_least_area_and_all():
    torch.manual_seed(0)
    ramps = torch.stack(torch.meshgrid(*[torch.linspace(0, 1, 64)] * 2, indexing="ij"))
    crops = views.resized_crop(ramps.expand(300, 2, 64, 64), least_area=0.2)
    areas = (crops.amax(dim=(2, 3)) - crops.amin(dim=(2, 3))).prod(dim=1)
    np.testing.assert_allclose([areas.min(), areas.max()], [0.2, 1], atol=0.04)


def test_a_third_of_a_turn_makes_red_green():
    red = torch.tensor([1.0, 0, 0]).view(1, 3, 1, 1)
    torch.testing.assert_close(views.hue_turned(red, torch.tensor([2 * math.pi / 3])), red.roll(1, dims=1))
