"""Translate a plain Python loop function to C and to Polygeist-style MLIR.

Both compute bit for bit what the function does under NumPy 2, where a Python scalar
takes the type of the array element it meets. A local has one type throughout: the
widest assigned to it. Integer locals name affine expressions and are assigned once.
"""

from .c import to_c
from .mlir import to_mlir

__all__ = ["to_c", "to_mlir"]
