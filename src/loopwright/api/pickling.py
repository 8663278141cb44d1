"""Taking a function to a process that cannot import it, with the globals that it names."""

from __future__ import annotations

import marshal
import sys
from collections.abc import Iterable
from functools import reduce
from importlib import import_module
from types import CellType, FunctionType, ModuleType
from typing import Any, NamedTuple

from loopwright.frontend.source import MISSING, Definition


class Packed(NamedTuple):
    code: bytes
    text: str
    module: str
    defaults: tuple[Any, ...] | None
    keyword_defaults: dict[str, Any] | None
    globals: dict[str, Any]
    closure: dict[str, Any]


class _Import(NamedTuple):
    """Comes out of a pickle as the module."""

    name: str

    def __reduce__(self) -> tuple[Any, ...]:
        return import_module, (self.name,)


def is_importable(function: Any) -> bool:
    """Not from `__main__`, which is another program in a worker of Dask's, or a notebook's."""
    home: Any = sys.modules.get(function.__module__) if function.__module__ != "__main__" else None
    path = function.__qualname__.split(".")
    return reduce(lambda owner, name: getattr(owner, name, None), path, home) is function


def pack(definition: Definition) -> Packed:
    def values(names: Iterable[str]) -> dict[str, Any]:
        return {
            name: _Import(value.__name__) if isinstance(value, ModuleType) else value
            for _, name, value in map(definition.capture, names)
            if value is not MISSING
        }

    function, code = definition.function, definition.function.__code__
    named = (name for name in code.co_names if name in definition.names)  # and no attributes
    text, module = definition.source.text, function.__module__
    defaults = function.__defaults__, function.__kwdefaults__
    return Packed(
        marshal.dumps(code), text, module, *defaults, values(named), values(code.co_freevars)
    )


def unpack(packed: Packed) -> Definition:
    code, known = marshal.loads(packed.code), packed.closure
    cells = (*(CellType(known[n]) if n in known else CellType() for n in code.co_freevars),)
    namespace = {"__name__": packed.module, **packed.globals}
    function = FunctionType(code, namespace, None, packed.defaults, cells)
    function.__kwdefaults__ = packed.keyword_defaults
    return Definition(function, packed.text)
