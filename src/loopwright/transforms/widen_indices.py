"""Making subscripts affine that are computed from narrow integers, or from memory.

for w in range(n):                      x = weight[i]
    if w >= weight[i]:        ->        if w - x fits in 32 bits for all w:
        ... T[w - weight[i]]                for w in range(n):
                                                if w >= x: ... T[w - x]
                                        else:
                                            the loop as it was
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.domain import MAX_PROOF_OPERATIONS, Facts, work_limit
from loopwright.analysis.forms import Forms, if_small
from loopwright.dialects import arith, scf
from loopwright.dialects.base import MemoryAccess, constant_int
from loopwright.dialects.loops import ForLoop
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import I32, I64, INDEX

from .annotations import planned_ops
from .generation.indices import as_index
from .hoist import are_invariant, hoist_from_loop
from .scalar_replace import forward_stores
from .versioning import Assumptions, affine_nest, version_nests

MAX_DEPTH = 8  # of an expression that is widened
LIMIT = 1 << 31


class _Use(NamedTuple):
    """An op that widens or compares 32-bit operands, and what they would be if nothing wrapped."""

    op: Operation
    forms: list[Linear]


def widen_indices(function: Operation, memory: MemoryModel) -> None:
    _hoist_loaded_indices(function, memory)
    facts, nests = Facts(), dict[Operation, list[_Use]]()
    for use in _uses(function, facts.forms):
        if nest := affine_nest(use.op, (v for form in use.forms for v in form.values()), facts):
            nests.setdefault(nest, []).append(use)
    version_nests(function, nests, _version)


def loaded_by(value: Value) -> Operation | None:
    """The load whose result this is, but for casts."""
    while isinstance(value.op, arith.Elementwise) and len(value.op.operands) == 1:
        (value,) = value.op.operands
    return value.op if isinstance(value.op, MemoryAccess) else None


def _hoist_loaded_indices(function: Operation, memory: MemoryModel) -> None:
    """Ahead of a loop, a bound or an offset that is read from memory is just a parameter."""
    forms = Forms()
    indices = [form for use in _uses(function, forms) for form in use.forms]
    for op in function.walk():
        subscripts = op.subscripts if isinstance(op, MemoryAccess) else ()
        indices += (form for form in map(forms.expand, subscripts) if form and not form.as_term)
        indices += map(forms.of, op.control) if isinstance(op, scf.For) else ()
    loads = {loaded_by(value) for form in indices for value in form.values()} - {None}
    for loop in reversed(function.walk()) if loads else ():
        if isinstance(loop, ForLoop) and any(
            op in loads and are_invariant(op.operands, loop) for op in loop.body
        ):
            forward_stores(loop, memory)  # to a second load of it, under a condition
            hoist_from_loop(loop, memory)


def _uses(function: Operation, forms: Forms) -> Iterator[_Use]:
    """Those that compute with a loop's variable, and lead to a subscript or to a branch."""
    for op in planned_ops(function):
        if not op.operands or op.operands[0].type != I32 or not _decides_a_place(op):
            continue
        found = [_wide(operand, forms, MAX_DEPTH) for operand in op.operands]
        counters = {loop.iv for loop in op.ancestors() if isinstance(loop, ForLoop)}
        is_computed = any(form != Linear.of(v) for form, v in zip(found, op.operands, strict=True))
        if is_computed and any(counters.intersection(form.values()) for form in found):
            yield _Use(op, found)


def _decides_a_place(op: Operation) -> bool:
    if isinstance(op, arith.CmpI):
        is_signed = not op.predicate.startswith("u")
        return is_signed and any(isinstance(user, scf.If) for user in op.result.users)
    is_extension = op.name in ("arith.index_cast", "arith.extsi")
    return is_extension and op.result.type in (INDEX, I64) and _reaches_a_subscript(op, MAX_DEPTH)


def _reaches_a_subscript(op: Operation, depth: int) -> bool:
    if isinstance(op, MemoryAccess):
        return True
    is_index = len(op.results) == 1 and op.result.type in (INDEX, I64)
    users = op.result.users if is_index and depth else ()
    return any(_reaches_a_subscript(user, depth - 1) for user in users)


def _wide(value: Value, forms: Forms, depth: int) -> Linear:
    """A form that equals the value, modulo 2 ** 32."""
    op, form = value.op, None
    if (number := constant_int(value)) is not None:
        return Linear.of(number)
    if op and op.name in ("arith.index_cast", "arith.trunci"):
        form = forms.of(op.operands[0])
    elif op and depth and op.name in ("arith.addi", "arith.subi", "arith.muli"):
        first, second = (_wide(operand, forms, depth - 1) for operand in op.operands)
        if op.name != "arith.muli":
            form = first + second if op.name == "arith.addi" else first - second
        elif not (first.terms and second.terms):
            form = first * second.constant if first.terms else second * first.constant
    return if_small(form) or Linear.of(value)


def _version(nest: Operation, uses: list[_Use]) -> None:
    facts = Assumptions(nest)
    with work_limit(MAX_PROOF_OPERATIONS * len(uses)):
        fitting = [use for use in uses if facts.assume(use.op.block, list(_margins(use)))]
    facts.branch("narrow")
    for op, forms in fitting:
        builder = Builder.before(op)
        operands = [as_index(builder, form) for form in forms]
        if isinstance(op, arith.CmpI):
            op.replace(builder.add(arith.CmpI.build(op.predicate, *operands)).results)
        elif op.result.type == INDEX:
            op.replace(operands)
        else:
            op.replace([arith.cast(builder, "index_cast", operands[0], op.result.type)])


def _margins(use: _Use) -> Iterator[Linear]:
    for form, operand in zip(use.forms, use.op.operands, strict=True):
        if form != Linear.of(operand):
            yield from (form + LIMIT, -form + (LIMIT - 1))
