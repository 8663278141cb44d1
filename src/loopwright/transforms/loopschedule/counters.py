"""Counters in place of the divisions by which a flattened loop finds its old variables.

    for t in range(12):                 for t in range(12), carrying i = 0, j = 0:
        S(t // 4, t % 4)        ->          S(i, j)
                                            i, j = (i + 1, 0) if j == 3 else (i, j + 1)

The subscripts are then no longer affine, so this comes after dependences have been read.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from loopwright.dialects import affine, arith
from loopwright.dialects.affine.dialect import to_map
from loopwright.ir.affine import IntegerSet
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Linear, Quotient, Term, apply_map
from loopwright.ir.types import INDEX

_HAS_ONE_MAP = affine.Apply | affine.Min | affine.Max | affine.Load | affine.Store | affine.If


def count_digits(loop: affine.For) -> dict[Value, int | None]:
    """Carry the loop's variable in mixed radix, if it counts from 0 and is divided by constants.

    Returns the digits, each with the number of values that it takes, if that is known.
    """
    if loop.step != 1 or loop.lower != [Linear.of(0)]:
        return {}
    users = {op: forms for op in loop.iv.users if (forms := _forms(op))}
    divisors = {d for forms in users.values() for form in forms for d in _divisors(form, loop.iv)}
    weights = [1, *sorted(divisors)]
    is_shifted = all(weight.bit_count() == 1 for weight in weights)
    if is_shifted or any(greater % less for less, greater in pairwise(weights)):
        return {}
    digits = list(zip(_carry_digits(loop, weights), weights, strict=True))
    quotients: dict[Term, Linear] = {
        Quotient(Linear.of(loop.iv), divisor) if divisor > 1 else loop.iv: Linear(
            {digit: weight // divisor for digit, weight in digits if weight >= divisor}
        )
        for divisor in weights
    }
    for op, forms in users.items():
        if any(d for form in forms for d in _divisors(form, loop.iv)):
            _set_forms(op, [form.substitute(quotients) for form in forms])
    spans = [*weights[1:], loop.constant_trips]
    return {
        digit: span and -(-span // weight)
        for (digit, weight), span in zip(digits, spans, strict=True)
    }


def _forms(op: Operation) -> list[Linear]:
    if not isinstance(op, _HAS_ONE_MAP):
        return []
    forms = apply_map(*op.applications()[0])
    return [] if None in forms else list(filter(None, forms))


def _set_forms(op: Operation, forms: Sequence[Linear]) -> None:
    assert isinstance(op, _HAS_ONE_MAP)
    others = op.operands[: len(op.operands) - len(op.applications()[0][1])]
    map_, operands = to_map(forms)
    if isinstance(op, affine.If):
        op.properties["condition"] = IntegerSet(map_, op.condition.equalities)
    else:
        op.properties["map"] = map_
    op.set_operands([*others, *operands])


def _divisors(form: Linear, variable: Value) -> Iterator[int]:
    for term in form.terms:
        if isinstance(term, Quotient) and term.dividend.as_term is variable:
            yield term.divisor
        elif isinstance(term, Quotient):
            yield from _divisors(term.dividend, variable)


def _carry_digits(loop: affine.For, weights: Sequence[int]) -> list[Value]:
    """An odometer, whose fastest digit comes first. The slowest never wraps round."""
    ahead, end = Builder.before(loop), Builder.before(loop.body.terminator)
    zero, one = (arith.constant(ahead, number, INDEX) for number in (0, 1))
    radices = [greater // less for less, greater in pairwise(weights)]
    digits, turns = list[Value](), None
    for radix in [*radices, None]:
        digit, _ = loop.carry(zero)
        following = arith.binary(end, "addi", digit, one)
        is_last = radix and end.add(
            arith.CmpI.build("eq", digit, arith.constant(ahead, radix - 1, INDEX))
        )
        if is_last:
            following = end.add(arith.Select.build(is_last.result, zero, following)).result
        if turns:
            following = end.add(arith.Select.build(turns, following, digit)).result
        if is_last:
            turns = arith.binary(end, "andi", turns, is_last.result) if turns else is_last.result
        loop.body.terminator.set_operands([*loop.yielded, following])
        digits.append(digit)
    return digits
