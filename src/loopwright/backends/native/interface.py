"""What compiled code and its caller in Python agree on. Loading code needs no more than this."""

from __future__ import annotations

from typing import NamedTuple

from loopwright.ir.types import MemRefType, Type

from .unit import Failure
from .values import kind_of

PYTHON_ENTRY = "loopwright.enter"


class Interface(NamedTuple):
    """All that a caller in Python needs besides the object code and the function's type."""

    failures: tuple[Failure, ...]
    first_result: int  # a word of the call's record
    written: frozenset[int]  # the positions of the arguments that may be
    runtime: frozenset[str]  # the parts of it that the code must be linked with


def result_words(type_: Type) -> int:
    return 2 + 2 * type_.rank if isinstance(type_, MemRefType) else kind_of(type_).lanes or 1
