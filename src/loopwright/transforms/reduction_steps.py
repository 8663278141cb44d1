"""The many ways to write a step of a reduction become one: `total = total + term`.

Only reductions whose terms may be reordered are rewritten, since nothing is gained for others.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from loopwright.analysis.elements import PlainAccess
from loopwright.dialects import arith
from loopwright.dialects.arith.flags import NO_OVERFLOW
from loopwright.dialects.control import Conditional
from loopwright.dialects.loops import ForLoop
from loopwright.dialects.reductions import identity, reorderable_kind
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import ScalarType


class Use(NamedTuple):
    op: Operation
    place: int

    @property
    def value(self) -> Value:
        return self.op.operands[self.place]

    def set(self, value: Value) -> None:
        operands = self.op.operands
        self.op.set_operands([*operands[: self.place], value, *operands[self.place + 1 :]])


def normalize_reduction_steps(root: Operation) -> None:
    """`s - x` becomes `s + -x`, and `s + x if c else s` becomes `s + (x if c else 0)`."""
    for op in root.walk():
        if op.name in ("arith.subf", "arith.subi") and isinstance(op, arith.Elementwise):
            _add_the_opposite(op)
    for op in _inside_out(root):  # a step that leaves one choice may leave the next
        if isinstance(op, arith.Select):
            _choose_the_term(op.result, [Use(op, 1), Use(op, 2)])
        elif isinstance(op, Conditional):
            for result in op.results:
                _choose_the_term(result, [Use(b.terminator, result.index) for b in op.blocks()])


def _inside_out(root: Operation) -> list[Operation]:
    """Each op after those in its regions, and otherwise in the order of the text."""
    return [op for block in root.blocks() for each in block for op in (*_inside_out(each), each)]


def _is_total(value: Value, reach: int = 4) -> bool:
    """Whether a value is carried round a loop, or is a few steps away from one that is."""
    if value.op is None:
        loop = value.block and value.block.parent
        return isinstance(loop, ForLoop) and value in loop.iter_args
    if isinstance(value.op, ForLoop):
        return _is_total(value.op.inits[value.index])
    return (
        reach > 0
        and bool(reorderable_kind(value.op))
        and any(_is_total(operand, reach - 1) for operand in value.op.operands)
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


def _choose_the_term(choice: Value, sides: Sequence[Use]) -> None:
    """If each side is one total, or a step from it, choose between the terms and step once."""
    assert choice.op
    steps = {side: step for side in sides if (step := _step_for(side))}
    if not steps or len({(step.name, step.fastmath) for step in steps.values()}) > 1:
        return
    first = next(iter(steps.values()))
    for total in filter(_is_total, first.operands):
        starts = [steps[side].operands if side in steps else [side.value] for side in sides]
        if choice.op.defines(total) or any(start.count(total) != 1 for start in starts):
            continue
        terms = [next((value for value in start if value is not total), None) for start in starts]
        for side, term in zip(sides, terms, strict=True):
            side.set(term or _nothing(Builder.before(choice.op), first))
        choice.replace_uses(first.result)
        Builder.after(choice.op).add(first).set_operands([total, choice])
        for step in list(steps.values())[1:]:
            step.erase()
        return


def _step_for(use: Use) -> arith.Elementwise | None:
    """The step of a reduction that is taken for the sake of this use alone."""
    step, value = use.value.op, use.value
    is_own = value.users == [use.op] and use.op.operands.count(value) == 1
    if not (is_own and isinstance(step, arith.Elementwise) and isinstance(value.type, ScalarType)):
        return None
    return step if reorderable_kind(step) else None


def _nothing(builder: Builder, step: arith.Elementwise) -> Value:
    """The term that changes no total. It may be one that the step's flags promise not to see."""
    kind = reorderable_kind(step)
    assert kind
    number = -0.0 if kind == "addf" else identity(kind, step.result.type)
    if not math.isfinite(number):
        step.set_fastmath(step.fastmath - {"nnan", "ninf"})
    return arith.constant(builder, number, step.result.type)
