"""Users' suite files."""

import numpy as np
import pytest
import torch

from covbench.benchmark import InputError, Request, list_methods, make_plan
from covbench.benchmark.settings import make_method, make_protocol
from covbench.benchmark.suite import load_suites
from covbench.datamodules import (
    CheXNetData,
    CheXNetDataModule,
    DomainTransferData,
    DomainTransferDataModule,
    Fold,
    MultiSiteData,
    MultiSiteDataModule,
    SevenLayerData,
    SevenLayerDataModule,
)


@pytest.fixture
def written(tmp_path):
    def write(text, name="mine", extends="seven-layer"):
        (tmp_path / f"{name}.yaml").write_text(f"name: {name}\nextends: {extends}\n{text}")
        return str(tmp_path / f"{name}.yaml")

    return write


def settings(suite, name):
    return make_method(suite, name, suite.layers("smoke", "phantom"), {}, None).settings


def test_an_extensions_values_beat_even_the_budgets_of_its_base(written):
    written("settings: {all: {steps: 7, cost: 2}}\nprotocol: {folds: 5}", name="first")
    text = "budgets: {smoke: {settings: {max-pooling: {steps: 9}}}}\nmethods:\n  l2-pooling:"
    (suite,) = load_suites(written(text, extends="first.yaml"))
    steps = [settings(suite, n).steps for n in ("max-pooling", "resnet18-scratch")]
    assert (steps, settings(suite, "k-elm").cost) == ([9, 7], 2)
    assert settings(suite, "max-pooling").pixels == 32
    protocol = make_protocol(suite, suite.layers("smoke", "phantom"), {})
    assert (protocol.kind, protocol.folds, protocol.repeats) == ("cross-validation", 5, 1)
    assert "l2-pooling" not in suite.methods
    assert suite.public_data == ("covid-ct",)


def test_a_changed_method_keeps_what_defines_it_unless_it_is_another_model(written):
    text = "methods: {l2-pooling: {settings: {width: 4}}, max-pooling: {model: svm}}"
    (suite,) = load_suites(written(text))
    assert suite.methods["l2-pooling"].settings == {"pooling": "l2", "width": 4}
    assert (suite.methods["max-pooling"].settings, suite.methods["max-pooling"].title) == ({}, "")


def test_an_extension_may_change_the_kind_of_protocol(written):
    (suite,) = load_suites(written("protocol: {kind: fixed-split}"))
    assert make_protocol(suite, suite.layers("smoke", "phantom"), {}).kind == "fixed-split"


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("methods: {svm: {model: svm}}\nsettings: {svm: {cost: 2}}", True),
        ("methods: {l2-pooling: {default_on: [real]}}", True),
        ("methods: {l2-pooling: {settings: {pooling: max}}}", False),
        ("settings: {all: {steps: 3}}", False),
        ("budgets: {paper: {protocol: {folds: 3}}}", False),
    ],
)
def test_a_papers_claims_are_judged_only_on_its_own_experiment(text, kept, written):
    assert bool(load_suites(written(text))[0].paper.claims) == kept


def test_the_methods_of_a_suite_are_a_table(examples):
    methods = list_methods(examples / "my_suite.yaml").set_index("method")
    assert methods.loc["my-net", "model"] == f"{examples / 'my_model.py'}:MyNet"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("method: {}", 'mine.yaml: There is no key "method". Did you mean "methods"'),
        ("methods: {a: {model: svm, titel: A}}", 'methods.a: .*Did you mean "title"'),
        ("budgets: {quick: {setings: {}}}", 'budgets.quick: .*Did you mean "settings"'),
        ("paper: {claims: [{rival: a}]}", 'paper.claims.0: .*Did you mean "rivals"'),
        ("methods: {max-poolin: null}", 'Did you mean "max-pooling"'),
        ("methods: {a: {model: smv}}", 'mine, a: .*Did you mean "svm"'),
        ("methods: {a: {model: gone.py:Net}}", "gone.py: there is no such file"),
        ("settings: {max-pooling: {pooling: l2}}", "max-pooling is defined by pooling=max"),
        ("protocol: {fold: 3}", 'Did you mean "folds"'),
        ("settings: {all: {stepz: 3}}", 'Did you mean "steps"'),
        ("settings: {max-pooling: {widht: 3}}", 'mine, max-pooling: .*Did you mean "width"'),
        ("settings: {all: {transforms: [HorizontalFlipp]}}", 'nearest is "HorizontalFlip"'),
        ("settings: {all: {transforms: [Rotate: {limt: 5}]}}", 'nearest is "limit"'),
        ("settings: {all: {transforms: [Rotate: {p: 5}]}}", "Rotate: p: .*less than or equal"),
        ("settings: {all: {transforms: [Normalize]}}", "must leave grey levels"),
        ("settings: {all: {transforms: [RandomCrop: {height: 99, width: 99}]}}", "32 px"),
        ("settings: {all: {transforms: [{name: Rotate, p: 1}]}}", "one name with its arguments"),
    ],
)
def test_a_mistake_is_named_with_its_key(text, message, written):
    with pytest.raises(InputError, match=message):
        make_plan(Request(suite=written(text), budget="smoke", device="cpu"))


def test_a_bad_base_is_named(written):
    for base, message in (("sevenlayer", 'mean "seven-layer"'), ("mine.yaml", "leads back")):
        with pytest.raises(InputError, match=message):
            load_suites(written("", extends=base))


@pytest.mark.parametrize(
    ("module", "kind", "values"),
    [
        (CheXNetDataModule, CheXNetData, {}),
        (SevenLayerDataModule, SevenLayerData, {"augment": False}),
        (MultiSiteDataModule, MultiSiteData, {}),
        (DomainTransferDataModule, DomainTransferData, {"flips": False}),
    ],
)
def test_transforms_reach_training_slices_alone_and_repeat(module, kind, values, phantom):
    def data(*transforms):
        chosen = kind(pixels=32, batch_size=4, transforms=transforms, **values)
        return module(phantom, Fold(train=np.arange(len(phantom))), chosen)

    plain, inverted = data(), data({"OneOf": {"transforms": ["InvertImg"], "p": 1}})
    torch.testing.assert_close(
        inverted.training_batch(3).images, 1 - plain.training_batch(3).images
    )
    rows = np.arange(4)
    assert torch.equal(inverted.evaluation_batch(rows).images, plain.evaluation_batch(rows).images)
    cropped = [data({"RandomCrop": {"height": 20, "width": 20}}) for _ in range(2)]
    cropped[0].training_batch(0)
    assert torch.equal(*(each.training_batch(1).images for each in cropped))


def test_a_detectors_boxes_move_with_the_slice(phantom):
    def boxes(*transforms):
        chosen = DomainTransferData(
            pixels=32, flips=False, lesion_free=False, transforms=transforms
        )
        data = DomainTransferDataModule(phantom, Fold(train=np.arange(len(phantom))), chosen)
        return data.training_batch(0).boxes[0]

    torch.testing.assert_close(
        boxes({"VerticalFlip": {"p": 1}})[:, [3, 1]], 32 - boxes()[:, [1, 3]]
    )
