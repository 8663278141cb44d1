"""Packing: computing a tile's operands once, into a buffer laid out as the loops will read it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from loopwright.analysis.dependence import Dependence, dependence, local_dependences
from loopwright.analysis.domain import Domain
from loopwright.analysis.forms import Range
from loopwright.analysis.nest import Leaf, Loop, Names, Nest, Node, chain, leaves, map_leaves
from loopwright.analysis.statement import (
    Apply,
    Expression,
    Load,
    Statement,
    Temporary,
    load_temporary,
    postorder,
    store_temporary,
    type_of,
    variables,
    zero,
)
from loopwright.dialects.base import is_pure
from loopwright.ir.core import Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import INDEX, ScalarType

from .refusal import Refusal, ScheduleError, reversal


def pack(nest: Nest, before: str, layout: Sequence[str], pad: bool = False) -> Nest:
    """Ahead of the loop `before`, compute the operands that vary only with the loops of `layout`.

    for i:                                for k.pack:
        for j:                                for j.pack:
            for k:                   ->           packed[k, j] = 2 * B[j, k]
                C[i, j] += 2 * B[j, k]    for i: for j: for k:
                                              C[i, j] += packed[k, j]

    An operand is a load together with the arithmetic on it that can be done as early. With `pad`,
    the last axis is filled with zeros to the end of its tile, so that whole vectors can be read.
    """
    top, axes = nest.loop(before), [nest.loop(name) for name in layout]
    operands = [operand for leaf in leaves(top) for operand in find_operands(nest, top, leaf, axes)]
    if refusal := check_pack(nest, top, operands):
        raise ScheduleError(f"pack along {', '.join(layout)}", refusal)
    names = nest.names()
    copies: list[Node] = []
    loads: dict[Leaf, dict[Expression, Expression]] = {leaf: {} for leaf in leaves(top)}
    for operand in operands:
        loads[operand.leaf][operand.node], copy = _copy(nest, top, operand, names, pad)
        copies += copy

    def redirect(leaf: Leaf) -> Leaf:
        return replace(leaf, statement=leaf.statement.rewritten(loads[leaf]))

    return nest.replaced(top, *copies, *map_leaves([top], redirect))


@dataclass(frozen=True)
class Operand:
    leaf: Leaf
    node: Load | Apply
    iterators: tuple[Value, ...]  # those that it is computed from
    axes: tuple[Loop, ...]  # the loops that it varies with

    @property
    def loads(self) -> list[Load]:
        return [node for node in postorder([self.node]) if isinstance(node, Load)]


def find_operands(nest: Nest, top: Loop, leaf: Leaf, axes: Sequence[Loop]) -> list[Operand]:
    """The largest parts of a statement that read memory and in `top` vary only with `axes`."""
    path, depth, used = nest.path(leaf), nest.depth(top), variables(leaf.statement.roots)
    found = []

    def take(node: Expression) -> bool:
        if not isinstance(node, Load | Apply) or not isinstance(type_of(node), ScalarType):
            return False
        moving = [
            loop
            for loop, time in zip(path[depth:], leaf.times[depth:], strict=True)
            if used[node].intersection(time.values())
        ]
        if not moving or not set(moving) <= set(axes) or not _is_operand(node):
            return False
        iterators = tuple(value for value in leaf.domain.iterators if value in used[node])
        found.append(Operand(leaf, node, iterators, tuple(a for a in axes if a in moving)))
        return True

    for _ in postorder(leaf.statement.roots, is_leaf=take):
        pass
    return found


def _is_operand(root: Load | Apply) -> bool:
    nodes = list(postorder([root]))
    has_effect = any(isinstance(node, Apply) and not is_pure(node.op) for node in nodes)
    return not has_effect and any(isinstance(node, Load) for node in nodes)


def check_pack(nest: Nest, top: Loop, operands: Sequence[Operand]) -> Refusal | None:
    if not operands:
        return Refusal("no operand varies with those loops alone", top.location)
    for operand in operands:
        domain = operand.leaf.domain
        inputs = domain.map(map(Linear.of, operand.iterators))
        if (
            not domain.map(_place(nest, top, operand))
            .reverse()
            .apply_range(inputs)
            .is_single_valued()
        ):
            return Refusal("an operand varies with other loops too", top.location)
        if early := next(
            local_dependences(nest, _flows(nest, top, operand), nest.depth(top)), None
        ):
            return reversal(early, top.location)
    return None


def _flows(nest: Nest, top: Loop, operand: Operand) -> Iterator[Dependence]:
    for writer in leaves(top):
        for write in writer.statement.accesses:
            for load in operand.loads:
                if found := dependence(nest, writer, write, operand.leaf, load.access):
                    yield found


def _place(nest: Nest, top: Loop, operand: Operand) -> tuple[Linear, ...]:
    """The coordinates of an operand's value in its buffer."""
    times = operand.leaf.times
    return (*times[: nest.depth(top)], *(times[nest.depth(axis)] for axis in operand.axes))


def _copy(
    nest: Nest, top: Loop, operand: Operand, names: Names, pad: bool
) -> tuple[Load, list[Node]]:
    """The load that replaces an operand, and the loops that fill the buffer for it."""
    leaf, place = operand.leaf, _place(nest, top, operand)
    source = operand.loads[0].access
    element = type_of(operand.node)
    assert element
    temporary = Temporary(f"{(source.buffer and source.buffer.name) or 'operand'}_packed", element)

    def nest_of(value: Expression, domain: Domain, times: Sequence[Linear], suffix: str) -> Node:
        store = store_temporary(value, temporary, times, source.op)
        statement = Statement(names.numbered("S"), domain, (store,), source.op.location)
        headers = [replace(a, name=names.fresh(a.name + suffix), mode=None) for a in operand.axes]
        return chain(headers, (Leaf(statement, domain, tuple(times)),))[0]

    # The copy has only the operand's iterators. An outer time that needs others becomes one itself.
    others = set(leaf.domain.iterators) - set(operand.iterators)
    stand_ins = {time: Value(INDEX) for time in place if others.intersection(time.values())}
    points = leaf.domain.map([*stand_ins, *map(Linear.of, operand.iterators)]).range().coalesce()
    domain = Domain(nest.parameters, (*stand_ins.values(), *operand.iterators), points)
    times = [Linear.of(stand_ins.get(time, time)) for time in place]
    loops = [nest_of(operand.node, domain, times, ".pack")]

    if pad and (size := operand.axes[-1].tile_size):
        unused = _padding(domain, times, size)
        if not unused.is_empty:
            loops.append(
                nest_of(zero(element), unused, [*map(Linear.of, unused.iterators)], ".pad")
            )
    return load_temporary(temporary, place, source.op), loops


def _padding(domain: Domain, times: Sequence[Linear], size: int) -> Domain:
    """The elements that are not written, in those rows of `size` that are written in part."""
    written = domain.map(times).range()
    iterators = [Value(INDEX) for _ in times]
    rows = Domain(domain.parameters, iterators[:-1], domain.map(times[:-1]).range())
    whole = rows.inside(iterators[-1], Range([Linear.of(0)], [Linear.of(size)], 1))
    return whole.restricted(whole.points.subtract(written).coalesce())
