from dataclasses import replace

import numpy as np
import pytest
import torch

from covbench.datamodules import (
    Cohort,
    DomainTransfer,
    DomainTransferData,
    DomainTransferDataModule,
    Fold,
    cache,
)
from covbench.datamodules.cohort import Slice, table


def test_boxes_follow_their_lesion_through_crops_and_flips():
    pixels = np.zeros((100, 200), np.uint8)
    pixels[30:60, 50:110] = 255
    slices = table([Slice("a", cache.store(pixels), 1, "s", boxes=[[0.25, 0.3, 0.55, 0.6]])])
    settings = DomainTransferData(pixels=64, batch_size=8, smallest_crop=0.5, gamma=0.3)
    data = DomainTransferDataModule(Cohort("made", slices), Fold(np.array([0])), settings)
    images, boxes, *_ = data.training_batch(0)
    for image, (box,) in zip(images, boxes, strict=True):
        down, across = torch.nonzero(image[0] > 0.5).T
        bright = torch.stack([across.min(), down.min(), across.max() + 1, down.max() + 1])
        assert (box - bright).abs().max() < 1.5
    assert len({tuple(box[0].tolist()) for box in boxes}) == 8


def test_target_labels_never_reach_a_batch(phantom):
    rows, is_target = np.arange(len(phantom)), phantom.slices["site"] == "site-b"
    fold = Fold(rows[~is_target], unlabelled=rows[is_target])
    erased = phantom.slices.assign(
        label=phantom.slices["label"].mask(is_target, -1),
        boxes=phantom.slices["boxes"].mask(is_target, "not to be read"),
    )
    settings = DomainTransferData(pixels=64, batch_size=4, smallest_crop=0.5, lesion_free=False)
    batches = [
        DomainTransferDataModule(cohort, fold, settings).training_batch(3)
        for cohort in (phantom, replace(phantom, slices=erased))
    ]
    assert batches[0].target.shape == (4, 1, 64, 64)
    assert not batches[0].target_boxes
    torch.testing.assert_close(*batches, rtol=0, atol=0)


@pytest.mark.parametrize("flips", [False, True])
def test_slices_are_mirrored_only_with_flips(phantom, flips):
    settings = DomainTransferData(pixels=64, batch_size=16, flips=flips)
    data = DomainTransferDataModule(phantom, Fold(np.array([0])), settings)
    plain, views = data.evaluation_batch(np.array([0])).images[0], data.training_batch(0).images
    mirrored = [torch.equal(view, plain.flip(-1)) for view in views]
    assert [not torch.equal(view, plain) for view in views] == mirrored
    assert any(mirrored) == flips


def test_shots_are_lesion_slices_of_different_adaptation_patients(phantom):
    cohort, (fold, _), _ = DomainTransfer().experiments(phantom)[0]
    ill = cohort.slices.iloc[fold.unlabelled].query("label == 1")["patient"].nunique()
    settings = DomainTransferData(pixels=64, batch_size=ill, shots=ill, flips=False)
    data = DomainTransferDataModule(cohort, fold, settings)
    shots = cohort.slices.iloc[data.target]
    assert set(data.target) < set(fold.unlabelled)
    assert shots["patient"].nunique() == len(shots) == ill > 1
    assert set(shots["patient"]).isdisjoint(cohort.slices["patient"].iloc[fold.test])

    images, boxes, *_ = data.evaluation_batch(data.target)
    batch = data.training_batch(5)
    for image, served in zip(batch.target, batch.target_boxes, strict=True):
        (shot,) = [i for i in range(ill) if torch.equal(images[i], image)]
        assert len(served)
        torch.testing.assert_close(served, boxes[shot])
