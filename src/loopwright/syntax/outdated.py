"""Spellings that MLIR has dropped, and what to write in their place."""

from __future__ import annotations

from collections.abc import Callable

# Ops of the old standard dialect went to these. `constant` is arith's far more often than func's.
_HEIRS = ("arith", "func", "memref", "cf", "math")
_RENAMED = {
    "and": "arith.andi",
    "or": "arith.ori",
    "xor": "arith.xori",
    "divi_signed": "arith.divsi",
    "divi_unsigned": "arith.divui",
    "remi_signed": "arith.remsi",
    "remi_unsigned": "arith.remui",
    "shift_left": "arith.shli",
    "shift_right_signed": "arith.shrsi",
    "shift_right_unsigned": "arith.shrui",
    "sexti": "arith.extsi",
    "zexti": "arith.extui",
    "fpext": "arith.extf",
    "fptrunc": "arith.truncf",
    "ceilf": "math.ceil",
    "floorf": "math.floor",
    "memref_cast": "memref.cast",
    "global_memref": "memref.global",
    "get_global_memref": "memref.get_global",
    "builtin.func": "func.func",
    "arith.maxf": "arith.maximumf",
    "arith.minf": "arith.minimumf",
    "math.abs": "math.absf",
    "affine.terminator": "affine.yield",
}


def cure_for_op(word: str, is_known: Callable[[str], object]) -> str | None:
    """What to tell someone who wrote `word` for an op, if it is an old name of one."""
    word = word.removeprefix("std.")
    if word.startswith("loop.") and is_known(name := word.replace("loop", "scf", 1)):
        return f"write '{name}': MLIR has renamed this op"
    if word in _RENAMED:
        return f"write '{_RENAMED[word]}': MLIR has renamed this op"
    if heir := next(filter(is_known, (f"{dialect}.{word}" for dialect in _HEIRS)), None):
        return f"write '{heir}': MLIR has required the dialect's name since 2022"
    return None
