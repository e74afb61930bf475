"""Networks that come from no paper of ours, as LightningModules: timm's, and a user's."""

from typing import Any, Self

import torch
from torch import Tensor, nn

from .base import TrainingSettings
from .classifier import Classifier
from .precision import full_precision


class NetworkClassifier(Classifier[TrainingSettings]):
    """Trains a network that returns two logits and the features behind them."""

    def __init__(self, settings: TrainingSettings, network: nn.Module) -> None:
        super().__init__(settings)
        self.network = network

    def forward(self, images: Tensor) -> Any:
        return self.network(images)


class OwnClassifier(NetworkClassifier):
    """Trains a network that returns one logit or two, and perhaps features."""

    def __init__(self, settings: TrainingSettings, network: nn.Module) -> None:
        super().__init__(settings, network)
        nn.Module.register_state_dict_post_hook(self, _untie)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        if self.training:
            return _logits_and_features(self.network(images), len(images))
        # Its last layer cannot be told from the others, and in bf16 that would tie scores.
        with full_precision(images):
            return _logits_and_features(self.network(images), len(images))

    def to(self, *arguments: Any, **options: Any) -> Self:
        """Keep the usual memory layout: channels-last breaks `x.view(len(x), -1)`."""
        options.pop("memory_format", None)
        return super().to(*arguments, **options)


def split_output(output: Any) -> tuple[Any, Any]:
    """Return a network's logits, and its features or None."""
    is_pair = isinstance(output, tuple | list) and len(output) == 2
    return (output[0], output[1]) if is_pair else (output, None)


def _logits_and_features(output: Any, count: int) -> tuple[Tensor, Tensor]:
    logits, features = split_output(output)
    logits = logits.float().reshape(count, -1)
    if logits.shape[1] == 1:
        logits = torch.cat([torch.zeros_like(logits), logits], 1)
    return logits, logits[:, :0] if features is None else features.reshape(count, -1)


def _untie(module: nn.Module, tensors: dict[str, Tensor], *_: object) -> None:
    """Copy each tensor, as safetensors refuses a layer that a network holds under two names."""
    tensors.update({name: tensor.clone() for name, tensor in tensors.items()})
