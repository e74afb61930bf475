"""Reading a user's file, and every local module that its import statements can reach."""

import ast
import os
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .source import holds_packages


class Module(NamedTuple):
    """A module as it was when it was read."""

    path: Path
    """For a package without `__init__.py`, its folder."""
    text: str

    @property
    def folder(self) -> Path | None:
        """Where its submodules lie, if it is a package."""
        if self.path.name == "__init__.py":
            return self.path.parent
        return None if self.path.suffix == ".py" else self.path


class Modules(NamedTuple):
    """All that a file needs of the user's."""

    main: str
    local: dict[str, Module]
    others: set[str]
    """The names that it imports from elsewhere."""


def read_modules(file: Path) -> Modules:
    """Look beside the file, around its package, in the working folder and on PYTHONPATH."""
    root = file.parent
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root = root.parent
    *packages, _ = file.relative_to(root).parts
    is_package = packages and file.stem == "__init__"
    main = ".".join(packages if is_package else [*packages, file.stem.replace(".", "_")])
    elsewhere = [Path(each).absolute() for each in os.getenv("PYTHONPATH", "").split(os.pathsep)]
    roots = [r for r in (file.parent, root, Path.cwd(), *elsewhere) if not holds_packages(r)]
    found = Modules(main, {}, set())
    pending = [main]
    while pending:
        name = pending.pop()
        if name in found.local or name in found.others:
            continue
        parent, _, own = name.rpartition(".")
        if parent and parent not in found.local and parent not in found.others:
            pending += [name, parent]
            continue
        if name == main:
            path: Path | None = file
        elif parent:
            folder = found.local[parent].folder if parent in found.local else None
            path = folder and _in_folder(folder, own)
        else:
            path = _in_folder(root, own) if own in packages[:1] else _top_level(own, roots)
        if path:
            found.local[name] = module = _read(path)
            pending += _imported(name, module)
        else:
            found.others.add(name)
    return found


def _top_level(name: str, roots: list[Path]) -> Path | None:
    if name == "covbench" or name in sys.builtin_module_names:
        return None
    paths = [path for root in roots if (path := _in_folder(root, name))]
    if file := next(filter(Path.is_file, paths), None):
        return file
    # As in Python, a bare folder gives way to a library: `wandb/` holds logs.
    library = PathFinder.find_spec(name)
    return None if library and library.origin else next(iter(paths), None)


def _in_folder(folder: Path, name: str) -> Path | None:
    candidates = folder / name / "__init__.py", folder / f"{name}.py"
    bare = folder / name if (folder / name).is_dir() else None
    return next(filter(Path.is_file, candidates), bare)


def _read(path: Path) -> Module:
    try:
        module = Module(path, "" if path.is_dir() else decode_source(path.read_bytes()))
        ast.parse(module.text, path)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{path}: is not valid Python: {error}. Correct it.") from error
    return module


def _imported(name: str, module: Module) -> Iterator[str]:
    """Yield all that may be a module, from functions' own import statements too."""
    package = name.split(".") if module.folder else name.split(".")[:-1]
    for node in ast.walk(ast.parse(module.text)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: max(0, len(package) + 1 - node.level)] if node.level else []
            base = [*base, node.module] if node.module else base
            yield from (".".join([*base, alias.name]) for alias in node.names)
