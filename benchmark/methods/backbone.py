"""Any of timm's backbones, fine-tuned or frozen: `timm:NAME` and `probe:NAME`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import model_validator

from ...lightning_modules.added import NetworkClassifier
from ...lightning_modules.backbones import make_backbone
from ...lightning_modules.chexnet.network import TransferNetwork
from ...lightning_modules.frozen import FrozenBackbone
from ...lightning_modules.weights import (
    Backbone,
    imagenet_file,
    is_resized,
    native_pixels,
    pretrained_on,
)
from ..errors import InputError
from . import probe
from .recipe import AddedNetwork, Recipe, trial_images


class Settings(Recipe, frozen=True):
    """Pretrained weights get a lower learning rate, unless one is set."""

    backbone: Backbone
    weights: Literal["imagenet", "none"] = "imagenet"

    @model_validator(mode="before")
    @classmethod
    def _fine_tune_gently(cls, values: dict[str, Any]) -> dict[str, Any]:
        return values if values.get("weights") == "none" else {"learning_rate": 3e-4} | values


class Timm(AddedNetwork[Settings]):
    """The model `timm`."""

    settings_type = Settings

    def build(self, settings: Settings) -> NetworkClassifier:
        network = TransferNetwork(settings.backbone, settings.weights != "none", settings.pixels)
        network.head.reset_parameters()  # PyTorch's own start is smaller than CheXNet's.
        return NetworkClassifier(settings, network)

    def check(self) -> None:
        with _sized(self.settings.backbone, self.settings.pixels):
            self.tried(self.build(self.settings.model_copy(update={"weights": "none"})))

    @property
    def pretraining(self) -> str | None:
        return None if self.settings.weights == "none" else pretrained_on(self.settings.backbone)

    def weights_files(self, download: bool) -> list[Path]:
        return [_fitting(self.settings, download)] if self.pretraining else []


class Probe(probe.LinearProbe):
    """The model `probe`: the linear probe, on a backbone that nobody has tried yet."""

    def check(self) -> None:
        backbone, pixels = self.settings.backbone, self.settings.pixels
        with _sized(backbone, pixels), torch.no_grad():
            FrozenBackbone(backbone, False, pixels)(trial_images(pixels))

    def weights_files(self, download: bool) -> list[Path]:
        return [_fitting(self.settings, download)] if self.pretraining else []


def _fitting(settings: Settings | probe.Settings, download: bool) -> Path:
    path = imagenet_file(settings.backbone, download)
    if is_resized(settings.backbone, settings.pixels):
        _try_weights(settings.backbone, settings.pixels)
    return path


@cache
def _try_weights(backbone: str, pixels: int) -> None:
    """Find out whether timm can resample the weights: a ViT's it can, an MLP-Mixer's not."""
    with _sized(backbone, pixels):
        make_backbone(backbone, True, pixels)


@contextmanager
def _sized(backbone: str, pixels: int) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each architecture has errors of its own.
        native, cause = native_pixels(backbone), str(error).partition("\n")[0]
        remedy = f"It was made for {native} px: add --set METHOD.pixels={native} with its name."
        raise InputError(
            f"{backbone} cannot run at {pixels} px ({type(error).__name__}: {cause}). "
            + (remedy if native != pixels else "Name another backbone.")
        ) from error
