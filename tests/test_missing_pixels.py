"""Pixels that are NaN or masked, against enumeration and against the complete picture."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from skimage.data import horse

import mrfnb as mrf

TINY = np.array([[0.1, np.nan, 1.9], [np.nan, 0.8, 1.2]])


def holed(clean, sigma, share=0.4):
    rng = np.random.default_rng(0)
    y = rng.normal(clean, sigma)
    y[rng.random(y.shape[:2]) < share] = np.nan
    return y


@pytest.mark.parametrize("levels", [[0, 2], [0, 1, 2]])
def test_denoising_matches_the_posterior_written_out(levels):
    x = np.array(list(product(levels, repeat=6))).reshape(-1, 2, 3)
    unequal = sum((np.diff(x, axis=axis) != 0).sum(axis=(1, 2)) for axis in (1, 2))
    weight = np.exp(-2 * 0.4 * unequal - np.nansum((x - TINY) ** 2, axis=(1, 2)) / 2)
    weight /= weight.sum()
    model = {"J": 0.4, "sigma": 1, "levels": levels, "seed": 0}
    result = mrf.denoise(TINY, **model, sweeps=40_000)
    assert_allclose(result.model.joint().values.ravel(), weight)
    assert_allclose(result.mean, np.tensordot(weight, x, 1), atol=0.03)
    assert np.array_equal(mrf.denoise(TINY, **model, method="graph_cut").image, x[weight.argmax()])


def test_segmentation_matches_the_energy_written_out():
    x = np.array(list(product([0, 2], repeat=6))).reshape(-1, 2, 3)
    steps = np.concatenate([np.diff(TINY, axis=axis).ravel() for axis in (0, 1)]) ** 2
    w = 0.1 + 0.9 * np.exp(-np.nan_to_num(steps) / (2 * np.nanmean(steps)))
    cut = np.hstack([np.diff(x, axis=axis).reshape(64, -1) != 0 for axis in (1, 2)])
    weight = np.exp(-0.7 * cut @ w - np.nansum((x - TINY) ** 2, axis=(1, 2)))
    found = mrf.segment(TINY, means=[0, 2], sigma=1, smoothness=0.7)
    assert_allclose(found.model.joint().values.ravel(), weight / weight.sum())
    assert np.array_equal(2 * found.labels - 2, x[weight.argmax()])


@pytest.mark.parametrize("more", [0, 60])
@pytest.mark.parametrize("pattern", ["scattered", "rows", "half"])
def test_levels_and_noise_are_not_disturbed(pattern, more):
    clean = np.where(horse(), 60.0, 180.0) + more * (np.arange(400) > 230)
    y = holed(clean, 20, 0.5 * (pattern == "scattered"))
    y[{"scattered": slice(0), "rows": slice(0, None, 2), "half": slice(164)}[pattern]] = np.nan
    result = mrf.denoise(y, seed=0)
    assert_allclose([*result.levels, result.sigma], [*np.unique(clean), 20], atol=1.5)
    assert np.mean(np.abs(result.image - clean)[164:] > 5) < 0.015


@pytest.mark.parametrize("method", ["gibbs", "mean_field", "expansion"])
@pytest.mark.parametrize("levels", [[0, 1], [0, 1, 2]])
def test_a_wide_hole_is_filled_from_all_its_sides(method, levels):
    clean = np.zeros((120, 120)) + (np.arange(120) >= 30)[:, None]
    y = holed(clean, 0.2, 0)
    y[20:100, 20:100] = np.nan
    result = mrf.denoise(y, J=1.5, levels=levels, sigma=0.2, method=method, seed=0)
    assert np.mean(result.image != clean) < 0.02


@pytest.mark.parametrize("how", ["n_labels", "scribbles", "means", "superpixels"])
def test_colours_are_learned_from_the_observed_pixels(how):
    truth = 1 + np.pad(np.ones((40, 40), int), 20)
    y = holed(np.array([[0, 0, 0], [50, 20, 90], [150, 160, 70]])[truth], 15)
    y[35:45, 35:45, 1] = np.nan
    marks = truth * (np.arange(80) == 40)
    options = {
        "n_labels": {"n_labels": 2},
        "scribbles": {"scribbles": marks},
        "means": {"means": [[50, 20, 90], [150, 160, 70]]},
        "superpixels": {"scribbles": marks, "superpixels": 400},
    }[how]
    assert np.mean(mrf.segment(y, **options, channel_axis=-1, seed=0).labels != truth) < 0.03


def test_what_lies_under_a_mask_does_not_matter():
    y = holed(100.0 * horse()[::4, ::4], 20).round()
    gaps = np.isnan(y)
    for under in np.where(gaps, 9999, y).astype(int), np.where(gaps, np.inf, y):
        masked = np.ma.array(under, mask=gaps)
        assert np.array_equal(*(mrf.denoise(p, seed=0).mean for p in (y, masked)))
        assert np.array_equal(*(mrf.segment(p, n_labels=2, seed=0).labels for p in (y, masked)))


def test_one_observed_pixel_is_enough_and_none_is_not():
    y = np.full((5, 5), np.nan)
    for nothing in y, np.ma.masked_all((5, 5)):
        with pytest.raises(ValueError, match="every pixel of image is missing"):
            mrf.denoise(nothing)
        with pytest.raises(ValueError, match="every pixel of image is missing"):
            mrf.segment(nothing, n_labels=2)
    y[2, 2] = 7
    assert_allclose(mrf.denoise(y, seed=0).image, 7)
    with pytest.raises(ValueError, match="only on missing pixels"):
        mrf.segment(y, np.diag([1, 0, 2, 0, 0]))
