"""A real Ray cluster of two nodes on loopback. Each has its own cache, and none of our files."""

import ipaddress
import socket
from contextlib import suppress
from dataclasses import replace

import psutil
import pytest
import safetensors.torch
import timm
from PIL import Image
from ray._private.node import Node
from ray.cluster_utils import Cluster

from covbench.benchmark import InputError, Request, execute, fold_models, make_plan, runner
from covbench.benchmark.checkpoints import CheckpointFolder
from covbench.datamodules import cache
from covbench.lightning_modules import weights

pytestmark = pytest.mark.filterwarnings("ignore:::pytorch_lightning")

MODEL = """
from torch import nn
def tiny():
    return nn.Sequential(nn.Conv2d(1, 4, 3), nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(4, 1))
"""


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    # The dashboard's process asks cloud providers' metadata addresses even when it is turned off.
    monkeypatch.setattr(Node, "start_api_server", lambda *_, **__: None)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_worker_niceness", "0")  # Or the other tests starve its workers.
    cluster = Cluster()
    try:
        for name in ("head", "second"):
            with monkeypatch.context() as patch:
                patch.setenv("COVBENCH_CACHE", str(tmp_path / name))
                cluster.add_node(node_ip_address="127.0.0.1", include_dashboard=False)
        yield cluster
    finally:
        cluster.shutdown()


@pytest.fixture
def request_(phantom, tmp_path, monkeypatch):
    """Scans, a model and pretrained weights that only this process can find."""
    for label, folder in enumerate(["non-COVID", "COVID"]):
        (tmp_path / "scans" / folder).mkdir(parents=True)
        for number, digest in enumerate(phantom.slices["digest"][phantom.labels == label]):
            Image.fromarray(cache.load(digest)).save(tmp_path / "scans" / folder / f"{number}.png")
    (tmp_path / "mine.py").write_text(MODEL)
    file = tmp_path / "model.safetensors"
    safetensors.torch.save_file(timm.create_model("test_resnet").state_dict(), file)
    monkeypatch.setattr(weights, "found", {})
    monkeypatch.setattr(weights, "_from_hub", lambda *_: file)
    return Request(
        suite="seven-layer",
        budget="smoke",
        device="cpu",
        data=[tmp_path / "scans"],
        methods=["stochastic-pooling"],
        models=[f"{tmp_path / 'mine.py'}:tiny", "probe:test_resnet"],
        overrides=["steps=20", "stochastic-pooling.steps=400", "protocol.folds=2"],
        keep_weights=True,
    )


def test_a_run_that_loses_a_node_gives_the_predictions_of_a_local_one(
    cluster, request_, tmp_path, caplog, monkeypatch, in_this_process
):
    local = execute(make_plan(replace(request_, out=tmp_path / "local")))
    remote = replace(request_, ray=cluster.address, workers=2, checkpoint_seconds=0.2)
    plan = make_plan(replace(remote, out=tmp_path / "remote"))
    assert plan.hardware.processor.startswith("2 x (")
    for file in ("mine.py", "scans"):
        (tmp_path / file).rename(tmp_path / f"moved-{file}")
    addresses, write = set(), CheckpointFolder.write

    def lose_a_node_mid_trial(folder, state):
        write(folder, state)
        if cluster.worker_nodes and (tmp_path / "second/stacks").exists():
            for child in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    addresses.update(c.raddr.ip for c in child.net_connections() if c.raddr)
            cluster.remove_node(*cluster.worker_nodes, allow_graceful=False)

    monkeypatch.setattr(CheckpointFolder, "write", lose_a_node_mid_trial)
    outcome = execute(plan)

    assert not outcome.failures
    assert "A trial lost its process or its node, and is sent again." in caplog.messages
    assert outcome.tables.predictions.equals(local.tables.predictions)
    assert len(fold_models(plan.out)) == len(fold_models(local.path)) > 6
    assert all(list((tmp_path / name).glob("slices/*.npy")) for name in ("head", "second"))
    assert addresses
    for address in addresses:
        assert ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback


def test_a_run_that_no_node_can_carry_on_says_so(cluster, tmp_path, monkeypatch):
    def stop_as_told(message):
        raise InterruptedError(message)

    monkeypatch.setattr(runner.log, "warning", stop_as_told)
    request = Request(suite="seven-layer", budget="smoke", device="cpu", threads=64, out=tmp_path)
    plan = make_plan(request)
    with pytest.raises(InterruptedError, match="No node is left"):
        execute(replace(plan, request=replace(request, ray=cluster.address)))


def test_an_address_where_nothing_listens_is_refused_at_once():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{ours.getsockname()[1]}", "local", ""):
            with pytest.raises(InputError, match="no cluster answers"):
                make_plan(Request(ray=address))
