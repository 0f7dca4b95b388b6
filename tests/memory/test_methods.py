"""What defines each method, on cases that can be worked out by hand."""

import numpy as np
import pytest
from support import Play

from bench.core.edges import edge_histogram, edge_histograms
from bench.memory.policies.cover import Cover
from bench.memory.policies.greedy import GreedyBalancer
from bench.memory.policies.gss import GSS
from bench.memory.policies.herding import Herding
from bench.memory.policies.prs import PRS
from bench.memory.policies.reservoir import Reservoir
from bench.memory.policies.ring import Ring
from bench.memory.retrieval import MIR, Balanced, Uniform


def test_the_ring_keeps_the_newest_of_each_class():
    assert Play(Ring(), 4, [0] * 6 + [1] * 5).kept == [4, 5, 9, 10]


def test_the_greedy_balancer_keeps_the_first_of_each_class():
    kept = Play(GreedyBalancer(), 4, [0] * 6 + [1] * 5).kept
    assert kept[1] < 4 and kept[2:] == [6, 7]


# The quotas are 20, 10 and 4. Softmax eviction settles half the log of the inflows' ratio away from them.
@pytest.mark.parametrize(
    ("rho", "rare_slots"), [(0, 20 + np.log(1) / 2), (0.5, 10 + np.log(1 / 3) / 2), (1, 4 + np.log(1 / 9) / 2)]
)
def test_prs_shares_slots_by_a_power_of_the_counts(rho, rare_slots):
    labels = ([0] * 9 + [1]) * 200
    assert np.mean([Play(PRS(rho), 40, labels, seed).buffer.counts[1] for seed in range(8)]) == pytest.approx(
        rare_slots, abs=0.6
    )


def test_herding_keeps_the_pair_whose_mean_is_the_stream_s():
    assert Play(Herding(), 2, [0] * 3, latent=[[0.0], [1.0], [10.0]]).kept == [0, 2]  # 5 is nearer 3.67 than 5.5 or 0.5


def test_herding_shrinks_an_earlier_class_by_its_latents_of_today():
    latent = np.array([[0.0], [4.0], [10.0], [0.0]])
    played = Play(Herding(), 3, [0] * 3, latent=latent)
    latent[:3] -= 100  # training moves the class; the average from before would now drop the first sample
    played.offer([1])
    assert played.kept == [0, 2, 3]


def test_gss_takes_only_samples_whose_gradient_opposes_the_stored_ones():
    directions = np.array([1.0, 1, 1, -1])
    played = Play(GSS(), 2, [0] * 3, gradient=lambda new, stored: directions[new] * directions[stored])
    assert played.kept == [0, 1]
    played.offer([0])
    assert played.kept[1] == 3


def test_cover_merges_the_closest_pair_and_keeps_the_heavier():
    played = Play(policy := Cover(), 2, [0] * 4, features=np.float32([[0], [10], [1], [11]]))
    assert played.kept == [0, 1] and policy.weights[:2].tolist() == [2, 2]


def test_edge_histograms_ignore_contrast_and_tell_directions_apart():
    bar = np.zeros((1, 28, 28), dtype=np.float32)
    bar[:, 4:24, 12:16] = 1
    upright, faint, moved, lying = map(edge_histogram, (bar, bar / 5, np.roll(bar, 1, axis=2), bar.mT))
    assert upright @ faint == pytest.approx(1, abs=1e-3) and upright @ moved > 0.97 and upright @ lying < 0.6


@pytest.mark.parametrize("shape", [(1, 28, 28), (3, 20, 33)])
def test_an_edge_histogram_does_not_depend_on_its_batch(shape):
    images = np.random.default_rng(0).random((37, *shape), dtype=np.float32)
    images[5] = 0
    histograms = edge_histograms(images)
    assert np.array_equal(histograms, [edge_histogram(image) for image in images]) and not histograms[5].any()
    assert edge_histograms(images[:0]).shape == (0, 128)


@pytest.mark.parametrize(
    ("retrieval", "chances"), [(Uniform, [1 / 6] * 6), (Balanced, [1 / 9] * 3 + [1 / 6] * 2 + [1 / 3])]
)
def test_replay_chances(retrieval, chances):
    memory, rng = Play(Reservoir(), 6, [0, 0, 0, 5, 5, 9]).buffer, np.random.default_rng(0)
    draws = np.concatenate([retrieval().draw(memory, 1, rng) for _ in range(6000)])
    assert np.bincount(draws) / 6000 == pytest.approx(chances, abs=0.02)
    assert sorted(retrieval().draw(memory, 6, rng)) == list(range(6))


def test_mir_replays_what_the_step_would_harm_most():
    memory = Play(Reservoir(), 4, [0] * 4, signals=MIR.signals, interference=[0.1, 3, -2, 1]).buffer
    assert MIR().draw(memory, 2, np.random.default_rng(0)).tolist() == [1, 3]
