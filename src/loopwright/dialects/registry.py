"""Finds a dialect by name. Its module is imported when a program first uses it."""

from __future__ import annotations

from functools import cache
from importlib import import_module

from loopwright.syntax.dialect import Dialect

# Each is a module or package here, with a `DIALECT`.
OURS = (
    *("affine", "arith", "builtin", "cf", "func", "llvm", "math", "memref", "scf", "ub", "vector"),
    *("gpu", "linalg"),
    *("loopschedule", "ssp"),  # CIRCT's
    "cuda_tile",  # NVIDIA's
)

# The other dialects that mlir-opt 22 registers. Their ops pass through in generic form, and need
# no --allow-unregistered-dialect.
UPSTREAM = """
    acc amdgpu amx arm_neon arm_sme arm_sve async bufferization complex dlti emitc index irdl
    ml_program mpi nvgpu nvvm omp pdl pdl_interp ptr quant rocdl shape shard smt
    sparse_tensor spirv tensor test tosa transform wasmssa x86vector xegpu xevm
"""


def find_dialect(name: str) -> Dialect | None:
    return _load(name) if name in OURS else _passed_through().get(name)


@cache
def _load(name: str) -> Dialect:
    dialect: Dialect = import_module(f"loopwright.dialects.{name}").DIALECT
    return dialect


@cache
def _passed_through() -> dict[str, Dialect]:
    return {name: Dialect(name) for name in UPSTREAM.split()}
