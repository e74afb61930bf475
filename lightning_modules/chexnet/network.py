"""A backbone under a new two-output head."""

from torch import Tensor, nn

from ..backbones import make_backbone
from ..grey_input import GreyInput
from ..precision import OutputLayer


class TransferNetwork(nn.Module):
    """(N, 1, H, W) to logits (N, 2) and the backbone's pooled features (N, D)."""

    def __init__(self, backbone: str, imagenet: bool, pixels: int | None = None) -> None:
        super().__init__()
        self.backbone = make_backbone(backbone, imagenet, pixels)
        self.input = GreyInput.of(self.backbone)
        self.head = OutputLayer(self.backbone.head_hidden_size, 2)
        nn.init.kaiming_normal_(self.head.weight)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        features = self.backbone(self.input(images))
        return self.head(features), features
