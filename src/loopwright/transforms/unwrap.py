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

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import islpy as isl

from loopwright.analysis.domain import MAX_PROOF_OPERATIONS, PARAMETER, Domain, Facts, work_limit
from loopwright.dialects import arith
from loopwright.dialects.loops import ForLoop
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.linear import Constraint, Linear

from .annotations import FALLBACK
from .canonicalize import canonicalize
from .cse import cse
from .guard import branch_on, small_parameters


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
            if nest := _affine_nest(wrap, facts):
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


def _affine_nest(wrap: Wrap, facts: Facts) -> Operation | None:
    """The outermost loop within which a subscript, and the bounds around it, are affine."""
    nest, needed = None, set(facts.forms.of(wrap.from_end).values())
    needed.update(facts.forms.of(wrap.index).values())
    for op in wrap.op.ancestors():
        if isinstance(op, ForLoop):
            if not (range_ := facts.forms.range(op)):
                break
            needed |= {value for form in (*range_.lower, *range_.upper) for value in form.values()}
            needed.discard(op.iv)
            if any(map(op.defines, needed)):
                break
            nest = op
    return nest


def _version(nest: Operation, wraps: list[Wrap]) -> None:
    facts, tests, chosen = _FactsWithin(nest), list[isl.Set](), []
    with work_limit(MAX_PROOF_OPERATIONS * len(wraps)):
        for wrap in wraps:
            for reading in _readings(wrap):
                if (test := facts.where_right(reading)) is not None:
                    tests.append(test)
                    chosen.append(reading)
                    break
        if not all(test.plain_is_universe() for test in tests):
            tests += map(facts.ahead, small_parameters(facts.parameters))
    for twin in branch_on(tests, facts.parameters, [nest], list(nest.results)):
        twin.attributes[FALLBACK] = UNIT
        for loop in _loops(twin):
            loop.iv.name = f"{loop.iv.name or 'i'}_wrapping"  # the user's names stay with the nest
    for reading in chosen:
        reading.adopt()


def _loops(root: Operation) -> Iterator[ForLoop]:
    return (op for op in root.walk() if isinstance(op, ForLoop))


class _FactsWithin(Facts):
    """To these, all that is defined ahead of a nest is a parameter."""

    def __init__(self, nest: Operation) -> None:
        super().__init__()
        self.nest = nest
        self.parameters = self._outside.parameters

    def domain(self, block: Block | None) -> Domain:
        return self._outside if block is self.nest.block else super().domain(block)

    def where_right(self, reading: _Reading) -> isl.Set | None:
        """For which parameters a reading is right, unless only for those of a few iterations."""
        domain = self.domain(reading.wrap.op.block)
        forms = [form for form in map(self.forms.expand, reading.at_least_zero) if form]
        if len(forms) < len(reading.at_least_zero):
            return None
        wrong = domain.unless([Constraint(form) for form in forms])
        runs, fails = (self.ahead(each.points.params()) for each in (domain, wrong))
        if runs.is_empty():
            return isl.Set.universe(runs.get_space())
        # What is right only while `i` stays below 1, say, is not what the loop was written for.
        right = domain.points.intersect_params(fails.complement())
        if right.is_empty() or self._is_cut_short(domain.points, right):
            return None
        return fails.complement().gist(runs).coalesce().drop_unused_params()

    def _is_cut_short(self, points: isl.Set, part: isl.Set) -> bool:
        whole, cut = (each.project_out_all_params() for each in (points, part))
        return cut.is_bounded() and not whole.is_bounded()

    def ahead(self, condition: isl.Set) -> isl.Set:
        """Without the values that the nest computes: they may be any."""
        for position in reversed(range(condition.dim(PARAMETER))):
            name = condition.get_dim_name(PARAMETER, position) or ""
            if self.nest.defines(self.parameters.values[name]):
                condition = condition.project_out(PARAMETER, position, 1)
        return condition
