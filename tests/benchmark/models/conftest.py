import os
import shutil
import sys
import types
from pathlib import Path

import pytest

from covbench import benchmark  # Lazy, so no library is imported before pytest is configured.

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

EXAMPLES = Path(__file__).parents[3] / "examples"

# Named like covbench's own folders, and using what channels-last memory and safetensors dislike.
PROJECT = {
    "benchmark.py": "WIDTH = 4\n",
    "datamodules/__init__.py": "",
    "datamodules/layers.py": """
import benchmark
from torch import nn

def stem():
    return nn.Conv2d(1, benchmark.WIDTH, 4, 4)
""",
    "model.py": """
import pytorch_lightning as pl
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from torch import nn

class Net(nn.Module):
    def __init__(self):
        from datamodules.layers import stem

        super().__init__()
        self.stem = self.tied = stem()
        self.head = nn.LazyLinear(2)

    def forward(self, images):
        features = self.stem(images).relu().view(len(images), -1)
        return self.head(features), features

class Lit(pl.LightningModule):
    def __init__(self, pixels):
        super().__init__()
        self.layer = nn.Linear(pixels**2, 1)
        self.register_buffer("steps", torch.zeros(()))

    def forward(self, images):
        return self.layer(images.flatten(1)).squeeze()

    def training_step(self, batch, number):
        images, labels = batch
        self.steps += 1
        loss = nn.functional.binary_cross_entropy_with_logits(self(images), labels.float())
        self.log("loss", loss)
        return loss

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.01)

class Brightness(ClassifierMixin, BaseEstimator):
    def fit(self, rows, labels):
        self.middle_ = float(rows.mean())
        return self

    def decision_function(self, rows):
        return 20 * (rows.mean(1) - self.middle_)
""",
}
CELL = """
from torch import nn

WIDTH = 3

class Cell(nn.Sequential):
    def __init__(self):
        layers = nn.Conv2d(1, WIDTH, 3), nn.AdaptiveMaxPool2d(1), nn.Flatten()
        super().__init__(*layers, nn.Linear(WIDTH, 1))
"""


@pytest.fixture(scope="module", autouse=True)
def _one_core():
    """`train` and `predict` would take every core from the other tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")
        yield


@pytest.fixture(scope="session")
def examples():
    return EXAMPLES


@pytest.fixture(scope="session")
def project():
    """Write a user's project into a folder, and return the path of its model.py."""

    def write(folder, **changes):
        for name, text in PROJECT.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(changes.get(Path(name).stem, text))
        return folder / "model.py"

    return write


@pytest.fixture(scope="session")
def cell():
    """Run code as a notebook does: in a `__main__` that has no file."""

    def run(change=lambda text: text):
        notebook = types.ModuleType("__main__")
        exec(compile(change(CELL), "<cell>", "exec"), vars(notebook))
        return notebook.Cell

    return run


@pytest.fixture(scope="session")
def hospital(tmp_path_factory):
    """A DICOM export of twelve patients with four slices each."""
    from covbench.datamodules.phantom.scans import phantom_scans
    from covbench.datamodules.phantom_files import write_phantom

    folder = tmp_path_factory.mktemp("ward-secret") / "export"
    write_phantom(phantom_scans(patients=4, slices=4, size=64), folder, "dicom")
    return folder


@pytest.fixture(scope="session")
def finished(hospital, project, cell, tmp_path_factory):
    """The example suite with every kind of model, whose files are gone before a worker starts."""
    home = tmp_path_factory.mktemp("home-secret")
    mine, theirs = project(home / "a"), project(home / "b", benchmark="WIDTH = 5")
    files = [f"{mine}:Net", f"wider={theirs}:Net", f"{mine}:Lit", f"{mine}:Brightness"]
    # As a notebook would: the class is in memory, and uses a module that no worker can import.
    (home / "a/helper.py").write_text("def width(): return 3")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(home / "a")
        notebooks = cell(
            lambda text: "import helper" + text.replace("(1, WIDTH", "(1, helper.width()")
        )
    request = benchmark.Request(
        suite=str(EXAMPLES / "my_suite.yaml"),
        data=[hospital],
        window=(1200, -400),
        slices=3,
        out=home / "run",
        budget="smoke",
        models=[*files, notebooks, "timm:test_resnet", "probe:test_vit"],
        overrides=[
            *("steps=3", "batch_size=4", "protocol.folds=2"),
            *("timm:test_resnet.weights=none", "probe:test_vit.weights=none"),
        ],
        device="cpu",
        precision="fp32",
        workers=1,
        keep_weights=True,
    )
    plan = benchmark.make_plan(request)
    for folder in "ab":
        shutil.rmtree(home / folder)
    del sys.modules["helper"]
    outcome = benchmark.execute(plan)
    assert not outcome.failures
    assert not {"benchmark", "datamodules", "model"} & sys.modules.keys()
    return outcome
