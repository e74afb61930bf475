import functools
import http.server
import os
import re
import threading
from collections import OrderedDict
from types import SimpleNamespace

import pytest
import torch
import torchvision

from covbench.lightning_modules import CheXNetSettings, CheXNetTransfer, WeightsError, weights
from covbench.lightning_modules.checkpoints import read_tensors
from covbench.lightning_modules.chexnet import chestxray14
from covbench.lightning_modules.weights import NotDownloadedError, imagenet_file

IMAGES = torch.rand(2, 1, 32, 32, generator=torch.Generator().manual_seed(0))


def densenet(channels):
    """torchvision's DenseNet-121, on which both published forms are built."""
    torch.manual_seed(0)
    network = torchvision.models.densenet121(num_classes=14)
    network.features.conv0 = torch.nn.Conv2d(channels, 64, 7, 2, 3, bias=False)
    network(torch.randn(4, channels, 32, 32))  # Moves the running statistics off their defaults.
    return network.eval()


def features_of(network, inputs):
    return network.features(inputs).relu().mean((2, 3))


@pytest.fixture(scope="module")
def chexnet(tmp_path_factory):
    network, tensors = densenet(3), OrderedDict()
    for name, tensor in network.state_dict().items():
        if "num_batches_tracked" not in name:
            name = re.sub(r"(denselayer\d+\.(?:norm|conv))(\d)", r"\1.\2", name)
            tensors["module.densenet121." + name.replace("classifier", "classifier.0")] = tensor
    path = tmp_path_factory.mktemp("published") / "model.pth.tar"
    checkpoint = {"epoch": 9, "state_dict": tensors, "optimizer": {"state": {}}}
    torch.save(checkpoint, path, _use_new_zipfile_serialization=False)
    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 3, 1, 1)
    return path, features_of(network, (IMAGES - mean) / spread)


def test_the_chexnet_form_computes_what_its_own_network_does(chexnet):
    path, expected = chexnet
    module = CheXNetTransfer(CheXNetSettings(checkpoint=path)).eval()
    assert module.form == "chexnet"
    torch.testing.assert_close(module(IMAGES)[1], expected, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(("whole", "zipped"), [(True, False), (True, True), (False, True)])
def test_the_torchxrayvision_form_computes_what_its_own_network_does(whole, zipped, tmp_path):
    network, path = densenet(1), tmp_path / "nih.pt"
    content = network if whole else network.state_dict()
    torch.save(content, path, _use_new_zipfile_serialization=zipped)
    module = CheXNetTransfer(CheXNetSettings(checkpoint=path)).eval()
    assert module.form == "torchxrayvision"
    expected = features_of(network, IMAGES * 2048 - 1024)
    torch.testing.assert_close(module(IMAGES)[1], expected, rtol=1e-3, atol=1e-2)


def test_a_checkpoint_that_lacks_one_tensor_is_refused_by_name(tmp_path):
    tensors = densenet(3).state_dict()
    del tensors["features.transition2.conv.weight"]
    torch.save(tensors, tmp_path / "short.pt")
    with pytest.raises(WeightsError, match=r"short\.pt.*transition2\.conv\.weight"):
        CheXNetTransfer(CheXNetSettings(checkpoint=tmp_path / "short.pt"))


def test_a_web_page_saved_as_a_checkpoint_is_refused(tmp_path):
    (tmp_path / "page.pt").write_text("<html>Not found</html>")
    with pytest.raises(WeightsError, match=r"page\.pt: cannot be read"):
        read_tensors(tmp_path / "page.pt")


@pytest.mark.parametrize("zipped", [True, False])
def test_code_in_a_checkpoint_never_runs(zipped, tmp_path):
    class Intruder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    content = {"state_dict": {"weight": torch.ones(2)}, "extra": Intruder()}
    torch.save(content, tmp_path / "file.pt", _use_new_zipfile_serialization=zipped)
    assert list(read_tensors(tmp_path / "file.pt")) == ["weight"]
    assert not (tmp_path / "ran").exists()


@pytest.fixture
def server(chexnet):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=chexnet[0].parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def test_published_weights_are_downloaded_once_and_only_when_asked(server, chexnet, monkeypatch):
    monkeypatch.setitem(chestxray14.ADDRESSES, "chexnet", f"{server}/model.pth.tar")
    with pytest.raises(NotDownloadedError):
        CheXNetSettings().weights_file(download=False)
    assert CheXNetSettings().weights_file().read_bytes() == chexnet[0].read_bytes()
    assert CheXNetSettings().weights_file(download=False).exists()


def test_weights_are_downloaded_under_a_read_only_home(server, chexnet, monkeypatch, tmp_path):
    (home := tmp_path / "file").touch()  # Not even root can make a folder below a file.
    monkeypatch.setenv("XDG_CACHE_HOME", str(home))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setitem(chestxray14.ADDRESSES, "chexnet", f"{server}/model.pth.tar")
    assert CheXNetSettings().weights_file().read_bytes() == chexnet[0].read_bytes()
    assert CheXNetSettings().weights_file(download=False).is_relative_to(tmp_path)


def test_weights_that_are_gone_give_the_remedy(server, monkeypatch):
    monkeypatch.setitem(chestxray14.ADDRESSES, "chexnet", f"{server}/gone.pth.tar")
    with pytest.raises(WeightsError, match="--set checkpoint=FILE"):
        CheXNetSettings().weights_file()


def test_imagenet_weights_out_of_reach_give_the_remedy():
    with pytest.raises(WeightsError, match=r"hf download timm/densenet201\.tv_in1k"):
        imagenet_file("densenet201.tv_in1k")


def test_googlenet_computes_what_torchvisions_pretrained_form_does(server, chexnet, monkeypatch):
    torch.manual_seed(0)
    network = torchvision.models.GoogLeNet(transform_input=True, init_weights=False)
    for layer in network.modules():
        if isinstance(layer, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(layer.weight)  # Or the input fades on its way through.
    torch.save(network.state_dict(), chexnet[0].with_name("googlenet.pth"))
    published = SimpleNamespace(url=f"{server}/gone.pth")
    monkeypatch.setattr(weights, "GoogLeNet_Weights", SimpleNamespace(IMAGENET1K_V1=published))
    settings = CheXNetSettings(backbone="googlenet", weights="imagenet")
    with pytest.raises(WeightsError, match=r"by hand and save it as .*gone\.pth"):
        CheXNetTransfer(settings)

    published.url = f"{server}/googlenet.pth"
    network.fc = torch.nn.Identity()
    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 3, 1, 1)
    expected = network.eval()((IMAGES - mean) / spread)
    assert not torch.allclose(*expected, rtol=1e-2)
    features = CheXNetTransfer(settings).eval()(IMAGES)[1]
    torch.testing.assert_close(features, expected, rtol=1e-3, atol=1e-4)
