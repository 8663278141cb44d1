"""Dependences: pairs of iterations that touch the same memory, one of them to write it.

They are exact where subscripts, bounds and conditions are affine. Whatever else may collide is
taken to.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal, NamedTuple

import islpy as isl

from loopwright.ir.core import Value

from .accumulation import accumulate_alike
from .domain import INPUT, ISL, OUTPUT, PARAMETER, SET, Domain, greatest, least, parse_map
from .forms import MAX_HARDNESS, hardness
from .nest import Leaf, Loop, Nest, leaves
from .statement import Access

MAX_SIMPLE_QUOTIENTS = 2


class Distance(NamedTuple):
    """The least and greatest gap between dependent iterations of a loop. None is unbounded."""

    least: int | None
    greatest: int | None


class Collision(NamedTuple):
    """Two iterations that depend on each other, when the parameters have these values."""

    source: dict[Value, int]
    target: dict[Value, int]
    parameters: dict[Value, int]


@dataclass(frozen=True, eq=False)
class Dependence:
    """Each pair in `pairs` is an instance of `source` and a later one of `target`."""

    source: Leaf
    source_access: Access
    target: Leaf
    target_access: Access
    pairs: isl.Map
    depth: int  # how many loops are around both

    @property
    def kind(self) -> Literal["flow", "anti", "output"]:
        if not self.source_access.is_write:
            return "anti"
        return "output" if self.target_access.is_write else "flow"

    @property
    def is_exact(self) -> bool:
        """Whether the pairs surely collide, rather than could not be proved apart."""
        first, second = self.source_access, self.target_access
        return first.buffer is second.buffer and first.is_exact and second.is_exact

    @property
    def is_reduction(self) -> bool:
        """Whether both ends add to one total, so may change places, though not run at once."""
        source, target = self.source.statement, self.target.statement
        return accumulate_alike(source, self.source_access, target, self.target_access)

    @property
    def is_simple(self) -> bool:
        """Whether it has few enough quotients to look for extremes in.

        With more, isl's numbers grow so long that its limit on operations does not bound the time.
        """
        quotients = (piece.dim(isl.dim_type.div) for piece in self.pairs.get_basic_maps())
        return max(quotients, default=0) <= MAX_SIMPLE_QUOTIENTS

    @property
    def distances(self) -> tuple[Distance, ...]:
        """For each loop around both accesses, how much later in it the target runs."""
        if hardness([*self.source_access.forms, *self.target_access.forms]) > MAX_HARDNESS:
            return (Distance(None, None),) * self.depth
        gaps = self.pairs.apply_domain(self.source.schedule(self.depth))
        gaps = gaps.apply_range(self.target.schedule(self.depth))
        deltas = gaps.deltas()
        return tuple(Distance(least(deltas, i), greatest(deltas, i)) for i in range(self.depth))

    @property
    def vector(self) -> tuple[int | None, ...]:
        """The distances that are constant, and None for the others."""
        return tuple(low if low == high else None for low, high in self.distances)

    def restricted(self, pairs: isl.Map) -> Dependence | None:
        """The part of this dependence that is among `pairs`, if there is any."""
        common = self.pairs & pairs
        if common.is_empty():
            return None
        accesses = self.source, self.source_access, self.target, self.target_access
        return Dependence(*accesses, common, self.depth)

    def collision(self) -> Collision:
        """An example, with numbers as small as we can find."""
        points = self.pairs.wrap().flatten().drop_unused_params()
        names = [points.get_dim_name(PARAMETER, i) or "" for i in range(points.dim(PARAMETER))]
        points = points.move_dims(SET, 0, PARAMETER, 0, len(names))
        first = points & isl.Set.nat_universe(points.get_space())
        if self.is_simple:
            first = first.lexmin() & points
        point = (points if first.is_empty() else first).sample_point()
        numbers = (point.get_coordinate_val(SET, i).to_python() for i in range(points.dim(SET)))
        parameters = [self.source.domain.parameters.values[name] for name in names]
        groups = parameters, self.source.domain.iterators, self.target.domain.iterators
        fixed, source, target = ({value: next(numbers) for value in group} for group in groups)
        return Collision(source, target, fixed)


def dependences(
    nest: Nest, sources: Sequence[Leaf] | None = None, targets: Sequence[Leaf] | None = None
) -> Iterator[Dependence]:
    """All dependences from `sources` (by default all leaves) to `targets` (by default the same)."""
    sources = leaves(*nest.body) if sources is None else sources
    for source, target in product(sources, sources if targets is None else targets):
        for first, second in product(_distinct(source), _distinct(target)):
            if found := dependence(nest, source, first, target, second):
                yield found


def dependence(
    nest: Nest, source: Leaf, first: Access, target: Leaf, second: Access
) -> Dependence | None:
    """The dependence from one access to another, if there is one."""
    if not (first.is_write or second.is_write) or not first.may_alias(second, nest.memory):
        return None
    key = source.statement.name, source.domain, first, target.statement.name, target.domain, second
    may_have_turned = accumulate_alike(source.statement, first, target.statement, second)
    if may_have_turned or key not in nest.known_dependences:
        pairs = collisions(source.domain, first, target.domain, second)
        pairs &= nest.runs_before(source, target)
        nest.known_dependences[key] = None if pairs.is_empty() else pairs.coalesce()
    if (pairs := nest.known_dependences[key]) is None:
        return None
    return Dependence(
        source, first, target, second, pairs, len(nest.common_loops([source, target]))
    )


def carried_dependences(nest: Nest, loop: Loop, within: int | None = None) -> Iterator[Dependence]:
    """Those between different iterations of `loop`, fewer than `within` apart, in one run of it."""
    depth = nest.depth(loop)
    outer = "".join(f"t{i}, " for i in range(depth))
    limit = f" < a + {within * loop.step}" if within else ""
    later = parse_map(f"{{ [{outer}a] -> [{outer}b] : a < b{limit} }}")
    for found in dependences(nest, leaves(loop)):
        if carried := found.restricted(instances(found, later)):
            yield carried


def local_dependences(nest: Nest, found: Iterable[Dependence], depth: int) -> Iterator[Dependence]:
    """The parts of dependences that stay within one iteration of the outermost `depth` loops."""
    same = isl.Map.identity(isl.Space.alloc(ISL, 0, depth, depth))
    return filter(None, (each.restricted(instances(each, same)) for each in found))


def instances(found: Dependence, times: isl.Map) -> isl.Map:
    """The pairs of instances whose times in the outermost loops are related by `times`."""
    depth = times.dim(INPUT)
    source, target = found.source.schedule(depth), found.target.schedule(depth)
    return source.apply_range(times).apply_range(target.reverse())


def elements(domain: Domain, access: Access) -> isl.Map:
    """From each instance to the elements of the buffer that it may touch."""
    start = domain.map(access.coordinates or ())
    if not access.lanes:
        return start
    widths = [1] * (start.dim(OUTPUT) - len(access.lanes)) + list(access.lanes)
    firsts, lanes = (", ".join(f"{name}{i}" for i in range(len(widths))) for name in "ab")
    within = " and ".join(f"a{i} <= b{i} < a{i} + {width}" for i, width in enumerate(widths))
    return start.apply_range(parse_map(f"{{ [{firsts}] -> [{lanes}] : {within} }}"))


def collisions(source: Domain, first: Access, target: Domain, second: Access) -> isl.Map:
    """The pairs of instances, in either order, in which two accesses may touch one element."""
    if first.buffer is not second.buffer or None in (first.coordinates, second.coordinates):
        return isl.Map.from_domain_and_range(source.points, target.points)
    return elements(source, first).apply_range(elements(target, second).reverse())


def _distinct(leaf: Leaf) -> Iterable[Access]:
    """A leaf's accesses, without those that touch just what an earlier one does."""
    found: dict[object, Access] = {}
    for access in leaf.statement.accesses:
        key = access.buffer, access.coordinates, access.lanes, access.is_write, access.is_certain
        found.setdefault(key, access)
    return found.values()
