import numpy as np
import pandas as pd
import pytest
import torch
from torchmetrics.detection import MeanAveragePrecision

from covbench.reports.detection import CORNERS, FROC_FALSE_BOXES, RECALLS, detection, froc_curve


def table(rows):
    return pd.DataFrame(rows, columns=["image", "kind", *CORNERS, "score"]).assign(
        width=256, height=256
    )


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
    missed = measured(boxes, [1, 0])
    assert {missed[name] for name in ("localised_sensitivity", "false_boxes", "ap50", "froc")} == {
        0
    }
    healthy = measured(boxes, [0, 1])
    assert np.isnan([healthy["ap50"], healthy["localised_sensitivity"]]).all()


def test_recall_by_size_uses_cocos_bands_at_512_px():
    sides = {"small": [15, 8], "medium": [16, 47, 30], "large": [48]}  # on 256 px slices
    lesions = [(0, 0, side, side) for each in sides.values() for side in each]
    scores = [0.9, 0.4, 0.9, 0.9, 0.1, 0.5]
    boxes = table(
        [(image, "true", *box, np.nan) for image, box in enumerate(lesions)]
        + [(image, "detected", *box, scores[image]) for image, box in enumerate(lesions)]
    )
    values = measured(boxes, [True] * 6)
    assert [values[f"recall_{size}"] for size in sides] == pytest.approx([1 / 2, 2 / 3, 1])
    assert np.isnan(measured(boxes, [True] * 5 + [False])["recall_large"])


@pytest.mark.parametrize("seed", range(3))
def test_the_froc_curve_equals_a_sweep_of_the_threshold(seed):
    boxes, slices = crowded_slices(np.random.default_rng(seed), 16), [True] * 16
    lesions, points = (boxes["kind"] == "true").sum(), [(0, 0)]
    for threshold in boxes["score"].dropna():
        kept = boxes[~(boxes["score"] < threshold)]
        false = measured(kept.assign(score=kept["score"] / 2 + 0.5), slices)["false_boxes"]
        points.append((false, (kept["score"].count() - false * 16) / lesions))
    expected = [max(recall for false, recall in points if false <= at) for at in FROC_FALSE_BOXES]
    assert len(set(expected)) > 1
    assert froc_curve(boxes, pd.DataFrame({"image": range(16)})) == pytest.approx(expected)
    assert measured(boxes, slices)["froc"] == pytest.approx(np.mean(expected))
