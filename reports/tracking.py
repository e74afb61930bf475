"""Weights & Biases. It is given scores and settings, and told to collect nothing by itself."""

import json
import os
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from .manifest import Board
from .provenance import Recipe, without_paths
from .standings import PHANTOM_WARNING
from .tables import Tables

PATIENCE = 120
"""Seconds to wait for a login or an upload, so that a finished run does end."""
DISCREET: dict[str, Any] = {
    "console": "off",
    "host": "",
    "program": "covbench",
    "save_code": False,
    "disable_code": True,
    "disable_git": True,
    "disable_job_creation": True,
    "sagemaker_disable": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_disable_machine_info": True,
    "x_save_requirements": False,
    "silent": True,
}


class Appearance(NamedTuple):
    """A finished method on one board."""

    board: Board
    slug: str
    folds: list[dict[str, float]]
    """Its metrics on each."""


def log_methods(
    methods: Sequence[tuple[str, Appearance]], scores: Tables, budget: str, folder: Path
) -> None:
    """Log a run for each method of each suite. W&B keeps its own files under `folder`."""
    # Read when W&B starts: no crash reports, and no asking Kubernetes for the container's name.
    os.environ.update(WANDB_ERROR_REPORTING="false", WANDB_DOCKER="")
    alike: dict[tuple[str, str, str], list[Appearance]] = {}
    for name, appearance in methods:
        config = json.dumps(_config(name, appearance.board, budget))
        alike.setdefault((appearance.board.suite, name, config), []).append(appearance)
    for (_, name, config), appearances in alike.items():
        _log_run(name, json.loads(config), appearances, scores, folder)


def _config(name: str, board: Board, budget: str) -> dict[str, Any]:
    row = board.rows[name]
    told = {"title", "shortcut", "seed", "weights", "hardware", "libraries"}
    return {
        "suite": board.suite,
        "method": name,
        "budget": budget,
        "origin": board.origin,
        "pretraining": Recipe.of(row).pretraining,
        "settings": without_paths(row.settings),
    } | row.model_dump(include=told)


def _log_run(
    name: str, config: dict[str, Any], boards: list[Appearance], scores: Tables, folder: Path
) -> None:
    import wandb

    phantom = config["origin"] == "phantom"
    limits: dict[str, Any] = {"login_timeout": PATIENCE, "finish_timeout": PATIENCE}
    with wandb.init(
        project=os.environ.get("WANDB_PROJECT", "covbench"),
        dir=folder,
        id=uuid.uuid4().hex[:12],  # A WANDB_RUN_ID that is left over would make them all one run.
        name=name,
        group=config["suite"],
        tags=[config["budget"], config["origin"]],
        notes=PHANTOM_WARNING if phantom else "For research, not for diagnosis.",
        config=config,
        reinit="create_new",
        settings=wandb.Settings(**DISCREET, **limits, finish_timeout_raises=True),
    ) as run:
        if run.disabled:
            raise RuntimeError("it is disabled, or nobody is logged in")
        own = [scores.where(**each.board.keys, method=name) for each in boards]
        for each, tables in zip(boards, own, strict=True):
            for axis, points in _histories(each, tables):
                run.define_metric(f"{each.slug}/{axis}/*", step_metric=f"{each.slug}/{axis}")
                for step, values in points:
                    named = {f"{each.slug}/{axis}/{key}": value for key, value in values.items()}
                    run.log({f"{each.slug}/{axis}": step} | named)
            pooled = tables.where(site="all", level=each.board.level).results.dropna(subset="mean")
            for metric, mean in pooled[["metric", "mean"]].to_numpy():
                run.summary[f"{each.slug}/{metric}"] = mean
        final = Tables.concat(own)._asdict().items()
        run.log({key: wandb.Table(dataframe=_plain(table)) for key, table in final if len(table)})


def _histories(
    appearance: Appearance, tables: Tables
) -> Iterator[tuple[str, list[tuple[float, dict[str, float]]]]]:
    """Yield the name of each horizontal axis, with the values at each point on it."""
    yield "fold", list(enumerate(appearance.folds))
    loss = tables.where(curve="loss").curves
    yield "training", [(share, {"loss": value}) for share, value in loss[["x", "y"]].to_numpy()]


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    """W&B wants None for an empty cell, whatever the column holds."""
    return table.astype(object).where(table.notna(), None)
