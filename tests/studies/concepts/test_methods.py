"""TCAV, IBD and NetDissect."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from with_captum import Logistic, captum_scores

from visaudit.arrays import unit_rows
from visaudit.studies.concepts.method.ibd import decompose
from visaudit.studies.concepts.method.netdissect import dissect
from visaudit.studies.concepts.method.probe_set import OTHER, Regions
from visaudit.studies.concepts.method.tcav import PENALTY_C, class_gradients, fit_cavs, run_tcav, tcav_scores


def test_tcav_scores_are_captums_on_the_same_activations():
    rng = np.random.default_rng(0)
    features, weight = rng.standard_normal((300, 40)), rng.normal(0, 0.4, (5, 40))
    concepts = np.array([np.argsort(-features[:, column])[:20] for column in range(4)])
    randoms, rows = np.array([rng.choice(300, 20, replace=False) for _ in range(3)]), np.arange(100)
    theirs = captum_scores(features, weight, concepts, randoms, rows, 2, Logistic(C=PENALTY_C, tol=1e-9))
    ours = tcav_scores(class_gradients(weight, features[rows] @ weight.T, 2), fit_cavs(features, concepts, randoms))
    assert np.ptp(theirs) > 0.5
    assert ours == pytest.approx(theirs, abs=0.011)  # One image may lie on the boundary.


def test_tcav_passes_a_used_concept_and_not_the_random_ones_that_the_published_test_does(make_arrays, probe_set):
    found = run_tcav(probe_set(make_arrays()), runs=10, randoms=40, seed=0)
    assert (found.scores.diagonal() > 0.95).all() and (found.p_values.diagonal() < 0.01).all()
    assert (found.p_values[4:] > 0.01).all()
    assert (found.random_p_values <= 0.01).mean() <= 0.05 < (found.random_published_p_values <= 0.01).mean()


@given(st.integers(0, 1000))
def test_ibd_recovers_a_positive_mixture_and_never_subtracts(seed):
    rng = np.random.default_rng(seed)
    vectors = unit_rows(rng.standard_normal((12, 200)))
    weight = np.array([3.0, 2, 1]) @ vectors[[7, 2, 5]]
    found = decompose(weight, vectors, 7)
    assert found.concepts == [7, 2, 5] and found.explained == pytest.approx(1)
    assert found.coefficients * np.linalg.norm(weight) == pytest.approx([3, 2, 1])

    target = unit_rows(vectors[0] - 2 * vectors[1])
    found = decompose(target, vectors, 3)
    assert 1 not in found.concepts and len(found.concepts) <= 3 and (found.coefficients > 0).all()
    assert found.explained == pytest.approx(1 - np.square(target - found.coefficients @ vectors[found.concepts]).sum())


def test_netdissect_is_the_iou_over_the_whole_set_and_names_only_the_planted_unit():
    rng = np.random.default_rng(0)
    coarse, maps = rng.random((150, 2, 4, 4)) < 0.01, rng.random((150, 3, 4, 4)).astype(np.float32)
    maps[:, 0] += 5 * coarse[:, 1]
    masks, rows = coarse.repeat(4, axis=2).repeat(4, axis=3), np.arange(150)
    regions = Regions(maps, lambda row: {name: mask for name, mask in zip("xy", masks[row], strict=True) if mask.any()})
    found = dissect(regions, ["x", "y"], rows)

    large = torch.nn.functional.interpolate(torch.from_numpy(maps), (16, 16), mode="bilinear").numpy()
    fired = [large[:, unit] > np.quantile(maps[:, unit], 0.995) for unit in range(3)]
    expected = [[(firing & mask).sum() / (firing | mask).sum() for mask in masks.swapaxes(0, 1)] for firing in fired]
    assert found.ious == pytest.approx(np.array(expected))
    assert found.labels.tolist() == [1, OTHER, OTHER]
    assert dissect(regions, ["x", "y"], rows, np.roll(rows, 1)).labels.tolist() == [OTHER] * 3
