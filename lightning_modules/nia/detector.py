"""Faster R-CNN in its C4 form, composed from torchvision's parts so that features are in reach."""

from typing import Any, Literal

import torch
from pydantic import BaseModel, Field, PositiveFloat, PositiveInt
from timm.layers.norm_act import freeze_batch_norm_2d
from torch import Tensor, nn
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import TwoMLPHead
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.roi_heads import RoIHeads
from torchvision.models.detection.rpn import RegionProposalNetwork, RPNHead

from ..grey_input import GreyInput
from ..precision import OutputLayer
from ..weights import Backbone, timm_backbone
from .roi_align import roi_align

STRIDE = 16


class DetectorSettings(BaseModel, frozen=True, extra="forbid"):
    """The defaults are the paper's, or Faster R-CNN's usual ones where it gives none."""

    pixels: int = Field(default=512, ge=32, le=2048)
    backbone: Backbone = Field(default="resnet50.tv_in1k", pattern="^resnet")
    weights: Literal["imagenet", "none"] = "imagenet"
    frozen_norms: bool = True
    box_head: Literal["res5", "two-layer"] = "res5"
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
        resnet = timm_backbone(settings.backbone, imagenet=settings.weights == "imagenet")
        if settings.frozen_norms:
            freeze_batch_norm_2d(resnet)
        stem = [GreyInput.of(resnet), resnet.conv1, resnet.bn1, resnet.act1, resnet.maxpool]
        self.features = nn.Sequential(*stem, resnet.layer1, resnet.layer2, resnet.layer3)
        self.channels: int = resnet.feature_info[3]["num_chs"]
        self.rpn = _proposal_network(self.channels, settings)
        if settings.box_head == "res5":
            head = nn.Sequential(resnet.layer4, _MeanOverPlaces())
            self.roi_heads = _region_heads(head, 14, resnet.num_features, settings)
        else:
            head = TwoMLPHead(self.channels * 5**2, self.channels)
            self.roi_heads = _region_heads(head, 5, self.channels, settings)

    def losses(self, images: Tensor, features: Tensor, boxes: list[Tensor]) -> Tensor:
        """Return L_rpn + L_roi."""
        targets = [
            {"boxes": b, "labels": torch.ones_like(b[:, 0], dtype=torch.long)} for b in boxes
        ]
        return torch.stack(list(self._run(images, features, targets)[1].values())).sum()

    def detect(self, images: Tensor, features: Tensor) -> list[Tensor]:
        """Return (detections, 5) for each image: corners as shares of its side, and a score."""
        return [
            torch.column_stack([found["boxes"] / images.shape[-1], found["scores"]])
            for found in self._run(images, features, None)[0]
        ]

    def _run(self, images: Tensor, features: Tensor, targets: Any) -> tuple[Any, dict[str, Tensor]]:
        sizes = [images.shape[-2:]] * len(images)
        # Anchors take the dtype of the map that they are laid on.
        maps = {"c4": features.float()}
        proposals, rpn_losses = self.rpn(ImageList(images, sizes), maps, targets)
        detections, roi_losses = self.roi_heads(features, proposals, sizes, targets)
        return detections, rpn_losses | roi_losses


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


def _region_heads(head: nn.Module, size: int, width: int, settings: DetectorSettings) -> Any:
    return RoIHeads(
        _RegionPooling(size),
        head,
        _Predictor(width),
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

    def forward(self, features: Tensor, proposals: list[Tensor], image_sizes: object) -> Tensor:
        return roi_align(features, proposals, self.size, STRIDE)


class _MeanOverPlaces(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        return features.mean((2, 3))


class _Predictor(nn.Module):
    """Logits and box offsets for the two classes, background and lesion."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.classes, self.offsets = OutputLayer(width, 2), OutputLayer(width, 2 * 4)

    def forward(self, regions: Tensor) -> tuple[Tensor, Tensor]:
        return self.classes(regions), self.offsets(regions)
