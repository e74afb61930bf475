"""Checkpoints, and what a run does when memory or the disk gives out."""

import errno
import os
import signal
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from covbench.benchmark import InputError, Request, execute, make_plan, runner
from covbench.benchmark.backlog import Backlog
from covbench.benchmark.checkpoints import CheckpointFolder, Checkpoints
from covbench.benchmark.hardware import Hardware
from covbench.benchmark.run_folder import RunFolder
from covbench.benchmark.storage import Storage
from covbench.benchmark.workers import run_trials

pytestmark = pytest.mark.filterwarnings("ignore:::pytorch_lightning")

SHORTCUTS = Request(suite="seven-layer", budget="smoke", methods=["shortcut-histogram"])


def trial_of(suite, method, *overrides):
    request = Request(suite=suite, budget="smoke", methods=[method], device="cpu")
    return make_plan(replace(request, overrides=overrides)).boards[0].trials[method][0]


@pytest.mark.parametrize(
    ("suite", "method"),
    [
        ("seven-layer", "stochastic-pooling"),
        ("chexnet", "resnet34-scratch"),
        ("multisite", "sepnorm-contrastive"),
        ("nia", "nia-network"),
    ],
)
def test_a_trial_goes_on_from_a_checkpoint_to_the_very_same_outputs(suite, method):
    trial = trial_of(suite, method, "steps=4", f"pixels={64 if suite == 'nia' else 32}")
    trial = replace(
        trial, a_distance=False, folds=(replace(trial.folds[0], test=trial.folds[0].test[:8]),)
    )
    states, later = [], []
    unbroken = trial.run(checkpoints=Checkpoints(0, states.append, lambda: None))
    resumed = trial.run(checkpoints=Checkpoints(0, later.append, lambda: states[1]))
    assert (len(states), len(later)) == (3, 1)
    assert resumed.fitted.curve == unbroken.fitted.curve
    assert resumed.tested[0].scores == unbroken.tested[0].scores
    assert resumed.tested[0].boxes == unbroken.tested[0].boxes
    assert resumed.training_seconds > resumed.fitted.earlier_seconds > 0


BY_HAND = """
import fractions, pytorch_lightning, torch

class ByHand(pytorch_lightning.LightningModule):
    def __init__(self, pixels):
        super().__init__()
        self.layer, self.automatic_optimization = torch.nn.Linear(pixels**2, 1), False

    def forward(self, images):
        return self.layer(images.flatten(1))

    def training_step(self, batch):
        self.optimizers().zero_grad()
        self.manual_backward((self(batch[0])[:, 0] - batch[1]).square().mean())
        self.optimizers().step()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 1e-4)

    def on_save_checkpoint(self, checkpoint):
        checkpoint["mine"] = fractions.Fraction(1, 3)
"""


def test_a_module_that_returns_no_loss_trains_and_its_own_objects_do_not_bar_a_restart(tmp_path):
    (tmp_path / "mine.py").write_text(BY_HAND)
    added = {"models": [f"{tmp_path / 'mine.py'}:ByHand"], "overrides": ["steps=3"]}
    plan = make_plan(replace(SHORTCUTS, methods=["ByHand"], device="cpu", **added))
    trial, states = plan.boards[0].trials["ByHand"][0], []
    unbroken = trial.run(checkpoints=Checkpoints(0, states.append, lambda: None))
    again = trial.run(checkpoints=Checkpoints(0, states.append, lambda: states[0]))
    assert (unbroken.fitted.steps, unbroken.fitted.curve) == (3, [])
    assert again.tested[0].scores == unbroken.tested[0].scores


def test_a_damaged_checkpoint_counts_as_none(tmp_path):
    folder = CheckpointFolder(tmp_path)
    folder.write(b"the state")
    assert folder.read() == b"the state"
    for damaged in (b"", (tmp_path / "latest").read_bytes()[:-1] + b"!"):
        (tmp_path / "latest").write_bytes(damaged)
        assert folder.read() is None


def test_a_full_disk_stops_the_run_and_loses_no_finished_trial(
    tmp_path, monkeypatch, in_this_process
):
    whole = execute(make_plan(replace(SHORTCUTS, out=tmp_path / "whole")))
    plan, open_ = make_plan(replace(SHORTCUTS, out=tmp_path / "run")), Path.open

    def four_records_fit(path, mode="r", *arguments, **options):
        full = "w" in mode and len(list(plan.out.glob("trials/*"))) >= 4
        file = open_(path, mode, *arguments, **options)
        if full:
            file.close()
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return file

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", four_records_fit)
        with pytest.raises(InputError, match="is full"):
            execute(plan)
    assert not (plan.out / "results.csv").exists()
    resumed = execute(plan)
    assert resumed.trained == whole.trained - 4
    assert resumed.results.equals(whole.results)


def test_shards_share_out_the_trials_and_may_count_from_0_or_1(tmp_path):
    plan = make_plan(replace(SHORTCUTS, out=tmp_path))

    def ids(shard):
        part = replace(plan, request=replace(plan.request, shard=shard))
        return [trial.id for trial in runner.pending_trials(part)]

    for first in (0, 1):
        parts = [ids(f"{number}/4") for number in range(first, first + 4)]
        assert sorted(id_ for part in parts for id_ in part) == sorted(ids(None))
        assert max(map(len, parts)) - min(map(len, parts)) <= 1
    for wrong in ("5/4", "1/0", "0/0", "2", "-1/4", "/4", ""):
        with pytest.raises(InputError, match="Write it as I/N"):
            ids(wrong)


def test_memory_that_runs_out_lowers_concurrency_and_fails_only_what_cannot_fit(tmp_path, caplog):
    class Errand:
        """Stands in for a trial. Defined here, it reaches the workers by value."""

        def __init__(self, name):
            self.id = name

        def run(self, *_):
            first_time = not (tmp_path / self.id).exists()
            (tmp_path / self.id).touch()
            if self.id == "killed once" and first_time:
                os.kill(os.getpid(), signal.SIGKILL)
            if self.id == "too large":
                bytearray(2**60)
            return self.id

    trials = [Errand(name) for name in ("killed once", "fits", "too large")]
    hardware, storage = (
        Hardware.choose(Request(device="cpu")),
        Storage(RunFolder(tmp_path), False, 1),
    )
    ended = {trial.id: result for trial, result in run_trials(trials, hardware, 2, storage)}
    assert (ended["killed once"], ended["fits"]) == ("killed once", "fits")
    assert "does not fit even alone" in str(ended["too large"])
    assert caplog.messages == ["A worker ran out of memory or was killed. Going on with 1."]


def started(backlog):
    running = []
    while trial := backlog.take(len(running)):
        running.append(trial)
    return running


@pytest.mark.parametrize(("workers", "fewer"), [(2, 1), (12, 9)])
def test_trials_that_run_out_of_memory_together_count_once_and_all_start_again(workers, fewer):
    backlog = Backlog([SimpleNamespace(id=number) for number in range(20)], workers)
    error = RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED")
    assert not any(backlog.failed(trial, error, died=False) for trial in started(backlog))
    assert (backlog.workers, len(backlog.waiting)) == (fewer, 20)


def test_a_trial_that_never_fits_does_not_leave_the_rest_with_one_worker():
    large, *others = (SimpleNamespace(id=number) for number in range(20))
    backlog, given_up = Backlog([large, *others], 8), None
    while not given_up:
        assert backlog.take(0) is large
        given_up = backlog.failed(large, MemoryError(), died=False)
    assert len(started(backlog)) == 1
    backlog.succeeded()
    assert len(started(backlog)) == 8


def test_a_trial_that_keeps_losing_its_process_is_given_up_with_the_cause():
    backlog, error = Backlog([SimpleNamespace(id=0)], 1), RuntimeError("SIGSEGV")
    *again, last = (backlog.failed(backlog.take(0), error, died=True) for _ in range(3))
    assert (again, str(last)) == ([None, None], "it lost its process 3 times. SIGSEGV")
    assert not backlog.waiting


def test_checkpoints_that_no_trial_can_use_are_removed_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "run_trials", lambda *_: (each for each in ()))
    plan = make_plan(replace(SHORTCUTS, out=tmp_path))
    names = [runner.pending_trials(plan)[0].id, "my-own", "0" * 32]
    for name in names:
        CheckpointFolder(tmp_path / "checkpoints" / name).write(b"state")
    execute(plan)
    assert {path.name for path in (tmp_path / "checkpoints").iterdir()} == set(names[:2])
