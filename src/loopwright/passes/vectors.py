"""The pass that runs a loop's iterations in the lanes of vectors."""

from __future__ import annotations

from loopwright.dialects.func import Func
from loopwright.ir.diagnostics import UsageError
from loopwright.transforms.legalize import legalize
from loopwright.transforms.vectorize.choose import VectorOptions, vectorize_nests

from .context import Context

MAX_WIDTH = 4096


def vectorize(
    function: Func,
    context: Context,
    virtual_vector_size: tuple[int, ...],
    test_fastest_varying: tuple[int, ...],
    vectorize_reductions: bool,
) -> None:
    owner = "pass 'affine-super-vectorize'"
    if len(virtual_vector_size) > 1 or len(test_fastest_varying) > 1:
        raise UsageError(f"{owner} makes vectors of one dimension, so its lists take one number")
    if not virtual_vector_size:
        return  # as upstream
    if (width := virtual_vector_size[0]) > MAX_WIDTH:
        raise UsageError(f"option 'virtual-vector-size' of {owner} can be at most {MAX_WIDTH}")
    axis = next(iter(test_fastest_varying), None)
    options = VectorOptions(width, axis, vectorize_reductions, context.fast_math)
    for error in vectorize_nests(function, context.memory_of(function), options):
        context.remark(error.as_remark())
    legalize(function)
