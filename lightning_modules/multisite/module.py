"""Joint learning from several sites as a LightningModule."""

from collections.abc import Iterable
from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor, nn

from ...datamodules.batches import UNSEEN_SITE, SliceBatch
from ..base import TrainingSettings
from ..classifier import Classifier
from .contrastive import contrastive_loss
from .network import CovidNet, Outputs, Perceptron
from .site_norm import Sites


class MultiSiteSettings(TrainingSettings, frozen=True):
    """The defaults are the paper's full method."""

    width: int = Field(default=64, ge=2)
    separate: Literal["networks", "norms", "nothing"] = "norms"
    """What each site has to itself: the paper's Single, SepNorm and Joint."""
    contrastive_weight: NonNegativeFloat = 1
    temperature: PositiveFloat = 0.05
    learning_rate: NonNegativeFloat = 1e-4
    weight_decay: NonNegativeFloat = 1e-7
    gradient_clip: PositiveFloat | None = 2


class MultiSiteCovidNet(Classifier[MultiSiteSettings]):
    """Trains with `MultiSiteDataModule`, on any number of sites.

    A slice from a site that was not trained on goes through every known site's norms (or
    network), and the outputs are averaged. Nothing is fitted to the new site.
    """

    def __init__(self, settings: MultiSiteSettings, sites: int = 2) -> None:
        super().__init__(settings)
        self.sites, width = sites, settings.width
        norms = sites if settings.separate == "norms" else 1
        networks = [
            CovidNet(width, norms) for _ in range(sites if settings.separate == "networks" else 1)
        ]
        self.networks = nn.ModuleList(networks)
        if settings.contrastive_weight:
            self.projection = Perceptron(networks[0].embedding_size, 16 * width, 128, norms)

    def forward(self, images: Tensor, sites: Sites) -> Outputs:
        if sites == (UNSEEN_SITE,):
            guesses = [self(images, (site,)) for site in range(self.sites)]
            return Outputs(*(torch.stack(each).mean(0) for each in zip(*guesses, strict=True)))
        if len(self.networks) == 1:
            return Outputs(*self.networks[0](images, sites))
        runs = zip(sites, images.chunk(len(sites)), strict=True)
        outputs = [self.networks[site](run, (site,)) for site, run in runs]
        return Outputs(*map(torch.cat, zip(*outputs, strict=True)))

    def classify(self, batch: SliceBatch) -> Outputs:
        return self.forward(batch.images, batch.sites)

    def loss(self, batch: SliceBatch) -> Tensor:
        logits, embedding = self.classify(batch)
        # Separate networks each get the gradient that they would get if trained alone.
        loss = F.cross_entropy(logits, batch.labels) * len(self.networks)
        if weight := self.settings.contrastive_weight:
            projections = self.projection(embedding, batch.sites)
            loss += weight * contrastive_loss(projections, batch.labels, self.settings.temperature)
        return loss

    def independent_networks(self) -> Iterable[nn.Module]:
        return self.networks if len(self.networks) > 1 else [self]
