"""DenseNet-121 weights trained on ChestX-ray14, in the two forms in which they are published."""

import re
from pathlib import Path
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from ..checkpoints import read_tensors
from ..grey_input import GreyInput
from ..weights import WeightsError, fetched
from .network import TransferNetwork

Form = Literal["chexnet", "torchxrayvision"]

ADDRESSES: dict[Form, str] = {
    "chexnet": "https://github.com/zoogzog/chexnet/raw/master/models/m-25012018-123527.pth.tar",
    "torchxrayvision": "https://github.com/mlmed/torchxrayvision/releases/download/v1/"
    "nih-densenet121-d121-tw-lr001-rot45-tr15-sc15-seed0-best.pt",
}
STEM = "features.conv0.weight"


def published_file(form: Form, download: bool = True) -> Path:
    """Return the published checkpoint, asking the network only if it is not on disk."""
    remedy = "name it with --set checkpoint=FILE"
    return fetched(ADDRESSES[form], download, "ChestX-ray14", remedy)


def load_chestxray14(network: TransferNetwork, path: Path) -> Form:
    """Load every tensor of the backbone, with the input scaling of the file's form, or fail."""
    tensors = {
        _todays_name(name): tensor
        for name, tensor in read_tensors(path).items()
        if "features." in name
    }
    form: Form = "chexnet"
    if STEM in tensors and tensors[STEM].shape[1:] == (1, 7, 7):
        # One channel from -1024 to 1024. The other two stay 0, so they never get a gradient.
        form = "torchxrayvision"
        tensors[STEM] = F.pad(tensors[STEM], (0, 0, 0, 0, 0, 2))
        network.input = GreyInput(torch.tensor([2048.0, 0, 0]), torch.tensor([-1024.0, 0, 0]))
    if wrong := _misfits(tensors, network.backbone.state_dict()):
        raise WeightsError(
            f"{path}: is not a ChestX-ray14 DenseNet-121: {len(wrong)} tensors are missing, extra "
            f"or of another shape, such as {wrong[0]}. Name a CheXNet or torchxrayvision file."
        )
    network.backbone.load_state_dict(tensors)
    return form


def _todays_name(name: str) -> str:
    """Turn `module.densenet121.features.<layer>.norm.1.bias` into `features.<layer>.norm1.bias`."""
    return re.sub(r"\.(norm|conv)\.([12])\.", r".\1\2.", name[name.index("features.") :])


def _misfits(found: dict[str, Tensor], wanted: dict[str, Tensor]) -> list[str]:
    shapes = [{(name, tensor.shape) for name, tensor in side.items()} for side in (found, wanted)]
    # Checkpoints from before PyTorch 0.4.1 do not count batches.
    return sorted(name for name, _ in shapes[0] ^ shapes[1] if "num_batches_tracked" not in name)
