"""Frozen dataclasses that are quick to define.

`dataclass(frozen=True)` compiles six functions for each class, which was a sixth of the time that a
jitted function took to start. Here the classes share all but `__init__`.
"""

from __future__ import annotations

from dataclasses import MISSING, FrozenInstanceError, dataclass, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True)
def frozen(class_: type[T]) -> type[T]:
    """As `dataclass(frozen=True, slots=True)`, for fields with plain defaults."""
    class_.__doc__ = class_.__doc__ or class_.__name__  # or `dataclass` would work one out
    made: Any = dataclass(init=False, repr=False, eq=False, slots=True)(class_)
    names = made.__match_args__
    key = attrgetter(*names or ["__class__.__name__"])

    setters = {f"set_{name}": getattr(made, name).__set__ for name in names}
    body = "; ".join(f"set_{name}(self, {name})" for name in names) or "pass"
    exec(f"def __init__(self, {', '.join(names)}): {body}", setters)
    made.__init__ = setters["__init__"]
    made.__init__.__defaults__ = tuple(f.default for f in fields(made) if f.default is not MISSING)

    if "__eq__" not in vars(made):
        made.__eq__ = lambda a, b: a is b or (a.__class__ is b.__class__ and key(a) == key(b))
        made.__hash__ = lambda self: hash(key(self))
    made.__setattr__ = made.__delattr__ = _refuse
    made.__repr__, made.__reduce__ = _spell, _reduce
    return made  # type: ignore[no-any-return]


def _refuse(self: object, name: str, value: object = None) -> None:
    raise FrozenInstanceError(f"cannot change the field {name!r}")


def _spell(self: Any) -> str:
    parts = (f"{name}={getattr(self, name)!r}" for name in self.__match_args__)
    return f"{type(self).__qualname__}({', '.join(parts)})"


def _reduce(self: Any) -> tuple[type, tuple[object, ...]]:
    return type(self), tuple(getattr(self, name) for name in self.__match_args__)
