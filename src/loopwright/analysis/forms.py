"""Reading index arithmetic, loop bounds and conditions as linear forms.

`affine.apply` and the arith ops that say the same thing read alike, so the analyses need not care
which dialect a loop was written in.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from loopwright.dialects import affine, arith, memref, scf
from loopwright.dialects.base import MemoryAccess, constant_int
from loopwright.dialects.loops import ForLoop
from loopwright.ir.affine import Operator
from loopwright.ir.attributes import IntegerAttr
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Constraint, Linear, Quotient, combine
from loopwright.ir.types import I1, I64, INDEX

# Forms are exact, but programs compute in 64 bits. With values of at most MAX_VALUE, and scales
# of at most MAX_SCALE, the two agree.
MAX_VALUE = 1 << 36
MAX_SCALE = 1 << 24
MAX_TERMS = 64
# On an op whose operands may be larger. It claims no proof, so it is not stripped.
WRAPS = "loopwright_wraps"

# In one access, range or condition. Past these, isl's numbers grow so long that its limit on
# operations does not bound the time.
MAX_QUOTIENTS = 6
MAX_HARDNESS = 2

OPERATORS: dict[str, Operator] = {
    "arith.addi": "+",
    "arith.muli": "*",
    "arith.floordivsi": "floordiv",
    "arith.ceildivsi": "ceildiv",
}


class Range(NamedTuple):
    """From the greatest of `lower`, in steps, up to but not including the least of `upper`."""

    lower: Sequence[Linear]
    upper: Sequence[Linear]
    step: int


class Forms:
    """Expands values into forms over those that cannot be expanded: loop variables and unknowns."""

    def __init__(self) -> None:
        self._known: dict[Value, Linear] = {}

    def of(self, value: Value) -> Linear:
        pending = [value]
        while pending:  # not recursive: a chain of additions can be thousands long
            current = pending[-1]
            operands = current.op.operands if current.op and _is_linear_op(current.op) else ()
            if missing := [operand for operand in operands if operand not in self._known]:
                pending += missing
            elif pending.pop() not in self._known:
                self._known[current] = if_small(self._define(current)) or Linear.of(current)
        return self._known[value]

    def expand(self, form: Linear | None) -> Linear | None:
        return form and if_small(form.substitute({v: self.of(v) for v in form.values()}))

    def expand_exactly(self, form: Linear) -> Linear:
        """Expanded only if it comes of constants and loop variables. Data may wrap round."""
        pending, seen = form.values(), set[Value]()
        while pending:
            op = (value := pending.pop()).op
            loop = None if op or not value.block else value.block.parent
            if op and _is_linear_op(op):
                pending += [operand for operand in op.operands if operand not in seen]
                seen.update(op.operands)
            elif constant_int(value) is None and not (
                isinstance(loop, ForLoop) and value is loop.iv
            ):
                return form
        return self.expand(form) or form

    def range(self, loop: ForLoop) -> Range | None:
        """The values that a loop's variable takes, or None if they cannot be put as forms."""
        step = loop.constant_step
        if (isinstance(loop, scf.For) and loop.is_unsigned) or not 0 < (step or 0) <= MAX_SCALE:
            return None
        lower, upper = self.extremes(loop.lower, "max"), self.extremes(loop.upper, "min")
        return Range(lower, upper, step) if lower and upper and step else None

    def condition(self, op: affine.If | scf.If) -> list[Constraint] | None:
        """Constraints that all hold just when the first branch runs, if there are such."""
        if isinstance(op, scf.If):
            return self._conjunction(op.condition)
        if op.constraints is None:
            return None
        constraints = []
        for form, is_equality in op.constraints:
            if not (expanded := self.expand(form)):
                return None
            constraints.append(Constraint(expanded, is_equality))
        return constraints

    def _define(self, value: Value) -> Linear | None:
        op = value.op
        if (number := constant_int(value)) is not None:
            return Linear.of(number) if value.type != I1 else None
        if isinstance(op, memref.Dim) and (size := op.fold()) and isinstance(size[0], IntegerAttr):
            return Linear.of(size[0].value)
        if op is None or not _is_linear_op(op):
            return None
        if isinstance(op, affine.Apply):
            return self.expand(op.forms[0])
        first, second = self._known[op.operands[0]], self._known[op.operands[-1]]
        if op.name == "arith.subi":
            return first - second
        if op.name in arith.DIVISIONS and _scales_data(first):
            return None
        return combine(OPERATORS[op.name], first, second) if op.name in OPERATORS else first

    def extremes(self, forms: Iterable[Linear | None], kind: str) -> list[Linear] | None:
        """Forms with the same min (or max) as `forms`, with min (or max) ops opened up."""
        pending, found = list(forms), dict[Linear, None]()
        for _ in range(MAX_TERMS):
            if not pending:
                return list(found)
            if not (form := self.expand(pending.pop(0))):
                return None
            for term in form.terms:
                # The form must grow with the term, which a quotient of it might undo.
                if not isinstance(term, Value) or (form.stride(term) or 0) <= 0:
                    continue
                if (options := _options(term, kind)) and all(options):
                    pending += [each and form.substitute({term: each}) for each in options]
                    break
            else:
                found[form] = None
        return None

    def _conjunction(self, condition: Value) -> list[Constraint] | None:
        pending, constraints = [condition], list[Constraint]()
        for _ in range(MAX_TERMS):
            if not pending:
                return constraints
            op = pending.pop().op
            if op and op.name == "arith.andi":
                pending += op.operands
            elif isinstance(op, arith.CmpI) and (constraint := self._comparison(op)):
                constraints.append(constraint)
            else:
                break
        return None

    def _comparison(self, op: arith.CmpI) -> Constraint | None:
        if op.operands[0].type == I1 or WRAPS in op.attributes:
            return None
        first, second = map(self.of, op.operands)
        gap = first - second
        # What cancels out is no parameter, so no guard would see that it makes a side wrap round.
        if any(_may_be_large(value) and value not in gap.values() for value in first.values()):
            return None
        forms = {"eq": gap, "sge": gap, "sgt": gap - 1, "sle": -gap, "slt": -gap - 1}
        form = forms.get(op.predicate)
        return Constraint(form, op.predicate == "eq") if form else None


def _may_be_large(value: Value) -> bool:
    loop = value.block and value.block.parent
    is_counter = isinstance(loop, ForLoop) and value is loop.iv
    return value.type in (INDEX, I64) and not (is_counter or isinstance(value.op, memref.Dim))


def _is_linear_op(op: Operation) -> bool:
    """Narrow integers wrap too soon to be linear, but widening one keeps its value."""
    if len(op.results) != 1 or op.result.type not in (INDEX, I64) or WRAPS in op.attributes:
        return False
    if op.name in ("arith.index_cast", "arith.extsi"):
        return op.operands[0].type != I1
    return op.name in OPERATORS or op.name == "arith.subi" or isinstance(op, affine.Apply)


def _scales_data(form: Linear) -> bool:
    """As a hash does. That may well wrap round, and exact division would then cancel too much."""
    return any(
        abs(scale) > 1
        and isinstance(term, Value)
        and term.type in (INDEX, I64)
        and isinstance(term.op, MemoryAccess)
        for term, scale in form.terms.items()
    )


def _options(value: Value, kind: str) -> Sequence[Linear | None]:
    """What `value` is the min (or max) of."""
    op = value.op
    if isinstance(op, affine.Min | affine.Max) and op.name == f"affine.{kind}":
        return op.forms
    if op and op.name == f"arith.{kind}si" and WRAPS not in op.attributes:
        return [Linear.of(operand) for operand in op.operands]
    return ()


def hardness(forms: Iterable[Linear]) -> int:
    """Dividing `i` counts 0; `i + j` or `2 * i` counts 1; any other dividend counts 2."""
    dividends = {each.dividend for form in forms for each in form.quotients()}
    return sum(min(sum(map(abs, each.terms.values())) - 1, 2) for each in dividends)


def are_tractable(forms: Sequence[Linear]) -> bool:
    quotients = {each for form in forms for each in form.quotients()}
    return len(quotients) <= MAX_QUOTIENTS and hardness(forms) <= MAX_HARDNESS


def if_small(form: Linear | None) -> Linear | None:
    if form is None or abs(form.constant) > MAX_VALUE or form.size > MAX_TERMS:
        return None
    for term, scale in form.terms.items():
        if abs(scale) > MAX_SCALE or (isinstance(term, Quotient) and not if_small(term.dividend)):
            return None
    return form
