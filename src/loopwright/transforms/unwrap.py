"""Taking Python's negative subscripts out of the nests that have none.

Python's `a[x]` reaches us as `a[x + n if 0 <= x + n < n else x]`, which is not affine. The loops
around it usually prove the sign of `x`. If that rests on parameters, they are tested once:

    for i in range(lo, hi):               if lo >= 0:
        a[wrapped(i)] = 0       ->            for i in range(lo, hi): a[i] = 0
                                          else:
                                              for i in range(lo, hi): a[wrapped(i)] = 0

A subscript that does change sign, as in a periodic stencil, becomes `x + n if x < 0 else x`. That
is a boundary condition like any other, which the optimizer splits off.
"""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

import islpy as isl

from loopwright.analysis.domain import MAX_PROOF_OPERATIONS, Facts, work_limit
from loopwright.dialects import arith
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Linear

from .canonicalize import canonicalize
from .cse import cse
from .versioning import Assumptions, affine_nest


class Wrap(NamedTuple):
    op: arith.Select
    index: Value
    from_end: Value


class _Reading(NamedTuple):
    """A simpler way to write a wrap, which is right where no form is negative."""

    wrap: Wrap
    at_least_zero: list[Linear]
    value: Value | None  # None is the choice by the sign

    def adopt(self) -> None:
        op, index, from_end = self.wrap
        if self.value:
            op.replace([self.value])
            return
        builder = Builder.before(op)
        test = arith.CmpI.build("slt", index, arith.constant(builder, 0, index.type))
        op.set_operands([builder.add(test).result, from_end, index])


def unwrap_subscripts(module: Operation) -> None:
    canonicalize(module)
    facts, unsettled = Facts(), dict[Operation, list[Wrap]]()
    for wrap in filter(None, map(as_wrap, module.walk())):
        for reading in _readings(wrap)[:2]:
            if facts.proves(wrap.op.block, *reading.at_least_zero):
                reading.adopt()
                break
        else:
            values = (v for each in wrap[1:] for v in facts.forms.of(each).values())
            if nest := affine_nest(wrap.op, values, facts):
                unsettled.setdefault(nest, []).append(wrap)
    # Inner nests go first, so that the twin of an outer one has all that was done inside it.
    for nest in reversed(module.walk()):
        if nest in unsettled:
            with suppress(isl.Error):  # the wraps stay, and are right
                _version(nest, unsettled[nest])
    canonicalize(module)
    cse(module)


def as_wrap(op: Operation) -> Wrap | None:
    if not isinstance(op, arith.Select):
        return None
    test, from_end, index = op.operands
    if not (isinstance(test.op, arith.CmpI) and test.op.predicate == "ult" and from_end.op):
        return None
    size = test.op.operands[1]
    is_sum = from_end.op.name == "arith.addi" and {*from_end.op.operands} == {index, size}
    return Wrap(op, index, from_end) if is_sum and test.op.operands[0] is from_end else None


def _readings(wrap: Wrap) -> list[_Reading]:
    """The best first."""
    index, from_end = Linear.of(wrap.index), Linear.of(wrap.from_end)
    return [
        _Reading(wrap, [index], wrap.index),
        _Reading(wrap, [-index - 1, from_end], wrap.from_end),
        _Reading(wrap, [from_end], None),
    ]


def _version(nest: Operation, wraps: list[Wrap]) -> None:
    facts = Assumptions(nest)
    with work_limit(MAX_PROOF_OPERATIONS * len(wraps)):
        chosen = [
            next((r for r in _readings(wrap) if facts.assume(wrap.op.block, r.at_least_zero)), None)
            for wrap in wraps
        ]
    facts.branch("wrapping")
    for reading in filter(None, chosen):
        reading.adopt()
