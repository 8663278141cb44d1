"""A statement as the cost model sees it: how it walks memory, how often it runs, what it costs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from enum import Enum
from functools import lru_cache
from math import prod

from loopwright.analysis.extraction import is_costly
from loopwright.analysis.nest import Leaf
from loopwright.analysis.statement import (
    Access,
    Apply,
    Expression,
    Index,
    Load,
    Store,
    Temporary,
    accesses_of,
    type_of,
    variables,
)
from loopwright.dialects import arith, math, memref, scf
from loopwright.dialects.base import MemoryAccess
from loopwright.dialects.memref.layouts import layout_of
from loopwright.ir.core import Operation
from loopwright.ir.linear import Quotient
from loopwright.ir.types import MemRefType, ScalarType
from loopwright.targets.cpu import Cpu
from loopwright.transforms.approximate.rewrite import formula_for
from loopwright.transforms.vectorize.lanes import MAX_STRIDE

REMEMBERED = 256  # answers about leaves, which never change; all planners ask the same
TYPICAL_EXTENT = 1000  # assumed of a loop whose bounds are known only at run time
MIN_LANES = 4  # a shorter loop, such as one over colours, is not worth a vector
CALL_CYCLES = 30  # of a libm function, or of an op that we know nothing about
FORMULA_OPS = 20  # that stand for such a function under fast math


class Walk(Enum):
    """Where an access goes from one iteration of a loop to the next."""

    STAYS = 0
    FORWARD = 1
    BACKWARD = -1
    JUMPS = 2


@lru_cache(maxsize=REMEMBERED)
def walks(leaf: Leaf, depth: int) -> Mapping[Access, Walk]:
    """How each of a statement's accesses moves with the loop at `depth`."""
    erratic = indirect(leaf, depth)
    return {
        access: Walk.JUMPS if access in erratic else _walk(leaf, access, depth)
        for access in leaf.statement.accesses
    }


@lru_cache(maxsize=REMEMBERED)
def indirect(leaf: Leaf, depth: int) -> Set[Access]:
    """The accesses with a subscript that is not affine, and may change with the loop at `depth`."""
    used, iterator = variables(leaf.statement.roots), leaf.iterator(depth)

    def is_indirect(node: Expression) -> bool:
        if not isinstance(node, Load | Store):
            return None in [
                form for each in accesses_of(node) for form in each.coordinates or [None]
            ]
        return any(iterator in used[p] for p in node.address[1:] if not isinstance(p, Index))

    nodes = filter(is_indirect, leaf.statement.nodes)
    return {access for node in nodes for access in accesses_of(node)}


def _walk(leaf: Leaf, access: Access, depth: int) -> Walk:
    if access.coordinates is None:
        return Walk.JUMPS
    slopes = [leaf.slope(form, depth) if form else 0 for form in access.coordinates]
    if all(slope == 0 for slope in slopes):
        return Walk.STAYS
    if (
        any(slope != 0 for slope in slopes[:-1])
        or slopes[-1] not in (1, -1)
        or not _has_rows(access)
    ):
        return Walk.JUMPS
    return Walk(slopes[-1])


def is_strided(leaf: Leaf, access: Access, depth: int) -> bool:
    """Whether an access takes short, even steps along a row, so that shuffles can do the rest."""
    if not access.is_exact or not access.forms or not _has_rows(access):
        return False
    *outer, last = (leaf.slope(form, depth) for form in access.forms)
    return last in range(2, MAX_STRIDE + 1) and all(slope == 0 for slope in outer)


def _has_rows(access: Access) -> bool:
    """Whether neighbours along the last axis are neighbours in memory."""
    if isinstance(access.buffer, Temporary):
        return True
    type_ = access.buffer.type if access.buffer else None
    layout = layout_of(type_) if isinstance(type_, MemRefType) else None
    return layout is not None and layout.strides[-1] == 1


@lru_cache(maxsize=REMEMBERED)
def known_trips(leaf: Leaf, depth: int) -> int | None:
    """The most iterations that the loop at `depth` can have, if that is known."""
    return leaf.domain.extent(leaf.times[depth])


def trips(leaf: Leaf, depth: int) -> int:
    """The iterations to plan for."""
    if (known := known_trips(leaf, depth)) is not None:
        return known
    tile = leaf.times[depth].as_term
    return -(-TYPICAL_EXTENT // tile.divisor) if isinstance(tile, Quotient) else TYPICAL_EXTENT


def power_of_two(count: int) -> int:
    """The least that holds so many. LLVM splits a vector of any other width badly."""
    return 1 << (count - 1).bit_length()


def instances(leaf: Leaf, depth: int) -> int:
    """How often a statement runs in the loops from `depth` inwards."""
    return prod(trips(leaf, level) for level in range(depth, len(leaf.times)))


def deepest(group: Sequence[Leaf]) -> list[Leaf]:
    """The statements in the most loops, which are taken to cost the most."""
    depth = max((len(leaf.times) for leaf in group), default=0)
    return [leaf for leaf in group if len(leaf.times) == depth]


def bounds_depend(leaf: Leaf, inner: int, outer: int) -> bool:
    """Whether the range of one loop changes with another, as in a triangle."""
    ticks, bounds = leaf.outline
    return any(ticks[inner] in bound.terms and ticks[outer] in bound.terms for bound in bounds)


def operations(leaf: Leaf) -> list[Operation]:
    applied = [node.op for node in leaf.statement.nodes if isinstance(node, Apply)]
    return [op for root in applied for op in root.walk() if not _is_free(op)]


def slow_operations(leaf: Leaf) -> set[Operation]:
    """The divisions, roots and the like that each iteration of the innermost loop does afresh."""
    iterator = leaf.iterator(len(leaf.times) - 1)
    return {
        node.op
        for node, used in variables(leaf.statement.roots).items()
        if isinstance(node, Apply) and iterator in used and is_costly(node.op)
    }


def _is_free(op: Operation) -> bool:
    return op.is_terminator or isinstance(op, arith.Constant | memref.View)


def has_vector_form(op: Operation) -> bool:
    if isinstance(op, arith.Elementwise):
        return not op.may_fail and (op.name not in math.CALLS or bool(formula_for(op)))
    return isinstance(op, scf.If | MemoryAccess)


def cycles(leaf: Leaf, cpu: Cpu) -> float:
    """Of one scalar instance, if nothing waits for memory or for another instance."""
    simple = len(leaf.statement.accesses) / cpu.loads_per_cycle
    return simple + sum(
        (FORMULA_OPS if formula_for(op) else 1) / cpu.operations_per_cycle
        if has_vector_form(op)
        else CALL_CYCLES
        for op in operations(leaf)
    )


def formulas(group: Iterable[Leaf]) -> int:
    """How many functions the statements compute by long chains of plain arithmetic."""
    return len({op for leaf in group for op in operations(leaf) if formula_for(op)})


def element_bytes(group: Iterable[Leaf]) -> int:
    """The size of the widest value that the statements compute with."""
    types = [
        type_of(node)
        for leaf in group
        for node in leaf.statement.nodes
        if isinstance(node, Load | Apply)
    ]
    widths = [type_.width for type_ in types if isinstance(type_, ScalarType)]
    return max(1, max(widths, default=64) // 8)


def lanes(group: Iterable[Leaf], cpu: Cpu) -> int:
    return max(1, cpu.vector_bytes // element_bytes(group))
