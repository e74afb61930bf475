"""`--model`, from its spec to the leaderboard."""

import runpy
import sys
from dataclasses import fields
from pathlib import Path

import pytest
import safetensors.torch
import timm
import torch
from sklearn.linear_model import LinearRegression, LogisticRegression

from covbench.benchmark import InputError, Request, fold_models, make_plan, report, run, train
from covbench.benchmark.contenders import Entrants
from covbench.benchmark.hardware import Hardware
from covbench.benchmark.options import RunOptions, make_request
from covbench.benchmark.specs import own_model
from covbench.benchmark.suite import load_suites
from covbench.lightning_modules import weights


def entered(*models, suite="seven-layer", budget="smoke", **options):
    request = Request(suite=suite, models=models, device="cpu", **options)
    return Entrants(request, load_suites(suite), budget, Hardware.choose(request))


def test_the_example_script_benchmarks_trains_and_predicts(examples, tmp_path, capsys):
    assert len((examples / "my_model.py").read_text().splitlines()) < 30
    runpy.run_path(str(examples / "from_python.py"))["main"](tmp_path, workers=1, steps=20)
    printed = capsys.readouterr().out
    for words in ("my-net", "trees", "max-pooling", "site-c-001", "Generated phantom"):
        assert words in printed


def test_every_kind_of_model_is_ranked_and_tested_on_the_same_folds(finished):
    added = {"Net", "wider", "Lit", "Brightness", "Cell", "timm:test_resnet", "probe:test_vit"}
    added |= {"my-net", "my-net-augmented"}
    by_method = finished.tables.predictions.groupby("method")
    assert by_method.groups.keys() > added
    assert len({tuple(zip(own["fold"], own["image"], strict=True)) for _, own in by_method}) == 1
    assert len({tuple(by_method.get_group(name)["score"]) for name in added}) == len(added)
    tested = finished.tables.comparisons.query("method == 'stochastic-pooling'")
    assert set(tested["rival"]) >= added
    assert finished.manifest.boards[0].rows["wider"].options["--model"] == ["wider=MODEL"]


def test_two_files_of_one_name_each_import_their_own_modules(finished):
    sizes = finished.tables.costs.set_index("method")["parameters"]
    assert [sizes["Net"], sizes["wider"]] == [17 * n + 2 * 64 * n + 2 for n in (4, 5)]


def test_a_lightning_module_trains_by_its_own_step(finished):
    folder = fold_models(finished.path).query("method == 'Lit'")["folder"].iloc[0]
    assert safetensors.torch.load_file(folder / "weights.safetensors")["network.steps"] == 3


def test_no_path_or_patient_is_in_what_gets_sent_around(finished, examples):
    sent = [finished.path / name for name in ("run.json", "leaderboard.html", "results.csv")]
    for file in (*sent, *finished.path.glob("trials/*/*")):
        for secret in ("secret", "site-a-00", str(examples)):
            assert secret.encode() not in file.read_bytes(), file


def test_an_edit_makes_new_trials_of_that_model_alone_and_prose_makes_none(project, tmp_path):
    def trials(folder, **changes):
        models = [f"{project(tmp_path / folder, **changes)}:Net"]
        request = Request(suite="seven-layer", budget="smoke", device="cpu", models=models)
        rows = make_plan(request).boards[0].board.rows
        return set(rows["Net"].trials), set(rows["max-pooling"].trials)

    first = trials("a")
    assert trials("moved", benchmark='"""Sizes."""\n\nWIDTH = (4)  # why\n') == first
    edited = trials("a", benchmark="WIDTH = 4\nUNUSED = 1")
    assert (edited[0] & first[0], edited[1]) == (set(), first[1])


def test_each_reading_of_a_file_runs_the_text_that_it_read(project, tmp_path):
    before = own_model(f"{project(tmp_path)}:Net")
    after = own_model(f"{project(tmp_path, benchmark='WIDTH = 6')}:Net")
    assert [own.source.make(32).stem.out_channels for own in (before, after, before)] == [4, 6, 4]


def test_a_package_is_read_with_its_relative_imports_and_a_log_folder_hides_no_library(tmp_path):
    (tmp_path / "lab/nets").mkdir(parents=True)
    (tmp_path / "torch").mkdir()
    for name, text in {
        "__init__": "",
        "sizes": "OUT = 2",
        "nets/__init__": "from .. import sizes",
        "nets/net": "import lab.sizes as s, torch\nfrom . import sizes\n"
        "def net(): return torch.nn.Linear(s.OUT, sizes.OUT)",
    }.items():
        (tmp_path / f"lab/{name}.py").write_text(text)
    source = own_model(f"{tmp_path}/lab/nets/net.py:net").source
    assert source.modules.local.keys() == {"lab", "lab.sizes", "lab.nets", "lab.nets.net"}
    assert (source.make(32).in_features, list(source.libraries)) == (2, ["torch"])


def test_a_notebooks_class_is_named_by_what_it_does(cell):
    first = own_model(cell()).digest
    prose = own_model(cell(lambda t: "\n\n" + t.replace("):\n    def", '):\n    "Doc."\n    def')))
    assert prose.digest == first
    assert own_model(cell(lambda t: t.replace("MaxPool", "AvgPool"))).digest != first
    assert own_model(cell(lambda t: t.replace("WIDTH = 3", "WIDTH = 4"))).digest != first
    assert len({own_model(LogisticRegression(C=cost)).digest for cost in (1, 2, 1)}) == 2


def test_weights_that_a_model_loads_count_as_pretraining_and_as_part_of_it(project, tmp_path):
    (tmp_path / "loads.py").write_text(
        "import pathlib, torch\n"
        "def net():\n"
        "    layer = torch.nn.Linear(3, 2)\n"
        "    layer.load_state_dict(torch.load(pathlib.Path(__file__).with_name('w.pt')))\n"
        "    return layer\n"
    )
    found = []
    for _ in range(2):
        torch.save(torch.nn.Linear(3, 2).state_dict(), tmp_path / "w.pt")
        found.append(own_model(f"{tmp_path}/loads.py:net"))
    assert found[0].digest != found[1].digest
    assert [found[0].pretraining, own_model(f"{project(tmp_path)}:Net").pretraining] == [
        "unknown",
        None,
    ]


def test_an_installed_package_offers_a_model_by_an_entry_point(examples, tmp_path, monkeypatch):
    site = tmp_path / "site-packages"
    (site / "lab-1.dist-info").mkdir(parents=True)
    (site / "lab-1.dist-info/METADATA").write_text("Name: lab\nVersion: 1\n")
    (site / "lab-1.dist-info/entry_points.txt").write_text("[covbench.models]\nlab-net = lab:MyNet")
    (site / "lab.py").write_text((examples / "my_model.py").read_text())
    monkeypatch.setattr(sys, "path", [*sys.path, str(site)])
    method = entered("lab-net").by_suite["seven-layer"]["lab-net"].method
    assert type(method.network()).__name__ == "MyNet"
    with pytest.raises(InputError, match='Did you mean "lab-net"'):
        entered("labnet")


def test_a_model_joins_each_classification_suite_with_its_pixels_and_steps():
    entrants = entered("timm:test_resnet", suite="all", budget="quick")
    peers = {
        "seven-layer": "max-pooling",
        "chexnet": "resnet34-scratch",
        "multisite": "joint",
        "head-to-head": "resnet10-scratch",
    }
    for suite, methods in entrants.by_suite.items():
        assert ("timm:test_resnet" in methods) == (suite in peers)
    for suite, peer in peers.items():
        ours, theirs = (entrants.by_suite[suite][n].row for n in ("timm:test_resnet", peer))
        for key in ("pixels", "steps", "batch_size", "epochs"):
            assert ours.settings[key] == theirs.settings[key]
        assert "without pretrained weights" in ours.title
    assert "the phantom uses none" in "".join(entrants.notes)


def test_a_vit_takes_its_published_weights_to_the_budgets_pixels(tmp_path, monkeypatch):
    name, file = "vit_tiny_patch16_224", tmp_path / "model.safetensors"
    published = timm.create_model(name).state_dict()
    safetensors.torch.save_file(published, file)
    monkeypatch.setattr(weights.huggingface_hub, "try_to_load_from_cache", lambda *_: str(file))
    entrants = entered(f"timm:{name}", data=[tmp_path])
    method, row = entrants.ready(load_suites("seven-layer")[0])[f"timm:{name}"]
    assert (row.pretraining, row.settings["learning_rate"]) == (
        "timm's augreg_in21k_ft_in1k weights",
        3e-4,
    )
    network = method.build(method.settings).network
    assert network.backbone.pos_embed.shape[1] == 1 + (32 // 16) ** 2
    assert torch.equal(network.backbone.cls_token, published["cls_token"])
    assert network.input.scale.tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("nn.Sequential(nn.Flatten(), nn.LazyLinear(10))", r"shape \(3, 10\) for 3 slices"),
        ("nn.Conv2d(1, 2, 1)", r"shape \(3, 2, 32, 32\)"),
        ("nn.Conv2d(3, 2, 1)", "fails on slices of 32 px.*3 channels.*grey slices"),
        ("nn.Sequential(nn.Flatten(), nn.LazyLinear(1), nn.Sigmoid(), nn.Flatten(0))", "sigmoid"),
        ("nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())", "no weights to train"),
        ("1 / 0", r"bad.py, line 2: net cannot be made: ZeroDivisionError"),
        ("__import__('sys').exit(3)", "SystemExit"),
        ("'resnet'", "gives a str"),
        ("(", "is not valid Python"),
    ],
)
def test_a_faulty_model_is_reported_before_training(body, message, tmp_path):
    (tmp_path / "bad.py").write_text(f"from torch import nn\ndef net(): return {body}\n")
    with pytest.raises(InputError, match=message):
        entered(f"{tmp_path}/bad.py:net")


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        (["timm:resnet81"], {}, 'Did you mean "resnet'),
        (["probe:resnet18.a1_in1"], {}, 'Did you mean "resnet18.a1_in1k"'),
        (["timm:test_vit"], {"overrides": ["timm:test_vit.backbone=vgg11"]}, "is defined by"),
        (["nowhere.py:Net"], {}, "no such file"),
        (["{}"], {}, "which of its models"),
        (["{}:Mynet"], {}, 'Did you mean "MyNet"'),
        (["resnet18"], {}, "Write timm:BACKBONE"),
        (["{}:MyNet", "MyNet=timm:test_vit"], {}, "both called MyNet"),
        (["max-pooling={}:MyNet"], {}, "is taken in seven-layer"),
        (["{}:MyNet"], {"suite": "nia"}, "only detectors"),
        (["timm:halonet26t"], {}, "cannot run at 32 px.*pixels=256"),
        ([LinearRegression()], {}, "cannot score slices.*predict_proba"),
    ],
)
def test_a_bad_spec_names_its_cause(models, options, message, examples):
    models = [m.format(examples / "my_model.py") if isinstance(m, str) else m for m in models]
    with pytest.raises(InputError, match=message):
        entered(*models, **options)


def test_the_api_takes_every_option_of_a_run_and_checks_it():
    own = {"suite", "data", "out", "models", "dry_run"}
    assert RunOptions.__annotations__.keys() | own == {field.name for field in fields(Request)}
    request = make_request(data="scans", methods="joint", overrides={"steps": 5, "a": None})
    assert (request.data[0].name, request.methods) == ("scans", ["joint"])
    assert request.overrides == ["steps=5", "a=null"]
    home = make_request(data="~/scans", out="~/run")
    assert (home.data, home.out) == ([Path.home() / "scans"], Path.home() / "run")
    for call, message in (
        (lambda: run(budgte=1), 'mean "budget"'),
        (lambda: run(budget="fast"), "'smoke'"),
        (lambda: run(dry_run=True), 'no option "dry_run"'),
        (lambda: train("svm", out="unused", test_data="x"), 'no option "test_data"'),
        (lambda: report("nowhere"), "has no run.json"),
    ):
        with pytest.raises(InputError, match=message):
            call()
