"""Calls compiled code with Python numbers and NumPy arrays.

Arguments that are just what the code takes go straight in, and the code itself checks the arrays'
shapes, strides and flags. Anything else takes the slow way, which adapts it or says what is wrong.
"""

from __future__ import annotations

import ctypes
import signal
import struct
import threading
from _signal import getsignal  # type: ignore[import-not-found]  # signal's own takes microseconds
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from loopwright.backends import calling
from loopwright.dialects import func
from loopwright.ir.types import FloatType, IntegerType, MemRefType, Type, VectorType, element_type

from . import arrays, machine
from .interface import PYTHON_ENTRY, Interface, result_words
from .unit import DETAILS, Status

Record = ctypes.Array[ctypes.c_int64]

_SIGINT = int(signal.SIGINT)


class Kernel:
    """Object code, loaded. It turns to `in_order()` for overlapping arguments if it has to."""

    def __init__(
        self,
        function: func.Func,
        object_code: bytes,
        interface: Interface,
        in_order: Callable[[], Kernel],
    ) -> None:
        self._function = function
        self._interface = interface
        self._make_in_order = in_order
        self._in_order: Kernel | None = None
        self._library = machine.Library(object_code, [PYTHON_ENTRY], interface.runtime)
        self._results = function.function_type.results
        words = interface.first_result + sum(map(result_words, self._results))
        self._record = ctypes.c_int64 * words

        # What arguments must be like to go straight in
        self._types = [_python_type(type_) for type_ in function.function_type.inputs]
        self._arrays: list[tuple[int, np.dtype[Any]]] = []
        self._numbers: list[tuple[int, float, float]] = []
        for parameter in function.body.arguments:
            dtype = calling.parameter_dtype(parameter)
            if isinstance(parameter.type, MemRefType):
                self._arrays.append((parameter.index, dtype))
            elif dtype != np.float64:
                self._numbers.append((parameter.index, *_limits(dtype)))

        formals = [ctypes.c_void_p, ctypes.c_bool, *(_C_TYPES[type_] for type_ in self._types)]
        prototype = ctypes.CFUNCTYPE(ctypes.c_int64, *formals)  # which lets go of the GIL
        self._enter = prototype(self._library.addresses[PYTHON_ENTRY])

    def __call__(self, *arguments: Any) -> Any:
        if list(map(type, arguments)) != self._types:
            return self._adapt(arguments)
        for position, dtype in self._arrays:
            if arguments[position].dtype is not dtype:
                return self._adapt(arguments)
        for position, least, greatest in self._numbers:
            if not least <= arguments[position] <= greatest:
                return self._adapt(arguments)
        return self.enter(arguments)

    def enter(self, arguments: Sequence[Any]) -> Any:
        """For a caller who knows that the arrays have the right dtypes, and the numbers fit."""
        record = self._record()
        status = self._enter(record, _hears_ctrl_c(), *arguments)
        if not status:
            return self._returned(record) if self._results else None
        if status in (Status.MISFIT, Status.OVERLAP):
            return self._adapt(arguments)
        raise self._error(status, record)

    def _adapt(self, given: Sequence[object]) -> Any:
        arguments = calling.check_arguments(self._function, given)
        for position in self._interface.written:
            if not arguments[position].flags.writeable:
                parameter = self._function.body.arguments[position]
                problem = "may be written, but is read-only"
                raise calling.argument_error(parameter, problem, calling.ReadOnlyError)
        return self._run(arguments)

    def _run(self, arguments: list[Any]) -> Any:
        """Arguments that have passed the checks may still need a copy, or the other version."""
        record = self._record()
        status = self._enter(record, _hears_ctrl_c(), *arguments)
        if status == Status.OVERLAP:
            self._in_order = self._in_order or self._make_in_order()
            return self._in_order(*arguments)
        if status == Status.MISFIT:
            parameter = self._function.body.arguments[record[DETAILS]]
            with arrays.relaid(parameter, arguments, self._interface.written) as relaid:
                return self._run(relaid)
        if status:
            raise self._error(status, record)
        return self._returned(record)

    def _error(self, status: int, record: Record) -> BaseException:
        if status == Status.INTERRUPTED:
            return KeyboardInterrupt()
        return self._interface.failures[status - 1].explain(record[DETAILS:])

    def _returned(self, record: Record) -> Any:
        results, position = [], self._interface.first_result
        for type_ in self._results:
            count = result_words(type_)
            code = "d" if isinstance(element_type(type_), FloatType) else "q"
            results.append(
                _result(type_, struct.unpack_from(f"{count}{code}", record, 8 * position))
            )
            position += count
        return results[0] if len(results) == 1 else tuple(results) or None


def _hears_ctrl_c() -> bool:
    """Whether Python would raise KeyboardInterrupt in this thread."""
    return (
        getsignal(_SIGINT) is signal.default_int_handler
        and threading.get_ident() == threading.main_thread().ident
    )


_C_TYPES: dict[type, Any] = {
    np.ndarray: ctypes.py_object,
    float: ctypes.c_double,
    int: ctypes.c_int64,
}


def _python_type(type_: Type) -> type:
    if isinstance(type_, MemRefType):
        return np.ndarray
    return float if isinstance(type_, FloatType) else int


def _limits(dtype: np.dtype[Any]) -> tuple[float, float]:
    if dtype.kind == "f":
        return float(np.finfo(dtype).min), float(np.finfo(dtype).max)
    return (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def _result(type_: Type, words: Sequence[Any]) -> Any:
    if isinstance(type_, MemRefType):
        return arrays.adopt(type_, words)
    if isinstance(type_, VectorType):
        return np.array(words, calling.find_dtype(type_.element)).reshape(type_.shape)
    is_unsigned = isinstance(type_, IntegerType) and type_.signedness == "u"
    return words[0] % 2**64 if is_unsigned else words[0]
