"""What goes wrong with a request."""

import difflib
from collections.abc import Iterable, Sequence
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

MOST_CHOICES = 60


class InputError(Exception):
    """A request that cannot be carried out. The message gives the cause and the remedy."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for a misspelt name, with the nearest known one."""
    choices = sorted(known)
    nearest = difflib.get_close_matches(name, choices, n=1)
    listed = ", ".join(choices[:MOST_CHOICES] + ["..."] * (len(choices) > MOST_CHOICES))
    hint = f'Did you mean "{nearest[0]}"?' if nearest else f"Choose from: {listed}."
    return InputError(f'There is no {kind} "{name}". {hint}')


def invalid(
    source: object, error: ValidationError, model: type[BaseModel] | None = None
) -> InputError:
    """Return the error for values that `source` got wrong. Given the `model`, it suggests keys."""
    lines = []
    for problem in error.errors():
        place, given = problem["loc"], problem["input"]
        cause = problem["msg"] + ("." if isinstance(given, dict) else f", but is {given!r}.")
        if problem["type"] == "value_error" and isinstance(given, list):
            cause = f"{problem['msg']}."
        elif problem["type"] == "extra_forbidden" and model:
            place, key = place[:-1], place[-1]
            cause = str(unknown("key", str(key), _keys_at(model, place)))
        where = ".".join(map(str, place))
        lines.append(": ".join(filter(None, [str(source), where, cause])))
    return InputError("\n".join(lines))


def _keys_at(kind: Any, place: Sequence[str | int]) -> Iterable[str]:
    for step in place:
        if inner := [each for each in get_args(kind) if each is not ...]:
            kind = inner[-1]
        else:
            kind = kind.model_fields[step].annotation
    return list(kind.model_fields)
