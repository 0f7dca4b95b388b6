import numpy as np
import pytest
import torch
from support import configs, records
from torch.nn.functional import unfold

import bench
from bench.neural import patches
from bench.neural.samples import Samples

RANDOM = torch.Generator().manual_seed(0)


def taught(x, y, order=None, **keys):
    learner = bench.Mosaic(bench.Task(tuple(x.shape[1:]), int(y.max()) + 1), **keys)
    for rows in (torch.arange(len(y)) if order is None else order).split(7):
        learner.learn(x[rows], y[rows])
    return learner


def test_a_filter_bank_is_a_plain_loop_over_patches():
    bank, image = patches.FilterBank(3, (9, 10), 4, 2), torch.rand(1, 3, 9, 10, generator=RANDOM)
    cut = unfold(image, 4)[0].T
    normalised = (cut - cut.mean(1, keepdim=True)) / (cut.var(1, correction=0, keepdim=True) + 0.001).sqrt()
    responses = (normalised @ bank.kernels[:2].flatten(1).T).T
    expected = torch.stack([(sign * responses - 1).relu() @ bank.regions.T for sign in (1, -1)], dim=1) ** 0.35
    assert expected.std() > 0.05
    torch.testing.assert_close(bank(image)[0][0].flatten(2), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("shape", [(3, 12, 12), (1, 7, 11), (3, 40, 50), (2, 3, 2)])
def test_a_mirror_image_turns_the_handed_features_round_and_leaves_the_others(shape):
    features, images = patches.PatchFeatures(shape, 3), torch.rand(5, *shape, generator=RANDOM)
    signs = torch.where(torch.arange(features.width) < features.width - features.handed, 1, -1)
    torch.testing.assert_close(features(images.flip(3)), signs * features(images), atol=1e-2, rtol=0)


def test_the_scores_are_the_formula_s_in_any_order():
    y = torch.tensor([0] * 30 + [1] * 8 + [2] * 2)
    x = torch.randn(40, 5, generator=RANDOM) * torch.tensor([3, 2, 1, 0.3, 0.1]) + y[:, None]
    means = np.stack([x[y == label].mean(0) for label in range(3)])
    variances, axes = np.linalg.eigh(np.cov((x.numpy() - means[y]).T, ddof=0))
    spread = np.sqrt(variances + 0.2 * variances.mean())
    whitened = (means - means.mean(0)) @ axes * variances / spread**3
    lengths = np.linalg.norm(whitened, axis=1, keepdims=True)
    expected = (x.numpy() - means.mean(0)) @ axes / spread @ (whitened / lengths).T * lengths.mean()
    for order in (None, torch.randperm(40, generator=RANDOM)):
        np.testing.assert_allclose(taught(x, y, order, shrinkage=0.2).predict(x), expected, atol=1e-3)


@pytest.mark.parametrize(("are_handed", "least", "most"), [(True, 0.9, 1), (False, 0, 0.3)])
def test_handedness_counts_only_where_the_classes_have_it(are_handed, least, most):
    y, letter = torch.arange(200) % 2, torch.rand(2, 1, 8, 8, generator=RANDOM)
    x = letter[0 * y if are_handed else y] + 0.1 * torch.rand(200, 1, 8, 8, generator=RANDOM)
    is_mirrored = y == 1 if are_handed else torch.rand(200, generator=RANDOM) < 0.5
    learner = taught(x := torch.where(is_mirrored.view(-1, 1, 1, 1), x.flip(3), x), y, filters=2)
    trust = learner.trust_in_handedness(learner.means - learner.means.mean(0), learner.scatter.diagonal() / 200 + 1e-9)
    assert least <= trust.min() <= most
    assert learner.predict(x).argmax(1).tolist() == y.tolist()


def test_keeping_the_held_out_features_changes_no_answer(monkeypatch):
    line = "dataset=digits method=mosaic learner.filters=2"
    (kept,) = records(configs(line), ["predictions"])
    monkeypatch.setattr(Samples, "keep_frozen_features", lambda self: None)
    (computed,) = records(configs(line), ["predictions"])
    np.testing.assert_equal(kept.saved, computed.saved)
    np.testing.assert_equal(kept.arrays, computed.arrays)


def test_the_small_mosaic_keeps_fewer_bytes_than_a_reduced_resnet_with_2000_images():
    filters = configs("method=mosaic_small")[0]["learner"]["filters"]
    learner = bench.Mosaic(bench.Task((3, 32, 32), 100), filters)
    learner.predict(torch.zeros(1, 3, 32, 32))
    weights = bench.reduced_resnet18((3, 32, 32), 100, 20, [0], [1]).parameters()
    assert learner.nbytes() < sum(weight.nbytes for weight in weights) + 2000 * 3072
