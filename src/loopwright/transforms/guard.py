"""Checking all of a nest's affine subscripts at once, ahead of it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import islpy as isl

from loopwright.analysis.domain import Domain, Parameters
from loopwright.analysis.forms import MAX_HARDNESS, MAX_VALUE, Forms, hardness
from loopwright.analysis.nest import Nest, Site
from loopwright.dialects import arith, memref
from loopwright.dialects.memref.queries import size_of
from loopwright.ir.attributes import UNIT, IntegerAttr
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Constraint, Linear
from loopwright.ir.types import I64, INDEX, MemRefType

from .annotations import AXES_IN_BOUNDS, FALLBACK, IN_BOUNDS
from .generation.indices import IndexWriter


def guard(nest: Nest) -> bool:
    """Mark the nest's affine accesses as in range, and make sure that they are.

    for i in range(n):          if n <= dim(A):
        A[i] = 0          ->        for i in range(n): A[i] = 0     marked
                                else:
                                    for i in range(n): A[i] = 0     checked as it runs

    Returns False, having changed nothing, if some subscript is always out of range. An access
    under a condition on data is covered if it can be, as though it always ran.
    """
    needs = _needs(nest, nest.sites)
    possible = [site for site, tests in needs.items() if not any(t.is_empty() for t in tests)]
    if any(site.is_certain for site in needs.keys() - possible):
        return False
    tests = [test for site in possible for test in needs[site]]
    tests += small_parameters(nest.parameters)
    branch_on(tests, nest.parameters, nest.source, list(nest.results))
    for site in possible:
        _mark(site)
    return True


def _mark(site: Site) -> None:
    if None in site.subscripts:
        bits = sum(1 << axis for axis, form in enumerate(site.subscripts) if form)
        site.op.attributes[AXES_IN_BOUNDS] = IntegerAttr(bits, I64)
    else:
        site.op.attributes[IN_BOUNDS] = UNIT


def mark_conditional_accesses(nest: Nest) -> None:
    """Without adding a test: mark those under a condition on data that are in range regardless."""
    for site, tests in _needs(nest, [site for site in nest.sites if not site.is_certain]).items():
        if all(test.plain_is_universe() for test in tests):
            _mark(site)


def _needs(nest: Nest, sites: Iterable[Site]) -> dict[Site, list[isl.Set]]:
    """One test for each limit: their conjunction can have exponentially many pieces."""
    extents, test = _Extents(nest), cache(where_holds)
    return {
        site: [test(site.domain, limit) for limit in limits]
        for site in sites
        if IN_BOUNDS not in site.op.attributes and (limits := extents.limits(site)) is not None
    }


def where_holds(domain: Domain, limit: Constraint) -> isl.Set:
    """For which parameters a limit holds. Where no access runs, the simpler answer will do."""
    broken = domain.unless([limit]).points.params()
    if hardness([limit.form]) >= MAX_HARDNESS:
        broken = broken.remove_divs()  # a little too strict; the exact answer can take minutes
    return broken.complement().gist(domain.points.params()).coalesce().drop_unused_params()


def small_parameters(parameters: Parameters) -> Iterator[isl.Set]:
    """Beyond these values, machine arithmetic on the parameters might overflow."""
    for value in parameters.names:
        if value.type in (INDEX, I64):
            limits = [Constraint(Linear.of(value) * sign + MAX_VALUE) for sign in (1, -1)]
            yield Domain(parameters).where(limits).points.params()


class _Extents:
    """The sizes of memrefs, as forms that can be computed ahead of the nest."""

    def __init__(self, nest: Nest) -> None:
        self.source = nest.source
        self.forms = Forms()
        self.dims = {
            (op.memref, op.constant_axis): value
            for value in nest.parameters.names
            if isinstance(op := value.op, memref.Dim)
        }

    def limits(self, site: Site) -> list[Constraint] | None:
        """What must hold for an access to be in range, if that can be said."""
        spans = [1] * (len(site.subscripts) - len(site.op.lanes)) + list(site.op.lanes)
        extents = list(self._of(site.op.memref, site.domain))
        if not len(spans) == len(extents) == len(site.subscripts):
            return None
        return [
            Constraint(gap)
            for first, span, extent in zip(site.subscripts, spans, extents, strict=True)
            if first
            for gap in (first, extent - first - span)
        ]

    def _of(self, buffer: Value, domain: Domain) -> Iterator[Linear]:
        """The extents that are known."""
        assert isinstance(buffer.type, MemRefType)
        for axis in range(buffer.type.rank):
            size = size_of(buffer, axis)
            if size is None and not self._is_inside(buffer):
                size = self._dim(buffer, axis)
            form = None if size is None else self.forms.expand(Linear.of(size))
            if form and all(v in domain.iterators or not self._is_inside(v) for v in form.values()):
                yield form

    def _is_inside(self, value: Value) -> bool:
        return any(op.defines(value) or value.op is op for op in self.source)

    def _dim(self, buffer: Value, axis: int) -> Value:
        if (buffer, axis) not in self.dims:
            builder = Builder.before(self.source[0])
            dim = memref.Dim.build(buffer, arith.constant(builder, axis, INDEX))
            self.dims[buffer, axis] = builder.add(dim).result
        return self.dims[buffer, axis]


def branch_on(
    tests: Iterable[isl.Set], parameters: Parameters, source: Sequence[Operation], used: list[Value]
) -> list[Operation]:
    """Run `source` if the tests pass, or else its twin, which is returned. Results are `used`."""
    distinct = {str(test): test for test in tests if not test.plain_is_universe()}
    if not distinct:
        return []
    builder = Builder.before(source[0])
    conditions = [
        isl.AstBuild.from_context(isl.Set.universe(test.get_space())).expr_from_set(test)
        for test in distinct.values()
    ]
    types = [result.type for result in used]
    branch = IndexWriter(parameters, builder).branch(builder, conditions, True, types)
    assert branch.else_block
    copies: dict[Value, Value] = {}
    twin = [op.clone(copies) for op in source]
    taken = dict(zip(used, branch.results, strict=True))
    for user in [user for result in used for user in result.users]:
        if not any(op.contains(user) for op in source):
            user.set_operands([taken.get(value, value) for value in user.operands])
    versions = (
        (branch.else_block, twin, [copies[result] for result in used]),
        (branch.then_block, source, used),
    )
    for block, ops, results in versions:
        inside = Builder(block, location=source[0].location)
        for op in [*ops, branch.yield_op.build(results)]:
            inside.add(op)
    for op in twin:
        op.attributes[FALLBACK] = UNIT
    return twin
