"""The model of cycles, and the search for the design with the fewest.

A design cuts a perfect nest into tiles. Each tile is written out, and is one iteration of a pipeline
that runs through the innermost loops over tiles. Its initiation interval is the greatest of three:

    units         the ops of a kind in a tile, over the units that the budget allows
    ports         the accesses to the busiest bank
    recurrences   a chain's latency within a tile, over the iterations until it is taken up again

So a sum is best unrolled along its own loop, which costs only latency, while other sums fill the
iterations between. Its additions stay in order.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import product
from math import ceil, prod

from loopwright.analysis.dependence import Distance
from loopwright.ir.core import Value
from loopwright.targets.fpga import MULTIPLIES, Fpga

from .kernel import Axis, Carried, Kernel, Vector
from .ports import Banks, Demand, Split, Tile, Traffic

MAX_SIZE = 1200  # the ops and accesses in a tile, which bounds the time to schedule it
SIZE_OF_DOUBLING = 8000  # a design that is larger by this much must be twice as fast
BEAM = 6  # the tiles of each size that the search goes on from
OVERHEAD = 3  # the cycles to enter a pipeline, to load, and to store


@dataclass(frozen=True)
class Design:
    factors: Vector  # the copies along each axis
    order: Vector  # of the loops over tiles, outermost first; axes of one tile have none
    depth: int  # how many of the innermost are one pipeline
    slides: bool  # loaded values are passed on from iteration to iteration
    splits: Mapping[Value, Split]
    ii: int
    cycles: float  # of one run
    size: int


def cost_of(cycles: float, size: int) -> float:
    """Hardware is not free, and buys little in a nest that takes a small share of the cycles."""
    return cycles * (1 + size / SIZE_OF_DOUBLING)


class Model:
    """`others` are the cycles that the rest of the function takes, for each run of the kernel."""

    def __init__(self, kernel: Kernel, fpga: Fpga, banks: Banks, others: float) -> None:
        self.kernel, self.fpga, self.others = kernel, fpga, others
        self._choices = {memory: banks.choices(memory) for memory in kernel.references}
        self._traffic = cache(self._measure)

    def best_designs(self) -> list[Design]:
        """The best design for each tile that is tried, best first. Tiles grow an axis at a time."""
        options = [_factors(axis) for axis in self.kernel.axes]
        first = (1,) * len(options)
        found, levels, seen = list[Design](), {0: [first]}, {first}
        while levels:
            designs = filter(None, map(self._best_for, levels.pop(min(levels))))
            ranked = sorted(designs, key=self.cost)
            found += ranked
            for design, (axis, factors) in product(ranked[:BEAM], enumerate(options)):
                now = design.factors
                for factor in (
                    n for n in factors if now[axis] < n <= 4 * now[axis] or n == factors[-1]
                ):
                    if (grown := (*now[:axis], factor, *now[axis + 1 :])) not in seen:
                        seen.add(grown)
                        levels.setdefault((prod(grown) - 1).bit_length(), []).append(grown)
        return sorted(found, key=self.cost)

    def cost(self, design: Design) -> float:
        return cost_of(design.cycles + self.others, design.size)

    def _best_for(self, factors: Vector) -> Design | None:
        counts = Counter[str]()
        for (mnemonic, axes), count in self.kernel.operations.items():
            counts[mnemonic] += count * prod(factors[axis] for axis in axes)
        if max(counts.total(), prod(factors)) > MAX_SIZE and prod(factors) > 1:
            return None
        ii, axes = self._interval_for_units(counts), self.kernel.axes
        stepping = [n for n, axis in enumerate(axes) if _tiles(axis, factors[n]) > 1]
        designs = [
            self._design(factors, order, depth, slides, ii, counts.total())
            for order in self._orders(stepping)
            if all(_is_kept(each, factors, order) for each in self.kernel.carried)
            for depth, slides in self._pipelines(order)
        ]
        allowed = (each for each in designs if each.size <= MAX_SIZE or prod(factors) == 1)
        return min(allowed, key=self.cost, default=None)

    def _orders(self, stepping: list[int]) -> list[Vector]:
        """As written, with any one loop moved innermost, and with the recurrences outermost."""

        def is_free(axis: int) -> bool:
            return all(each.gaps[axis] == (0, 0) for each in self.kernel.carried if each.latency)

        starts = [stepping, sorted(stepping, key=is_free)]
        sunk = [[*(n for n in start if n != last), last] for start in starts for last in start]
        return list(dict.fromkeys(map(tuple, [stepping, *sunk])))

    def _pipelines(self, order: Vector) -> Iterator[tuple[int, bool]]:
        """Only loops of known extent can be flattened, and then nothing slides."""
        yield from [(1, False), (1, True)] if order else ()
        for depth in range(2, len(order) + 1):
            if any(self.kernel.axes[axis].extent is None for axis in order[-depth:]):
                break
            if depth <= 3 or depth == len(order):
                yield depth, False

    def _design(
        self, factors: Vector, order: Vector, depth: int, slides: bool, ii: int, size: int
    ) -> Design:
        kernel, ports = self.kernel, self.fpga.library.ports
        outer, inner = order[: len(order) - depth], order[len(order) - depth :]
        tile = Tile(factors, frozenset(order), frozenset(inner), order[-1] if slides else None)
        traffic = {
            memory: self._traffic(memory, _seen_by(kernel, memory, tile))
            for memory in kernel.references
        }
        for _, demands in traffic.values():
            ii = max(ii, ceil(min(demand.each for demand in demands) / ports))

        tiles = {n: _tiles(kernel.axes[n], factors[n], is_padded=depth > 1) for n in inner}
        latency = kernel.latency
        for each in kernel.carried:
            if each.latency is not None:
                chain = _links(each, factors) * each.latency
                is_held = each.buffer is None or traffic[each.buffer][0].is_held
                is_passed = slides and each.buffer and not traffic[each.buffer][0].is_tangled
                if distance := _distance(each, factors, order, tiles):
                    ii = max(ii, ceil((chain + (0 if is_held or is_passed else 2)) / distance))
                latency = max(latency, kernel.latency + chain - each.latency)

        runs = prod(_tiles(kernel.axes[n], factors[n], is_padded=False) for n in outer)
        steady = (prod(tiles.values()) - 1) * ii + latency + ii + OVERHEAD
        chosen = {
            memory: min(
                (demand for demand in demands if demand.each <= ii * ports),
                key=lambda d: (
                    prod(d.split.counts) / SIZE_OF_DOUBLING + d.once / (steady + self.others / runs)
                ),
            )
            for memory, (_, demands) in traffic.items()
        }
        cycles = runs * (steady + max((d.once for d in chosen.values()), default=0) / ports)
        size += sum(traffic[m][0].size + prod(d.split.counts) for m, d in chosen.items()) + depth
        splits = {memory: demand.split for memory, demand in chosen.items()}
        return Design(factors, order, depth, slides, splits, ii, cycles, size)

    def _measure(self, memory: Value, tile: Tile) -> tuple[Traffic, list[Demand]]:
        traffic = Traffic(self.kernel.references[memory], tile)
        return traffic, list(traffic.demands(self._choices[memory]))

    def _interval_for_units(self, counts: Counter[str]) -> int:
        """Apart from multipliers, the units that the source's own body needs are always allowed."""
        library, held, ii = self.fpga.library, Counter[str](), 1
        for mnemonic, count in counts.items():
            if circuit := library.circuits.get(mnemonic):
                held.update(dict.fromkeys(circuit.uses, count * circuit.occupancy))
            if mnemonic not in MULTIPLIES and (units := self.fpga.units(mnemonic)):
                own = sum(n for (name, _), n in self.kernel.operations.items() if name == mnemonic)
                ii = max(ii, ceil(count / max(units, own)))
        return max([ii, *(ceil(count / library.resources[name]) for name, count in held.items())])


def _seen_by(kernel: Kernel, memory: Value, tile: Tile) -> Tile:
    """Tiles that differ only along axes that a memory knows nothing of are the same to it."""
    references = kernel.references[memory]
    if len(references) > 1 and any(each.is_write for each in references):
        return tile
    moves = frozenset[int]().union(*(each.moves for each in references))
    factors = tuple(factor if n in moves else 1 for n, factor in enumerate(tile.factors))
    sliding = tile.sliding if tile.sliding in moves else None
    return Tile(factors, tile.stepping & moves, tile.pipelined & moves, sliding)


def _factors(axis: Axis) -> list[int]:
    """Powers of two suit banks, and other divisors leave no ragged edge."""
    if axis.is_ragged:
        return [1]
    extent = axis.extent or round(axis.trips)
    shares = {-(-extent // parts) for parts in (1, 2, 3)} if axis.extent else set()
    return [
        n
        for n in range(1, min(extent, MAX_SIZE) + 1)
        if n.bit_count() == 1 or n in shares or (axis.extent and extent % n == 0) or n in (3, 6, 12)
    ] or [1]


def _tiles(axis: Axis, factor: int, is_padded: bool = True) -> float:
    if axis.extent is None:
        return max(axis.trips / factor + (factor > 1) / 2, 2)
    whole = -(-axis.extent // factor)
    return whole if is_padded else max(1, min(whole, (axis.trips + factor - 1) / factor))


def _is_kept(carried: Carried, factors: Vector, order: Vector) -> bool:
    """Whether the dependence surely runs forwards from tile to tile, or stays within one."""
    for axis in order if carried.is_binding else ():
        least = carried.gaps[axis].least
        if least is None or least < 0:
            return False
        if least >= factors[axis]:
            break
    return True


def _nearest(gap: Distance) -> int:
    if gap.least is not None and gap.least > 0:
        return gap.least
    return gap.greatest if gap.greatest is not None and gap.greatest < 0 else 0


def _links(carried: Carried, factors: Vector) -> int:
    """How often a recurrence goes round within one tile."""
    gaps = list(zip(carried.gaps, factors, strict=True))
    free = prod(factor for gap, factor in gaps if gap != (0, 0) and not _nearest(gap))
    return free * min((-(-n // abs(_nearest(gap))) for gap, n in gaps if _nearest(gap)), default=1)


def _distance(
    carried: Carried, factors: Vector, order: Vector, tiles: Mapping[int, float]
) -> float | None:
    """The fewest iterations of the pipeline that the dependence spans, if it spans any."""
    stride, spans = 1.0, [0.0]
    for axis in reversed(order):
        gap, factor = carried.gaps[axis], factors[axis]
        nearest = _nearest(gap)
        steps = {nearest // factor, -(-nearest // factor)}
        if axis not in tiles:
            if 0 not in steps:
                return None
            continue
        if gap != (0, 0) and not nearest:
            steps |= {1, -(tiles[axis] - 1) if gap.least is None else gap.least // factor}
        spans = [span + step * stride for span in spans for step in steps]
        stride *= tiles[axis]
    return min((span for span in spans if span > 0), default=None)
