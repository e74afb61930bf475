"""A classifier as an ONNX file, checked against the model that it came from."""

import json
import os
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...datamodules.held import HeldCohort
from ...datamodules.lung_view import LungFraming
from ..destinations import adding_to, refuse_existing
from ..errors import InputError
from ..options import Location, as_path
from .folder import load_model
from .in_process import working
from .networks import SliceNetwork, slice_networks
from .predicting import check_site

TOLERANCE = 1e-4


def export(
    model: Location, onnx: Location, *, code: object = None, site: str | None = None
) -> float:
    """Do as `covbench export`. Return the most by which ONNX Runtime's scores differ from ours."""
    path, runtime = as_path(onnx), _onnx_runtime()
    refuse_existing([path])
    card, method = load_model(as_path(model), code, "cpu", "fp32")
    check_site(site, card)
    if not (networks := slice_networks(method, site or "")):
        raise InputError(
            f"{model}: holds {card.method}, and only networks that classify slices can be "
            "exported. Use `covbench predict`."
        )
    network, *others = networks
    if others or isinstance(network.framing, LungFraming):
        raise InputError(
            f"{model}: holds {card.method}, which finds the lungs with OpenCV, and ONNX cannot. "
            "Use `covbench predict`, or train it with --set views=[whole]."
        )
    images = network.images(HeldCohort.test_card())
    about = card.model_dump(mode="json", exclude={"files", "test_card"})
    about |= {"framing": asdict(network.framing), "site": site}
    with adding_to(path.parent) as scratch, working(method.runtime.threads):
        expected = method.test_card_scores(site or "")
        # Traced on fewer slices than it is checked on, so a batch size that got fixed shows.
        _save(network, images[:3], json.dumps(about), scratch / path.name, card.method)
        try:
            session = runtime.InferenceSession(
                scratch / path.name, providers=["CPUExecutionProvider"]
            )
            (scores,) = session.run(None, {"slices": images.numpy()})
        except Exception as error:  # Its errors share no other base.
            raise InputError(f"ONNX Runtime cannot run {card.method}: {error}") from error
        if not (difference := float(np.abs(scores - expected).max())) <= TOLERANCE:
            raise InputError(
                f"As ONNX, {card.method} scores differently by {difference:.1e}, so nothing is "
                "written. Use `covbench predict`."
            )
    return difference


class _Scores(nn.Module):
    def __init__(self, network: SliceNetwork) -> None:
        super().__init__()
        self.module, self.centre = network.module, network.centre

    def forward(self, slices: Tensor) -> Tensor:
        return torch.sigmoid(self.module(self.centre(slices)))


def _save(network: SliceNetwork, example: Tensor, about: str, path: Path, name: str) -> None:
    from onnx_ir.passes.common import ClearMetadataAndDocStringPass

    try:
        with warnings.catch_warnings(action="ignore"):
            program: Any = torch.onnx.export(
                _Scores(network).eval(),
                (example,),
                input_names=["slices"],
                output_names=["score"],
                dynamic_shapes=[{0: "count"}],
                # Its optimiser fails on a batch that is cut by site. Runtimes have their own.
                optimize=False,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise InputError(f"{name} cannot be exported: {cause}. Use `covbench predict`.") from error
    # The exporter notes a stack trace, with its paths, on every node.
    ClearMetadataAndDocStringPass()(program.model)
    program.model.metadata_props["covbench"] = about
    program.save(path, external_data=False)


def _onnx_runtime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime
        import onnxscript  # noqa: F401 - PyTorch's exporter needs it
    except ImportError as error:
        raise InputError(
            f'Exporting needs {error.name}. In covbench\'s folder, run: pip install ".[onnx]"'
        ) from error
    onnxruntime.disable_telemetry_events()
    return onnxruntime
