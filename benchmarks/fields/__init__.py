"""Kernels from other fields than PolyBench's, as people write them. Each works in place."""

from . import learning, physics, sequences, signals
from .cases import KERNELS, inputs

__all__ = ["KERNELS", "inputs", "learning", "physics", "sequences", "signals"]
