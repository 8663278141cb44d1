"""Choosing which loops of a block to fuse: each joins the nearest earlier ones that share its data.

Groups are planned as nests, and loops are generated once for each, when the block is done.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal, NamedTuple

from loopwright.analysis.alias import MemoryModel, root_of
from loopwright.analysis.domain import Parameters
from loopwright.analysis.nest import Leaf, Loop, Nest, leaves, map_leaves
from loopwright.dialects import affine
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.diagnostics import Diagnostic

from ..generation.generate import generate, require_movable
from ..limits import within_limits
from ..refusal import Refusal, ScheduleError
from ..reschedule import read_loop
from ..sink import sink_sequential
from .fuse import fuse
from .private import FastMemory, privatize, remove_if_unused

# These keep the time linear in the number of loops.
MAX_LOOPS = 8  # in one group
MAX_PARTNERS = 3  # that one loop tries in vain
MAX_DISTANCE = 64  # in ops and groups, to a partner

ACTION = "fuse loops"


class Policy(NamedTuple):
    """A producer writes what a later loop reads. Siblings read the same memref."""

    mode: Literal["greedy", "producer", "sibling"] = "greedy"
    is_maximal: bool = False  # fuse even where no data is used any sooner
    fast_memory: FastMemory | None = None


def fuse_loops(root: Operation, memory: MemoryModel, policy: Policy) -> list[Diagnostic]:
    """Fuse in every block inside `root`. The remarks say which loops had to stay apart, and why."""
    remarks = []
    for op in reversed(root.walk()):  # inner blocks first, so that none is visited again
        for block in op.blocks():
            if sum(isinstance(inner, affine.For) for inner in block) > 1:
                remarks += _BlockFuser(memory, policy).run(block)
    return remarks


@dataclass(eq=False)
class _Group:
    """Loops that are to be fused, or else one op. None among the memrefs is all of memory."""

    ops: tuple[Operation, ...]
    reads: set[Value | None]
    writes: set[Value | None]
    inputs: set[Value]
    nest: Nest | None = None  # read when it is first needed

    @staticmethod
    def of(op: Operation, memory: MemoryModel) -> _Group:
        group = _Group((op,), set(), set(), set(op.inputs()))
        for inner in op.walk():
            for kind, target in memory.effects(inner):
                if kind != "allocate":
                    (group.reads if kind == "read" else group.writes).add(
                        target and root_of(target)
                    )
        return group

    @property
    def is_loops(self) -> bool:
        return isinstance(self.ops[0], affine.For)

    @property
    def touched(self) -> set[Value | None]:
        return self.reads | self.writes

    def feeds(self, later: _Group) -> bool:
        return any(result in later.inputs for op in self.ops for result in op.results)

    def must_precede(self, later: _Group, memory: MemoryModel) -> bool:
        pairs = (
            *product(self.writes, later.touched),
            *product(self.reads, later.writes),
        )
        return self.feeds(later) or any(memory.may_alias(*pair) for pair in pairs)


class _BlockFuser:
    def __init__(self, memory: MemoryModel, policy: Policy) -> None:
        self.memory = memory
        self.policy = policy
        self.parameters = Parameters()
        self.groups: list[_Group] = []  # in the order in which they are to run
        self.remarks: list[Diagnostic] = []

    def run(self, block: Block) -> list[Diagnostic]:
        for op in block:
            self.groups.append(group := _Group.of(op, self.memory))
            if group.is_loops:
                self._find_partners(group)
        for group in self.groups:
            for op in group.ops:
                Builder(block).add(op)
        for group in reversed(self.groups):  # a nest names the results of earlier ones as they were
            if group.nest and len(group.ops) > 1:
                self._generate(group.nest)
        return self.remarks

    def _find_partners(self, group: _Group) -> None:
        failures = 0
        for earlier in reversed(self.groups[-MAX_DISTANCE - 1 : -1]):
            if failures < MAX_PARTNERS and self._are_partners(earlier, group):
                try:
                    group = self._join(earlier, group)
                except ScheduleError as error:
                    self.remarks.append(error.as_remark())
                    failures += 1

    def _are_partners(self, first: _Group, second: _Group) -> bool:
        if not first.is_loops or len(first.ops) + len(second.ops) > MAX_LOOPS:
            return False
        mode, is_maximal, _ = self.policy
        offered = {"producer": first.writes, "sibling": first.reads}.get(mode, first.touched)
        wanted = second.touched if is_maximal and mode == "greedy" else second.reads
        return bool(offered & wanted - {None})

    def _join(self, first: _Group, second: _Group) -> _Group:
        recent = max(0, len(self.groups) - 2 * MAX_DISTANCE)
        start, end = self.groups.index(first, recent), self.groups.index(second, recent)
        before, after = self._moved_aside(first, self.groups[start + 1 : end])
        for blocker in after:
            if blocker.must_precede(second, self.memory):
                cause = "this has to run after the one loop and before the other"
                raise ScheduleError(ACTION, Refusal(cause, blocker.ops[0].location))
        if first.feeds(second):
            cause = "this loop needs a result of the one before"
            raise ScheduleError(ACTION, Refusal(cause, second.ops[0].location))
        with within_limits(second.ops[0], ACTION):
            nest = self._fuse(_concatenated(self._nest(first), self._nest(second)))
        touched = first.reads | second.reads, first.writes | second.writes
        joined = _Group(nest.source, *touched, first.inputs | second.inputs, nest)
        self.groups[start : end + 1] = [*before, joined, *after]
        return joined

    def _fuse(self, nest: Nest) -> Nest:
        """A consumer that sweeps its data again and again may fuse once the sweeps are inside."""
        needs_reuse = not self.policy.is_maximal
        early, late = _top_loops(nest)
        try:
            return fuse(nest, early, late, needs_reuse)
        except ScheduleError as error:
            with suppress(ScheduleError):
                if (sunk := sink_sequential(nest, late)) is not nest:
                    return fuse(sunk, *_top_loops(sunk), needs_reuse)
            raise error

    def _moved_aside(
        self, first: _Group, between: list[_Group]
    ) -> tuple[list[_Group], list[_Group]]:
        """What stands between the loops goes ahead of both, unless it has to wait for the first."""
        before, after = list[_Group](), list[_Group]()
        for group in between:
            waits = any(other.must_precede(group, self.memory) for other in (first, *after))
            (after if waits else before).append(group)
        return before, after

    def _nest(self, group: _Group) -> Nest:
        if group.nest is None:
            group.nest, _ = read_loop(group.ops[0], self.memory, ACTION, self.parameters)
        require_movable(group.nest, ACTION)
        return group.nest

    def _generate(self, nest: Nest) -> None:
        try:
            with within_limits(nest.source[0], ACTION):
                nest, buffers = privatize(nest, self.policy.fast_memory)
                generate(nest)
        except ScheduleError as error:
            self.remarks.append(error.as_remark())
            return
        for buffer in buffers:
            remove_if_unused(buffer)


def _top_loops(nest: Nest) -> tuple[str, str]:
    early, late = (node.name for node in nest.body if isinstance(node, Loop))
    return early, late


def _concatenated(first: Nest, second: Nest) -> Nest:
    """One nest that runs both. They share their parameters."""
    names = first.names()
    statements = dict.fromkeys(leaf.statement for leaf in leaves(*second.body))
    renamed = {each: replace(each, name=names.numbered("S")) for each in statements}

    def rename(leaf: Leaf) -> Leaf:
        return replace(leaf, statement=renamed[leaf.statement])

    return replace(
        first,
        source=first.source + second.source,
        body=(*first.body, *map(names.relabel, map_leaves(second.body, rename))),
        results={**first.results, **second.results},
        sites=first.sites + second.sites,
        known_dependences=dict(first.known_dependences),
    )
