"""Contrastive domain invariance enhancement (CDIE)."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..precision import full_precision


def contrastive_loss(projections: Tensor, labels: Tensor, temperature: float) -> Tensor:
    """Pull (N, D) projections of one class together, whatever their sites.

    With s the cosine similarity over the temperature, each ordered pair (m, n) of one class costs
    -log(exp s_mn / (exp s_mn + sum of exp s_mk over the other class)). Other slices of the pair's
    class are not in the denominator, so this is not SupCon. Returns the mean over pairs.
    """
    with full_precision(projections):
        directions = F.normalize(projections.float(), dim=1)
        similarity = directions @ directions.T / temperature
    same_class = labels[:, None] == labels
    pairs = same_class & ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    # Finite, so that a batch of one class has gradient 0 rather than NaN.
    negatives = similarity.masked_fill(same_class, -1e30).logsumexp(1, keepdim=True)
    return (F.softplus(negatives - similarity) * pairs).sum() / pairs.sum().clamp(min=1)
