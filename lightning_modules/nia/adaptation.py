"""The parts that NIA adds to Faster R-CNN, and what its adaptive rivals share with it."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .detector import FasterRCNN


class Step(NamedTuple):
    """One forward pass over both domains, the source's slices first."""

    images: Tensor
    features: Tensor
    """(N, C, H, W), which `extractor` made of the images."""
    sources: int
    boxes: list[Tensor]
    """Of the source's slices, and then of the target's if a method is given those."""
    progress: float
    extractor: nn.Module
    detector: FasterRCNN


class Adaptation(nn.Module):
    """A loss that draws the domains' features together. It has no part in prediction."""

    start = 0.0
    """The share of training that passes on the source alone."""

    def loss(self, step: Step) -> Tensor:
        raise NotImplementedError


def ni_module(
    channels: int, kernel: int, network_in_network: bool, instance_norm: bool
) -> nn.Module:
    """Table 1: three times NIN, IN and ReLU, keeping (N, C, H, W). Either part can be left out."""
    layers = nn.Sequential()
    for _ in range(3 if network_in_network or instance_norm else 0):
        if network_in_network:
            layers.append(nn.Conv2d(channels, channels, kernel, padding="same"))
        if instance_norm:
            layers.append(nn.InstanceNorm2d(channels))
        layers.append(nn.ReLU())
    return layers


class DomainClassifier(Adaptation):
    """Table 2: (N, C, H, W) to a logit (N, 1, H, W) that each place shows the target domain."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(channels, channels, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(channels, 1, 3, padding=1),
        )

    def loss(self, step: Step) -> Tensor:
        """Return L_dc."""
        features = reverse_gradient(step.features, reversal_weight(step.progress))
        return domain_loss(self.layers(features), step.sources)


def domain_loss(logits: Tensor, sources: int) -> Tensor:
    """Return the cross-entropy of logits for the target, the first `sources` being the source's."""
    logits = logits.float()
    is_target = torch.ones_like(logits)
    is_target[:sources] = 0
    return F.binary_cross_entropy_with_logits(logits, is_target)


def reverse_gradient(features: Tensor, weight: float) -> Tensor:
    """Be the gradient reversal layer: identity forwards, times -`weight` backwards."""
    passed = features.clone()
    if passed.requires_grad:
        passed.register_hook(lambda gradient: -weight * gradient)
    return passed


def reversal_weight(progress: float) -> float:
    """Return lambda of equation 5, but at least the 0.1 at which the text says that it starts."""
    return max(0.1, math.tanh(5 * progress))
