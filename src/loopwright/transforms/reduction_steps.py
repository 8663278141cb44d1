"""The many ways to write a step of a reduction become one: `total = total + term`.

Only reductions whose terms may be reordered are rewritten, since nothing is gained for others.
"""

from __future__ import annotations

import math

from loopwright.analysis.elements import PlainAccess
from loopwright.dialects import arith
from loopwright.dialects.arith.flags import NO_OVERFLOW
from loopwright.dialects.control import Conditional
from loopwright.dialects.loops import ForLoop
from loopwright.dialects.reductions import identity, reorderable_kind
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import ScalarType


def normalize_reduction_steps(root: Operation) -> None:
    """`s - x` becomes `s + -x`, and `s + x if c else s` becomes `s + (x if c else 0)`."""
    for op in root.walk():
        if op.name in ("arith.subf", "arith.subi") and isinstance(op, arith.Elementwise):
            _add_the_opposite(op)
    for op in reversed(root.walk()):  # inner choices first: what leaves one may leave the next
        if isinstance(op, arith.Select):
            _select_the_term(op)
        elif isinstance(op, Conditional):
            for result in op.results:
                _yield_the_term(op, result)


def _is_total(value: Value) -> bool:
    """Whether a value is carried round a loop, or is a step away from one that is."""
    if value.op is None:
        loop = value.block and value.block.parent
        return isinstance(loop, ForLoop) and value in loop.iter_args
    if isinstance(value.op, ForLoop):
        return _is_total(value.op.inits[value.index])
    return bool(reorderable_kind(value.op)) and any(
        not operand.op and _is_total(operand) for operand in value.op.operands
    )


def _updates_in_place(op: Operation) -> bool:
    """Whether the op's first operand is loaded, and its result stored, at a place that stays."""
    load, loop = op.operands[0].op, op.parent
    return (
        isinstance(load, PlainAccess)
        and isinstance(loop, ForLoop)
        and not any(map(loop.defines, load.operands))
        and any(
            isinstance(user, PlainAccess) and user.memref is load.memref for user in op.result.users
        )
    )


def _add_the_opposite(op: arith.Elementwise) -> None:
    total, term = op.operands
    is_float = op.takes_fastmath
    may_reorder = "reassoc" in op.fastmath if is_float else op.properties == NO_OVERFLOW
    is_scalar = isinstance(total.type, ScalarType)
    if not (may_reorder and is_scalar and (_is_total(total) or _updates_in_place(op))):
        return
    builder = Builder.before(op)
    zero, letter = arith.constant(builder, -0.0, total.type), "f" if is_float else "i"
    opposite = arith.binary(builder, f"sub{letter}", zero, term, op.properties)
    op.replace([arith.binary(builder, f"add{letter}", total, opposite, op.properties)])


def _step_from(total: Value, stepped: Value, user: Operation) -> tuple[Operation, Value] | None:
    """The op that makes `stepped` of `total` for the sake of `user` alone, and its other term."""
    step = stepped.op
    if not (step and reorderable_kind(step) and step.operands.count(total) == 1):
        return None
    if stepped.users != [user] or not (isinstance(total.type, ScalarType) and _is_total(total)):
        return None
    return step, step.operands[1 - step.operands.index(total)]


def _nothing(builder: Builder, step: Operation) -> Value:
    """The term that changes no total. It may be one that the step's flags promise not to see."""
    kind = reorderable_kind(step)
    assert kind
    number = -0.0 if kind == "addf" else identity(kind, step.result.type)
    if isinstance(step, arith.Elementwise) and not math.isfinite(number):
        step.set_fastmath(step.fastmath - {"nnan", "ninf"})
    return arith.constant(builder, number, step.result.type)


def _select_the_term(choice: arith.Select) -> None:
    condition, *sides = choice.operands
    for stepped, total in (sides, sides[::-1]):
        if found := _step_from(total, stepped, choice):
            step, term = found
            nothing = _nothing(Builder.before(choice), step)
            terms = [term if side is stepped else nothing for side in sides]
            _step_after(choice.result, step, total)
            choice.set_operands([condition, *terms])
            return


def _yield_the_term(branch: Conditional, result: Value) -> None:
    ends = [block.terminator for block in branch.blocks()]
    for stepping, idle in (ends, ends[::-1]):
        stepped, total = stepping.operands[result.index], idle.operands[result.index]
        if not branch.defines(total) and (found := _step_from(total, stepped, stepping)):
            step, term = found
            if stepping.operands.count(stepped) == 1:
                _set_operand(idle, result.index, _nothing(Builder.before(branch), step))
                _set_operand(stepping, result.index, term)
                _step_after(result, step, total)
            return


def _set_operand(op: Operation, place: int, value: Value) -> None:
    op.set_operands([*op.operands[:place], value, *op.operands[place + 1 :]])


def _step_after(term: Value, step: Operation, total: Value) -> None:
    """Move the step behind the choice, which from now on gives its term."""
    assert term.op
    term.replace_uses(step.result)
    Builder.after(term.op).add(step).set_operands([total, term])
