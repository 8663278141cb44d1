"""Why is my loop slow? The reasons, for the statements that take most of a nest's time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from loopwright.analysis.dependence import Dependence
from loopwright.analysis.nest import Leaf, Loop, Nest, leaves
from loopwright.analysis.statement import Access, Apply, Index, Load, Store, Temporary
from loopwright.dialects import arith, math
from loopwright.dialects.base import MemoryAccess
from loopwright.ir.attributes import strided_layout
from loopwright.ir.core import Value
from loopwright.ir.types import MemRefType
from loopwright.optimizer import cost
from loopwright.optimizer.cost import Walk
from loopwright.optimizer.driver import MIN_INSTANCES
from loopwright.optimizer.record import NestRecord
from loopwright.optimizer.threads import MIN_CYCLES
from loopwright.targets.cpu import Cpu

from .document import Finding, Prose, listed, say
from .refusals import example_of
from .roofline import Roofline
from .sizes import Sizes, instances
from .spelling import spell_element, spell_op
from .verdicts import buffer_name, telling_dependence

MAX_HOT_LOOPS = 3
HOT_SHARE = 0.1  # of a nest's time


@dataclass(frozen=True)
class Examination:
    """Of a nest as it will run."""

    record: NestRecord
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
            detail = say("Its statements run about {} times in all.", runs) if runs else ()
            return [Finding("note", say("It does too little work to matter."), detail)]
        found = [
            *(finding for leaf in hot for finding in self._on_inner_loop(leaf)),
            *self._on_threads(hot[0]),
            *self._on_memory(hot[0], roofline),
        ]
        distinct = {finding.headline: finding for finding in found}
        return sorted(distinct.values(), key=lambda finding: finding.tone != "slow")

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
        """The loop round a statement that has this mark, unless the mark was dropped."""
        dropped = {
            mark.message.partition(": ")[0].split()[-1] for mark in self.record.dropped_marks
        }
        marked = (loop for loop in self.nest.path(leaf) if loop.mode and loop.mode.kind == kind)
        return next((loop for loop in marked if loop.name not in dropped), None)

    # The innermost loop

    def _on_inner_loop(self, leaf: Leaf) -> Iterator[Finding]:
        inner, jammed = self.nest.path(leaf)[-1], self._marked(leaf, "jam")
        group = [node for node in inner.body if isinstance(node, Leaf)]
        if vector := self._marked(leaf, "vector"):
            yield _in_vectors(vector, jammed)
            yield from _scattered_accesses(group, vector, self.nest.depth(vector))
            return
        obstacles = [
            *_dependence(telling_dependence(self.nest, inner), inner, jammed, self.cpu),
            *_scattered_accesses(group, inner, self.nest.depth(inner)),
            *_scalar_operations(group, inner),
        ]
        yield from obstacles or [
            Finding(
                "note",
                say("{} is left for LLVM to vectorize.", inner.name),
                say("Its iterations are independent, so vectors are safe."),
            )
        ]

    # The rest of the machine

    def _on_threads(self, leaf: Leaf) -> Iterator[Finding]:
        if shared := self._marked(leaf, "threads"):
            yield Finding("fast", say("Up to {} threads share {}.", self.threads, shared.name))
            return
        if self.threads == 1 or sum(map(self.cycles, leaves(*self.nest.body))) < MIN_CYCLES:
            return
        path = self.nest.path(leaf)
        free = next((loop for loop in path if not telling_dependence(self.nest, loop)), None)
        tied = [loop.name for loop in path[: path.index(free) if free else None]]
        reasons = say("The iterations of {} must run in order. ", listed(tied)) if tied else ()
        if free:
            repeats = cost.instances(leaf, 0) / max(cost.instances(leaf, path.index(free)), 1)
            is_brief = self.cycles(leaf) < 2 * MIN_CYCLES * repeats
            end = "but one run of it is too brief to share" if is_brief else "so threads are safe"
            reasons += say("Those of {} are independent, {}.", free.name, (end,))
        yield Finding("slow", say("It runs on one thread of {}.", self.threads), reasons)

    def _on_memory(self, leaf: Leaf, roofline: Roofline | None) -> Iterator[Finding]:
        if not roofline or roofline.distinct_bytes <= self.cpu.l2:
            return
        data = (spell_bytes(roofline.distinct_bytes),)
        if roofline.greatest_intensity < roofline.ridge and self._marked(leaf, "vector"):
            yield Finding(
                "slow",
                say("Memory is the limit, not arithmetic."),
                say(
                    "It moves at least {} for {} operations. Narrower elements would help, and so "
                    "would doing more with each element in the same pass.",
                    data,
                    (spell_count(roofline.operations),),
                ),
            )
        elif tiles := [loop for loop in self.nest.path(leaf) if loop.tile_size and not loop.mode]:
            names = listed(loop.name for loop in tiles)
            yield Finding("fast", say("It works through its {} in tiles, of {}.", data, names))


def _in_vectors(vector: Loop, jammed: Loop | None) -> Finding:
    assert vector.mode
    headline = say("{} runs in vectors, {} iterations at a time.", vector.name, vector.mode.width)
    if not (jammed and jammed.mode):
        return Finding("fast", headline)
    detail = "{} iterations of {} run together, and share what they load."
    return Finding("fast", headline, say(detail, jammed.mode.width, jammed.name))


def _dependence(
    found: Dependence | None, loop: Loop, jammed: Loop | None, cpu: Cpu
) -> Iterator[Finding]:
    if not found:
        return
    through, example = buffer_name(found.source_access), (example_of(found),)
    if not found.is_exact:
        headline = say(
            "Iterations of {} may collide in {}, so they run in order.", loop.name, through
        )
        yield Finding("slow", headline, say("{} {}.", _doubt(found), example))
    elif found.is_reduction:
        headline = say("{} is a reduction into {}, in any order.", loop.name, through)
        yield Finding("note", headline, say("LLVM may keep partial results in vectors."))
    elif jammed and jammed.mode:
        headline = say("Iterations of {} wait for each other, through {}.", loop.name, through)
        detail = "That rules out vectors. To fill the wait, {} iterations of {} run interleaved."
        yield Finding("note", headline, say(detail, jammed.mode.width, jammed.name))
    elif found.kind == "flow":
        headline = say("Iterations of {} wait for each other, through {}.", loop.name, through)
        detail = say("{}. That rules out vectors.", example)
        if _accumulates_floats(found):
            detail += say(
                " Rounding depends on the order, so each step waits some {} cycles for the last. "
                "If the last digits may change, allow fast math.",
                cpu.latency,
            )
        yield Finding("slow", headline, detail)
    else:
        headline = say("Iterations of {} reuse elements of {}.", loop.name, through)
        detail = say("{}. Writing to another array would make them independent.", example)
        yield Finding("slow", headline, detail)


def _doubt(found: Dependence) -> Prose:
    first, second = found.source_access, found.target_access
    for access in first, second:
        if access.coordinates is None and not isinstance(access.op, MemoryAccess):
            return say("What {} touches is not known:", spell_op(access.op))
    if first.buffer is not second.buffer:
        return say("{} and {} may be the same memory:", buffer_name(first), buffer_name(second))
    if first.is_certain and second.is_certain:
        return say("A subscript is known only at run time:")
    return say("A condition is known only at run time:")


def _accumulates_floats(found: Dependence) -> bool:
    """Whether the statement is `total = total + term`, or the like."""
    match found.target.statement.roots:
        case (Store(write, Apply(op, operands)),) if op.name in ("arith.addf", "arith.mulf"):
            read = found.target_access
            is_operand = any(isinstance(each, Load) and each.access is read for each in operands)
            return is_operand and read.coordinates == write.coordinates
    return False


def _scattered_accesses(group: Sequence[Leaf], loop: Loop, depth: int) -> Iterator[Finding]:
    kinds: dict[str, list[str]] = {"indirect": [], "gaps": [], "across": []}
    for leaf in group:
        walks = cost.walks(leaf, depth)
        for node in leaf.statement.nodes:
            if not (isinstance(node, Load | Store) and walks[node.access] is Walk.JUMPS):
                continue
            if kind := _kind_of_jump(leaf, node, depth):
                kinds[kind].append(spell_element(node))
    if names := kinds["indirect"]:
        headline = say("Where {} lies is known only at run time.", listed(names))
        detail = "Each access is checked against the array's size, and may miss the cache."
        yield Finding("slow", headline, say(detail))
    if names := kinds["gaps"]:
        headline = say("The elements of {} may not be next to each other.", listed(names))
        detail = "Its stride is not known to be 1. Pass an array that is contiguous in C order."
        yield Finding("slow", headline, say(detail))
    if names := kinds["across"]:
        headline = say("{} jumps through memory with each {}.", listed(names), loop.name)
        detail = "A cache line is fetched for each element. It is best if the innermost loop "
        yield Finding("slow", headline, say(f"{detail}moves the last subscript, by one."))


def _kind_of_jump(leaf: Leaf, node: Load | Store, depth: int) -> str | None:
    """None if it does no harm: a temporary is as small as can be, and interleaved rows are few."""
    access = node.access
    if isinstance(access.buffer, Temporary) or not leaf.iterator(depth):
        return None
    if not all(isinstance(part, Index | Value) for part in node.address):
        return "indirect"
    return "gaps" if _may_have_gaps(access) else "across"


def _may_have_gaps(access: Access) -> bool:
    type_ = access.buffer.type if isinstance(access.buffer, Value) else None
    layout = strided_layout(type_) if isinstance(type_, MemRefType) else None
    return bool(layout and layout.strides and layout.strides[-1] is None)


def _scalar_operations(group: Sequence[Leaf], loop: Loop) -> Iterator[Finding]:
    ops = [op for leaf in group for op in cost.operations(leaf) if not cost.has_vector_form(op)]
    if calls := [spell_op(op) for op in ops if op.name in math.CALLS]:
        headline = say("Each {} calls the C library, for {}.", loop.name, listed(calls))
        detail = "A call takes some {} cycles. A vector version would change the last digits."
        yield Finding("slow", headline, say(detail, cost.CALL_CYCLES))
    if checked := [spell_op(op) for op in ops if isinstance(op, arith.Elementwise) and op.may_fail]:
        headline = say("Each {} divides integers, in {}.", loop.name, listed(checked))
        yield Finding("slow", headline, say("There is no vector instruction for that."))
    if others := [spell_op(op) for op in ops if not isinstance(op, arith.Elementwise)]:
        yield Finding("note", say("{} has no vector form.", listed(others)))


def spell_count(number: float) -> str:
    for size, word in (1e12, "trillion"), (1e9, "billion"), (1e6, "million"):
        if number >= size:
            return f"{number / size:.3g} {word}"
    return f"{number:,.0f}"


def spell_bytes(count: int) -> str:
    for size, unit in (1e9, "GB"), (1e6, "MB"), (1e3, "kB"):
        if count >= size:
            return f"{count / size:.3g} {unit}"
    return f"{count} bytes"
