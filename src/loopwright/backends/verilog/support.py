"""Which ops and types have a circuit. Whether an op has a unit is asked when it is planned."""

from __future__ import annotations

from loopwright.backends.calling import argument_error
from loopwright.dialects import affine, arith, cf, func, memref, scf
from loopwright.dialects.scalars.floats import FORMATS
from loopwright.ir.core import Operation
from loopwright.ir.diagnostics import LoopwrightError, note
from loopwright.ir.types import F32, F64, IndexType, IntegerType, MemRefType, Type
from loopwright.syntax.attribute_printer import type_text
from loopwright.transforms.approximate.rewrite import FORMULAS

MAX_WIDTH = 256  # twice that is the most on which Verilator does signed arithmetic

_ON_SCALARS = (
    *(arith.Constant, arith.Elementwise, cf.Assert, affine.Apply, affine.Min, affine.Max),
    *(affine.DelinearizeIndex, affine.LinearizeIndex, affine.For, affine.If, affine.Yield),
    *(scf.For, scf.If, scf.While, scf.Condition, scf.Yield),
)
_ON_MEMREFS = (
    *(memref.Load, memref.Store, affine.Load, affine.Store),
    *(memref.Allocation, memref.GetGlobal, memref.View, func.Return),
)


def no_circuit(op: Operation, detail: str = "") -> LoopwrightError:
    has_formula = op.name in FORMULAS and op.results[0].type in (F32, F64)
    notes = [note("with fast math it is approximated by ops that have one")] * has_formula
    return LoopwrightError(f"there is no circuit for '{op.name}'{detail}", op.location, *notes)


def check_supported(function: func.Func) -> None:
    for argument in function.body.arguments:
        if not _is_supported(argument.type):
            raise argument_error(
                argument, f"is {type_text(argument.type)}, which no port can carry"
            )
    for op in function.walk()[1:]:
        if isinstance(op, func.Call):
            raise no_circuit(op, f": @{op.callee} has no body, or one of several blocks")
        if not isinstance(op, _ON_SCALARS + _ON_MEMREFS):
            raise no_circuit(op)
        for value in (*op.operands, *op.results):
            if isinstance(value.type, MemRefType) and not isinstance(op, _ON_MEMREFS):
                raise no_circuit(op, " on memrefs: which RAM is accessed must be fixed")
            if not _is_supported(value.type):
                raise no_circuit(op, f" on {type_text(value.type)}")


def _is_supported(type_: Type) -> bool:
    scalar = type_.element if isinstance(type_, MemRefType) else type_
    if isinstance(scalar, IntegerType | IndexType):
        return 0 < scalar.width <= MAX_WIDTH
    return scalar in FORMATS
