"""Makes a loop's body one straight run of ops, each of which can be given a cycle.

if c:                         t = a + 1
    t = a + 1                 if c: store t, B[i]
    store t, B[i]      ->     r = select c, t, a
    r = t
else: r = a
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.distances import Ordering, orderings
from loopwright.analysis.domain import Facts
from loopwright.dialects import affine, arith, scf
from loopwright.dialects.base import MemoryAccess, constant_int, is_speculatable
from loopwright.dialects.control import empty_body
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.types import I1, INDEX

from ..cse import cse
from ..hoist import hoist_invariants
from ..lower_affine import lower_affine
from .counters import count_digits
from .predication import predicated

COPY = "loopwright.copy"  # stands in the body for a register that only takes a value over


class StraightLoop(NamedTuple):
    """Each op of the body is plain, or an `scf.if` round one op. Each makes what it yields."""

    loop: scf.For
    increment: Operation  # the last op, which makes the next value of the loop's variable
    orderings: list[Ordering]
    is_signed: bool  # whether the variable may be negative
    may_be_empty: bool

    @property
    def passed(self) -> list[Value]:
        """The next value of each of the body's arguments."""
        return [self.increment.result, *self.loop.yielded]


def straighten(source: affine.For | scf.For, memory: MemoryModel) -> StraightLoop:
    # Dependences and bounds are read first, while they are still affine.
    found, accesses = list(orderings(source, memory)), accesses_in(source)
    facts = Facts()
    is_signed = not any(facts.proves(source.block, lower) for lower in source.lower)
    may_be_empty = not facts.runs_once_at_least(source)

    with _set_apart(source) as scope:
        if isinstance(source, affine.For):
            count_digits(source)
        lower_affine(scope)
        loop = next(op for op in scope.walk() if isinstance(op, scf.For))
        lowered = dict(zip(accesses, accesses_in(loop), strict=True))
        _reduce_strength(loop)
        _convert_ifs(loop.body, Builder.before(loop.body.terminator), None)
        hoist_invariants(scope)
        cse(scope)

    moved = (Ordering(lowered[first], lowered[second], d) for first, second, d in found)
    return close_loop(loop, moved)._replace(is_signed=is_signed, may_be_empty=may_be_empty)


def close_loop(loop: scf.For, found: Iterable[Ordering]) -> StraightLoop:
    """Give a loop whose body is already straight the ops that lead to its next iteration."""
    # A load that has given way to an earlier one needs no place in the order.
    present = set(accesses_in(loop))
    remaining = [each for each in found if each.source in present and each.target in present]
    end = Builder.before(loop.body.terminator)
    _give_own_registers(loop, end)
    increment = arith.binary(end, "addi", loop.iv, loop.step).op
    assert increment
    increment.location = loop.location
    return StraightLoop(loop, increment, remaining, is_signed=True, may_be_empty=True)


def accesses_in(loop: Operation) -> list[MemoryAccess]:
    return [op for op in loop.walk() if isinstance(op, MemoryAccess)]


@contextmanager
def _set_apart(op: Operation) -> Iterator[Operation]:
    """A region round `op` for a while, so that clean-ups see what it becomes and nothing else."""
    scope = Builder.before(op).add(scf.ExecuteRegion.create(regions=[empty_body()]))
    block = scope.regions[0].blocks[0]
    Builder(block).add(op)
    yield scope
    for inner in block:
        Builder.before(scope).add(inner)
    scope.erase()


def _reduce_strength(loop: scf.For) -> None:
    """Subscripts are mostly scaled by -1 or a power of two, which needs no multiplier."""
    for op in loop.walk():
        if op.name != "arith.muli" or op.result.type != INDEX:
            continue
        value, scale, builder = op.operands[0], constant_int(op.operands[1]), Builder.before(op)
        if scale == -1:
            op.replace([arith.binary(builder, "subi", arith.constant(builder, 0, INDEX), value)])
        elif scale and scale > 0 and scale.bit_count() == 1:
            places = arith.constant(builder, scale.bit_length() - 1, INDEX)
            op.replace([arith.binary(builder, "shli", value, places)])


def _convert_ifs(block: Block, out: Builder, predicate: Value | None) -> None:
    """Move the ops of `block`, which runs just when `predicate` holds, to `out`."""
    for op in block.without_terminator():
        out.location = op.location
        if isinstance(op, scf.If):
            convert_if(op, out, predicate)
        elif predicate is None or is_speculatable(op):
            out.add(op)
        else:
            predicated(out.add(op), predicate)


def convert_if(op: scf.If, out: Builder, predicate: Value | None) -> None:
    """Straighten an `if`, which runs just when `predicate` holds, into `out`."""

    def within(condition: Value) -> Value:
        if predicate is None:
            return condition
        # Not `andi`: where the predicate is false, the condition may be poison.
        return _select(out, predicate, condition, arith.constant(out, 0, I1))

    _convert_ifs(op.then_block, out, within(op.condition))
    if op.else_block is None:
        op.erase()
        return
    negated = arith.binary(out, "xori", op.condition, arith.constant(out, 1, I1))
    _convert_ifs(op.else_block, out, within(negated))
    pairs = zip(op.then_block.terminator.operands, op.else_block.terminator.operands, strict=True)
    op.replace([_select(out, op.condition, *pair) for pair in pairs])


def _select(builder: Builder, condition: Value, if_true: Value, if_false: Value) -> Value:
    return builder.add(arith.Select.build(condition, if_true, if_false)).result


def _give_own_registers(loop: scf.For, builder: Builder) -> None:
    """A pipeline takes each carried value from a stage, and tells them apart by their registers."""
    yielded: dict[Value, None] = {}
    for value in loop.yielded:
        if value in yielded or not (value.op and value.block is loop.body):
            value = builder.add(Operation(COPY, [value], [value.type])).result
        yielded[value] = None
    loop.body.terminator.set_operands(yielded)
