"""Pretrained weights, and the backbones that start from ImageNet's."""

import logging
from pathlib import Path
from typing import Annotated, Any

import huggingface_hub
import pooch
import timm
from pydantic import AfterValidator
from torchvision.models import GoogLeNet_Weights

huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True

GOOGLENET = "googlenet"
"""The one backbone that comes from torchvision, as timm lacks it."""


class WeightsError(Exception):
    """Pretrained weights cannot be had. The message gives the cause and the remedy."""


class NotDownloadedError(WeightsError):
    """The weights are not on disk yet, and downloading was not asked for."""


def _known(backbone: str) -> str:
    if not (timm.is_model(backbone) or backbone == GOOGLENET) or ":" in backbone:
        raise ValueError("should be the name of a timm model")
    if "." in backbone and backbone not in timm.list_pretrained():
        raise ValueError("should end in a tag that timm has weights for")
    return backbone


Backbone = Annotated[str, AfterValidator(_known)]
"""A timm name, such as `resnet50.tv_in1k`, or `googlenet`."""


def fetched(address: str, download: bool, name: str, remedy: str = "") -> Path:
    """Return the file of weights at an address, asking the network only if it is not on disk."""
    path = Path(pooch.os_cache("covbench"), "weights", address.rpartition("/")[2])
    if path.exists():
        return path
    if not download:
        raise NotDownloadedError(address)
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(address, None, path.name, path.parent))
    except OSError as error:
        raise WeightsError(
            f"the {name} weights could not be downloaded ({type(error).__name__}). "
            f"Fetch {address} by hand and {remedy or f'save it as {path}'}."
        ) from error


def imagenet_file(backbone: str, download: bool = True) -> Path:
    """Return the weights of a backbone, asking the network only if they are not on disk."""
    if backbone == GOOGLENET:
        return fetched(GoogLeNet_Weights.IMAGENET1K_V1.url, download, "GoogLeNet")
    config = timm.get_pretrained_cfg(backbone)
    if config is None or not config.hf_hub_id:
        raise WeightsError(f"timm has no ImageNet weights for {backbone}. Name another backbone.")
    repository, name = config.hf_hub_id, "model.safetensors"
    if isinstance(cached := huggingface_hub.try_to_load_from_cache(repository, name), str):
        return Path(cached)
    if not download:
        raise NotDownloadedError(repository)
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return Path(huggingface_hub.hf_hub_download(repository, name))
    except Exception as error:  # Which ones depends on the hub's HTTP library of the day.
        raise WeightsError(
            f"the ImageNet weights {repository} could not be downloaded from huggingface.co "
            f"({type(error).__name__}). Run `hf download {repository} {name}` where there is a "
            "network, and point HF_HOME at a copy of its cache."
        ) from error


def timm_backbone(backbone: str, imagenet: bool) -> Any:
    """Return a timm network without its classifier."""
    source = {"file": str(imagenet_file(backbone))} if imagenet else None
    return timm.create_model(backbone, imagenet, pretrained_cfg_overlay=source, num_classes=0)
