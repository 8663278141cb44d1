"""A nest: statements, and a tree of loops that gives each of their instances a time.

    Loop i                          S0(i, j)    runs at time (i, j)
      Loop j                        S1(i, j, k) runs at time (i, j, k)
        Leaf S0
        Loop k                      Instances run in the order of their times in the loops that
          Leaf S1                   they share, and then in the order of the tree.

A nest is a value. A transformation returns a new tree over the same statements, and the IR changes
only when loops are generated from it.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import Any, Literal, NamedTuple

import islpy as isl

from loopwright.dialects.base import MemoryAccess
from loopwright.dialects.loops import ForLoop
from loopwright.ir.attributes import Attribute
from loopwright.ir.core import Operation, Value
from loopwright.ir.diagnostics import Location, LoopwrightError
from loopwright.ir.linear import Linear, Quotient
from loopwright.ir.types import INDEX

from .alias import MemoryModel
from .domain import Domain, Parameters
from .statement import Access, Statement, Temporary


class Outline(NamedTuple):
    """The bounds of a leaf's loops: forms, never negative, over a tick for the time of each."""

    ticks: tuple[Value, ...]
    bounds: list[Linear]


@dataclass(frozen=True, eq=False)
class Leaf:
    """Some or all of a statement's instances, with their time in each enclosing loop."""

    statement: Statement
    domain: Domain
    times: tuple[Linear, ...]

    def schedule(self, depth: int) -> isl.Map:
        """From each instance to its time in the outermost `depth` loops."""
        return self.domain.map(self.times[:depth])

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.timetable.iterators, self.timetable.inequalities())

    @cached_property
    def timetable(self) -> Domain:
        """The times at which the leaf runs."""
        ticks = tuple(Value(INDEX) for _ in self.times)
        return Domain(self.domain.parameters, ticks, self.schedule(len(ticks)).range())

    def at_times(self, form: Linear) -> Linear:
        """A form over the ticks of the outline, as one over the iterators."""
        return form.substitute(dict(zip(self.outline.ticks, self.times, strict=True)))

    def delayed(self, depth: int, delay: Linear | int) -> Leaf:
        """The same instances, later by `delay` in the loop at `depth`."""
        times = (*self.times[:depth], self.times[depth] + delay, *self.times[depth + 1 :])
        return replace(self, times=times)

    def is_intermediate(self, access: Access) -> bool:
        """Whether it is to a value that one iteration hands from statement to statement."""
        return isinstance(access.buffer, Temporary) and access.forms == self.times

    def iterator(self, depth: int) -> Value | None:
        """The iterator that moves, by one, with the loop at `depth`. A loop over tiles has none."""
        terms = self.times[depth].terms
        moving = [value for value in self.domain.iterators if value in terms]
        return moving[0] if len(moving) == 1 and abs(terms[moving[0]]) == 1 else None

    def slope(self, form: Linear, depth: int) -> int | None:
        """How much a form grows with each tick of the loop at `depth`, or None if that varies."""
        iterator = self.iterator(depth)
        if iterator is None:
            return None
        # The numbers of tiles stay as they are while a loop runs within a tile.
        tiles = {term for time in self.times for term in time.terms if isinstance(term, Quotient)}
        stride = Linear({t: n for t, n in form.terms.items() if t not in tiles}).stride(iterator)
        return None if stride is None else stride * self.times[depth].terms[iterator]


@dataclass(frozen=True)
class Mode:
    """How iterations that do not depend on each other run side by side."""

    kind: Literal["threads", "vector", "jam"]
    width: int | None = None  # how many at once, if limited
    shares_totals: bool = False  # each lane gathers its own share of the loop's reductions


class Rewrite(NamedTuple):
    """What is done to a loop's op once it has been generated, such as unrolling."""

    label: str
    apply: Callable[[ForLoop], object]
    # If it reorders iterations: raises unless that is still legal, after a later step.
    recheck: Callable[[Nest, Loop], None] | None = None


@dataclass(frozen=True, eq=False)
class Loop:
    name: str
    body: tuple[Node, ...]
    location: Location | None
    step: int = 1  # between successive times
    tile_size: int | None = None  # if the loop runs within a tile: its times are from 0 up to this
    mode: Mode | None = None
    core: Literal["full tiles", "steady state"] | None = None  # what is written out on its own
    origins: tuple[ForLoop, ...] = ()  # the source's loops, whose attributes it takes
    rewrite: Rewrite | None = None


Node = Loop | Leaf


def walk(nodes: Iterable[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        if isinstance(node, Loop):
            yield from walk(node.body)


def leaves(*nodes: Node) -> list[Leaf]:
    return [node for node in walk(nodes) if isinstance(node, Leaf)]


def loops(*nodes: Node) -> list[Loop]:
    return [node for node in walk(nodes) if isinstance(node, Loop)]


def innermost_loops(*nodes: Node) -> list[Loop]:
    return [loop for loop in loops(*nodes) if not loops(*loop.body)]


def band(loop: Loop) -> list[Loop]:
    """`loop`, and the loops under it for as long as each is all that the last one holds."""
    found = [loop]
    while len(body := found[-1].body) == 1 and isinstance(body[0], Loop):
        found.append(body[0])
    return found


def statements(*nodes: Node) -> list[str]:
    return list(dict.fromkeys(leaf.statement.name for leaf in leaves(*nodes)))


def map_leaves(nodes: Iterable[Node], change: Callable[[Leaf], Leaf | None]) -> tuple[Node, ...]:
    """The same tree with other leaves. None drops a leaf, and any loop that it leaves empty."""
    changed: list[Node | None] = []
    for node in nodes:
        if isinstance(node, Leaf):
            changed.append(change(node))
        elif body := map_leaves(node.body, change):
            changed.append(replace(node, body=body))
    return tuple(filter(None, changed))


class Names:
    """Hands out names that are not yet taken: `i`, then `i_1`, `i_2` and so on."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)

    def fresh(self, wanted: str) -> str:
        return self._take(f"{wanted}_{n}" if n else wanted for n in count())

    def numbered(self, prefix: str) -> str:
        return self._take(f"{prefix}{n}" for n in count())

    def _take(self, candidates: Iterator[str]) -> str:
        name = next(name for name in candidates if name not in self._taken)
        self._taken.add(name)
        return name

    def relabel(self, node: Node) -> Node:
        """A copy of a tree, with a fresh name for each loop."""
        if isinstance(node, Leaf):
            return node
        return replace(node, name=self.fresh(node.name), body=tuple(map(self.relabel, node.body)))


class Site(NamedTuple):
    """An access of the source, and the iterations in which it runs."""

    op: MemoryAccess
    subscripts: tuple[Linear | None, ...]  # None where one is not affine
    domain: Domain
    is_certain: bool = True  # false under a condition on data, which may keep it from running


@dataclass(frozen=True, eq=False)
class Nest:
    source: tuple[Operation, ...]  # the adjacent ops that the nest stands for
    body: tuple[Node, ...]
    memory: MemoryModel
    parameters: Parameters
    results: Mapping[Value, Temporary]  # where the values that later ops use are left
    sites: tuple[Site, ...]
    obstacle: Operation | None = None  # an op that can be analysed here, but not regenerated
    is_verbatim: bool = False  # whether loops made from it keep to the source's ops; see `extract`
    memory_spaces: Mapping[Temporary, Attribute | None] = field(default_factory=dict)
    reserved: frozenset[str] = frozenset()  # the names of the function's other loops
    # Legal reorderings have the same dependences, so all versions of a nest share what is known.
    known_dependences: dict[Any, Any] = field(default_factory=dict)

    @cached_property
    def _paths(self) -> dict[Node, tuple[Loop, ...]]:
        paths: dict[Node, tuple[Loop, ...]] = dict.fromkeys(self.body, ())
        for loop in loops(*self.body):
            paths |= dict.fromkeys(loop.body, (*paths[loop], loop))
        return paths

    @cached_property
    def _positions(self) -> dict[Node, int]:
        return {node: position for position, node in enumerate(walk(self.body))}

    def path(self, node: Node) -> tuple[Loop, ...]:
        """The loops around a node, outermost first."""
        return self._paths[node]

    def depth(self, node: Node) -> int:
        return len(self.path(node))

    def common_loops(self, nodes: Collection[Node]) -> tuple[Loop, ...]:
        levels = zip(*map(self.path, nodes), strict=False)
        return tuple(level[0] for level in levels if len(set(level)) == 1)

    def loop(self, name: str) -> Loop:
        named = {loop.name: loop for loop in loops(*self.body)}
        if name not in named:
            message = f"there is no loop {name}; the nest has {', '.join(named)}"
            raise LoopwrightError(message, self.source[0].location)
        return named[name]

    def names(self, without: Node | None = None) -> Names:
        """A source of fresh names for loops and statements, once `without` is gone."""
        gone = set(loops(without)) if without else set()
        own = [
            node.name if isinstance(node, Loop) else node.statement.name
            for node in walk(self.body)
            if node not in gone
        ]
        return Names([*own, *self.reserved])

    def runs_before(self, first: Leaf, second: Leaf) -> isl.Map:
        """The pairs of an instance of `first` and a later instance of `second`."""
        depth = len(self.common_loops([first, second]))
        earlier, later = first.schedule(depth), second.schedule(depth)
        wins_ties = self._positions[first] < self._positions[second]
        return earlier.lex_le_map(later) if wins_ties else earlier.lex_lt_map(later)

    def recheck_rewrites(self) -> None:
        for loop in loops(*self.body):
            if loop.rewrite and loop.rewrite.recheck:
                loop.rewrite.recheck(self, loop)

    def replaced(self, old: Node, *new: Node) -> Nest:
        """The nest with other nodes in the place of one. Nothing is checked."""
        return self.spliced([old], new)

    def siblings(self, node: Node) -> tuple[Node, ...]:
        """The nodes in the same body, itself included."""
        path = self.path(node)
        return path[-1].body if path else self.body

    def spliced(self, old: Sequence[Node], new: Sequence[Node]) -> Nest:
        """The nest with other nodes in the place of adjacent ones. Nothing is checked."""
        siblings = self.siblings(old[0])
        at = siblings.index(old[0])
        body = (*siblings[:at], *new, *siblings[at + len(old) :])
        if path := self.path(old[0]):
            return self.replaced(path[-1], replace(path[-1], body=body))
        return replace(self, body=body)


def chain(headers: Sequence[Loop], body: tuple[Node, ...]) -> tuple[Node, ...]:
    """Loops like `headers`, each directly inside the last, around `body`."""
    for header in reversed(headers):
        body = (replace(header, body=body),)
    return body
