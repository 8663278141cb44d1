"""Common subexpression elimination: an op that repeats one that dominates it gives way to it.

%a = load A[i]                  %a = load A[i]
store %x, B[i]          ->      store %x, B[i]          if A and B cannot alias
%b = load A[i]                  use(%a)
use(%b)
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from itertools import islice

from loopwright.analysis.alias import MemoryModel
from loopwright.dialects.base import is_registered
from loopwright.ir.core import Block, Effect, Operation, Region, Value

# With writes to more memrefs than this between two loads, we keep both; that keeps time linear.
MAX_MEMREFS_CHECKED = 64

NO_ASSUMPTIONS = MemoryModel()

Available = dict[Hashable, tuple[Operation, int]]  # each op, with the time at which it ran


def cse(root: Operation, model: MemoryModel = NO_ASSUMPTIONS) -> None:
    """Merge repeated pure ops and loads inside `root`, and drop those that nothing uses."""
    eliminator = _Eliminator(model)
    for region in root.regions:
        eliminator.visit_region(region, [])


class _WriteLog:
    """When each memref was last written, most recent last. None stands for all of memory."""

    def __init__(self, model: MemoryModel) -> None:
        self.model = model
        self.now = 0
        self.last_write: dict[Value | None, int] = {}

    def record(self, effects: Sequence[Effect]) -> None:
        for kind, memref in effects:
            if kind in ("write", "free"):
                self.now += 1
                self.last_write.pop(memref, None)
                self.last_write[memref] = self.now

    def is_unchanged(self, memref: Value | None, since: int) -> bool:
        for written, time in islice(reversed(self.last_write.items()), MAX_MEMREFS_CHECKED):
            if time <= since:
                return True
            if self.model.may_alias(memref, written):
                return False
        return len(self.last_write) <= MAX_MEMREFS_CHECKED


class _Eliminator:
    def __init__(self, model: MemoryModel) -> None:
        self.model = model
        self.writes = _WriteLog(model)

    def visit_region(self, region: Region, scopes: list[Available]) -> None:
        """`scopes` hold the ops that dominate the region."""
        entry: Available = {}
        for block in region.blocks[:1]:
            self._visit_block(block, [*scopes, entry])
        for block in region.blocks[1:]:
            self.writes.record([Effect("write")])  # any block may have run since the entry
            self._visit_block(block, [*scopes, entry, {}])

    def _visit_block(self, block: Block, scopes: list[Available]) -> None:
        for op in block:
            if op.regions:
                self._visit_regions(op, scopes)
            elif op.results and is_registered(op) and _only_reads(op):
                self._merge(op, scopes)
            else:
                self.writes.record(self.model.effects(op))

    def _visit_regions(self, op: Operation, scopes: list[Available]) -> None:
        # In a loop, a write at the end of the body comes before a load at its start.
        for inner in op.walk():
            self.writes.record(self.model.effects(inner))
        may_be_isolated = op.is_isolated or not is_registered(op)
        for region in op.regions:
            self.visit_region(region, [] if may_be_isolated else scopes)

    def _merge(self, op: Operation, scopes: list[Available]) -> None:
        if not any(result.is_used for result in op.results):
            op.erase()
            return
        key = _key(op)
        earlier, time = next((scope[key] for scope in reversed(scopes) if key in scope), (None, 0))
        if earlier and all(self.writes.is_unchanged(read.memref, time) for read in op.effects()):
            op.replace(earlier.results)
        else:
            scopes[-1][key] = op, self.writes.now


def _only_reads(op: Operation) -> bool:
    return all(effect.kind == "read" for effect in op.effects())


def _key(op: Operation) -> Hashable:
    """Equal for ops that compute the same thing from the same memory."""
    return (
        op.name,
        op.operands,
        tuple([result.type for result in op.results]),
        frozenset(op.properties.items()),
        frozenset(op.attributes.items()),
    )
