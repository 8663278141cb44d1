"""Questions about how the loops in the IR nest."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from loopwright.dialects import affine, scf
from loopwright.dialects.base import is_pure
from loopwright.dialects.loops import ForLoop
from loopwright.ir.core import Operation, Value


def holds_loops(op: Operation) -> bool:
    """Whether `op` is a loop, or has one inside."""
    return any(isinstance(inner, ForLoop | scf.While) for inner in op.walk())


def is_innermost(loop: ForLoop) -> bool:
    return not any(map(holds_loops, loop.body))


def outermost(root: Operation, is_wanted: Callable[[Operation], bool]) -> Iterator[Operation]:
    """The wanted ops inside `root` that no other wanted op holds."""
    for block in root.blocks():
        for op in block:
            if is_wanted(op):
                yield op
            elif op.regions:
                yield from outermost(op, is_wanted)


def outermost_loops(
    root: Operation, is_skipped: Callable[[Operation], bool] = lambda op: False
) -> list[ForLoop]:
    """The loops inside `root` that no other loop inside it holds.

    Other functions do not count, nor does a skipped op or what is in it.
    """
    found = outermost(root, lambda op: isinstance(op, ForLoop) or op.is_isolated or is_skipped(op))
    return [op for op in found if isinstance(op, ForLoop) and not is_skipped(op)]


def outermost_affine_loops(root: Operation) -> list[affine.For]:
    """The same for `affine.for` alone, which may lie in loops of other dialects."""
    return [
        found
        for loop in outermost_loops(root)
        for found in ([loop] if isinstance(loop, affine.For) else outermost_affine_loops(loop))
    ]


def loops_by_depth(root: Operation) -> list[list[ForLoop]]:
    """The outermost loops inside `root`, then those just inside them, and so on."""
    levels, level = [], outermost_loops(root)
    while level:
        levels.append(level)
        level = [inner for loop in level for inner in outermost_loops(loop)]
    return levels


def perfect_nest(loop: ForLoop) -> list[ForLoop]:
    """`loop`, and the loops under it for as long as each is all that the last one holds."""
    nest = [loop]
    while len(ops := nest[-1].body.without_terminator()) == 1 and isinstance(ops[0], ForLoop):
        nest.append(ops[0])
    return nest


def tileable_bands(root: Operation) -> list[list[ForLoop]]:
    """The perfect nest at each outermost loop. Whether dependences allow tiles is not asked."""
    return [perfect_nest(loop) for loop in outermost_loops(root)]


def enclosing_loops(op: Operation) -> list[ForLoop]:
    """The loops around an op, outermost first."""
    return [outer for outer in op.ancestors() if isinstance(outer, ForLoop)][::-1]


def invariant_loops(value: Value) -> list[ForLoop]:
    """The loops around a value's definition whose iterations it does not depend on.

    For `i + k` in loops i, j and k that is j. What comes from memory may vary with any loop.
    """
    place = value.op or (value.block.parent if value.block else None)
    varying: set[Operation] = set()
    pending, seen = [value], {value}
    while pending:
        current = pending.pop()
        op = current.op or (current.block.parent if current.block else None)
        if isinstance(op, ForLoop) and current is op.iv:
            varying.add(op)
        elif op and current.op and is_pure(op):
            pending += [operand for operand in op.inputs() if operand not in seen]
            seen.update(op.inputs())
        elif op:
            varying.update(op.ancestors(), () if current.op else [op])
    return [loop for loop in enclosing_loops(place) if loop not in varying] if place else []
