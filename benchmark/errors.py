"""What goes wrong with a request."""

import difflib
from collections.abc import Iterable

from pydantic import ValidationError


class InputError(Exception):
    """A request that cannot be carried out. The message gives the cause and the remedy."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for a misspelt name, with the nearest known one."""
    choices = sorted(known)
    nearest = difflib.get_close_matches(name, choices, n=1)
    hint = f'Did you mean "{nearest[0]}"?' if nearest else f"Choose from: {', '.join(choices)}."
    return InputError(f'There is no {kind} "{name}". {hint}')


def invalid(source: object, error: ValidationError) -> InputError:
    """Return the error for values that `source` got wrong, a line for each."""
    lines = [
        f"{source}: {'.'.join(map(str, problem['loc']))}: {problem['msg']}"
        + ("." if isinstance(problem["input"], dict) else f", but is {problem['input']!r}.")
        for problem in error.errors()
    ]
    return InputError("\n".join(lines))
