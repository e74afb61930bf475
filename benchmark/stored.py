"""Reading the JSON files that users keep, each of which carries a format version."""

import json
from collections import Counter
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from .errors import InputError, invalid

Model = TypeVar("Model", bound=BaseModel)


class Versioned(BaseModel):
    """What can be read of a file in any format."""

    format: int


def read_stored(path: Path, model: type[Model], newest_format: int, remedy: str) -> Model:
    """Return the file as a `model`, or say what is wrong with it and then the `remedy`."""
    try:
        stored = json.loads(path.read_bytes(), object_pairs_hook=_each_key_once)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: cannot be read as JSON: {error}. {remedy}") from error
    try:
        if Versioned.model_validate(stored).format > newest_format:
            raise InputError(f"{path}: was written by a newer covbench. Upgrade to open it.")
        return model.model_validate(stored)
    except ValidationError as error:
        raise InputError(f"{invalid(path, error)}\n{remedy}") from error


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f'"{key}" is given {count} times in one place')
    return dict(pairs)
