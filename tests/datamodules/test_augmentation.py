from collections import Counter

import numpy as np
import pytest
import torch
from scipy import ndimage

from covbench.datamodules import Fold, SevenLayerData, SevenLayerDataModule, da14
from covbench.datamodules.crops import crop_and_flip
from covbench.datamodules.framing import Framing
from covbench.datamodules.sampling import shuffled

SIZE = 64
PICTURE = ndimage.gaussian_filter(np.random.default_rng(0).random((SIZE, SIZE)), 1).astype("f4")


@pytest.fixture(scope="module")
def views():
    images = torch.from_numpy(PICTURE).expand(da14.VIEWS, 1, SIZE, SIZE)
    return da14.augment(images, np.arange(da14.VIEWS), np.random.default_rng(0))[:, 0].numpy()


def view(views, transform, level, mirrored=False):
    chosen = (transform == da14.TRANSFORM) & (level == da14.LEVEL) & (mirrored == da14.MIRRORED)
    return views[chosen][0]


def test_there_are_421_distinct_views_as_table_iii_counts(views):
    assert len({each.tobytes() for each in views}) == 121_248 // 288 == 421
    assert Counter(Counter(zip(da14.TRANSFORM, da14.MIRRORED, strict=True)).values()) == {
        30: 14,
        1: 1,
    }
    np.testing.assert_allclose(views[0], PICTURE, atol=1e-5)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize(
    ("transform", "level", "matrix"),
    [
        ("rotation", 15, [[3**0.5 / 2, 0.5], [-0.5, 3**0.5 / 2]]),
        ("scaling", -15, np.eye(2) / 0.7),
        ("scaling", 15, np.eye(2) / 1.3),
        ("horizontal shear", 15, [[1, 0], [-0.15, 1]]),
        ("vertical shear", -1, [[1, 0.01], [0, 1]]),
    ],
)
def test_geometric_views_match_scipy(views, transform, level, matrix, mirrored):
    centre = np.full(2, (SIZE - 1) / 2)
    source = PICTURE[:, ::-1] if mirrored else PICTURE
    expected = ndimage.affine_transform(
        source, matrix, centre - np.dot(matrix, centre), order=1, mode="grid-constant"
    )
    np.testing.assert_allclose(view(views, transform, level, mirrored), expected, atol=1e-4)


def test_gamma_runs_from_0_4_to_1_6_and_noise_has_variance_0_01(views):
    np.testing.assert_allclose(view(views, "gamma", -15), PICTURE**0.4, atol=1e-4)
    np.testing.assert_allclose(view(views, "gamma", 15, True), PICTURE[:, ::-1] ** 1.6, atol=1e-4)
    noise = views[(da14.TRANSFORM == "noise") & ~da14.MIRRORED] - PICTURE
    assert (noise.mean(), noise.var()) == pytest.approx((0, 0.01), abs=1e-3)


def test_translations_reach_15_of_256_pixels():
    dot = torch.zeros(60, 1, 256, 256)
    dot[:, :, 128, 128] = 1
    moved = da14.augment(
        dot, np.flatnonzero(da14.TRANSFORM == "translation"), np.random.default_rng(0)
    )
    shifts = np.array([ndimage.center_of_mass(each[0].numpy())[0] - 128 for each in moved])
    assert 13 < np.abs(shifts).max() <= 15


def test_the_papers_preprocessing_stretches_then_crops_150_of_1024():
    slice_ = np.full((1024, 1024), 60, np.uint8)
    slice_[150:-150, 150:-150] = 85
    slice_[0, 0] = 160
    framed = Framing(256, 150 / 1024, stretch=True).apply(slice_)
    assert framed.shape == (256, 256)
    assert set(framed.ravel()) == {round(255 * (85 - 60) / (160 - 60))}


def test_the_paper_budget_is_one_pass_over_the_views_with_or_without_augmentation(phantom):
    for augment in (True, False):
        data = SevenLayerDataModule(phantom, Fold(np.arange(64)), SevenLayerData(augment=augment))
        assert data.steps == 64 * 421 // 32


def test_a_batch_depends_on_the_seed_and_the_step_alone(phantom):
    def batch(seed, steps):
        data = SevenLayerDataModule(phantom, Fold(np.arange(40)), SevenLayerData(pixels=32), seed)
        return [data.training_batch(step).images for step in steps][-1]

    assert torch.equal(batch(0, [7]), batch(0, range(8)))
    assert not torch.equal(batch(0, [7]), batch(1, [7]))


@pytest.mark.parametrize("count", [3, 10, 64])
def test_each_pass_draws_every_slice_once(count):
    passes = np.concatenate([shuffled(count, 8, step, 0) for step in range(count)]).reshape(8, -1)
    assert (np.sort(passes) == np.arange(count)).all()
    assert len({tuple(each) for each in passes}) > 1


def test_each_image_gets_its_own_crop_and_flips():
    picture = torch.arange(25.0).view(5, 5)
    random = np.random.default_rng(0)
    crops = crop_and_flip(picture.expand(300, 1, 5, 5), 4, random, down=True)
    possible = {
        tuple(picture[y : y + 4, x : x + 4].flip(axes).flatten().tolist())
        for y in (0, 1)
        for x in (0, 1)
        for axes in ([], [0], [1], [0, 1])
    }
    assert {tuple(crop.flatten().tolist()) for crop in crops} == possible
