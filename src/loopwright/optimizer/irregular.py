"""Threads for loops that are no nests, such as one over sparse rows, or around a `while`."""

from __future__ import annotations

from collections.abc import Iterator

from loopwright.analysis.alias import MemoryModel, is_allocation, is_local_variable
from loopwright.analysis.forms import Forms
from loopwright.analysis.queries import outermost_loops
from loopwright.dialects import affine, scf
from loopwright.dialects.loops import ForLoop
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation
from loopwright.ir.diagnostics import Diagnostic
from loopwright.ir.types import INDEX
from loopwright.transforms.annotations import FALLBACK
from loopwright.transforms.parallel import make_parallel
from loopwright.transforms.parallelize import Parallelizer

from .normalize import find_loaded_offset


def parallelize_irregular(root: Operation, memory: MemoryModel) -> Iterator[Diagnostic]:
    """The outermost of them whose iterations are independent. Yields a remark for each."""
    for loop in outermost_loops(root):
        if FALLBACK in loop.attributes or not _is_irregular(loop):
            continue
        if Parallelizer(memory, reductions=False, max_nested=None).is_independent(loop):
            yield Diagnostic("remark", "threads share out this loop", loop.location)
            make_parallel(_as_affine(loop))
        else:
            yield from parallelize_irregular(loop, memory)


def _is_irregular(loop: ForLoop) -> bool:
    """Whether it holds loops, and something that keeps them from being planned with it."""
    inner, forms = loop.walk()[1:], Forms()
    counters = {op.iv for op in loop.walk() if isinstance(op, ForLoop)}

    def is_obstacle(op: Operation) -> bool:
        if not isinstance(op, ForLoop):
            allocates = any(map(is_allocation, op.results)) and not is_local_variable(op)
            return allocates or isinstance(op, scf.While)
        if isinstance(op.parent, scf.If) and forms.condition(op.parent) is None:
            return True
        range_ = forms.range(op)
        bounds = (*range_.lower, *range_.upper) if range_ else ()
        used = {value for form in bounds for value in form.values()} - counters
        return range_ is None or FALLBACK in op.attributes or any(map(loop.defines, used))

    has_loops = any(isinstance(op, ForLoop | scf.While) for op in inner)
    is_plain = loop.iv.type == INDEX and not loop.inits and forms.range(loop) is not None
    return (
        is_plain and has_loops and bool(any(map(is_obstacle, inner)) or find_loaded_offset([loop]))
    )


def _as_affine(loop: ForLoop) -> affine.For:
    if isinstance(loop, affine.For):
        return loop
    lower, upper = ([form for form in forms if form] for forms in (loop.lower, loop.upper))
    new = Builder.before(loop).add(affine.For.build(lower, upper, loop.constant_step or 1, []))
    new.iv.name = loop.iv.name
    loop.iv.replace_uses(new.iv)
    for op in loop.body.without_terminator():
        Builder(new.body).add(op)
    new.finish([])
    loop.erase()
    return new
