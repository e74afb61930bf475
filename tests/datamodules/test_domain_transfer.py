from dataclasses import replace

import numpy as np
import torch

from covbench.datamodules import Cohort, DomainTransferData, DomainTransferDataModule, Fold, cache
from covbench.datamodules.cohort import Slice, table


def test_boxes_follow_their_lesion_through_crops_and_flips():
    pixels = np.zeros((100, 200), np.uint8)
    pixels[30:60, 50:110] = 255
    slices = table([Slice("a", cache.store(pixels), 1, "s", boxes=[[0.25, 0.3, 0.55, 0.6]])])
    settings = DomainTransferData(pixels=64, batch_size=8, smallest_crop=0.5, gamma=0.3)
    data = DomainTransferDataModule(Cohort("made", slices), Fold(np.array([0])), settings)
    images, boxes, _ = data.training_batch(0)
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
    assert batches[0].unlabelled.shape == (4, 1, 64, 64)
    torch.testing.assert_close(*batches, rtol=0, atol=0)
