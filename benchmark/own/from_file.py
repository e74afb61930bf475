"""A model in a user's file.

Its modules are imported from the text that it carries, below a package named after their code.
So they meet neither one another's names nor an earlier version of themselves. They are run afresh
for each model that is made, so that nothing they hold passes from one fold to the next.
"""

import ast
import builtins
import importlib
import sys
import warnings
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from pytorch_lightning.utilities.seed import isolate_rng

from ...datamodules.cache import digest
from ..errors import InputError, unknown
from ..fingerprint import without_prose
from .modules import Module, Modules, read_modules
from .source import Source, is_users, versions


class FileSource(Source):
    """What `FILE.py:NAME` names."""

    def __init__(self, file: Path, name: str) -> None:
        if not file.is_file():
            raise InputError(f"{file}: there is no such file. Check the path.")
        self.name, self.modules = name, read_modules(file.absolute())
        code = _code(self.modules)
        self.package = f"covbench_own_{digest(code)[:16]}"
        self.code = digest(code, self.modules.main, name)
        self.libraries = versions(self.modules.others)

    def uncarried_code(self) -> list[dict[str, str]]:
        files = {n: getattr(sys.modules.get(n), "__file__", None) for n in self.modules.others}
        own = sorted(name for name, file in files.items() if file and is_users(name, file))
        return [_code(read_modules(Path(files[name] or "").absolute())) for name in own]

    def definition(self) -> Any:
        _Importer.serve(self)
        # A script's own `manual_seed(42)` would give every fold and every seed the same start,
        # and timm warns of a model that is registered again.
        with isolate_rng(include_cuda=False), warnings.catch_warnings(action="ignore"):
            module = importlib.import_module(f"{self.package}.{self.modules.main}")
        try:
            return attrgetter(self.name)(module)
        except AttributeError:
            public = [name for name in vars(module) if not name.startswith("_")]
            raise InputError(f"{module.__file__}: {unknown('model', self.name, public)}") from None


def _code(modules: Modules) -> dict[str, str]:
    return {name: without_prose(ast.parse(module.text)) for name, module in modules.local.items()}


class _Importer(MetaPathFinder, Loader):
    """Serves one source's modules."""

    def __init__(self, source: FileSource) -> None:
        self.package, self.local = source.package, source.modules.local

    @classmethod
    def serve(cls, source: FileSource) -> None:
        for other in [each for each in sys.meta_path if isinstance(each, cls)]:
            if other.package == source.package:
                sys.meta_path.remove(other)
        for name in [name for name in sys.modules if name.startswith(source.package)]:
            del sys.modules[name]
        sys.meta_path.insert(0, cls(source))

    def find_spec(self, fullname: str, path: Any, target: Any = None) -> ModuleSpec | None:
        package, _, name = fullname.partition(".")
        if package != self.package or (name and name not in self.local):
            return None
        if not name:
            return ModuleSpec(fullname, None, is_package=True)
        module = self.local[name]
        spec = ModuleSpec(fullname, self, origin=str(module.path), loader_state=module)
        spec.has_location = True
        # For compiled extensions, which cannot be carried.
        spec.submodule_search_locations = [str(module.folder)] if module.folder else None
        return spec

    def exec_module(self, module: ModuleType) -> None:
        carried: Module = module.__spec__.loader_state  # type: ignore[union-attr]
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        exec(compile(carried.text, carried.path, "exec", dont_inherit=True), vars(module))

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        """Be the `import` statement of the carried modules."""
        top = name.partition(".")[0]
        if level or top not in self.local:
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(f"{self.package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self.package}.{top}"]
