"""Turns each op into a closure, once, and runs those in order.

A frame holds the values of one call. A scalar is a Python number, as `dialects.scalars` holds it;
a vector is a NumPy array of such objects, never changed in place; a memref is a `MemRef`.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import numpy as np

from loopwright.backends import calling
from loopwright.dialects import builtin, func, memref
from loopwright.dialects.base import Memo
from loopwright.dialects.scalars import libm
from loopwright.ir.core import Block, Operation, Region, Value
from loopwright.ir.diagnostics import ExecutionError
from loopwright.ir.types import F64, FloatType, MemRefType, VectorType

from .memory import Lifetime, MemRef

MAX_LANES = 1 << 20

Frame = dict[Value, Any]
Step = Callable[[Frame], Any]  # runs an op. A branch returns a `Jump`; others set their results
Jump = tuple[Block, Sequence[Any]]
Body = Callable[[Frame, Sequence[Any]], list[Any]]  # from a region's arguments to what it yields

Prepare = Callable[[Any, "Machine"], Step]
Run = TypeVar("Run", bound=Callable[[Any, Frame], Any])

_MEANINGS: dict[str | type, Prepare] = {}


def prepares(*ops: str | type[Operation]) -> Callable[[Prepare], Prepare]:
    """Give ops, by name or by class, a function that makes their step."""

    def register(prepare: Prepare) -> Prepare:
        _MEANINGS.update(dict.fromkeys(ops, prepare))
        return prepare

    return register


def runs(*ops: str | type[Operation]) -> Callable[[Run], Run]:
    """Give ops a function of op and frame, which returns the one result or a sequence of them."""

    def register(run: Run) -> Run:
        @prepares(*ops)
        def prepare(op: Operation, machine: Machine) -> Step:
            if len(op.results) == 1:
                return lambda frame: frame.__setitem__(op.result, run(op, frame))
            return lambda frame: assign(frame, op.results, run(op, frame) or ())

        return run

    return register


def assign(frame: Frame, values: Sequence[Value], contents: Iterable[Any]) -> None:
    frame.update(zip(values, contents, strict=True))


def read(frame: Frame, items: Iterable[Value | int]) -> list[Any]:
    """The contents of values. A static size or offset stands for itself."""
    return [item if isinstance(item, int) else frame[item] for item in items]


def interpret(
    module: builtin.Module, entry: str, arguments: Sequence[object], machine: Machine | None = None
) -> list[Any]:
    """Run the function `entry`, in place on any arrays among `arguments`; return its results.

    Give it a new `machine` to read that one's count of cycles afterwards.
    """
    function = calling.find_entry(module, entry)
    checked = calling.check_arguments(function, arguments)
    typed = zip(checked, function.function_type.inputs, strict=True)
    values = [MemRef.of(x, type_) if isinstance(x, np.ndarray) else x for x, type_ in typed]
    with _room_for_calls(), np.errstate(all="ignore"):
        results = (machine or Machine()).call(function, values, function)
    return [x.to_array(function) if isinstance(x, MemRef) else x for x in results]


@contextmanager
def _room_for_calls() -> Iterator[None]:
    """Each call takes a few Python frames, and a few more for each region that it stands in."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, 50 * calling.MAX_CALL_DEPTH))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


class Machine:
    """The state of one run, and the closures made for it."""

    def __init__(self) -> None:
        self.symbols: Memo = {}  # for `lookup_symbol`
        self.globals: dict[memref.Global, MemRef] = {}
        self.scope = Lifetime()  # that of the stack memory allocated now
        self.cycles = 0  # spent in pipelines; all else takes no time
        self._depth = 0
        self._functions: dict[func.Func, Body] = {}

    def call(self, function: func.Func, arguments: Sequence[Any], site: Operation) -> list[Any]:
        if function.is_declaration:
            return [_call_library(function, arguments, site)]
        if self._depth > calling.MAX_CALL_DEPTH:
            raise calling.too_deep(site)
        if function not in self._functions:
            self._functions[function] = self.scoped(self.body(function.regions[0]))
        self._depth += 1
        try:
            return self._functions[function]({}, arguments)
        except RecursionError:
            raise calling.too_deep(site) from None
        finally:
            self._depth -= 1

    def scoped(self, body: Body) -> Body:
        """A body whose stack memory is freed when it ends."""

        def run(frame: Frame, arguments: Sequence[Any]) -> list[Any]:
            outer, self.scope = self.scope, Lifetime()
            results = body(frame, arguments)
            self.scope.is_over = True
            self.scope = outer
            return results

        return run

    def body(self, region: Region) -> Body:
        """Runs from the first block to a terminator that is no branch, and gives its operands."""
        if not region.blocks:
            return lambda frame, arguments: []
        steps = {block: self._steps(block) for block in region.blocks}

        def run(frame: Frame, arguments: Sequence[Any]) -> list[Any]:
            block = region.blocks[0]
            while True:
                frame.update(zip(block.arguments, arguments, strict=True))
                try:
                    for op, step in steps[block]:  # noqa: B007 (the handler names the op)
                        jump = step(frame)
                except ExecutionError:
                    raise  # from a region of the op; it has its place already
                except ZeroDivisionError:
                    raise calling.division_by_zero(op) from None
                if not block.terminator.successors:
                    return [frame[operand] for operand in block.terminator.operands]
                block, arguments = jump

        return run

    def _steps(self, block: Block) -> list[tuple[Operation, Step]]:
        """A terminator with no meaning of its own only hands its operands to its parent."""
        ops = [op for op in block if op.name in _MEANINGS or not op.is_terminator]
        return [(op, self._step(op)) for op in ops]

    def _step(self, op: Operation) -> Step:
        """An op that cannot be run is an error only if it is reached."""
        try:
            _check_lanes(op)
            for key in op.name, *type(op).__mro__:
                if key in _MEANINGS:
                    return _MEANINGS[key](op, self)
            raise calling.cannot_run(op)
        except ExecutionError as error:
            return partial(_raise, error)


def _check_lanes(op: Operation) -> None:
    for result in op.results:
        type_ = result.type.element if isinstance(result.type, MemRefType) else result.type
        if isinstance(type_, VectorType) and math.prod(type_.shape) > MAX_LANES:
            cause = f"a vector may have at most {MAX_LANES} lanes"
            raise calling.UnknownMeaningError(f"cannot run '{op.name}': {cause}", op.location)


def _raise(error: ExecutionError, frame: Frame) -> None:
    raise error


def _call_library(function: func.Func, arguments: Sequence[Any], site: Operation) -> float:
    if not calling.is_libm(function):
        raise calling.no_body(site, function.symbol)
    (type_,) = function.function_type.results
    assert isinstance(type_, FloatType)
    name = function.symbol if type_ == F64 else function.symbol.removesuffix("f")
    return libm.function(name, len(arguments), type_)(*arguments)
