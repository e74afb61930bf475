"""The real client, offline, and all that it would have uploaded."""

import json
import socket
import struct
import sys

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from covbench.benchmark.reporting import report
from covbench.benchmark.wandb_logging import log_to_wandb

BLOCK, HEADER = 32_768, 7
SLUG = "chexnet-phantom-patient"


@pytest.fixture
def wandb(tmp_path, monkeypatch):
    for name in ("CACHE_DIR", "CONFIG_DIR", "DATA_DIR"):
        monkeypatch.setenv(f"WANDB_{name}", str(tmp_path / name))
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.delenv("WANDB_PROJECT", raising=False)
    monkeypatch.setattr(socket, "gethostname", lambda: "secret-host")
    import wandb

    yield wandb
    wandb.teardown()


def records(path):
    """Read a run's log, which is in LevelDB's format after a header of its own."""
    from wandb.proto.wandb_internal_pb2 import Record

    data, place, whole = path.read_bytes(), HEADER, b""
    while place + HEADER <= len(data):
        if (left := BLOCK - place % BLOCK) < HEADER:
            place += left
            continue
        _, length, kind = struct.unpack_from("<IHB", data, place)
        whole += data[place + HEADER : (place := place + HEADER + length)]
        if kind in (1, 4):
            yield Record.FromString(whole)
            whole = b""


def values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def test_each_method_is_a_run_with_its_scores_and_nothing_about_the_user(wandb, part_of, tmp_path):
    row = {"settings": {"steps": 160, "file": "/home/secret/x.pt"}, "remedy": "See /home/secret."}
    folder = part_of("run", methods=["densenet121-scratch", "resnet34-scratch"], row=row)
    outcome = report(folder.path)
    assert log_to_wandb(outcome) is None

    logs = sorted(folder.path.glob("wandb/offline-run-*/*.wandb"))
    assert len(logs) == 2
    for log in logs:
        logged = list(records(log))
        run = next(record.run for record in logged if record.HasField("run"))
        assert (run.project, run.run_group, run.host) == ("covbench", "chexnet", "")
        assert "phantom" in run.tags
        assert not run.git.commit
        assert values(run.config.update)["settings"] == {"steps": 160, "file": "PATH"}

        own = outcome.tables.where(method=run.display_name)
        history = pd.DataFrame(values(r.history.item) for r in logged if r.HasField("history"))
        seeds = [
            roc_auc_score(r["label"], r["score"]) for _, r in own.predictions.groupby("repeat")
        ]
        assert list(history[f"{SLUG}/fold/auc"].dropna()) == pytest.approx(seeds)
        loss = list(own.where(curve="loss").curves["y"])
        assert list(history[f"{SLUG}/training/loss"].dropna()) == pytest.approx(loss)
        summary = values(item for record in logged for item in record.summary.update)
        assert summary[f"{SLUG}/auc"] == pytest.approx(sum(seeds) / 3)
        table = json.loads(next(log.parent.glob("files/media/table/results*")).read_text())
        means = pd.DataFrame(table["data"], columns=table["columns"])["mean"]
        assert list(means) == pytest.approx(list(own.results["mean"]), nan_ok=True)

        kinds = {record.WhichOneof("record_type") for record in logged}
        assert not kinds & {"output", "output_raw", "stats", "environment"}
        files = [path for path in log.parent.glob("files/**/*") if path.is_file()]
        assert all(path.name.endswith(".table.json") for path in files)
        for record in logged:
            # Where the uploader is to find a table. It stays on this machine.
            for entry in record.artifact.manifest.contents:
                entry.ClearField("local_path")
        sent = "".join([*map(str, logged), *(path.read_text() for path in files)])
        private = ["secret", tmp_path.name, "pytest", sys.executable]
        assert not [each for each in (*private, *own.predictions["patient"]) if each in sent]


def test_a_failure_is_told_and_costs_nothing(wandb, part_of, monkeypatch):
    def refuse(**_):
        raise wandb.errors.CommError("no route to the server")

    outcome = report(part_of("run").path)
    before = {path: path.read_bytes() for path in outcome.path.rglob("*.*")}
    monkeypatch.setattr(wandb, "init", refuse)
    assert "no route to the server" in log_to_wandb(outcome)
    assert before == {path: path.read_bytes() for path in outcome.path.rglob("*.*")}
