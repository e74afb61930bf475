"""The albumentations transforms that a suite names, for training slices."""

import difflib
import inspect
import os
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from pydantic import RootModel, ValidationError, model_validator

FORM = "should be a transform's name, or one name with its arguments, as in CLAHE: {p: 0.5}"


def albumentations() -> Any:
    """Import the library, which takes most of a second, and would ask the network for news."""
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    import albumentations

    return albumentations


class Transform(RootModel[dict[str, dict[str, Any]]], frozen=True):
    """One transform's name, with its arguments."""

    @model_validator(mode="before")
    @classmethod
    def _one_name(cls, given: object) -> object:
        given = {given: None} if isinstance(given, str) else given
        if not isinstance(given, dict) or len(given) != 1:
            raise ValueError(FORM)
        return {name: arguments or {} for name, arguments in given.items()}

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        self.build()
        return self

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    def build(self, **changes: Any) -> Any:
        ((name, arguments),), library = self.root.items(), albumentations()
        kinds = {
            each: kind
            for each, kind in vars(library).items()
            if isinstance(kind, type)
            and issubclass(kind, library.BasicTransform | library.BaseCompose)
        }
        _refuse_unknown("albumentations transform", name, kinds)
        # The library would only warn of a misspelt argument, and then go on without it.
        for argument in arguments:
            _refuse_unknown(f"{name} argument", argument, inspect.signature(kinds[name]).parameters)
        if isinstance(inner := arguments.get("transforms"), list):
            changes["transforms"] = [Transform.model_validate(each).build() for each in inner]
        try:
            # It would advise, in every worker, that `Affine` does what `ShiftScaleRotate` does.
            with warnings.catch_warnings(action="ignore"):
                return kinds[name](**arguments | changes)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name}: {_cause(error)}") from error

    def check(self, size: int) -> None:
        """Raise `ValueError` unless it turns a grey slice of this size into a grey slice."""
        name, transform = next(iter(self.root)), self.build(p=1)
        grey = np.random.default_rng(0).integers(256, size=(size, size), dtype=np.uint8)
        try:
            made = albumentations().Compose([transform], seed=0)(image=grey)["image"]
        except Exception as error:  # Each transform has errors of its own.
            raise ValueError(f"{name} fails on a grey slice of {size} px: {error}") from error
        if (made.dtype, made.ndim) != (grey.dtype, 2):
            raise ValueError(
                f"{name} must leave grey levels from 0 to 255, because test slices do not pass "
                "through it. Remove it: each network scales its own input"
            )


def built(transforms: Sequence[Transform], size: int) -> list[Any]:
    """Return the library's transforms, and one that undoes any change of size."""
    return [*(each.build() for each in transforms), albumentations().Resize(size, size)]


def _refuse_unknown(kind: str, name: str, known: Iterable[str]) -> None:
    if name not in known:
        (nearest,) = difflib.get_close_matches(name, list(known), n=1, cutoff=0)
        raise ValueError(f'there is no {kind} "{name}" (the nearest is "{nearest}")')


def _cause(error: Exception) -> str:
    if isinstance(checked := error.__cause__, ValidationError):
        problem = checked.errors()[0]
        return ": ".join(map(str, [*problem["loc"][:1], problem["msg"]]))
    return str(error)
