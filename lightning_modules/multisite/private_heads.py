"""MS-Net (Liu et al., 2020): each site's private head teaches the shared one."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..precision import OutputLayer
from .network import Perceptron


class PrivateHead(nn.Module):
    """One site's copy of the classifier: embeddings (N, D) to logits (N, 2). Only for training."""

    def __init__(self, embedding_size: int, width: int) -> None:
        super().__init__()
        self.hidden = Perceptron(embedding_size, 16 * width, 4 * width, norms=1)
        self.head = OutputLayer(4 * width, 2)

    def forward(self, embedding: Tensor) -> Tensor:
        logits: Tensor = self.head(self.hidden(embedding, (0,)))
        return logits


def knowledge_transfer_loss(shared: Tensor, private: Tensor, labels: Tensor) -> Tensor:
    """Train private logits (N, 2) on the labels; shared ones half on those, half on the private."""
    taught = F.cross_entropy(shared, torch.softmax(private.detach(), 1))
    return F.cross_entropy(private, labels) + (F.cross_entropy(shared, labels) + taught) / 2
