"""Constants, and the ops of arith and math, which know their own meaning on one lane."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from loopwright.backends import calling
from loopwright.backends.calling import Array
from loopwright.dialects import arith, reductions
from loopwright.ir.attributes import Attribute, DenseElementsAttr, FloatAttr, IntegerAttr
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import MemRefType, ScalarType, TensorType, Type, VectorType, element_type

from .machine import Frame, Machine, Step, assign, prepares, read, runs
from .memory import zero


def vector_of(lanes: Iterable[Any], shape: Sequence[int]) -> Array:
    return np.fromiter(lanes, object).reshape(shape)


def elements_of(op: Operation, attribute: Attribute, shape: Sequence[int]) -> Array:
    if not isinstance(attribute, DenseElementsAttr):
        raise calling.cannot_run(op)
    numbers = [element.value for element in attribute.elements]
    return np.full(shape, numbers[0], object) if len(numbers) == 1 else vector_of(numbers, shape)


@runs("arith.constant")
def constant(op: arith.Constant, frame: Frame) -> Any:
    value, type_ = op.value, op.result.type
    if isinstance(value, IntegerAttr | FloatAttr):
        return value.value
    if not isinstance(type_, VectorType):
        raise calling.cannot_run(op)
    return elements_of(op, value, type_.shape)


@runs("ub.poison", "llvm.mlir.undef")
def undefined(op: Operation, frame: Frame) -> Any:
    if not isinstance(element_type(op.result.type), ScalarType | MemRefType):
        raise calling.cannot_run(op)
    return zero(op.result.type)


@prepares(arith.Elementwise)
def elementwise(op: arith.Elementwise, machine: Machine) -> Step:
    compute, operands, results = op.specialized(), op.operands, op.results
    if isinstance(results[0].type, TensorType):
        raise calling.cannot_run(op)
    if isinstance(results[0].type, VectorType):
        compute = partial(lane_by_lane, compute, results=len(results))
    if len(results) > 1:
        return lambda frame: assign(frame, results, compute(*read(frame, operands)))
    (result,) = results

    def run(frame: Frame) -> None:
        frame[result] = compute(*[frame[operand] for operand in operands])

    return run


def combiner(name: str, type_: Type) -> Callable[[Any, Any], Any]:
    """What the binary op called `name` does to two scalars of a type."""
    op = arith.DIALECT.ops[name](name, [Value(type_), Value(type_)], [type_])
    assert isinstance(op, arith.Elementwise)
    return op.specialized()


def reducer(kind: str, type_: Type) -> Callable[[Any, Any], Any]:
    """From a total and a term to the next total, in a reduction of this kind."""
    if kind == "assign":
        return lambda total, term: term
    return combiner(reductions.arith_op(kind), type_)


def lane_by_lane(function: Callable[..., Any], *operands: Any, results: int = 1) -> Any:
    """Apply a function of numbers to vectors, repeating any operand that has fewer axes."""
    ufunc = np.frompyfunc(function, len(operands), results)
    lanes = [np.asarray(operand, object) for operand in operands]
    shape = np.broadcast(*lanes).shape
    return ufunc(*lanes, out=tuple(np.empty(shape, object) for _ in range(results)))
