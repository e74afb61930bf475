"""Names for the code and the libraries that a result depends on."""

import ast
import inspect
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

from ..datamodules.cache import digest

LIBRARIES = (
    "albumentations",
    "numpy",
    "opencv-python-headless",
    "pytorch-lightning",
    "pywavelets",
    "scikit-learn",
    "timm",
    "torch",
    "torchvision",
)


@cache
def library_versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in LIBRARIES}


@cache
def code_digest(*definitions: type) -> str:
    """Name the files that define these classes and all that they import relatively.

    Comments, docstrings and layout do not count.
    """
    pending = {Path(inspect.getfile(definition)) for definition in definitions}
    code: dict[Path, str] = {}
    while pending:
        path = pending.pop()
        code[path], imported = _parsed(path, path.read_bytes())
        pending |= imported - set(code)
    return digest(sorted(code.values()))


@cache
def _parsed(path: Path, source: bytes) -> tuple[str, set[Path]]:
    tree = ast.parse(source)
    return without_prose(tree), set(_relative_imports(tree, path))


def without_prose(tree: ast.Module) -> str:
    return ast.dump(_WithoutProse().visit(tree))


def _relative_imports(tree: ast.Module, path: Path) -> Iterator[Path]:
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.level:
            target = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            candidates = [target, *(target / alias.name for alias in node.names)]
            files = (candidate.with_name(f"{candidate.name}.py") for candidate in candidates)
            yield from filter(Path.is_file, files)


class _WithoutProse(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node
