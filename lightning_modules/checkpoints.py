"""Reading the tensors of a PyTorch file without running any code that it names.

`weights_only=True` is not enough here: torchxrayvision publishes whole pickled networks in the
format from before PyTorch 1.6, which it refuses.
"""

import pickle
import warnings
import zipfile
from collections import OrderedDict
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from .weights import WeightsError


class _Inert:
    """Stands in for every class and function in the file. It keeps its state and does nothing."""

    def __init__(self, *arguments: object) -> None:
        self.state: object = None

    def __setstate__(self, state: object) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return {
            "collections.OrderedDict": OrderedDict,
            "torch._utils._rebuild_tensor_v2": torch._utils._rebuild_tensor_v2,
            "torch._utils._rebuild_parameter": lambda tensor, *_: tensor,
        }.get(f"{module}.{name}") or type("Inert", (_Inert,), {})


_PICKLE = SimpleNamespace(
    __name__=__name__,
    Unpickler=_Unpickler,
    load=lambda file, **options: _Unpickler(file, **options).load(),
)


def read_tensors(path: Path) -> dict[str, Tensor]:
    """Return the tensors of a state dict, a checkpoint with one, or a whole pickled network."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if any(name.endswith("constants.pkl") for name in archive.namelist()):
                    raise pickle.UnpicklingError("it is a TorchScript program")
        # torch warns that it finds no source code for the stand-ins.
        with warnings.catch_warnings(action="ignore"):
            content = torch.load(path, "cpu", _PICKLE, weights_only=False)
        return dict(_tensors(content))
    except Exception as error:  # A damaged pickle can raise anything.
        raise WeightsError(
            f"{path}: cannot be read as a PyTorch checkpoint ({error}). Download it again."
        ) from error


def _tensors(content: Any, prefix: str = "") -> Iterator[tuple[str, Tensor]]:
    if isinstance(content, _Inert):
        module: Any = content.state
        content = module["_parameters"] | module["_buffers"] | module["_modules"]
    for name, value in content.get("state_dict", content).items():
        if isinstance(value, Tensor):
            yield prefix + name, value
        elif isinstance(value, _Inert):
            yield from _tensors(value, f"{prefix}{name}.")
