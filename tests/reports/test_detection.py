import numpy as np
import pandas as pd
import pytest
import torch
from torchmetrics.detection import MeanAveragePrecision

from covbench.reports.detection import CORNERS, RECALLS, detection


def table(rows):
    return pd.DataFrame(rows, columns=["image", "kind", *CORNERS, "score"])


def measured(boxes, chosen):
    slices = pd.DataFrame({"image": range(len(chosen))})
    return {k: v.item() for k, v in detection(boxes, slices, np.array([chosen], float)).items()}


def crowded_slices(random, count):
    """Lesions that overlap, each detected never, once or twice, and stray detections."""

    def box():
        corner = random.uniform(0, 25, 2)
        return np.r_[corner, corner + random.uniform(15, 30, 2)]

    rows = []
    for image in range(count):
        lesions = [box() for _ in range(random.integers(4))]
        found = [b + random.normal(0, 2.5, 4) for b in lesions for _ in range(random.integers(3))]
        found += [box() for _ in range(random.integers(2))]
        rows += [(image, "true", *each, np.nan) for each in lesions]
        rows += [(image, "detected", *each, random.random()) for each in found]
    return table(rows)


@pytest.mark.parametrize("seed", range(8))
def test_ap50_of_any_subset_agrees_with_torchmetrics(seed):
    random = np.random.default_rng(seed)
    boxes, chosen = crowded_slices(random, 30), random.random(30) < 0.8

    def listed(kind):
        for image in np.flatnonzero(chosen):
            own = boxes[(boxes["image"] == image) & (boxes["kind"] == kind)]
            yield {
                "boxes": torch.tensor(own[CORNERS].to_numpy()),
                "scores": torch.tensor(own["score"].to_numpy()),
                "labels": torch.zeros(len(own), dtype=torch.long),
            }

    # COCO's own recalls: those of torchmetrics are rounded to float32.
    reference = MeanAveragePrecision(rec_thresholds=RECALLS.tolist(), backend="faster_coco_eval")
    expected = reference(list(listed("detected")), list(listed("true")))["map_50"].item()
    assert 0.05 < expected < 0.95
    assert measured(boxes, chosen)["ap50"] == pytest.approx(expected, abs=1e-6)


def test_localised_sensitivity_and_false_boxes_on_planted_slices():
    lesion, elsewhere = (0, 0, 10, 10), (20, 20, 30, 30)
    boxes = table(
        [
            *((image, "true", *lesion, np.nan) for image in range(4)),
            (0, "detected", *lesion, 0.5),
            (1, "detected", *lesion, 0.9),
            (1, "detected", *lesion, 0.8),  # The lesion is taken, so this one is false.
            (2, "detected", *lesion, 0.4),
            (3, "detected", *elsewhere, 0.9),
            (4, "detected", *elsewhere, 0.9),
        ]
    )
    values = measured(boxes, [1] * 6)
    assert (values["localised_sensitivity"], values["false_boxes"]) == (2 / 4, 3 / 6)


def test_finding_nothing_scores_zero_but_nothing_to_find_is_undefined():
    boxes = table([(0, "true", 0, 0, 10, 10, np.nan)])
    assert measured(boxes, [1, 0]) == {"localised_sensitivity": 0, "false_boxes": 0, "ap50": 0}
    healthy = measured(boxes, [0, 1])
    assert np.isnan([healthy["ap50"], healthy["localised_sensitivity"]]).all()
