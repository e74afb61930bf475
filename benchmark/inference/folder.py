"""Opening a model folder. Nothing in it is run: it holds JSON, safetensors and skops files."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import ValidationError
from scipy import special

from ...datamodules.cache import file_digest
from ..card import FILE, FORMAT, Card
from ..errors import InputError, invalid
from ..methods.base import Method
from ..methods.registry import method_type
from ..options import Location, as_path, make_request
from ..request import Precision
from ..run_folder import RunFolder
from ..specs import own_model
from ..stored import read_stored
from .in_process import every_core, working

SAME_LOGIT = 0.01
MOST_FOLDS_SHOWN = 12


class Model(NamedTuple):
    """A fitted method, with what its folder says of it."""

    card: Card
    method: Method[Any]


def read_card(folder: Location) -> Card:
    """Return what a model folder says of its model."""
    folder = as_path(folder)
    if (folder / FILE).is_file():
        return read_stored(folder / FILE, Card, FORMAT, "Copy the folder again.")
    remedy = "Name a folder that `covbench train` wrote, or a fold's from `run --keep-weights`."
    if not (folder / "run.json").exists():
        raise InputError(f"{folder}: has no {FILE}. {remedy}")
    if len(kept := fold_models(folder)):
        remedy = f"Name one fold's model:\n{kept.to_string(index=False, max_rows=MOST_FOLDS_SHOWN)}"
    raise InputError(f"{folder}: is a run folder. {remedy}")


def fold_models(run: Location) -> pd.DataFrame:
    """List the model folders that `--keep-weights` left in a run, by method and fold."""
    folder = RunFolder(as_path(run))
    rows = [
        (*board.keys.values(), method, repeat, fold, folder.weights_folder(trial_id))
        for board in folder.existing_manifest().boards
        for method, row in board.rows.items()
        for trial_id, folds in row.trials.items()
        if (folder.weights_folder(trial_id) / FILE).exists()
        for repeat, fold in folds
    ]
    columns = ["suite", "dataset", "split", "method", "repeat", "fold", "folder"]
    return pd.DataFrame(rows, columns=columns)


def load_model(folder: Path, code: object, device: str, precision: Precision) -> Model:
    """Take up a model. `code` is the user's own definition of it, as `--model` takes one."""
    card = read_card(folder)
    present = {file.name: file for file in folder.iterdir() if file.is_file()}
    for name, digest in card.files.items():
        if name not in present or file_digest(present[name]) != digest:
            raise InputError(f"{folder / name}: is missing or damaged. Copy the folder again.")
    request = make_request(
        device=device, precision=card.precision if precision == "auto" else precision
    )
    kind, runtime = method_type(card.model), every_core(request).runtime
    if code is not None and not kind.runs_own_code:
        raise InputError(f"{folder}: holds {card.method}, which covbench knows. Leave out --model.")
    settings = _with_code(folder, card, code) if kind.runs_own_code else card.settings
    try:
        method = kind(kind.settings_type.model_validate(settings), runtime)
    except ValidationError as error:
        raise invalid(folder / FILE, error) from error
    remedy = "Name the code as it was in training." if code else "Train it with this covbench."
    with working(runtime.threads):
        try:
            method.load(folder)
        except Exception as error:  # Each library has errors of its own for a file that misfits.
            cause = " ".join(str(error).split())[:300].rstrip(".")
            raise InputError(f"{folder}: does not fit {card.method}: {cause}. {remedy}") from error
        if card.test_card and not _agree(method.test_card_scores(), card.test_card):
            raise InputError(f"{folder}: {card.method} no longer scores as it did. {remedy}")
    return Model(card, method)


def _with_code(folder: Path, card: Card, code: object) -> dict[str, Any]:
    if code is None:
        raise InputError(
            f"{folder}: holds the weights of {card.method}, but never its code. "
            "Name that again, as in --model FILE.py:NAME."
        )
    own = own_model(str(code) if isinstance(code, Path) else code)
    if own.kind != card.model:
        raise InputError(f"{folder}: holds another kind of model than {own}. Name {card.method}.")
    return {key: value for key, value in card.settings.items() if key != "code"} | {"own": own}


def _agree(*scores: Any) -> bool:
    """Compare as logits, in which confident scores still differ."""
    now, then = (special.logit(np.clip(each, 1e-12, 1 - 1e-12)) for each in scores)
    return now.shape == then.shape and np.allclose(now, then, SAME_LOGIT, SAME_LOGIT)
