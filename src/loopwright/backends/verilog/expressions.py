"""The integer ops that are one Verilog expression.

Every operand is cut or extended to the width at which the op is done, so that nothing rests on
Verilog's own rules for widths and signs.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from loopwright.dialects import arith
from loopwright.ir.core import Operation
from loopwright.transforms.loopschedule.straighten import COPY

from .netlist import Number, concatenation, literal
from .ranges import signedness, width_of

Wire = Callable[[str, int], Number]  # names an expression of some width, so that it can be cut
Rule = Callable[[Operation, Sequence[Number], int, Wire], str]

_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


def is_expression(op: Operation) -> bool:
    return op.name in _RULES


def expression(
    op: Operation, operands: Sequence[Number], result: int, width: int, wire: Wire
) -> str:
    """The low `width` bits of one of an op's results."""
    is_signed = signedness(op)
    pairs = zip(operands, op.operands, strict=True)
    read = [number.reading(width_of(value), is_signed) for number, value in pairs]
    return (_carry if result else _RULES[op.name])(op, read, width, wire)


def comparison(relation: str, left: Number, right: Number) -> str:
    is_signed = left.is_signed or right.is_signed
    width = max(each.width + (is_signed and not each.is_signed) for each in (left, right))
    sides = [each.bits(width) for each in (left, right)]
    if is_signed and relation not in ("eq", "ne"):
        sides = [f"$signed({side})" for side in sides]
    return f" {_RELATIONS[relation]} ".join(sides)


def _infix(symbol: str) -> Rule:
    return lambda op, operands, width, wire: f" {symbol} ".join(x.bits(width) for x in operands)


def _sum(op: Operation, operands: Sequence[Number], width: int, wire: Wire) -> str:
    left, right = operands
    if isinstance(right.source, int) and right.source < 0:
        return f"{left.bits(width)} - {literal(-right.source, width)}"
    return f"{left.bits(width)} + {right.bits(width)}"


def _mask(op: Operation, operands: Sequence[Number], width: int, wire: Wire) -> str:
    left, right = (each.bits(width) for each in operands)
    return left if right == literal(-1, width) else f"{left} & {right}"


def _same(op: Operation, operands: Sequence[Number], width: int, wire: Wire) -> str:
    return operands[0].bits(width)


def _compare(op: Operation, operands: Sequence[Number], width: int, wire: Wire) -> str:
    assert isinstance(op, arith.CmpI)
    return comparison(op.predicate[-2:], *operands)


def _select(op: Operation, operands: Sequence[Number], width: int, wire: Wire) -> str:
    condition, if_true, if_false = operands
    return f"{condition.bits(1)} ? {if_true.bits(width)} : {if_false.bits(width)}"


def _extreme(op: Operation, operands: Sequence[Number], width: int, wire: Wire) -> str:
    left, right = operands
    test = comparison("lt" if op.name.startswith("arith.min") else "gt", left, right)
    return f"{test} ? {left.bits(width)} : {right.bits(width)}"


def _places(op: Operation, count: Number) -> Number:
    return count.reading(width_of(op.operands[1]), is_signed=False)


def _shift_left(op: Operation, operands: Sequence[Number], width: int, wire: Wire) -> str:
    value, count = operands[0], _places(op, operands[1])
    if not isinstance(places := count.source, int):
        return f"{value.bits(width)} << {_amount(count, wire)}"
    zeros = min(places, width)
    kept = [value.bits(width - zeros)] if zeros < width else []
    return concatenation(kept + [literal(0, zeros)] * bool(zeros))


def _shift_right(op: Operation, operands: Sequence[Number], width: int, wire: Wire) -> str:
    value = operands[0]
    count = _places(op, operands[1]) if width_of(op.result) > 1 else Number(operands[1].source, 1)
    if isinstance(count.source, int):
        return value.bits(width, low=min(abs(count.source), width_of(op.result)))
    whole, amount = value.bits(value.width), _amount(count, wire)
    shifted = f"$signed({whole}) >>> {amount}" if value.is_signed else f"{whole} >> {amount}"
    return Number(wire(shifted, value.width).source, value.width, value.is_signed).bits(width)


def _amount(count: Number, wire: Wire) -> str:
    """Simulators take amounts of up to 32 bits. Any greater one shifts everything out too."""
    if count.width <= 31:
        return count.bits(count.width)
    return concatenation(["|" + count.bits(count.width - 30, low=30), count.bits(30)])


def _absolute(op: Operation, operands: Sequence[Number], width: int, wire: Wire) -> str:
    (value,) = operands
    if not value.is_signed:
        return value.bits(width)
    return f"{value.bits(1, low=value.width - 1)} ? -{value.bits(width)} : {value.bits(width)}"


def _zeros(op: Operation, operands: Sequence[Number], width: int, wire: Wire) -> str:
    total = width_of(op.result)
    places = range(total)[:: -1 if op.name == "math.ctlz" else 1]
    tests = (f"{operands[0].bits(1, p)} ? {literal(n, width)} : " for n, p in enumerate(places))
    return "".join(tests) + literal(total, width)


def _ones(op: Operation, operands: Sequence[Number], width: int, wire: Wire) -> str:
    padding = [literal(0, width - 1)] * (width > 1)
    bits = (operands[0].bits(1, place) for place in range(width_of(op.result)))
    return " + ".join(concatenation([*padding, bit]) for bit in bits)


def _carry(op: Operation, operands: Sequence[Number], width: int, wire: Wire) -> str:
    total = width_of(op.operands[0])
    left, right = (each.reading(total, is_signed=False).bits(total + 1) for each in operands)
    return wire(f"{left} + {right}", total + 1).bits(1, low=total)


_RULES: dict[str, Rule] = {
    name if "." in name else f"arith.{name}": rule
    for names, rule in [
        ("addi addui_extended", _sum),
        ("subi", _infix("-")),
        ("andi", _mask),
        ("ori", _infix("|")),
        ("xori", _infix("^")),
        (f"extsi extui trunci index_cast index_castui bitcast {COPY}", _same),
        ("cmpi", _compare),
        ("select", _select),
        ("minsi minui maxsi maxui", _extreme),
        ("shli", _shift_left),
        ("shrsi shrui", _shift_right),
        ("math.absi", _absolute),
        ("math.ctlz math.cttz", _zeros),
        ("math.ctpop", _ones),
    ]
    for name in names.split()
}
