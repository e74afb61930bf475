"""`train`, `predict` and `export`."""

import json
import shutil
import sys
import weakref
import zipfile

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from PIL import Image
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from torch import nn
from typer.testing import CliRunner

from covbench.benchmark import InputError, export, fold_models, predict, read_card, train
from covbench.benchmark.cli import app
from covbench.benchmark.inference.folder import load_model
from covbench.benchmark.inference.networks import slice_networks
from covbench.benchmark.inference.overlays import heat_maps
from covbench.datamodules import DataError, Window, cache
from covbench.datamodules.framing import Framing
from covbench.datamodules.held import HeldCohort
from covbench.datamodules.lung_view import LungFraming
from covbench.datamodules.phantom.scans import phantom_scans
from covbench.datamodules.phantom_files import write_phantom
from covbench.datamodules.readers import streaming
from covbench.lightning_modules.grad_cam import grad_cam

BRIEF = {"budget": "smoke", "device": "cpu", "precision": "fp32", "say": len}


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    """The same six new patients in each format."""
    home = tmp_path_factory.mktemp("new")
    for kind in ("png", "dicom", "nifti"):
        write_phantom(phantom_scans(seed=1, patients=2, size=96), home / kind, kind)
    return home


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "model"
    options = "--method=stochastic-pooling --budget=smoke --device=cpu --set=crop=0.05"
    assert "Generated phantom" in command("train", *options.split(), "--out", folder)
    return folder


@pytest.fixture(scope="module")
def per_site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "model"
    train("sepnorm", out=folder, overrides={"steps": 15, "batch_size": 4}, **BRIEF)
    return folder


def fold_of(finished, method):
    return fold_models(finished.path).query("method == @method and fold == 1")["folder"].item()


@pytest.mark.parametrize(
    "method",
    [
        "stochastic-pooling",
        "timm:test_resnet",
        "probe:test_vit",
        "Net",
        "Lit",
        "Brightness",
        "Cell",
        "shortcut-border",
    ],
)
def test_a_folds_model_reproduces_its_saved_scores(
    method, finished, hospital, project, cell, tmp_path
):
    code = f"{project(tmp_path)}:{method}" if method in ("Net", "Lit", "Brightness") else None
    found = predict(fold_of(finished, method), hospital, code=cell() if method == "Cell" else code)
    saved = finished.tables.predictions.query("method == @method and fold == 1")
    again = found.slices.set_index("image").loc[saved["image"]]
    assert np.ptp(saved["score"]) > 1e-4
    np.testing.assert_allclose(again["score"], saved["score"], atol=1e-6)
    assert again["patient"].tolist() == saved["patient"].tolist()
    by_patient = saved.groupby("patient")["score"].mean()
    by_scan = found.scans.set_index("patient").loc[by_patient.index]
    np.testing.assert_allclose(by_scan["score"], by_patient, atol=1e-6)
    assert by_scan[["slices", "counted_slices"]].drop_duplicates().values.tolist() == [[4, 3]]


def test_every_format_scores_alike_in_any_batches_and_leaves_the_cache_alone(
    model, scans, tmp_path, monkeypatch
):
    monkeypatch.setenv("COVBENCH_CACHE", str(tmp_path / "cache"))
    first = predict(model, scans / "png")
    alive, held, decoded = weakref.WeakSet(), [], streaming.SliceStream._decoded

    def watched(stream, rows):
        alive.add(batch := decoded(stream, rows))
        held.append(sum(map(len, alive)))
        return batch

    monkeypatch.setattr(streaming, "BATCH", 5)
    monkeypatch.setattr(streaming.SliceStream, "_decoded", watched)
    shutil.make_archive(tmp_path / "export", "zip", scans / "dicom")
    for paths in (
        scans / "dicom",
        scans / "nifti",
        scans / "png/manifest.csv",
        tmp_path / "export.zip",
        sorted((scans / "png/images").iterdir()),
        (scans / "dicom").glob("*/IM*"),
    ):
        alive.clear()
        found = predict(model, paths)
        np.testing.assert_allclose(found.slices["score"], first.slices["score"], atol=1e-5)
        assert found.scans["patient"].tolist() == first.scans["patient"].tolist()
    assert max(held) <= 3 * 5  # of 24
    assert not (tmp_path / "cache").exists()


def test_labels_neither_drop_nor_refuse_a_scan(model, scans, tmp_path):
    for folder in ("covid", "normal", "unsure", "."):
        (tmp_path / folder).mkdir(exist_ok=True)
        shutil.copy(scans / "png/images/site-a-000/000.png", tmp_path / folder / "=a.png")
    (tmp_path / "labels.csv").write_text("patient,label\nnobody,maybe\n")
    assert len(predict(model, tmp_path).scans) == 4


def test_the_command_writes_tables_and_overlays_and_overwrites_nothing(model, scans, tmp_path):
    (tmp_path / "mine.txt").write_text("kept")
    printed = command("predict", model, scans / "dicom", "--out", tmp_path, "--overlays=2")
    assert "Trained on the phantom" in printed
    assert "Trained on the phantom" in (tmp_path / "notes.txt").read_text()
    slices = pd.read_csv(tmp_path / "predictions.csv")
    assert list(slices)[:3] == ["image", "patient", "score"]
    drawn = slices.dropna()
    assert set(drawn.index) == set(slices.sort_values("score").groupby("scan").tail(2).index)
    assert {Image.open(tmp_path / name).size for name in drawn["overlay"]} == {(96, 96)}
    assert len(pd.read_csv(tmp_path / "scans.csv")) == 6
    for out, message in ((tmp_path, "never overwritten"), (scans / "dicom/out", "lies inside")):
        with pytest.raises(InputError, match=message):
            predict(model, scans / "dicom", out=out)
    with pytest.raises(InputError, match="not an empty folder"):
        train("svm", out=tmp_path, **BRIEF)
    assert (tmp_path / "mine.txt").read_text() == "kept"


def test_a_damaged_scan_is_named_and_nothing_is_written(model, scans, tmp_path):
    broken = shutil.copytree(scans / "dicom", tmp_path / "scans") / "site-b-001/IM0002"
    broken.write_bytes(broken.read_bytes()[:-500])
    with pytest.raises(DataError, match="site-b-001/IM0002: cannot be read"):
        predict(model, tmp_path / "scans", out=tmp_path / "out")
    assert not any((tmp_path / "out").iterdir())


def test_a_new_site_gets_the_mean_of_the_known_sites_logits(per_site, scans):
    def logits(**options):
        found = predict(per_site, scans / "png/images/site-a-001", **options)
        return np.log(found.slices["score"] / (1 - found.slices["score"])), found.notes

    new, notes = logits()
    known = [logits(site=site)[0] for site in read_card(per_site).data.sites]
    assert np.ptp(known, axis=0).min() > 1e-3
    np.testing.assert_allclose(new, np.mean(known, axis=0), atol=1e-5)
    assert "mean of what each site's layers say" in "".join(notes)


def test_a_detector_adapts_to_unlabelled_scans_and_draws_boxes(scans, tmp_path):
    folder, brief = tmp_path / "model", {"steps": 2, "batch_size": 2, "pixels": 64}
    card = train("nia-network", out=folder, adapt_to=scans / "png/images", overrides=brief, **BRIEF)
    assert "Adapted to 24 slices" in card.data.notes[-1]
    found = predict(folder, scans / "nifti/images/site-a-001.nii.gz", out=tmp_path / "out")
    boxes = pd.read_csv(tmp_path / "out/detections.csv")
    best = boxes.groupby("image", sort=False)["score"].max()
    np.testing.assert_allclose(best, found.slices["score"], rtol=1e-6)
    assert 64 < boxes["right"].max() <= 96
    drawn = np.asarray(Image.open(next((tmp_path / "out/overlays").iterdir())))
    assert np.ptp(drawn, axis=2).any()
    with pytest.raises(InputError, match="only networks that classify"):
        export(folder, tmp_path / "model.onnx")


def test_grad_cam_falls_on_lesions_more_often_than_chance(model):
    ill = [scan for scan in phantom_scans(seed=2, patients=8) if scan.label]
    pictures = [Window().apply(each) for scan in ill for each in scan.hounsfield]
    masks = np.concatenate([scan.masks for scan in ill]) > 0
    slices = HeldCohort.of(pictures, [""] * len(masks), [""] * len(masks))
    heat = dict(heat_maps(load_model(model, None, "cpu", "auto").method, slices))
    peaks = np.array([heat[place].argmax() for place in range(len(masks))])
    on_lesion = masks.reshape(len(masks), -1)[:, peaks]
    assert on_lesion.diagonal().mean() > 3 * masks.mean()
    # Against other slices' lesions, merely pointing at the lungs earns nothing.
    assert on_lesion.diagonal().mean() > 1.2 * on_lesion.mean()


def test_grad_cam_is_a_class_activation_map_where_the_two_must_agree():
    torch.manual_seed(0)
    body, head = nn.Sequential(nn.Conv2d(1, 6, 3, padding=1), nn.ReLU(True)), nn.Linear(6, 1)
    network = nn.Sequential(body, nn.AdaptiveAvgPool2d(1), nn.Flatten(), head, nn.Flatten(0))
    images = torch.randn(2, 1, 8, 8)
    expected = torch.einsum("nchw,c->nhw", body(images), head.weight[0]).relu().detach()
    torch.testing.assert_close(grad_cam(network, images), expected / 64)
    assert grad_cam(nn.Sequential(nn.ReLU(inplace=True), network), images).any()
    assert grad_cam(nn.Sequential(nn.Flatten(), nn.Linear(64, 1)), images) is None


def test_grad_cam_reads_a_vits_patches():
    torch.manual_seed(0)
    vit = timm.create_model("test_vit", img_size=64, in_chans=1, num_classes=1).eval()
    heat = grad_cam(vit, torch.rand(4, 1, 64, 64))
    assert (heat.shape, heat.max() > 0, heat.min()) == ((4, 64, 64), True, 0)


def test_onnx_runtime_agrees_from_the_files_own_description(per_site, scans, tmp_path):
    import onnxruntime

    path = tmp_path / "model.onnx"
    command("export", per_site, "--onnx", path, "--site", "site-b")
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    framing = Framing(
        **json.loads(session.get_modelmeta().custom_metadata_map["covbench"])["framing"]
    )
    files = sorted((scans / "png/images").glob("*/*.png"))
    slices = np.stack([framing.apply(np.asarray(Image.open(file))) for file in files])
    (scores,) = session.run(None, {"slices": slices[:, None] / np.float32(255)})
    ours = predict(per_site, files, site="site-b").slices["score"]
    assert np.ptp(ours) > 0.01
    np.testing.assert_allclose(scores, ours, atol=1e-4, rtol=0)
    assert b".py" not in path.read_bytes()
    with pytest.raises(InputError, match="never overwritten"):
        export(per_site, path)


def test_the_lung_probes_views_add_up_to_its_score_and_heat_stays_on_what_it_saw(scans, tmp_path):
    small = {"backbones": ["test_resnet"], "weights": "none", "pixels": 64}
    train("lung-probe", scans / "png", out=tmp_path / "model", overrides=small, **BRIEF)
    files = sorted((scans / "png/images/site-a-001").iterdir())
    found = predict(tmp_path / "model", files, out=tmp_path / "out")
    assert len(list((tmp_path / "out/overlays").iterdir())) == len(files)
    method = load_model(tmp_path / "model", None, "cpu", "auto").method
    pictures = [np.asarray(Image.open(file)) for file in files]
    slices = HeldCohort.of(pictures, [""] * len(files), [""] * len(files))
    whole, lungs = slice_networks(method, "")
    logits = sum(view.module(view.images(slices)) for view in (whole, lungs))
    np.testing.assert_allclose(logits.sigmoid(), found.slices["score"], atol=1e-4)
    with pytest.raises(InputError, match="finds the lungs with OpenCV"):
        export(tmp_path / "model", tmp_path / "model.onnx")

    train(
        "lung-probe",
        scans / "png",
        out=tmp_path / "lungs",
        overrides=small | {"views": ["lungs"]},
        **BRIEF,
    )
    heat = dict(heat_maps(load_model(tmp_path / "lungs", None, "cpu", "auto").method, slices))[0]
    seen = heat[LungFraming(64).region(pictures[0])]
    assert (seen.max(), seen.size < heat.size / 1.2) == (1, True)
    assert np.count_nonzero(seen) == np.count_nonzero(heat)


def test_an_estimator_may_hold_other_libraries_types_but_no_lambda(scans, tmp_path):
    options = BRIEF | {"overrides": {"pixels": 4}}
    calibrated = CalibratedClassifierCV(GaussianNB(), method="isotonic", cv=2)
    train(calibrated, scans / "png", out=tmp_path / "model", **options)
    assert len(predict(tmp_path / "model", scans / "png", code=calibrated).scans) == 6
    halved = make_pipeline(FunctionTransformer(lambda rows: rows / 2), GaussianNB())
    with pytest.raises(InputError, match="cannot be saved"):
        train(halved, scans / "png", out=tmp_path / "other", **options | {"say": pytest.fail})


def test_export_says_what_to_install(model, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=r'needs onnxruntime.*pip install "\.\[onnx\]"'):
        export(model, tmp_path / "model.onnx")


def test_own_code_is_named_again_and_may_change_in_all_but_its_scores(
    finished, project, scans, tmp_path
):
    folder, one = fold_of(finished, "Net"), scans / "dicom/site-a-000/IM0000"
    file = project(tmp_path)
    text = file.read_text()
    with pytest.raises(InputError, match="never its code"):
        predict(folder, one)
    file.write_text(f"{text}\nLATER = 1")
    assert len(predict(folder, one, code=f"{file}:Net").slices) == 1
    file.write_text(text.replace(".relu()", ".tanh()"))
    with pytest.raises(InputError, match="no longer scores as it did"):
        predict(folder, one, code=f"{file}:Net")
    with pytest.raises(InputError, match="does not fit Net"):
        predict(folder, one, code=f"{project(tmp_path, benchmark='WIDTH = 5')}:Net")


def edit_card(folder, **changes):
    card = json.loads((folder / "model.json").read_bytes())
    (folder / "model.json").write_text(json.dumps(card | changes))


def test_a_folder_holds_no_pickle_and_a_function_named_in_it_is_refused(hospital, tmp_path):
    folder, trees = tmp_path / "model", HistGradientBoostingClassifier(max_iter=1, max_bins=4)
    train(trees, hospital, out=folder, overrides={"pixels": 4}, **BRIEF)
    assert {file.name for file in folder.iterdir()} == {"model.json", "estimator.skops"}
    method = load_model(folder, trees, "cpu", "auto").method
    method.estimator.callback = shutil.which
    method.save(folder)
    assert zipfile.is_zipfile(folder / "estimator.skops")
    edit_card(folder, files={"estimator.skops": cache.file_digest(folder / "estimator.skops")})
    with pytest.raises(InputError, match=r"Untrusted types.*shutil\.which"):
        load_model(folder, trees, "cpu", "auto")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: edit_card(f, format=2), "newer covbench"),
        (lambda f: edit_card(f, model="model.py:Net"), 'no model "model.py:Net"'),
        (lambda f: edit_card(f, settings={"width": 0}), "width: Input should be greater"),
        (lambda f: (f / "weights.safetensors").write_bytes(b"cut"), "missing or damaged"),
        (lambda f: (f / "model.json").unlink(), "has no model.json"),
    ],
)
def test_a_faulty_folder_is_named(damage, message, model, scans, tmp_path):
    damage(folder := shutil.copytree(model, tmp_path / "model"))
    with pytest.raises(InputError, match=message):
        predict(folder, scans / "png")


def test_a_run_folder_lists_its_folds_models(finished, scans):
    with pytest.raises(InputError, match=r"(?s)Name one fold's model.*stochastic-pooling.*trials"):
        predict(finished.path, scans / "png")


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("max-poling", {}, 'Did you mean "max-pooling"'),
        ("densenet121-imagenet", {}, "uses no pretrained weights"),
        ("lung-probe", {"overrides": {"backbones": ["googlenet"]}}, "gives no three stages"),
        ("svm", {"adapt_to": "."}, "does not adapt"),
        ("joint", {"suite": "chexnet"}, 'no method "joint"'),
    ],
)
def test_a_bad_request_to_train_names_its_cause(method, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train(method, out=tmp_path / "model", **options, **BRIEF)
    assert not (tmp_path / "model").exists()
