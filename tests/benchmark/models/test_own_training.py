"""Users' models as people write them: trained fairly, apart from one another, and repeatably."""

import math
import sys

import numpy as np
import pytest
import torch
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from torch import nn

from covbench.benchmark import InputError, Request
from covbench.benchmark.checkpoints import Checkpoints
from covbench.benchmark.contenders import Entrants
from covbench.benchmark.hardware import Hardware
from covbench.benchmark.quiet import quietly
from covbench.benchmark.specs import own_model
from covbench.benchmark.suite import load_suites
from covbench.datamodules import Fold

IMPORTS = "import numpy as np, pytorch_lightning as pl, torch\nfrom torch import nn\n"
LIT = """
class Net(pl.LightningModule):
    def __init__(self, rate=0.1, kind=nn.Linear):
        super().__init__()
        self.save_hyperparameters()
        self.layer = nn.Sequential(nn.Flatten(), nn.Dropout(0.2), kind(32 * 32, 2))

    def forward(self, images):
        return self.layer(images)

    def training_step(self, batch, batch_idx):
        images, labels = batch
        loss = nn.functional.cross_entropy(self(images * np.random.rand()), labels)
        self.log("loss", loss, on_epoch=True, prog_bar=True)
        return loss

    def configure_optimizers(self):
        optimiser = torch.optim.Adam(self.parameters(), self.hparams.rate)
        self.schedule = torch.optim.lr_scheduler.StepLR(optimiser, 1, 0.5)
        return {"optimizer": optimiser, "lr_scheduler": self.schedule, "monitor": "val_loss"}
"""
STEP_LR = "StepLR(optimiser, 1, 0.5)"
BY_HAND = """[self.manual_backward(loss), *(self.optimizers().step() for _ in range(2))]
        return loss"""
FOLD = Fold(train=np.arange(16))
"""An epoch has four steps."""


def methods(model, suite="seven-layer", steps=10):
    overrides = [f"steps={steps}", "batch_size=4"]
    request = Request(models=[("mine", model)], overrides=overrides, precision="fp32", device="cpu")
    entrants = Entrants(request, load_suites(suite), "smoke", Hardware.choose(request))
    return {name: each.method for name, each in entrants.by_suite[suite].items()}


@pytest.fixture
def written(tmp_path):
    def write(text):
        (tmp_path / "net.py").write_text(IMPORTS + text)
        return f"{tmp_path}/net.py:Net"

    return write


@pytest.fixture
def scores(phantom):
    def fitted(method, seed=0, checkpoints=None):
        method.checkpoints = checkpoints
        with quietly():
            method.fit(phantom, FOLD, seed)
            return method.predict(phantom, np.arange(16, 24)).scores.tolist()

    return fitted


@pytest.mark.parametrize(
    "text",
    [
        "BODY = nn.Linear(1024, 2)\ndef Net(): return nn.Sequential(nn.Flatten(), BODY)",
        "Net = nn.Sequential(nn.Flatten(), nn.Linear(1024, 2))",
        "class Net:\n"
        "    seen = []\n"
        "    def fit(self, rows, labels): self.seen.append(np.random.rand())\n"
        "    def decision_function(self, rows): return rows.mean(1) * sum(self.seen)",
    ],
)
def test_what_a_file_holds_does_not_pass_from_fold_to_fold(text, written, scores):
    method = methods(written(text))["mine"]
    first, other, again = (scores(method, seed) for seed in (0, 1, 0))
    assert first == again != other
    assert method.pretraining is None


def test_a_notebooks_backbone_is_neither_shared_nor_changed(scores):
    body = nn.Sequential(nn.BatchNorm2d(1), nn.Flatten(), nn.Linear(1024, 4))
    before = {name: each.clone() for name, each in body.state_dict().items()}
    method = methods(lambda: nn.Sequential(body, nn.Linear(4, 1)))["mine"]
    assert scores(method) == scores(method)
    torch.testing.assert_close(dict(body.state_dict()), before, rtol=0, atol=0)


def test_a_fitted_estimator_brings_nothing_along(scores):
    forest = RandomForestClassifier(3, warm_start=True)
    fresh = scores(methods(forest)["mine"])
    forest.fit(np.random.default_rng(0).random((8, 1024)), [0, 1] * 4)
    assert scores(methods(lambda: forest)["mine"]) == fresh


def test_a_scripts_own_seed_does_not_fix_the_start_and_evaluation_mode_is_left(written):
    text = "torch.manual_seed(42)\ndef Net(): return nn.Sequential(nn.Flatten(), LAYER).eval()"
    method = methods(written(text.replace("LAYER", "nn.Linear(1024, 2)")))["mine"]
    first, second = method.network(), method.network()
    assert not torch.equal(first[1].weight, second[1].weight)
    assert first[1].training


def test_an_edit_counts_in_a_module_that_is_found_through_sys_path(written, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (src := tmp_path / "src").mkdir()
    (src / "far_net.py").write_text("import far_slope, torch\nNet = lambda: torch.nn.Linear(2, 2)")
    spec = written(f"import sys\nsys.path.append({str(src)!r})\nfrom far_net import Net")
    digests = []
    for text in ("SLOPE = 1", "SLOPE = 1  # why", "SLOPE = 2"):
        (src / "far_slope.py").write_text(text)
        digests.append(own_model(spec).digest)
    del sys.modules["far_net"], sys.modules["far_slope"]
    assert digests[0] == digests[1] != digests[2]


def test_beside_covid_net_a_model_gets_its_very_slices(phantom):
    found, fold = methods("timm:test_resnet", "multisite", 10**6), Fold(train=np.arange(60))
    ours, theirs = (found[name].datamodule(phantom, fold) for name in ("mine", "joint"))
    assert ours.steps == theirs.steps == 100 * 24 / 4
    for step in range(3):
        assert torch.equal(ours.training_batch(step).labels, theirs.training_batch(step).labels)


def test_a_lightning_module_has_epochs_and_resumes_to_the_same_scores(written, scores, capfd):
    method, saved = methods(written(LIT))["mine"], []
    assert capfd.readouterr() == ("", "")
    whole = scores(method, checkpoints=Checkpoints(0, saved.append, lambda: None))
    # Ten steps, of which two end an epoch and leave no checkpoint.
    assert (len(saved), method.module.network.schedule.get_last_lr()) == (8, [0.1 / 4])
    for state in (saved[0], saved[4], saved[-1]):
        assert scores(method, checkpoints=Checkpoints(math.inf, None, [state].pop)) == whole


def test_manual_optimisation_gets_as_many_batches(written, phantom):
    text = LIT.replace("self.save_hy", "self.automatic_optimization = False\n        self.save_hy")
    method = methods(written(text.replace("return loss", BY_HAND)))["mine"]
    with quietly():
        assert method.fit(phantom, FOLD, 0).steps == 10


def test_a_module_whose_state_cannot_be_written_trains_without_checkpoints(written, scores):
    text = LIT.replace(STEP_LR, f"{STEP_LR}; self.schedule.shape = lambda epoch: epoch")
    assert scores(methods(written(text))["mine"], 0, Checkpoints(0, pytest.fail, pytest.fail))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "= batch\n",
            "= batch['image'], 0\n",
            r"net.py, line 14: Net fails in training: TypeError",
        ),
        ("return loss", "return None", "must return its loss"),
        (STEP_LR, "ReduceLROnPlateau(optimiser)", "(?s)val_loss.*There is no validation"),
    ],
)
def test_a_fault_in_training_is_found_before_it(old, new, message, written):
    with pytest.raises(InputError, match=message):
        methods(written(LIT.replace(old, new)))


def test_a_module_of_the_package_lightning_is_not_taken_for_a_plain_network():
    base = type("LightningModule", (nn.Module,), {"__module__": "lightning.pytorch.core.module"})
    with pytest.raises(InputError, match="Import pytorch_lightning"):
        own_model(type("Net", (base,), {}))


def test_an_estimator_that_needs_many_slices_passes_and_a_faulty_one_does_not():
    assert methods(make_pipeline(PCA(30), KNeighborsClassifier(25)))["mine"]
    assert methods(KNeighborsClassifier(25))["mine"]
    with pytest.raises(InputError, match=r"cannot score slices.*solver"):
        methods(LogisticRegression(solver="newton"))
