"""Taking Python's negative subscripts out of the nests that have none.

Python's `a[x]` reaches us as `a[x + n if 0 <= x + n < n else x]`, which is not affine. The loops
around it usually prove the sign of `x`. If that rests on parameters, they are tested once:

    for i in range(lo, hi):               if lo >= 0:
        a[wrapped(i)] = 0       ->            for i in range(lo, hi): a[i] = 0
                                          else:
                                              for i in range(lo, hi): a[wrapped(i)] = 0
"""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

import islpy as isl

from loopwright.analysis.domain import MAX_PROOF_OPERATIONS, Domain, Facts, work_limit
from loopwright.dialects import arith
from loopwright.dialects.loops import ForLoop
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Constraint, Linear

from .canonicalize import canonicalize
from .cse import cse
from .guard import branch_on, small_parameters
from .hoist import hoist_invariants


class Wrap(NamedTuple):
    op: arith.Select
    index: Value
    from_end: Value
    size: Value


def unwrap_subscripts(module: Operation) -> None:
    canonicalize(module)
    facts, open_wraps = Facts(), dict[Operation, list[Wrap]]()
    for wrap in filter(None, map(_as_wrap, module.walk())):
        index, block = Linear.of(wrap.index), wrap.op.block
        if facts.proves(block, index):
            wrap.op.replace([wrap.index])
        elif facts.proves(block, -index - 1, Linear.of(wrap.from_end)):
            wrap.op.replace([wrap.from_end])
        elif nest := _affine_nest(wrap, facts):
            open_wraps.setdefault(nest, []).append(wrap)
    # Inner nests go first, so that the twin of an outer one has all that was done inside it.
    for nest in reversed(module.walk()):
        if nest in open_wraps:
            with suppress(isl.Error), work_limit(MAX_PROOF_OPERATIONS):
                _version(nest, open_wraps[nest], facts)
    canonicalize(module)
    cse(module)


def _as_wrap(op: Operation) -> Wrap | None:
    if not isinstance(op, arith.Select):
        return None
    test, from_end, index = op.operands
    if not (isinstance(test.op, arith.CmpI) and test.op.predicate == "ult" and from_end.op):
        return None
    size = test.op.operands[1]
    is_sum = from_end.op.name == "arith.addi" and {*from_end.op.operands} == {index, size}
    return Wrap(op, index, from_end, size) if is_sum and test.op.operands[0] is from_end else None


def _affine_nest(wrap: Wrap, facts: Facts) -> Operation | None:
    """The outermost loop within which a subscript, and the bounds around it, are affine."""
    nest, needed = None, set(facts.forms.of(wrap.index).values())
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
