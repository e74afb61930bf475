"""What a user's definition turns out to make."""

import copy
from dataclasses import dataclass
from typing import Any, Literal

import torch
import xxhash
from pytorch_lightning import LightningModule
from torch import Tensor, nn

from ...datamodules.cache import digest
from ..errors import InputError
from .source import Source

PIXELS = 64

Kind = Literal["own-network", "own-lightning", "own-estimator"]


@dataclass(frozen=True)
class Own:
    """A user's model, as a method's settings hold it."""

    source: Source
    kind: Kind
    digest: str
    """Names its code, its libraries and the weights that it brings."""
    pretraining: str | None
    shares: bool
    """Whether the models that its source makes may have parts in common, such as a backbone."""

    def make(self, pixels: int) -> Any:
        """Return a model whose training changes no other, and nothing of the user's."""
        made = self.source.make(pixels)
        # Not always: in a copy, a layer's closures and hooks would still point at the original.
        return copy.deepcopy(made) if self.shares else made

    def __repr__(self) -> str:
        return self.source.name


def examine(source: Source) -> Own:
    """Make the model twice. What does not change with the seed, it has loaded from somewhere."""
    remedy = "covbench imports it and calls it with no arguments, or with `pixels` alone."
    with source.blamed("cannot be made", remedy):
        first = _seeded(source, 0)
        kind = _kind(source, first)
        second = first if kind == "own-estimator" else _seeded(source, 1)
        tensors, again = _tensors(first), _tensors(second)
    fixed = {name: each for name, each in tensors.items() if torch.equal(each, again[name])}
    start = {
        name: [each.shape, xxhash.xxh3_128_hexdigest(each.numpy().tobytes()) * (name in fixed)]
        for name, each in tensors.items()
    }
    # Norms and biases start at constants, and buffers such as a mean have one dimension.
    loaded = any(each.squeeze().ndim > 1 and each.max() > each.min() for each in fixed.values())
    stated = getattr(first, "pretraining", False)
    pretraining = stated if isinstance(stated, str | None) else "unknown" if loaded else None
    name = digest(source.code, source.uncarried_code(), source.libraries, start)
    shares = first is second or bool(_memory(first) & _memory(second))
    return Own(source, kind, name, pretraining or None, shares)


def _seeded(source: Source, seed: int) -> Any:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return source.make(PIXELS)


def _tensors(made: object) -> dict[str, Tensor]:
    state = made.state_dict(keep_vars=True) if isinstance(made, nn.Module) else {}
    return {
        name: each.detach().cpu().float()
        for name, each in state.items()
        if isinstance(each, Tensor) and not nn.parameter.is_lazy(each)
    }


def _memory(network: nn.Module) -> set[int]:
    tensors: list[Tensor] = [*network.parameters(), *network.buffers()]
    return {id(each) if nn.parameter.is_lazy(each) else each.data_ptr() for each in tensors} - {0}


def _kind(source: Source, made: object) -> Kind:
    # It would pass for a plain network, and be trained by another recipe than its own.
    if any(base.__module__.startswith("lightning.pytorch") for base in type(made).__mro__):
        raise InputError(
            f"{source.name} is built on the package lightning, whose modules the Trainer of "
            "pytorch_lightning cannot train. Import pytorch_lightning in its place."
        )
    if isinstance(made, LightningModule):
        hooks = ("training_step", "configure_optimizers")
        own = [h for h in hooks if getattr(type(made), h) is not getattr(LightningModule, h)]
        if len(own) == 1:
            raise InputError(
                f"{source.name} has {own[0]} alone. Give it both {' and '.join(hooks)}, or "
                "neither, and covbench's recipe will train it."
            )
        return "own-lightning" if own else "own-network"
    if isinstance(made, nn.Module):
        return "own-network"
    if not hasattr(made, "fit"):
        raise InputError(
            f"{source.name} gives a {type(made).__name__}. Name a torch.nn.Module, a "
            "LightningModule or a scikit-learn classifier, or a function that returns one."
        )
    return "own-estimator"
