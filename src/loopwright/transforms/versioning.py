"""Rewriting a nest on an assumption that is tested ahead of it. A plain twin runs if that fails."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

import islpy as isl

from loopwright.analysis.domain import ISL, PARAMETER, SET, Domain, Facts, greatest, least
from loopwright.dialects.loops import ForLoop
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.linear import Constraint, Linear

from .guard import branch_on, small_parameters

FEW_ITERATIONS = 1 << 16

Work = TypeVar("Work")


def affine_nest(op: Operation, values: Iterable[Value], facts: Facts) -> Operation | None:
    """The outermost loop around `op` within which the values, and the bounds, are affine."""
    nest, needed = None, set(values)
    for loop in op.ancestors():
        if isinstance(loop, ForLoop):
            if not (range_ := facts.forms.range(loop)):
                break
            needed |= {value for form in (*range_.lower, *range_.upper) for value in form.values()}
            needed.discard(loop.iv)
            if any(map(loop.defines, needed)):
                break
            nest = loop
    return nest


def version_nests(
    function: Operation, work: Mapping[Operation, Work], version: Callable[[Operation, Work], None]
) -> None:
    """The last first: a version replaces its nest's results, which the work on later ones names."""
    for nest in reversed(function.walk()) if work else ():
        if nest in work:
            with suppress(isl.Error):  # too hard to prove: the nest stays as it is
                version(nest, work[nest])


class Assumptions(Facts):
    """To these facts, all that is defined ahead of a nest is a parameter."""

    def __init__(self, nest: Operation) -> None:
        super().__init__()
        self.nest = nest
        self.parameters = self._outside.parameters
        self.tests: list[isl.Set] = []

    def domain(self, block: Block | None) -> Domain:
        return self._outside if block is self.nest.block else super().domain(block)

    def assume(self, block: Block | None, at_least_zero: Sequence[Linear]) -> bool:
        """That no form is negative in `block`, unless that is unlikely to hold."""
        domain = self.domain(block)
        forms = [form for form in map(self.forms.expand, at_least_zero) if form]
        if len(forms) < len(at_least_zero):
            return False
        wrong = domain.unless([Constraint(form) for form in forms])
        runs, fails = (self._ahead(each.points.params()) for each in (domain, wrong))
        if fails.is_empty():
            return True
        test = likely = fails.complement().gist(runs).coalesce().drop_unused_params()
        for position in range(test.dim(PARAMETER)):  # the `k` of `a[i - k]` is seldom negative
            likely = likely.lower_bound_val(PARAMETER, position, isl.Val.one(ISL))
        right = domain.points.intersect_params(likely)
        if right.is_empty() or _short_axes(right) - _short_axes(domain.points):
            return False
        self.tests.append(test)
        return True

    def branch(self, suffix: str) -> None:
        """Put the nest under the tests. The twin's loops take a suffix, so the names stay apart."""
        if all(test.plain_is_universe() for test in self.tests):
            return
        tests = [*self.tests, *map(self._ahead, small_parameters(self.parameters))]
        known = self.parameters.only(lambda value: not self.nest.defines(value))
        for twin in branch_on(tests, known, [self.nest], list(self.nest.results)):
            for loop in twin.walk():
                if isinstance(loop, ForLoop):
                    loop.iv.name = f"{loop.iv.name or 'i'}_{suffix}"

    def _ahead(self, condition: isl.Set) -> isl.Set:
        """Without the values that the nest computes: they may be any."""
        for position in reversed(range(condition.dim(PARAMETER))):
            name = condition.get_dim_name(PARAMETER, position) or ""
            if self.nest.defines(self.parameters.values[name]):
                condition = condition.project_out(PARAMETER, position, 1)
        return condition


def _short_axes(points: isl.Set) -> set[int]:
    """What is right only while `i` stays below 1, say, is not what the loop was written for."""
    ends = {axis: (least(points, axis), greatest(points, axis)) for axis in range(points.dim(SET))}
    return {
        axis
        for axis, (low, high) in ends.items()
        if low is not None and high is not None and high - low < FEW_ITERATIONS
    }
