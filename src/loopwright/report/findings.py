"""Why is my loop slow? The reasons, for the statements that take most of a nest's time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from loopwright.analysis.nest import Leaf, Loop, Nest, leaves
from loopwright.optimizer import cost
from loopwright.optimizer.driver import MIN_INSTANCES
from loopwright.optimizer.threads import MIN_CYCLES
from loopwright.targets.cpu import Cpu

from .document import Finding, Prose, listed, say
from .obstacles import chain, scalar_operations, scattered_accesses
from .roofline import Roofline
from .sizes import Sizes, instances
from .spelling import source_name, spell_bytes, spell_count
from .verdicts import telling_dependence

MAX_HOT_LOOPS = 3
HOT_SHARE = 0.1  # of a nest's time


@dataclass(frozen=True)
class Examination:
    """Of a nest as it will run. Loops go by the names of the source's that they came from."""

    nest: Nest
    sizes: Sizes
    cpu: Cpu
    threads: int

    def cycles(self, leaf: Leaf) -> float:
        """A rough cost, to tell which statements matter."""
        lanes = cost.lanes([leaf], self.cpu) if self._marked(leaf, "vector") else 1
        return instances(leaf, self.sizes) * cost.cycles(leaf, self.cpu) / lanes

    def findings(self, roofline: Roofline | None) -> list[Finding]:
        """Those that cost time come first."""
        runs = sum(instances(leaf, self.sizes) for leaf in leaves(*self.nest.body))
        hot = self._hot_leaves()
        if runs < MIN_INSTANCES or not hot:
            detail = say("Its statements run about {} times in all.", runs) if runs > 1 else ()
            return [Finding("note", say("It does too little work to matter."), detail)]
        found = [
            *self._on_vectors([leaf for leaf in hot if self._marked(leaf, "vector")]),
            *(finding for leaf in hot for finding in self._on_inner_loop(leaf)),
            *self._on_threads(hot[0]),
            *self._on_memory(hot[0], roofline),
        ]
        distinct = {finding.headline: finding for finding in found}
        return sorted(distinct.values(), key=lambda each: ("slow", "fast", "note").index(each.tone))

    def _hot_leaves(self) -> list[Leaf]:
        """The dearest statement of each of the dearest innermost loops."""
        costs = {leaf: self.cycles(leaf) for leaf in leaves(*self.nest.body) if leaf.times}
        by_loop: dict[Loop, list[Leaf]] = {}
        for leaf in sorted(costs, key=lambda leaf: -costs[leaf]):
            by_loop.setdefault(self.nest.path(leaf)[-1], []).append(leaf)
        totals = {group[0]: sum(map(costs.__getitem__, group)) for group in by_loop.values()}
        ranked = sorted(totals, key=lambda leaf: -totals[leaf])[:MAX_HOT_LOOPS]
        enough = HOT_SHARE * sum(costs.values())
        return ranked[:1] + [leaf for leaf in ranked[1:] if totals[leaf] >= enough]

    def _marked(self, leaf: Leaf, kind: str) -> Loop | None:
        path = reversed(self.nest.path(leaf))
        return next((loop for loop in path if loop.mode and loop.mode.kind == kind), None)

    def _name(self, loop: Loop) -> str:
        return source_name(self.nest, loop)

    def _on_vectors(self, vectorized: list[Leaf]) -> Iterator[Finding]:
        loops = [loop for leaf in vectorized if (loop := self._marked(leaf, "vector"))]
        if not (loops and loops[0].mode):
            return
        names = list(dict.fromkeys(map(self._name, loops)))
        verb = "runs" if len(names) == 1 else "run"
        width, lanes = loops[0].mode.width or 1, cost.lanes(leaves(loops[0]), self.cpu)
        detail = say("{} iterations go at a time, {} to an instruction.", width, min(width, lanes))
        if (jammed := self._marked(vectorized[0], "jam")) and jammed.mode:
            shared = " They are jammed with {} of {}, which share what is loaded."
            detail += say(shared, jammed.mode.width, self._name(jammed))
        yield Finding("fast", say("{} {} in vectors.", listed(names), (verb,)), detail)

    def _on_inner_loop(self, leaf: Leaf) -> Iterator[Finding]:
        path, jammed = self.nest.path(leaf), self._marked(leaf, "jam")
        group = [node for node in path[-1].body if isinstance(node, Leaf)]
        if vector := self._marked(leaf, "vector"):
            yield from scattered_accesses(self.nest, group, vector, None)
            return
        # A jammed loop is written out, so the one around it is the innermost that remains.
        inner = path[-2] if jammed is path[-1] and len(path) > 1 else path[-1]
        jammed = None if jammed is inner else jammed
        obstacles = [
            *chain(self.nest, inner, jammed, self.cpu),
            *scattered_accesses(self.nest, group, inner, jammed),
            *scalar_operations(group, self._name(inner)),
        ]
        headline = say("{} is left for LLVM to vectorize.", self._name(inner))
        yield from obstacles or [Finding("note", headline, say("Its iterations are independent."))]

    def _on_threads(self, leaf: Leaf) -> Iterator[Finding]:
        if self.threads == 1:
            return
        if shared := self._marked(leaf, "threads"):
            yield Finding(
                "fast", say("Up to {} threads share {}.", self.threads, self._name(shared))
            )
        elif sum(map(self.cycles, leaves(*self.nest.body))) >= 2 * MIN_CYCLES:
            headline = say("It runs on one thread of {}.", self.threads)
            yield Finding("slow", headline, self._why_one_thread(leaf))

    def _why_one_thread(self, leaf: Leaf) -> Prose:
        path = self.nest.path(leaf)
        free = next((loop for loop in path if not telling_dependence(self.nest, loop)), None)
        tied = [self._name(loop) for loop in path[: path.index(free) if free else None]]
        reason = say("The iterations of {} must run in order.", listed(tied)) if tied else ()
        if not free:
            return reason
        repeats = cost.instances(leaf, 0) / max(cost.instances(leaf, len(tied)), 1)
        if not tied or self.cycles(leaf) >= 2 * MIN_CYCLES * repeats:
            advice = "The iterations of {} are independent, so a schedule may parallelize it."
            return (*reason, " " * bool(tied), *say(advice, free.name))
        return (*reason, " What is inside them is too brief to share.")

    def _on_memory(self, leaf: Leaf, roofline: Roofline | None) -> Iterator[Finding]:
        if not roofline or roofline.distinct_bytes <= self.cpu.l2:
            return
        data = (spell_bytes(roofline.distinct_bytes),)
        if roofline.greatest_intensity < roofline.ridge and self._marked(leaf, "vector"):
            detail = say(
                "It moves at least {} for {} operations. Narrower elements would help, and so "
                "would doing more with each element in the same pass.",
                data,
                (spell_count(roofline.operations),),
            )
            yield Finding("slow", say("Memory is the limit, not arithmetic."), detail)
        elif roofline.greatest_intensity >= roofline.ridge and self._is_tiled(leaf):
            detail = say("Its {} do not fit in the cache, so it reuses a part at a time.", data)
            yield Finding("fast", say("It works tile by tile."), detail)

    def _is_tiled(self, leaf: Leaf) -> bool:
        """Whether a loop is cut into tiles, and others come between its two halves."""
        path = self.nest.path(leaf)
        return any(
            inner.tile_size and not inner.mode and self._name(outer) != self._name(inner)
            for outer, inner in pairwise(path)
        )
