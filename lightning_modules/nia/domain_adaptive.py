"""Domain Adaptive Faster R-CNN (Chen et al., 2018)."""

import torch
from torch import Tensor, nn

from .adaptation import Adaptation, Step, domain_loss, reverse_gradient

REVERSAL_WEIGHT = 0.1
CONSISTENCY_WEIGHT = 0.1


class DomainAdaptive(Adaptation):
    """One domain classifier on each place of the map, one on each region, and their agreement."""

    def __init__(self, channels: int, region_width: int, regions: int) -> None:
        super().__init__()
        # Both domains together then cost the box head as much again as detection does.
        self.regions = max(1, regions // 2)
        self.image_level = nn.Sequential(
            nn.Conv2d(channels, 512, 1), nn.ReLU(), nn.Conv2d(512, 1, 1)
        )
        self.instance_level = nn.Sequential(
            *(nn.Linear(region_width, 1024), nn.ReLU(), nn.Dropout()),
            *(nn.Linear(1024, 1024), nn.ReLU(), nn.Dropout()),
            nn.Linear(1024, 1),
        )

    def loss(self, step: Step) -> Tensor:
        """Return L_img + L_ins + 0.1 L_cst."""
        # Not the source's training sample, whose share of lesions would give the domain away.
        proposals = step.detector.propose(step.images, step.features)
        best = [boxes[: self.regions] for boxes in proposals]
        places, regions = step.features, step.detector.describe(step.features, best)
        counts = [len(boxes) for boxes in best]

        by_place = self.image_level(reverse_gradient(places, REVERSAL_WEIGHT))
        by_region = self.instance_level(reverse_gradient(regions, REVERSAL_WEIGHT))
        # A pass of its own, without reversal: the features are to seek agreement too.
        disagreement = consistency(self.image_level(places), self.instance_level(regions), counts)
        return (
            domain_loss(by_place, step.sources)
            + domain_loss(by_region, sum(counts[: step.sources]))
            + CONSISTENCY_WEIGHT * disagreement
        )


def consistency(by_place: Tensor, by_region: Tensor, counts: list[int]) -> Tensor:
    """Return L_cst: how far a region's probability lies from its image's mean one, on average.

    The logits are (N, 1, H, W) and (all regions, 1); `counts` gives each image's regions.
    """
    images = by_place.float().sigmoid().mean((1, 2, 3))
    regions = by_region.float().sigmoid().split(counts)
    return torch.cat([own - image for image, own in zip(images, regions, strict=True)]).abs().mean()
