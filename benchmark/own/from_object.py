"""A model that was handed over in Python, such as a class from a notebook's cell."""

import dis
import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import xxhash
from torch import Tensor

from .source import Source, is_users, versions


class ObjectSource(Source):
    """The object as it is in memory, whatever its files hold by now."""

    def __init__(self, definition: object) -> None:
        self.name = name_of(definition)
        self.live: Any = definition
        with self.blamed("cannot be sent to a worker", "Put it in a file, and name that."):
            written = io.BytesIO()
            (meaning := _Meaning(written)).dump(definition)
            self.code = xxhash.xxh3_128_hexdigest(written.getvalue())
            self.libraries = versions(meaning.libraries)
            with ExitStack() as registered:
                for name in meaning.modules - cloudpickle.list_registry_pickle_by_value():
                    cloudpickle.register_pickle_by_value(sys.modules[name])
                    registered.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
                self.pickled = cloudpickle.dumps(definition)

    def definition(self) -> Any:
        # Only in another process: here, unpickling would rewrite the user's own classes.
        if self.live is None:
            self.live = cloudpickle.loads(self.pickled)
        return self.live

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"live": None}


def name_of(definition: object) -> str:
    return str(getattr(definition, "__name__", type(definition).__name__)).strip("<>")


class _Meaning(cloudpickle.Pickler):  # type: ignore[misc]
    """Writes what an object does: the same bytes in any process, cell or line, without prose."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.fast = True  # Otherwise the bytes depend on which equal strings are one object.
        self.seen: set[object] = set()
        self.modules: set[str] = set()
        self.libraries: set[str] = set()

    def persistent_id(self, value: object) -> list[object] | None:
        match value:
            case set() | frozenset():
                return [*sorted(map(repr, value))]
            case Tensor():
                return [value.detach().cpu().float().numpy()]
            case CodeType():
                steps = [(step.opname, step.argval) for step in dis.get_instructions(value)]
                return [value.co_varnames, steps]
            case type() | FunctionType() | ModuleType():
                return self._definition(value)
        return None

    def _definition(self, value: type | FunctionType | ModuleType) -> list[object]:
        module = value.__name__ if isinstance(value, ModuleType) else value.__module__ or ""
        name: list[object] = [module, getattr(value, "__qualname__", "")]
        if module in sys.modules:
            if not is_users(module, getattr(sys.modules[module], "__file__", None)):
                self.libraries.add(module)
                # A library's decorator or factory may have the user's function inside.
                if not (isinstance(value, FunctionType) and "<locals>" in value.__qualname__):
                    return name
            else:
                self.modules.add(module)
        if value in self.seen:
            return name
        self.seen.add(value)
        if not isinstance(value, FunctionType):
            return [*name, getattr(value, "__bases__", ()), _members(value)]
        used = {n: value.__globals__[n] for n in _globals(value.__code__) if n in value.__globals__}
        return [value.__code__, value.__defaults__, value.__kwdefaults__, value.__closure__, used]


def _members(holder: type | ModuleType) -> dict[str, object]:
    """Leave out what Python itself keeps there, such as docstrings and caches."""
    return {
        name: member
        for name, member in vars(holder).items()
        if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))
    }


def _globals(code: CodeType) -> Iterator[str]:
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield step.argval
        elif isinstance(step.argval, CodeType):
            yield from _globals(step.argval)
