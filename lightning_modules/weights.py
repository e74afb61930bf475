"""Pretrained weights, and the backbones that start from ImageNet's."""

import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import huggingface_hub
import pooch
import timm
from pydantic import AfterValidator
from timm.models._pretrained import PretrainedCfg
from torchvision.models import GoogLeNet_Weights

from ..datamodules.cache import writable

huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True

GOOGLENET = "googlenet"
"""The one backbone that comes from torchvision, as timm lacks it."""

found: dict[str, Path] = {}
"""Each file of weights that this process has looked up, by the name that it was asked for."""
supplied: dict[str, Path] = {}
"""The files that were sent to a cluster's node in their place."""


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


def located(name: str, find: Callable[[], Path]) -> Path:
    """Return the file that was supplied under this name, or else the one that `find` gives."""
    found[name] = supplied.get(name) or find()
    return found[name]


def fetched(address: str, download: bool, name: str, remedy: str = "") -> Path:
    """Return the file of weights at an address, asking the network only if it is not on disk."""
    return located(address, lambda: _from_address(address, download, name, remedy))


def _from_address(address: str, download: bool, name: str, remedy: str) -> Path:
    path = Path(pooch.os_cache("covbench"), "weights", address.rpartition("/")[2])
    if path.exists() or (path := writable(path.parent) / path.name).exists():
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
    if not (repository := _config(backbone).hf_hub_id):
        raise WeightsError(f"timm has no ImageNet weights for {backbone}. Name another backbone.")
    return located(repository, lambda: _from_hub(repository, download))


def _from_hub(repository: str, download: bool) -> Path:
    name, usual = "model.safetensors", Path(huggingface_hub.constants.HF_HUB_CACHE)
    folder = writable(usual)
    for each in (usual, folder):
        if isinstance(kept := huggingface_hub.try_to_load_from_cache(repository, name, each), str):
            return Path(kept)
    if not download:
        raise NotDownloadedError(repository)
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    # Xet downloads keep files of its own beside the usual folder.
    huggingface_hub.constants.HF_HUB_DISABLE_XET |= folder != usual
    try:
        return Path(huggingface_hub.hf_hub_download(repository, name, cache_dir=folder))
    except Exception as error:  # Which ones depends on the hub's HTTP library of the day.
        raise WeightsError(
            f"the ImageNet weights {repository} could not be downloaded from huggingface.co "
            f"({type(error).__name__}). Run `hf download {repository} {name}` where there is a "
            "network, and point HF_HOME at a copy of its cache."
        ) from error


def is_published(backbone: str) -> bool:
    """Tell whether there are weights to download for a backbone."""
    return backbone == GOOGLENET or bool(_config(backbone).hf_hub_id)


def pretrained_on(backbone: str) -> str:
    """Say what a backbone's weights have seen. Many of timm's have seen more than ImageNet."""
    tag = _config(backbone).tag or "in1k"
    if imagenet := re.fullmatch(r"([a-z\d]+_)?in(1|22)k", tag):
        return "ImageNet" if imagenet[2] == "1" else "ImageNet-22k"
    return f"timm's {tag} weights"


def native_pixels(backbone: str) -> int:
    return int(_config(backbone).input_size[-1])


def is_resized(backbone: str, pixels: int | None) -> bool:
    """Tell whether a backbone is built for one size, as a ViT is, and this is another."""
    return _config(backbone).fixed_input_size and pixels not in (None, native_pixels(backbone))


def timm_backbone(backbone: str, imagenet: bool, pixels: int | None = None, **options: Any) -> Any:
    """Return a timm network without its classifier. timm resamples what depends on `pixels`."""
    # Some first came as another framework's files, and would take ours for one of those.
    source = {"file": str(imagenet_file(backbone)), "custom_load": False} if imagenet else None
    size: dict[str, Any] = {"img_size": pixels} if is_resized(backbone, pixels) else {}
    return timm.create_model(
        backbone, imagenet, pretrained_cfg_overlay=source, num_classes=0, **size, **options
    )


def _config(backbone: str) -> PretrainedCfg:
    return timm.get_pretrained_cfg(backbone) or PretrainedCfg()
