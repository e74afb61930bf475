"""Each paper's module and DataModule, with nothing of covbench's runner."""

import pytest
import torch
from pytorch_lightning import Trainer

import covbench.datamodules as data
import covbench.lightning_modules as models

pytestmark = pytest.mark.filterwarnings("ignore:::pytorch_lightning")

DETECTOR = {"backbone": "resnet10t", "weights": "none", "box_head": "two-layer", "proposals": 16}
PAIRS = {
    "seven-layer": (
        lambda: models.SevenLayerCNN(models.SevenLayerSettings(pixels=32, width=4)),
        data.SevenLayerDataModule,
        data.SevenLayerData(pixels=32, steps=4),
    ),
    "chexnet": (
        lambda: models.CheXNetTransfer(models.CheXNetSettings(weights="none")),
        data.CheXNetDataModule,
        data.CheXNetData(pixels=32, steps=4),
    ),
    "multisite": (
        lambda: models.MultiSiteCovidNet(models.MultiSiteSettings(width=2), sites=3),
        data.MultiSiteDataModule,
        data.MultiSiteData(pixels=32, steps=4),
    ),
    "nia": (
        lambda: models.NIANetwork(models.NIASettings(pixels=64, **DETECTOR)),
        data.DomainTransferDataModule,
        data.DomainTransferData(pixels=64, steps=4),
    ),
}
CLASSIFIERS = ["seven-layer", "chexnet", "multisite"]


def pair(name, cohort):
    protocol = data.DomainTransfer() if name == "nia" else data.CrossValidation(folds=3)
    experiment = protocol.experiments(cohort)[0]
    module, datamodule, settings = PAIRS[name]
    return module(), datamodule(experiment.cohort, experiment.folds[0], settings)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
@pytest.mark.parametrize("name", PAIRS)
def test_each_pair_trains_and_predicts(name, device, phantom, tmp_path):
    module, datamodule = pair(name, phantom)
    before = [parameter.detach().clone() for parameter in module.parameters()]
    trainer = Trainer(accelerator=device, devices=1, max_epochs=1, default_root_dir=tmp_path)
    trainer.fit(module, datamodule=datamodule)
    scores = torch.cat([batch.scores for batch in trainer.predict(module, datamodule=datamodule)])

    moved = [not torch.equal(a, b.cpu()) for a, b in zip(before, module.parameters(), strict=True)]
    assert trainer.global_step == 4
    assert sum(moved) > 0.8 * len(moved)
    assert len(scores) == len(datamodule.fold.test)
    assert ((scores >= 0) & (scores <= 1)).all()


def test_the_test_step_reports_the_auc_of_the_predictions(phantom, tmp_path):
    from sklearn.metrics import roc_auc_score

    module, datamodule = pair("seven-layer", phantom)
    trainer = Trainer(accelerator="cpu", default_root_dir=tmp_path)
    scores = torch.cat([batch.scores for batch in trainer.predict(module, datamodule=datamodule)])
    expected = roc_auc_score(phantom.labels[datamodule.fold.test], scores)
    assert trainer.test(module, datamodule=datamodule)[0]["test/auc"] == pytest.approx(expected)


def test_chexnet_freezes_its_statistics_for_the_last_29_of_60_epochs(phantom):
    module, datamodule = pair("chexnet", phantom)
    Trainer(accelerator="cpu", barebones=True, max_steps=4).fit(module, datamodule=datamodule)
    assert {int(norm.num_batches_tracked) for norm in module.norms} == {3}


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_step_keeps_every_tensor_on_the_models_device(name, phantom, monkeypatch):
    """A meta tensor has no values, so a host read fails, as does mixing it with a CPU tensor."""
    module, datamodule = pair(name, phantom)
    monkeypatch.setattr(type(datamodule), "device", torch.device("meta"))
    loss = module.to("meta").loss(datamodule.training_batch(0))
    loss.backward()
    assert {parameter.grad.device.type for parameter in module.parameters()} == {"meta"}
    assert module.eval().predict_step(next(iter(datamodule.test_dataloader()))).scores.is_meta


def test_the_detectors_fixed_shape_part_stays_on_the_models_device(phantom, monkeypatch):
    module, datamodule = pair("nia", phantom)
    monkeypatch.setattr(type(datamodule), "device", torch.device("meta"))
    monkeypatch.setattr(module.detector, "losses", lambda *_: 0)
    batch = datamodule.training_batch(0)
    module.to("meta").loss(batch).backward()
    assert batch.boxes[0].is_meta
    assert module.ni[0].weight.grad.is_meta
