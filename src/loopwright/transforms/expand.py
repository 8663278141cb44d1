"""Expansion: giving each iteration its own copy of a buffer that it uses only as scratch."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import islpy as isl

from loopwright.analysis.alias import is_allocation
from loopwright.analysis.dependence import dependence, local_dependences
from loopwright.analysis.domain import INPUT, OUTPUT, Domain
from loopwright.analysis.nest import Leaf, Loop, Nest, Node, chain, leaves, map_leaves
from loopwright.analysis.statement import (
    Access,
    Expression,
    Index,
    Load,
    Statement,
    Store,
    Temporary,
    load_temporary,
    store_temporary,
)
from loopwright.dialects import memref
from loopwright.dialects.base import MemoryAccess
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import INDEX, MemRefType

from .refusal import Refusal, ScheduleError

Use = tuple[Leaf, Load | Store]


def expand(nest: Nest, loop: str, statement: str) -> Nest:
    """Expand the buffer that `statement` writes, which frees `loop` of the dependences through it.

    for i:                  for i:
        t = A[i]      ->        t'[i] = A[i]
        B[i] = t * t            B[i] = t'[i] * t'[i]
                                if i is the last: t = t'[i]
    """
    old = nest.loop(loop)
    roots = [leaf.statement.roots[0] for leaf in leaves(old) if leaf.statement.name == statement]
    buffer = roots[0].access.buffer if roots and isinstance(roots[0], Store) else None
    if not isinstance(buffer, Value):
        cause = f"it holds no statement {statement} that writes to a memref"
        raise ScheduleError(f"expand along {loop}", Refusal(cause, old.location))
    if refusal := check_expand(nest, old, buffer):
        raise ScheduleError(f"expand {buffer.name or 'a buffer'} along {loop}", refusal)
    return _expand(nest, old, buffer)


def check_expand(nest: Nest, loop: Loop, buffer: Value) -> Refusal | None:
    uses = list(_uses(loop, buffer))
    plain = {node.access for _, node in uses}
    for access in _touching(nest, loop, buffer):
        if access not in plain:
            return Refusal(
                "this access may reach it in a way that is not affine", access.op.location
            )
    depth = nest.depth(loop) + 1
    for reader, load in uses:
        if isinstance(load, Store):
            continue
        flows = (
            dependence(nest, writer, store.access, reader, load.access)
            for writer, store in uses
            if isinstance(store, Store)
        )
        unwritten = reader.domain.points
        for flow in local_dependences(nest, filter(None, flows), depth):
            unwritten = unwritten.subtract(flow.pairs.range())
        if not unwritten.is_empty():
            return Refusal("this reads a value from before its iteration", load.access.op.location)
    return None


def _uses(node: Node, buffer: Value) -> Iterator[Use]:
    """The exact accesses that name `buffer` itself."""
    for leaf in leaves(node):
        for each in leaf.statement.nodes:
            if not isinstance(each, Load | Store) or each.address[:1] != (buffer,):
                continue
            if each.access.buffer is buffer and each.access.is_exact:
                yield leaf, each


def _touching(nest: Nest, node: Node, buffer: Value) -> list[Access]:
    return [
        access
        for leaf in leaves(node)
        for access in leaf.statement.accesses
        if not isinstance(access.buffer, Temporary) and nest.memory.may_alias(access.buffer, buffer)
    ]


def _expand(nest: Nest, loop: Loop, buffer: Value) -> Nest:
    assert isinstance(buffer.type, MemRefType)
    temporary, depth = (
        Temporary(buffer.name or "scratch", buffer.type.element),
        nest.depth(loop) + 1,
    )

    def redirect(leaf: Leaf) -> Leaf:
        new: dict[Expression, Expression] = {}
        for _, node in _uses(leaf, buffer):
            place, op = (*leaf.times[:depth], *node.access.forms), node.access.op
            if isinstance(node, Load):
                new[node] = load_temporary(temporary, place, op)
            else:
                new[node] = store_temporary(node.value, temporary, place, op)
        return replace(leaf, statement=leaf.statement.rewritten(new))

    body = map_leaves(loop.body, redirect)
    if may_be_read_later(nest, loop, buffer):
        body += _copy_back(nest, loop, buffer, temporary)
    return nest.replaced(loop, replace(loop, body=body))


def may_be_read_later(nest: Nest, loop: Loop, buffer: Value) -> bool:
    def is_blind(user: Operation) -> bool:
        if isinstance(user, MemoryAccess) and user.memref is buffer:
            return user.is_write or any(op.contains(user) for op in nest.source)
        return isinstance(user, memref.Dealloc)

    def reads(*nodes: Node) -> int:
        return sum(not each.is_write for node in nodes for each in _touching(nest, node, buffer))

    is_private = is_allocation(buffer) and all(map(is_blind, buffer.users))
    return not is_private or reads(*nest.body) > reads(loop)


def _copy_back(nest: Nest, loop: Loop, buffer: Value, temporary: Temporary) -> tuple[Node, ...]:
    """Loops in which the last iteration to write each element hands it on."""
    assert isinstance(buffer.type, MemRefType)
    path, touches = (*nest.path(loop), loop), len(_touching(nest, loop, buffer))
    depth, rank = len(path), buffer.type.rank
    # Outside this many loops, nothing else looks at the buffer between one run and the next.
    watched = next(
        i for i, outer in enumerate(path) if len(_touching(nest, outer, buffer)) == touches
    )
    stores = [(leaf, node) for leaf, node in _uses(loop, buffer) if isinstance(node, Store)]
    written = (
        leaf.domain.map((*store.access.forms, *leaf.times[:depth])).range()
        for leaf, store in stores
    )
    when = isl.Map.from_range(reduce(isl.Set.union, written))
    when = when.move_dims(INPUT, 0, OUTPUT, 0, rank + watched)
    # Not `lexmax`, which isl gets wrong on some sets with nested floors.
    overwritten = when.apply_range(isl.Map.lex_gt(when.get_space().range()))
    last = when.subtract(overwritten).wrap().flatten()

    axes = [Value(INDEX, name=f"{temporary.name}{axis}") for axis in range(rank)]
    times = [Value(INDEX, name=outer.name) for outer in path]
    domain = Domain(nest.parameters, (*axes, *times), last.coalesce())
    element, now = tuple(map(Linear.of, axes)), tuple(map(Linear.of, times))
    op, names = stores[-1][1].access.op, nest.names()
    value = load_temporary(temporary, (*now, *element), op)
    store = Store(Access(op, True, buffer, element), value, (buffer, *map(Index, element)))
    statement = Statement(names.numbered("S"), domain, (store,), op.location)
    headers = [Loop(names.fresh(axis.name or ""), (), loop.location) for axis in axes]
    return chain(headers, (Leaf(statement, domain, (*now, *element)),))
