"""What every back end agrees on: which function runs, what it may be given, and how it fails."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loopwright.dialects import builtin, func, math
from loopwright.dialects.kinds import is_signless
from loopwright.dialects.scalars import libm
from loopwright.ir.core import Operation, Value
from loopwright.ir.diagnostics import ExecutionError, Location, LoopwrightError
from loopwright.ir.types import (
    F32,
    F64,
    FloatType,
    FunctionType,
    IndexType,
    IntegerType,
    MemRefType,
    Type,
    UnrankedMemRefType,
)

Array = NDArray[Any]
Argument = int | float | Array

MAX_CALL_DEPTH = 1000
ASSERTION_FAILED = "assertion failed: "


class ArgumentError(LoopwrightError, TypeError):
    """A function was given what its signature does not allow."""


class ReadOnlyError(ArgumentError, ValueError):
    """An array that a function may write is read-only. NumPy calls that a ValueError."""


class SubscriptError(ExecutionError, IndexError):
    """A running program used a subscript that is out of range."""


class DivisionError(ExecutionError, ZeroDivisionError):
    """A running program divided an integer by zero."""


class UnknownMeaningError(ExecutionError):
    """A program uses an op, a function or a global that we have no definition of."""


def find_entry(module: builtin.Module, name: str | None = None) -> func.Func:
    """The function called `name`; without a name, @main, or else the only public one."""
    defined = {
        op.symbol: op for op in module.body if isinstance(op, func.Func) and not op.is_declaration
    }
    wanted = "main" if name is None else name.removeprefix("@")
    if wanted in defined:
        return defined[wanted]
    candidates = [op for op in defined.values() if op.is_public] or list(defined.values())
    if name is None and len(candidates) == 1:
        return candidates[0]
    if not defined:
        is_nesting = any(isinstance(op, builtin.Module) for op in module.body)
        aside = ": those of the modules inside it cannot be entries" * is_nesting
        raise LoopwrightError(f"the module defines no function to run{aside}", module.location)
    choices = ", ".join(f"@{symbol}" for symbol in defined)
    raise LoopwrightError(f"@{wanted} is not defined; choose the entry from {choices}")


def is_libm(function: func.Func) -> bool:
    """Whether a declaration is that of a C math function, such as `@expf(f32) -> f32`.

    Front ends for C leave such calls. No other function outside the module may be called.
    """
    arities = math.LIBM_WITHOUT_OPS | {
        name: math.DIALECT.ops[op].shape.operands.start  # type: ignore[attr-defined]
        for op, name in math.LIBM_NAMES.items()
    }
    return any(
        function.function_type == FunctionType((real,) * arity, (real,))
        for name, arity in arities.items()
        for real in (F32, F64)
        if function.symbol == libm.symbol(name, real)
    )


# Arguments


def dtype_of(type_: Type, location: Location | None = None) -> np.dtype[Any]:
    """The NumPy type that holds a scalar of `type_`."""
    dtype = find_dtype(type_)
    if dtype is None:
        raise ArgumentError(_NO_DTYPE, location)
    return dtype


def find_dtype(type_: Type) -> np.dtype[Any] | None:
    match type_:
        case IndexType():
            return np.dtype(np.int64)
        case IntegerType(1):
            return np.dtype(np.bool_)
        case IntegerType(8 | 16 | 32 | 64 as width, signedness):
            return np.dtype(f"uint{width}" if signedness == "u" else f"int{width}")
        case FloatType("f16" | "f32" | "f64", width):
            return np.dtype(f"float{width}")
    return None


_NO_DTYPE = "only i1, i8 to i64, index, f16, f32, f64 and memrefs of them can be passed or returned"


def argument_name(parameter: Value) -> str:
    """What the user calls a function's parameter, without the `%`."""
    return parameter.name or f"arg{parameter.index}"


def argument_error(
    parameter: Value, problem: str, kind: type[ArgumentError] = ArgumentError
) -> ArgumentError:
    function = parameter.block and parameter.block.parent
    assert isinstance(function, func.Func)
    message = f"argument %{argument_name(parameter)} of @{function.symbol} {problem}"
    return kind(message, function.location)


def parameter_dtype(parameter: Value) -> np.dtype[Any]:
    """The NumPy type of a scalar parameter, or of the elements of a memref."""
    type_ = parameter.type
    is_memref = isinstance(type_, MemRefType | UnrankedMemRefType)
    dtype = find_dtype(type_.element if is_memref else type_)  # type: ignore[attr-defined]
    if dtype is None:
        raise argument_error(parameter, f"has a type that NumPy lacks: {_NO_DTYPE}")
    return dtype


def check_arguments(function: func.Func, arguments: Sequence[object]) -> list[Any]:
    """The arguments as back ends take them: see `check_argument`."""
    parameters = function.body.arguments
    if len(arguments) != len(parameters):
        raise ArgumentError(
            f"@{function.symbol} takes {len(parameters)} argument{'s' * (len(parameters) != 1)}, "
            f"but was given {len(arguments)}",
            function.location,
        )
    return list(map(check_argument, parameters, arguments))


def check_argument(parameter: Value, argument: object) -> Argument:
    """A Python number as the IR holds it, or the caller's own memory under the exact dtype."""
    dtype = parameter_dtype(parameter)
    if isinstance(parameter.type, MemRefType | UnrankedMemRefType):
        return _check_array(parameter, argument, dtype)
    if isinstance(argument, np.generic | np.ndarray) and argument.ndim == 0:
        argument = argument.item()
    if dtype.kind == "f":
        return _check_float(parameter, argument, dtype)
    return _check_integer(parameter, argument, dtype)


def _check_float(parameter: Value, argument: object, dtype: np.dtype[Any]) -> float:
    if not isinstance(argument, numbers.Real):
        raise argument_error(parameter, f"must be a number, not {type(argument).__name__}")
    try:
        with np.errstate(over="raise"):
            return float(dtype.type(float(argument)))
    except (OverflowError, FloatingPointError):
        raise argument_error(parameter, f"is too large for {dtype}") from None


def _check_integer(parameter: Value, argument: object, dtype: np.dtype[Any]) -> int:
    if not isinstance(argument, numbers.Integral):
        raise argument_error(parameter, f"must be an integer, not {type(argument).__name__}")
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    top = high - low if is_signless(parameter.type) else high  # 255 and -1 are the same i8
    number = int(argument)
    if not low <= number <= top:
        raise argument_error(parameter, f"must lie between {low} and {top}")
    return number if number <= high else number + 2 * low


def _check_array(parameter: Value, argument: object, dtype: np.dtype[Any]) -> Array:
    type_ = parameter.type
    assert isinstance(type_, MemRefType | UnrankedMemRefType)
    if not isinstance(argument, np.ndarray):
        raise argument_error(parameter, f"must be a NumPy array, not {type(argument).__name__}")
    array = np.asarray(argument)
    if is_signless(type_.element) and dtype.kind == "i" and array.dtype == f"u{dtype.itemsize}":
        array = array.view(dtype)
    if array.dtype != dtype:
        raise argument_error(parameter, f"must hold {dtype}, not {array.dtype}")
    if isinstance(type_, MemRefType) and not fits(array.shape, type_):
        wanted, given = spell_shape(type_.shape), spell_shape(array.shape)
        raise argument_error(parameter, f"must have shape {wanted}, not {given}")
    return array


def fits(shape: Sequence[int], type_: MemRefType) -> bool:
    """Whether a memref of this type can have this shape."""
    return len(shape) == type_.rank and all(
        static in (None, extent) for static, extent in zip(type_.shape, shape, strict=True)
    )


def spell_shape(shape: Sequence[int | None]) -> str:
    return "x".join("?" if extent is None else str(extent) for extent in shape) or "()"


# Run-time errors. Each gives the exception for the caller to raise.


def out_of_range(op: Operation, subscripts: Sequence[int], shape: Sequence[int]) -> ExecutionError:
    message = f"subscript {list(subscripts)} is out of range for shape {spell_shape(shape)}"
    return SubscriptError(message, op.location)


def view_out_of_range(
    op: Operation, sizes: Sequence[int | None], shape: Sequence[int]
) -> ExecutionError:
    """A view with these `sizes` does not lie within a source of this `shape`."""
    view, source = spell_shape(sizes), spell_shape(shape)
    message = f"a view of shape {view} does not fit its source, of shape {source}"
    if view == source:
        message += ", with this offset and these strides"
    return ExecutionError(message, op.location)


def shapes_differ(op: Operation, source: Sequence[int], target: Sequence[int]) -> ExecutionError:
    message = f"cannot copy shape {spell_shape(source)} into shape {spell_shape(target)}"
    return ExecutionError(message, op.location)


def no_such_axis(op: Operation, axis: int, rank: int) -> ExecutionError:
    return ExecutionError(f"a memref of rank {rank} has no axis {axis}", op.location)


def cannot_allocate(op: Operation, shape: Sequence[int]) -> ExecutionError:
    """An extent is negative, or the memory is not to be had."""
    return ExecutionError(f"cannot allocate a memref of shape {spell_shape(shape)}", op.location)


def use_after_free(op: Operation) -> ExecutionError:
    return ExecutionError("this memref has already been freed", op.location)


def bad_free(op: Operation) -> ExecutionError:
    return ExecutionError("only memory from memref.alloc can be freed", op.location)


def read_only(op: Operation) -> ExecutionError:
    return ExecutionError("this memref is read-only", op.location)


def division_by_zero(op: Operation) -> ExecutionError:
    return DivisionError("integer division by zero", op.location)


def bad_step(op: Operation, step: int) -> ExecutionError:
    return ExecutionError(f"a loop's step must be positive, but is {step}", op.location)


def assertion_failed(op: Operation, message: str) -> ExecutionError:
    return ExecutionError(ASSERTION_FAILED + message, op.location)


def too_deep(op: Operation) -> ExecutionError:
    return ExecutionError(f"calls are nested more than {MAX_CALL_DEPTH} deep", op.location)


def no_body(op: Operation, callee: str) -> ExecutionError:
    return UnknownMeaningError(
        f"cannot call @{callee}: it is declared but not defined", op.location
    )


def no_value(op: Operation, symbol: str) -> ExecutionError:
    return UnknownMeaningError(f"cannot use @{symbol}: it is declared but not defined", op.location)


def unreachable(op: Operation) -> ExecutionError:
    return ExecutionError("reached code that is marked unreachable", op.location)


def cannot_run(op: Operation) -> ExecutionError:
    return UnknownMeaningError(f"cannot run '{op.name}': its meaning is not known", op.location)
