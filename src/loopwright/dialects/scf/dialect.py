"""The dialect itself, and the terminator that most of its ops use."""

from __future__ import annotations

from loopwright.syntax.dialect import Dialect

from ..control import Terminator

DIALECT = Dialect("scf")


@DIALECT.op("yield")
class Yield(Terminator):
    __slots__ = ()

    parents = ("scf.execute_region", "scf.for", "scf.if", "scf.index_switch", "scf.while")
