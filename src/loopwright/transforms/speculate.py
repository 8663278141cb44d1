"""Speculation: a run of affine `if`s becomes straight code, with one load and store an element.

    C[i] += A[k]                        c = C[i] + A[k]
    if k + 1 < n:               ->      a = A[k + 1] if k + 1 < n else 0
        C[i] += A[k + 1]                C[i] = c + a if k + 1 < n else c

What cannot fail runs always. A load runs if any branch that wants it does, and a store waits until
the end, or until something else may touch its element. So the copies in an unrolled body share
their memory ports and their common arithmetic, even at the ragged edge of a tile.
"""

from __future__ import annotations

from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import cache, partial, reduce
from math import gcd

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.domain import Facts
from loopwright.analysis.elements import Element, Elements, Touch
from loopwright.dialects import affine, arith, memref, scf
from loopwright.dialects.base import MemoryAccess, is_speculatable
from loopwright.dialects.loops import ForLoop
from loopwright.dialects.memref.layouts import type_of
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import I1, INDEX

from .loopschedule.predication import predicated
from .subscripts import over_indices

Load = affine.Load | memref.Load
Store = affine.Store | memref.Store
Test = Linear | Value  # a form that is to be at least zero, or a bit that is to be set
Guard = tuple[Test, ...]  # holds if all of them do
ALWAYS: Guard = ()


def speculate(loop: ForLoop, memory: MemoryModel, overread: Container[Value] = ()) -> None:
    """Straighten the body of a loop that holds no other.

    Loads from the memrefs in `overread` run always, even out of range, until `confine_loads`.
    Meanwhile they can be hoisted and reused like any others.
    """
    speculator = _Speculator(loop, Elements(memory))
    speculator.visit(loop.body, ALWAYS)
    speculator.finish(overread)


def safely_read(root: Operation, memory: MemoryModel) -> set[Value]:
    """The memrefs whose loads are all in range, so that confining them hides no error."""
    elements = Elements(memory)
    loads = [op for op in root.walk() if isinstance(op, MemoryAccess) and not op.is_write]
    unsafe = {op.memref for op in loads if not elements.is_in_range(op, op)}
    return {op.memref for op in loads} - unsafe


def confine_loads(root: Operation, overread: Container[Value]) -> None:
    """Skip each load from those memrefs wherever it is out of range."""
    facts = Facts()
    holds = cache(facts.proves)
    for op in root.walk():
        if isinstance(op, Load) and op.memref in overread:
            axes = zip(filter(None, op.subscripts), type_of(op.memref).shape, strict=True)
            gaps = [gap for index, size in axes for gap in (index, -index + ((size or 0) - 1))]
            if doubtful := [gap for gap in map(_reduced, gaps) if not holds(op.block, gap)]:
                ahead = Builder.before(op)
                tests = [_is_not_negative(ahead, gap) for gap in doubtful]
                predicated(op, reduce(partial(arith.binary, ahead, "andi"), tests))


@dataclass
class _Cell:
    """What is known of one element."""

    touch: Touch
    load: Load | None = None
    store: Store | None = None  # has the latest value, and is yet to be put in its place


class _Speculator:
    """Moves ops to the end of the body. They get their guards last, as a load's may yet widen."""

    def __init__(self, loop: ForLoop, elements: Elements) -> None:
        self.loop, self.elements = loop, elements
        self.out = Builder.before(loop.body.terminator)
        self.tests = _Tests(loop, elements.facts)
        self.cells: dict[Element, _Cell] = {}
        self.guards: dict[Operation, Guard] = {}
        self.emptied: list[Operation] = []  # proofs ask where a block stands, so these go last

    def visit(self, block: Block, guard: Guard) -> None:
        for op in block.without_terminator():
            self.out.location = op.location
            if isinstance(op, affine.If | scf.If) and (tests := self.tests.of(op)) is not None:
                self._branch(op, tests, guard)
                continue
            touches = self.elements.touches(op)
            element = touches[0].element if isinstance(op, Load | Store) else None
            for touch in touches:
                self._make_way(touch, element)
            if isinstance(op, Load) and element:
                self._load(self.cells.setdefault(element, _Cell(touches[0])), op, guard)
            elif isinstance(op, Store) and element:
                self._store(self.cells.setdefault(element, _Cell(touches[0])), op, guard)
            else:
                self.guards[self.out.add(op)] = ALWAYS if is_speculatable(op) else guard

    def finish(self, overread: Container[Value]) -> None:
        for cell in self.cells.values():
            self._flush(cell)
        for op in self.emptied:
            op.erase()
        for op, guard in self.guards.items():
            if guard and not (isinstance(op, Load) and op.memref in overread):
                predicated(op, self.tests.bit(guard))
        self.tests.put_first()

    def _branch(self, op: affine.If | scf.If, tests: Guard, guard: Guard) -> None:
        self.emptied.append(op)
        if not op.else_block and self.elements.facts.proves(op.then_block, Linear.of(-1)):
            return
        self.visit(op.then_block, _both(guard, tests))
        if op.else_block:
            self.visit(op.else_block, _both(guard, self.tests.negated(tests)))
            yields = op.then_block.terminator.operands, op.else_block.terminator.operands
            for result, *pair in zip(op.results, *yields, strict=True):
                result.replace_uses(self._select(tests, *pair))

    def _make_way(self, touch: Touch, own: Element | None) -> None:
        """Finish the stores that `touch` must come after, and forget what it may change."""
        for element, cell in list(self.cells.items()):
            is_rival = (touch.is_write or cell.store) and element != own
            if is_rival and self.elements.may_meet(cell.touch, touch):
                self._flush(self.cells.pop(element))

    def _flush(self, cell: _Cell) -> None:
        if not cell.store:
            return
        self.out.add(cell.store)
        # A load that went ahead of this store did so under its guard, which must not widen now.
        for other in self.cells.values():
            if self.elements.memory.may_alias(other.touch.memref, cell.touch.memref):
                other.load = None

    def _load(self, cell: _Cell, op: Load, guard: Guard) -> None:
        if cell.store and _implies(guard, self.guards[cell.store]):
            op.replace([cell.store.stored])
            return
        if cell.load:
            self.guards[cell.load] = self.tests.either(self.guards[cell.load], guard)
            value = cell.load.result
        else:
            cell.load = self.out.add(op.clone())
            self.guards[cell.load], value = guard, cell.load.result
        if cell.store:
            value = self._select(self.guards[cell.store], cell.store.stored, value)
        op.replace([value])

    def _store(self, cell: _Cell, op: Store, guard: Guard) -> None:
        if earlier := cell.store:
            before = self.guards.pop(earlier)
            if not _implies(before, guard):
                is_narrower = _implies(guard, before)
                tests = [test for test in guard if not (is_narrower and _implies(before, [test]))]
                value = self._select(tuple(tests), op.stored, earlier.stored)
                op.set_operands([value, *op.operands[1:]])
                guard = self.tests.either(before, guard)
            earlier.erase()
        cell.store, self.guards[op] = op, guard

    def _select(self, guard: Guard, then: Value, otherwise: Value) -> Value:
        return self.out.add(arith.Select.build(self.tests.bit(guard), then, otherwise)).result


class _Tests:
    """The conditions in a body, all computed at its start."""

    def __init__(self, loop: ForLoop, facts: Facts) -> None:
        self.loop, self.facts = loop, facts
        self.builder = Builder(Block(), location=loop.location)
        self._bits: dict[Guard, Value] = {}
        self._is_certain: dict[Linear, bool] = {}

    def of(self, op: affine.If | scf.If) -> Guard | None:
        """None if the condition depends on something that the body computes."""
        if (constraints := self.facts.forms.condition(op)) is None:
            return None
        forms = [c.form for c in constraints] + [-c.form for c in constraints if c.is_equality]
        if any(v is not self.loop.iv and self.loop.defines(v) for f in forms for v in f.values()):
            return None
        return _both(ALWAYS, [f for f in map(_reduced, forms) if not self._always_holds(f)])

    def _always_holds(self, form: Linear) -> bool:
        if form not in self._is_certain:
            self._is_certain[form] = self.facts.proves(self.loop.body, form)
        return self._is_certain[form]

    def negated(self, guard: Guard) -> Guard:
        if len(guard) == 1 and isinstance(guard[0], Linear):
            return (-guard[0] - 1,)
        return (arith.binary(self.builder, "xori", self.bit(guard), self.bit(ALWAYS)),)

    def either(self, first: Guard, second: Guard) -> Guard:
        if _implies(second, first):
            return first
        if _implies(first, second):
            return second
        return (arith.binary(self.builder, "ori", self.bit(first), self.bit(second)),)

    def bit(self, guard: Guard) -> Value:
        if guard not in self._bits:
            self._bits[guard] = self._compute(guard)
        return self._bits[guard]

    def _compute(self, guard: Guard) -> Value:
        builder = self.builder
        if not guard:
            return arith.constant(builder, 1, I1)
        if len(guard) > 1:
            return reduce(partial(arith.binary, builder, "andi"), (self.bit((t,)) for t in guard))
        if isinstance(test := guard[0], Value):
            return test
        return _is_not_negative(builder, test)

    def put_first(self) -> None:
        start = Builder(self.loop.body, self.loop.body.first)
        for op in self.builder.block:
            start.add(op)


def _is_not_negative(builder: Builder, form: Linear) -> Value:
    sign = -1 if max(form.terms.values(), default=0) < 0 else 1
    variable = affine.Apply.build(over_indices(builder, (form - form.constant) * sign))
    operands = builder.add(variable).result, arith.constant(builder, -form.constant * sign, INDEX)
    return builder.add(arith.CmpI.build("sge" if sign > 0 else "sle", *operands)).result


def _reduced(form: Linear) -> Linear:
    """The same test with no common factor, so that `4i + 1 >= 0` and `4i + 2 >= 0` are one."""
    return form // (gcd(*form.terms.values()) or 1)


def _both(first: Guard, second: Iterable[Test]) -> Guard:
    for test in second:
        if not _implies(first, [test]):
            first = (*(other for other in first if not _implies((test,), [other])), test)
    return first


def _implies(guard: Guard, tests: Iterable[Test]) -> bool:
    def entails(known: Test, wanted: Test) -> bool:
        if isinstance(known, Linear) and isinstance(wanted, Linear):
            return known.terms == wanted.terms and known.constant <= wanted.constant
        return known is wanted

    return all(any(entails(known, test) for known in guard) for test in tests)
