"""The parts that NIA adds to Faster R-CNN."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn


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


class DomainClassifier(nn.Sequential):
    """Table 2: (N, C, H, W) to a logit (N, 1, H, W) that each place shows the target domain."""

    def __init__(self, channels: int) -> None:
        super().__init__(
            nn.Conv2d(channels, channels, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(channels, 1, 3, padding=1),
        )

    def loss(self, features: Tensor, sources: int) -> Tensor:
        """Return L_dc for a batch whose first `sources` slices are the source's."""
        logits = self(features).float()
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
