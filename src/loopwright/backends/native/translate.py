"""From a function to the LLVM IR of all that it reaches, with a way in."""

from __future__ import annotations

from typing import NamedTuple

from loopwright.dialects import func

from .entry import Versions, define_c_entry, define_python_entry
from .header import c_symbol, header
from .interface import Interface
from .ops.rules import RULES
from .translator import Program, with_place
from .unit import Unit


class Plan(NamedTuple):
    """The versions of an entry that go into one piece of code, each in a module of its own."""

    optimized: func.Func | None  # for arguments that do not overlap
    in_order: func.Func | None  # for any arguments
    threads: int = 1


def _translate(plan: Plan) -> Versions:
    unit = Unit()
    return Versions(
        Program(unit, RULES, plan.optimized, plan.threads, is_disjoint=True)
        if plan.optimized
        else None,
        Program(unit, RULES, plan.in_order, 1, is_disjoint=False) if plan.in_order else None,
    )


def for_python(plan: Plan) -> tuple[str, Interface]:
    versions = _translate(plan)
    unit, entry = versions.any.unit, versions.any.entry
    first_result = with_place(entry, define_python_entry, versions)
    written = frozenset(parameter.index for parameter in versions.written)
    return unit.text(), Interface(
        tuple(unit.failures), first_result, written, frozenset(unit.runtime)
    )


def for_c(plan: Plan, triple: str) -> tuple[str, str]:
    """Code that needs nothing but the C library, libm and pthreads; and its header."""
    versions = _translate(plan)
    unit, entry = versions.any.unit, versions.any.entry
    with_place(entry, define_c_entry, versions, c_symbol(entry))
    return unit.text(triple), with_place(entry, header, entry, versions.written, unit.failures)
