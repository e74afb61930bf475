"""What a detector can stand on: a ResNet, a VGG, or as little as possible."""

import re
from typing import Any, Literal, NamedTuple, Self

import timm
import torch
from pydantic import BaseModel, model_validator
from torch import Tensor, nn
from torchvision.ops import FrozenBatchNorm2d

from ..grey_input import GreyInput
from ..weights import Backbone, timm_backbone

STRIDE = 16


class BackboneSettings(BaseModel, frozen=True, extra="forbid"):
    """The defaults are the paper's."""

    backbone: Backbone | None = "resnet50.tv_in1k"
    """A ResNet or a VGG. Without one, a linear layer embeds each 16 px patch."""
    weights: Literal["imagenet", "none"] = "imagenet"
    frozen_norms: bool = True
    thinning: Literal[1, 2, 4, 8] = 1
    """Divides the channels of a VGG or of the patch layer."""
    box_head: Literal["backbone", "two-layer"] = "backbone"
    """The backbone's own last layers (res5, or fc6 and fc7), or two small new ones."""

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        if self.backbone is None:
            if (self.weights, self.box_head) != ("none", "two-layer"):
                raise ValueError("without a backbone, set weights=none and box_head=two-layer")
        elif not re.match(r"resnet|vgg\d+(\.|$)", self.backbone):
            raise ValueError("backbone should be a ResNet or a plain VGG, such as vgg16.tv_in1k")
        elif self.thinning > 1 and (self.weights != "none" or self.backbone.startswith("resnet")):
            raise ValueError("thinning is for a VGG with weights=none; set thinning=1")
        return self


class BoxHead(NamedTuple):
    """Layers from regions of (K, C, size, size) to (K, width)."""

    layers: nn.Module
    size: int
    width: int


class Trunk(NamedTuple):
    """Layers from (N, 1, H, W) to (N, channels, H/16, W/16), and those that followed them."""

    layers: nn.Module
    channels: int
    rest: BoxHead | None = None


class FrozenNorm(FrozenBatchNorm2d):  # type: ignore[misc]
    """In one pass and its input's precision; torchvision's makes every activation fp32."""

    def __init__(self, channels: int, **_: object) -> None:
        super().__init__(channels)

    def forward(self, x: Tensor) -> Tensor:
        scale = self.weight * (self.running_var + self.eps).rsqrt()
        shift = self.bias - self.running_mean * scale
        return torch.addcmul(shift.to(x.dtype)[:, None, None], x, scale.to(x.dtype)[:, None, None])


def cut_backbone(settings: BackboneSettings) -> Trunk:
    """Return the backbone, cut at stride 16."""
    if settings.backbone is None:
        channels = 1024 // settings.thinning
        return Trunk(nn.Conv2d(1, channels, STRIDE, STRIDE), channels)
    imagenet = settings.weights == "imagenet"
    if settings.backbone.startswith("resnet"):
        norm = FrozenNorm if settings.frozen_norms else nn.BatchNorm2d
        return _cut_resnet(timm_backbone(settings.backbone, imagenet, norm_layer=norm))
    if settings.thinning > 1:
        return _cut_vgg(_thin_vgg(settings.backbone, settings.thinning))
    return _cut_vgg(timm_backbone(settings.backbone, imagenet))


def _cut_resnet(resnet: Any) -> Trunk:
    stem = [GreyInput.of(resnet), resnet.conv1, resnet.bn1, resnet.act1, resnet.maxpool]
    return Trunk(
        nn.Sequential(*stem, resnet.layer1, resnet.layer2, resnet.layer3),
        resnet.feature_info[3]["num_chs"],
        BoxHead(nn.Sequential(resnet.layer4, _MeanOverPlaces()), 14, resnet.num_features),
    )


def _cut_vgg(vgg: Any) -> Trunk:
    dense = vgg.pre_logits
    return Trunk(
        nn.Sequential(GreyInput.of(vgg), *vgg.features[:-1]),
        dense.fc1.in_channels,
        BoxHead(nn.Sequential(dense, nn.Flatten()), 7, dense.fc2.out_channels),
    )


def _thin_vgg(name: str, thinning: int) -> Any:
    def conv(inputs: int, outputs: int, *shape: Any, **options: Any) -> nn.Conv2d:
        inputs = inputs if inputs == 3 else inputs // thinning
        return nn.Conv2d(inputs, outputs // thinning, *shape, **options)

    return timm.create_model(name, num_classes=0, conv_layer=conv)


class _MeanOverPlaces(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        return features.mean((2, 3))
