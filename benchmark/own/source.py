"""What a user's file and a user's object have in common."""

import copy
import inspect
import traceback
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any

from ..errors import InputError


class Source(ABC):
    """The definition of a model. Once pickled, it needs none of the user's files."""

    name: str
    code: str
    """Names its code, without comments and docstrings."""
    libraries: dict[str, str]
    """The versions of the installed packages that it uses."""

    @abstractmethod
    def definition(self) -> Any:
        """Return the class, function or instance."""

    def uncarried_code(self) -> list[dict[str, str]]:
        """Return the user's code that it has found by itself, as through a changed `sys.path`."""
        return []

    def make(self, pixels: int) -> Any:
        """Call the definition, or copy it if it is an instance."""
        definition = self.definition()
        if not (inspect.isroutine(definition) or isinstance(definition, type | partial)):
            return copy.deepcopy(definition)
        wants_pixels = "pixels" in inspect.signature(definition).parameters
        return definition(pixels=pixels) if wants_pixels else definition()

    @contextmanager
    def blamed(self, doing: str, remedy: str) -> Iterator[None]:
        """Turn what the user's code raises into an error that names their line."""
        try:
            yield
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            where = [
                f"{frame.f_code.co_filename}, line {line}: "
                for frame, line in traceback.walk_tb(error.__traceback__)
                if is_users(frame.f_globals.get("__name__", ""), frame.f_globals.get("__file__"))
            ]
            cause = f"{type(error).__name__}: {error}".rstrip(".")
            message = f"{''.join(where[-1:])}{self.name} {doing}: {cause}. {remedy}"
            raise InputError(message) from error

    def __repr__(self) -> str:
        return self.name


def is_users(module: str, file: str | None) -> bool:
    """Tell a user's module, script or notebook from Python's, covbench's and installed ones."""
    if module == "__main__" or not file:
        return module == "__main__"
    if module.partition(".")[0] == "covbench" or Path(file).is_relative_to(_STANDARD):
        return False
    return file.endswith(".py") and not any(map(holds_packages, Path(file).parents))


_STANDARD = Path(inspect.__file__).parent


def holds_packages(folder: Path) -> bool:
    return folder.name in ("site-packages", "dist-packages")


def versions(modules: Iterable[str]) -> dict[str, str]:
    """Return the version of each installed package that provides one of these modules."""
    tops = {module.partition(".")[0] for module in modules} - {"covbench"}
    names = {name for top in tops for name in _providers().get(top, ())}
    return {name: metadata.version(name) for name in sorted(names)}


_providers = cache(metadata.packages_distributions)
