"""Joint learning from several sites as a LightningModule."""

from collections.abc import Iterable
from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveFloat, ValidationInfo, field_validator
from torch import Tensor, nn

from ...datamodules.batches import UNSEEN_SITE, SliceBatch
from ..base import TrainingSettings
from ..classifier import Classifier
from .adapters import Adapter
from .contrastive import contrastive_loss
from .network import CovidNet, Outputs, Perceptron
from .private_heads import PrivateHead, knowledge_transfer_loss
from .site_norm import PerSite, Sites


class MultiSiteSettings(TrainingSettings, frozen=True):
    """The defaults are the paper's full method."""

    width: int = Field(default=64, ge=2)
    separate: Literal["networks", "norms", "nothing"] = "norms"
    """What each site has to itself: the paper's Single, SepNorm and Joint."""
    batch_norm: bool = True
    """The redesign. The original COVID-Net has none."""
    adapter: Adapter = "none"
    private_heads: bool = False
    """Whether each site has a head of its own that teaches the shared one, as in MS-Net."""
    contrastive_weight: NonNegativeFloat = 1
    temperature: PositiveFloat = 0.05
    learning_rate: NonNegativeFloat = 1e-4
    weight_decay: NonNegativeFloat = 1e-7
    gradient_clip: PositiveFloat | None = 2

    @field_validator("batch_norm", "adapter", "private_heads")
    @classmethod
    def _suits_separate(cls, value: bool | str, info: ValidationInfo) -> bool | str:
        per_site = info.data.get("separate") == "norms"
        if info.field_name == "batch_norm":
            if per_site and not value:
                raise ValueError("should be true with separate=norms")
        elif not per_site and value not in ("none", False):
            raise ValueError("should be left off unless separate=norms")
        return value


class MultiSiteCovidNet(Classifier[MultiSiteSettings]):
    """Trains with `MultiSiteDataModule`, on any number of sites.

    A slice from a site that was not trained on goes through every known site's norms and
    adapters (or network), and the outputs are averaged. Nothing is fitted to the new site.
    """

    def __init__(self, settings: MultiSiteSettings, sites: int = 2) -> None:
        super().__init__(settings)
        self.sites, width = sites, settings.width
        norms = sites if settings.separate == "norms" else int(settings.batch_norm)
        count = sites if settings.separate == "networks" else 1
        networks = [CovidNet(width, norms, settings.adapter) for _ in range(count)]
        self.networks = nn.ModuleList(networks)
        embedding_size = networks[0].embedding_size
        if settings.contrastive_weight:
            self.projection = Perceptron(embedding_size, 16 * width, 128, norms)
        if settings.private_heads:
            self.private_heads = PerSite(PrivateHead(embedding_size, width) for _ in range(sites))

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
        if self.settings.private_heads:
            private = self.private_heads(embedding, batch.sites)
            loss = knowledge_transfer_loss(logits, private, batch.labels)
        else:
            # Separate networks each get the gradient that they would get if trained alone.
            loss = F.cross_entropy(logits, batch.labels) * len(self.networks)
        if weight := self.settings.contrastive_weight:
            projections = self.projection(embedding, batch.sites)
            loss += weight * contrastive_loss(projections, batch.labels, self.settings.temperature)
        return loss

    def independent_networks(self) -> Iterable[nn.Module]:
        return self.networks if len(self.networks) > 1 else [self]
