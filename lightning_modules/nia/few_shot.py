"""Few-Shot Adaptive Faster R-CNN (Wang et al., 2019). It needs boxes on its target slices."""

import copy

import torch
from torch import Tensor, nn
from torchvision.ops import box_iou

from .adaptation import Adaptation, Step, domain_loss, reverse_gradient
from .backbones import STRIDE
from .roi_align import roi_align

SCALES = (1 / 2, 5 / 16, 3 / 16)
"""The side of a square grid cell, as a share of the slice's."""
ASPECT_RATIOS = (0.5, 1.0, 2.0)
POOLED = 3
LESION_IOU = 0.7
REVERSAL_WEIGHT = 0.1


class FewShot(Adaptation):
    """Aligns pairs of patches and of lesions, and holds lesions' features near the source's."""

    start = 0.75
    has_source_model: Tensor

    def __init__(self, channels: int, region_width: int, extractor: nn.Module) -> None:
        super().__init__()
        self.by_scale = nn.ModuleList(PairDiscriminator(channels * POOLED**2) for _ in SCALES)
        self.instance_level = PairDiscriminator(region_width)
        self.source_model = copy.deepcopy(extractor).requires_grad_(False)
        self.register_buffer("has_source_model", torch.tensor(False))

    def loss(self, step: Step) -> Tensor:
        if len(step.boxes) < len(step.images):
            raise ValueError("few-shot adaptation needs target boxes: give its data some `shots`")
        if not self.has_source_model:
            self.source_model.load_state_dict(step.extractor.state_dict())
            self.has_source_model.fill_(True)
        return self.split_pooling(step) + self.lesion_pairs(step) + self.regularisation(step)

    def split_pooling(self, step: Step) -> Tensor:
        """Return the image-level loss, summed over the scales."""
        losses = []
        for scale, discriminator in zip(SCALES, self.by_scale, strict=True):
            cells = torch.cat([random_grid(scale, ratio) for ratio in ASPECT_RATIOS])
            cells = cells.to(step.images.device) * step.images.shape[-1]
            patches = roi_align(step.features, [cells] * len(step.images), POOLED, STRIDE)
            losses.append(discriminator(patches.flatten(1), step.sources * len(cells)))
        return torch.stack(losses).sum()

    def lesion_pairs(self, step: Step) -> Tensor:
        """Return the instance-level loss, or 0 where a domain shows no lesion."""
        proposals = step.detector.propose(step.images, step.features)
        lesions = list(map(lesion_regions, proposals, step.boxes))
        counts = [len(regions) for regions in lesions]
        if not (sources := sum(counts[: step.sources])) or sources == sum(counts):
            return step.images.new_zeros(())
        loss: Tensor = self.instance_level(step.detector.describe(step.features, lesions), sources)
        return loss

    def regularisation(self, step: Step) -> Tensor:
        """Return the mean squared drift from the source model's features, on source lesions."""
        # The whole batch, so that both models' batch norms see the same slices.
        drift = step.features.float() - self.source_model(step.images).float()
        squares = drift[: step.sources].square().mean(1)
        inside = torch.stack([_covered(b, squares.shape[-1]) for b in step.boxes[: step.sources]])
        mean: Tensor = (squares * inside).sum() / inside.sum().clamp(min=1)
        return mean


class PairDiscriminator(nn.Module):
    """Tells source-source pairs from source-target ones: a few shots make many pairs."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(2 * width, 256), nn.ReLU(), nn.Linear(256, 1))

    def forward(self, features: Tensor, sources: int) -> Tensor:
        """Return the loss on (K, width) features, the first `sources` being the source's."""
        pairs = random_pairs(reverse_gradient(features, REVERSAL_WEIGHT), sources)
        return domain_loss(self.layers(pairs), sources)


def random_pairs(features: Tensor, sources: int) -> Tensor:
    """Return (2 x sources, 2 x width): each source row beside another, then beside a target row."""
    first = torch.randperm(sources)
    second = torch.cat([first.roll(1), torch.randint(sources, len(features), (sources,))])
    return torch.cat([features[first.repeat(2)], features[second]], dim=1)


def random_grid(scale: float, ratio: float) -> Tensor:
    """Return (cells, 4), as shares of the slice: the whole cells of a randomly offset grid."""
    size = scale * torch.tensor([ratio, 1 / ratio]).sqrt()
    offset = torch.rand(2) * torch.minimum(size, 1 - size)
    counts = ((1 - offset) // size).int().tolist()
    corners = offset + size * torch.cartesian_prod(*map(torch.arange, counts))
    return torch.cat([corners, corners + size], dim=1)


def lesion_regions(proposals: Tensor, boxes: Tensor) -> Tensor:
    """Return the true boxes and the proposals that all but match one."""
    return torch.cat([boxes, proposals[(box_iou(proposals, boxes) > LESION_IOU).any(1)]])


def _covered(boxes: Tensor, side: int) -> Tensor:
    """Return (side, side): whether a box reaches into each place of the map."""
    edges = torch.arange(side, device=boxes.device) * STRIDE
    reaches = (boxes[:, :2, None] < edges + STRIDE) & (boxes[:, 2:, None] > edges)
    across, down = reaches.unbind(1)
    return (down[:, :, None] & across[:, None, :]).any(0)
