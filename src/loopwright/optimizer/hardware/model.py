"""The model of cycles, and the search for the design with the fewest.

A design cuts a perfect nest into tiles. A tile is written out as one iteration of a pipeline that
runs through the innermost loops over tiles. Its initiation interval is the greatest of three:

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

from loopwright.ir.core import Value
from loopwright.targets.fpga import Fpga

from .kernel import Axis, Kernel, Vector
from .layout import Layout, Tile, is_kept, tiles
from .ports import Banks, Demand, Split, Traffic

MAX_SIZE = 1200  # the ops and accesses in a tile, which bounds the time to schedule it
MAX_TANGLED = 32  # accesses in a tile of which each pair needs a proof of its own
SIZE_OF_DOUBLING = 8000  # a design that is larger by this much must be twice as fast
SIZE_OF_BANK = 3  # beside that of an op
BEAM = 6  # the tiles of each size that the search goes on from
OVERHEAD = 3  # the cycles to enter a pipeline, to load, and to store
THROUGH_MEMORY = 3  # the cycles to store a value and load it again, and one to find a free port


@dataclass(frozen=True)
class Design:
    layout: Layout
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
                now = design.layout.factors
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
        for (mnemonic, moves), count in self.kernel.operations.items():
            counts[mnemonic] += count * prod(factors[axis] for axis in moves)
        copies = prod(factors)
        tangled = copies * sum(len(self.kernel.references[each]) for each in self.kernel.tangled)
        if copies > 1 and (max(counts.total(), copies) > MAX_SIZE or tangled > MAX_TANGLED):
            return None
        ii, axes = self._interval_for_units(counts), self.kernel.axes
        stepping = [n for n, axis in enumerate(axes) if tiles(axis, factors[n]) > 1]
        layouts = [
            Layout(axes, factors, order, depth, slides)
            for order in self._orders(stepping)
            if all(is_kept(each, factors, order) for each in self.kernel.carried)
            for depth, slides in self._pipelines(order)
        ]
        best = None
        for layout in sorted(layouts, key=lambda each: each.cycles(ii, self.kernel.latency)):
            if best and layout.cycles(ii, self.kernel.latency + ii + OVERHEAD) >= best.cycles:
                break
            design = self._design(layout, ii, counts.total())
            if design.size <= MAX_SIZE or copies == 1:
                best = min(filter(None, [best, design]), key=self.cost)
        return best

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

    def _design(self, layout: Layout, ii: int, size: int) -> Design:
        kernel, ports = self.kernel, self.fpga.library.ports
        traffic = {m: self._traffic(m, _seen_by(kernel, m, layout.tile)) for m in kernel.references}
        for each in traffic.values():
            ii = max(ii, ceil(min(demand.each for demand in each.demands) / ports))

        latency = kernel.latency
        for carried in kernel.carried:
            if carried.latency is not None:
                chain = layout.links(carried) * carried.latency
                latency = max(latency, kernel.latency + chain - carried.latency)
                if own := carried.buffer and traffic[carried.buffer]:
                    is_passed = own.is_held or (layout.slides and not own.is_tangled)
                    chain += 0 if is_passed else THROUGH_MEMORY
                if distance := layout.distance(carried):
                    ii = max(ii, ceil(chain / distance))
        latency += ii + OVERHEAD

        def price(demand: Demand) -> float:
            cycles = layout.cycles(ii, latency + demand.once / ports) + self.others
            return cost_of(cycles, SIZE_OF_BANK * prod(demand.split.counts))

        chosen = {
            memory: min((demand for demand in each.demands if demand.each <= ii * ports), key=price)
            for memory, each in traffic.items()
        }
        latency += max((demand.once for demand in chosen.values()), default=0) / ports
        size += sum(each.size for each in traffic.values()) + layout.depth
        size += SIZE_OF_BANK * sum(prod(demand.split.counts) for demand in chosen.values())
        splits = {memory: demand.split for memory, demand in chosen.items()}
        return Design(layout, splits, ii, layout.cycles(ii, latency), size)

    def _measure(self, memory: Value, tile: Tile) -> Traffic:
        return Traffic(self.kernel, memory, tile, self._choices[memory])

    def _interval_for_units(self, counts: Counter[str]) -> int:
        library, held = self.fpga.library, Counter[str]()
        for mnemonic, count in counts.items():
            if circuit := library.circuits.get(mnemonic):
                held.update(dict.fromkeys(circuit.uses, count * circuit.occupancy))
        return max([1, *(ceil(count / library.resources[name]) for name, count in held.items())])


def _seen_by(kernel: Kernel, memory: Value, tile: Tile) -> Tile:
    """Tiles that differ only along axes that a memory knows nothing of are the same to it."""
    if memory in kernel.tangled:
        return tile
    moves = frozenset[int]().union(*(each.moves for each in kernel.references[memory]))
    factors = tuple(factor if n in moves else 1 for n, factor in enumerate(tile.factors))
    sliding = tile.sliding if tile.sliding in moves else None
    return Tile(factors, tile.stepping & moves, tile.pipelined & moves, sliding)


def _factors(axis: Axis) -> list[int]:
    """Powers of two suit banks, and other divisors leave no ragged edge.

    An extent that is not known would take a divider to be cut into any but powers of two.
    """
    if axis.is_ragged:
        return [1]
    extent = axis.extent or round(axis.trips)
    shares = {-(-extent // parts) for parts in (1, 2, 3)}
    return [
        n
        for n in range(1, min(extent, MAX_SIZE) + 1)
        if n.bit_count() == 1
        or (axis.extent and (n in shares or extent % n == 0 or n in (3, 6, 12)))
    ] or [1]
