"""Faster R-CNN in its C4 form, composed from torchvision's parts so that features are in reach."""

from typing import Any

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import TwoMLPHead
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.roi_heads import RoIHeads
from torchvision.models.detection.rpn import RegionProposalNetwork, RPNHead

from ..precision import OutputLayer
from .backbones import STRIDE, BackboneSettings, BoxHead, cut_backbone
from .roi_align import roi_align


class DetectorSettings(BackboneSettings, frozen=True):
    """The defaults are the paper's, or Faster R-CNN's usual ones where it gives none."""

    pixels: int = Field(default=512, ge=32, le=2048)
    anchors: tuple[PositiveFloat, ...] = Field(default=(20, 32, 43, 58, 92), min_length=1)
    """Sizes on a 512 px slice, each in three shapes."""
    proposals: PositiveInt = 1000
    """Kept for each slice after non-maximum suppression."""
    regions: PositiveInt = 512
    """Sampled from each slice's proposals to train the box head."""


class FasterRCNN(nn.Module):
    """`features` makes the stride-16 map; `losses` and `detect` read one."""

    def __init__(self, settings: DetectorSettings) -> None:
        super().__init__()
        self.features, self.channels, head = cut_backbone(settings)
        self.rpn = _proposal_network(self.channels, settings)
        if head is None or settings.box_head == "two-layer":
            head = BoxHead(TwoMLPHead(self.channels * 5**2, self.channels), 5, self.channels)
        self.roi_heads = _region_heads(head, settings)
        self.region_width = head.width

    def losses(self, images: Tensor, features: Tensor, boxes: list[Tensor]) -> Tensor:
        """Return L_rpn + L_roi."""
        return torch.stack(list(self._run(images, features, _targets(boxes))[1].values())).sum()

    def detect(self, images: Tensor, features: Tensor) -> list[Tensor]:
        """Return (detections, 5) for each image: corners as shares of its side, and a score."""
        return [
            torch.column_stack([found["boxes"] / images.shape[-1], found["scores"]])
            for found in self._run(images, features, None)[0]
        ]

    @torch.no_grad()
    def propose(self, images: Tensor, features: Tensor) -> list[Tensor]:
        """Return each image's (proposals, 4) in pixels, best first. Nothing is learnt from it."""
        # In training torchvision insists on targets, but they enter only the losses.
        return self._propose(images, features, _targets([images.new_empty(0, 4)] * len(images)))[0]

    def describe(self, features: Tensor, regions: list[Tensor]) -> Tensor:
        """Return (all regions, `region_width`): what the box classifier reads."""
        pooled = self.roi_heads.box_roi_pool(features, regions)
        described: Tensor = self.roi_heads.box_head(pooled)
        return described

    def _propose(
        self, images: Tensor, features: Tensor, targets: Any
    ) -> tuple[list[Tensor], dict[str, Tensor]]:
        # Anchors take the dtype of the map that they are laid on.
        maps = {"c4": features.float()}
        proposals, losses = self.rpn(ImageList(images, _sizes(images)), maps, targets)
        return proposals, losses

    def _run(self, images: Tensor, features: Tensor, targets: Any) -> tuple[Any, dict[str, Tensor]]:
        proposals, rpn_losses = self._propose(images, features, targets)
        detections, roi_losses = self.roi_heads(features, proposals, _sizes(images), targets)
        return detections, rpn_losses | roi_losses


def _sizes(images: Tensor) -> list[torch.Size]:
    return [images.shape[-2:]] * len(images)


def _targets(boxes: list[Tensor]) -> list[dict[str, Tensor]]:
    return [{"boxes": b, "labels": torch.ones_like(b[:, 0], dtype=torch.long)} for b in boxes]


def _proposal_network(channels: int, settings: DetectorSettings) -> Any:
    sizes = tuple(size * settings.pixels / 512 for size in settings.anchors)
    head = RPNHead(channels, 3 * len(sizes))
    for layer in (head.cls_logits, head.bbox_pred):
        layer.register_forward_hook(_in_float32)
    return RegionProposalNetwork(
        AnchorGenerator((sizes,), ((0.5, 1.0, 2.0),)),
        head,
        fg_iou_thresh=0.7,
        bg_iou_thresh=0.3,
        batch_size_per_image=256,
        positive_fraction=0.5,
        pre_nms_top_n=dict.fromkeys(("training", "testing"), 6 * settings.proposals),
        post_nms_top_n=dict.fromkeys(("training", "testing"), settings.proposals),
        nms_thresh=0.7,
    )


def _region_heads(head: BoxHead, settings: DetectorSettings) -> Any:
    return RoIHeads(
        _RegionPooling(head.size),
        head.layers,
        _Predictor(head.width),
        fg_iou_thresh=0.5,
        bg_iou_thresh=0.5,
        batch_size_per_image=settings.regions,
        positive_fraction=0.25,
        bbox_reg_weights=None,
        score_thresh=0.01,
        nms_thresh=0.5,
        detections_per_img=30,
    )


def _in_float32(layer: nn.Module, inputs: object, output: Tensor) -> Tensor:
    return output.float()


class _RegionPooling(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size

    def forward(self, features: Tensor, proposals: list[Tensor], *_: object) -> Tensor:
        return roi_align(features, proposals, self.size, STRIDE)


class _Predictor(nn.Module):
    """Logits and box offsets for the two classes, background and lesion."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.classes, self.offsets = OutputLayer(width, 2), OutputLayer(width, 2 * 4)

    def forward(self, regions: Tensor) -> tuple[Tensor, Tensor]:
        return self.classes(regions), self.offsets(regions)
