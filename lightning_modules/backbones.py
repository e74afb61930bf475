"""Networks without their classifiers: any of timm's, and GoogLeNet."""

from typing import Any, ClassVar

from torch import nn
from torchvision.models import GoogLeNet

from .checkpoints import read_tensors
from .weights import GOOGLENET, WeightsError, imagenet_file, timm_backbone


class GoogLeNetBackbone(GoogLeNet):  # type: ignore[misc]
    """(N, 3, H, W) to (N, 1024), without auxiliary heads, described as timm's networks are."""

    head_hidden_size = 1024
    pretrained_cfg: ClassVar = {"mean": (0.5,) * 3, "std": (0.5,) * 3}

    def __init__(self) -> None:
        super().__init__(aux_logits=False, init_weights=False)
        self.fc = nn.Identity()


def make_backbone(name: str, imagenet: bool, pixels: int | None = None) -> Any:
    """Return a network that maps (N, 3, H, W) to pooled features (N, `head_hidden_size`)."""
    if name != GOOGLENET:
        return timm_backbone(name, imagenet, pixels)
    backbone = GoogLeNetBackbone()
    if imagenet:
        path = imagenet_file(name)
        tensors = read_tensors(path).items()
        try:
            backbone.load_state_dict({k: v for k, v in tensors if not k.startswith(("aux", "fc"))})
        except RuntimeError as error:
            raise WeightsError(f"{path}: is not a GoogLeNet. Download it again.") from error
    return backbone
