"""Lowers each load and store to a check, a bank and an address.

                        ok = x < 100
load A[i, x]    ->      assert ok
                        if ok: (load A_bank1 if x % 2 else load A_bank0)[50 * i + x // 2]
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import product
from typing import NamedTuple

from loopwright.analysis.alias import root_of
from loopwright.analysis.domain import Facts
from loopwright.analysis.views import locate
from loopwright.backends import calling
from loopwright.dialects import affine, arith, memref, scf, ub
from loopwright.dialects.base import MemoryAccess, types_of
from loopwright.dialects.memref.layouts import type_of
from loopwright.dialects.memref.queries import size_of
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.diagnostics import LoopwrightError
from loopwright.ir.linear import Linear, Quotient, Term
from loopwright.ir.types import INDEX
from loopwright.transforms.annotations import IN_BOUNDS
from loopwright.transforms.simplify.ranges import interval_of, without_fixed_quotients

from .checks import Checks
from .memories import Axis, Memory, Ram, span_of


class Limit(NamedTuple):
    """A subscript that has to be tested against its extent as the function runs."""

    subscript: Linear
    extent: Linear


class Place(NamedTuple):
    memory: Memory
    limits: list[Limit]
    banks: list[Linear]  # along each axis
    address: Linear

    @property
    def rams(self) -> list[Ram]:
        """Those that the access may reach."""
        choices = [
            axis.occupied if bank.terms else [bank.constant]
            for bank, axis in zip(self.banks, self.memory.axes, strict=True)
        ]
        return [self.memory.rams[bank] for bank in product(*choices) if bank in self.memory.rams]


class Placer:
    """Finds where accesses go. It must see all of them before any is lowered."""

    def __init__(self, memories: dict[Value, Memory]) -> None:
        self.memories = memories
        self.facts = Facts()
        self.expanded = self.facts.forms.expand_exactly
        self._proved: dict[tuple[Block | None, Linear], bool] = {}

    def place(self, op: MemoryAccess) -> Place:
        subscripts = [self.expanded(form) for form in op.subscripts if form]
        root, found = locate(op.memref, subscripts, lambda x: self.expanded(Linear.of(x)))
        if root is not root_of(op.memref) or None in found:
            message = "there is no circuit for an access through this kind of view"
            raise LoopwrightError(message, op.location)
        memory, indices = self.memories[root], [index for index in found if index]
        if op.is_write and memory.is_read_only:
            raise calling.read_only(op)

        span = span_of(op.memref)
        limits = [*self._limits(op.memref, subscripts)]
        if not (
            span and all(0 <= r[0] <= r[-1] < n for r, n in zip(span, memory.shape, strict=True))
        ):
            limits += self._limits(root, indices)
        limits = [limit for limit in dict.fromkeys(limits) if not self._holds(op, limit)]

        banks, address = [], Linear.of(0)
        for number, (axis, index) in enumerate(zip(memory.axes, indices, strict=True)):
            bank, row = _split(axis, index, span[number] if span else None)
            banks.append(bank)
            address = address * axis.rows + row
        return Place(memory, limits, banks, address if memory.depth > 1 else Linear.of(0))

    def _limits(self, value: Value, subscripts: Sequence[Linear]) -> list[Limit]:
        sizes = [size_of(value, axis) for axis in range(type_of(value).rank)]
        return [
            Limit(index, self.expanded(Linear.of(size)))
            for index, size in zip(subscripts, sizes, strict=True)
            if size is not None
        ]

    def _holds(self, op: Operation, limit: Limit) -> bool:
        gaps = limit.subscript, limit.extent - limit.subscript - 1
        return IN_BOUNDS in op.attributes or all(self._is_not_negative(op.block, x) for x in gaps)

    def _is_not_negative(self, block: Block | None, form: Linear) -> bool:
        if (block, form) not in self._proved:
            is_plain = interval_of(form).least >= 0
            self._proved[block, form] = is_plain or self.facts.proves(block, form)
        return self._proved[block, form]


def _split(axis: Axis, index: Linear, within: range | None) -> tuple[Linear, Linear]:
    """The bank of an index, and its row there."""
    if not axis.block:
        is_fixed = within and (len(within) == 1 or within.step % axis.banks == 0)
        return Linear.of(
            within[0] if within and is_fixed else index
        ) % axis.banks, index // axis.banks
    bank = without_fixed_quotients(index // axis.block)
    if within and within[0] // axis.block == within[-1] // axis.block:
        bank = Linear.of(within[0] // axis.block)
    return bank, index - bank * axis.block


def lower_access(op: MemoryAccess, place: Place, checks: Checks) -> dict[Ram, MemoryAccess]:
    """Replace `op`, and return what it has become on each RAM."""
    builder, lowered = Builder.before(op), dict[Ram, MemoryAccess]()
    address = index_value(builder, place.address)

    def nothing(out: Builder) -> Sequence[Value]:
        return [out.add(ub.Poison.create((), [result.type])).result for result in op.results]

    def access(out: Builder, rams: Sequence[Ram]) -> Sequence[Value]:
        """Halving keeps the multiplexer of a load shallow."""
        if len(rams) > 1:
            low, high = rams[: len(rams) // 2], rams[len(rams) // 2 :]
            is_low = _is_below(
                out, *(_numbered(place.memory, b) for b in (place.banks, high[0].bank))
            )
            return _branch(out, is_low, op, lambda b: access(b, low), lambda b: access(b, high))
        if not rams:
            return nothing(out)
        target = rams[0].value, [address]
        new = memref.Store.build(op.stored, *target) if op.is_write else memref.Load.build(*target)
        lowered[rams[0]] = out.add(new)
        for result in new.results:
            result.name = op.result.name
        return new.results

    if place.limits:
        tests = [_is_below(builder, *limit) for limit in place.limits]
        is_inside = reduce(lambda a, b: arith.binary(builder, "andi", a, b), tests)
        shape = calling.spell_shape(type_of(op.memref).shape)
        message = f"a subscript is out of range for shape {shape}"
        checks.require(builder, is_inside, calling.SubscriptError(message, op.location))
        results = _branch(builder, is_inside, op, lambda b: access(b, place.rams), nothing)
    else:
        results = access(builder, place.rams)
    op.replace(results)
    return lowered


def _numbered(memory: Memory, banks: Sequence[Linear | int]) -> Linear:
    number = Linear.of(0)
    for axis, bank in zip(memory.axes, banks, strict=True):
        number = number * axis.banks + bank
    return number


def _is_below(builder: Builder, index: Linear, extent: Linear) -> Value:
    """One unsigned comparison tests both ends."""
    operands = index_value(builder, index), index_value(builder, extent)
    return builder.add(arith.CmpI.build("ult", *operands)).result


def _branch(
    builder: Builder,
    condition: Value,
    like: Operation,
    *sides: Callable[[Builder], Sequence[Value]],
) -> Sequence[Value]:
    choice = builder.add(scf.If.build(condition, types_of(like.results), has_else=True))
    for block, side in zip(choice.blocks(), sides, strict=True):
        inside = Builder(block, location=like.location)
        inside.add(scf.Yield.build(side(inside)))
    return choice.results


def index_value(builder: Builder, form: Linear) -> Value:
    """The terms of outer loops are summed first, so that their sum can be hoisted."""
    terms = sorted(form.terms.items(), key=lambda item: (_depth(item[0]), item[1] < 0))
    form = Linear(dict(terms), form.constant)
    narrow = [
        value for value in form.values() if value.type != INDEX
    ]  # as the variable of an scf.for may be
    casts = {value: Linear.of(arith.cast(builder, "index_cast", value, INDEX)) for value in narrow}
    return builder.add(affine.Apply.build(form.substitute(casts))).result


def _depth(term: Term) -> int:
    if isinstance(term, Quotient):
        return max(map(_depth, term.dividend.terms))
    parent = term.block.parent if term.block else None
    return len(list(parent.ancestors())) if parent else 0
