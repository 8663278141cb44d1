"""Whether a branch is worth the copy of a loop that removing it takes."""

from __future__ import annotations

from loopwright.dialects.base import MemoryAccess
from loopwright.dialects.loops import ForLoop
from loopwright.ir.attributes import IntegerAttr
from loopwright.ir.core import Operation

from .scalars import is_tile_op

HINT = "cuda_tile.loop_split"

_HEAVY_NAMES = ("vector.contract", "vector.reduction", "vector.multi_reduction")


def threshold_of(branch: Operation, loop: ForLoop, default: int) -> int:
    """The hint on the branch, or else on the loop, or else on the function."""
    function = next((op for op in loop.ancestors() if op.is_isolated), loop)
    for op in branch, loop, function:
        if isinstance(hint := op.attributes.get(HINT), IntegerAttr):
            return hint.value
        if hint:
            raise op.error(f"expects '{HINT}' to be an integer")
    return default


def pays(branch: Operation, threshold: int) -> bool:
    """Whether an arm holds that many ops or a heavy one. 1 takes any branch, and 0 none."""
    if threshold <= 1:
        return threshold != 0
    arms = [block.without_terminator() for block in branch.blocks()]
    return any(len(arm) >= threshold or any(map(_is_heavy, arm)) for arm in arms)


def _is_heavy(op: Operation) -> bool:
    """An op with regions is an `if`, a loop or a reduction."""
    is_heavy_kind = isinstance(op, MemoryAccess) or is_tile_op(op, "Access", "MatrixProduct")
    return bool(op.regions) or is_heavy_kind or op.name in _HEAVY_NAMES
