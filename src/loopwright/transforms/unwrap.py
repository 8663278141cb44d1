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

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import islpy as isl

from loopwright.analysis.domain import MAX_PROOF_OPERATIONS, Facts, work_limit
from loopwright.analysis.forms import Forms
from loopwright.dialects import arith
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.linear import Linear

from .canonicalize import canonicalize
from .cse import cse
from .periodic import as_remainder, if_negative, simplify_remainders
from .versioning import Assumptions, affine_nest


class Wrap(NamedTuple):
    op: arith.Select
    written: Value  # the subscript, as the user wrote it
    from_end: Value


Rewrite = Callable[[Wrap], None]


def unwrap_subscripts(module: Operation) -> None:
    canonicalize(module)
    facts, unsettled = Facts(), dict[Operation, list[Wrap]]()
    for wrap in filter(None, map(as_wrap, module.walk())):
        index, from_end, block = Linear.of(wrap.written), Linear.of(wrap.from_end), wrap.op.block
        if _is_natural(wrap.written, block, facts):
            _keep_index(wrap)
        elif facts.proves(block, -index - 1, from_end):
            _count_from_end(wrap)
        else:
            values = (v for each in wrap[1:] for v in facts.forms.of(each).values())
            if nest := affine_nest(wrap.op, values, facts):
                unsettled.setdefault(nest, []).append(wrap)
    # Inner nests go first, so that the twin of an outer one has all that was done inside it.
    for nest in reversed(module.walk()):
        if nest in unsettled:
            with suppress(isl.Error):  # the wraps stay, and are right
                _version(nest, unsettled[nest])
    simplify_remainders(module)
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


def _is_natural(value: Value, block: Block | None, facts: Facts, depth: int = 3) -> bool:
    """Products and remainders are not linear, but their signs follow from their operands'."""
    remainder = value.op and as_remainder(value.op)
    form = facts.forms.of(remainder.divisor if remainder else value)
    for term, scale in form.terms.items():
        if depth and scale > 0 and isinstance(term, Value) and term.op:
            factors = term.op.operands if term.op.name == "arith.muli" else ()
            if factors and all(_is_natural(each, block, facts, depth - 1) for each in factors):
                form -= Linear.of(term) * scale
    return facts.proves(block, form)


def _version(nest: Operation, wraps: list[Wrap]) -> None:
    facts, chosen = Assumptions(nest), []
    with work_limit(MAX_PROOF_OPERATIONS * len(wraps)):
        for wrap in wraps:
            for at_least_zero, rewrite in _readings(wrap, facts.forms):
                if facts.assume(wrap.op.block, at_least_zero):
                    chosen.append((rewrite, wrap))
                    break
    facts.branch("wrapping")
    for rewrite, wrap in chosen:
        rewrite(wrap)


def _readings(wrap: Wrap, forms: Forms) -> Iterator[tuple[list[Linear], Rewrite]]:
    """Simpler ways to write a wrap, the best first. Each is right where no form is negative."""
    index, from_end = forms.of(wrap.written), forms.of(wrap.from_end)
    yield [index], _keep_index
    if all(scale < 0 for scale in index.terms.values()):
        yield [-index - 1, from_end], _count_from_end
    yield [from_end], _choose_by_sign


def _keep_index(wrap: Wrap) -> None:
    wrap.op.replace([wrap.op.operands[2]])


def _count_from_end(wrap: Wrap) -> None:
    wrap.op.replace([wrap.op.operands[1]])


def _choose_by_sign(wrap: Wrap) -> None:
    _, from_end, index = wrap.op.operands
    wrap.op.replace([if_negative(Builder.before(wrap.op), index, from_end, index)])
