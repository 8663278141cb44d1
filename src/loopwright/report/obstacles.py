"""What holds an innermost loop back: a dependence, accesses that jump about, or scalar-only ops."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from loopwright.analysis.dependence import Dependence
from loopwright.analysis.nest import Leaf, Loop, Nest, leaves
from loopwright.analysis.statement import Access, Apply, Index, Load, Store, Temporary
from loopwright.dialects import arith, math
from loopwright.dialects.base import MemoryAccess
from loopwright.dialects.memref.layouts import layout_of
from loopwright.frontend.overflow import is_check
from loopwright.ir.core import Value
from loopwright.ir.types import MemRefType
from loopwright.optimizer import cost
from loopwright.optimizer.cost import Walk
from loopwright.targets.cpu import Cpu
from loopwright.transforms.approximate.rewrite import FORMULAS
from loopwright.transforms.interchange import interchange
from loopwright.transforms.refusal import ScheduleError
from loopwright.transforms.schedule import Step

from .document import Finding, Prose, listed, say
from .spelling import source_name, spell_element, spell_op
from .verdicts import buffer_name, example, telling_dependence


def chain(nest: Nest, loop: Loop, jammed: Loop | None, cpu: Cpu) -> Iterator[Finding]:
    """The dependence that keeps a loop's iterations in order, if there is one."""
    if not (found := telling_dependence(nest, loop)):
        return
    name, through = source_name(nest, loop), buffer_name(found.source_access)
    waits = say("Iterations of {} wait for each other, through {}.", name, through)
    if not found.is_exact:
        headline = say("Iterations of {} may collide in {}, so they run in order.", name, through)
        yield Finding("slow", headline, _doubt(found))
    elif jammed and jammed.mode:
        remedy = "To fill the wait, {} iterations of {} run interleaved."
        yield Finding("note", waits, say(remedy, jammed.mode.width, source_name(nest, jammed)))
    elif found.is_reduction:
        headline = say("{} gathers a total in {}, one term at a time.", name, through)
        yield Finding("note", headline, say("Any order gives the same total, so vectors are safe."))
    elif found.kind == "flow":
        detail = say("{}. That rules out vectors along it.", example(found))
        if _accumulates_floats(found):
            detail += say(
                " Rounding depends on the order, so each term waits some {} cycles for the last. "
                "If the last digits may change, allow fast math.",
                cpu.latency,
            )
        yield Finding("slow", waits, detail)
    else:
        headline = say(
            "Iterations of {} reuse elements of {}, so they run in order.", name, through
        )
        detail = say("{}. Writing to another array would set them free.", example(found))
        yield Finding("slow", headline, detail)


def _doubt(found: Dependence) -> Prose:
    first, second = found.source_access, found.target_access
    for access in first, second:
        if access.coordinates is None and not isinstance(access.op, MemoryAccess):
            return say("Which elements {} touches is not known.", spell_op(access.op))
    if first.buffer is not second.buffer:
        return say("{} and {} may be the same memory.", buffer_name(first), buffer_name(second))
    if any(access.coordinates is None or None in access.coordinates for access in (first, second)):
        return say("A subscript is known only at run time, so two may reach the same element.")
    return say("{}, as that rests on a condition.", example(found))


def _accumulates_floats(found: Dependence) -> bool:
    """Whether the statement is `total = total + term`, or the like."""
    match found.target.statement.roots:
        case (Store(write, Apply(op, operands)),) if op.name in ("arith.addf", "arith.mulf"):
            read = found.target_access
            is_operand = any(isinstance(each, Load) and each.access is read for each in operands)
            return is_operand and read.coordinates == write.coordinates
    return False


def scattered_accesses(
    nest: Nest, group: Sequence[Leaf], loop: Loop, jammed: Loop | None
) -> Iterator[Finding]:
    """An access does no harm if the copies of a `jammed` loop use up the line that it fetches."""
    depth = nest.depth(loop)
    indirect, gapped, across = list[str](), list[str](), list[str]()
    for leaf in group:
        beside = cost.walks(leaf, nest.depth(jammed)) if jammed else {}
        for node in _jumping(leaf, depth):
            if not all(isinstance(part, Index | Value) for part in node.address):
                indirect.append(spell_element(node))
            elif _may_have_gaps(node.access):
                gapped += buffer_name(node.access)
            elif beside.get(node.access) is not Walk.FORWARD:
                across.append(spell_element(node))
    if indirect:
        headline = say("The place of {} comes from data.", listed(indirect))
        detail = "Each such access is checked against the array's size, and may miss the cache."
        yield Finding("slow", headline, say(detail))
    if gapped:
        headline = say("The elements of {} may not be next to each other.", listed(gapped))
        detail = "The last stride is not known to be 1. Pass arrays that are contiguous in C order."
        yield Finding("slow", headline, say(detail))
    if across:
        headline = say(
            "Each {} jumps through memory, in {}.", source_name(nest, loop), listed(across)
        )
        waste = say("A whole cache line is fetched for one element.")
        yield Finding("slow", headline, waste + _better_order(nest, loop))


def _jumping(leaf: Leaf, depth: int) -> list[Load | Store]:
    walks = cost.walks(leaf, depth) if leaf.iterator(depth) else {}
    return [
        node
        for node in leaf.statement.nodes
        if isinstance(node, Load | Store)
        and walks.get(node.access) is Walk.JUMPS
        and not isinstance(node.access.buffer, Temporary)  # which is as small as can be
    ]


def _may_have_gaps(access: Access) -> bool:
    type_ = access.buffer.type if isinstance(access.buffer, Value) else None
    layout = layout_of(type_) if isinstance(type_, MemRefType) else None
    return bool(layout and layout.strides and layout.strides[-1] is None)


def _better_order(nest: Nest, loop: Loop) -> Prose:
    """If the loop around would jump less, whether the two may change places."""
    depth, group = nest.depth(loop), leaves(loop)
    if not depth or not all(leaf.iterator(depth - 1) for leaf in group):
        return ()
    outer = nest.path(loop)[-1]
    theirs, ours = (sum(len(_jumping(leaf, at)) for leaf in group) for at in (depth - 1, depth))
    if theirs >= ours or outer.mode or loop.mode:
        return ()
    step = Step(interchange, (outer.name, loop.name))
    try:
        step.apply(nest)
    except ScheduleError as error:
        return say(" {} would do better innermost, but {}.", outer.name, (error.refusal.cause,))
    return say(" {} is safe, and would jump less.", str(step))


def scalar_operations(group: Sequence[Leaf], loop: str) -> Iterator[Finding]:
    ops = [op for leaf in group for op in cost.operations(leaf) if not cost.has_vector_form(op)]
    if calls := [op for op in ops if op.name in math.CALLS]:
        headline = say("Each {} calls the C library, for {}.", loop, listed(map(spell_op, calls)))
        detail = say("A call takes some {} cycles, and has no vector form.", cost.CALL_CYCLES)
        if all(op.name in FORMULAS for op in calls):
            detail += say(" Fast math puts a formula in its place, if the last digits may change.")
        yield Finding("slow", headline, detail)
    if any(map(is_check, ops)):
        remedy = " Arithmetic in NumPy's types, such as np.int64, wraps round and needs no check."
        detail = say("That rules out vectors." + remedy)
        yield Finding("slow", say("Each {} checks that a number fits its type.", loop), detail)
    if any(isinstance(op, arith.Elementwise) and op.may_fail and not is_check(op) for op in ops):
        headline = say("Each {} divides integers by a number that is not constant.", loop)
        yield Finding("slow", headline, say("There is no vector instruction for that."))
    if others := [spell_op(op) for op in ops if not isinstance(op, arith.Elementwise)]:
        yield Finding("slow", say("There is no vector form of {}.", listed(others)))
