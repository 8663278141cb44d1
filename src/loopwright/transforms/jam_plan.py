"""How the copies of a loop's body interleave when they are jammed, and whether they may.

A block falls into *runs* of ops, between loops and ifs that take the same course in every
iteration. Those are *fused*: one of each serves all copies. A run is written out copy after copy.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

import islpy as isl

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.carried import Reduction, reduction_in
from loopwright.analysis.forms import Forms, Range
from loopwright.dialects.base import is_pure
from loopwright.dialects.control import Conditional
from loopwright.dialects.loops import ForLoop
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.linear import Constraint, Linear

from .new_order import Instances, check_new_order
from .refusal import Refusal
from .remainder import check_groups


class Run(NamedTuple):
    """Some adjacent ops, and the fused op that follows them unless they end their block."""

    ops: list[Operation]
    fused: ForLoop | Conditional | None


class JamPlan:
    """A carried value is split into a partial result for each copy, if it is a reduction.

    Any other is *chained*: handed from copy to copy within one run, which keeps its order.
    """

    def __init__(self, loop: ForLoop, factor: int, may_reassociate: bool = False) -> None:
        self.loop, self.factor = loop, factor
        self.runs: dict[Block, list[Run]] = {}
        self._varying: set[Value] = set(loop.body.arguments)
        self._divide(loop.body)
        found = (reduction_in(loop, slot, may_reassociate) for slot in range(len(loop.results)))
        self.reductions: dict[int, Reduction] = {s: each for s, each in enumerate(found) if each}
        self.chained = [slot for slot in range(len(loop.results)) if slot not in self.reductions]

    def _divide(self, block: Block) -> None:
        self.runs[block] = runs = []
        ops: list[Operation] = []
        for op in block.without_terminator():
            if isinstance(op, ForLoop | Conditional) and self._is_uniform(op):
                runs.append(Run(ops, op))
                ops = []
                for inner in op.blocks():
                    self._varying.update(inner.arguments[1:])
                    self._divide(inner)
            else:
                ops.append(op)
            if op.regions or not (is_pure(op) and self._is_uniform(op)):
                self._varying.update(op.results)
        runs.append(Run(ops, None))

    def _is_uniform(self, op: Operation) -> bool:
        return self._varying.isdisjoint(op.control if isinstance(op, ForLoop) else op.operands)

    @cached_property
    def chain_run(self) -> Run | None:
        """The run of the body in which the chained values can be handed on, if there is one."""
        loop, runs = self.loop, self.runs[self.loop.body]
        taken = {loop.iter_args[slot] for slot in self.chained}
        given = {loop.yielded[slot] for slot in self.chained}
        if any(run.fused and taken.intersection(run.fused.inputs()) for run in runs):
            return None
        takers = [i for i, run in enumerate(runs) if any(taken & {*op.inputs()} for op in run.ops)]
        at = takers[0] if takers else len(runs) - 1
        later = [runs[at].fused, *(op for run in runs[at + 1 :] for op in (*run.ops, run.fused))]
        is_late = any(op and given.intersection(op.results) for op in later)
        return None if len(takers) > 1 or is_late else runs[at]

    def runs_in_order(self, block: Block) -> Iterator[Run]:
        for run in self.runs[block]:
            yield run
            for inner in run.fused.blocks() if run.fused else ():
                yield from self.runs_in_order(inner)


def check_jam(plan: JamPlan, memory: MemoryModel) -> Refusal | None:
    loop = plan.loop
    if refusal := check_groups(loop, plan.factor):
        return refusal
    runs = list(plan.runs_in_order(loop.body))
    for inner in (op for run in runs for op in run.ops if isinstance(op, ForLoop)):
        cause = "the range of this inner loop may change from one iteration to the next"
        return Refusal(cause, inner.location)
    if plan.chain_run is None:
        cause = "an iteration waits for a carried value that is no reduction, or needs --fast-math"
        return Refusal(cause, loop.location)
    if len(runs) == 1:  # with nothing to fuse, the order stays
        return None
    return check_new_order([loop], memory, _JammedOrder(plan, runs).upset)


class _JammedOrder:
    """Within a group, fused loops and runs decide the order first, and the copy only then."""

    def __init__(self, plan: JamPlan, runs: list[Run]) -> None:
        self.loop, self.factor = plan.loop, plan.factor
        self.range = Forms().range(plan.loop)
        self.fused = [run.fused for run in runs if isinstance(run.fused, ForLoop)]
        self.places = {
            op: place for place, run in enumerate(runs) for top in run.ops for op in top.walk()
        }

    def upset(self, source: Instances, target: Instances) -> isl.Map:
        iv = self.loop.iv
        pairs = source.at(iv).lex_lt_map(target.at(iv)) & self._overtaking(source, target)
        return pairs & self._in_one_group(source, target, self.range) if self.range else pairs

    def _overtaking(self, source: Instances, target: Instances) -> isl.Map:
        shared = [op.iv for op in self.fused if op.contains(source.op) and op.contains(target.op)]
        analysed = set(source.domain.iterators).intersection(target.domain.iterators)
        known = list(takewhile(analysed.__contains__, shared))
        early, late = source.at(*known), target.at(*known)
        loses_ties = known != shared or self.places[source.op] > self.places[target.op]
        return early.lex_ge_map(late) if loses_ties else early.lex_gt_map(late)

    def _in_one_group(self, source: Instances, target: Instances, range_: Range) -> isl.Map:
        iv, stride = Linear.of(self.loop.iv), range_.step * self.factor
        if len(range_.lower) > 1:  # then we do not know where groups begin
            return source.at(iv + stride).lex_gt_map(target.at(iv))
        group = (iv - range_.lower[0]) // stride
        last = range_.lower[0] + (group + 1) * stride - range_.step
        whole = source.domain.where([Constraint(stop - last - 1) for stop in range_.upper])
        return whole.map([group]).apply_range(target.at(group).reverse())
