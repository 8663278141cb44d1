"""Scalar replacement: keeping elements of memory in SSA values."""

from __future__ import annotations

from typing import NamedTuple

from loopwright.analysis.alias import MemoryModel, is_allocation
from loopwright.analysis.domain import Facts
from loopwright.dialects import affine
from loopwright.dialects.base import MemoryAccess
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.linear import Constraint, Linear


class Element(NamedTuple):
    memref: Value
    subscripts: tuple[Linear, ...]

    def is_invariant(self, loop: Operation) -> bool:
        values = [self.memref, *(value for form in self.subscripts for value in form.values())]
        return not any(map(loop.defines, values))


def replace_scalars(root: Operation, memory: MemoryModel) -> None:
    """Forward stores to loads, and carry an element that a loop keeps updating as an iter_arg.

    store 0, C[i]                       %sum = for k iter_args(%partial = 0):
    for k:                        ->        yield %partial + A[i, k]
        store C[i] + A[i, k], C[i]      store %sum, C[i]
    """
    replacer = _Replacer(memory)
    for op in reversed(root.walk()):  # inner loops first: what leaves one may leave the next
        for block in op.blocks():
            replacer.forward(block)
        if isinstance(op, affine.For):
            replacer.promote(op)


def _element(op: Operation) -> Element | None:
    if not isinstance(op, affine.Load | affine.Store):
        return None
    subscripts = tuple(form for form in op.subscripts if form)
    return Element(op.memref, subscripts) if len(subscripts) == len(op.subscripts) else None


class _Replacer:
    def __init__(self, memory: MemoryModel) -> None:
        self.memory = memory
        self.facts = Facts()

    def forward(self, block: Block) -> None:
        """Within a block, reuse the value last stored or loaded, and drop overwritten stores."""
        known: dict[Element, Value] = {}
        unread: dict[Element, Operation] = {}
        for op in block:
            element = _element(op)
            if element in known and isinstance(op, affine.Load):
                op.replace([known[element]])
                continue
            if element in unread and isinstance(op, affine.Store):
                unread.pop(element).erase()
            if op.regions or self.memory.effects(op):
                known = {e: v for e, v in known.items() if not self._touches(op, e, "write")}
                unread = {e: v for e, v in unread.items() if not self._touches(op, e, "read")}
            if element and isinstance(op, affine.Store):
                known[element], unread[element] = op.stored, op
            elif element:
                known[element] = op.result

    def promote(self, loop: affine.For) -> None:
        users: dict[Element, list[MemoryAccess]] = {}
        for op in loop.body:
            if (element := _element(op)) and element.is_invariant(loop):
                assert isinstance(op, MemoryAccess)
                users.setdefault(element, []).append(op)
        facts = self.facts
        users = {e: ops for e, ops in users.items() if self._is_private(loop, e, ops, facts)}
        if users and not facts.runs_once_at_least(loop):
            # Outside a loop that may not run, the subscripts may be out of range.
            safe = {e: ops for e, ops in users.items() if _is_surely_in_range(e, loop)}
            pays = any(op.is_write for e, ops in users.items() if e not in safe for op in ops)
            if not (pays and _run_only_if_not_empty(loop)):
                users = safe
        for element, ops in users.items():
            if any(op.is_write for op in ops):
                _carry(loop, element, ops)
            else:
                for op in ops:
                    Builder.before(loop).add(op)

    def _is_private(
        self, loop: affine.For, element: Element, users: list[MemoryAccess], facts: Facts
    ) -> bool:
        """Whether the loop's other accesses would not notice if the element left memory."""
        kinds = ("read", "write") if any(op.is_write for op in users) else ("write",)
        others = [op for op in loop.body if op not in users]
        return not any(self._touches(op, element, kind, facts) for op in others for kind in kinds)

    def _touches(
        self, root: Operation, element: Element, kind: str, facts: Facts | None = None
    ) -> bool:
        return any(
            (effect.kind == kind or effect.kind == "free")
            and self.memory.may_alias(effect.memref, element.memref)
            and not self._is_elsewhere(op, element, facts)
            for op in root.walk()
            for effect in self.memory.effects(op)
        )

    def _is_elsewhere(self, op: Operation, element: Element, facts: Facts | None) -> bool:
        other = _element(op)
        if not other or other.memref is not element.memref:
            return False
        gaps = [a - b for a, b in zip(other.subscripts, element.subscripts, strict=True)]
        is_apart = any(gap.as_constant for gap in gaps) or (
            facts is not None
            and any(facts.proves(op.block, gap * sign - 1) for gap in gaps for sign in (1, -1))
        )
        return is_apart and self.memory.has_distinct_elements(element.memref)


def _is_surely_in_range(element: Element, loop: affine.For) -> bool:
    assert loop.block
    is_variable = not element.subscripts and is_allocation(element.memref)
    return is_variable or any(_element(op) == element for op in loop.block)


def _run_only_if_not_empty(loop: affine.For) -> bool:
    """Put the loop under an `if`, unless its bounds cannot be compared there."""
    gaps = [upper and lower and upper - lower - 1 for lower in loop.lower for upper in loop.upper]
    tests = [Constraint(gap) for gap in gaps if gap]
    if len(tests) < len(gaps):
        return False
    types = [result.type for result in loop.results]
    guard = Builder.before(loop).add(affine.If.build(tests, types, has_else=bool(types)))
    for old, new in zip(loop.results, guard.results, strict=True):
        old.replace_uses(new)
    inside = Builder(guard.then_block, location=loop.location)
    inside.add(affine.Yield.build(inside.add(loop).results))
    if guard.else_block:
        Builder(guard.else_block, location=loop.location).add(affine.Yield.build(loop.inits))
    return True


def _carry(loop: affine.For, element: Element, users: list[MemoryAccess]) -> None:
    *_, store = (op for op in users if op.is_write)
    first = Builder.before(loop).add(affine.Load.build(*element))
    first.location, first.attributes = users[0].location, dict(users[0].attributes)
    value, result = loop.carry(first.result)
    value.name = element.memref.name and f"{element.memref.name}_element"
    for op in users:
        if not op.is_write:
            op.replace([value])
            continue
        value = op.stored
        if op is not store:
            op.erase()
    loop.body.terminator.set_operands([*loop.yielded, value])
    Builder.after(loop).add(store).set_operands([result, *store.operands[1:]])
