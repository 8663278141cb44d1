"""Giving a flat array its axes back, where subscripts such as `i * n + j` are not affine.

for i:                          V = A as rows of n
    for j in range(m):   ->     if m <= n, and the rows are there:
        A[i * n + j]                for i: for j: V[i, j]
                                else:
                                    the loops as they were
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from loopwright.analysis.domain import MAX_PROOF_OPERATIONS, Facts, work_limit
from loopwright.analysis.forms import Forms
from loopwright.dialects import arith, memref
from loopwright.dialects.loops import ForLoop
from loopwright.dialects.memref.layouts import type_of
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import INDEX

from .annotations import planned_ops
from .dead_code import remove_dead_code
from .generation.indices import as_index
from .unwrap import as_wrap
from .versioning import Assumptions, affine_nest, version_nests

MAX_AXES = 5

Access = memref.Load | memref.Store


class _Split(NamedTuple):
    subscripts: tuple[Linear, ...]
    extents: tuple[Linear, ...]  # of all axes but the first


def delinearize(function: Operation) -> None:
    facts, nests = Facts(), dict[Operation, dict[Access, _Split]]()
    for op in planned_ops(function):
        if isinstance(op, Access) and (split := _split_access(op, facts.forms)):
            values = {op.memref, *(v for part in split for form in part for v in form.values())}
            if nest := affine_nest(op, values, facts):
                nests.setdefault(nest, {})[op] = split
    version_nests(function, nests, _version)
    if nests:
        remove_dead_code(function)


def _split_access(op: Access, forms: Forms) -> _Split | None:
    if len(op.indices) != 1 or type_of(op.memref).layout is not None:
        return None
    (index,) = op.indices
    wrap = index.op and as_wrap(index.op)  # it does not wrap if it lies in the view
    counters = {loop.iv for loop in op.ancestors() if isinstance(loop, ForLoop)}
    rest = forms.of(wrap.written if wrap else index)
    inner, extents = list[Linear](), list[Linear]()
    while len(inner) < MAX_AXES and (found := next(_products(rest, counters, forms), None)):
        product, row, extent = found
        inner.insert(0, rest - Linear.of(product))
        extents.insert(0, extent)
        rest = row
    return _Split((rest, *inner), tuple(extents)) if inner else None


def _products(
    form: Linear, counters: set[Value], forms: Forms
) -> Iterator[tuple[Value, Linear, Linear]]:
    """Each term that multiplies what changes with the loops by what does not, with those two."""

    def changes(factor: Linear) -> bool:
        nested = (any(_products(Linear.of(value), counters, forms)) for value in factor.values())
        return not counters.isdisjoint(factor.values()) or any(nested)

    for term, scale in form.terms.items():
        if isinstance(term, Value) and scale == 1 and term.op and term.op.name == "arith.muli":
            first, second = map(forms.of, term.op.operands)
            if term.type == INDEX and changes(first) != changes(second):
                yield (term, first, second) if changes(first) else (term, second, first)


def _version(nest: Operation, splits: dict[Access, _Split]) -> None:
    facts, ahead = Assumptions(nest), Builder.before(nest)
    shapes = dict.fromkeys((op.memref, split.extents) for op, split in splits.items())
    views = {
        (flat, extents): _view(ahead, flat, extents)
        for flat, extents in shapes
        if not any(nest.defines(value) for form in extents for value in form.values())
    }
    fitting = {}
    with work_limit(MAX_PROOF_OPERATIONS * len(splits)):
        for op, (subscripts, extents) in splits.items():
            if view := views.get((op.memref, extents)):
                ends = zip(subscripts, (Linear.of(view.sizes[0]), *extents), strict=True)
                if facts.assume(op.block, [*subscripts, *(end - at - 1 for at, end in ends)]):
                    fitting[op] = view.result
    facts.branch("flat")
    for op, view_result in fitting.items():
        here = Builder.before(op)
        indices = [as_index(here, form) for form in splits[op].subscripts]
        op.set_operands([*op.operands[: op.is_write], view_result, *indices])


def _view(builder: Builder, flat: Value, extents: tuple[Linear, ...]) -> memref.ReinterpretCast:
    """As many whole rows as the array has. It is in range whatever the extents are."""
    zero, one = (arith.constant(builder, number, INDEX) for number in (0, 1))
    sizes = [arith.binary(builder, "maxsi", as_index(builder, form), one) for form in extents]
    rows = builder.add(memref.Dim.build(flat, zero)).result
    for size in sizes:
        rows = arith.binary(builder, "divsi", rows, size)
    strides = [*accumulate(reversed(sizes), lambda a, b: arith.binary(builder, "muli", a, b))]
    type_ = replace(type_of(flat), shape=(None,) * (len(sizes) + 1))
    view = memref.ReinterpretCast.of_type(type_, flat, [0], [rows, *sizes], [*strides[::-1], 1])
    view.result.name = flat.name
    return builder.add(view)
